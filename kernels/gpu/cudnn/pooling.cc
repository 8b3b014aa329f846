// Max and average pooling. cuDNN is told only the padding before each axis: it takes an output of any size, and leaves
// out of a window whatever lies beyond the input.
#include "kernels/gpu/cuda/planned_kernel.h"
#include "kernels/gpu/cuda/unary.h"
#include "kernels/gpu/cudnn/cudnn.h"
#include "registry/ops/ids.h"
#include "registry/ops/window_spec.h"

namespace tfmini::gpu {
namespace {

// A lone window is cut down to the input, since cuDNN's padding might not hold it.
WindowAxis Simplified(WindowAxis axis) {
  if (axis.output != 1) return axis;
  return {.input = axis.input, .filter = axis.Taps(0).size(), .stride = axis.input};
}

void Convert(const KernelContext& context, const Tensor& from, Tensor& to) {
  Check(LaunchCast(StreamOf(context), from.size(), SourceOf(from), TargetOf(to)), "launching a cast");
}

class Pooling : public Kernel {
 public:
  explicit Pooling(const NodeView& node)
      : spec_(node.attrs, node.op->spatial_rank),
        window_is_input_(node.op == op::kMaxPoolV2),
        mode_(!node.op->Has(kAverages) ? CUDNN_POOLING_MAX : CUDNN_POOLING_AVERAGE_COUNT_EXCLUDE_PADDING) {}

  const char* Prepare(const KernelContext& context) override {
    if (window_is_input_) {
      const Shape ksize = ShapeFromTensor(context.input(1), "ksize");
      const Shape strides = ShapeFromTensor(context.input(2), "strides");
      spec_.SetWindow({ksize.begin(), ksize.end()}, {strides.begin(), strides.end()});
    }
    if (spec_.channel_window() != 1) return "the window spans channels";
    const WindowGeometry geometry = spec_.Pooling(context.input(0).shape());
    if (geometry.input_shape != geometry_.input_shape || geometry.axes != geometry_.axes) {
      geometry_ = {};
      declined_ = RefusalOf([&] { Describe(geometry, PooledType(context)); });
      geometry_ = geometry;
    }
    return declined_.empty() ? nullptr : declined_.c_str();
  }

  void Run(KernelContext& context) override {
    Tensor& output = context.Allocate(0, geometry_.output_shape);
    if (output.size() == 0) return;
    if (PooledType(context) == output.dtype()) return Pool(context, AlignedInput(context, 0), output);
    Tensor wide_input = context.Scratch(DType::kFloat32, geometry_.input_shape);
    Tensor wide_output = context.Scratch(DType::kFloat32, geometry_.output_shape);
    Convert(context, context.input(0), wide_input);
    Pool(context, wide_input, wide_output);
    Convert(context, wide_output, output);
  }

 private:
  // A maximum starts from the type's lowest number. As on the CPU that is float32's, which in float16 is -infinity.
  DType PooledType(const KernelContext& context) const {
    const DType dtype = context.output_type(0);
    return dtype == DType::kFloat16 && mode_ == CUDNN_POOLING_MAX ? DType::kFloat32 : dtype;
  }

  void Pool(const KernelContext& context, const Tensor& input, Tensor& output) {
    const cudnnStatus_t status =
        CallLibrary(cudnnPoolingForward, CudnnOf(context), pooling_.get(), Factor(input.dtype(), true), input_.get(),
                    input.raw_data(), Factor(input.dtype(), false), output_.get(), output.raw_data());
    if (status == CUDNN_STATUS_SUCCESS) return;
    Check(status, fmt::format("cudnnPoolingForward from {} {} to {}", input.dtype(), input.shape(), output.shape()));
  }

  void Describe(const WindowGeometry& geometry, DType dtype) {
    if (geometry.output_shape.num_elements() == 0) return;
    if (geometry.input_shape.num_elements() == 0 || !FitsInt(geometry.input_shape) || !FitsInt(geometry.output_shape)) {
      Fail(ErrorCode::kUnsupported, "the input is empty, or a tensor is too large for cuDNN");
    }
    Shape window;
    Shape pads;
    Shape strides;
    for (const WindowAxis& given : geometry.spatial()) {
      const WindowAxis axis = Simplified(given);
      const int64_t length = axis.input + 2 * axis.pad_before;
      if (axis.filter > length || !FitsInt({length + axis.filter})) {
        Fail(ErrorCode::kUnsupported, "the window is too large for cuDNN's padding");
      }
      window.push_back(axis.filter);
      pads.push_back(axis.pad_before);
      strides.push_back(axis.stride);
    }
    DescribeChannelsLast(input_, dtype, geometry.input_shape);
    DescribeChannelsLast(output_, dtype, geometry.output_shape);
    Check(cudnnSetPoolingNdDescriptor(pooling_.get(), mode_, CUDNN_NOT_PROPAGATE_NAN, window.rank(),
                                      ToInts(window).data(), ToInts(pads).data(), ToInts(strides).data()),
          "cudnnSetPoolingNdDescriptor");
  }

  WindowSpec spec_;
  bool window_is_input_;
  cudnnPoolingMode_t mode_;

  // For the last inputs.
  WindowGeometry geometry_;
  std::string declined_;
  TensorDescriptor input_;
  TensorDescriptor output_;
  Descriptor<cudnnPoolingStruct, cudnnCreatePoolingDescriptor, cudnnDestroyPoolingDescriptor> pooling_;
};

}  // namespace

void RegisterCudnnPooling(KernelTable& kernels) {
  for (const std::string_view op : {"MaxPool", "AvgPool", "MaxPool3D", "AvgPool3D"}) {
    kernels.Add<Pooling>(op, Traits("cudnn pooling", kLibraryTypes));
  }
  kernels.Add<Pooling>("MaxPoolV2", Traits("cudnn pooling", kLibraryTypes, 0b110));
}

}  // namespace tfmini::gpu
