#include "registry/adapt/references.h"

#include <algorithm>
#include <map>

#include "core/errors.h"
#include "registry/adapt/rewrite.h"
#include "registry/opdefs/check_node.h"
#include "registry/ops/op_records.h"

namespace tfmini {
namespace {

enum class Role : uint8_t {
  kVariable,
  kTable,
  kForward,   // Passes a reference on.
  kUpdate,    // Changes its first input, and passes it on.
  kUseState,  // Takes a reference, and gives values.
};

struct ReferenceOp {
  std::string_view op;
  Role role;
  std::string_view becomes;
  std::string_view on_value = {};  // What it computes once its variable is a mere value.
};

constexpr ReferenceOp kReferenceOps[] = {
    {"Variable", Role::kVariable, "VarHandleOp"},
    {"VariableV2", Role::kVariable, "VarHandleOp"},
    {"RefIdentity", Role::kForward, "Identity"},
    {"RefSwitch", Role::kForward, "Switch"},
    {"RefMerge", Role::kForward, "Merge"},
    {"RefEnter", Role::kForward, "Enter"},
    {"RefExit", Role::kForward, "Exit"},
    {"RefNextIteration", Role::kForward, "NextIteration"},
    {"Assign", Role::kUpdate, "AssignVariableOp", "Identity"},
    {"AssignAdd", Role::kUpdate, "AssignAddVariableOp", "AddV2"},
    {"AssignSub", Role::kUpdate, "AssignSubVariableOp", "Sub"},
    {"ScatterUpdate", Role::kUpdate, "ResourceScatterUpdate", "TensorScatterUpdate"},
    {"ScatterAdd", Role::kUpdate, "ResourceScatterAdd", "TensorScatterAdd"},
    {"ScatterSub", Role::kUpdate, "ResourceScatterSub", "TensorScatterSub"},
    {"ScatterMul", Role::kUpdate, "ResourceScatterMul", "Mul"},
    {"ScatterDiv", Role::kUpdate, "ResourceScatterDiv", "Div"},
    {"ScatterMin", Role::kUpdate, "ResourceScatterMin", "TensorScatterMin"},
    {"ScatterMax", Role::kUpdate, "ResourceScatterMax", "TensorScatterMax"},
    {"ScatterNdUpdate", Role::kUpdate, "ResourceScatterNdUpdate", "TensorScatterUpdate"},
    {"ScatterNdAdd", Role::kUpdate, "ResourceScatterNdAdd", "TensorScatterAdd"},
    {"ScatterNdSub", Role::kUpdate, "ResourceScatterNdSub", "TensorScatterSub"},
    {"ScatterNdMin", Role::kUpdate, "ResourceScatterNdMin", "TensorScatterMin"},
    {"ScatterNdMax", Role::kUpdate, "ResourceScatterNdMax", "TensorScatterMax"},
    {"StridedSliceAssign", Role::kUpdate, "ResourceStridedSliceAssign", "TensorStridedSliceUpdate"},
    {"IsVariableInitialized", Role::kUseState, "VarIsInitializedOp", "Const"},
    {"CountUpTo", Role::kUseState, "ResourceCountUpTo"},
    {"HashTable", Role::kTable, "HashTableV2"},
    {"MutableHashTable", Role::kTable, "MutableHashTableV2"},
    {"MutableHashTableOfTensors", Role::kTable, "MutableHashTableOfTensorsV2"},
    {"MutableDenseHashTable", Role::kTable, "MutableDenseHashTableV2"},
    {"InitializeTable", Role::kUseState, "InitializeTableV2"},
    {"InitializeTableFromTextFile", Role::kUseState, "InitializeTableFromTextFileV2"},
    {"LookupTableFind", Role::kUseState, "LookupTableFindV2"},
    {"LookupTableImport", Role::kUseState, "LookupTableImportV2"},
    {"LookupTableInsert", Role::kUseState, "LookupTableInsertV2"},
    {"LookupTableSize", Role::kUseState, "LookupTableSizeV2"},
    {"LookupTableExport", Role::kUseState, "LookupTableExportV2"},
};

const ReferenceOp* FindReferenceOp(std::string_view op) {
  const auto* found = std::ranges::find(kReferenceOps, op, &ReferenceOp::op);
  return found == std::end(kReferenceOps) ? nullptr : found;
}

// In TensorFlow these hand on a variable's own buffer, so what reads them later sees the updates made in between.
// The first value of a loop variable is read before the loop, since the later ones are values.
bool SharesBuffer(const Node& node) {
  return node.op == op::kIdentity || node.op == op::kSwitch || IsInvariantEnter(node);
}

class Rewriter {
 public:
  Rewriter(Graph& graph, const AdaptContext& context) : graph_(graph), context_(context) {}

  void Run() {
    const std::vector<Edge> roots = UnconditionalRoots();
    const NodeId count = graph_.size();
    for (NodeId id = 0; id < count; ++id) {
      const ReferenceOp* rule = FindReferenceOp(graph_[id].op.name());
      if (rule == nullptr && held_.empty()) continue;
      const std::string label = graph_[id].Label();
      try {
        Rewrite(id, rule);
      } catch (...) {
        RethrowWithContext(label);
      }
    }
    RequireEvenMerges();
    // A fetched variable shows its value at the end of the run.
    for (Edge& fetch : graph_.fetches) {
      if (IsReference(fetch)) fetch = Read(fetch, graph_[fetch.node].name, roots);
    }
    graph_.Prune();
  }

 private:
  bool IsReference(Edge edge) const { return held_.contains(edge.node) && graph_.TypeOf(edge) == DType::kResource; }

  void RequireEvenMerges() const {
    for (NodeId id = 0; id < graph_.size(); ++id) {
      const Node& node = graph_[id];
      const auto differs = [&](Edge input) { return IsReference(input) != IsReference({id, 0}); };
      if (node.op == op::kMerge && std::ranges::any_of(node.inputs, differs)) {
        Fail(ErrorCode::kUnsupported, "{}: a loop variable cannot be a reference in some rounds and a value in others",
             node.Label());
      }
    }
  }

  // The fetches and targets that have no Switch above them, so that waiting for them cannot make a node dead.
  std::vector<Edge> UnconditionalRoots() const {
    std::vector<bool> conditional(graph_.size());
    const auto is_conditional = [&conditional](Edge edge) { return conditional[edge.node]; };
    for (NodeId id = 0; id < graph_.size(); ++id) {
      const Node& node = graph_[id];
      conditional[id] = node.op.name().find("Switch") != std::string::npos ||
                        std::ranges::any_of(node.inputs, is_conditional) ||
                        std::ranges::any_of(node.after, is_conditional);
    }
    std::vector<Edge> roots = graph_.targets;
    roots.insert(roots.end(), graph_.fetches.begin(), graph_.fetches.end());
    std::erase_if(roots, is_conditional);
    return roots;
  }

  Edge Read(Edge reference, const std::string& reader, std::vector<Edge> after) {
    const DType dtype = held_.at(reference.node);
    if (dtype == DType::kResource) Fail(ErrorCode::kUnsupported, "a table's handle cannot be used as a value");
    const std::string name = fmt::format("{}/read_{}", reader, graph_.size());
    return {AddCheckedNode(graph_, context_.ops, name, "ReadVariableOp", {reference}, {{"dtype", Attr::Type(dtype)}},
                           std::move(after)),
            0};
  }

  // A variable is read when its reader is about to run, as in TensorFlow.
  void ReadInputs(Node& node, size_t first) {
    std::vector<Edge> after;
    bool gathered = node.op == op::kMerge;
    for (size_t i = first; i < node.inputs.size(); ++i) {
      if (!IsReference(node.inputs[i])) continue;
      if (!std::exchange(gathered, true)) {
        std::vector<Edge> before = node.after;
        before.insert(before.end(), node.inputs.begin(), node.inputs.end());
        const NodeId ready =
            AddCheckedNode(graph_, context_.ops, node.name + "/ready", "NoOp", {}, {}, std::move(before));
        after = {{ready, Edge::kNodeItself}};
      }
      node.inputs[i] = Read(node.inputs[i], node.name, after);
    }
  }

  // Keeps the attrs that the new op has too.
  void Become(Node& node, std::string_view op) {
    if (const Attr* type = node.attrs.Find("T"); type != nullptr && !node.attrs.Has("dtype")) {
      node.attrs.Set("dtype", Attr(*type));
    }
    node.op = OpNamed(op);
    Notes unheard;
    CheckNode(node, graph_.InputTypes(node), context_.ops, unheard);
  }

  void Forward(NodeId id, std::string_view op) {
    Node& node = graph_[id];
    held_[id] = held_.at(node.inputs[0].node);
    node.op = OpNamed(op);
    node.attrs.Set("T", Attr::Type(DType::kResource));
    std::fill_n(node.types.begin(), op == "Switch" ? 2 : 1, DType::kResource);
  }

  // A loop's back edge, which is not rewritten yet, does not count.
  bool HasValueInput(NodeId id) const {
    return std::ranges::any_of(graph_[id].inputs, [&](Edge input) { return input.node < id && !IsReference(input); });
  }

  void Rewrite(NodeId id, const ReferenceOp* rule) {
    Node& node = graph_[id];
    const bool has_reference = !node.inputs.empty() && IsReference(node.inputs[0]);
    if (rule == nullptr) {
      const bool forwards = has_reference && SharesBuffer(node);
      ReadInputs(node, forwards ? 1 : 0);
      if (forwards) Forward(id, std::string(node.op.name()));
      return;
    }
    const bool creates = rule->role == Role::kVariable || rule->role == Role::kTable;
    if (rule->role != Role::kForward) ReadInputs(node, creates ? 0 : 1);
    const bool on_value = !creates && !has_reference && rule->role != Role::kForward;
    context_.notes.Adapted(node.op.name(), node.name,
                           on_value ? "its variable is frozen or fed, so it only computes a value"
                                    : fmt::format("runs as {}", rule->becomes));
    if (on_value) return RewriteOnValue(node, *rule);
    switch (rule->role) {
      case Role::kVariable:
        held_[id] = node.types[0];
        if (node.attrs.GetShape("shape") == Shape()) node.attrs.Set("shape", Attr::OfShape(std::nullopt));
        return Become(node, rule->becomes);
      case Role::kTable:
        held_[id] = DType::kResource;
        return Become(node, rule->becomes);
      case Role::kForward:
        if (rule->becomes == "Switch") ReadInputs(node, 1);
        node.op = OpNamed(rule->becomes);
        if (node.op == op::kMerge && HasValueInput(id)) return ReadInputs(node, 0);
        if (has_reference) Forward(id, rule->becomes);
        return;
      case Role::kUseState:
        return Become(node, rule->becomes);
      case Role::kUpdate:
        Node update = node;
        update.name += "/update";
        Become(update, rule->becomes);
        node.inputs.resize(1);
        node.after = {{graph_.Add(std::move(update)), Edge::kNodeItself}};
        node.attrs = {};
        node.stateful = false;
        return Forward(id, "Identity");
    }
  }

  void RewriteOnValue(Node& node, const ReferenceOp& rule) {
    if (rule.on_value.empty()) {
      Fail(ErrorCode::kUnsupported, "its input '{}' is a value, not a variable or a table; feed '{}' instead",
           graph_[node.inputs[0].node].name, node.name);
    }
    if (rule.on_value == "Identity" || rule.on_value == "Const") {
      node.after.push_back(node.inputs[0]);
      node.inputs.erase(node.inputs.begin());
    }
    if (rule.on_value == "Const") {
      node.attrs = {{"dtype", Attr::Type(DType::kBool)},
                    {"value", Attr::OfTensor(StoredTensor::Of(Tensor::Scalar(true)))}};
    }
    if (rule.op.starts_with("Scatter") && !rule.op.starts_with("ScatterNd")) ArrangeRowUpdates(node, rule.on_value);
    Become(node, rule.on_value);
  }

  // From the inputs of a Scatter op, whose indices are rows and whose update may be a scalar, to those of `op`.
  void ArrangeRowUpdates(Node& node, std::string_view op) {
    const auto add = [&](std::string_view helper, std::vector<Edge> inputs) {
      return Edge{AddCheckedNode(graph_, context_.ops, fmt::format("{}/{}_{}", node.name, helper, graph_.size()),
                                 helper, std::move(inputs)),
                  0};
    };
    const auto number = [&](int32_t value) {
      return graph_.AddConst(fmt::format("{}/Const_{}", node.name, graph_.size()), Tensor::Scalar(value),
                             {node.inputs[1]});
    };
    const Edge value = node.inputs[0];
    const Edge rows = node.inputs[1];
    const Edge updates =
        add("BroadcastTo", {node.inputs[2], add("Shape", {add("GatherV2", {value, rows, number(0)})})});
    if (op.starts_with("Tensor")) {
      node.inputs = {value, add("ExpandDims", {rows, number(-1)}), updates};
    } else {
      node.inputs = {value, add("UnsortedSegmentProd",
                                {updates, rows, add("GatherV2", {add("Shape", {value}), number(0), number(0)})})};
    }
  }

  Graph& graph_;
  const AdaptContext& context_;
  std::map<NodeId, DType> held_;  // For each node that gives a reference: the variable's type, or resource.
};

}  // namespace

void AdaptReferences(Graph& graph, const AdaptContext& context) {
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (FindReferenceOp(graph[id].op.name()) != nullptr) return Rewriter(graph, context).Run();
  }
}

std::string ReferenceOpBecomes(std::string_view op) {
  const ReferenceOp* rule = FindReferenceOp(op);
  return rule == nullptr ? "" : std::string(rule->becomes);
}

}  // namespace tfmini
