#include "serve/tensors.h"

#include <algorithm>

namespace tfmini::serve {
namespace {

// Calls visit(zero, field), with an element or a complex one's part, and the field that holds such values.
template <class Visit>
void WithField(DType dtype, pb::TensorProto& proto, const Visit& visit) {
  switch (StorageType(dtype)) {
    case DType::kFloat32:
      return visit(float{}, *proto.mutable_float_val());
    case DType::kFloat64:
      return visit(double{}, *proto.mutable_double_val());
    case DType::kComplex64:
      return visit(float{}, *proto.mutable_scomplex_val());
    case DType::kComplex128:
      return visit(double{}, *proto.mutable_dcomplex_val());
    case DType::kFloat16:
    case DType::kBFloat16:
      return visit(uint16_t{}, *proto.mutable_half_val());
    case DType::kInt8:
      return visit(int8_t{}, *proto.mutable_int_val());
    case DType::kInt16:
      return visit(int16_t{}, *proto.mutable_int_val());
    case DType::kInt32:
      return visit(int32_t{}, *proto.mutable_int_val());
    case DType::kUInt8:
      return visit(uint8_t{}, *proto.mutable_int_val());
    case DType::kUInt16:
      return visit(uint16_t{}, *proto.mutable_int_val());
    case DType::kInt64:
      return visit(int64_t{}, *proto.mutable_int64_val());
    case DType::kUInt32:
      return visit(uint32_t{}, *proto.mutable_uint32_val());
    case DType::kUInt64:
      return visit(uint64_t{}, *proto.mutable_uint64_val());
    case DType::kBool:
      return visit(bool{}, *proto.mutable_bool_val());
    case DType::kString:
      return visit(std::string(), *proto.mutable_string_val());
    default:
      Fail("a tensor of type {} needs tensor_content", DTypeName(dtype));
  }
}

Tensor FromContent(DType dtype, const Shape& shape, const std::string& content) {
  const size_t each = DTypeSize(dtype);
  if (dtype == DType::kString || content.size() % each != 0 ||
      content.size() / each != static_cast<size_t>(shape.num_elements())) {
    Fail("a tensor_content of {} bytes does not fit {} {}", content.size(), DTypeName(dtype), shape.ToString());
  }
  if (dtype != DType::kBool) return Tensor::Borrow(dtype, shape, const_cast<char*>(content.data()));
  Tensor flags(dtype, shape);
  std::ranges::transform(content, flags.data<bool>(), [](char byte) { return byte != 0; });
  return flags;
}

}  // namespace

Tensor FromProto(const pb::TensorProto& proto, Charge& charge) {
  constexpr int kMostDimensions = 254;
  const auto dtype = static_cast<DType>(proto.dtype());
  if (DTypeSize(dtype) == 0 || dtype == DType::kResource || dtype == DType::kVariant)
    Fail("a tensor cannot have type number {}", static_cast<int>(dtype));
  if (proto.tensor_shape().unknown_rank() || proto.tensor_shape().dim_size() > kMostDimensions)
    Fail("a tensor's rank is unknown or too high");
  Shape shape;
  for (const pb::TensorShapeProto::Dim& dim : proto.tensor_shape().dim()) shape.push_back(dim.size());
  if (std::ranges::any_of(shape, [](int64_t size) { return size < 0; }))
    Fail("a tensor cannot have shape {}", shape.ToString());
  if (!proto.tensor_content().empty()) return FromContent(dtype, shape, proto.tensor_content());
  if (!proto.float8_val().empty()) return FromContent(dtype, shape, proto.float8_val());

  charge.Add(shape.num_elements(),
             DTypeSize(dtype) + (proto.string_val().empty() ? 0 : proto.string_val().rbegin()->size()));
  Tensor tensor(dtype, shape);
  // The last element stands for all that follow. Nothing is written to the message.
  WithField(dtype, const_cast<pb::TensorProto&>(proto), [&]<class T>(const T& /*zero*/, const auto& field) {
    const int64_t parts = DTypeSize(dtype) / sizeof(T);
    const int64_t size = tensor.size() * parts;
    if (field.size() > size || field.size() % parts != 0)
      Fail("{} values do not fit {} {}", field.size(), DTypeName(dtype), shape.ToString());
    T* values = static_cast<T*>(tensor.raw_data());
    std::copy(field.begin(), field.end(), values);
    for (int64_t i = field.size(); i > 0 && i < size; ++i) values[i] = values[i - parts];
  });
  return tensor;
}

void ToProto(const PartialShape& shape, pb::TensorShapeProto& proto) {
  proto.set_unknown_rank(!shape);
  for (const int64_t size : shape.value_or(Shape())) proto.add_dim()->set_size(size);
}

void ToProto(const Tensor& tensor, bool as_content, pb::TensorProto& proto) {
  if (tensor.byte_size() > INT32_MAX)
    Fail(Status::RESOURCE_EXHAUSTED, "an output of {} bytes does not fit into a message", tensor.byte_size());
  proto.set_dtype(static_cast<pb::DataType>(tensor.dtype()));
  ToProto(tensor.shape(), *proto.mutable_tensor_shape());
  if (tensor.size() == 0) return;
  if ((as_content && tensor.dtype() != DType::kString) || tensor.dtype() >= DType::kFloat8E5M2) {
    return proto.set_tensor_content(tensor.raw_data(), tensor.byte_size());
  }
  WithField(tensor.dtype(), proto, [&]<class T>(const T& /*zero*/, auto& field) {
    const T* values = static_cast<const T*>(tensor.raw_data());
    field.Add(values, values + tensor.byte_size() / sizeof(T));
  });
}

}  // namespace tfmini::serve
