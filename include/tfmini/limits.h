// Bounds on what a file or a run may take, and the way to stop one. docs/limits.md has the details.
#pragma once

#include <atomic>
#include <cstdint>

namespace tfmini {

// Past a limit, the call throws Error with kResourceExhausted, and the message names the limit.
struct Limits {
  // Each file that is read.
  uint64_t file_bytes = uint64_t{64} << 30;
  // What one gzip file, archive, picture or sound unpacks to.
  uint64_t unpacked_bytes = uint64_t{4} << 30;
  // In the file, and in a plan once its functions are inlined.
  uint64_t nodes = 2'000'000;
  // Messages within messages in a file, and lists within lists in a run. At most 1000.
  uint64_t nesting = 100;
  // Functions that call functions. A functional loop or branch is a call too.
  uint64_t call_depth = 200;
  // One tensor. 0 means memory_bytes.
  uint64_t tensor_bytes = 0;
  // The host's memory for a model and all of its sessions. 0 means four fifths of what the machine, the process's
  // cgroup and its resource limits allow.
  uint64_t memory_bytes = 0;
};

// For reading limits from text.
struct NamedLimit {
  const char* name;
  uint64_t Limits::*value;
};
inline constexpr NamedLimit kNamedLimits[] = {
    {"file_bytes", &Limits::file_bytes},
    {"unpacked_bytes", &Limits::unpacked_bytes},
    {"nodes", &Limits::nodes},
    {"nesting", &Limits::nesting},
    {"call_depth", &Limits::call_depth},
    {"tensor_bytes", &Limits::tensor_bytes},
    {"memory_bytes", &Limits::memory_bytes},
};

// Stops the loads and the sessions whose options point to it. From Cancel until Reset, their calls throw Error with
// kCancelled, so a cancellation that comes just before a run is not lost. Safe for threads and in a signal handler.
class Cancellation {
 public:
  void Cancel() noexcept { cancelled_.store(true); }
  void Reset() noexcept { cancelled_.store(false); }
  bool cancelled() const noexcept { return cancelled_.load(); }

 private:
  std::atomic<bool> cancelled_{false};
};

}  // namespace tfmini
