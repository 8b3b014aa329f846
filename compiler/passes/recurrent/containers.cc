#include "compiler/passes/recurrent/containers.h"

#include "compiler/passes/recurrent/edges.h"
#include "core/shapes.h"
#include "registry/ops/ids.h"

namespace tfmini::recurrent {
namespace {

bool DeclareShape(Collector& collector, const PartialShape& shape) {
  if (!AreCompatible(collector.declared, shape)) return false;
  collector.declared = MergeShapes(collector.declared, shape);
  return true;
}

}  // namespace

Containers::Containers(const Graph& graph, std::set<Edge> counters) : graph_(graph), counters_(std::move(counters)) {}

bool Containers::IsCounter(Edge edge) const { return counters_.contains(Source(graph_, edge)); }

std::optional<Edge> Containers::SequenceAt(Edge edge) {
  const NodeId id = Source(graph_, edge).node;
  const Node& read = graph_[id];
  const bool is_list = read.op == op::kTensorListGetItem;
  if ((!is_list && read.op != op::kTensorArrayReadV3) || !IsCounter(read.inputs[1])) return {};
  if (is_list) {
    const Node* list = Producer(graph_, read.inputs[0], op::kTensorListFromTensor);
    if (list == nullptr || graph_.TypeOf(list->inputs[0]) != read.types[0]) return {};
    return list->inputs[0];
  }
  const Edge handle = Source(graph_, read.inputs[0]);
  const Node* array = Producer(graph_, handle, op::kTensorArrayV3);
  const Node* scatter = Producer(graph_, read.inputs[2], op::kTensorArrayScatterV3);
  if (array == nullptr || scatter == nullptr || Source(graph_, scatter->inputs[0]) != handle ||
      Source(graph_, scatter->inputs[3]) != Edge{handle.node, 1} ||
      graph_.TypeOf(scatter->inputs[2]) != read.types[0] ||
      !StepsOf(scatter->inputs[2]).IsCountedBy(scatter->inputs[1])) {
    return {};
  }
  sizes_.push_back(array->inputs[0]);
  nodes_.insert({id, handle.node, Source(graph_, read.inputs[2]).node});
  return scatter->inputs[2];
}

std::optional<Collector> Containers::CollectorAt(const LoopVariable& variable, const StepCount& steps) {
  const Edge first = Source(graph_, graph_[variable.first.node].inputs[0]);
  const NodeId write_id = Source(graph_, graph_[variable.next.node].inputs[0]).node;
  const Node& creator = graph_[first.node];
  const Node& write = graph_[write_id];
  const bool is_array =
      creator.op == op::kTensorArrayV3 && IsArrayOp(write, op::kTensorArrayWriteV3, {.creator = first.node});
  if (!is_array && (creator.op != op::kTensorListReserve || write.op != op::kTensorListSetItem)) return {};
  if (Source(graph_, write.inputs[is_array ? 3 : 0]) != Edge{variable.merge, 0} ||
      creator.attrs.Type(is_array ? "dtype" : "element_dtype") != DType::kFloat32) {
    return {};
  }
  const Edge size = creator.inputs[is_array ? 0 : 1];
  Collector collector = {Source(graph_, write.inputs[2]), IsCounter(write.inputs[1]) && steps.Is(size), first.node};
  if (!collector.keeps_all && (is_array || RealAt(graph_, write.inputs[1]) != 0 || RealAt(graph_, size) != 1))
    return {};
  if (is_array) {
    collector.declared = creator.attrs.GetShape("element_shape");
  } else if (!Declare(collector, creator.inputs[0])) {
    return {};
  }
  nodes_.insert({first.node, write_id});
  return collector;
}

bool Containers::IsArrayOp(const Node& node, OpId op, const Collector& collector) const {
  return node.op == op && Source(graph_, node.inputs[0]) == Edge{collector.creator, 0};
}

bool Containers::Stacks(const Node& node, Collector& collector, const StepCount& steps) const {
  if (node.types.empty() || node.types[0] != DType::kFloat32) return false;
  if (node.op == op::kTensorListStack) {
    const int64_t count = node.attrs.Int("num_elements");
    return (count == -1 || (collector.keeps_all ? steps.Is(count) : count == 1)) && Declare(collector, node.inputs[1]);
  }
  if (!IsArrayOp(node, op::kTensorArrayGatherV3, collector)) return false;
  const Node* range = Producer(graph_, node.inputs[1], op::kRange);
  const bool counts_to_size =
      range != nullptr && RealAt(graph_, range->inputs[0]) == 0 && RealAt(graph_, range->inputs[2]) == 1 &&
      IsArrayOp(graph_[Source(graph_, range->inputs[1]).node], op::kTensorArraySizeV3, collector);
  return (counts_to_size || steps.IsCountedBy(node.inputs[1])) &&
         DeclareShape(collector, node.attrs.GetShape("element_shape"));
}

bool Containers::Declare(Collector& collector, Edge shape) const {
  const std::optional<std::vector<int64_t>> dims = IntsAt(graph_, shape);
  collector.declares_later |= !dims;
  return !dims || RealAt(graph_, shape) == -1 || (dims->size() == 2 && DeclareShape(collector, Shape(*dims)));
}

}  // namespace tfmini::recurrent
