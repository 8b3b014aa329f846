// Setting the attrs of a node for a graph, and of a single op.
#include "tf_c_api/eager.h"

using namespace tfmini::c_api;

namespace {

using Value = pb::AttrValue;

// Sets the attr to a list of add(list, i).
template <class Add>
void SetList(NodeBuilder* node, const char* name, int count, const Add& add) {
  node->Set(name, [&](Value& attr) {
    attr.mutable_list();
    for (int i = 0; i < count; ++i) add(*attr.mutable_list(), i);
  });
}

void SetStrings(NodeBuilder* node, const char* name, const void* const* values, const size_t* lengths, int count) {
  SetList(node, name, count, [&](Value::List& list, int i) { list.add_s(values[i], lengths[i]); });
}

void SetShapes(NodeBuilder* node, const char* name, const int64_t* const* dims, const int* ranks, int count) {
  SetList(node, name, count, [&](Value::List& list, int i) { *list.add_shape() = ShapeProto(dims[i], ranks[i]); });
}

// For the setters that have a status: a failure leaves the node as it was.
template <class Fill>
void SetChecked(NodeBuilder* node, const char* name, TF_Status* status, const Fill& fill) {
  Guard(status, [&] {
    Value value;
    fill(value);
    node->Set(name, [&](Value& attr) { attr = std::move(value); });
  });
}

pb::NameAttrList FunctionOf(const TFE_Op* op) {
  pb::NameAttrList function;
  function.set_name(op->def.op());
  *function.mutable_attr() = op->def.attr();
  return function;
}

}  // namespace

void TF_SetAttrInt(TF_OperationDescription* desc, const char* attr_name, int64_t value) {
  desc->Set(attr_name, [&](Value& attr) { attr.set_i(value); });
}
void TF_SetAttrIntList(TF_OperationDescription* desc, const char* attr_name, const int64_t* values, int num_values) {
  desc->Set(attr_name, [&](Value& attr) { attr.mutable_list()->mutable_i()->Add(values, values + num_values); });
}
void TF_SetAttrFloat(TF_OperationDescription* desc, const char* attr_name, float value) {
  desc->Set(attr_name, [&](Value& attr) { attr.set_f(value); });
}
void TF_SetAttrFloatList(TF_OperationDescription* desc, const char* attr_name, const float* values, int num_values) {
  desc->Set(attr_name, [&](Value& attr) { attr.mutable_list()->mutable_f()->Add(values, values + num_values); });
}
void TF_SetAttrBool(TF_OperationDescription* desc, const char* attr_name, unsigned char value) {
  desc->Set(attr_name, [&](Value& attr) { attr.set_b(value != 0); });
}
void TF_SetAttrBoolList(TF_OperationDescription* desc, const char* attr_name, const unsigned char* values,
                        int num_values) {
  desc->Set(attr_name, [&](Value& attr) { attr.mutable_list()->mutable_b()->Add(values, values + num_values); });
}
void TF_SetAttrType(TF_OperationDescription* desc, const char* attr_name, TF_DataType value) {
  desc->Set(attr_name, [&](Value& attr) { attr.set_type(value); });
}
void TF_SetAttrTypeList(TF_OperationDescription* desc, const char* attr_name, const TF_DataType* values,
                        int num_values) {
  desc->Set(attr_name, [&](Value& attr) { attr.mutable_list()->mutable_type()->Add(values, values + num_values); });
}
void TF_SetAttrString(TF_OperationDescription* desc, const char* attr_name, const void* value, size_t length) {
  desc->Set(attr_name, [&](Value& attr) { attr.set_s(value, length); });
}
void TF_SetAttrStringList(TF_OperationDescription* desc, const char* attr_name, const void* const* values,
                          const size_t* lengths, int num_values) {
  SetStrings(desc, attr_name, values, lengths, num_values);
}
void TF_SetAttrPlaceholder(TF_OperationDescription* desc, const char* attr_name, const char* placeholder) {
  desc->Set(attr_name, [&](Value& attr) { attr.set_placeholder(placeholder); });
}
void TF_SetAttrFuncName(TF_OperationDescription* desc, const char* attr_name, const char* value, size_t length) {
  desc->Set(attr_name, [&](Value& attr) { attr.mutable_func()->set_name(value, length); });
}
void TF_SetAttrShape(TF_OperationDescription* desc, const char* attr_name, const int64_t* dims, int num_dims) {
  desc->Set(attr_name, [&](Value& attr) { *attr.mutable_shape() = ShapeProto(dims, num_dims); });
}
void TF_SetAttrShapeList(TF_OperationDescription* desc, const char* attr_name, const int64_t* const* dims,
                         const int* num_dims, int num_shapes) {
  SetShapes(desc, attr_name, dims, num_dims, num_shapes);
}
void TF_SetAttrTensorShapeProto(TF_OperationDescription* desc, const char* attr_name, const void* proto,
                                size_t proto_len, TF_Status* status) {
  SetChecked(desc, attr_name, status, [&](Value& attr) {
    *attr.mutable_shape() = Parse<pb::TensorShape>(proto, proto_len, "TensorShapeProto");
  });
}
void TF_SetAttrTensorShapeProtoList(TF_OperationDescription* desc, const char* attr_name, const void* const* protos,
                                    const size_t* proto_lens, int num_shapes, TF_Status* status) {
  SetChecked(desc, attr_name, status, [&](Value& attr) {
    Value::List& list = *attr.mutable_list();
    for (int i = 0; i < num_shapes; ++i)
      *list.add_shape() = Parse<pb::TensorShape>(protos[i], proto_lens[i], "TensorShapeProto");
  });
}
void TF_SetAttrTensor(TF_OperationDescription* desc, const char* attr_name, TF_Tensor* value, TF_Status* status) {
  SetChecked(desc, attr_name, status, [&](Value& attr) { *attr.mutable_tensor() = ToProto(value); });
}
void TF_SetAttrTensorList(TF_OperationDescription* desc, const char* attr_name, TF_Tensor* const* values,
                          int num_values, TF_Status* status) {
  SetChecked(desc, attr_name, status, [&](Value& attr) {
    Value::List& list = *attr.mutable_list();
    for (int i = 0; i < num_values; ++i) *list.add_tensor() = ToProto(values[i]);
  });
}
void TF_SetAttrValueProto(TF_OperationDescription* desc, const char* attr_name, const void* proto, size_t proto_len,
                          TF_Status* status) {
  SetChecked(desc, attr_name, status, [&](Value& attr) { attr = Parse<Value>(proto, proto_len, "AttrValue"); });
}

void TFE_OpSetAttrInt(TFE_Op* op, const char* attr_name, int64_t value) {
  op->Set(attr_name, [&](Value& attr) { attr.set_i(value); });
}
void TFE_OpSetAttrIntList(TFE_Op* op, const char* attr_name, const int64_t* values, int num_values) {
  op->Set(attr_name, [&](Value& attr) { attr.mutable_list()->mutable_i()->Add(values, values + num_values); });
}
void TFE_OpSetAttrFloat(TFE_Op* op, const char* attr_name, float value) {
  op->Set(attr_name, [&](Value& attr) { attr.set_f(value); });
}
void TFE_OpSetAttrFloatList(TFE_Op* op, const char* attr_name, const float* values, int num_values) {
  op->Set(attr_name, [&](Value& attr) { attr.mutable_list()->mutable_f()->Add(values, values + num_values); });
}
void TFE_OpSetAttrBool(TFE_Op* op, const char* attr_name, unsigned char value) {
  op->Set(attr_name, [&](Value& attr) { attr.set_b(value != 0); });
}
void TFE_OpSetAttrBoolList(TFE_Op* op, const char* attr_name, const unsigned char* values, int num_values) {
  op->Set(attr_name, [&](Value& attr) { attr.mutable_list()->mutable_b()->Add(values, values + num_values); });
}
void TFE_OpSetAttrType(TFE_Op* op, const char* attr_name, TF_DataType value) {
  op->Set(attr_name, [&](Value& attr) { attr.set_type(value); });
}
void TFE_OpSetAttrTypeList(TFE_Op* op, const char* attr_name, const TF_DataType* values, int num_values) {
  op->Set(attr_name, [&](Value& attr) { attr.mutable_list()->mutable_type()->Add(values, values + num_values); });
}
void TFE_OpSetAttrString(TFE_Op* op, const char* attr_name, const void* value, size_t length) {
  op->Set(attr_name, [&](Value& attr) { attr.set_s(value, length); });
}
void TFE_OpSetAttrStringList(TFE_Op* op, const char* attr_name, const void* const* values, const size_t* lengths,
                             int num_values) {
  SetStrings(op, attr_name, values, lengths, num_values);
}
void TFE_OpSetAttrShape(TFE_Op* op, const char* attr_name, const int64_t* dims, int num_dims, TF_Status* out_status) {
  SetChecked(op, attr_name, out_status, [&](Value& attr) { *attr.mutable_shape() = ShapeProto(dims, num_dims); });
}
void TFE_OpSetAttrShapeList(TFE_Op* op, const char* attr_name, const int64_t** dims, const int* num_dims,
                            int num_values, TF_Status* out_status) {
  Guard(out_status, [&] { SetShapes(op, attr_name, dims, num_dims, num_values); });
}
void TFE_OpSetAttrTensor(TFE_Op* op, const char* attr_name, TF_Tensor* tensor, TF_Status* status) {
  SetChecked(op, attr_name, status, [&](Value& attr) { *attr.mutable_tensor() = ToProto(tensor); });
}
void TFE_OpSetAttrFunctionName(TFE_Op* op, const char* attr_name, const char* data, size_t length) {
  op->Set(attr_name, [&](Value& attr) { attr.mutable_func()->set_name(data, length); });
}
void TFE_OpSetAttrFunction(TFE_Op* op, const char* attr_name, const TFE_Op* value) {
  op->Set(attr_name, [&](Value& attr) { *attr.mutable_func() = FunctionOf(value); });
}
void TFE_OpSetAttrFunctionList(TFE_Op* op, const char* attr_name, const TFE_Op** value, int num_values) {
  SetList(op, attr_name, num_values, [&](Value::List& list, int i) { *list.add_func() = FunctionOf(value[i]); });
}
