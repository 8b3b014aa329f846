// WAV files of 16-bit PCM, to and from float32 samples in [-1, 1].
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "tfmini/tensor.h"

namespace tfmini {

struct Sound {
  Tensor samples;  // float32 [frames, channels]
  int64_t sample_rate = 0;
};

// Skips chunks other than the format and the data. Throws Error for a damaged file or another encoding.
Sound DecodeWav(std::string_view bytes);

// Clips samples to [-1, 1]. Throws Error if the format cannot hold the sound.
std::string EncodeWav(const Sound& sound);

}  // namespace tfmini
