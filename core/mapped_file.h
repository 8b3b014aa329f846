#pragma once

#include <memory>
#include <string_view>

#include "core/descriptor.h"
#include "tfmini/tensor.h"

namespace tfmini {

// A private copy of a file, mapped for reading. It is a temporary file without a name, so no other program can write or
// truncate it, and the system can drop its pages, as it could not those of a copy in memory.
// Each `part` is a range of its bytes. Safe for threads.
class MappedFile : public std::enable_shared_from_this<MappedFile> {
 public:
  // Copies the first `size` bytes. Null if there are fewer, or no temporary folder has room for them.
  static std::shared_ptr<const MappedFile> CopyOf(const Descriptor& original, size_t size);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  std::string_view bytes() const { return bytes_; }

  // Whether the part is best left in the file. What is cheap to copy is copied. So are vectors, which adaptations and
  // shape rules read, and bools, whose bytes need a check.
  static bool ShouldHold(std::string_view part, DType dtype, const Shape& shape);
  // See core/mapped.h. The part must have the tensor's size.
  Tensor TensorAt(std::string_view part, DType dtype, const Shape& shape) const;

  // Takes no pages of the mapping.
  void Copy(std::string_view part, void* to) const;
  void Release(std::string_view part) const;

 private:
  explicit MappedFile(int descriptor) : file_(descriptor) {}
  bool FillAndMap(const Descriptor& original, size_t size);

  Descriptor file_;
  std::string_view bytes_;
};

// A tensor on the heap with these bytes, which must fit it. `mapping` is the file that they lie in, or null.
Tensor CopyOfBytes(std::string_view bytes, const MappedFile* mapping, DType dtype, const Shape& shape);

}  // namespace tfmini
