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
    : plan_(plan), registers_(registers), stream_(stream), arena_(arena), histories_(plan.stretches.size()) {}

int32_t Replayer::Run(int32_t index, std::vector<Tensor>& results, Interpreter interpret) {
  const Stretch& stretch = plan_.stretches[index];
  if (is_recording_) return stretch.begin;
  History& history = histories_[index];
  const std::optional<size_t> hash = Situation::Hash(stretch, registers_);
  Entry* entry = hash ? Find(history, *hash) : nullptr;
  history.replayed = entry != nullptr;
  if (entry != nullptr) {
    entry->last_use = ++clock_;
    ++entry->replays;
    entry->take.Replay(registers_, stream_, transfers_);
  } else if (Sighting* seen = hash ? &Sight(history, *hash) : nullptr;
             seen && seen->count >= history.needed_sightings) {
    Record(stretch, history, *seen, interpret);
  } else {
    Interpret(stretch, interpret);
  }
  Collect(stretch, entry != nullptr ? &entry->take : nullptr, results);
  return stretch.end;
}

Replayer::Entry* Replayer::Find(History& history, size_t hash) const {
  const auto entry = std::ranges::find_if(history.entries, [&](const Entry& other) {
    return other.hash == hash && other.take.situation().Matches(registers_);
  });
  if (entry == history.entries.end()) return nullptr;
  if (entry->take.IsCurrent()) return &*entry;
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

void Replayer::Record(const Stretch& stretch, History& history, Sighting& sighting, Interpreter interpret) {
  const ScopedFlag recording(is_recording_);
  Situation situation(stretch, registers_);
  Interpret(stretch, interpret);
  try {
    Take take(stretch, std::move(situation), registers_, stream_, [&] { Interpret(stretch, interpret); });
    if (history.entries.size() == kMostTakes) {
      Drop(history, std::ranges::min_element(history.entries, {}, &Entry::last_use));
    }
    history.entries.push_back({sighting.hash, std::move(take), ++clock_});
    history.refusal.clear();
    sighting.count = 0;
  } catch (const Error& error) {
    history.refusal = error.what();
    sighting.count = -kMostNeededSightings;  // The cause may pass, such as a lack of memory.
  }
}

void Replayer::Interpret(const Stretch& stretch, Interpreter interpret) {
  const ScopedFlag postponed(stream_.postpones_downloads);
  interpret(stretch.begin, stretch.end);
}

// Nothing is allocated on the device between the release of a download's source and the copy.
void Replayer::Collect(const Stretch& stretch, const Take* take, std::vector<Tensor>& results) {
  transfers_.clear();
  for (size_t i = 0; i < stretch.outputs.size(); ++i) {
    const auto [slot, is_download, fetch] = stretch.outputs[i];
    Tensor& value = registers_.slots[slot];
    const void* source = take != nullptr                    ? take->SourceOf(i)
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
    const Stretch& stretch = plan_.stretches[index];
    const History& history = histories_[index];
    if (stretch.begin < replayed_until) continue;
    if (history.replayed) replayed_until = stretch.end;
    bool explained = history.replayed || history.refusal.empty();
    for (int32_t at = stretch.begin; at < stretch.end; ++at) {
      const Instruction& instruction = plan_.program.instructions[at];
      if (instruction.kind != Instruction::Kind::kKernel) continue;
      StepInfo& step = steps[instruction.argument];
      if (history.replayed) step.kernel += fmt::format(", replayed in graph {}", index);
      if (!std::exchange(explained, true)) step.declined.push_back("CUDA graph (gpu): " + history.refusal);
    }
  }
}

}  // namespace tfmini
