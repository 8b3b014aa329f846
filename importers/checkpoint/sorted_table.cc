#include "importers/checkpoint/sorted_table.h"

#include <snappy.h>

#include "core/errors.h"
#include "importers/checkpoint/crc32c.h"
#include "importers/wire.h"

namespace tfmini {
namespace {

constexpr std::string_view kMagic = "\x57\xfb\x80\x8b\x24\x75\x47\xdb";
constexpr size_t kFooterBytes = 48;
constexpr size_t kTrailerBytes = 5;  // After each block: its compression, and a checksum.
constexpr char kUncompressed = 0;
constexpr char kSnappy = 1;

[[noreturn]] void FailDamaged(std::string_view fact) {
  Fail(ErrorCode::kInvalidModel, "the file is damaged (corrupt): {}; download or copy it again", fact);
}

uint64_t TakeNumber(std::string_view& bytes) {
  const std::optional<uint64_t> number = TakeVarint(bytes);
  if (!number) FailDamaged("a number is malformed");
  return *number;
}

struct Entry {
  std::string key;
  std::string_view value;
};

// A key is stored as how much it shares with the one before, and the rest.
void TakeEntry(std::string_view& bytes, Entry& entry) {
  const uint64_t shared = TakeNumber(bytes);
  const uint64_t own = TakeNumber(bytes);
  const uint64_t value = TakeNumber(bytes);
  if (shared > entry.key.size() || own > bytes.size() || value > bytes.size() - own) {
    FailDamaged("an entry passes the end of its block");
  }
  entry.key.resize(shared);
  entry.key.append(bytes.substr(0, own));
  entry.value = bytes.substr(own, value);
  bytes.remove_prefix(own + value);
}

// The first entry whose key is not below `key`. A block ends with the offsets of the entries that share nothing, and
// their number.
std::optional<Entry> Seek(std::string_view block, std::string_view key) {
  const size_t restarts = block.size() < 4 ? 0 : LoadFixed<uint32_t>(block.substr(block.size() - 4));
  if (restarts >= block.size() / 4) FailDamaged("a block is too short");
  const std::string_view entries = block.substr(0, block.size() - 4 * (restarts + 1));
  std::string_view rest = entries;
  for (size_t low = 1, high = restarts; low < high;) {
    const size_t middle = (low + high) / 2;
    const size_t offset = LoadFixed<uint32_t>(block.substr(entries.size() + 4 * middle));
    if (offset > entries.size()) FailDamaged("an entry lies outside its block");
    std::string_view probe = entries.substr(offset);
    Entry entry;
    TakeEntry(probe, entry);
    if (entry.key <= key) {
      rest = entries.substr(offset);
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  for (Entry entry; !rest.empty();) {
    TakeEntry(rest, entry);
    if (entry.key >= key) return entry;
  }
  return std::nullopt;
}

FileBytes Unsnap(std::string_view packed) {
  auto block = std::make_shared<std::string>();
  // The check comes first, since the unpacked size is a number from the file.
  if (!snappy::IsValidCompressedBuffer(packed.data(), packed.size()) ||
      !snappy::Uncompress(packed.data(), packed.size(), block.get())) {
    FailDamaged("a block does not unpack");
  }
  return {*block, block};
}

}  // namespace

bool SortedTable::IsTable(std::string_view bytes) { return bytes.size() >= kFooterBytes && bytes.ends_with(kMagic); }

SortedTable::SortedTable(FileBytes file) : file_(std::move(file)) {
  if (!IsTable(file_.bytes)) {
    Fail(
        ErrorCode::kInvalidModel,
        "the file is cut off (truncated), or is no checkpoint: its {} bytes lack the closing mark; download or copy it "
        "again",
        file_.bytes.size());
  }
  std::string_view footer = file_.bytes.substr(file_.bytes.size() - kFooterBytes);
  TakeNumber(footer);  // The offset and size of a block that checkpoints leave empty.
  TakeNumber(footer);
  index_ = ReadBlock(footer);
}

FileBytes SortedTable::ReadBlock(std::string_view handle) const {
  const uint64_t offset = TakeNumber(handle);
  const uint64_t size = TakeNumber(handle);
  const size_t end = file_.bytes.size() - kTrailerBytes;
  if (offset > end || size > end - offset) {
    FailDamaged(fmt::format("a block of {} bytes at offset {} passes its end", size, offset));
  }
  const std::string_view block = file_.bytes.substr(offset, size + kTrailerBytes);
  if (MaskCrc(Crc32c(block.substr(0, size + 1))) != LoadFixed<uint32_t>(block.substr(size + 1))) {
    FailDamaged(fmt::format("the checksum of the block at offset {} does not match", offset));
  }
  if (block[size] == kSnappy) return Unsnap(block.substr(0, size));
  if (block[size] != kUncompressed) FailDamaged("a block has an unknown compression");
  return {block.substr(0, size), file_.owner};
}

std::optional<std::string_view> SortedTable::Find(std::string_view key) {
  const std::optional<Entry> handle = Seek(index_.bytes, key);
  if (!handle) return std::nullopt;
  if (handle->value.data() != block_handle_.data()) {
    block_ = ReadBlock(handle->value);
    block_handle_ = handle->value;
  }
  const std::optional<Entry> entry = Seek(block_.bytes, key);
  if (!entry || entry->key != key) return std::nullopt;
  return entry->value;
}

}  // namespace tfmini
