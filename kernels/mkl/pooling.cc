#include "kernels/mkl/register.h"
#include "kernels/mkl/shaped_kernel.h"
#include "kernels/mkl/window.h"

namespace tfmini {
namespace mkl {
namespace {

class Pooling : public ShapedKernel<> {
 public:
  explicit Pooling(const NodeView& node)
      : spec_(node.attrs, node.op.ends_with("3D") ? 3 : 2),
        algorithm_(node.op.starts_with("Max") ? dnnl::algorithm::pooling_max
                                              : dnnl::algorithm::pooling_avg_exclude_padding) {}

  void Run(KernelContext& context) override {
    Tensor& output = context.Allocate(0, setup().output);
    setup().primitive.Run(context.arena(), {context.input(0).raw_data(), output.raw_data()});
  }

 private:
  void Build(const KernelContext& context, Setup& setup) override {
    const WindowGeometry geometry = spec_.Pooling(context.input(0).shape());
    const Window window(geometry);
    setup.output = geometry.output_shape;
    if (spec_.channel_window() != 1 || setup.output.num_elements() == 0 || !window.always_overlaps) {
      setup.declined = "the window spans channels, or has no part in the input";
      return;
    }
    const Layout source = ChannelsLast(geometry.input_shape);
    const Layout destination = ChannelsLast(geometry.output_shape);
    const auto descriptor = Describe<dnnl::pooling_forward>(
        Attributes(), dnnl::prop_kind::forward_inference, algorithm_, source, destination, window.strides, window.sizes,
#if DNNL_VERSION_MAJOR >= 3
        window.gaps,
#endif
        window.pad_before, window.pad_after);
    setup.primitive = Primitive(descriptor, {{DNNL_ARG_SRC, source}, {DNNL_ARG_DST, destination}});
  }

  WindowSpec spec_;
  dnnl::algorithm algorithm_;
};

}  // namespace
}  // namespace mkl

void RegisterMklPooling(KernelTable& kernels) {
  for (const std::string_view op : {"MaxPool", "AvgPool", "MaxPool3D", "AvgPool3D"}) {
    kernels.Add<mkl::Pooling>(op, mkl::Traits("pooling"));
  }
}

}  // namespace tfmini
