// The convolution ops and their gradients.
#include "kernels/cpu/nn/convolve.h"
#include "kernels/cpu/nn/register.h"
#include "registry/ops/ids.h"

namespace tfmini {
namespace {

class ConvolutionBase : public Kernel {
 public:
  explicit ConvolutionBase(const NodeView& node)
      : spec_(node.attrs, node.op->spatial_rank),
        is_depthwise_(node.op->Has(kDepthwise)),
        takes_sizes_(node.op != op::kConv3DBackpropInput && node.op != op::kConv3DBackpropFilter) {}

 protected:
  WindowGeometry Resolve(const Shape& input, const Shape& filter) const {
    return is_depthwise_ ? spec_.Depthwise(input, filter) : spec_.Convolution(input, filter);
  }

  // The shape of a gradient's result. The first 3-D gradients are given a tensor of that shape instead.
  Shape ResultShape(const Tensor& sizes, std::string_view what) const {
    return takes_sizes_ ? ShapeFromTensor(sizes, what) : sizes.shape();
  }

  WindowSpec spec_;
  bool is_depthwise_;
  bool takes_sizes_;
};

class Convolution : public ConvolutionBase {
 public:
  using ConvolutionBase::ConvolutionBase;

  void Run(KernelContext& context) override {
    const WindowGeometry geometry = Resolve(context.input(0).shape(), context.input(1).shape());
    Convolve(context, geometry, context.input(0), context.input(1), context.Allocate(0, geometry.output_shape));
  }
};

class BackpropInput : public ConvolutionBase {
 public:
  using ConvolutionBase::ConvolutionBase;

  void Run(KernelContext& context) override {
    const Shape sizes = ResultShape(context.input(0), "input_sizes");
    const Tensor& filter = context.input(1);
    const Tensor& gradient = context.input(2);
    const WindowGeometry geometry =
        is_depthwise_ ? Resolve(sizes, filter.shape()) : spec_.Transposed(sizes, filter.shape(), gradient.shape());
    RequireOutputShape(geometry, gradient.shape());
    ConvolveBackToInput(context, geometry, gradient, filter, context.Allocate(0, geometry.input_shape));
  }
};

class BackpropFilter : public ConvolutionBase {
 public:
  using ConvolutionBase::ConvolutionBase;

  void Run(KernelContext& context) override {
    const Shape sizes = ResultShape(context.input(1), "filter_sizes");
    const WindowGeometry geometry = Resolve(context.input(0).shape(), sizes);
    RequireOutputShape(geometry, context.input(2).shape());
    ConvolveBackToFilter(context, geometry, context.input(0), context.input(2), context.Allocate(0, sizes));
  }
};

// Conv takes 2 or 3 spatial dimensions, after any number of batch dimensions.
class GeneralConvolution : public Kernel {
 public:
  explicit GeneralConvolution(const NodeView& node)
      : spec_(node.attrs, static_cast<int>(node.attrs.Ints("strides").size()) - 2),
        batch_dims_(node.attrs.Int("batch_dims")),
        groups_(node.attrs.Int("groups")) {}

  void Run(KernelContext& context) override {
    const Shape& shape = context.input(0).shape();
    const int batch_dims = shape.rank() - spec_.spatial_rank() - 1;
    if (batch_dims < 0 || batch_dims != batch_dims_) {
      Fail("the input {} does not have {} batch dimensions, {} spatial ones and channels", shape, batch_dims_,
           spec_.spatial_rank());
    }
    const Shape flat = Concatenated({DimProduct(shape, 0, batch_dims)}, SubShape(shape, batch_dims, shape.rank()));
    const Tensor& filter = context.input(1);
    const WindowGeometry geometry = spec_.Convolution(flat, filter.shape());
    if (geometry.groups != groups_) {
      Fail("groups is {}, but the input {} and the filter {} make {}", groups_, shape, filter.shape(), geometry.groups);
    }
    const Shape result = Concatenated(SubShape(shape, 0, batch_dims), WithAxisRemoved(geometry.output_shape, 0));
    Convolve(context, geometry, context.input(0), filter, context.Allocate(0, result));
  }

 private:
  WindowSpec spec_;
  int64_t batch_dims_;
  int64_t groups_;
};

}  // namespace

void RegisterConvolutionKernels(KernelTable& kernels) {
  constexpr KernelTraits kTraits{.types = kConvolutionTypes, .widen = Widen::kHalf};
  for (const char* op : {"Conv2D", "Conv3D", "DepthwiseConv2dNative"}) kernels.Add<Convolution>(op, kTraits);
  for (const char* op :
       {"Conv2DBackpropInput", "Conv3DBackpropInput", "Conv3DBackpropInputV2", "DepthwiseConv2dNativeBackpropInput"}) {
    kernels.Add<BackpropInput>(op, kTraits);
  }
  for (const char* op : {"Conv2DBackpropFilter", "Conv3DBackpropFilter", "Conv3DBackpropFilterV2",
                         "DepthwiseConv2dNativeBackpropFilter"}) {
    kernels.Add<BackpropFilter>(op, {.types = kFloatTypes, .widen = Widen::kHalf});
  }
  kernels.Add<GeneralConvolution>("Conv",
                                  {.types = kConvolutionTypes, .widen = Widen::kHalf, .limits = "CHANNELS_LAST only"});
}

}  // namespace tfmini
