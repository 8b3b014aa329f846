// The reading half of core/files.h.
#include <sys/stat.h>

#include <algorithm>
#include <ctime>
#include <utility>

#include "core/descriptor.h"
#include "core/files.h"
#include "core/mapped_file.h"
#include "core/work.h"

namespace tfmini {
namespace {

constexpr size_t kMaxStreamBytes = size_t{2} << 30;  // No protocol buffer is larger.
constexpr size_t kSmallestMappedFile = size_t{1} << 20;

class Reader {
 public:
  explicit Reader(const std::string& path) : file_(path, O_RDONLY), opened_(Status()) {
    if (size() > CurrentLimits().file_bytes) {
      FailPastLimit(&Limits::file_bytes, fmt::format("its size, {} bytes,", size()));
    }
  }

  std::string IntoMemory() const {
    if (size() == 0) return ReadStream();
    CurrentBudget().RequireRoom(size());
    std::string content(size(), '\0');
    content.resize(file_.ReadAt(0, content.data(), content.size()));
    RequireOneVersion({content});
    return content;
  }

  // Null if the file is better read into memory, or must be.
  std::shared_ptr<const MappedFile> IntoMapping() const {
    if (size() < kSmallestMappedFile) return nullptr;
    std::shared_ptr<const MappedFile> copy = MappedFile::CopyOf(file_, size());
    if (copy) RequireOneVersion({copy->bytes(), nullptr, copy.get()});
    return copy;
  }

 private:
  // 0 where it is not known.
  size_t size() const { return S_ISREG(opened_.st_mode) ? opened_.st_size : 0; }

  struct stat Status() const {
    struct stat status {};
    if (fstat(file_.get(), &status) != 0) FailWithErrno();
    return status;
  }

  std::string ReadStream() const {
    std::string text;
    char buffer[1 << 16];
    while (const ssize_t count = read(file_.get(), buffer, sizeof buffer)) {
      if (count < 0 && errno != EINTR) FailWithErrno();
      if (count > 0) text.append(buffer, count);
      if (text.size() > CurrentLimits().file_bytes) FailPastLimit(&Limits::file_bytes, "the stream");
      CurrentBudget().RequireRoom(text.size());
      CheckStop();
      if (text.size() > kMaxStreamBytes) Fail(ErrorCode::kResourceExhausted, "the stream is longer than 2 GiB");
    }
    return text;
  }

  // A write sets the file's time as it starts, so one that had just started when the file was opened shows no change.
  bool MayHaveChanged() const {
    const timespec changed = Status().st_ctim;
    return changed.tv_sec != opened_.st_ctim.tv_sec || changed.tv_nsec != opened_.st_ctim.tv_nsec ||
           changed.tv_sec >= start_ - 1;
  }

  // Throws Error if `content` could be a blend of two versions. Only the bytes decide, since a touch is no change.
  void RequireOneVersion(const FileBytes& content) const {
    if (!MayHaveChanged()) return;
    constexpr size_t kStep = size_t{2} << 20;
    std::string again(std::min(kStep, content.bytes.size() + 1), '\0');  // One more byte shows whether it has grown.
    for (size_t at = 0; at <= content.bytes.size(); at += kStep) {
      const std::string_view part = content.bytes.substr(at, kStep);
      if (part != std::string_view(again.data(), file_.ReadAt(at, again.data(), again.size()))) {
        Fail(ErrorCode::kIo, "it was written to while it was being read; try again once it is complete");
      }
      if (content.mapping != nullptr) content.mapping->Release(part);
      CheckStop();
    }
  }

  std::time_t start_ = std::time(nullptr);
  Descriptor file_;
  struct stat opened_;
};

FileBytes Owning(std::string content) {
  const auto owner = std::make_shared<const std::string>(std::move(content));
  return {*owner, owner};
}

}  // namespace

std::string ReadContent(const std::string& path) try { return Reader(path).IntoMemory(); } catch (...) {
  RethrowWithContext(fmt::format("cannot read '{}'", path));
}

FileBytes ReadFile(const std::string& path) { return Owning(ReadContent(path)); }

FileBytes ReadWeightsFile(const std::string& path) try {
  const Reader reader(path);
  const std::shared_ptr<const MappedFile> copy = reader.IntoMapping();
  return copy ? FileBytes{copy->bytes(), copy, copy.get()} : Owning(reader.IntoMemory());
} catch (...) {
  RethrowWithContext(fmt::format("cannot read '{}'", path));
}

}  // namespace tfmini
