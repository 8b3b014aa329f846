// From plain data to a binary GraphDef or OpList.
#include "core/errors.h"
#include "importers/import.h"
#include "importers/tensor_proto.h"
#include "registry/opdefs/op_registry.h"
#include "registry/opdefs/op_table.h"

namespace tfmini {
namespace {

using Kind = Attr::Kind;
template <class T>
using Repeated = google::protobuf::RepeatedPtrField<T>;

void WriteAttrs(const AttrMap& attrs, Repeated<pb::AttrEntry>& entries);

void WriteFunctionAttr(const FunctionAttr& function, pb::NameAttrList& proto) {
  proto.set_name(function.name);
  if (function.attrs) WriteAttrs(*function.attrs, *proto.mutable_attr());
}

void WriteList(const Attr& attr, pb::AttrValue::List& list) {
  for (const int64_t value : attr.ints) {
    if (attr.kind == Kind::kInt) list.add_i(value);
    if (attr.kind == Kind::kBool) list.add_b(value != 0);
    if (attr.kind == Kind::kType) list.add_type(WriteType(static_cast<DType>(value)));
  }
  for (const float value : attr.floats) list.add_f(value);
  for (const std::string& value : attr.strings) list.add_s(value);
  for (const PartialShape& value : attr.shapes) WriteShape(value, *list.add_shape());
  for (const StoredTensor& value : attr.tensors) WriteTensor(value, *list.add_tensor());
  for (const FunctionAttr& value : attr.functions) WriteFunctionAttr(value, *list.add_func());
}

void WriteAttr(const Attr& attr, pb::AttrValue& proto) {
  if (attr.is_list) return WriteList(attr, *proto.mutable_list());
  switch (attr.kind) {
    case Kind::kNone:
      return;
    case Kind::kInt:
      return proto.set_i(attr.ints[0]);
    case Kind::kBool:
      return proto.set_b(attr.ints[0] != 0);
    case Kind::kType:
      return proto.set_type(WriteType(static_cast<DType>(attr.ints[0])));
    case Kind::kFloat:
      return proto.set_f(attr.floats[0]);
    case Kind::kString:
      return proto.set_s(attr.strings[0]);
    case Kind::kPlaceholder:
      return proto.set_placeholder(attr.strings[0]);
    case Kind::kShape:
      return WriteShape(attr.shapes[0], *proto.mutable_shape());
    case Kind::kTensor:
      return WriteTensor(attr.tensors[0], *proto.mutable_tensor());
    case Kind::kFunction:
      return WriteFunctionAttr(attr.functions[0], *proto.mutable_func());
  }
}

void WriteAttrs(const AttrMap& attrs, Repeated<pb::AttrEntry>& entries) {
  for (const auto& [name, attr] : attrs) {
    pb::AttrEntry& entry = *entries.Add();
    entry.set_key(name);
    WriteAttr(attr, *entry.mutable_value());
  }
}

void WriteNodes(const std::vector<NodeDef>& nodes, Repeated<pb::NodeDef>& protos) {
  for (const NodeDef& node : nodes) {
    pb::NodeDef& proto = *protos.Add();
    proto.set_name(node.name);
    proto.set_op(node.op);
    proto.set_device(node.device);
    for (const std::string& input : node.inputs) proto.add_input(input);
    try {
      WriteAttrs(node.attrs, *proto.mutable_attr());
    } catch (...) {
      RethrowWithContext(NodeLabel(node.name, node.op));
    }
  }
}

void WriteArg(const ArgDef& arg, pb::OpDef::ArgDef& proto) {
  proto.set_name(arg.name);
  proto.set_type(WriteType(arg.type));
  proto.set_type_attr(arg.type_attr);
  proto.set_number_attr(arg.number_attr);
  proto.set_type_list_attr(arg.type_list_attr);
  proto.set_is_ref(arg.is_ref);
}

void WriteAttrDef(const AttrDef& def, pb::OpDef::AttrDef& proto) {
  proto.set_name(def.name);
  proto.set_type(AttrTypeName(def.kind, def.is_list));
  if (def.default_value) WriteAttr(*def.default_value, *proto.mutable_default_value());
  if (def.allowed) WriteAttr(*def.allowed, *proto.mutable_allowed_values());
  proto.set_has_minimum(def.minimum.has_value());
  proto.set_minimum(def.minimum.value_or(0));
}

void WriteResult(const std::string& name, const std::string& source, pb::FunctionDef::Result& proto) {
  proto.set_key(name);
  proto.set_value(source);
}

void WriteOpDef(const OpDef& def, pb::OpDef& proto) {
  proto.set_name(def.name);
  proto.set_is_stateful(def.stateful);
  for (const ArgDef& arg : def.inputs) WriteArg(arg, *proto.add_input_arg());
  for (const ArgDef& arg : def.outputs) WriteArg(arg, *proto.add_output_arg());
  for (const AttrDef& attr : def.attrs) WriteAttrDef(attr, *proto.add_attr());
}

void WriteFunction(const std::string& name, const FunctionDef& function, pb::FunctionDef& proto) {
  pb::OpDef& signature = *proto.mutable_signature();
  WriteOpDef(function.signature, signature);
  signature.set_name(name);
  WriteNodes(function.nodes, *proto.mutable_node_def());
  for (const auto& [output, tensor] : function.results) WriteResult(output, tensor, *proto.add_ret());
  for (const std::string& node : function.control_results) {
    signature.add_control_output(node);
    WriteResult(node, node, *proto.add_control_ret());
  }
}

}  // namespace

std::string ExportGraphDef(const GraphDef& graph) {
  pb::GraphDef proto;
  WriteNodes(graph.nodes, *proto.mutable_node());
  for (const auto& [name, function] : graph.functions) {
    WriteFunction(name, function, *proto.mutable_library()->add_function());
  }
  proto.mutable_versions()->set_producer(graph.producer);
  proto.mutable_versions()->set_min_consumer(graph.min_consumer);
  return Serialize(proto, "the graph");
}

std::string ExportBuiltInOps() {
  const OpRegistry ops;
  pb::OpList proto;
  for (const std::string_view name : TableOpNames()) WriteOpDef(*ops.BuiltIn(name), *proto.add_op());
  return Serialize(proto, "the ops");
}

}  // namespace tfmini
