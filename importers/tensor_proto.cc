#include "importers/tensor_proto.h"

#include <algorithm>
#include <climits>

#include "core/mapped.h"
#include "core/mapped_file.h"
#include "core/tensors.h"
#include "core/work.h"
#include "importers/wire.h"

namespace tfmini {
namespace {

constexpr int kReferenceOffset = 100;

// Calls body.operator()<Part>(list, mutable_list) with the accessors of the list that holds `dtype`. In memory an
// element is one Part, or two for a complex number.
template <class Body>
void WithTypedList(DType dtype, Body body) {
  using P = pb::TensorProto;
#define TFMINI_LIST(Part, list)   \
  body.template operator()<Part>( \
      [](const P& p) -> auto& { return p.list(); }, [](P& p) { return p.mutable_##list(); })
  switch (StorageType(dtype)) {
    case DType::kFloat32:
      return TFMINI_LIST(float, float_val);
    case DType::kFloat64:
      return TFMINI_LIST(double, double_val);
    case DType::kComplex64:
      return TFMINI_LIST(float, scomplex_val);
    case DType::kComplex128:
      return TFMINI_LIST(double, dcomplex_val);
    case DType::kFloat16:
    case DType::kBFloat16:
      return TFMINI_LIST(uint16_t, half_val);
    case DType::kInt64:
      return TFMINI_LIST(int64_t, int64_val);
    case DType::kUInt32:
      return TFMINI_LIST(uint32_t, uint32_val);
    case DType::kUInt64:
      return TFMINI_LIST(uint64_t, uint64_val);
    case DType::kBool:
      return TFMINI_LIST(bool, bool_val);
    case DType::kString:
      return TFMINI_LIST(std::string, string_val);
    default:
      if (!IsInteger(StorageType(dtype))) Fail(ErrorCode::kUnsupported, "a stored {} value is not supported", dtype);
      Dispatch(kNarrowIntTypes + TypeList<int32_t>(), dtype, [&]<class Int>() { TFMINI_LIST(Int, int_val); });
  }
#undef TFMINI_LIST
}

// All the lengths as varints, then all the characters.
Tensor ReadPackedStrings(std::string_view content, const Shape& shape) {
  std::string_view characters = content;
  const std::vector<uint64_t> lengths = TakeVarints(characters, shape.num_elements());
  Tensor tensor = SplitStrings(characters, lengths, shape);
  if (!tensor.has_value()) {
    Fail(ErrorCode::kInvalidModel, "its {} bytes are not the strings of shape {}", content.size(), shape);
  }
  return tensor;
}

// `mapping` is the file that holds the content, or null.
Tensor ReadContent(std::string_view content, const MappedFile* mapping, DType dtype, const Shape& shape) {
  if (dtype == DType::kString) return ReadPackedStrings(content, shape);
  const size_t bytes = CheckedByteSize(dtype, shape);
  if (content.size() != bytes) {
    Fail(ErrorCode::kInvalidModel, "a {} tensor of shape {} needs {} bytes, but has {}", dtype, shape, bytes,
         content.size());
  }
  if (mapping != nullptr && MappedFile::ShouldHold(content, dtype, shape))
    return mapping->TensorAt(content, dtype, shape);
  Tensor tensor = CopyOfBytes(content, mapping, dtype, shape);
  NormalizeBools(tensor);
  return tensor;
}

Tensor ReadValues(pb::TensorProto& proto, const LargeContents& contents, DType dtype, const Shape& shape) {
  const int64_t count = shape.num_elements();
  if (count == 0) return AllocateTensor(dtype, shape);
  if (!proto.tensor_content().empty() && !IsHandle(dtype)) {
    const std::string content = std::move(*proto.mutable_tensor_content());
    return ReadContent(content, nullptr, dtype, shape);
  }
  if (const size_t number = proto.large_content(); number > 0 && number <= contents.parts.size() && !IsHandle(dtype)) {
    return ReadContent(contents.parts[number - 1], contents.mapping, dtype, shape);
  }
  const std::string_view bytes = std::string_view(proto.float8_val()).substr(0, count);
  Tensor values =
      IsFloat8(dtype) ? CopyOfBytes(bytes, nullptr, dtype, {std::ssize(bytes)}) : ReadTypedList(proto, dtype, count);
  return values.size() == count ? ViewOf(std::move(values), shape) : values;
}

}  // namespace

DType ReadType(int number) {
  const bool reference = number > kReferenceOffset && number < 2 * kReferenceOffset;
  return static_cast<DType>(reference ? number - kReferenceOffset : number);
}

pb::DataType WriteType(DType dtype) { return static_cast<pb::DataType>(dtype); }

PartialShape ReadPartialShape(const pb::TensorShape& proto) {
  if (proto.unknown_rank()) return std::nullopt;
  Shape shape;
  for (const auto& dim : proto.dim()) shape.push_back(std::max<int64_t>(dim.size(), -1));
  return shape;
}

Shape ReadShape(const pb::TensorShape& proto) {
  if (proto.unknown_rank()) Fail(ErrorCode::kInvalidModel, "a stored tensor has an unknown rank");
  Shape shape;
  for (const auto& dim : proto.dim()) shape.push_back(dim.size());
  shape.num_elements();
  return shape;
}

void WriteShape(const PartialShape& shape, pb::TensorShape& proto) {
  if (!shape) return proto.set_unknown_rank(true);
  for (const int64_t dim : *shape) proto.add_dim()->set_size(dim);
}

StoredTensor ReadTensor(pb::TensorProto& proto, const LargeContents& contents) {
  StoredTensor tensor{.dtype = ReadType(proto.dtype())};
  bool fits = false;
  try {
    tensor.shape = ReadShape(proto.tensor_shape());
    fits = std::cmp_less_equal(tensor.shape.num_elements(),
                               CurrentLimits().tensor_bytes / std::max<size_t>(DTypeSize(tensor.dtype), 1));
    tensor.values = ReadValues(proto, contents, tensor.dtype, tensor.shape);
  } catch (const Error& error) {
    // A lack of memory is no fault of the constant's, and must not stay with the model.
    if (fits && error.code() == ErrorCode::kResourceExhausted) throw;
    tensor.fault = error.what();
  }
  return tensor;
}

void WriteTensor(const StoredTensor& tensor, pb::TensorProto& proto) {
  if (!tensor.fault.empty()) Fail(ErrorCode::kInvalidModel, "{}", tensor.fault);
  if (IsHandle(tensor.dtype)) Fail(ErrorCode::kUnsupported, "a {} value cannot be written", tensor.dtype);
  proto.set_dtype(WriteType(tensor.dtype));
  WriteShape(tensor.shape, *proto.mutable_tensor_shape());
  const Tensor values = Aligned(tensor.values);
  if (values.size() == 0) return;
  if (IsPlainData(tensor.dtype) && values.size() == tensor.shape.num_elements()) {
    return proto.set_tensor_content(values.raw_data(), values.byte_size());
  }
  WithTypedList(tensor.dtype, [&]<class Part>(auto /*list*/, auto mutable_list) {
    const auto* parts = static_cast<const Part*>(values.raw_data());
    mutable_list(proto)->Add(parts, parts + values.byte_size() / sizeof(Part));
  });
}

Tensor ReadTypedList(const pb::TensorProto& proto, DType dtype, int64_t limit) {
  Tensor values;
  WithTypedList(dtype, [&]<class Part>(auto list, auto /*mutable_list*/) {
    const int64_t parts = IsComplex(dtype) ? 2 : 1;
    values = AllocateTensor(dtype, {std::min(list(proto).size() / parts, limit)});
    std::copy_n(list(proto).begin(), values.size() * parts, static_cast<Part*>(values.raw_data()));
  });
  return values;
}

Tensor SplitStrings(std::string_view characters, const std::vector<uint64_t>& lengths, const Shape& shape) {
  if (std::ssize(lengths) != shape.num_elements()) return {};
  Tensor tensor = AllocateTensor(DType::kString, shape);
  auto* element = tensor.data<std::string>();
  for (const uint64_t length : lengths) {
    if (length > characters.size()) return {};
    *element++ = characters.substr(0, length);
    characters.remove_prefix(length);
  }
  return characters.empty() ? tensor : Tensor();
}

std::string Serialize(const google::protobuf::MessageLite& message, std::string_view what) {
  if (const size_t bytes = message.ByteSizeLong(); bytes > INT_MAX) {
    Fail(ErrorCode::kResourceExhausted, "{} takes {} bytes, but a protocol buffer holds less than 2 GiB", what, bytes);
  }
  return message.SerializeAsString();
}

void NormalizeBools(Tensor& tensor) {
  if (tensor.dtype() != DType::kBool) return;
  for (uint8_t& byte : std::span(static_cast<uint8_t*>(tensor.raw_data()), tensor.size())) byte = byte != 0 ? 1 : 0;
}

}  // namespace tfmini
