#include "runtime/execute/take.h"

#include <algorithm>

#include "core/tensors.h"

namespace tfmini {
namespace {

// About what a card copies in the time that the host takes for one launch.
constexpr size_t kBytesForALaunch = 2 << 20;

// Empties the slots that a stretch touches, and later gives them and the flags their values back.
class SetAside {
 public:
  SetAside(const Stretch& stretch, Registers registers)
      : registers_(registers), flags_(registers.flags.begin(), registers.flags.end()) {
    slots_.reserve(stretch.inputs.size() + stretch.written.size());
    for (const Stretch::Input input : stretch.inputs) Add(input.slot);
    for (const Slot slot : stretch.written) Add(slot);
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

Take::Take(const Stretch& stretch, Situation situation, Registers registers, Stream& stream, FunctionRef<void()> run)
    : stretch_(&stretch), situation_(std::move(situation)) {
  const SetAside aside(stretch, registers);
  recording_ = stream.Record([&] {
    targets_ = situation_.Stage(registers, stream);
    for (size_t i = 0; i < targets_.size(); ++i) {
      const auto [slot, use] = stretch.inputs[i];
      if (targets_[i] != nullptr && use != Stretch::Use::kUpload) copied_bytes_ += registers.slots[slot].byte_size();
    }
    run();
  });
  NoteOutcome(registers);
  if (copied_bytes_ > kBytesForALaunch * recording_->launches()) {
    Fail(ErrorCode::kUnsupported, "copying its inputs and outputs would cost more than its launches");
  }
}

void Take::NoteOutcome(Registers registers) {
  for (const Stretch::Input input : stretch_->inputs) {
    if (!registers.slots[input.slot].has_value()) consumed_.push_back(input.slot);
  }
  for (const Stretch::Output output : stretch_->outputs) {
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
  for (const int32_t flag : stretch_->output_flags) flags_.push_back(registers.flags[flag]);
}

void Take::Replay(Registers registers, Stream& stream, std::vector<Transfer>& transfers) {
  transfers.clear();
  for (size_t i = 0; i < targets_.size(); ++i) {
    if (targets_[i] == nullptr) continue;
    const Tensor& value = registers.slots[stretch_->inputs[i].slot];
    transfers.push_back({value.on_device() ? Transfer::Way::kWithin : Transfer::Way::kUp, value.raw_data(), targets_[i],
                         value.byte_size()});
  }
  stream.Send(transfers);
  recording_->Replay();
  for (const Slot slot : consumed_) registers.slots[slot].Reset();
  for (size_t i = 0; i < outputs_.size(); ++i) registers.slots[stretch_->outputs[i].slot] = outputs_[i].value;
  for (size_t i = 0; i < flags_.size(); ++i) registers.flags[stretch_->output_flags[i]] = flags_[i];
}

}  // namespace tfmini
