#include "compiler/lower/functional.h"

#include <algorithm>

#include "compiler/lower/instantiate.h"
#include "core/errors.h"
#include "core/work.h"
#include "registry/opdefs/check_node.h"
#include "registry/ops/file_roles.h"
#include "registry/ops/ids.h"
#include "registry/ops/op_records.h"

namespace tfmini {
namespace {

enum class Construct : uint8_t { kCall, kIf, kCase, kWhile, kIdentityN, kModule, kEngine };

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
    {op::kXlaIf, Construct::kIf},
    {op::kXlaWhile, Construct::kWhile},
    {op::kXlaOptimizationBarrier, Construct::kIdentityN},
    {op::kXlaCallModule, Construct::kModule},
    {op::kTRTEngineOp, Construct::kEngine},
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

bool HasOldControlFlow(const GraphDef& graph) {
  bool found = false;
  ForEachNode(graph, [&found](const NodeDef& node, const std::string& /*prefix*/) {
    found |= HasRole(node.op, FileRole::kEntersLoop) || HasRole(node.op, FileRole::kBranches);
  });
  return found;
}

// A TensorRT engine keeps the nodes that it was made from as a function. TensorFlow 1 names that by a string.
FunctionAttr SegmentOf(const AttrMap& attrs) {
  if (attrs.Has("segment_func") && !attrs.Function("segment_func").name.empty()) return attrs.Function("segment_func");
  if (attrs.Has("segment_funcdef_name") && !attrs.String("segment_funcdef_name").empty())
    return {attrs.String("segment_funcdef_name")};
  Fail(ErrorCode::kUnsupported,
       "it holds only a TensorRT engine, without the nodes that it replaced; run the graph that it was converted from");
}

// The node that is lowered stays as a NoOp, for those that have it as a control input.
class Lowering {
 public:
  Lowering(Graph& graph, const Source& source, const std::set<std::string>& wanted, Notes& notes)
      : graph_(graph),
        source_(source),
        wanted_(wanted),
        notes_(notes),
        calls_await_inputs_(wanted.empty() || HasOldControlFlow(source.graph())) {}

  std::vector<Edge> Run() {
    for (id_ = 0; id_ < graph_.size(); ++id_) {
      Node& node = graph_[id_];
      const auto* construct = std::ranges::find_if(kConstructs, [&](const auto& row) { return node.op == row.first; });
      const bool is_function = source_.graph().functions.contains(node.op.name());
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
    std::vector<Edge> guards(graph_.size());
    std::ranges::transform(origins_, guards.begin(),
                           [](const Origin& origin) { return origin.is_guarded ? origin.pivot : Edge(); });
    return guards;
  }

 private:
  // Where an inlined node came from.
  struct Origin {
    const FunctionDef* function = nullptr;
    NodeId caller = -1;
    size_t prefix_length = 0;
    Edge pivot = {};
    bool is_guarded = false;  // By a branch or a loop.
  };

  const Node& node() const { return graph_[id_]; }

  Edge LowerConstruct(Construct construct) {
    if (construct == Construct::kIdentityN) return LowerIdentityN();
    const AttrMap& attrs = node().attrs;
    if (construct == Construct::kEngine) return LowerCall(SegmentOf(attrs));
    CheckNode(graph_[id_], std::vector<DType>(node().inputs.size(), DType::kInvalid), source_.ops(), notes_);
    if (construct == Construct::kModule) return LowerCall({source_.functions().OfModule(PlaceInFile(), attrs)});
    if (construct == Construct::kCall) return LowerCall(attrs.Function("f"));
    if (construct == Construct::kWhile) return LowerWhile();
    if (construct == Construct::kCase) return LowerBranches(op::kIdentity, op::kSwitchN, attrs.Functions("branches"));
    return LowerBranches(op::kToBool, op::kSwitch, {attrs.Function("else_branch"), attrs.Function("then_branch")});
  }

  std::string PlaceInFile() const {
    const Origin& origin = origins_[id_];
    if (origin.function == nullptr) return node().name;
    return fmt::format("{} in {}", node().name.substr(origin.prefix_length), origin.function->signature.name);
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

  // Runs once the node could: it is dead if any input is. Where only this lowering's branches and loops can make one
  // dead, their pivot does as well, and then a run that feeds or fetches inside a call needs only the inputs that it
  // reads.
  Edge Start() {
    std::vector<Edge> after = node().after;
    if (calls_await_inputs_) {
      after.insert(after.end(), node().inputs.begin(), node().inputs.end());
    } else if (origins_[id_].function != nullptr) {
      after.push_back(origins_[id_].pivot);
    }
    return Itself(Add("start", op::kNoOp, {}, std::move(after)));
  }

  void SetOutput(size_t port, Edge value) {
    const Edge output{id_, static_cast<int32_t>(port)};
    graph_.Redirect(output, value);
  }

  // Each result waits for `done`, which stands for all of the function's effects.
  struct Inlined {
    std::vector<Edge> results;
    Edge done;
  };

  Inlined Inline(const FunctionAttr& callee, std::string_view role, std::vector<Edge> arguments, Edge pivot) {
    const auto& [function, index] = source_.functions().Find(callee.name);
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
    const std::string prefix = fmt::format("{}/{}", node().name, role);
    const auto wanted = wanted_.lower_bound(prefix);
    const FunctionCall call{function,
                            index,
                            callee.attrs ? *callee.attrs : none,
                            prefix,
                            std::move(arguments),
                            pivot,
                            wanted != wanted_.end() && wanted->starts_with(prefix)};
    origins_.resize(graph_.size(), Origin(origins_[id_]));
    FunctionBody body = InstantiateFunction(source_.graph(), source_.ops(), call, graph_);
    if (std::cmp_greater(graph_.size(), CurrentLimits().nodes)) {
      FailPastLimit(&Limits::nodes, fmt::format("with '{}' inlined, the number of nodes", callee.name));
    }
    origins_.resize(graph_.size(), {&function, id_, prefix.size(), pivot, !role.empty() || origins_[id_].is_guarded});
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
    const Functions::Entry& body_entry = source_.functions().Find(body.name);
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
      varies[i] = i == 0 || !PassesThrough(body_entry.def, body_entry.index, i);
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
  const Source& source_;
  const std::set<std::string>& wanted_;
  Notes& notes_;
  bool calls_await_inputs_;
  NodeId id_ = 0;
  std::vector<Origin> origins_;
};

}  // namespace

std::vector<Edge> LowerFunctionalOps(Graph& graph, const Source& source, const std::set<std::string>& wanted,
                                     Notes& notes) {
  return Lowering(graph, source, wanted, notes).Run();
}

}  // namespace tfmini
