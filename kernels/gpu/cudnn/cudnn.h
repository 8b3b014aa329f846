// cuDNN's handle, errors and descriptors.
#pragma once

#include <cudnn.h>

#include <array>
#include <memory>
#include <string>

#include "kernels/gpu/operands.h"

namespace tfmini::gpu {

// Throws Error with `what` and cuDNN's reason. Its code is kUnsupported if cuDNN only refuses the arguments.
void Check(cudnnStatus_t status, std::string_view what);
bool IsRefusal(cudnnStatus_t status);

// Runs `build`, and returns the reason if cuDNN refuses one of its calls.
template <class Build>
std::string RefusalOf(const Build& build) {
  try {
    build();
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kUnsupported) throw;
    return error.what();
  }
  return {};
}

// Bound to the context's stream.
cudnnHandle_t CudnnOf(const KernelContext& context);

cudnnDataType_t CudnnType(DType dtype);
// The type of sums.
cudnnDataType_t CudnnSumType(DType dtype);
// What the session's precision allows for this type.
cudnnMathType_t CudnnMath(const KernelContext& context, DType dtype);

// Made on first use, so that a kernel can hold one without touching cuDNN. Destroying it needs no current card.
template <class T, cudnnStatus_t (*kCreate)(T**), cudnnStatus_t (*kDestroy)(T*)>
class Descriptor {
 public:
  T* get() {
    if (!held_) {
      T* made = nullptr;
      Check(kCreate(&made), "making a descriptor");
      held_.reset(made);
    }
    return held_.get();
  }

 private:
  struct Destroy {
    void operator()(T* descriptor) const { kDestroy(descriptor); }
  };
  std::unique_ptr<T, Destroy> held_;
};

using TensorDescriptor = Descriptor<cudnnTensorStruct, cudnnCreateTensorDescriptor, cudnnDestroyTensorDescriptor>;

// At most five numbers, each of which fits.
using Ints = std::array<int, 5>;
Ints ToInts(const Shape& values);

// [first, spatial..., channels] in cuDNN's order, which is [first, channels, spatial...].
Ints ChannelsSecond(const Shape& values);

void DescribeChannelsLast(TensorDescriptor& descriptor, DType dtype, const Shape& shape);

void RegisterCudnnConvolution(KernelTable& kernels);
void RegisterCudnnPooling(KernelTable& kernels);
void RegisterCudnnRnn(KernelTable& kernels);

}  // namespace tfmini::gpu
