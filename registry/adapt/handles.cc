// The first two families of TensorArray, and the first of Stack, whose handles are strings and not resources.
#include <algorithm>

#include "registry/adapt/rewrite.h"
#include "registry/ops/op_records.h"

namespace tfmini {
namespace {

// The first family's name; the second appends "V2".
constexpr std::pair<const char*, const char*> kTensorArrayOps[] = {
    {"TensorArray", "TensorArrayV3"},
    {"TensorArrayClose", "TensorArrayCloseV3"},
    {"TensorArrayConcat", "TensorArrayConcatV3"},
    {"TensorArrayGather", "TensorArrayGatherV3"},
    {"TensorArrayGrad", "TensorArrayGradV3"},
    {"TensorArrayRead", "TensorArrayReadV3"},
    {"TensorArrayScatter", "TensorArrayScatterV3"},
    {"TensorArraySize", "TensorArraySizeV3"},
    {"TensorArraySplit", "TensorArraySplitV3"},
    {"TensorArrayWrite", "TensorArrayWriteV3"},
};

Edge CountTo(Rewrite& r, Edge count) { return r.Add("Range", {r.Int(0), count, r.Int(1)}); }

void Pack(Rewrite& r) {
  const Edge indices = CountTo(r, r.Add("TensorArraySizeV3", r.inputs(0, 2)));
  r.Become("TensorArrayGatherV3", {r.input(0), indices, r.input(1)}, r.attrs());
}

void Unpack(Rewrite& r) {
  const Edge rows = r.Add("GatherV2", {r.Add("Shape", {r.input(1)}), r.Int(0), r.Int(0)});
  r.Become("TensorArrayScatterV3", {r.input(0), CountTo(r, rows), r.input(1), r.input(2)});
}

// A node that passes a handle on takes its new type. It is not checked here, since a Merge comes before its back edge.
void PassHandleOn(Rewrite& r) {
  Node& node = r.node();
  if (node.types[0] != DType::kString || std::ranges::count(r.graph().InputTypes(node), DType::kResource) == 0) return;
  node.attrs.Set("T", Attr::Type(DType::kResource));
  for (DType& type : node.types) type = type == DType::kString ? DType::kResource : type;
  if (node.op.name().starts_with("Ref")) node.op = OpNamed(node.op.name().substr(3));
  r.Note("carries a resource in place of a string handle");
}

}  // namespace

bool MakesStringHandle(std::string_view op) { return op == "TensorArray" || op == "TensorArrayV2" || op == "Stack"; }

void AddStringHandles(Adaptations& table) {
  const auto renamed = [](const char* current) {
    return Adaptation{[current](Rewrite& r) { r.Rename(current); }, {current}};
  };
  for (const auto& [op, current] : kTensorArrayOps) table[op] = table[std::string(op) + "V2"] = renamed(current);
  table["TensorArrayPack"] = {Pack, {"TensorArrayGatherV3"}};
  table["TensorArrayUnpack"] = {Unpack, {"TensorArrayScatterV3"}};

  table["Stack"] = {[](Rewrite& r) { r.Become("StackV2", {r.Int(-1)}, r.attrs()); }, {"StackV2"}};
  table["StackClose"] = renamed("StackCloseV2");
  table["StackPop"] = renamed("StackPopV2");
  table["StackPush"] = renamed("StackPushV2");

  for (const std::string op : {"Enter", "Exit", "Identity", "Merge", "NextIteration", "Switch"}) {
    table[op].apply = table["Ref" + op].apply = PassHandleOn;
  }
}

}  // namespace tfmini
