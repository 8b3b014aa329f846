#include "kernels/cpu/image/axis_filter.h"

#include <limits>
#include <numbers>

namespace tfmini {
namespace {

// Keys' cubic convolution kernel, for a distance in [0, 2].
double Cubic(double x, double a) {
  return x < 1 ? ((a + 2) * x - (a + 3)) * x * x + 1 : ((a * x - 5 * a) * x + 8 * a) * x - 4 * a;
}

float Lanczos(float x, float radius) {
  constexpr float kPi = std::numbers::pi_v<float>;
  if (x > radius) return 0;
  if (x <= 1e-3F) return 1;
  return radius * std::sin(kPi * x) * std::sin(kPi * x / radius) / (kPi * kPi * x * x);
}

float Gaussian(float x, float radius) {
  const float sigma = radius / 3;
  return x < radius ? std::exp(-x * x / (2 * sigma * sigma)) : 0;
}

float Box(float x, float /*radius*/) {
  if (x == 0.5F) return 0.5F;
  return x < 0.5F ? 1 : 0;
}

float Triangle(float x, float /*radius*/) { return std::max(1 - x, 0.0F); }

float KeysCubic(float x, float radius) { return x < radius ? static_cast<float>(Cubic(x, -0.5)) : 0; }

float MitchellCubic(float x, float radius) {
  if (x >= radius) return 0;
  if (x >= 1) return ((-7.0F / 18 * x + 2) * x - 10.0F / 3) * x + 16.0F / 9;
  return (7.0F / 6 * x - 2) * x * x + 8.0F / 9;
}

struct NamedKernel {
  std::string_view name;
  float radius;
  float (*weight)(float, float);
};

constexpr NamedKernel kKernels[] = {
    {"lanczos1", 1, Lanczos},     {"lanczos3", 3, Lanczos},
    {"lanczos5", 5, Lanczos},     {"box", 1, Box},
    {"gaussian", 1.5F, Gaussian}, {"triangle", 1, Triangle},
    {"keyscubic", 2, KeysCubic},  {"mitchellcubic", 2, MitchellCubic},
};

}  // namespace

void AxisFilter::Clear() {
  taps_.clear();
  starts_.resize(1);
}

void AxisFilter::Normalize() {
  const std::span<Tap> taps = std::span(taps_).subspan(starts_.back());
  float sum = 0;
  for (const Tap& tap : taps) sum += tap.weight;
  const float factor = std::abs(sum) >= 1000 * std::numeric_limits<float>::min() ? 1 / sum : 0;
  for (Tap& tap : taps) tap.weight *= factor;
}

void AddNearestTap(const ResizeAxis& axis, int64_t i, AxisFilter& filter) { filter.Add(axis.Nearest(i), 1); }

void AddLinearTaps(const ResizeAxis& axis, int64_t i, AxisFilter& filter) {
  const Neighbors pixels = axis.Linear(i);
  filter.Add(pixels.lower, 1 - pixels.fraction);
  filter.Add(pixels.upper, pixels.fraction);
}

// With half-pixel centres, taps outside the image are left out. Without, they repeat its edge.
void AddCubicTaps(const ResizeAxis& axis, int64_t i, AxisFilter& filter) {
  constexpr float kSteps = 1024;  // TensorFlow looks the weights up in a table of this resolution.
  const bool centered = axis.mode().half_pixel_centers;
  const float position = axis.Position(i);
  const float below = std::floor(position);
  const float fraction = std::rint((position - below) * kSteps) / kSteps;
  for (int k = -1; k <= 2; ++k) {
    const int64_t wanted = static_cast<int64_t>(below) + k;
    const int64_t source = std::clamp<int64_t>(wanted, 0, axis.source_size() - 1);
    const auto weight = static_cast<float>(Cubic(std::abs(k - fraction), centered ? -0.5 : -0.75));
    filter.Add(source, centered && source != wanted ? 0 : weight);
  }
  if (centered) filter.Normalize();
}

void AddAreaTaps(const ResizeAxis& axis, int64_t i, AxisFilter& filter) {
  const float begin = axis.Position(i);
  const float end = axis.Position(i + 1);
  const auto last = static_cast<int64_t>(std::ceil(end));
  for (auto pixel = static_cast<int64_t>(begin); pixel < last; ++pixel) {
    const auto left = static_cast<float>(pixel);
    const bool within_pixel = left < begin && left + 1 > end;
    const float covered = within_pixel ? axis.scale() : std::min(left + 1, end) - std::max(left, begin);
    filter.Add(std::min(pixel, axis.source_size() - 1), covered / axis.scale());
  }
}

void BuildFilter(TapRule rule, const ResizeAxis& axis, AxisFilter& filter) {
  filter.Clear();
  for (int64_t i = 0; i < axis.result_size(); ++i) {
    rule(axis, i, filter);
    filter.EndPixel();
  }
}

SamplingKernel::SamplingKernel(const AttrMap& attrs) : antialias_(attrs.Bool("antialias")) {
  std::string name = attrs.String("kernel_type");
  for (char& c : name) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  const NamedKernel* kernel = std::ranges::find(kKernels, name, &NamedKernel::name);
  if (kernel == std::end(kKernels)) Fail("kernel_type '{}' is not a known kernel, such as 'lanczos3'", name);
  radius_ = kernel->radius;
  weight_ = kernel->weight;
}

void SamplingKernel::BuildFilter(int64_t source_size, int64_t result_size, float scale, float translation,
                                 AxisFilter& filter) const {
  if (!(scale > 0)) Fail("scale holds {}, but must be positive", scale);
  const float step = 1 / scale;
  const float origin = -step * translation;
  // When shrinking, a wider kernel takes in every source pixel.
  const float stretch = antialias_ ? std::max(step, 1.0F) : 1;
  filter.Clear();
  for (int64_t i = 0; i < result_size; ++i) {
    const float center = (static_cast<float>(i) + 0.5F) * step + origin;
    if (center >= 0 && center <= static_cast<float>(source_size)) {
      const int64_t first = ClampedIndex(std::ceil(center - radius_ * stretch - 0.5F), source_size);
      const int64_t last = ClampedIndex(std::floor(center + radius_ * stretch - 0.5F), source_size);
      for (int64_t source = first; source <= last; ++source) {
        const float distance = static_cast<float>(source) + 0.5F - center;
        filter.Add(source, weight_(std::abs(distance * (1 / stretch)), radius_));
      }
      filter.Normalize();
    }
    filter.EndPixel();
  }
}

}  // namespace tfmini
