// Times one model under one setting, in this process.
#pragma once

#include <map>
#include <string>

#include "bench/options.h"

namespace tfmini::bench {

struct Job {
  // For tfmini-run. --benchmark fixes the number of timed runs, --save takes the outputs of the last one, and
  // --profile a table of steps. --input is ignored.
  Arguments arguments;
  std::string feeds;   // An .npz.
  double seconds = 0;  // The least that the timed runs add up to, unless their number is fixed.
};

// By the names in docs/benchmarks.md, and besides "runs" and the "seconds" that they took.
using Figures = std::map<std::string, double>;

// The columns of the table of steps, which has no heading itself.
inline constexpr char kStepColumns[] = "step\top\tbackend\tkernel\tnode\tcalls\thost_us\tdevice_us";

// The figures for the start and for memory hold only if the process has done nothing else. Throws Error.
Figures Measure(const Job& job);

// Loads the model, runs the --init nodes, and prepares the call from `feeds` to the outputs.
Call LoadCall(const cli::Options& options, const NamedTensors& feeds);

std::vector<std::string> NamesOf(const NamedTensors& tensors);
std::vector<Tensor> ValuesOf(const NamedTensors& tensors);

}  // namespace tfmini::bench
