#include "kernels/gpu/cudnn/convolution_plan.h"

#include <algorithm>

#include "kernels/gpu/cuda/planned_kernel.h"
#include "kernels/gpu/cudnn/redo.h"
#include "kernels/gpu/device/memory.h"
#include "kernels/gpu/device/stream.h"

namespace tfmini::gpu {
namespace {

// The FFT and Winograd algorithms are left out, since they spread one pixel's rounding over other pixels' windows.
constexpr int kForwardAlgorithms[] = {CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM,
                                      CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM, CUDNN_CONVOLUTION_FWD_ALGO_GEMM};
// It adds atomically, so its results vary from run to run.
constexpr int kAtomicAlgorithm = CUDNN_CONVOLUTION_BWD_DATA_ALGO_0;
constexpr int kTransposedAlgorithms[] = {CUDNN_CONVOLUTION_BWD_DATA_ALGO_1, kAtomicAlgorithm};

// Beyond room for other layouts of the input and the output.
constexpr size_t kMostExtraWorkspace = size_t{256} << 20;

// The padding of one axis, as what cuDNN adds to both ends and what is written before and after the input.
struct SplitPadding {
  SplitPadding(const WindowAxis& axis, bool writes_all) {
    const int64_t extent = (axis.filter - 1) * axis.dilation + 1;
    const int64_t slack = axis.input + 2 * axis.pad_before - extent;
    if (!writes_all && axis.pad_before < extent && slack >= 0 && slack / axis.stride + 1 == axis.output) {
      both = axis.pad_before;
      return;
    }
    const int64_t read_after = std::max<int64_t>(0, axis.Start(axis.output - 1) + extent - axis.input);
    both = writes_all ? 0 : std::min({axis.pad_before, read_after, extent - 1});
    before = axis.pad_before - both;
    after = read_after - both;
  }

  int64_t both = 0;
  int64_t before = 0;
  int64_t after = 0;
};

}  // namespace

ConvolutionPlan::ConvolutionPlan(const KernelContext& context, const WindowGeometry& geometry, bool transposed)
    : geometry_(geometry),
      dtype_(context.output_type(0)),
      transposed_(transposed),
      padded_shape_(geometry.input_shape),
      corner_(FilledShape(geometry.input_shape.rank(), 0)) {
  Describe(context);
  ChooseAlgorithm(context);
}

void ConvolutionPlan::Describe(const KernelContext& context) {
  const int rank = geometry_.spatial_rank;
  Shape filter = {geometry_.out_channels};
  Shape pads;
  Shape strides;
  Shape dilations;
  double reach = static_cast<double>(geometry_.batch) * static_cast<double>(geometry_.in_channels);
  for (int i = 0; i < rank; ++i) {
    const WindowAxis& axis = geometry_.spatial()[i];
    // For one channel cuDNN may skip its own padding, where the CPU multiplies an infinite weight by zero.
    const SplitPadding padding(axis, /*writes_all=*/!transposed_ && geometry_.in_channels == 1);
    corner_[1 + i] = padding.before;
    padded_shape_[1 + i] += padding.before + padding.after;
    const int64_t length = padded_shape_[1 + i] + 2 * padding.both;
    reach *= static_cast<double>(length);
    filter.push_back(axis.filter);
    pads.push_back(padding.both);
    strides.push_back(std::min(axis.stride, length));
    dilations.push_back(axis.filter == 1 ? 1 : axis.dilation);
  }
  filter.push_back(geometry_.in_channels / geometry_.groups);
  if (reach > std::numeric_limits<int32_t>::max() || !FitsInt(geometry_.output_shape) || !FitsInt(filter)) {
    Fail(ErrorCode::kUnsupported, "a tensor, with its padding, is too large for cuDNN");
  }

  DescribeChannelsLast(input_, dtype_, padded_shape_);
  DescribeChannelsLast(output_, dtype_, geometry_.output_shape);
  Check(cudnnSetFilterNdDescriptor(filter_.get(), CudnnType(dtype_), CUDNN_TENSOR_NHWC, rank + 2,
                                   ChannelsSecond(filter).data()),
        "cudnnSetFilterNdDescriptor");
  Check(cudnnSetConvolutionNdDescriptor(convolution_.get(), rank, ToInts(pads).data(), ToInts(strides).data(),
                                        ToInts(dilations).data(), CUDNN_CROSS_CORRELATION, CudnnSumType(dtype_)),
        "cudnnSetConvolutionNdDescriptor");
  Check(cudnnSetConvolutionGroupCount(convolution_.get(), static_cast<int>(geometry_.groups)),
        "cudnnSetConvolutionGroupCount");
  Check(cudnnSetConvolutionMathType(convolution_.get(), CudnnMath(context, dtype_)), "cudnnSetConvolutionMathType");
}

// Best first. Only the order is taken from cuDNN's heuristic, and never its choice of math.
std::vector<int> ConvolutionPlan::Candidates(cudnnHandle_t handle) {
  if (transposed_) return {std::begin(kTransposedAlgorithms), std::end(kTransposedAlgorithms)};
  std::vector<int> candidates(std::begin(kForwardAlgorithms), std::end(kForwardAlgorithms));
  std::array<cudnnConvolutionFwdAlgoPerf_t, 2 * CUDNN_CONVOLUTION_FWD_ALGO_COUNT> ranking;
  int count = 0;
  const cudnnStatus_t status = cudnnGetConvolutionForwardAlgorithm_v7(
      handle, input_.get(), filter_.get(), convolution_.get(), output_.get(), ranking.size(), &count, ranking.data());
  if (IsRefusal(status)) return candidates;
  CheckRun(status, "cudnnGetConvolutionForwardAlgorithm_v7");
  std::ranges::stable_sort(candidates, {}, [&](int algorithm) {
    return std::find_if(ranking.begin(), ranking.begin() + count, [&](const auto& entry) {
      return entry.algo == algorithm && entry.status == CUDNN_STATUS_SUCCESS;
    });
  });
  return candidates;
}

void ConvolutionPlan::ChooseAlgorithm(const KernelContext& context) {
  cudnnHandle_t handle = CudnnOf(context);
  const size_t limit = kMostExtraWorkspace + 2 * DeviceByteSize(dtype_, padded_shape_) +
                       2 * DeviceByteSize(dtype_, geometry_.output_shape);
  cudnnStatus_t status = CUDNN_STATUS_SUCCESS;
  for (const int algorithm : Candidates(handle)) {
    if (transposed_ && algorithm == kAtomicAlgorithm && CudaStream::Of(context).deterministic()) continue;
    algorithm_ = algorithm;
    status = transposed_ ? cudnnGetConvolutionBackwardDataWorkspaceSize(
                               handle, filter_.get(), output_.get(), convolution_.get(), input_.get(),
                               static_cast<cudnnConvolutionBwdDataAlgo_t>(algorithm), &workspace_bytes_)
                         : cudnnGetConvolutionForwardWorkspaceSize(
                               handle, input_.get(), filter_.get(), convolution_.get(), output_.get(),
                               static_cast<cudnnConvolutionFwdAlgo_t>(algorithm), &workspace_bytes_);
    if (status == CUDNN_STATUS_SUCCESS && workspace_bytes_ <= limit) return;
    if (!IsRefusal(status)) CheckRun(status, "asking for a convolution's workspace");
  }
  CheckRun(status, "finding a convolution algorithm");
  Fail(ErrorCode::kUnsupported, "cuDNN needs a workspace of {} bytes, and the limit is {}", workspace_bytes_, limit);
}

BoxIn ConvolutionPlan::InputInPadded() const {
  BoxIn box{0, RowMajorStrides(padded_shape_)};
  for (int axis = 0; axis < corner_.rank(); ++axis) box.offset += corner_[axis] * box.strides[axis];
  return box;
}

Tensor ConvolutionPlan::Padded(const KernelContext& context, Tensor input) const {
  if (padded_shape_ == input.shape()) return input;
  Tensor padded = context.Scratch(dtype_, padded_shape_);
  context.stream()->Zero(padded.raw_data(), padded.byte_size());
  CopyBox(context, input.shape(), input, {0, RowMajorStrides(input.shape())}, padded, InputInPadded());
  return padded;
}

Tensor ConvolutionPlan::Forward(const KernelContext& context, const Tensor& input, const Tensor& filter) {
  const Tensor padded = Padded(context, input);
  Tensor result = context.Scratch(dtype_, geometry_.output_shape);
  Tensor workspace = Workspace(context, workspace_bytes_);
  CheckRun(CallLibrary(cudnnConvolutionForward, CudnnOf(context), Factor(dtype_, true), input_.get(), padded.raw_data(),
                       filter_.get(), filter.raw_data(), convolution_.get(),
                       static_cast<cudnnConvolutionFwdAlgo_t>(algorithm_), workspace.raw_data(), workspace_bytes_,
                       Factor(dtype_, false), output_.get(), result.raw_data()),
           "cudnnConvolutionForward");
  Redo(context, input, filter, result);
  return result;
}

Tensor ConvolutionPlan::Transposed(const KernelContext& context, const Tensor& values, const Tensor& filter) {
  Tensor padded = context.Scratch(dtype_, padded_shape_);
  Tensor workspace = Workspace(context, workspace_bytes_);
  CheckRun(CallLibrary(cudnnConvolutionBackwardData, CudnnOf(context), Factor(dtype_, true), filter_.get(),
                       filter.raw_data(), output_.get(), values.raw_data(), convolution_.get(),
                       static_cast<cudnnConvolutionBwdDataAlgo_t>(algorithm_), workspace.raw_data(), workspace_bytes_,
                       Factor(dtype_, false), input_.get(), padded.raw_data()),
           "cudnnConvolutionBackwardData");
  const Shape& shape = geometry_.input_shape;
  Tensor result = padded_shape_ == shape ? padded : context.Scratch(dtype_, shape);
  if (padded_shape_ != shape) CopyBox(context, shape, padded, InputInPadded(), result, {0, RowMajorStrides(shape)});
  Redo(context, values, filter, result);
  return result;
}

void ConvolutionPlan::Redo(const KernelContext& context, const Tensor& values, const Tensor& filter,
                           Tensor& result) const {
  // Some of cuDNN's float16 kernels store 0 for -infinity. The depthwise ones, whose sums are often 0, do not.
  const bool is_depthwise = geometry_.groups > 1 && geometry_.groups == geometry_.in_channels;
  const bool loses_infinities = dtype_ == DType::kFloat16 && !transposed_ && !is_depthwise;
  // Only a stride or a dilation that is never taken can be larger.
  const auto narrow = [](int64_t value) { return static_cast<int>(std::min<int64_t>(value, INT32_MAX)); };
  DirectConvolution direct = {transposed_, loses_infinities, narrow(geometry_.in_channels),
                              narrow(geometry_.out_channels), narrow(geometry_.groups)};
  std::ranges::transform(geometry_.axes, direct.axes, [&](const WindowAxis& axis) {
    return DirectConvolution::Axis{narrow(axis.input),  narrow(axis.output),   narrow(axis.filter),
                                   narrow(axis.stride), narrow(axis.dilation), narrow(axis.pad_before)};
  });
  Check(LaunchRedo(StreamOf(context), direct, SourceOf(values), SourceOf(filter), result.size(), TargetOf(result)),
        "launching the check of a convolution");
}

const char* ConvolutionPlan::algorithm_name() const {
  if (transposed_) return algorithm_ == kAtomicAlgorithm ? "backward_data_0" : "backward_data_1";
  switch (algorithm_) {
    case CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM:
      return "implicit_precomp_gemm";
    case CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM:
      return "implicit_gemm";
    default:
      return "gemm";
  }
}

void ConvolutionPlan::CheckRun(cudnnStatus_t status, std::string_view call) const {
  if (status == CUDNN_STATUS_SUCCESS) return;
  Check(status,
        fmt::format("{} ({}) for the {} input {}, the output {}, {} taps and {} group(s)", call, algorithm_name(),
                    dtype_, padded_shape_, geometry_.output_shape, geometry_.taps(), geometry_.groups));
}

}  // namespace tfmini::gpu
