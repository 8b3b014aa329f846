// Reading an operation's attrs.
#include <algorithm>
#include <functional>

#include "tf_c_api/graph.h"
#include "tf_c_api/tensor.h"

using namespace tfmini::c_api;

namespace {

using Value = pb::AttrValue;

const Value& AttrOf(const TF_Operation* oper, const char* name, TF_Code if_absent = TF_INVALID_ARGUMENT) {
  const auto found = oper->attrs.find(name);
  if (found == oper->attrs.end()) Fail(if_absent, "node '{}' has no attr '{}'", oper->def.name(), name);
  return *found->second;
}

const Value& AttrOf(const TF_Operation* oper, const char* name, Value::ValueCase kind) {
  // TensorFlow's getters of numbers and tensors have another code than the rest.
  const bool is_text_or_list = kind == Value::kS || kind == Value::kList;
  const Value& value = AttrOf(oper, name, is_text_or_list ? TF_INVALID_ARGUMENT : TF_NOT_FOUND);
  if (value.value_case() != kind)
    Fail(TF_INVALID_ARGUMENT, "the attr '{}' of node '{}' is of another type", name, oper->def.name());
  return value;
}

const Value::List& ListOf(const TF_Operation* oper, const char* name) {
  return AttrOf(oper, name, Value::kList).list();
}

template <class List, class T, class Convert = std::identity>
void CopySome(const List& list, T* values, int most, const Convert& convert = {}) {
  for (int i = 0; i < std::min(most, list.size()); ++i) values[i] = static_cast<T>(convert(list[i]));
}

int RankOf(const pb::TensorShape& shape) { return shape.unknown_rank() ? -1 : shape.dim_size(); }

TF_Tensor* NewTensor(const pb::TensorProto& proto) { return new TF_Tensor(FromProto(proto)); }

TF_AttrMetadata Describe(const Value::List& list, const pb::OpDef& op, const char* name) {
  const int sizes[] = {list.s_size(),    list.i_size(),     list.f_size(),      list.b_size(),
                       list.type_size(), list.shape_size(), list.tensor_size(), 0,
                       list.func_size()};
  const int* longest = std::ranges::max_element(sizes);
  bool is_list = true;
  const TF_AttrType type = *longest > 0 ? static_cast<TF_AttrType>(longest - sizes) : AttrTypeOf(op, name, is_list);
  int64_t total = type == TF_ATTR_STRING || type == TF_ATTR_SHAPE ? 0 : -1;
  for (const std::string& text : list.s()) total += std::ssize(text);
  for (const pb::TensorShape& shape : list.shape()) total += shape.dim_size();
  return {1, *longest, type, *longest > 0 ? total : -1};
}

}  // namespace

TF_AttrMetadata TF_OperationGetAttrMetadata(TF_Operation* oper, const char* attr_name, TF_Status* status) {
  return Guard(status, [&]() -> TF_AttrMetadata {
    const Value& value = AttrOf(oper, attr_name);
    if (value.has_list() || value.value_case() == Value::VALUE_NOT_SET)
      return Describe(value.list(), *oper->op, attr_name);
    const int64_t total = value.has_s() ? std::ssize(value.s()) : value.has_shape() ? RankOf(value.shape()) : -1;
    return {0, -1, static_cast<TF_AttrType>(value.value_case() - Value::kS), total};
  });
}

int TF_OperationGetNumAttrs(TF_Operation* oper) { return static_cast<int>(oper->attrs.size()); }

int TF_OperationGetAttrNameLength(TF_Operation* oper, int i) {
  return i >= 0 && i < std::ssize(oper->attrs) ? static_cast<int>(std::next(oper->attrs.begin(), i)->first.size()) : -1;
}

void TF_OperationGetAttrName(TF_Operation* oper, int i, char* output, TF_Status* status) {
  Guard(status, [&] {
    if (TF_OperationGetAttrNameLength(oper, i) < 0)
      Fail(TF_OUT_OF_RANGE, "node '{}' has no attr number {}", oper->def.name(), i);
    std::ranges::copy(std::next(oper->attrs.begin(), i)->first, output);
  });
}

void TF_OperationGetAttrString(TF_Operation* oper, const char* attr_name, void* value, size_t max_length,
                               TF_Status* status) {
  Guard(status, [&] { AttrOf(oper, attr_name, Value::kS).s().copy(static_cast<char*>(value), max_length); });
}

void TF_OperationGetAttrStringList(TF_Operation* oper, const char* attr_name, void** values, size_t* lengths,
                                   int max_values, void* storage, size_t storage_size, TF_Status* status) {
  Guard(status, [&] {
    const auto& texts = ListOf(oper, attr_name).s();
    size_t used = 0;
    for (int i = 0; i < std::min(max_values, texts.size()); ++i) {
      if (texts[i].size() > storage_size - used)
        Fail(TF_INVALID_ARGUMENT, "{} bytes are too few for the attr '{}'", storage_size, attr_name);
      values[i] = static_cast<char*>(storage) + used;
      used += lengths[i] = texts[i].copy(static_cast<char*>(values[i]), texts[i].size());
    }
  });
}

void TF_OperationGetAttrInt(TF_Operation* oper, const char* attr_name, int64_t* value, TF_Status* status) {
  Guard(status, [&] { *value = AttrOf(oper, attr_name, Value::kI).i(); });
}
void TF_OperationGetAttrFloat(TF_Operation* oper, const char* attr_name, float* value, TF_Status* status) {
  Guard(status, [&] { *value = AttrOf(oper, attr_name, Value::kF).f(); });
}
void TF_OperationGetAttrBool(TF_Operation* oper, const char* attr_name, unsigned char* value, TF_Status* status) {
  Guard(status, [&] { *value = AttrOf(oper, attr_name, Value::kB).b() ? 1 : 0; });
}
void TF_OperationGetAttrType(TF_Operation* oper, const char* attr_name, TF_DataType* value, TF_Status* status) {
  Guard(status, [&] { *value = static_cast<TF_DataType>(AttrOf(oper, attr_name, Value::kType).type()); });
}
void TF_OperationGetAttrIntList(TF_Operation* oper, const char* attr_name, int64_t* values, int max_values,
                                TF_Status* status) {
  Guard(status, [&] { CopySome(ListOf(oper, attr_name).i(), values, max_values); });
}
void TF_OperationGetAttrFloatList(TF_Operation* oper, const char* attr_name, float* values, int max_values,
                                  TF_Status* status) {
  Guard(status, [&] { CopySome(ListOf(oper, attr_name).f(), values, max_values); });
}
void TF_OperationGetAttrBoolList(TF_Operation* oper, const char* attr_name, unsigned char* values, int max_values,
                                 TF_Status* status) {
  Guard(status, [&] { CopySome(ListOf(oper, attr_name).b(), values, max_values); });
}
void TF_OperationGetAttrTypeList(TF_Operation* oper, const char* attr_name, TF_DataType* values, int max_values,
                                 TF_Status* status) {
  Guard(status, [&] { CopySome(ListOf(oper, attr_name).type(), values, max_values); });
}

void TF_OperationGetAttrShape(TF_Operation* oper, const char* attr_name, int64_t* value, int num_dims,
                              TF_Status* status) {
  Guard(status, [&] {
    CopySome(AttrOf(oper, attr_name, Value::kShape).shape().dim(), value, num_dims,
             std::mem_fn(&pb::TensorShape::Dim::size));
  });
}

void TF_OperationGetAttrShapeList(TF_Operation* oper, const char* attr_name, int64_t** dims, int* num_dims,
                                  int num_shapes, int64_t* storage, int storage_size, TF_Status* status) {
  Guard(status, [&] {
    const auto& shapes = ListOf(oper, attr_name).shape();
    for (int i = 0; i < std::min(num_shapes, shapes.size()); ++i) {
      num_dims[i] = RankOf(shapes[i]);
      dims[i] = storage;
      storage_size -= shapes[i].dim_size();
      if (storage_size < 0) Fail(TF_INVALID_ARGUMENT, "the storage is too small for the attr '{}'", attr_name);
      for (const pb::TensorShape::Dim& dim : shapes[i].dim()) *storage++ = dim.size();
    }
  });
}

void TF_OperationGetAttrTensorShapeProto(TF_Operation* oper, const char* attr_name, TF_Buffer* value,
                                         TF_Status* status) {
  Guard(status, [&] { Fill(value, AttrOf(oper, attr_name, Value::kShape).shape().SerializeAsString()); });
}

void TF_OperationGetAttrTensorShapeProtoList(TF_Operation* oper, const char* attr_name, TF_Buffer** values,
                                             int max_values, TF_Status* status) {
  Guard(status, [&] {
    CopySome(ListOf(oper, attr_name).shape(), values, max_values, [](const pb::TensorShape& shape) {
      const std::string bytes = shape.SerializeAsString();
      return TF_NewBufferFromString(bytes.data(), bytes.size());
    });
  });
}

void TF_OperationGetAttrTensor(TF_Operation* oper, const char* attr_name, TF_Tensor** value, TF_Status* status) {
  *value = Guard(status, [&] { return NewTensor(AttrOf(oper, attr_name, Value::kTensor).tensor()); });
}

void TF_OperationGetAttrTensorList(TF_Operation* oper, const char* attr_name, TF_Tensor** values, int max_values,
                                   TF_Status* status) {
  Guard(status, [&] { CopySome(ListOf(oper, attr_name).tensor(), values, max_values, NewTensor); });
}

void TF_OperationGetAttrValueProto(TF_Operation* oper, const char* attr_name, TF_Buffer* output_attr_value,
                                   TF_Status* status) {
  Guard(status, [&] { Fill(output_attr_value, AttrOf(oper, attr_name).SerializeAsString()); });
}
