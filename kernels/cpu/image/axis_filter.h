// The weights of the separable resizes, along one axis.
#pragma once

#include <span>
#include <vector>

#include "registry/ops/image_spec.h"

namespace tfmini {

// For each pixel of the result, the source pixels whose weighted sum it is.
class AxisFilter {
 public:
  struct Tap {
    int64_t source;
    float weight;
  };

  std::span<const Tap> operator[](int64_t i) const {
    return {taps_.data() + starts_[i], taps_.data() + starts_[i + 1]};
  }
  double mean_taps() const { return static_cast<double>(taps_.size()) / static_cast<double>(starts_.size()); }

  // Keeps the memory.
  void Clear();
  void Add(int64_t source, float weight) { taps_.push_back({source, weight}); }
  // Makes the weights of the current pixel sum to 1, or all 0 if their sum is tiny.
  void Normalize();
  void EndPixel() { starts_.push_back(taps_.size()); }

 private:
  std::vector<Tap> taps_;
  std::vector<size_t> starts_{0};
};

// These add the taps of pixel `i` of the result.
using TapRule = void (*)(const ResizeAxis& axis, int64_t i, AxisFilter& filter);
void AddNearestTap(const ResizeAxis& axis, int64_t i, AxisFilter& filter);
void AddLinearTaps(const ResizeAxis& axis, int64_t i, AxisFilter& filter);
void AddCubicTaps(const ResizeAxis& axis, int64_t i, AxisFilter& filter);
void AddAreaTaps(const ResizeAxis& axis, int64_t i, AxisFilter& filter);

void BuildFilter(TapRule rule, const ResizeAxis& axis, AxisFilter& filter);

// The interpolation of ScaleAndTranslate.
class SamplingKernel {
 public:
  // Reads kernel_type and antialias.
  explicit SamplingKernel(const AttrMap& attrs);

  // Source position x lands at x * scale + translation. Throws Error unless the scale is positive.
  void BuildFilter(int64_t source_size, int64_t result_size, float scale, float translation, AxisFilter& filter) const;

 private:
  float radius_;
  float (*weight_)(float distance, float radius);
  bool antialias_;
};

}  // namespace tfmini
