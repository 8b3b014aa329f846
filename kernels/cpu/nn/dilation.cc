// Greyscale morphological dilation: the greatest sum of an input and its filter element in each window.
#include <limits>

#include "core/threads.h"
#include "core/work.h"
#include "kernels/cpu/nn/register.h"
#include "kernels/cpu/nn/window.h"
#include "registry/ops/ids.h"

namespace tfmini {
namespace {

template <class T>
void KeepGreatestSums(const T* input, const T* filter, int64_t channels, T* output) {
  using Sum = std::conditional_t<std::is_integral_v<T>, uint64_t, T>;
  for (int64_t c = 0; c < channels; ++c) {
    output[c] = std::max(output[c], static_cast<T>(static_cast<Sum>(input[c]) + static_cast<Sum>(filter[c])));
  }
}

WindowGeometry GeometryOf(const WindowSpec& spec, const Tensor& input, const Tensor& filter) {
  RequireRank(filter, 3, "the filter");
  const WindowGeometry geometry = spec.Sliding(input.shape(), SubShape(filter.shape(), 0, 2));
  if (filter.dim(2) != geometry.in_channels)
    Fail("the input {} and the filter {} differ in channels", input.shape(), filter.shape());
  return geometry;
}

class Dilation : public Kernel {
 public:
  explicit Dilation(const NodeView& node) : spec_(node.attrs, 2) {}

  void Run(KernelContext& context) override {
    const Tensor& input = context.input(0);
    const Tensor& filter = context.input(1);
    const WindowGeometry geometry = GeometryOf(spec_, input, filter);
    const int64_t channels = geometry.in_channels;
    Tensor& output = context.Allocate(0, geometry.output_shape);
    if (output.size() == 0) return;
    ParallelFor(output.size() / channels, WindowCost(geometry), [&](int64_t begin, int64_t end) {
      ForEachWindow(geometry, begin, end, [&](int64_t pixel, const Window& window) {
        Dispatch(kRealTypes, output.dtype(), [&]<class T>() {
          T* target = output.data<T>() + pixel * channels;
          std::fill_n(target, channels, std::numeric_limits<T>::lowest());
          window.ForEachTap([&](int64_t tap, int64_t at) {
            KeepGreatestSums(input.data<T>() + at * channels, filter.data<T>() + tap * channels, channels, target);
          });
        });
      });
    });
  }

 private:
  WindowSpec spec_;
};

// Each window's gradient goes to the input or the filter element of its first greatest sum.
class DilationGrad : public Kernel {
 public:
  explicit DilationGrad(const NodeView& node)
      : spec_(node.attrs, 2), of_input_(node.op == op::kDilation2DBackpropInput) {}

  void Run(KernelContext& context) override {
    const Tensor& input = context.input(0);
    const Tensor& filter = context.input(1);
    const Tensor& gradient = context.input(2);
    const WindowGeometry geometry = GeometryOf(spec_, input, filter);
    RequireOutputShape(geometry, gradient.shape());
    Tensor& output = context.Allocate(0, (of_input_ ? input : filter).shape());
    ZeroElements(output);
    if (gradient.size() == 0) return;
    const int64_t channels = geometry.in_channels;
    ForEachWindow(geometry, 0, gradient.size() / channels, [&](int64_t pixel, const Window& window) {
      CheckStop();
      Dispatch(kFloatTypes, output.dtype(), [&]<class T>() {
        for (int64_t c = 0; c < channels; ++c) {
          T greatest = 0;
          int64_t place = -1;
          window.ForEachTap([&](int64_t tap, int64_t at) {
            const T sum = input.data<T>()[at * channels + c] + filter.data<T>()[tap * channels + c];
            if (place < 0 || sum > greatest) std::tie(greatest, place) = std::pair(sum, of_input_ ? at : tap);
          });
          if (place >= 0) output.data<T>()[place * channels + c] += gradient.data<T>()[pixel * channels + c];
        }
      });
    });
  }

 private:
  WindowSpec spec_;
  bool of_input_;
};

}  // namespace

void RegisterDilationKernels(KernelTable& kernels) {
  kernels.Add<Dilation>("Dilation2D", {.types = kRealTypes, .widen = Widen::kHalf});
  for (const char* op : {"Dilation2DBackpropInput", "Dilation2DBackpropFilter"})
    kernels.Add<DilationGrad>(op, {.types = kFloatTypes, .widen = Widen::kHalf});
}

}  // namespace tfmini
