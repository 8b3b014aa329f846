#include "core/mapped.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <mutex>
#include <system_error>

#include "core/mapped_file.h"
#include "core/tensor_access.h"
#include "core/tensors.h"

namespace tfmini {
namespace {

using detail::Storage;
using detail::TensorAccess;

// Reading one byte can map its neighbours as far as their common page table reaches.
constexpr uintptr_t kFaultReach = uintptr_t{2} << 20;

constexpr size_t kSmallestHeldFile = size_t{1} << 20;
constexpr size_t kSmallestHeldPart = 4096;

struct MappedStorage : Storage {
  std::shared_ptr<const MappedFile> file;
};

void DestroyMapped(Storage* storage) { delete static_cast<MappedStorage*>(storage); }

const MappedFile* FileOf(const Tensor& tensor) {
  const Storage* storage = TensorAccess::storage(tensor);
  if (storage == nullptr || storage->destroy != DestroyMapped) return nullptr;
  return static_cast<const MappedStorage*>(storage)->file.get();
}

bool AreSameVersion(const struct stat& a, const struct stat& b) {
  return a.st_dev == b.st_dev && a.st_ino == b.st_ino && a.st_size == b.st_size &&
         a.st_mtim.tv_sec == b.st_mtim.tv_sec && a.st_mtim.tv_nsec == b.st_mtim.tv_nsec;
}

std::string_view BytesOf(const Tensor& tensor) {
  return {static_cast<const char*>(tensor.raw_data()), tensor.byte_size()};
}

}  // namespace

std::shared_ptr<const MappedFile> MappedFile::Map(std::string path, int descriptor, const struct stat& status) {
  static std::mutex mutex;
  static std::vector<std::weak_ptr<const MappedFile>> mapped;
  const std::scoped_lock lock(mutex);
  std::erase_if(mapped, [](const auto& entry) { return entry.expired(); });
  for (const std::weak_ptr<const MappedFile>& entry : mapped) {
    if (auto file = entry.lock(); file && AreSameVersion(file->status_, status)) return file;
  }
  std::shared_ptr<MappedFile> file(new MappedFile(std::move(path), status));
  file->descriptor_ = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
  if (file->descriptor_ < 0) return nullptr;
  const auto size = static_cast<size_t>(status.st_size);
  const void* memory = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  if (memory == MAP_FAILED) return nullptr;
  file->bytes_ = {static_cast<const char*>(memory), size};
  mapped.push_back(file);
  return file;
}

MappedFile::~MappedFile() {
  if (!bytes_.empty()) munmap(const_cast<char*>(bytes_.data()), bytes_.size());
  if (descriptor_ >= 0) close(descriptor_);
}

bool MappedFile::ShouldHold(std::string_view part, DType dtype, const Shape& shape) const {
  return bytes_.size() >= kSmallestHeldFile && part.size() >= kSmallestHeldPart && shape.rank() >= 2 &&
         dtype != DType::kBool;
}

Tensor MappedFile::TensorAt(std::string_view part, DType dtype, const Shape& shape) const {
  const int64_t count = shape.num_elements();
  auto* storage = new MappedStorage;
  storage->kind = Storage::Kind::kAdopted;
  storage->destroy = DestroyMapped;
  storage->file = shared_from_this();
  return TensorAccess::Make(dtype, shape, count, const_cast<char*>(part.data()), storage);
}

void MappedFile::Copy(std::string_view part, void* to) const {
  const off_t start = part.data() - bytes_.data();
  for (size_t done = 0; done < part.size();) {
    const ssize_t count =
        pread(descriptor_, static_cast<char*>(to) + done, part.size() - done, start + static_cast<off_t>(done));
    if (count == 0) FailChanged();
    if (count < 0 && errno != EINTR) {
      Fail(ErrorCode::kIo, "cannot read '{}': {}", path_, std::generic_category().message(errno));
    }
    if (count > 0) done += count;
  }
  RequireUnchanged();
}

void MappedFile::Release(std::string_view part) const {
  const size_t skew = reinterpret_cast<uintptr_t>(bytes_.data()) % kFaultReach;
  const size_t first = skew + (part.data() - bytes_.data());
  const size_t begin = std::max(first / kFaultReach * kFaultReach, skew) - skew;
  const size_t end =
      std::min((first + part.size() + kFaultReach - 1) / kFaultReach * kFaultReach - skew, bytes_.size());
  madvise(const_cast<char*>(bytes_.data()) + begin, end - begin, MADV_DONTNEED);
}

void MappedFile::RequireUnchanged() const {
  struct stat now {};
  if (fstat(descriptor_, &now) != 0 || !AreSameVersion(now, status_)) FailChanged();
}

void MappedFile::FailChanged() const {
  Fail(ErrorCode::kIo,
       "'{}' has changed since the model was loaded, and its weights are read from it; load the model again, and "
       "replace such a file by renaming a new one over it",
       path_);
}

Tensor CopyOfBytes(std::string_view bytes, const MappedFile* mapping, DType dtype, const Shape& shape) {
  Tensor copy = AllocateTensor(dtype, shape);
  if (mapping != nullptr) {
    mapping->Copy(bytes, copy.raw_data());
  } else {
    std::memcpy(copy.raw_data(), bytes.data(), bytes.size());
  }
  return copy;
}

bool IsMapped(const Tensor& tensor) { return FileOf(tensor) != nullptr; }

void ReleasePages(const Tensor& tensor) {
  if (const MappedFile* file = FileOf(tensor)) file->Release(BytesOf(tensor));
}

Tensor Aligned(Tensor tensor) {
  const MappedFile* file = FileOf(tensor);
  return file != nullptr ? CopyOfBytes(BytesOf(tensor), file, tensor.dtype(), tensor.shape()) : std::move(tensor);
}

void RequireUnchanged(const Tensor& tensor) {
  if (const MappedFile* file = FileOf(tensor)) file->RequireUnchanged();
}

}  // namespace tfmini
