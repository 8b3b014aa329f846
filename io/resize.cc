#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "core/boundary.h"
#include "core/float_mode.h"
#include "io/picture_tensor.h"
#include "tfmini/io.h"

namespace tfmini {
namespace {

// The run of source pixels behind one result pixel, along one axis.
struct Taps {
  int64_t first = 0;
  std::vector<float> weights;  // They add up to 1.
};

Taps TriangleTaps(int64_t position, int64_t from, int64_t to) {
  const double scale = static_cast<double>(from) / static_cast<double>(to);
  const double radius = std::max(scale, 1.0);
  const double centre = (static_cast<double>(position) + 0.5) * scale - 0.5;
  Taps taps{std::max<int64_t>(0, std::llround(std::ceil(centre - radius)))};
  const int64_t last = std::min<int64_t>(from - 1, std::llround(std::floor(centre + radius)));
  double sum = 0;
  for (int64_t i = taps.first; i <= last; ++i) {
    taps.weights.push_back(static_cast<float>(1 - std::abs(static_cast<double>(i) - centre) / radius));
    sum += taps.weights.back();
  }
  for (float& weight : taps.weights) weight = static_cast<float>(weight / sum);
  return taps;
}

template <class Sample>
Tensor Resized(const Tensor& picture, int64_t height, int64_t width) {
  constexpr float kWhite = std::numeric_limits<Sample>::max();
  const int64_t channels = picture.dim(2);
  Tensor result = AllocatePicture(picture.dtype(), height, width, channels);
  std::vector<Taps> columns(width);
  for (int64_t x = 0; x < width; ++x) columns[x] = TriangleTaps(x, picture.dim(1), width);

  std::vector<float> blended(picture.dim(1) * channels);
  auto* target = result.data<Sample>();
  for (int64_t y = 0; y < height; ++y) {
    const Taps rows = TriangleTaps(y, picture.dim(0), height);
    const Sample* source = picture.data<Sample>() + rows.first * blended.size();
    std::fill(blended.begin(), blended.end(), 0.0F);
    for (const float weight : rows.weights) {
      for (float& sample : blended) sample += weight * static_cast<float>(*source++);
    }
    for (const Taps& taps : columns) {
      for (int64_t channel = 0; channel < channels; ++channel) {
        const float* samples = &blended[taps.first * channels + channel];
        float sum = 0;
        for (size_t i = 0; i < taps.weights.size(); ++i) sum += taps.weights[i] * samples[i * channels];
        *target++ = static_cast<Sample>(std::lround(std::clamp(sum, 0.0F, kWhite)));
      }
    }
  }
  return result;
}

}  // namespace

Tensor ResizePicture(const Tensor& picture, int64_t height, int64_t width) try {
  const ScopedFloatMode float_mode;
  RequirePicture(picture, {DType::kUInt8, DType::kUInt16});
  return (picture.dtype() == DType::kUInt8 ? Resized<uint8_t> : Resized<uint16_t>)(picture, height, width);
} catch (...) {
  RethrowAsError("resizing the picture");
}

}  // namespace tfmini
