#include "runtime/execute/capture.h"

#include <algorithm>

#include "core/tensors.h"

namespace tfmini {
namespace {

// About what a card copies in the time that the host takes for one launch.
constexpr size_t kBytesForALaunch = 2 << 20;

// Empties the slots that a segment touches, and later gives them and the flags their values back.
class SetAside {
 public:
  SetAside(const Segment& segment, Registers registers)
      : registers_(registers), flags_(registers.flags.begin(), registers.flags.end()) {
    slots_.reserve(segment.inputs.size() + segment.written.size());
    for (const Segment::Input input : segment.inputs) Add(input.slot);
    for (const Slot slot : segment.written) Add(slot);
  }
  SetAside(const SetAside&) = delete;
  SetAside& operator=(const SetAside&) = delete;
  // Backwards, since a slot may be listed twice.
  ~SetAside() {
    for (; !slots_.empty(); slots_.pop_back()) registers_.slots[slots_.back().first] = std::move(slots_.back().second);
    std::ranges::copy(flags_, registers_.flags.begin());
  }

 private:
  void Add(Slot slot) { slots_.emplace_back(slot, std::move(registers_.slots[slot])); }

  Registers registers_;
  std::vector<int32_t> flags_;
  std::vector<std::pair<Slot, Tensor>> slots_;
};

bool IsPooled(const Tensor& tensor) {
  return tensor.on_device() && DeviceStorageOf(tensor)->kind == detail::Storage::Kind::kArena;
}

}  // namespace

Capture::Capture(const Segment& segment, CaptureKey key, Registers registers, Stream& stream, FunctionRef<void()> run)
    : segment_(&segment), key_(std::move(key)) {
  const SetAside aside(segment, registers);
  recording_ = stream.Record([&] {
    targets_ = key_.Stage(registers, stream);
    for (size_t i = 0; i < targets_.size(); ++i) {
      const auto [slot, use] = segment.inputs[i];
      if (targets_[i] != nullptr && use != Segment::Use::kUpload) copied_bytes_ += registers.slots[slot].byte_size();
    }
    run();
  });
  NoteOutcome(registers);
  if (copied_bytes_ > kBytesForALaunch * recording_->launches()) {
    Fail(ErrorCode::kUnsupported, "copying its inputs and outputs would cost more than its launches");
  }
}

void Capture::NoteOutcome(Registers registers) {
  for (const Segment::Input input : segment_->inputs) {
    if (!registers.slots[input.slot].has_value()) consumed_.push_back(input.slot);
  }
  for (const Segment::Output output : segment_->outputs) {
    const Tensor& value = registers.slots[output.slot];
    if (!value.on_device()) {
      outputs_.push_back({Persist(value), nullptr});
    } else if (IsPooled(value)) {
      outputs_.push_back({Hollow(value), value.raw_data()});
      if (!output.is_download) copied_bytes_ += value.byte_size();
    } else {
      outputs_.push_back({value, output.is_download ? value.raw_data() : nullptr});  // A constant.
    }
  }
  for (const int32_t flag : segment_->output_flags) flags_.push_back(registers.flags[flag]);
}

void Capture::Replay(Registers registers, Stream& stream, std::vector<Transfer>& transfers) {
  transfers.clear();
  for (size_t i = 0; i < targets_.size(); ++i) {
    if (targets_[i] == nullptr) continue;
    const Tensor& value = registers.slots[segment_->inputs[i].slot];
    transfers.push_back({value.on_device() ? Transfer::Way::kWithin : Transfer::Way::kUp, value.raw_data(), targets_[i],
                         value.byte_size()});
  }
  stream.Send(transfers);
  recording_->Replay();
  for (const Slot slot : consumed_) registers.slots[slot].Reset();
  for (size_t i = 0; i < outputs_.size(); ++i) registers.slots[segment_->outputs[i].slot] = outputs_[i].value;
  for (size_t i = 0; i < flags_.size(); ++i) registers.flags[segment_->output_flags[i]] = flags_[i];
}

}  // namespace tfmini
