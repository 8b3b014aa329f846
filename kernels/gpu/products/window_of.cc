#include "kernels/gpu/products/window_of.h"

#include "core/types.h"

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

const char* UnfitHalves(const KernelContext& context, const Window& window) {
  bool has_halves = IsHalf(context.output_type(0));
  bool fits = !has_halves || window.out_channels % 8 == 0;
  for (int i = 0; i < context.num_inputs(); ++i) {
    const Tensor& input = context.input(i);
    has_halves |= IsHalf(input.dtype());
    fits &= !input.on_device() || reinterpret_cast<uintptr_t>(input.raw_data()) % 16 == 0;
    fits &= !IsHalf(input.dtype()) || (i == 0 ? window.in_channels : window.out_channels) % 8 == 0;
  }
  return fits || !has_halves ? nullptr : "a 16-bit tensor does not consist of whole vectors";
}

Window WithPatchesJoined(Window window) {
  const Slide x = window.x;
  if (x.stride != x.filter || x.dilation != 1 || x.pad != 0 || x.input != x.output * x.filter) return window;
  window.in_channels *= x.filter;
  window.x = {x.output, x.output};
  return window;
}

}  // namespace tfmini::gpu
