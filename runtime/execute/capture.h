#pragma once

#include <memory>
#include <vector>

#include "runtime/execute/capture_key.h"

namespace tfmini {

// One segment as it was recorded for one key. The recording's memory is shared with the stream's other recordings,
// so inputs are copied into it for each replay, and outputs out of it.
class Capture {
 public:
  // `run` carries out the segment. The registers are left as they were. Throws Error if it cannot be recorded, or if a
  // replay would not pay.
  Capture(const Segment& segment, CaptureKey key, Registers registers, Stream& stream, FunctionRef<void()> run);

  const CaptureKey& key() const { return key_; }
  bool IsCurrent() const { return recording_->IsCurrent(); }

  // Queues the work, and leaves the registers as the segment would, but for the outputs that are on the device: those
  // hold only their type and shape. `transfers` is working memory.
  void Replay(Registers registers, Stream& stream, std::vector<Transfer>& transfers);
  // Where the elements of such an output are until the next replay on the stream; null for the other outputs.
  const void* SourceOf(size_t output) const { return outputs_[output].source; }

 private:
  struct Output {
    Tensor value;
    const void* source;
  };

  void NoteOutcome(Registers registers);

  const Segment* segment_;
  CaptureKey key_;
  std::unique_ptr<Recording> recording_;
  std::vector<void*> targets_;  // By input.
  std::vector<Slot> consumed_;
  std::vector<Output> outputs_;
  std::vector<int32_t> flags_;
  size_t copied_bytes_ = 0;  // From device to device, for each replay.
};

}  // namespace tfmini
