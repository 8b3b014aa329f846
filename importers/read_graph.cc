#include "importers/read_graph.h"

#include "core/errors.h"
#include "core/mapped.h"
#include "core/work.h"
#include "importers/tensor_proto.h"

namespace tfmini {
namespace {

using Kind = Attr::Kind;
template <class T>
using Repeated = google::protobuf::RepeatedPtrField<T>;

constexpr int kGraphVersion = 2129;  // TensorFlow 2.19's.

AttrMap ReadAttrs(Repeated<pb::AttrEntry>& entries, const LargeContents& contents = {});

std::vector<std::string> TakeStrings(Repeated<std::string>& strings) {
  return {std::make_move_iterator(strings.begin()), std::make_move_iterator(strings.end())};
}

FunctionAttr ReadFunctionAttr(pb::NameAttrList& proto) {
  FunctionAttr function{.name = proto.name()};
  if (proto.attr_size() > 0) function.attrs = std::make_shared<const AttrMap>(ReadAttrs(*proto.mutable_attr()));
  return function;
}

Attr ReadList(pb::AttrValue::List& list) {
  if (list.i_size() > 0) return Attr::Ints({list.i().begin(), list.i().end()});
  if (list.f_size() > 0) return Attr::Floats({list.f().begin(), list.f().end()});
  if (list.s_size() > 0) return Attr::Strings(TakeStrings(*list.mutable_s()));
  Attr attr;
  if (list.b_size() > 0) {
    attr.kind = Kind::kBool;
    attr.ints.assign(list.b().begin(), list.b().end());
  } else if (list.type_size() > 0) {
    attr.kind = Kind::kType;
    for (const int type : list.type()) attr.ints.push_back(static_cast<int64_t>(ReadType(type)));
  } else if (list.shape_size() > 0) {
    attr.kind = Kind::kShape;
    for (const pb::TensorShape& shape : list.shape()) attr.shapes.push_back(ReadPartialShape(shape));
  } else if (list.tensor_size() > 0) {
    attr.kind = Kind::kTensor;
    for (pb::TensorProto& tensor : *list.mutable_tensor()) attr.tensors.push_back(ReadTensor(tensor));
  } else if (list.func_size() > 0) {
    attr.kind = Kind::kFunction;
    for (pb::NameAttrList& function : *list.mutable_func()) attr.functions.push_back(ReadFunctionAttr(function));
  }
  return attr;
}

Attr ReadAttr(pb::AttrValue& proto, const LargeContents& contents = {}) {
  switch (proto.value_case()) {
    case pb::AttrValue::kList:
      return ReadList(*proto.mutable_list());
    case pb::AttrValue::kS:
      return Attr::String(std::move(*proto.mutable_s()));
    case pb::AttrValue::kI:
      return Attr::Int(proto.i());
    case pb::AttrValue::kF:
      return Attr::Float(proto.f());
    case pb::AttrValue::kB:
      return Attr::Bool(proto.b());
    case pb::AttrValue::kType:
      return Attr::Type(ReadType(proto.type()));
    case pb::AttrValue::kShape:
      return Attr::OfShape(ReadPartialShape(proto.shape()));
    case pb::AttrValue::kTensor:
      return Attr::OfTensor(ReadTensor(*proto.mutable_tensor(), contents));
    case pb::AttrValue::kFunc:
      return Attr::Function(ReadFunctionAttr(*proto.mutable_func()));
    case pb::AttrValue::kPlaceholder: {
      Attr attr = Attr::String(proto.placeholder());
      attr.kind = Kind::kPlaceholder;
      return attr;
    }
    case pb::AttrValue::VALUE_NOT_SET:
      break;
  }
  return {};  // Early releases wrote an empty list as no value.
}

AttrMap ReadAttrs(Repeated<pb::AttrEntry>& entries, const LargeContents& contents) {
  // In the map's own order, each entry is appended and none is moved.
  std::stable_sort(entries.pointer_begin(), entries.pointer_end(),
                   [](const pb::AttrEntry* a, const pb::AttrEntry* b) { return a->key() < b->key(); });
  AttrMap attrs;
  for (pb::AttrEntry& entry : entries) attrs.Set(entry.key(), ReadAttr(*entry.mutable_value(), contents));
  return attrs;
}

// Kernels read their attrs as they are, so only the value of a Const may stay in the file.
void AlignTensors(AttrMap& attrs) {
  for (auto& [name, attr] : attrs) {
    for (StoredTensor& tensor : attr.tensors) tensor.values = Aligned(tensor.values);
  }
}

std::vector<NodeDef> ReadNodes(Repeated<pb::NodeDef>& protos, const LargeContents& contents) {
  std::vector<NodeDef> nodes;
  nodes.reserve(protos.size());
  for (pb::NodeDef& proto : protos) {
    CheckStop();
    NodeDef& node = nodes.emplace_back();
    node.name = std::move(*proto.mutable_name());
    node.op = proto.op();
    node.inputs = TakeStrings(*proto.mutable_input());
    node.device = proto.device();
    try {
      node.attrs = ReadAttrs(*proto.mutable_attr(), contents);
      if (node.op != "Const") AlignTensors(node.attrs);
    } catch (...) {
      RethrowWithContext(NodeLabel(node.name, node.op));
    }
  }
  return nodes;
}

std::vector<ArgDef> ReadArgs(const Repeated<pb::OpDef::ArgDef>& protos) {
  std::vector<ArgDef> args;
  args.reserve(protos.size());
  for (const auto& arg : protos) {
    args.push_back(
        {arg.name(), ReadType(arg.type()), arg.type_attr(), arg.number_attr(), arg.type_list_attr(), arg.is_ref()});
  }
  return args;
}

// An attr of a type that no release knows keeps the kind kNone.
AttrDef ReadAttrDef(pb::OpDef::AttrDef& proto) {
  AttrDef def{.name = proto.name(), .is_list = proto.type().starts_with("list(")};
  for (const Kind kind : {Kind::kType, Kind::kInt, Kind::kBool, Kind::kFloat, Kind::kString, Kind::kShape,
                          Kind::kTensor, Kind::kFunction}) {
    if (AttrTypeName(kind, def.is_list) != proto.type()) continue;
    def.kind = kind;
    break;
  }
  if (proto.has_default_value()) def.default_value = ReadAttr(*proto.mutable_default_value());
  if (proto.has_allowed_values()) def.allowed = ReadAttr(*proto.mutable_allowed_values());
  if (proto.has_minimum()) def.minimum = proto.minimum();
  return def;
}

OpDef ReadOpDef(pb::OpDef& proto) {
  OpDef def{proto.name(), ReadArgs(proto.input_arg()), ReadArgs(proto.output_arg()), {}, proto.is_stateful()};
  for (auto& attr : *proto.mutable_attr()) def.attrs.push_back(ReadAttrDef(attr));
  return def;
}

FunctionDef ReadFunction(pb::FunctionDef& proto, const LargeContents& contents) {
  FunctionDef function{.signature = ReadOpDef(*proto.mutable_signature()),
                       .nodes = ReadNodes(*proto.mutable_node_def(), contents)};
  for (const auto& result : proto.ret()) function.results[result.key()] = result.value();
  for (const auto& result : proto.control_ret()) function.control_results.push_back(result.value());
  return function;
}

}  // namespace

void CheckNodeCount(uint64_t nodes) {
  if (nodes > CurrentLimits().nodes) FailPastLimit(&Limits::nodes, "the number of its nodes");
}

GraphDef ReadGraph(pb::GraphDef& proto, const LargeContents& contents) {
  GraphDef graph{.producer = proto.versions().producer(), .min_consumer = proto.versions().min_consumer()};
  if (graph.min_consumer > kGraphVersion) {
    Fail(ErrorCode::kUnsupported,
         "the graph's min_consumer is {}, but tfmini reads graphs as TensorFlow 2.19 does, which is version {}; export "
         "the model with that release or an earlier one",
         graph.min_consumer, kGraphVersion);
  }
  uint64_t nodes = proto.node_size();
  for (const pb::FunctionDef& function : proto.library().function()) nodes += function.node_def_size();
  CheckNodeCount(nodes);
  graph.nodes = ReadNodes(*proto.mutable_node(), contents);
  for (pb::FunctionDef& function : *proto.mutable_library()->mutable_function()) {
    graph.functions.insert_or_assign(function.signature().name(), ReadFunction(function, contents));
  }
  return graph;
}

std::vector<OpDef> ReadOpList(pb::OpList& proto) {
  std::vector<OpDef> defs;
  defs.reserve(proto.op_size());
  for (pb::OpDef& def : *proto.mutable_op()) defs.push_back(ReadOpDef(def));
  return defs;
}

}  // namespace tfmini
