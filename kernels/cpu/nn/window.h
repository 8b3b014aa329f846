// Walking the windows of a geometry. Pixels are numbered in row-major order across the whole batch.
#pragma once

#include <cstddef>

#include "registry/ops/window_spec.h"

namespace tfmini {

// The window of one output pixel.
class Window {
 public:
  // The output must have pixels.
  Window(const WindowGeometry& geometry, int64_t output_pixel);

  // Moves to the next output pixel.
  void Next();

  // The taps that lie inside the input.
  int64_t size() const { return taps_[0].size() * taps_[1].size() * taps_[2].size(); }

  // Calls visit(tap, input_pixel, count) for each row of those taps, with the first of the row.
  template <class Visit>
  void ForEachRow(const Visit& visit) const {
    const auto& [depth, height, width] = geometry_.axes;
    if (size() == 0) return;
    const int64_t x = width.Start(position_[2]) + taps_[2].begin * width.dilation;
    for (int64_t kz = taps_[0].begin; kz < taps_[0].end; ++kz) {
      const int64_t plane = image_ * depth.input + depth.Start(position_[0]) + kz * depth.dilation;
      for (int64_t ky = taps_[1].begin; ky < taps_[1].end; ++ky) {
        const int64_t row = plane * height.input + height.Start(position_[1]) + ky * height.dilation;
        visit((kz * height.filter + ky) * width.filter + taps_[2].begin, row * width.input + x, taps_[2].size());
      }
    }
  }

  // Calls visit(tap, input_pixel) for each of them, in order.
  template <class Visit>
  void ForEachTap(const Visit& visit) const {
    const int64_t dilation = geometry_.axes[2].dilation;
    ForEachRow([&](int64_t tap, int64_t pixel, int64_t count) {
      for (int64_t k = 0; k < count; ++k) visit(tap + k, pixel + k * dilation);
    });
  }

 private:
  const WindowGeometry& geometry_;
  int64_t image_;
  std::array<int64_t, 3> position_;
  std::array<TapRange, 3> taps_;
};

// Calls visit(output_pixel, window) for the output pixels [begin, end).
template <class Visit>
void ForEachWindow(const WindowGeometry& geometry, int64_t begin, int64_t end, const Visit& visit) {
  if (begin >= end) return;
  Window window(geometry, begin);
  for (int64_t pixel = begin; pixel < end; ++pixel, window.Next()) visit(pixel, window);
}

// The work of one window over all output channels, as a cost for ParallelFor.
inline double WindowCost(const WindowGeometry& geometry) {
  return static_cast<double>(geometry.taps()) * (4 + static_cast<double>(geometry.out_channels));
}

// Writes a [taps, group's channels] patch for each output pixel of [begin, end), with zeros for the padding.
void GatherPatches(const WindowGeometry& geometry, int64_t group, int64_t begin, int64_t end, size_t element_size,
                   const void* input, void* patches);

}  // namespace tfmini
