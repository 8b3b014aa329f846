#pragma once

#include <sys/stat.h>

#include <memory>
#include <string>
#include <string_view>

#include "tfmini/tensor.h"

namespace tfmini {

// A regular file, mapped for reading and kept open. Each `part` is a range of its bytes. Safe for threads.
class MappedFile : public std::enable_shared_from_this<MappedFile> {
 public:
  // Null if the system cannot map it. The descriptor stays the caller's. A file that is mapped already is shared, since
  // an old saver opens its checkpoint once for each variable.
  static std::shared_ptr<const MappedFile> Map(std::string path, int descriptor, const struct stat& status);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  std::string_view bytes() const { return bytes_; }

  // Whether the part is best left in the file. What is cheap to copy is copied, and is then safe from the file's fate.
  // So are vectors, which adaptations and shape rules read, and bools, whose bytes need a check.
  bool ShouldHold(std::string_view part, DType dtype, const Shape& shape) const;
  // See core/mapped.h. The part must have the tensor's size.
  Tensor TensorAt(std::string_view part, DType dtype, const Shape& shape) const;

  // Takes no pages of the mapping. Throws Error if the file has changed.
  void Copy(std::string_view part, void* to) const;
  void Release(std::string_view part) const;
  // Throws Error unless the size and the time of the last write are still those of `status`.
  void RequireUnchanged() const;

 private:
  MappedFile(std::string path, const struct stat& status) : path_(std::move(path)), status_(status) {}
  [[noreturn]] void FailChanged() const;

  std::string path_;
  struct stat status_;
  int descriptor_ = -1;
  std::string_view bytes_;
};

// A tensor on the heap with these bytes, which must fit it. `mapping` is the file that they lie in, or null.
Tensor CopyOfBytes(std::string_view bytes, const MappedFile* mapping, DType dtype, const Shape& shape);

}  // namespace tfmini
