#include "tf_c_api/op_defs.h"

#include <algorithm>
#include <unordered_map>

#include "tensorflow/c/c_api_experimental.h"
#include "tfmini/model.h"

namespace tfmini::c_api {
namespace {

constexpr int64_t kLongestList = 1 << 20;

const pb::AttrValue& Required(const Attrs& attrs, const std::string& name) {
  const auto found = attrs.find(name);
  if (found == attrs.end()) Fail(TF_INVALID_ARGUMENT, "the attr '{}' is missing", name);
  return *found->second;
}

void CheckAttr(const pb::OpDef& op, const pb::OpDef::Attr& attr, const pb::AttrValue& value) {
  using Value = pb::AttrValue;
  constexpr Value::ValueCase kCases[] = {Value::kS,     Value::kI,      Value::kF,           Value::kB,   Value::kType,
                                         Value::kShape, Value::kTensor, Value::kPlaceholder, Value::kFunc};
  bool is_list = false;
  const TF_AttrType type = AttrTypeOf(op, attr.name(), is_list);
  if (value.value_case() != (is_list ? Value::kList : kCases[type]) && !value.has_placeholder()) {
    Fail(TF_INVALID_ARGUMENT, "the attr '{}' must be of type {}", attr.name(), attr.type());
  }
  const Value::List& allowed = attr.allowed_values().list();
  if ((value.has_type() && !allowed.type().empty() && std::ranges::count(allowed.type(), value.type()) == 0) ||
      (value.has_s() && !allowed.s().empty() && std::ranges::count(allowed.s(), value.s()) == 0)) {
    Fail(TF_INVALID_ARGUMENT, "the attr '{}' may not be {}", attr.name(),
         value.has_s() ? value.s() : TypeName(value.type()));
  }
}

}  // namespace

std::string TypeName(int32_t type) { return DTypeName(static_cast<DType>(ValueType(type))); }

const pb::OpDef& BuiltInOp(const std::string& name) {
  // Never destroyed, since a program's own static objects may still run ops.
  static const auto* ops = [] {
    const std::string bytes = BuiltInOpList();
    auto list = Parse<pb::OpList>(bytes.data(), bytes.size(), "OpList");
    auto* found = new std::unordered_map<std::string, pb::OpDef>;
    for (pb::OpDef& op : *list.mutable_op()) (*found)[op.name()].Swap(&op);
    return found;
  }();
  const auto found = ops->find(name);
  if (found == ops->end()) Fail(TF_NOT_FOUND, "there is no op '{}'", name);
  return found->second;
}

Attrs AttrsOf(const pb::OpDef& op, const pb::NodeDef& node) {
  Attrs attrs;
  for (const pb::OpDef::Attr& attr : op.attr()) {
    if (attr.has_default_value()) attrs[attr.name()] = &attr.default_value();
  }
  for (const pb::AttrEntry& attr : node.attr()) attrs[attr.key()] = &attr.value();
  return attrs;
}

pb::AttrValue* FindAttr(pb::NodeDef& node, std::string_view name) {
  for (pb::AttrEntry& attr : *node.mutable_attr()) {
    if (attr.key() == name) return attr.mutable_value();
  }
  return nullptr;
}

pb::AttrValue& AddAttr(pb::NodeDef& node, std::string_view name) {
  pb::AttrEntry& attr = *node.add_attr();
  attr.set_key(std::string(name));
  return *attr.mutable_value();
}

TF_AttrType AttrTypeOf(const pb::OpDef& op, std::string_view name, bool& is_list) {
  constexpr std::string_view kNames[] = {"string", "int",    "float",       "bool", "type",
                                         "shape",  "tensor", "placeholder", "func"};
  for (const pb::OpDef::Attr& attr : op.attr()) {
    if (attr.name() != name) continue;
    std::string_view type = attr.type();
    is_list = type.starts_with("list(");
    if (is_list) type = type.substr(5, type.size() - 6);
    if (const auto* found = std::ranges::find(kNames, type); found != std::end(kNames))
      return static_cast<TF_AttrType>(found - kNames);
  }
  Fail(TF_INVALID_ARGUMENT, "op {} has no attr '{}'", op.name(), name);
}

Types TypesOf(const pb::OpDef::Arg& arg, const Attrs& attrs) {
  Types types;
  if (!arg.type_list_attr().empty()) {
    const auto& listed = Required(attrs, arg.type_list_attr()).list().type();
    types.assign(listed.begin(), listed.end());
  } else {
    const int64_t count = arg.number_attr().empty() ? 1 : Required(attrs, arg.number_attr()).i();
    if (count < 0 || count > kLongestList)
      Fail(TF_INVALID_ARGUMENT, "the attr '{}' may not be {}", arg.number_attr(), count);
    if (count > 0) types.assign(count, arg.type_attr().empty() ? arg.type() : Required(attrs, arg.type_attr()).type());
  }
  for (int32_t& type : types) type = arg.is_ref() ? ValueType(type) % kReference + kReference : type;
  return types;
}

Types TypesOf(const Args& args, const Attrs& attrs) {
  Types types;
  for (const pb::OpDef::Arg& arg : args) std::ranges::copy(TypesOf(arg, attrs), std::back_inserter(types));
  return types;
}

int LengthOf(const Args& args, std::string_view name, const Attrs& attrs) {
  for (const pb::OpDef::Arg& arg : args) {
    if (arg.name() == name) return static_cast<int>(TypesOf(arg, attrs).size());
  }
  Fail(TF_INVALID_ARGUMENT, "the op has no argument '{}'", name);
}

void InferAttrs(const pb::OpDef::Arg& arg, std::span<const int32_t> types, pb::NodeDef& node) {
  const auto lacks = [&node](const std::string& name) { return !name.empty() && FindAttr(node, name) == nullptr; };
  if (lacks(arg.number_attr())) AddAttr(node, arg.number_attr()).set_i(std::ssize(types));
  if (lacks(arg.type_attr()) && !types.empty()) AddAttr(node, arg.type_attr()).set_type(ValueType(types[0]));
  if (lacks(arg.type_list_attr())) {
    pb::AttrValue::List& list = *AddAttr(node, arg.type_list_attr()).mutable_list();
    for (const int32_t type : types) list.add_type(ValueType(type));
  }
}

void CheckNode(const pb::OpDef& op, const pb::NodeDef& node, const Types& inputs) try {
  const Attrs attrs = AttrsOf(op, node);
  for (const pb::OpDef::Attr& attr : op.attr()) CheckAttr(op, attr, Required(attrs, attr.name()));
  const Types wanted = TypesOf(op.input_arg(), attrs);
  if (wanted.size() != inputs.size())
    Fail(TF_INVALID_ARGUMENT, "it takes {} inputs, but has {}", wanted.size(), inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (wanted[i] == inputs[i] || wanted[i] == ValueType(inputs[i])) continue;
    Fail(TF_INVALID_ARGUMENT, "input {} must be {}{}, but is {}", i, wanted[i] > kReference ? "a variable of " : "",
         TypeName(wanted[i]), TypeName(inputs[i]));
  }
} catch (const StatusError& error) {
  Fail(error.code, "node '{}' ({}): {}", node.name(), node.op(), error.what());
}

}  // namespace tfmini::c_api

using namespace tfmini::c_api;

TF_Buffer* TF_GetAllOpList() {
  return Guard(nullptr, [] {
    const std::string bytes = tfmini::BuiltInOpList();
    return TF_NewBufferFromString(bytes.data(), bytes.size());
  });
}

int TF_OpIsStateful(const char* op_type, TF_Status* status) {
  return Guard(status, [&] { return BuiltInOp(op_type).is_stateful() ? 1 : 0; });
}
