// A fresh process for each measurement, so that its start and its peak memory are its own.
#pragma once

#include <string_view>

#include "bench/measure.h"

namespace tfmini::bench {

// The first argument of this program when it is started as a worker.
inline constexpr std::string_view kWorkerFlag = "--worker";

// Throws Error with the worker's message, or with how it ended.
Figures MeasureInWorker(const Job& job);

// The worker's side. `arguments` are those after the flag.
void ServeAsWorker(const Arguments& arguments);

}  // namespace tfmini::bench
