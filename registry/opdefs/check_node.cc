#include "registry/opdefs/check_node.h"

#include <algorithm>

#include "core/errors.h"
#include "registry/opdefs/complete_attrs.h"

namespace tfmini {
namespace {

// An op list may give an output a type attr where the kernels write one fixed type.
void RequireServedTypes(const AttrMap& attrs, const OpMatch& match) {
  for (size_t i = 0; i < match.served->outputs.size(); ++i) {
    const ArgDef& served = match.served->outputs[i];
    const AttrDef* listed = match.merged->FindAttr(match.merged->outputs[i].type_attr);
    if (listed == nullptr || !served.type_attr.empty()) continue;
    const Attr fixed = Attr::Type(served.type);
    const Attr* given = attrs.Find(listed->name);
    const Attr value = given != nullptr ? *given : listed->default_value.value_or(fixed);
    if (value != fixed) {
      Fail(ErrorCode::kUnsupported, "attr '{}' is {}, but tfmini gives output '{}' only as {}", listed->name,
           value.ToString(), served.name, served.type);
    }
  }
}

// Such an attr needs no warning, since the types of the inputs and outputs are checked themselves.
bool TypesAnArgument(const OpDef& def, const std::string& attr) {
  return std::ranges::count(def.inputs, attr, &ArgDef::type_attr) > 0 ||
         std::ranges::count(def.outputs, attr, &ArgDef::type_attr) > 0;
}

void WarnOfIgnoredAttr(const Node& node, const AttrMap::Entry& entry, const OpMatch& match, Notes& notes) {
  const auto& [name, value] = entry;
  const AttrDef* listed = match.merged->FindAttr(name);
  if (listed == nullptr) {
    if (!name.starts_with('_'))
      notes.Warn(node.op.name(), node.name, fmt::format("unknown attr '{}' is ignored", name));
  } else if (!TypesAnArgument(*match.merged, name) && listed->default_value != value) {
    notes.Warn(node.op.name(), node.name,
               fmt::format("attr '{}' is ignored: an op list has it, but no kernel does", name));
  }
}

template <class Notice>
void DropOtherAttrs(const OpDef& def, AttrMap& attrs, const Notice& notice) {
  const auto is_known = [&def](const AttrMap::Entry& entry) { return def.FindAttr(entry.first) != nullptr; };
  if (std::ranges::all_of(attrs, is_known)) return;
  for (const AttrMap::Entry& entry : attrs) {
    if (!is_known(entry)) notice(entry);
  }
  AttrMap kept;
  for (AttrMap::Entry& entry : attrs) {
    if (is_known(entry)) kept.Set(entry.first, std::move(entry.second));
  }
  attrs = std::move(kept);
}

void Complete(Node& node, const OpDef& def, const std::vector<DType>& input_types) {
  const bool is_const = node.op == op::kConst;
  if (is_const && !node.attrs.Has("dtype")) node.attrs.Set("dtype", Attr::Type(node.attrs.GetTensor("value").dtype));
  CompleteAttrs(def, input_types, node.attrs);
  node.types = ArgTypes(def.outputs, node.attrs);
  node.stateful = def.stateful;
  if (const auto untyped = std::ranges::find(node.types, DType::kInvalid); untyped != node.types.end()) {
    Fail(ErrorCode::kInvalidModel, "output {} has no type", untyped - node.types.begin());
  }
  if (!is_const) return;
  Tensor value = node.attrs.GetTensor("value").Expand();
  if (value.dtype() != node.types[0]) {
    Fail(ErrorCode::kInvalidModel, "attr 'dtype' is {}, but the value has type {}", node.types[0], value.dtype());
  }
  node.value = std::move(value);
}

}  // namespace

void CheckNode(Node& node, const std::vector<DType>& input_types, const OpRegistry& ops, Notes& notes) {
  const OpMatch match = ops.Match(node.op.name(), node.attrs, input_types);
  if (match.merged == nullptr) {
    Fail(ErrorCode::kUnsupported,
         "op {} is unknown; feed the node's output, or give the op's OpDef (LoadOptions::op_lists) and "
         "its kernel (LoadOptions::plugins)",
         node.op);
  }
  if (match.served == nullptr) {
    Fail(ErrorCode::kUnsupported,
         "the node fits a signature of {} that only an op list has, and no kernel; feed the node's output", node.op);
  }
  RequireServedTypes(node.attrs, match);
  DropOtherAttrs(*match.served, node.attrs,
                 [&](const AttrMap::Entry& entry) { WarnOfIgnoredAttr(node, entry, match, notes); });
  Complete(node, *match.served, input_types);
}

void CheckOwnNode(Node& node, const std::vector<DType>& input_types, const OpRegistry& ops) {
  const OpDef* def = ops.BuiltIn(node.op.name());
  if (def == nullptr) def = ops.Find(node.op.name(), node.attrs, input_types);
  if (def == nullptr) Fail(ErrorCode::kInternal, "op {} has no OpDef", node.op);
  DropOtherAttrs(*def, node.attrs, [](const AttrMap::Entry& /*entry*/) {});
  Complete(node, *def, input_types);
}

}  // namespace tfmini
