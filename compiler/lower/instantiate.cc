#include "compiler/lower/instantiate.h"

#include <algorithm>

#include "core/errors.h"
#include "registry/ops/op_records.h"

namespace tfmini {
namespace {

// The value of a Const that a check could neither refuse, complete nor remark on. Else nothing. Half of a frozen
// graph's nodes are such, and they need no attrs.
Tensor PlainValue(const NodeDef& def) {
  const auto is_control = [](const std::string& input) { return input.starts_with('^'); };
  if (!std::ranges::all_of(def.inputs, is_control)) return {};
  const StoredTensor* stored = nullptr;
  DType dtype = DType::kInvalid;
  for (const auto& [name, attr] : def.attrs) {
    if (name == "value" && !attr.is_list && attr.kind == Attr::Kind::kTensor) {
      stored = attr.tensors.data();
    } else if (name == "dtype" && !attr.is_list && attr.kind == Attr::Kind::kType) {
      dtype = static_cast<DType>(attr.ints[0]);
    } else if (!name.starts_with('_')) {
      return {};
    }
  }
  const bool whole = stored != nullptr && stored->fault.empty() && stored->values.shape() == stored->shape;
  return whole && stored->values.dtype() == dtype ? stored->values : Tensor();
}

// The nodes of one graph or function, added on first mention and connected from a work list.
class Scope {
 public:
  Scope(const std::vector<NodeDef>& nodes, const NodeIndex& index, std::string prefix, Graph& graph)
      : nodes_(nodes), graph_(graph), index_(index), prefix_(std::move(prefix)), ids_(nodes.size(), -1) {}
  virtual ~Scope() = default;

  NodeId Need(int32_t position) {
    if (ids_[position] < 0) {
      const NodeDef& def = nodes_[position];
      std::string name = prefix_.empty() ? def.name : prefix_ + def.name;
      Op op = OpNamed(def.op);
      Tensor value = op == op::kConst ? PlainValue(def) : Tensor();
      ids_[position] = value.has_value()
                           ? graph_.AddConst(std::move(name), std::move(value)).node
                           : graph_.Add({.name = std::move(name), .op = std::move(op), .attrs = AttrsOf(def)});
      pending_.push_back(position);
    }
    return ids_[position];
  }

  void ConnectAll() {
    while (!pending_.empty()) {
      const int32_t position = pending_.back();
      pending_.pop_back();
      Node& node = graph_[ids_[position]];
      if (!node.is_const()) node.inputs.reserve(nodes_[position].inputs.size());
      try {
        for (const std::string& input : nodes_[position].inputs) {
          Resolve(input, input.starts_with('^') ? node.after : node.inputs);
        }
      } catch (...) {
        RethrowWithContext(node.Label());
      }
      Connected(node);
    }
  }

 protected:
  virtual AttrMap AttrsOf(const NodeDef& def) const { return def.attrs; }
  virtual void Resolve(std::string_view input, std::vector<Edge>& edges) = 0;
  virtual void Connected(Node& /*node*/) {}

  int32_t Position(std::string_view name) const {
    const std::optional<int32_t> position = index_.Find(name);
    if (!position) Fail(ErrorCode::kInvalidModel, "its input '{}' is not in the graph", name);
    return *position;
  }

  const std::vector<NodeDef>& nodes_;
  Graph& graph_;

 private:
  const NodeIndex& index_;
  std::string prefix_;
  std::vector<NodeId> ids_;
  std::vector<int32_t> pending_;
};

class GraphScope : public Scope {
 public:
  GraphScope(const GraphDef& source, const NodeIndex& index, const std::map<TensorRef, Edge>& given, Graph& graph)
      : Scope(source.nodes, index, "", graph), given_(given) {}

  // As in TensorFlow, a control input from a fed placeholder is met by the feed; any other fed node still runs for it.
  Edge EdgeTo(const TensorRef& tensor) {
    if (!tensor.inner.empty()) return {Need(tensor.node), Edge::kNodeItself};
    const bool awaits_placeholder =
        tensor.port == Edge::kNodeItself && OpNamed(nodes_[tensor.node].op)->Has(kPlaceholder);
    const auto fed = given_.find(awaits_placeholder ? TensorRef{tensor.node, 0} : tensor);
    return fed != given_.end() ? fed->second : Edge{Need(tensor.node), tensor.port};
  }

 private:
  void Resolve(std::string_view input, std::vector<Edge>& edges) override {
    const TensorName name = ParseTensorName(input);
    edges.push_back(EdgeTo({Position(name.node), name.port}));
  }

  const std::map<TensorRef, Edge>& given_;
};

// Replaces each "$T" by the call's attr of that name, in the attrs of nested function values too.
AttrMap Substituted(AttrMap attrs, const AttrMap& values) {
  for (auto& [name, attr] : attrs) {
    if (attr.kind == Attr::Kind::kPlaceholder) {
      const Attr* value = values.Find(attr.strings.at(0));
      if (value == nullptr) Fail(ErrorCode::kInvalidModel, "the call gives no attr '{}'", attr.strings[0]);
      attr = *value;
      continue;
    }
    for (FunctionAttr& function : attr.functions) {
      if (function.attrs) function.attrs = std::make_shared<AttrMap>(Substituted(*function.attrs, values));
    }
  }
  return attrs;
}

class FunctionScope : public Scope {
 public:
  FunctionScope(const GraphDef& source, const OpRegistry& ops, const FunctionCall& call, Graph& graph)
      : Scope(call.function.nodes, call.index, call.prefix, graph),
        source_(source),
        ops_(ops),
        call_(call),
        attrs_(WithDefaults(call.attrs, call.function.signature)) {
    size_t taken = 0;
    for (const ArgDef& arg : call.function.signature.inputs) {
      const auto count = static_cast<size_t>(ArgCount(arg, attrs_));
      arguments_[arg.name] = {taken, count};
      taken += count;
    }
    if (taken != call.arguments.size()) {
      Fail(ErrorCode::kInvalidModel, "function '{}' takes {} arguments, but is given {}", call.function.signature.name,
           taken, call.arguments.size());
    }
  }

  FunctionBody Instantiate() {
    const FunctionDef& function = call_.function;
    FunctionBody body;
    for (const ArgDef& output : function.signature.outputs) {
      const auto result = function.results.find(output.name);
      if (result == function.results.end()) {
        Fail(ErrorCode::kInvalidModel, "function '{}' does not return its output '{}'", function.signature.name,
             output.name);
      }
      Resolve(result->second, body.results);
    }
    for (const std::string& name : function.control_results) {
      body.effects.push_back({Need(Position(name)), Edge::kNodeItself});
    }
    // Where a function has no list of its effects, every stateful node is one. Those in a loop or a branch of the old
    // kind cannot be waited for, so there only the results count.
    const auto is_v1_flow = [](const NodeDef& node) { return OpNamed(node.op).IsAnyOf({op::kSwitch, op::kEnter}); };
    if (function.control_results.empty() && std::ranges::none_of(nodes_, is_v1_flow)) {
      for (size_t i = 0; i < nodes_.size(); ++i) {
        const OpDef* def = SignatureOf(source_, ops_, nodes_[i]);
        if (def != nullptr && def->stateful) body.effects.push_back({Need(static_cast<int32_t>(i)), Edge::kNodeItself});
      }
    }
    for (int32_t i = 0; call_.is_whole && i < std::ssize(nodes_); ++i) Need(i);
    ConnectAll();
    return body;
  }

 private:
  AttrMap AttrsOf(const NodeDef& def) const override {
    AttrMap attrs = Substituted(def.attrs, attrs_);
    if (const Attr* frame = attrs.Find("frame_name"); frame != nullptr && frame->kind == Attr::Kind::kString) {
      attrs.Set("frame_name", Attr::String(call_.prefix + attrs.String("frame_name")));
    }
    return attrs;
  }

  void Connected(Node& node) override {
    if (node.inputs.empty()) node.after.push_back(call_.pivot);
  }

  // A name without an index stands for every tensor of an argument or an output.
  void Resolve(std::string_view input, std::vector<Edge>& edges) override {
    const TensorName name = ParseTensorName(input);
    const bool indexed = name.port != Edge::kNodeItself && name.node.size() < input.size();
    if (const auto argument = arguments_.find(name.node); argument != arguments_.end()) {
      const auto [first, count] = argument->second;
      if (indexed && static_cast<size_t>(name.port) >= count) Fail(ErrorCode::kInvalidModel, "no input '{}'", input);
      const Edge* start = call_.arguments.data() + first + (indexed ? name.port : 0);
      edges.insert(edges.end(), start, start + (indexed ? 1 : count));
      return;
    }
    const size_t colon = name.node.find(':');
    const int32_t position = Position(name.node.substr(0, colon));
    const NodeId id = Need(position);
    const OpDef* def = colon == std::string_view::npos ? nullptr : SignatureOf(source_, ops_, nodes_[position]);
    if (def == nullptr) return edges.push_back({id, name.port});  // An unknown op is reported if it is needed.

    const auto count_of = [&](const ArgDef& output) {
      const bool single = output.number_attr.empty() && output.type_list_attr.empty();
      return single ? 1 : ArgCount(output, WithDefaults(graph_[id].attrs, *def));
    };
    int64_t first = 0;
    for (const ArgDef& output : def->outputs) {
      if (output.name != name.node.substr(colon + 1)) {
        first += count_of(output);
        continue;
      }
      const bool is_last = &output == &def->outputs.back();
      if (indexed && !is_last && name.port >= count_of(output)) break;
      const int64_t begin = first + (indexed ? name.port : 0);
      const int64_t end = begin + (indexed ? 1 : count_of(output));
      if (end > INT32_MAX) break;
      for (int64_t port = begin; port < end; ++port) edges.push_back({id, static_cast<int32_t>(port)});
      return;
    }
    Fail(ErrorCode::kInvalidModel, "its input '{}' names no output of op {}", input, def->name);
  }

  const GraphDef& source_;
  const OpRegistry& ops_;
  const FunctionCall& call_;
  AttrMap attrs_;
  std::map<std::string, std::pair<size_t, size_t>, std::less<>> arguments_;  // The first and the count.
};

}  // namespace

AttrMap WithDefaults(AttrMap attrs, const OpDef& def) {
  for (const AttrDef& attr : def.attrs) {
    if (attr.default_value && !attrs.Has(attr.name)) attrs.Set(attr.name, *attr.default_value);
  }
  return attrs;
}

const OpDef* SignatureOf(const GraphDef& source, const OpRegistry& ops, const NodeDef& node) {
  const auto function = source.functions.find(node.op);
  if (function != source.functions.end()) return &function->second.signature;
  const auto data_inputs = std::ranges::count_if(node.inputs, [](const auto& name) { return !name.starts_with('^'); });
  return ops.Find(node.op, node.attrs, std::vector<DType>(data_inputs, DType::kInvalid));
}

void InstantiateGraph(const GraphDef& source, const NodeIndex& index, const std::map<TensorRef, Edge>& given,
                      const std::vector<TensorRef>& fetches, const std::vector<TensorRef>& targets, Graph& graph) {
  GraphScope scope(source, index, given, graph);
  for (const TensorRef& fetch : fetches) graph.fetches.push_back(scope.EdgeTo(fetch));
  for (const TensorRef& target : targets) graph.targets.push_back(scope.EdgeTo(target));
  for (const auto& [tensor, feed] : given) {
    if (!tensor.inner.empty()) scope.Need(tensor.node);
  }
  scope.ConnectAll();
}

FunctionBody InstantiateFunction(const GraphDef& source, const OpRegistry& ops, const FunctionCall& call,
                                 Graph& graph) {
  return FunctionScope(source, ops, call, graph).Instantiate();
}

}  // namespace tfmini
