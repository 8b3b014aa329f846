#include "kernels/gpu/products/window_of.h"

namespace tfmini::gpu {
namespace {

bool Fits(std::initializer_list<int64_t> factors) {
  double product = 1;
  for (const int64_t factor : factors) product *= static_cast<double>(factor);
  return product > 0 && product < kMostWindowElements;
}

bool Fits(const WindowAxis& axis) {
  return Fits({2, axis.output, axis.stride}) && Fits({2, axis.filter, axis.dilation}) &&
         axis.pad_before < kMostWindowElements;
}

Slide SlideOf(const WindowAxis& axis) {
  return {static_cast<int>(axis.input),  static_cast<int>(axis.output),   static_cast<int>(axis.filter),
          static_cast<int>(axis.stride), static_cast<int>(axis.dilation), static_cast<int>(axis.pad_before)};
}

}  // namespace

std::optional<Window> WindowOf(const WindowGeometry& geometry) {
  if (!Fits({geometry.input_shape.num_elements()}) || !Fits({geometry.output_shape.num_elements()}) ||
      !Fits({geometry.taps(), geometry.out_channels}) || !Fits(geometry.axes[1]) || !Fits(geometry.axes[2])) {
    return std::nullopt;
  }
  return Window{static_cast<int>(geometry.batch), static_cast<int>(geometry.in_channels),
                static_cast<int>(geometry.out_channels), SlideOf(geometry.axes[1]), SlideOf(geometry.axes[2])};
}

std::optional<Window> WindowOf(const MatMulDims& dims) {
  const int64_t matrices = dims.batch.num_elements();
  if (!Fits({matrices, dims.m, dims.k}) || !Fits({matrices, dims.m, dims.n})) return std::nullopt;
  return Window{static_cast<int>(matrices * dims.m), static_cast<int>(dims.k), static_cast<int>(dims.n)};
}

}  // namespace tfmini::gpu
