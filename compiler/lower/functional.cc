#include "compiler/lower/functional.h"

#include <algorithm>

#include "compiler/lower/instantiate.h"
#include "core/errors.h"
#include "core/work.h"
#include "registry/opdefs/check_node.h"
#include "registry/ops/ids.h"
#include "registry/ops/op_records.h"

namespace tfmini {
namespace {

enum class Construct : uint8_t { kCall, kIf, kCase, kWhile, kIdentityN };

constexpr std::pair<OpId, Construct> kConstructs[] = {
    {op::kBatchFunction, Construct::kCall},
    {op::kPartitionedCall, Construct::kCall},
    {op::kStatefulPartitionedCall, Construct::kCall},
    {op::kIf, Construct::kIf},
    {op::kStatelessIf, Construct::kIf},
    {op::kCase, Construct::kCase},
    {op::kStatelessCase, Construct::kCase},
    {op::kWhile, Construct::kWhile},
    {op::kStatelessWhile, Construct::kWhile},
    {op::kIdentityN, Construct::kIdentityN},
};

Edge Itself(Edge edge) { return {edge.node, Edge::kNodeItself}; }

// Whether a loop body returns its argument `i` untouched.
bool PassesThrough(const FunctionDef& body, const NodeIndex& index, size_t i) {
  const OpDef& signature = body.signature;
  if (i >= signature.inputs.size() || signature.inputs.size() != signature.outputs.size()) return false;
  // After a list, an argument's position is no longer that of its value.
  const auto is_list = [](const ArgDef& arg) { return !arg.number_attr.empty() || !arg.type_list_attr.empty(); };
  if (std::ranges::any_of(signature.inputs, is_list) || std::ranges::any_of(signature.outputs, is_list)) return false;
  const auto result = body.results.find(signature.outputs[i].name);
  if (result == body.results.end()) return false;
  std::string_view tensor = result->second;
  for (int hop = 0; hop < 8 && tensor != signature.inputs[i].name; ++hop) {
    const std::optional<int32_t> position = index.Find(tensor.substr(0, tensor.find(':')));
    if (!position || OpNamed(body.nodes[*position].op) != op::kIdentity || body.nodes[*position].inputs.size() != 1)
      return false;
    tensor = body.nodes[*position].inputs[0];
  }
  return tensor == signature.inputs[i].name;
}

// The node that is lowered stays as a NoOp, for those that have it as a control input.
class Lowering {
 public:
  Lowering(Graph& graph, const GraphDef& source, const OpRegistry& ops, Notes& notes)
      : graph_(graph), source_(source), ops_(ops), notes_(notes) {}

  void Run() {
    for (id_ = 0; id_ < graph_.size(); ++id_) {
      Node& node = graph_[id_];
      const auto* construct = std::ranges::find_if(kConstructs, [&](const auto& row) { return node.op == row.first; });
      const bool is_function = source_.functions.contains(node.op.name());
      if (!is_function && construct == std::end(kConstructs)) continue;
      origins_.resize(graph_.size());
      try {
        if (is_function || construct->second != Construct::kIdentityN) {
          notes_.Adapted(is_function ? "a function" : node.op.name(), node.name, "its functions are inlined");
        }
        const Edge done = is_function ? LowerCall({std::string(node.op.name()), std::make_shared<AttrMap>(node.attrs)})
                                      : LowerConstruct(construct->second);
        node = {.name = node.name, .op = OpOf(op::kNoOp), .after = {done}};
      } catch (...) {
        RethrowWithContext(node.Label());
      }
    }
  }

 private:
  // Where an inlined node came from.
  struct Origin {
    const FunctionDef* function = nullptr;
    NodeId caller = -1;
  };

  const Node& node() const { return graph_[id_]; }

  Edge LowerConstruct(Construct construct) {
    if (construct == Construct::kIdentityN) return LowerIdentityN();
    CheckNode(graph_[id_], std::vector<DType>(node().inputs.size(), DType::kInvalid), ops_, notes_);
    const AttrMap& attrs = node().attrs;
    if (construct == Construct::kCall) return LowerCall(attrs.Function("f"));
    if (construct == Construct::kWhile) return LowerWhile();
    if (construct == Construct::kCase) return LowerBranches(op::kIdentity, op::kSwitchN, attrs.Functions("branches"));
    return LowerBranches(op::kToBool, op::kSwitch, {attrs.Function("else_branch"), attrs.Function("then_branch")});
  }

  Edge Add(std::string_view role, OpId op, std::vector<Edge> inputs, std::vector<Edge> after = {}, AttrMap attrs = {}) {
    return {graph_.Add({.name = fmt::format("{}/{}", node().name, role),
                        .op = OpOf(op),
                        .inputs = std::move(inputs),
                        .after = std::move(after),
                        .attrs = std::move(attrs)}),
            0};
  }

  Edge Token(std::string_view role, Edge after) {
    return graph_.AddConst(fmt::format("{}/{}", node().name, role), Tensor::Scalar(true), {after});
  }

  Edge After(std::string_view role, Edge value, Edge after) { return Add(role, op::kIdentity, {value}, {after}); }

  // Runs once the node could: it is dead if any input is.
  Edge Start() {
    std::vector<Edge> after = node().after;
    after.insert(after.end(), node().inputs.begin(), node().inputs.end());
    return Itself(Add("start", op::kNoOp, {}, std::move(after)));
  }

  void SetOutput(size_t port, Edge value) {
    const Edge output{id_, static_cast<int32_t>(port)};
    graph_.Redirect(output, value);
  }

  std::pair<const FunctionDef&, const NodeIndex&> Find(const std::string& name) {
    const auto found = source_.functions.find(name);
    if (found == source_.functions.end()) Fail(ErrorCode::kInvalidModel, "the graph has no function '{}'", name);
    return {found->second, indexes_.try_emplace(&found->second, found->second.nodes).first->second};
  }

  // Each result waits for `done`, which stands for all of the function's effects.
  struct Inlined {
    std::vector<Edge> results;
    Edge done;
  };

  Inlined Inline(const FunctionAttr& callee, std::string_view role, std::vector<Edge> arguments, Edge pivot) {
    const auto [function, index] = Find(callee.name);
    uint64_t depth = 1;
    for (Origin origin = origins_[id_]; origin.function != nullptr; origin = origins_[origin.caller]) {
      if (origin.function == &function) {
        Fail(ErrorCode::kUnsupported, "function '{}' calls itself, and recursion is not supported", callee.name);
      }
      ++depth;
    }
    if (depth > CurrentLimits().call_depth) {
      FailPastLimit(&Limits::call_depth, fmt::format("calling '{}' at a depth of {}", callee.name, depth));
    }
    CheckStop();
    const AttrMap none;
    const FunctionCall call{function,
                            index,
                            callee.attrs ? *callee.attrs : none,
                            fmt::format("{}/{}", node().name, role),
                            std::move(arguments),
                            pivot};
    FunctionBody body = InstantiateFunction(source_, ops_, call, graph_);
    if (std::cmp_greater(graph_.size(), CurrentLimits().nodes)) {
      FailPastLimit(&Limits::nodes, fmt::format("with '{}' inlined, the number of nodes", callee.name));
    }
    origins_.resize(graph_.size(), {&function, id_});
    body.effects.push_back(pivot);
    Inlined inlined{{}, Itself(Add(fmt::format("{}done", role), op::kNoOp, {}, std::move(body.effects)))};
    for (const Edge result : body.results) {
      inlined.results.push_back(After(fmt::format("{}result_{}", role, inlined.results.size()), result, inlined.done));
    }
    return inlined;
  }

  static void RequireResults(const Inlined& inlined, const FunctionAttr& callee, size_t count) {
    if (inlined.results.size() != count) {
      Fail(ErrorCode::kInvalidModel, "function '{}' must return {} values, but returns {}", callee.name, count,
           inlined.results.size());
    }
  }

  std::vector<Edge> InputsAfter(Edge start) {
    std::vector<Edge> values;
    for (const Edge input : node().inputs)
      values.push_back(After(fmt::format("input_{}", values.size()), input, start));
    return values;
  }

  Edge LowerIdentityN() {
    const Edge start = Start();
    const std::vector<Edge> values = InputsAfter(start);
    for (size_t i = 0; i < values.size(); ++i) SetOutput(i, values[i]);
    return start;
  }

  Edge LowerCall(const FunctionAttr& callee) {
    const Edge start = Start();
    const Inlined body = Inline(callee, "", InputsAfter(start), start);
    for (size_t i = 0; i < body.results.size(); ++i) SetOutput(i, body.results[i]);
    return body.done;
  }

  Edge LowerBranches(OpId selector_op, OpId switch_op, const std::vector<FunctionAttr>& branches) {
    const Edge selector = Add("selector", selector_op, {node().inputs.at(0)}, {Start()});
    AttrMap switch_attrs;
    if (switch_op == op::kSwitchN) switch_attrs.Set("num_outs", Attr::Int(static_cast<int64_t>(branches.size())));
    std::vector<NodeId> switches;
    for (size_t i = 0; i < node().inputs.size(); ++i) {
      const Edge data = i == 0 ? selector : node().inputs[i];
      switches.push_back(Add(fmt::format("switch_{}", i), switch_op, {data, selector}, {}, switch_attrs).node);
    }
    const size_t outputs = node().types.size();
    std::vector<std::vector<Edge>> merged(outputs + 1);
    for (int32_t branch = 0; branch < std::ssize(branches); ++branch) {
      std::vector<Edge> arguments;
      for (size_t i = 1; i < switches.size(); ++i) arguments.push_back({switches[i], branch});
      const std::string role = fmt::format("branch_{}/", branch);
      const Inlined body = Inline(branches[branch], role, std::move(arguments), {switches[0], branch});
      RequireResults(body, branches[branch], outputs);
      for (size_t i = 0; i < outputs; ++i) merged[i].push_back(body.results[i]);
      merged.back().push_back(Token(role + "taken", body.done));
    }
    for (size_t i = 0; i < outputs; ++i) SetOutput(i, Add(fmt::format("merge_{}", i), op::kMerge, merged[i]));
    return Add("merge", op::kMerge, merged.back());
  }

  Edge LowerWhile() {
    const FunctionAttr& cond = node().attrs.Function("cond");
    const FunctionAttr& body = node().attrs.Function("body");
    const auto [body_def, body_index] = Find(body.name);
    const Edge start = Start();
    const auto enter = [&](size_t i, Edge value, bool is_constant) {
      return Add(fmt::format("enter_{}", i), op::kEnter, {value}, {start},
                 {{"frame_name", Attr::String(fmt::format("{}#{}", node().name, id_))},
                  {"is_constant", Attr::Bool(is_constant)}});
    };
    // The first value always goes round the loop, as the pivot; the others only if the body changes them.
    const size_t count = node().inputs.size();
    std::vector<Edge> values = node().inputs;
    if (values.empty()) values.push_back(Token("token", start));
    std::vector<bool> varies(values.size());
    std::vector<Edge> inside;
    for (size_t i = 0; i < values.size(); ++i) {
      varies[i] = i == 0 || !PassesThrough(body_def, body_index, i);
      const Edge entered = enter(i, values[i], !varies[i]);
      inside.push_back(varies[i] ? Add(fmt::format("merge_{}", i), op::kMerge, {entered}) : entered);
    }
    const Inlined test = Inline(cond, "cond/", {inside.data(), inside.data() + count}, inside[0]);
    RequireResults(test, cond, 1);
    const Edge go_on = Add("loop_cond", op::kLoopCond, {Add("to_bool", op::kToBool, test.results)});

    std::vector<Edge> arguments;
    std::vector<Edge> exits;
    for (size_t i = 0; i < values.size(); ++i) {
      if (varies[i]) {
        const NodeId fork = Add(fmt::format("switch_{}", i), op::kSwitch, {inside[i], go_on}).node;
        arguments.push_back({fork, 1});
        exits.push_back(Add(fmt::format("exit_{}", i), op::kExit, {{fork, 0}}));
      } else {
        arguments.push_back(After(fmt::format("invariant_{}", i), inside[i], arguments[0]));
        exits.push_back(After(fmt::format("exit_{}", i), values[i], exits[0]));
      }
    }
    Inlined step = Inline(body, "body/", {arguments.data(), arguments.data() + count}, arguments[0]);
    RequireResults(step, body, count);
    if (count == 0) step.results.push_back(Token("next_token", step.done));
    for (size_t i = 0; i < values.size(); ++i) {
      if (!varies[i]) continue;
      const Edge next = Add(fmt::format("next_{}", i), op::kNextIteration, {step.results[i]});
      graph_[inside[i].node].inputs.push_back(next);
    }
    for (size_t i = 0; i < count; ++i) SetOutput(i, exits[i]);
    return exits[0];
  }

  Graph& graph_;
  const GraphDef& source_;
  const OpRegistry& ops_;
  Notes& notes_;
  NodeId id_ = 0;
  std::vector<Origin> origins_;
  std::map<const FunctionDef*, NodeIndex> indexes_;
};

}  // namespace

void LowerFunctionalOps(Graph& graph, const GraphDef& source, const OpRegistry& ops, Notes& notes) {
  Lowering(graph, source, ops, notes).Run();
}

}  // namespace tfmini
