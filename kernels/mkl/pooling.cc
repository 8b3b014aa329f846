#include "ir/op_info.h"
#include "kernels/mkl/cuts.h"
#include "kernels/mkl/register.h"
#include "kernels/mkl/shaped_kernel.h"
#include "kernels/mkl/window.h"

namespace tfmini {
namespace mkl {
namespace {

class Pooling : public ShapedKernel<> {
 public:
  explicit Pooling(const NodeView& node)
      : spec_(node.attrs, node.op->spatial_rank),
        algorithm_(!node.op->Has(kAverages) ? dnnl::algorithm::pooling_max
                                            : dnnl::algorithm::pooling_avg_exclude_padding) {}

  void Run(KernelContext& context) override {
    Tensor& output = context.Allocate(0, setup().output);
    for (Primitive& piece : setup().pieces) piece.Bind({context.input(0).raw_data(), output.raw_data()});
    Primitive::Run(setup().pieces, context.arena());
  }

 private:
  void Build(const KernelContext& context, Setup& setup) override {
    const WindowGeometry geometry = spec_.Pooling(context.input(0).shape());
    setup.output = geometry.output_shape;
    if (spec_.channel_window() != 1 || setup.output.num_elements() == 0 || !Window(geometry).always_overlaps) {
      setup.declined = "the window spans channels, or has no part in the input";
      return;
    }
    const double cycles = 0.25 * setup.output.num_elements() * geometry.taps();
    for (const Band& band : CutIntoBands(geometry, cycles)) setup.pieces.push_back(PieceFor(band));
  }

  Primitive PieceFor(const Band& band) const {
    const Window window(band.geometry);
    const Layout source = ChannelsLast(band.geometry.input_shape);
    const Layout destination = ChannelsLast(band.geometry.output_shape);
    const auto descriptor = Describe<dnnl::pooling_forward>(dnnl::prop_kind::forward_inference, algorithm_, source,
                                                            destination, window.strides, window.sizes,
#if DNNL_VERSION_MAJOR >= 3
                                                            window.gaps,
#endif
                                                            window.pad_before, window.pad_after);
    return {descriptor, {{DNNL_ARG_SRC, source, band.input_offset}, {DNNL_ARG_DST, destination, band.output_offset}}};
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
