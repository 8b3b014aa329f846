#include "core/archive.h"

#include <archive.h>
#include <archive_entry.h>

#include <clocale>
#include <filesystem>
#include <new>

#include "core/errors.h"
#include "core/work.h"

namespace tfmini {
namespace {

using namespace std::string_view_literals;

constexpr size_t kEmptyZipBytes = 22;

// libarchive converts names to the calling thread's character set.
class ScopedUtf8 {
 public:
  ScopedUtf8() = default;
  ScopedUtf8(const ScopedUtf8&) = delete;
  ScopedUtf8& operator=(const ScopedUtf8&) = delete;
  ~ScopedUtf8() { uselocale(before_); }

 private:
  static locale_t Utf8() {
    static const locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
    return utf8;
  }

  locale_t before_ = uselocale(Utf8());
};

const char* ReasonOf(archive* handle) {
  const char* reason = archive_error_string(handle);
  return reason != nullptr ? reason : "no reason is known";
}

}  // namespace

bool IsZip(std::string_view bytes) { return bytes.starts_with("PK\3\4") || bytes.starts_with("PK\5\6"); }

bool IsTar(std::string_view bytes) {
  constexpr size_t kMagicAt = 257;
  if (bytes.size() < kMagicAt) return false;
  return bytes.substr(kMagicAt).starts_with("ustar\0"sv) || bytes.substr(kMagicAt).starts_with("ustar  \0"sv);
}

ArchiveReader::ArchiveReader(std::string_view bytes)
    : archive_(archive_read_new(), archive_read_free),
      is_empty_(bytes.size() == kEmptyZipBytes && bytes.starts_with("PK\5\6")),
      room_(CurrentLimits().unpacked_bytes) {
  if (!archive_) throw std::bad_alloc();
  // Only the directory at a zip's end shows that no member is missing.
  (IsZip(bytes) ? archive_read_support_format_zip_seekable : archive_read_support_format_tar)(archive_.get());
  if (!is_empty_ && archive_read_open_memory(archive_.get(), bytes.data(), bytes.size()) != ARCHIVE_OK) FailDamaged();
}

std::optional<ArchiveReader::Member> ArchiveReader::Next() {
  const ScopedUtf8 utf8;
  CheckStop();
  archive_entry* entry = nullptr;
  const int status = is_empty_ ? ARCHIVE_EOF : archive_read_next_header(archive_.get(), &entry);
  if (status == ARCHIVE_EOF) return std::nullopt;
  if (status != ARCHIVE_OK || archive_entry_pathname(entry) == nullptr) FailDamaged();
  const mode_t type = archive_entry_filetype(entry);
  Member member{type == AE_IFREG   ? Member::Kind::kFile
                : type == AE_IFDIR ? Member::Kind::kFolder
                                   : Member::Kind::kOther,
                archive_entry_pathname(entry), static_cast<uint64_t>(archive_entry_size(entry))};
  if (const char* link = archive_entry_hardlink(entry)) member.link = link;
  if (const char* link = archive_entry_symlink(entry))
    member.link = std::filesystem::path(member.name).parent_path() / link;
  if (!member.link.empty()) member.kind = Member::Kind::kLink;
  if (archive_entry_is_encrypted(entry) != 0)
    Fail(ErrorCode::kUnsupported, "'{}' is encrypted; unpack it first", member.name);
  if (member.size > room_) {
    FailPastLimit(&Limits::unpacked_bytes,
                  fmt::format("with '{}', of {} bytes, the archive", member.name, member.size));
  }
  room_ -= member.size;
  return member;
}

size_t ArchiveReader::ReadSome(char* target, size_t count) {
  CheckStop();
  const la_ssize_t got = archive_read_data(archive_.get(), target, count);
  if (got < 0) FailDamaged();
  return got;
}

void ArchiveReader::Read(char* target, size_t count) {
  for (size_t done = 0; done < count;) {
    const size_t got = ReadSome(target + done, count - done);
    if (got == 0) Fail("the data is shorter than the archive lists, so it is cut off or damaged");
    done += got;
  }
}

void ArchiveReader::EndMember() {
  char beyond = 0;
  if (ReadSome(&beyond, 1) != 0) Fail("further data follows, so the archive is damaged");
}

void ArchiveReader::FailDamaged() const {
  if (archive_errno(archive_.get()) == ENOMEM) throw std::bad_alloc();
  Fail("the archive is cut off or damaged ({})", ReasonOf(archive_.get()));
}

ZipWriter::ZipWriter(int descriptor) : archive_(archive_write_new(), archive_write_free) {
  if (!archive_) throw std::bad_alloc();
  Check(archive_write_set_format_zip(archive_.get()) == ARCHIVE_OK &&
        archive_write_zip_set_compression_store(archive_.get()) == ARCHIVE_OK &&
        archive_write_set_bytes_in_last_block(archive_.get(), 1) == ARCHIVE_OK &&
        archive_write_open_fd(archive_.get(), descriptor) == ARCHIVE_OK);
}

void ZipWriter::Add(const std::string& name, std::initializer_list<std::string_view> parts) {
  constexpr time_t kDate = 315'705'600;  // In the first days that the format knows.
  const ScopedUtf8 utf8;
  const std::unique_ptr<archive_entry, void (*)(archive_entry*)> entry(archive_entry_new(), archive_entry_free);
  if (!entry) throw std::bad_alloc();
  la_int64_t size = 0;
  for (const std::string_view part : parts) size += std::ssize(part);
  archive_entry_set_pathname(entry.get(), name.c_str());
  archive_entry_set_mode(entry.get(), AE_IFREG | 0644);
  archive_entry_set_size(entry.get(), size);
  archive_entry_set_mtime(entry.get(), kDate, 0);
  Check(archive_write_header(archive_.get(), entry.get()) == ARCHIVE_OK);
  for (std::string_view part : parts) {
    while (!part.empty()) {
      const la_ssize_t count = archive_write_data(archive_.get(), part.data(), part.size());
      Check(count > 0);
      part.remove_prefix(count);
    }
  }
}

void ZipWriter::Finish() { Check(archive_write_close(archive_.get()) == ARCHIVE_OK); }

void ZipWriter::Check(bool succeeded) const {
  if (succeeded) return;
  const int number = archive_errno(archive_.get());
  Fail(ErrorCode::kIo, "{}", number > 0 ? std::generic_category().message(number) : ReasonOf(archive_.get()));
}

}  // namespace tfmini
