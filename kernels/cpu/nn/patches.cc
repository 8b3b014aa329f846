// ExtractImagePatches and ExtractVolumePatches: each window's elements become the channels of an output pixel.
#include "core/threads.h"
#include "ir/op_info.h"
#include "kernels/cpu/nn/register.h"
#include "kernels/cpu/nn/window.h"

namespace tfmini {
namespace {

class ExtractPatches : public Kernel {
 public:
  explicit ExtractPatches(const NodeView& node) : spec_(node.attrs, node.op->spatial_rank) {
    if (spec_.channel_window() != 1) Fail("ksizes is {} for the channels, but must be 1", spec_.channel_window());
  }

  void Run(KernelContext& context) override {
    const Tensor& input = context.input(0);
    const WindowGeometry geometry = spec_.Pooling(input.shape());
    const int64_t patch = CheckedMul(geometry.taps(), geometry.in_channels);
    Shape shape = geometry.output_shape;
    shape[shape.rank() - 1] = patch;
    Tensor& output = context.Allocate(0, shape);
    if (output.size() == 0) return;
    const size_t element_size = DTypeSize(input.dtype());
    ParallelFor(output.size() / patch, WindowCost(geometry), [&](int64_t begin, int64_t end) {
      GatherPatches(geometry, 0, begin, end, element_size, input.raw_data(),
                    static_cast<char*>(output.raw_data()) + begin * patch * element_size);
    });
  }

 private:
  WindowSpec spec_;
};

}  // namespace

void RegisterPatchKernels(KernelTable& kernels) {
  constexpr KernelTraits kTraits{.types = kNumberTypes + kHalfTypes + TypeList<bool>()};
  for (const char* op : {"ExtractImagePatches", "ExtractVolumePatches"}) kernels.Add<ExtractPatches>(op, kTraits);
}

}  // namespace tfmini
