#include "ir/op_info.h"
#include "kernels/mkl/cuts.h"
#include "kernels/mkl/register.h"
#include "kernels/mkl/weighted_kernel.h"
#include "kernels/mkl/window.h"

namespace tfmini {
namespace mkl {
namespace {

// TensorFlow's [taps..., in_channels / groups, out_channels], as oneDNN's [(groups,) out, in, taps...].
Layout FilterLayout(const WindowGeometry& geometry, const Window& window) {
  const int64_t in = geometry.in_channels / geometry.groups;
  const int64_t out = geometry.out_channels / geometry.groups;
  Dims dims = {geometry.groups, out, in};
  Dims strides = {out, 1, geometry.out_channels};
  for (const int64_t tap_stride : RowMajorStrides(window.sizes))
    strides.push_back(tap_stride * in * geometry.out_channels);
  dims.insert(dims.end(), window.sizes.begin(), window.sizes.end());
  const int skipped = geometry.groups == 1 ? 1 : 0;
  return Strided({dims.begin() + skipped, dims.end()}, {strides.begin() + skipped, strides.end()});
}

class Convolution : public WeightedKernel {
 public:
  explicit Convolution(const NodeView& node)
      : WeightedKernel(node, node.op->Has(kTransposed) ? 2 : 0),
        spec_(node.attrs, node.op->spatial_rank),
        depthwise_(node.op->Has(kDepthwise)),
        transposed_(node.op->Has(kTransposed)) {}

 private:
  WindowGeometry Resolve(const KernelContext& context) const {
    const Tensor& first = context.input(0);
    const Shape& filter = context.input(1).shape();
    if (transposed_) return spec_.Transposed(ShapeFromTensor(first, "input_sizes"), filter, context.input(2).shape());
    return depthwise_ ? spec_.Depthwise(first.shape(), filter) : spec_.Convolution(first.shape(), filter);
  }

  void Build(const KernelContext& context, WeightedSetup& setup) override {
    const WindowGeometry geometry = Resolve(context);
    const Window window(geometry);
    setup.output = transposed_ ? geometry.input_shape : geometry.output_shape;
    if (setup.output.num_elements() == 0 || setup.output.num_elements() > kMostElements) {
      setup.declined = "the output is empty or too large";
    } else if (!window.always_overlaps) {
      setup.declined = "a window can lie wholly in the padding";
    } else {
      const double products =
          1.0 * geometry.output_shape.num_elements() * geometry.taps() * geometry.in_channels / geometry.groups;
      for (const Band& band : CutIntoBands(geometry, products * kCyclesPerProduct, transposed_)) {
        transposed_ ? BuildTransposed(band, setup) : BuildForward(band, setup);
      }
    }
  }

  // The algorithm is always the direct one: Winograd's would spread one pixel's rounding error over its tile.
  void BuildForward(const Band& band, WeightedSetup& setup) const {
    const WindowGeometry& geometry = band.geometry;
    const Window window(geometry);
    const Layout source = ChannelsLast(geometry.input_shape);
    const Layout destination = ChannelsLast(geometry.output_shape);
    const Layout filter = FilterLayout(geometry, window);
    const Layout bias = TakeBias({geometry.out_channels}, setup);
    const auto descriptor = Describe<dnnl::convolution_forward>(
        dnnl::prop_kind::forward_inference, dnnl::algorithm::convolution_direct, source, AnyLayout(DimsOf(filter)),
        bias, destination, window.strides, window.gaps, window.pad_before, window.pad_after);
    AddPiece(descriptor, {.source = band.input_offset, .destination = band.output_offset}, setup);
    PackWeights(filter, descriptor.weights_desc(), setup);
  }

  // oneDNN's deconvolution is this primitive followed by scalar code, so the bias is left to our own kernels.
  void BuildTransposed(const Band& band, WeightedSetup& setup) const {
    const WindowGeometry& geometry = band.geometry;
    const Window window(geometry);
    const Layout result = ChannelsLast(geometry.input_shape);
    const Layout values = ChannelsLast(geometry.output_shape);
    const Layout filter = FilterLayout(geometry, window);
    const Layout any = AnyLayout(DimsOf(filter));
    const auto direct = dnnl::algorithm::convolution_direct;
    const auto forward =
        Describe<dnnl::convolution_forward>(dnnl::prop_kind::forward_training, direct, result, any, values,
                                            window.strides, window.gaps, window.pad_before, window.pad_after);
#if DNNL_VERSION_MAJOR >= 3
    const dnnl::convolution_backward_data::primitive_desc descriptor(Engine(), direct, result, any, values,
                                                                     window.strides, window.gaps, window.pad_before,
                                                                     window.pad_after, forward, Attributes());
#else
    const dnnl::convolution_backward_data::primitive_desc descriptor(
        {direct, result, any, values, window.strides, window.gaps, window.pad_before, window.pad_after}, Attributes(),
        Engine(), forward);
#endif
    setup.pieces.push_back({descriptor,
                            {{DNNL_ARG_DIFF_DST, values, band.output_offset},
                             {DNNL_ARG_WEIGHTS, descriptor.weights_desc()},
                             {DNNL_ARG_DIFF_SRC, result, band.input_offset}}});
    PackWeights(filter, descriptor.weights_desc(), setup);
  }

  WindowSpec spec_;
  bool depthwise_;
  bool transposed_;
};

}  // namespace
}  // namespace mkl

void RegisterMklConvolution(KernelTable& kernels) {
  for (const std::string_view op : {"Conv2D", "Conv3D", "DepthwiseConv2dNative", "Conv2DBackpropInput"}) {
    kernels.Add<mkl::Convolution>(op, mkl::Traits("convolution"));
  }
}

}  // namespace tfmini
