#include "kernels/cpu/lists/tensor_array.h"

#include "kernels/cpu/array/cell_copy.h"
#include "kernels/cpu/array/combine.h"
#include "kernels/cpu/lists/elements.h"

namespace tfmini {

TensorArray::TensorArray(Options options, int64_t size) : options_(std::move(options)), size_(size) {
  if (size < 0) Fail("the size of a TensorArray is negative: {}", size);
}

Handle TensorArray::Clone() const {
  auto copy = std::make_shared<TensorArray>(*this);
  for (Slot& slot : copy->slots_) slot.value = Persist(slot.value);
  for (auto& [source, gradient] : copy->gradients_) gradient = gradient->Clone();
  return copy;
}

void TensorArray::LearnElementShape(const PartialShape& shape) {
  options_.element_shape = MergedElementShape(options_.element_shape, shape);
}

void TensorArray::GrowSlots(int64_t count) {
  constexpr int64_t kGrain = 16;  // Threads share the budget, so not every write should go to it.
  charge_.Resize(RoundUp(CheckedLength(count), kGrain) * sizeof(Slot));
  slots_.resize(count);
}

TensorArray::Slot& TensorArray::SlotAt(int64_t index) {
  if (index >= std::ssize(slots_)) GrowSlots(index + 1);
  return slots_[index];
}

Tensor TensorArray::Read(int64_t index, Arena* arena) {
  if (index < 0 || (index >= size_ && !is_gradient_)) {
    Fail("cannot read element {} of a TensorArray of size {}", index, size_);
  }
  Slot& slot = SlotAt(index);
  if (slot.state == State::kCleared) {
    Fail("cannot read element {} of a TensorArray twice; set clear_after_read to false", index);
  }
  if (slot.state == State::kEmpty) slot.shape = KnownElementShape(options_.element_shape);
  if (!slot.value.has_value()) slot.value = Zeros(options_.dtype, slot.shape, arena);
  size_ = std::max(size_, index + 1);
  slot.state = options_.clear_after_read ? State::kCleared : State::kRead;
  return options_.clear_after_read ? std::move(slot.value) : Tensor(slot.value);
}

void TensorArray::Write(int64_t index, Tensor value, Arena* arena) {
  if (index < 0 || (index >= size_ && !options_.dynamic_size)) {
    Fail("cannot write element {} of a TensorArray of size {}{}", index, size_, index < 0 ? "" : ", which cannot grow");
  }
  RequireElementType(options_.dtype, value.dtype());
  RequireElementShape(options_.element_shape, value.shape());
  if (options_.identical_element_shapes) options_.element_shape = value.shape();
  Slot& slot = SlotAt(index);
  size_ = std::max(size_, index + 1);
  if (slot.state == State::kEmpty) {
    slot.shape = value.shape();
    slot.value = std::move(value);
    slot.state = State::kWritten;
    return;
  }
  if (slot.state != State::kWritten) Fail("cannot write element {} of a TensorArray after it was read", index);
  if (!is_gradient_) Fail("cannot write element {} of a TensorArray twice", index);
  RequireElementShape(slot.shape, value.shape());
  has_summed_ = true;
  if (slot.value.has_value()) {
    slot.value = Writable(std::move(slot.value), arena);
    CombineInto(Combine::kAdd, value, slot.value);
  } else {
    slot.value = std::move(value);
  }
}

void TensorArray::Clear() {
  closed_ = true;
  slots_.clear();
}

Handle TensorArray::Gradient(const std::string& source, const Shape& leading) {
  if (has_summed_) Fail("a TensorArray that has summed several writes to one element has no gradient");
  options_.dynamic_size = false;
  for (const auto& [name, gradient] : gradients_) {
    if (name == source) return gradient;
  }
  Options options = options_;
  options.clear_after_read = true;
  if (options.element_shape) options.element_shape = Concatenated(leading, *options.element_shape);
  auto gradient = std::make_shared<TensorArray>(options, size_);
  gradient->is_gradient_ = true;
  gradient->GrowSlots(std::ssize(slots_));
  for (size_t i = 0; i < slots_.size(); ++i) {
    if (slots_[i].state == State::kEmpty) continue;
    gradient->slots_[i].shape = Concatenated(leading, slots_[i].shape);
    gradient->slots_[i].state = State::kWritten;
  }
  return gradients_.emplace_back(source, std::move(gradient)).second;
}

}  // namespace tfmini
