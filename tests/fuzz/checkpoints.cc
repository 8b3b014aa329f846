// The input is the one block of a checkpoint's table. The rest is built around it, so that its checksums hold.
#include <algorithm>
#include <map>

#include "core/errors.h"
#include "core/session_state.h"
#include "core/work.h"
#include "importers/checkpoint/checkpoint.h"
#include "importers/checkpoint/crc32c.h"
#include "importers/import.h"
#include "importers/wire.h"
#include "tests/fuzz/targets.h"
#include "tfmini/io.h"

namespace tfmini::fuzz {
namespace {

constexpr size_t kFooterBytes = 48;
constexpr size_t kChecksumBytes = 4;
constexpr std::string_view kTableMark = "\x57\xfb\x80\x8b\x24\x75\x47\xdb";

const std::map<std::string, std::string> kPrefixOfTable = {{"types/v1", "types/v1"}, {"types/v2.index", "types/v2"}};

std::string Varint(uint64_t value) {
  std::string bytes;
  for (; value >= 0x80; value >>= 7) bytes += static_cast<char>(value | 0x80);
  return bytes + static_cast<char>(value);
}

std::string Fixed32(uint32_t value) { return {reinterpret_cast<const char*>(&value), sizeof value}; }

// A block's last byte gives its compression, and does not count in its size.
std::string Sealed(std::string_view block) { return std::string(block) + Fixed32(MaskCrc(Crc32c(block))); }
std::string BlockHandle(size_t offset, std::string_view block) { return Varint(offset) + Varint(block.size() - 1); }

std::string TableAround(std::string_view block) {
  const std::string handle = BlockHandle(0, block);
  const std::string index =
      Varint(0) + Varint(1) + Varint(handle.size()) + "\xff" + handle + Fixed32(0) + Fixed32(1) + '\0';
  std::string footer = handle + BlockHandle(block.size() + kChecksumBytes, index);
  footer.resize(kFooterBytes - kTableMark.size());
  return Sealed(block) + Sealed(index) + footer + std::string(kTableMark);
}

Seeds CheckpointSeeds() {
  Seeds seeds;
  for (const auto& [name, prefix] : kPrefixOfTable) {
    const std::string table = ReadBytes(ScratchModels() / name);
    std::string_view footer = std::string_view(table).substr(table.size() - kFooterBytes);
    const size_t second_block = TakeVarint(footer).value();
    seeds.push_back(Labelled{name, table.substr(0, second_block - kChecksumBytes)}.Joined());
  }
  return seeds;
}

struct Wanted {
  std::string name;
  DType dtype;
  std::string slice;
};

// What the saver of a graph restores whose partitions differ from the checkpoints'.
std::vector<Wanted> WantedVariables() {
  const std::vector<NodeDef> nodes = ImportPath(ScratchModels() / "types/repartitioned.meta", {}).graph.nodes;
  const NodeDef& restore = *std::ranges::find(nodes, "RestoreV2", &NodeDef::op);
  const auto strings = [&](int input) {
    const NodeDef& constant = *std::ranges::find(nodes, restore.inputs[input], &NodeDef::name);
    return constant.attrs.GetTensor("value").Expand().ToVector<std::string>();
  };
  std::vector<Wanted> wanted;
  for (const DType dtype : restore.attrs.Types("dtypes")) {
    wanted.push_back({strings(1)[wanted.size()], dtype, strings(2)[wanted.size()]});
  }
  return wanted;
}

void ReadVariables(std::string_view input) {
  static const std::vector<Wanted> variables = WantedVariables();
  const Labelled block = Labelled::Of(input);
  const auto prefix = kPrefixOfTable.find(block.label);
  if (prefix == kPrefixOfTable.end() || block.bytes.empty()) Fail("the input is no block of a known table");
  WithFile(block.label, TableAround(block.bytes), [&] {
    const Work work(kLimits);
    SessionState state;
    state.AllowReading(ScratchModels());
    const std::unique_ptr<Checkpoint> checkpoint = Checkpoint::Open(ScratchModels() / prefix->second, state);
    const auto is_refused = [&](const Wanted& wanted) {
      return !Succeeds([&] { checkpoint->Read(wanted.name, wanted.dtype, wanted.slice); });
    };
    if (std::ranges::count_if(variables, is_refused) != 0) Fail("a variable was refused");
  });
}

}  // namespace

const Target kCheckpoints = {"checkpoints", Target::Form::kLabelled, CheckpointSeeds, ReadVariables};

}  // namespace tfmini::fuzz
