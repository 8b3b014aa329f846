#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "compiler/plan.h"
#include "runtime/execute/capture.h"
#include "tfmini/report.h"

namespace tfmini {

// Carries out one executor's segments. A segment runs as written until its key repeats; then it is recorded, right
// after a run that has let its kernels prepare, and from there on replayed. Its downloads share one wait.
class Replayer {
 public:
  // Carries out the instructions [begin, end).
  using Interpreter = FunctionRef<void(int32_t begin, int32_t end)>;

  Replayer(const Plan& plan, Registers registers, Stream& stream, Arena* arena);

  // Carries out a segment, and returns the instruction that follows. It may download straight into one of `results`,
  // and the slot then refers to that.
  int32_t Run(int32_t index, std::vector<Tensor>& results, Interpreter interpret);

  // Adds which steps were replayed when they last ran, and why others could not be recorded.
  void Describe(std::vector<StepInfo>& steps) const;

 private:
  static constexpr size_t kMostCaptures = 16;
  static constexpr size_t kMostSightings = 64;

  struct Entry {
    size_t hash;
    Capture capture;
    uint64_t last_use;
    int64_t replays = 0;
  };
  struct Sighting {
    size_t hash = 0;
    int count = 0;
  };
  struct History {
    std::vector<Entry> entries;
    std::array<Sighting, kMostSightings> sightings;
    size_t oldest_sighting = 0;
    int needed_sightings = 2;
    bool replayed = false;
    std::string refusal;
  };

  Entry* Find(History& history, size_t hash) const;
  static Sighting& Sight(History& history, size_t hash);
  static void Drop(History& history, std::vector<Entry>::iterator entry);
  void Record(const Segment& segment, History& history, Sighting& sighting, Interpreter interpret);
  void Collect(const Segment& segment, const Capture* capture, std::vector<Tensor>& results);
  Tensor HostMemoryFor(const Tensor& value, int32_t fetch, std::vector<Tensor>& results) const;

  const Plan& plan_;
  Registers registers_;
  Stream& stream_;
  Arena* arena_;
  std::vector<History> histories_;
  std::vector<Transfer> transfers_;
  uint64_t clock_ = 0;
  bool is_recording_ = false;  // Or preparing to.
};

}  // namespace tfmini
