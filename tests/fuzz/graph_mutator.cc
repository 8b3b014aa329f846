#include <algorithm>

#include "core/cast.h"
#include "core/errors.h"
#include "importers/import.h"
#include "registry/opdefs/op_registry.h"
#include "runtime/devices/built_in_kernels.h"
#include "tests/fuzz/graph_case.h"
#include "tests/fuzz/mutators.h"
#include "tests/fuzz/targets.h"

namespace tfmini::fuzz {
namespace {

const OpDef& DefOf(const std::string& op) {
  static const OpRegistry ops;
  const OpDef* def = ops.BuiltIn(op);
  if (def == nullptr) Fail("the op {} is not built in", op);
  return *def;
}

// Each change throws Error where the graph has nothing of its kind.
class GraphMutator {
 public:
  GraphMutator(GraphDef& graph, Random& random) : graph_(graph), random_(random) { RequestOf(graph); }

  void Mutate() {
    using Change = void (GraphMutator::*)();
    static constexpr std::pair<Change, int> kWeighted[] = {
        {&GraphMutator::ChangeTensor, 12}, {&GraphMutator::ChangeAttr, 6}, {&GraphMutator::ResizeAxes, 5},
        {&GraphMutator::Retype, 1},        {&GraphMutator::ReplaceOp, 1},  {&GraphMutator::Rewire, 2},
        {&GraphMutator::FetchMore, 1},     {&GraphMutator::ToggleFeed, 2}, {&GraphMutator::Graft, 2}};
    std::vector<Change> changes;
    for (const auto& [change, weight] : kWeighted) changes.insert(changes.end(), weight, change);
    (this->*random_.Among(changes))();
  }

 private:
  using Nodes = std::vector<NodeDef>;

  template <class Range>
  auto& Pick(Range& range) {
    if (std::empty(range)) Fail("there is nothing to pick");
    return random_.Among(range);
  }

  Attr& Requested(std::string_view name) {
    for (auto& [key, attr] : graph_.nodes.back().attrs) {
      if (key == name) return attr;
    }
    Fail("the request lacks {}", name);
  }

  template <class T>
  void Request(std::string_view name, Attr::Kind kind, std::vector<T> Attr::*list, const T& value) {
    Requested(name).kind = kind;
    (Requested(name).*list).push_back(value);
  }

  void StopComparing() { graph_.nodes.back().attrs.Erase("tolerance"); }

  // The graph's own nodes without the request, or a function's.
  std::span<NodeDef> PickBody() {
    if (graph_.functions.empty() || random_.OneIn(3)) return std::span(graph_.nodes).first(graph_.nodes.size() - 1);
    return Pick(graph_.functions).second.nodes;
  }

  NodeDef& PickOperation(std::span<NodeDef> body) {
    std::vector<NodeDef*> operations;
    for (NodeDef& node : body) {
      if (!node.inputs.empty()) operations.push_back(&node);
    }
    return operations.empty() ? Pick(body) : *Pick(operations);
  }

  std::vector<Attr*> AttrsOf(Attr::Kind kind) {
    std::vector<Attr*> found;
    const auto collect = [&](Nodes& nodes) {
      for (NodeDef& node : nodes) {
        for (auto& [name, attr] : node.attrs) {
          if (attr.kind == kind) found.push_back(&attr);
        }
      }
    };
    collect(graph_.nodes);
    for (auto& [name, function] : graph_.functions) collect(function.nodes);
    return found;
  }

  // A placeholder that declares its shape goes on doing so.
  void FitPlaceholders() {
    const std::vector<std::string>& names = Requested("feed_names").strings;
    const std::vector<StoredTensor>& feeds = Requested("feeds").tensors;
    for (size_t i = 0; i < std::min(names.size(), feeds.size()); ++i) {
      const auto node = std::ranges::find(graph_.nodes, names[i].substr(0, names[i].find(':')), &NodeDef::name);
      if (node == graph_.nodes.end() || node->op != "Placeholder" || !node->attrs.Has("shape")) continue;
      PartialShape shape = node->attrs.GetShape("shape");
      if (!shape) continue;
      if (shape->rank() != feeds[i].shape.rank()) shape = feeds[i].shape;
      for (int axis = 0; axis < shape->rank(); ++axis) {
        if ((*shape)[axis] >= 0) (*shape)[axis] = feeds[i].shape[axis];
      }
      node->attrs.Set("shape", Attr::OfShape(shape));
    }
  }

  void ChangeTensor() {
    const std::vector<Attr*> attrs = AttrsOf(Attr::Kind::kTensor);
    if (!MutateAttr(*Pick(attrs), nullptr, random_)) StopComparing();
    FitPlaceholders();
  }

  // The attr may be one that the node leaves to its default.
  void ChangeAttr() {
    NodeDef& node = PickOperation(PickBody());
    const AttrDef& def = Pick(DefOf(node.op).attrs);
    Attr attr = node.attrs.Has(def.name) ? *node.attrs.Find(def.name) : def.default_value.value_or(Attr());
    if (!MutateAttr(attr, def.allowed ? &*def.allowed : nullptr, random_)) StopComparing();
    node.attrs.Set(def.name, attr);
  }

  // Every axis of one size takes another, so that shapes that agreed still do.
  void ResizeAxes() {
    const std::vector<Attr*> attrs = AttrsOf(Attr::Kind::kTensor);
    const Shape& picked = Pick(Pick(attrs)->tensors).shape;
    const std::vector<int64_t> sizes(picked.begin(), picked.end());
    const int64_t from = Pick(sizes);
    const int64_t to = RandomSize(random_);
    const bool also_values = random_.OneIn(2);
    for (Attr* attr : attrs) {
      for (StoredTensor& stored : attr->tensors) {
        Shape shape = stored.shape;
        const bool gives_sizes = stored.dtype == DType::kInt32 && shape.rank() <= 1;
        if (!gives_sizes || !also_values) std::ranges::replace(shape, from, to);
        stored = Refilled(stored, shape);
        if (gives_sizes && also_values) {
          std::ranges::replace(std::span(stored.values.data<int32_t>(), stored.values.size()), from, to);
        }
      }
    }
    FitPlaceholders();
  }

  // Every use of one type becomes a use of another.
  void Retype() {
    const std::vector<Attr*> attrs = AttrsOf(Attr::Kind::kType);
    Attr type = Attr::Type(static_cast<DType>(Pick(Pick(attrs)->ints)));
    const int64_t from = type.ints[0];
    MutateAttr(type, nullptr, random_);
    const auto to = static_cast<DType>(type.ints[0]);
    for (Attr* attr : attrs) std::ranges::replace(attr->ints, from, type.ints[0]);
    for (Attr* attr : AttrsOf(Attr::Kind::kTensor)) {
      for (StoredTensor& stored : attr->tensors) {
        if (stored.dtype != static_cast<DType>(from)) continue;
        stored = StoredTensor::Of(CastTensor(Refilled(stored, stored.shape).values, to));
      }
    }
    StopComparing();
  }

  void ReplaceOp() {
    static const std::vector<std::string> ops = BuiltInKernels().Ops();
    NodeDef& node = PickOperation(PickBody());
    const std::string& op = Pick(ops);
    if (DefOf(op).inputs.size() != node.inputs.size()) Fail("{} takes other inputs", op);
    node.op = op;
    StopComparing();
  }

  void Rewire() {
    const std::span<NodeDef> body = PickBody();
    std::vector<std::string>& inputs = PickOperation(body).inputs;
    const int64_t choice = random_.Below(6);
    if (choice == 0) {
      inputs.push_back("^" + Pick(body).name);
    } else if (choice == 1 && !inputs.empty()) {
      inputs.erase(inputs.begin() + random_.Below(inputs.size()));
    } else {
      const std::string source = Pick(PickOperation(body).inputs);
      Pick(inputs) = source;
    }
    StopComparing();
  }

  void FetchMore() {
    const std::string name = PickOperation(graph_.nodes).name + (random_.OneIn(4) ? ":1" : "");
    Request("fetches", Attr::Kind::kString, &Attr::strings, name);
  }

  // A constant becomes a feed, or a feed a constant.
  void ToggleFeed() {
    NodeDef& node = Pick(graph_.nodes);
    if (node.op == "Const") {
      Request("feeds", Attr::Kind::kTensor, &Attr::tensors, node.attrs.GetTensor("value"));
      Request("feed_names", Attr::Kind::kString, &Attr::strings, node.name + ":0");
      node = {node.name, "Placeholder", node.inputs, {{"dtype", Attr::Type(node.attrs.Type("dtype"))}}};
      return;
    }
    std::vector<std::string>& names = Requested("feed_names").strings;
    std::vector<StoredTensor>& feeds = Requested("feeds").tensors;
    const auto at = std::ranges::find(names, node.name + ":0") - names.begin();
    if (at == std::ssize(names) || at >= std::ssize(feeds)) Fail("the node is not fed");
    node = {node.name, "Const", {}, {{"dtype", Attr::Type(feeds[at].dtype)}, {"value", Attr::OfTensor(feeds[at])}}};
    names.erase(names.begin() + at);
    feeds.erase(feeds.begin() + at);
  }

  // A golden case follows the graph: its first feed is one of the graph's results.
  void Graft() {
    GraphDef scion = GraphCaseOf(Pick(GoldenCases()));
    const AttrMap request = RequestOf(scion);
    const std::vector<std::string>& names = request.Strings("feed_names");
    if (names.empty() || !scion.functions.empty()) Fail("the case cannot be grafted");
    scion.nodes.pop_back();
    const std::string scope = fmt::format("graft{}/", graph_.nodes.size());
    const std::string stock = Pick(Requested("fetches").strings);
    for (NodeDef& node : scion.nodes) {
      for (std::string& input : node.inputs) input.insert(input.starts_with('^') ? 1 : 0, scope);
      if (node.name + ":0" == names[0]) node = {node.name, "Identity", {stock}};
      node.name.insert(0, scope);
    }
    graph_.nodes.insert(graph_.nodes.end() - 1, scion.nodes.begin(), scion.nodes.end());
    for (size_t i = 1; i < names.size(); ++i) {
      Request("feed_names", Attr::Kind::kString, &Attr::strings, scope + names[i]);
      Request("feeds", Attr::Kind::kTensor, &Attr::tensors, request.Find("feeds")->tensors[i]);
    }
    Requested("fetches").strings.clear();
    for (const std::string& name : request.Strings("fetches")) Requested("fetches").strings.push_back(scope + name);
    StopComparing();
  }

  GraphDef& graph_;
  Random& random_;
};

}  // namespace

std::string MutateGraphCase(std::string_view input, Random& random) {
  constexpr int kAttempts = 8;
  std::string mutant;
  const auto mutate = [&] {
    GraphDef graph = ImportBytes(input, {}).graph;
    GraphMutator(graph, random).Mutate();
    mutant = ExportGraphDef(graph);
  };
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    if (Succeeds(mutate) && mutant != input) return mutant;
  }
  return ExportGraphDef(GraphCaseOf(random.Among(GoldenCases())));
}

}  // namespace tfmini::fuzz
