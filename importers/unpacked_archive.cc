#include "importers/unpacked_archive.h"

#include <fcntl.h>

#include <algorithm>
#include <filesystem>
#include <vector>

#include "core/archive.h"
#include "core/descriptor.h"
#include "core/errors.h"
#include "core/files.h"

namespace tfmini {
namespace {

namespace fs = std::filesystem;
using Member = ArchiveReader::Member;

constexpr int kMostMembers = 100'000;
constexpr int kDeepestPath = 64;

bool LeadsOutside(const fs::path& normal) {
  return normal.is_absolute() || (!normal.empty() && *normal.begin() == "..");
}

void WriteMember(ArchiveReader& archive, uint64_t size, const std::string& path) {
  const Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600));
  std::vector<char> buffer(std::min<uint64_t>(size, 1 << 20));
  while (size > 0) {
    const size_t count = std::min<uint64_t>(size, buffer.size());
    archive.Read(buffer.data(), count);
    WriteAll(file.get(), {buffer.data(), count});
    size -= count;
  }
  archive.EndMember();
}

}  // namespace

UnpackedArchive::UnpackedArchive(std::string name) : name_(std::move(name)) {
  for (const char* parent : TemporaryFolders()) {
    folder_ = RealPath(parent) + "/tfmini-XXXXXX";
    if (mkdtemp(folder_.data()) != nullptr) return;
  }
  Fail(ErrorCode::kIo, "there is no folder to unpack it in ({}); set TMPDIR", std::generic_category().message(errno));
}

// Once the other constructor is done, a failure runs the destructor.
UnpackedArchive::UnpackedArchive(std::string_view bytes, std::string name) : UnpackedArchive(std::move(name)) {
  Unpack(bytes);
}

UnpackedArchive::~UnpackedArchive() {
  std::error_code ignored;
  fs::remove_all(folder_, ignored);
}

void UnpackedArchive::Unpack(std::string_view bytes) const {
  ArchiveReader archive(bytes);
  std::vector<Member> links;
  int count = 0;
  // Whatever cannot be made shows when a file is written to it, or is missed.
  std::error_code ignored;
  while (const std::optional<Member> member = archive.Next()) {
    const auto depth = static_cast<int>(std::ranges::count(member->name, '/'));
    // Each part of a name may be a new folder.
    if ((count += 1 + depth) > kMostMembers || depth > kDeepestPath) {
      Fail(ErrorCode::kResourceExhausted, "the archive has too many files and folders, or nests them too deep");
    }
    try {
      const std::string path = PathOf(member->name);
      fs::create_directories(member->kind == Member::Kind::kFolder ? fs::path(path) : fs::path(path).parent_path(),
                             ignored);
      if (member->kind == Member::Kind::kFile) WriteMember(archive, member->size, path);
      if (member->kind == Member::Kind::kLink) links.push_back(*member);
    } catch (...) {
      RethrowWithContext(fmt::format("member '{}'", member->name));
    }
  }
  for (const Member& link : links) {
    if (!LeadsOutside(fs::path(link.link).lexically_normal()))
      fs::create_hard_link(PathOf(link.link), PathOf(link.name), ignored);
  }
}

std::string UnpackedArchive::PathOf(const std::string& name) const {
  const fs::path normal = fs::path(name).lexically_normal();
  if (LeadsOutside(normal)) Fail(ErrorCode::kInvalidModel, "the name leads outside the archive");
  return normal.empty() || normal == "." ? folder_ : folder_ + "/" + normal.string();
}

std::string UnpackedArchive::Shown(std::string text) const {
  for (size_t at = 0; (at = text.find(folder_, at)) != std::string::npos; at += name_.size()) {
    text.replace(at, folder_.size(), name_);
  }
  return text;
}

}  // namespace tfmini
