// Zip and tar archives in memory, through libarchive. Failures throw Error.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

struct archive;

namespace tfmini {

bool IsZip(std::string_view bytes);
bool IsTar(std::string_view bytes);

class ArchiveReader {
 public:
  struct Member {
    enum class Kind : uint8_t { kFile, kFolder, kLink, kOther };
    Kind kind;
    std::string name;
    uint64_t size;
    std::string link;  // What a link leads to, from the archive's root. It is not checked.
  };

  // The bytes must outlive it.
  explicit ArchiveReader(std::string_view bytes);

  // Nothing after the last. The sizes must add up to no more than Limits::unpacked_bytes.
  std::optional<Member> Next();
  // The member's next bytes.
  void Read(char* target, size_t count);
  // To be called once all of a member is read. It verifies the checksum.
  void EndMember();

 private:
  size_t ReadSome(char* target, size_t count);
  [[noreturn]] void FailDamaged() const;

  std::unique_ptr<archive, int (*)(archive*)> archive_;
  bool is_empty_;
  uint64_t room_;
};

// Stores without compression, and never seeks. Equal members give equal bytes.
class ZipWriter {
 public:
  explicit ZipWriter(int descriptor);
  void Add(const std::string& name, std::initializer_list<std::string_view> parts);
  void Finish();

 private:
  void Check(bool succeeded) const;

  std::unique_ptr<archive, int (*)(archive*)> archive_;
};

}  // namespace tfmini
