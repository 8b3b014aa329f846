#include "python/native/arrays.h"

#include <algorithm>
#include <memory>

namespace tfmini::python {
namespace {

using Code = nb::dlpack::dtype_code;

struct TypeCode {
  DType dtype;
  Code code;
};

constexpr TypeCode kTypeCodes[] = {
    {DType::kFloat16, Code::Float},     {DType::kFloat32, Code::Float},      {DType::kFloat64, Code::Float},
    {DType::kBFloat16, Code::Bfloat},   {DType::kInt8, Code::Int},           {DType::kInt16, Code::Int},
    {DType::kInt32, Code::Int},         {DType::kInt64, Code::Int},          {DType::kUInt8, Code::UInt},
    {DType::kUInt16, Code::UInt},       {DType::kUInt32, Code::UInt},        {DType::kUInt64, Code::UInt},
    {DType::kComplex64, Code::Complex}, {DType::kComplex128, Code::Complex}, {DType::kBool, Code::Bool},
};

[[noreturn]] void Refuse(const std::string& reason) { throw Error(ErrorCode::kInvalidArgument, reason); }

nb::dlpack::dtype DlpackType(const TypeCode& type) {
  return {static_cast<uint8_t>(type.code), static_cast<uint8_t>(8 * DTypeSize(type.dtype)), 1};
}

bool IsRowMajor(const nb::ndarray<nb::ro>& array) {
  int64_t stride = 1;
  for (size_t axis = array.ndim(); axis-- > 0;) {
    if (array.shape(axis) > 1 && array.stride(axis) != stride) return false;
    stride *= static_cast<int64_t>(array.shape(axis));
  }
  return true;
}

Tensor StringTensor(nb::handle pair) {
  Shape shape;
  for (const nb::handle dim : pair[0]) shape.push_back(nb::cast<int64_t>(dim));
  return Tensor::From(shape, ToTexts(pair[1]));
}

nb::object StringPair(const Tensor& tensor) {
  nb::list strings;
  const auto* first = tensor.data<std::string>();
  for (int64_t i = 0; i < tensor.size(); ++i) strings.append(nb::bytes(first[i].data(), first[i].size()));
  return nb::make_tuple(ToList(tensor.shape(), [](int64_t dim) { return dim; }), strings);
}

}  // namespace

Feeds::Feeds(nb::handle names, nb::handle values) : names_(ToTexts(names)) {
  for (const nb::handle value : values) {
    try {
      tensors_.push_back(nb::isinstance<nb::tuple>(value) ? StringTensor(value) : Borrow(value));
    } catch (const Error& error) {
      throw Error(error.code(), "input '" + names_.at(tensors_.size()) + "': " + error.what());
    }
  }
}

Tensor Feeds::Borrow(nb::handle value) {
  nb::ndarray<nb::ro>& array = arrays_.emplace_back();
  const auto has_type = [&array](const TypeCode& type) { return DlpackType(type) == array.dtype(); };
  const bool is_array = nb::try_cast(value, array, /*convert=*/false);
  const TypeCode* type = is_array ? std::ranges::find_if(kTypeCodes, has_type) : std::end(kTypeCodes);
  if (type == std::end(kTypeCodes)) Refuse("TensorFlow has no such element type");
  const Shape shape(array.shape_ptr(), array.shape_ptr() + array.ndim());
  if (shape.num_elements() == 0) return {type->dtype, shape};
  if (!IsRowMajor(array)) Refuse("the array is not contiguous and row-major; feed a contiguous copy");

  void* data = const_cast<void*>(array.data());
  switch (array.device_type()) {
    case nb::device::cpu::value:
    case nb::device::cuda_host::value:
      return Tensor::Borrow(type->dtype, shape, data);
    case nb::device::cuda::value:
      return Tensor::BorrowDevice(type->dtype, shape, data, array.device_id());
    default:
      Refuse("the array is on DLPack device type " + std::to_string(array.device_type()) + ", not on the CPU or CUDA");
  }
}

nb::object ToArray(Tensor tensor) {
  if (tensor.dtype() == DType::kString) return StringPair(tensor);
  if (tensor.dtype() == DType::kBFloat16 && !tensor.on_device()) tensor = tensor.As(DType::kFloat32);
  const nb::dlpack::dtype type =
      DlpackType(*std::ranges::find(kTypeCodes, StorageType(tensor.dtype()), &TypeCode::dtype));
  const std::vector<size_t> shape(tensor.shape().begin(), tensor.shape().end());
  auto kept = std::make_unique<Tensor>(tensor);
  const nb::capsule owner(kept.get(), [](void* pointer) noexcept { delete static_cast<Tensor*>(pointer); });
  void* data = kept.release()->raw_data();
  if (!tensor.on_device()) {
    return nb::ndarray<nb::numpy>(data, shape.size(), shape.data(), owner, nullptr, type).cast();
  }
  return nb::ndarray<nb::array_api>(data, shape.size(), shape.data(), owner, nullptr, type, nb::device::cuda::value,
                                    tensor.device())
      .cast();
}

}  // namespace tfmini::python
