// Greyscale morphological dilation: the greatest sum of an input and its filter element in each window.
#include <limits>

#include "core/threads.h"
#include "kernels/cpu/nn/register.h"
#include "kernels/cpu/nn/window.h"

namespace tfmini {
namespace {

template <class T>
void KeepGreatestSums(const T* input, const T* filter, int64_t channels, T* output) {
  using Sum = std::conditional_t<std::is_integral_v<T>, uint64_t, T>;
  for (int64_t c = 0; c < channels; ++c) {
    output[c] = std::max(output[c], static_cast<T>(static_cast<Sum>(input[c]) + static_cast<Sum>(filter[c])));
  }
}

class Dilation : public Kernel {
 public:
  explicit Dilation(const NodeView& node) : spec_(node.attrs, 2) {}

  void Run(KernelContext& context) override {
    const Tensor& input = context.input(0);
    const Tensor& filter = context.input(1);
    RequireRank(filter, 3, "the filter");
    const WindowGeometry geometry = spec_.Sliding(input.shape(), SubShape(filter.shape(), 0, 2));
    const int64_t channels = geometry.in_channels;
    if (filter.dim(2) != channels)
      Fail("the input {} and the filter {} differ in channels", input.shape(), filter.shape());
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

}  // namespace

void RegisterDilationKernels(KernelTable& kernels) {
  kernels.Add<Dilation>("Dilation2D", {.types = kRealTypes, .widen = Widen::kHalf});
}

}  // namespace tfmini
