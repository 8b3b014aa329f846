// What an op's signature says about a node.
#pragma once

#include <span>
#include <vector>

#include "tf_c_api/status.h"

namespace tfmini::c_api {

using Args = google::protobuf::RepeatedPtrField<pb::OpDef::Arg>;
using Types = std::vector<int32_t>;
using Attrs = std::map<std::string_view, const pb::AttrValue*>;

// The type of a reference is that of its value plus this.
inline constexpr int32_t kReference = 100;
inline int32_t ValueType(int32_t type) { return type > kReference ? type - kReference : type; }
std::string TypeName(int32_t type);

// Throws TF_NOT_FOUND.
const pb::OpDef& BuiltInOp(const std::string& name);

// The node's attrs and the op's defaults. They point into both.
Attrs AttrsOf(const pb::OpDef& op, const pb::NodeDef& node);
// Null if the node has none of this name.
pb::AttrValue* FindAttr(pb::NodeDef& node, std::string_view name);
pb::AttrValue& AddAttr(pb::NodeDef& node, std::string_view name);
// Throws unless the op has it.
TF_AttrType AttrTypeOf(const pb::OpDef& op, std::string_view name, bool& is_list);

inline bool IsList(const pb::OpDef::Arg& arg) { return !arg.number_attr().empty() || !arg.type_list_attr().empty(); }
// These throw if the attrs do not tell.
Types TypesOf(const pb::OpDef::Arg& arg, const Attrs& attrs);
Types TypesOf(const Args& args, const Attrs& attrs);
int LengthOf(const Args& args, std::string_view name, const Attrs& attrs);

// Gives the node those attrs that it lacks, and that follow from the types of one argument's tensors.
void InferAttrs(const pb::OpDef::Arg& arg, std::span<const int32_t> types, pb::NodeDef& node);
// Throws unless the node has the op's attrs, each of its kind, and inputs of these types.
void CheckNode(const pb::OpDef& op, const pb::NodeDef& node, const Types& inputs);

}  // namespace tfmini::c_api
