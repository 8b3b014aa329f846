#include "kernels/gpu/cudnn/cudnn.h"

#include <algorithm>

#include "kernels/gpu/device/green_context.h"
#include "kernels/gpu/device/stream.h"

namespace tfmini::gpu {

bool IsRefusal(cudnnStatus_t status) {
  const auto category = CUDNN_STATUS_CATEGORY(status);
  return category == CUDNN_STATUS_BAD_PARAM ||
         (category == CUDNN_STATUS_NOT_SUPPORTED && status != CUDNN_STATUS_NOT_SUPPORTED_SUBLIBRARY_UNAVAILABLE);
}

void Check(cudnnStatus_t status, std::string_view what) {
  if (status == CUDNN_STATUS_SUCCESS) return;
  char detail[512] = {};
  cudnnGetLastErrorString(detail, sizeof detail - 1);
  const std::string message =
      fmt::format("cuDNN failed in {}: {}{}{}", what, cudnnGetErrorString(status), detail[0] != 0 ? ": " : "", detail);
  if (IsRefusal(status)) Fail(ErrorCode::kUnsupported, "{}", message);
  if (status == CUDNN_STATUS_INTERNAL_ERROR_HOST_ALLOCATION_FAILED) Fail(ErrorCode::kResourceExhausted, "{}", message);
  if (status == CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED) FailForMemory(message);
  FailInLibrary(message);
}

cudnnHandle_t CudnnOf(const KernelContext& context) {
  CudaStream::LibraryHandle& kept = CudaStream::Of(context).library(CudaStream::Library::kCudnn);
  if (!kept) {
    // The handle has streams of its own, which join a capture.
    const InGreenContext green(context.stream()->device().ordinal());
    cudnnHandle_t handle = nullptr;
    Check(CallLibrary(cudnnCreate, &handle), "cudnnCreate");
    CudaStream::LibraryHandle made(handle, cudnnDestroy);
    Check(cudnnSetStream(handle, StreamOf(context)), "cudnnSetStream");
    kept = std::move(made);
  }
  return static_cast<cudnnHandle_t>(kept.get());
}

cudnnDataType_t CudnnType(DType dtype) { return dtype == DType::kFloat16 ? CUDNN_DATA_HALF : CudnnSumType(dtype); }

cudnnDataType_t CudnnSumType(DType dtype) { return dtype == DType::kFloat64 ? CUDNN_DATA_DOUBLE : CUDNN_DATA_FLOAT; }

cudnnMathType_t CudnnMath(const KernelContext& context, DType dtype) {
  if (dtype == DType::kFloat16) return CUDNN_TENSOR_OP_MATH;
  const Precision precision = CudaStream::Of(context).precision();
  // cuDNN's default includes TF32.
  if (dtype == DType::kFloat64 || precision == Precision::kTf32 || precision == Precision::kBf16)
    return CUDNN_DEFAULT_MATH;
  return precision == Precision::kFp16 ? CUDNN_TENSOR_OP_MATH_ALLOW_CONVERSION : CUDNN_FMA_MATH;
}

Ints ToInts(const Shape& values) {
  Ints ints = {};
  std::ranges::transform(values, ints.begin(), [](int64_t value) { return static_cast<int>(value); });
  return ints;
}

Ints ChannelsSecond(const Shape& values) {
  Ints ints = ToInts(values);
  std::rotate(ints.begin() + 1, ints.begin() + values.rank() - 1, ints.begin() + values.rank());
  return ints;
}

void DescribeChannelsLast(TensorDescriptor& descriptor, DType dtype, const Shape& shape) {
  Check(cudnnSetTensorNdDescriptor(descriptor.get(), CudnnType(dtype), shape.rank(), ChannelsSecond(shape).data(),
                                   ChannelsSecond(RowMajorStrides(shape)).data()),
        "cudnnSetTensorNdDescriptor");
}

void RegisterCudnnKernels(KernelTable& kernels) {
  RegisterCudnnConvolution(kernels);
  RegisterCudnnPooling(kernels);
  RegisterCudnnRnn(kernels);
}

}  // namespace tfmini::gpu
