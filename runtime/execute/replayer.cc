#include "runtime/execute/replayer.h"

#include <algorithm>

#include "core/tensor_access.h"
#include "core/tensors.h"

namespace tfmini {
namespace {

// A recording costs about as much as this many replays save.
constexpr int64_t kReplaysThatPay = 8;
constexpr int kMostNeededSightings = 1024;

class ScopedFlag {
 public:
  explicit ScopedFlag(bool& flag) : flag_(flag), before_(std::exchange(flag, true)) {}
  ScopedFlag(const ScopedFlag&) = delete;
  ScopedFlag& operator=(const ScopedFlag&) = delete;
  ~ScopedFlag() { flag_ = before_; }

 private:
  bool& flag_;
  bool before_;
};

}  // namespace

Replayer::Replayer(const Plan& plan, Registers registers, Stream& stream, Arena* arena)
    : plan_(plan), registers_(registers), stream_(stream), arena_(arena), histories_(plan.segments.size()) {}

int32_t Replayer::Run(int32_t index, std::vector<Tensor>& results, Interpreter interpret) {
  const Segment& segment = plan_.segments[index];
  if (is_recording_) return segment.begin;
  History& history = histories_[index];
  const std::optional<size_t> hash = CaptureKey::Hash(segment, registers_);
  Entry* entry = hash ? Find(history, *hash) : nullptr;
  history.replayed = entry != nullptr;
  if (entry != nullptr) {
    entry->last_use = ++clock_;
    ++entry->replays;
    entry->capture.Replay(registers_, stream_, transfers_);
  } else if (Sighting* seen = hash ? &Sight(history, *hash) : nullptr;
             seen && seen->count >= history.needed_sightings) {
    Record(segment, history, *seen, interpret);
  } else {
    interpret(segment.begin, segment.end);
  }
  Collect(segment, entry != nullptr ? &entry->capture : nullptr, results);
  return segment.end;
}

Replayer::Entry* Replayer::Find(History& history, size_t hash) const {
  const auto entry = std::ranges::find_if(history.entries, [&](const Entry& other) {
    return other.hash == hash && other.capture.key().Matches(registers_);
  });
  if (entry == history.entries.end()) return nullptr;
  if (entry->capture.IsCurrent()) return &*entry;
  Drop(history, entry);
  return nullptr;
}

Replayer::Sighting& Replayer::Sight(History& history, size_t hash) {
  Sighting* sighting = std::ranges::find(history.sightings, hash, &Sighting::hash);
  if (sighting == history.sightings.end()) {
    sighting = &(history.sightings[history.oldest_sighting++ % kMostSightings] = {hash});
  }
  ++sighting->count;
  return *sighting;
}

// Each recording that did not pay makes the next one wait longer.
void Replayer::Drop(History& history, std::vector<Entry>::iterator entry) {
  int& needed = history.needed_sightings;
  needed = std::clamp(entry->replays < kReplaysThatPay ? 2 * needed : needed / 2, 2, kMostNeededSightings);
  history.entries.erase(entry);
}

void Replayer::Record(const Segment& segment, History& history, Sighting& sighting, Interpreter interpret) {
  const ScopedFlag recording(is_recording_);
  CaptureKey key(segment, registers_);
  interpret(segment.begin, segment.end);
  try {
    Capture capture(segment, std::move(key), registers_, stream_, [&] { interpret(segment.begin, segment.end); });
    if (history.entries.size() == kMostCaptures) {
      Drop(history, std::ranges::min_element(history.entries, {}, &Entry::last_use));
    }
    history.entries.push_back({sighting.hash, std::move(capture), ++clock_});
    history.refusal.clear();
    sighting.count = 0;
  } catch (const Error& error) {
    history.refusal = error.what();
    sighting.count = -kMostNeededSightings;  // The cause may pass, such as a lack of memory.
  }
}

// Nothing is allocated on the device between the release of a download's source and the copy.
void Replayer::Collect(const Segment& segment, const Capture* capture, std::vector<Tensor>& results) {
  transfers_.clear();
  for (size_t i = 0; i < segment.outputs.size(); ++i) {
    const auto [slot, is_download, fetch] = segment.outputs[i];
    Tensor& value = registers_.slots[slot];
    const void* source = capture != nullptr                 ? capture->SourceOf(i)
                         : is_download && value.on_device() ? value.raw_data()
                                                            : nullptr;
    if (source == nullptr) continue;
    value = is_download ? HostMemoryFor(value, fetch, results) : stream_.Allocate(value.dtype(), value.shape());
    transfers_.push_back(
        {is_download ? Transfer::Way::kDown : Transfer::Way::kWithin, source, value.raw_data(), value.byte_size()});
  }
  stream_.Send(transfers_);
}

Tensor Replayer::HostMemoryFor(const Tensor& value, int32_t fetch, std::vector<Tensor>& results) const {
  if (fetch >= 0 && fetch < std::ssize(results)) {
    Tensor& result = results[fetch];
    const auto holds_feed = [&](Slot feed) { return Overlap(registers_.slots[feed], result); };
    if (result.dtype() == value.dtype() && result.shape() == value.shape() && !result.on_device() &&
        (IsBorrowed(result) || IsExclusive(result)) && std::ranges::none_of(plan_.program.feeds, holds_feed)) {
      return detail::TensorAccess::Make(result.dtype(), result.shape(), result.size(), result.raw_data(), nullptr);
    }
  }
  return AllocateTensor(value.dtype(), value.shape(), arena_);
}

void Replayer::Describe(std::vector<StepInfo>& steps) const {
  int32_t replayed_until = 0;
  for (size_t index = 0; index < histories_.size(); ++index) {
    const Segment& segment = plan_.segments[index];
    const History& history = histories_[index];
    if (segment.begin < replayed_until) continue;
    if (history.replayed) replayed_until = segment.end;
    bool explained = history.replayed || history.refusal.empty();
    for (int32_t at = segment.begin; at < segment.end; ++at) {
      const Instruction& instruction = plan_.program.instructions[at];
      if (instruction.kind != Instruction::Kind::kKernel && instruction.kind != Instruction::Kind::kDownload) continue;
      StepInfo& step = steps[instruction.argument];
      if (history.replayed) step.kernel += fmt::format(", replayed in graph {}", index);
      if (!std::exchange(explained, true)) step.declined.push_back("CUDA graph (gpu): " + history.refusal);
    }
  }
}

}  // namespace tfmini
