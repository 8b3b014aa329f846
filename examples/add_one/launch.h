#pragma once

#include <cstdint>

// Queues the work on a cudaStream_t. Throws if it cannot.
void LaunchAddOne(const int32_t* input, int32_t* output, int64_t count, void* stream);
