#pragma once

#include <string>
#include <vector>

#include "core/budget.h"
#include "core/tensors.h"

namespace tfmini {

// An array of tensors, each written once. It dies with its last handle, so it may hold arena memory.
class TensorArray : public Object {
 public:
  struct Options {
    DType dtype = DType::kInvalid;
    PartialShape element_shape;
    bool dynamic_size = false;
    bool clear_after_read = true;
    bool identical_element_shapes = false;
  };

  static constexpr std::string_view kKind = "a TensorArray";
  std::string_view kind() const override { return kKind; }
  Handle Clone() const override;

  TensorArray(Options options, int64_t size);

  const Options& options() const { return options_; }
  int64_t size() const { return size_; }
  bool is_closed() const { return closed_; }

  // Throws Error if the shape disagrees with what is known of the elements.
  void LearnElementShape(const PartialShape& shape);

  // An element that was never written reads as zeros, if its shape is known.
  Tensor Read(int64_t index, Arena* arena);
  // In a gradient array, further writes to an element add up.
  void Write(int64_t index, Tensor value, Arena* arena);
  // Drops the elements, and closes the array.
  void Clear();

  // The array that gathers this one's gradients for `source`. Its elements have `leading` axes ahead of their own.
  Handle Gradient(const std::string& source, const Shape& leading);

 private:
  enum class State : uint8_t { kEmpty, kWritten, kRead, kCleared };
  struct Slot {
    Tensor value;  // Without one, a written element is zeros.
    Shape shape;
    State state = State::kEmpty;
  };

  Slot& SlotAt(int64_t index);
  void GrowSlots(int64_t count);

  Options options_;
  int64_t size_;
  MemoryCharge charge_;
  std::vector<Slot> slots_;  // Only as far as they were used, since the size may come from a feed.
  std::vector<std::pair<std::string, Handle>> gradients_;
  bool is_gradient_ = false;
  bool has_summed_ = false;
  bool closed_ = false;
};

}  // namespace tfmini
