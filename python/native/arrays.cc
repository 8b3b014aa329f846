#include "python/native/arrays.h"

#include <algorithm>
#include <memory>

#include "tfmini/streams.h"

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

template <class Framework>
nb::object ToNdarray(const Tensor& tensor) {
  const nb::dlpack::dtype type =
      DlpackType(*std::ranges::find(kTypeCodes, StorageType(tensor.dtype()), &TypeCode::dtype));
  const std::vector<size_t> shape(tensor.shape().begin(), tensor.shape().end());
  auto kept = std::make_unique<Tensor>(tensor);
  const nb::capsule owner(kept.get(), [](void* pointer) noexcept { delete static_cast<Tensor*>(pointer); });
  return nb::ndarray<Framework>(kept.release()->raw_data(), shape.size(), shape.data(), owner, nullptr, type,
                                tensor.on_device() ? nb::device::cuda::value : nb::device::cpu::value,
                                std::max(tensor.device(), 0))
      .cast();
}

// A result on a GPU, which may still be on its way.
struct DeviceArray {
  Tensor tensor;
};

// DLPack gives CUDA's special streams their own handles as numbers. None is the legacy one, and -1 asks for no wait.
nb::object ExportTo(const DeviceArray& array, nb::handle stream, const nb::kwargs& options) {
  const intptr_t handle = stream.is_none() ? 0 : nb::cast<intptr_t>(stream);
  if (handle != -1) MakeStreamWait(reinterpret_cast<void*>(handle), array.tensor);
  return ToNdarray<nb::array_api>(array.tensor).attr("__dlpack__")(**options);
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
      return AdoptDevice(type->dtype, shape, data, array.device_id(), std::make_shared<nb::ndarray<nb::ro>>(array));
    default:
      Refuse("the array is on DLPack device type " + std::to_string(array.device_type()) + ", not on the CPU or CUDA");
  }
}

nb::object ToArray(Tensor tensor) {
  if (tensor.dtype() == DType::kString) return StringPair(tensor);
  if (tensor.on_device()) return nb::cast(DeviceArray{std::move(tensor)});
  const DType dtype = tensor.dtype();
  const bool lacks_type = dtype == DType::kBFloat16 || dtype == DType::kFloat8E5M2 || dtype == DType::kFloat8E4M3;
  return ToNdarray<nb::numpy>(lacks_type ? tensor.As(DType::kFloat32) : tensor);
}

void DefineDeviceArray(nb::module_& module) {
  nb::class_<DeviceArray>(module, "DeviceArray")
      .def("__dlpack__", ExportTo, nb::kw_only(), nb::arg("stream").none() = nb::none(), nb::arg("options"))
      .def("__dlpack_device__",
           [](const DeviceArray& array) { return nb::make_tuple(nb::device::cuda::value, array.tensor.device()); });
}

}  // namespace tfmini::python
