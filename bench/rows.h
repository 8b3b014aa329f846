// Between the suites and Google Benchmark.
#pragma once

#include <benchmark/benchmark.h>

#include <functional>
#include <string>

#include "bench/measure.h"

namespace tfmini::bench {

// Registers a benchmark that sets its own times. An Error from `body` fails that row alone.
benchmark::internal::Benchmark* AddRow(const std::string& name, std::function<void(benchmark::State&)> body);

// A row whose iterations are runs that were timed elsewhere, and whose counters are their figures. `measure` gets the
// number of runs to make, or 0 if that is its own choice.
void AddMeasuredRow(const std::string& name, std::function<Figures(int64_t runs)> measure);

// Hands Google Benchmark its arguments. Throws cli::UsageError.
void StartBenchmarks(const Arguments& arguments);

// Whether every row succeeded. Throws cli::UsageError if the filter leaves none, and Error after an interrupt, which
// takes effect between rows so that the scratch files are removed.
bool RunRows();

}  // namespace tfmini::bench
