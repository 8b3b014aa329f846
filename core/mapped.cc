#include "core/mapped.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/statvfs.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "core/files.h"
#include "core/mapped_file.h"
#include "core/tensor_access.h"
#include "core/tensors.h"
#include "core/work.h"

namespace tfmini {
namespace {

using detail::Storage;
using detail::TensorAccess;

// Reading one byte can map its neighbours as far as their common page table reaches.
constexpr uintptr_t kFaultReach = uintptr_t{2} << 20;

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

// A write past RLIMIT_FSIZE would end the process, and a full disk would hurt other programs.
bool HasRoom(const Descriptor& file, size_t size) {
  rlimit limit{};
  struct statvfs disk {};
  return getrlimit(RLIMIT_FSIZE, &limit) == 0 && size <= limit.rlim_cur && fstatvfs(file.get(), &disk) == 0 &&
         size <= disk.f_bavail * disk.f_frsize / 2;
}

std::string_view BytesOf(const Tensor& tensor) {
  return {static_cast<const char*>(tensor.raw_data()), tensor.byte_size()};
}

}  // namespace

std::shared_ptr<const MappedFile> MappedFile::CopyOf(const Descriptor& original, size_t size) {
  for (const char* folder : TemporaryFolders()) {
    const int descriptor = open(folder, O_RDWR | O_TMPFILE | O_EXCL | O_CLOEXEC, 0600);
    if (descriptor < 0) continue;
    std::shared_ptr<MappedFile> copy(new MappedFile(descriptor));
    if (HasRoom(copy->file_, size) && copy->FillAndMap(original, size)) return copy;
  }
  return nullptr;
}

bool MappedFile::FillAndMap(const Descriptor& original, size_t size) {
  constexpr size_t kStep = size_t{32} << 20;
  for (off_t done = 0; std::cmp_less(done, size); CheckStop()) {
    const ssize_t count = sendfile(file_.get(), original.get(), &done, std::min(kStep, size - done));
    if (count == 0 || (count < 0 && errno != EINTR)) return false;
  }
  const void* memory = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file_.get(), 0);
  if (memory == MAP_FAILED) return false;
  bytes_ = {static_cast<const char*>(memory), size};
  return true;
}

MappedFile::~MappedFile() {
  if (!bytes_.empty()) munmap(const_cast<char*>(bytes_.data()), bytes_.size());
}

bool MappedFile::ShouldHold(std::string_view part, DType dtype, const Shape& shape) {
  return part.size() >= kSmallestHeldPart && shape.rank() >= 2 && dtype != DType::kBool;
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
  file_.ReadAt(part.data() - bytes_.data(), to, part.size());
}

void MappedFile::Release(std::string_view part) const {
  const size_t skew = reinterpret_cast<uintptr_t>(bytes_.data()) % kFaultReach;
  const size_t first = skew + (part.data() - bytes_.data());
  const size_t begin = std::max(first / kFaultReach * kFaultReach, skew) - skew;
  const size_t end =
      std::min((first + part.size() + kFaultReach - 1) / kFaultReach * kFaultReach - skew, bytes_.size());
  madvise(const_cast<char*>(bytes_.data()) + begin, end - begin, MADV_DONTNEED);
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

}  // namespace tfmini
