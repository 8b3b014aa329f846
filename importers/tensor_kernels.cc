// A tensor to and from the bytes of its TensorProto.
#include <climits>

#include "importers/kernels.h"
#include "importers/tensor_proto.h"
#include "registry/dispatch/kernel_table.h"

namespace tfmini {
namespace {

void ParseTensor(KernelContext& context) {
  RequireRank(context.input(0), 0, "the serialized tensor");
  const std::string& bytes = *context.input(0).data<std::string>();
  pb::TensorProto proto;
  if (bytes.size() > INT_MAX || !proto.ParseFromString(bytes)) {
    Fail("the input, of {} bytes, is not a serialized TensorProto", bytes.size());
  }
  const StoredTensor stored = ReadTensor(proto);
  if (stored.dtype != context.output_type(0)) {
    Fail("the serialized tensor has type {}, but the graph expects {}", stored.dtype, context.output_type(0));
  }
  if (!stored.fault.empty()) Fail("the serialized tensor is malformed: {}", stored.fault);
  context.SetOutput(0, stored.Expand());
}

void SerializeTensor(KernelContext& context) {
  pb::TensorProto proto;
  WriteTensor(StoredTensor::Of(context.input(0)), proto);
  *context.Allocate(0, {}).data<std::string>() = Serialize(proto, "the tensor");
}

}  // namespace

void RegisterTensorProtoKernels(KernelTable& kernels) {
  constexpr std::string_view kLimits = "no resources or variants";
  kernels.Add("ParseTensor", ParseTensor, {.limits = kLimits});
  kernels.Add("SerializeTensor", SerializeTensor, {.limits = kLimits});
}

}  // namespace tfmini
