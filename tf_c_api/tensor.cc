#include "tf_c_api/tensor.h"

#include <algorithm>
#include <cstring>
#include <span>

#include "tfmini/session.h"

namespace tfmini::c_api {
namespace {

constexpr size_t kAlignment = 64;

Shape ShapeOf(const int64_t* dims, int rank) { return {dims, dims + std::max(rank, 0)}; }

// Throws unless `bytes` hold the elements.
void RequireRoom(TF_DataType dtype, const Shape& shape, size_t bytes) {
  const size_t each = dtype == TF_STRING ? sizeof(TF_TString) : TF_DataTypeSize(dtype);
  if (each != 0 && static_cast<uint64_t>(shape.num_elements()) > bytes / each) {
    Fail(TF_INVALID_ARGUMENT, "a tensor of shape {} does not fit into its {} bytes", shape.ToString(), bytes);
  }
}

std::shared_ptr<void> Allocate(size_t bytes) {
  if (bytes > PTRDIFF_MAX) throw std::bad_alloc();
  return {operator new (bytes, std::align_val_t{kAlignment}),
          [](void* data) { operator delete (data, std::align_val_t{kAlignment}); }};
}

struct OwnStrings {
  explicit OwnStrings(size_t count) : strings(count) {}
  OwnStrings(const OwnStrings&) = delete;
  OwnStrings& operator=(const OwnStrings&) = delete;
  ~OwnStrings() {
    for (TF_TString& each : strings) TF_TString_Dealloc(&each);
  }
  std::vector<TF_TString> strings;
};

}  // namespace

Tensor ToFeed(const TF_Tensor* tensor) {
  if (tensor == nullptr) Fail(TF_INVALID_ARGUMENT, "a tensor is NULL");
  RequireRoom(tensor->dtype, tensor->shape, tensor->bytes);
  const auto dtype = static_cast<DType>(tensor->dtype);
  if (dtype != DType::kString) return Tensor::Borrow(dtype, tensor->shape, tensor->data.get());
  Tensor texts(dtype, tensor->shape);
  std::ranges::transform(
      std::span(static_cast<const TF_TString*>(tensor->data.get()), texts.size()), texts.data<std::string>(),
      [](const TF_TString& each) { return std::string(TF_TString_GetDataPointer(&each), TF_TString_GetSize(&each)); });
  return texts;
}

TF_Tensor FromResult(Tensor result) {
  const auto dtype = static_cast<TF_DataType>(result.dtype());
  if (dtype != TF_STRING) {
    const auto owner = std::make_shared<Tensor>(std::move(result));
    return {dtype, owner->shape(), {owner, owner->raw_data()}, owner->byte_size()};
  }
  const auto owner = std::make_shared<OwnStrings>(result.size());
  const std::string* text = result.data<std::string>();
  for (TF_TString& each : owner->strings) {
    TF_TString_Copy(&each, text->data(), text->size());
    if (TF_TString_GetSize(&each) != text++->size()) throw std::bad_alloc();
  }
  return {dtype, result.shape(), {owner, owner->strings.data()}, owner->strings.size() * sizeof(TF_TString)};
}

pb::TensorShape ShapeProto(const int64_t* dims, int rank) {
  pb::TensorShape proto;
  proto.set_unknown_rank(rank < 0);
  for (int axis = 0; axis < rank; ++axis) proto.add_dim()->set_size(dims[axis]);
  return proto;
}

pb::TensorProto ToProto(const TF_Tensor* tensor) {
  const Tensor values = ToFeed(tensor);
  pb::TensorProto proto;
  proto.set_dtype(tensor->dtype);
  *proto.mutable_tensor_shape() = ShapeProto(values.shape().begin(), values.rank());
  if (tensor->dtype == TF_STRING) {
    for (const std::string& text : std::span(values.data<std::string>(), values.size())) proto.add_string_val(text);
  } else if (values.size() > 0) {
    proto.set_tensor_content(values.raw_data(), values.byte_size());
  }
  return proto;
}

// tfmini knows all the ways to write a tensor, so it runs a graph of one constant.
TF_Tensor FromProto(const pb::TensorProto& proto) {
  pb::GraphDef graph;
  pb::NodeDef& node = *graph.add_node();
  node.set_name("tensor");
  node.set_op("Const");
  node.add_attr()->set_key("dtype");
  node.mutable_attr(0)->mutable_value()->set_type(proto.dtype());
  node.add_attr()->set_key("value");
  *node.mutable_attr(1)->mutable_value()->mutable_tensor() = proto;
  const std::string bytes = graph.SerializeAsString();
  Session session(Model::FromBytes(bytes.data(), bytes.size()), {.device = "cpu", .threads = 1});
  return FromResult(session.Run({}, {"tensor"})[0]);
}

}  // namespace tfmini::c_api

using namespace tfmini::c_api;

size_t TF_DataTypeSize(TF_DataType dt) {
  const bool is_plain = dt != TF_STRING && dt != TF_RESOURCE && dt != TF_VARIANT;
  return is_plain ? tfmini::DTypeSize(static_cast<tfmini::DType>(dt)) : 0;
}

size_t TF_TensorDefaultAlignment() { return kAlignment; }

TF_Tensor* TF_NewTensor(TF_DataType dtype, const int64_t* dims, int num_dims, void* data, size_t len,
                        void (*deallocator)(void* data, size_t len, void* arg), void* deallocator_arg) {
  return Guard(nullptr, [&] {
    std::shared_ptr<void> memory(data, [=](void* owned) {
      if (deallocator != nullptr) deallocator(owned, len, deallocator_arg);
    });
    const tfmini::Shape shape = ShapeOf(dims, num_dims);
    if (dtype != TF_STRING) RequireRoom(dtype, shape, len);
    // TensorFlow copies these, so programs get away with freeing or reusing such memory at once.
    if (TF_DataTypeSize(dtype) != 0 && reinterpret_cast<uintptr_t>(data) % kAlignment != 0) {
      std::shared_ptr<void> copy = Allocate(len);
      std::memcpy(copy.get(), data, len);
      memory = std::move(copy);
    }
    return new TF_Tensor{dtype, shape, std::move(memory), len};
  });
}

TF_Tensor* TF_AllocateTensor(TF_DataType dtype, const int64_t* dims, int num_dims, size_t len) {
  return Guard(nullptr, [&] {
    const tfmini::Shape shape = ShapeOf(dims, num_dims);
    if (dtype != TF_STRING) RequireRoom(dtype, shape, len);
    std::shared_ptr<void> memory = Allocate(len);
    if (dtype == TF_STRING) std::memset(memory.get(), 0, len);
    return new TF_Tensor{dtype, shape, std::move(memory), len};
  });
}

void TF_DeleteTensor(TF_Tensor* tensor) { delete tensor; }
TF_Tensor* TF_TensorMaybeMove(TF_Tensor* /*tensor*/) { return nullptr; }
TF_DataType TF_TensorType(const TF_Tensor* tensor) { return tensor->dtype; }
int TF_NumDims(const TF_Tensor* tensor) { return tensor->shape.rank(); }
size_t TF_TensorByteSize(const TF_Tensor* tensor) { return tensor->bytes; }
void* TF_TensorData(const TF_Tensor* tensor) { return tensor->data.get(); }
bool TF_TensorIsAligned(const TF_Tensor* tensor) {
  return reinterpret_cast<uintptr_t>(tensor->data.get()) % kAlignment == 0;
}

int64_t TF_Dim(const TF_Tensor* tensor, int dim_index) {
  return dim_index >= 0 && dim_index < tensor->shape.rank() ? tensor->shape[dim_index] : -1;
}

int64_t TF_TensorElementCount(const TF_Tensor* tensor) {
  return Guard(nullptr, [&] { return tensor->shape.num_elements(); });
}

void TF_SetShape(TF_Tensor* tensor, const int64_t* dims, int num_dims) {
  Guard(nullptr, [&] { tensor->shape = ShapeOf(dims, num_dims); });
}

void TF_TensorBitcastFrom(const TF_Tensor* from, TF_DataType type, TF_Tensor* to, const int64_t* new_dims,
                          int num_new_dims, TF_Status* status) {
  Guard(status, [&] {
    const tfmini::Shape shape = ShapeOf(new_dims, num_new_dims);
    const size_t each = TF_DataTypeSize(type);
    const size_t bytes = TF_DataTypeSize(from->dtype) * from->shape.num_elements();
    RequireRoom(type, shape, bytes);
    if (each == 0 || TF_DataTypeSize(from->dtype) == 0 || each * shape.num_elements() != bytes) {
      Fail(TF_INVALID_ARGUMENT, "a tensor of {} bytes cannot be cast to shape {}", bytes, shape.ToString());
    }
    *to = {type, shape, from->data, from->bytes};
  });
}

void TF_TensorFromProto(const TF_Buffer* from, TF_Tensor* to, TF_Status* status) {
  Guard(status, [&] { *to = FromProto(Parse<pb::TensorProto>(from->data, from->length, "TensorProto")); });
}

void TF_StringInit(TF_TString* t) { TF_TString_Init(t); }
void TF_StringCopy(TF_TString* dst, const char* src, size_t size) { TF_TString_Copy(dst, src, size); }
void TF_StringAssignView(TF_TString* dst, const char* src, size_t size) { TF_TString_AssignView(dst, src, size); }
const char* TF_StringGetDataPointer(const TF_TString* tstr) { return TF_TString_GetDataPointer(tstr); }
TF_TString_Type TF_StringGetType(const TF_TString* str) { return TF_TString_GetType(str); }
size_t TF_StringGetSize(const TF_TString* tstr) { return TF_TString_GetSize(tstr); }
size_t TF_StringGetCapacity(const TF_TString* str) { return TF_TString_GetCapacity(str); }
void TF_StringDealloc(TF_TString* tstr) { TF_TString_Dealloc(tstr); }
