#include "runtime/execute/capture_key.h"

#include <string_view>

#include "core/tensor_access.h"
#include "core/tensors.h"

namespace tfmini {
namespace {

constexpr size_t kMostHostBytes = 64 << 10;

// The elements by which a view on the device misses the alignment that kernels ask for. Their choices depend on it.
int64_t Skew(const Tensor& value) {
  constexpr uintptr_t kAlignment = 16;
  if (!value.on_device()) return 0;
  return static_cast<int64_t>(reinterpret_cast<uintptr_t>(value.raw_data()) % kAlignment / DTypeSize(value.dtype()));
}

}  // namespace

Tensor Hollow(const Tensor& tensor) {
  if (!tensor.has_value()) return {};
  if (tensor.size() == 0) return AllocateTensor(tensor.dtype(), tensor.shape());
  return detail::TensorAccess::Make(tensor.dtype(), tensor.shape(), tensor.size(), nullptr, nullptr);
}

CaptureKey::Part CaptureKey::PartOf(const Tensor& value, Segment::Use use) {
  if (use == Segment::Use::kShape || value.size() == 0) return Part::kNothing;
  if (use == Segment::Use::kConstant) return Part::kAddress;
  return value.on_device() || use == Segment::Use::kUpload ? Part::kSentElements : Part::kElements;
}

std::optional<size_t> CaptureKey::Hash(const Segment& segment, Registers registers) {
  size_t hash = 0;
  const auto mix = [&hash](size_t value) { hash = (hash ^ (hash >> 29) ^ value) * 0x9e3779b97f4a7c15 + 1; };
  size_t host_bytes = 0;
  for (const int32_t flag : segment.input_flags) mix(registers.flags[flag]);
  for (const auto [slot, use] : segment.inputs) {
    const Tensor& value = registers.slots[slot];
    mix(static_cast<size_t>(value.dtype()));
    if (!value.has_value()) continue;
    for (const int64_t dim : value.shape()) mix(dim);
    mix(Skew(value));
    if (PartOf(value, use) != Part::kElements) continue;
    host_bytes += value.byte_size();
    if (!IsPlainData(value.dtype()) || host_bytes > kMostHostBytes) return std::nullopt;
    mix(std::hash<std::string_view>()({static_cast<const char*>(value.raw_data()), value.byte_size()}));
  }
  return hash;
}

CaptureKey::CaptureKey(const Segment& segment, Registers registers) : segment_(&segment) {
  for (const int32_t flag : segment.input_flags) flags_.push_back(registers.flags[flag]);
  for (const auto [slot, use] : segment.inputs) {
    const Tensor& value = registers.slots[slot];
    const Part part = PartOf(value, use);
    inputs_.push_back({part,
                       part == Part::kAddress    ? value
                       : part == Part::kElements ? value.Clone()
                                                 : Hollow(value),
                       Skew(value)});
  }
}

bool CaptureKey::Matches(Registers registers) const {
  for (size_t i = 0; i < flags_.size(); ++i) {
    if (registers.flags[segment_->input_flags[i]] != flags_[i]) return false;
  }
  for (size_t i = 0; i < inputs_.size(); ++i) {
    const auto& [part, known, skew] = inputs_[i];
    const Tensor& value = registers.slots[segment_->inputs[i].slot];
    if (value.dtype() != known.dtype() || PartOf(value, segment_->inputs[i].use) != part) return false;
    if (value.has_value() && (value.shape() != known.shape() || Skew(value) != skew)) return false;
    if (part == Part::kAddress && value.raw_data() != known.raw_data()) return false;
    if (part == Part::kElements && !AreIdentical(value, known)) return false;
  }
  return true;
}

// An upload finds its value on the device already, and passes it on.
std::vector<void*> CaptureKey::Stage(Registers registers, Stream& stream) const {
  for (size_t i = 0; i < flags_.size(); ++i) registers.flags[segment_->input_flags[i]] = flags_[i];
  std::vector<void*> targets;
  for (size_t i = 0; i < inputs_.size(); ++i) {
    const auto& [part, known, skew] = inputs_[i];
    Tensor& slot = registers.slots[segment_->inputs[i].slot];
    slot = part == Part::kSentElements
               ? ViewOf(stream.Allocate(known.dtype(), {skew + known.size()}), known.shape(), skew)
               : known;
    targets.push_back(part == Part::kSentElements ? slot.raw_data() : nullptr);
  }
  return targets;
}

}  // namespace tfmini
