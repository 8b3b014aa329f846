#pragma once

#include <string>

#include "cli/timing.h"

namespace tfmini::cli {

// A bar on the last line of standard error, if that is a terminal. It is gone when this ends.
class Progress {
 public:
  explicit Progress(size_t total);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  // Counts one file. `lines` go to standard error, above the bar.
  void Advance(const std::string& lines, bool failed);

 private:
  void Draw();

  const size_t total_;
  const bool is_shown_;
  const Stopwatch stopwatch_;
  size_t done_ = 0;
  size_t failed_ = 0;
  double drawn_ms_ = 0;
};

}  // namespace tfmini::cli
