// The TensorArrays and TensorLists through which a loop reads its sequences and collects its outputs.
#pragma once

#include <algorithm>
#include <optional>
#include <set>

#include "compiler/passes/recurrent/step_count.h"
#include "ir/frames.h"

namespace tfmini::recurrent {

// A container that gets one value in each step.
struct Collector {
  Edge value;
  bool keeps_all = true;  // Or else each value replaces the one before.
  NodeId creator;
  // What the graph says of the elements, and whether it says more while it runs.
  PartialShape declared;
  bool declares_later = false;
};

class Containers {
 public:
  // `counters` are the loop's variables that hold the number of the step.
  Containers(const Graph& graph, std::set<Edge> counters);

  bool IsCounter(Edge edge) const;

  // The tensor whose row of each step the edge holds.
  std::optional<Edge> SequenceAt(Edge edge);
  std::optional<Collector> CollectorAt(const LoopVariable& variable, const StepCount& steps);
  // Whether a node after the loop stacks all of a collector's elements. It may add to what is declared.
  bool Stacks(const Node& node, Collector& collector, const StepCount& steps) const;
  // Whether it is a TensorArray op of this name on the collector.
  bool IsArrayOp(const Node& node, OpId op, const Collector& collector) const;

  // Whether the TensorArrays that are read have room for these steps, and no more.
  bool SourcesFit(const StepCount& steps) const {
    return std::ranges::all_of(sizes_, [&steps](Edge size) { return steps.Is(size); });
  }

  bool HasOneColumn(Edge sequence) const {
    const PartialShape shape = NumbersOf(graph_.FactOf(sequence).shape);
    return shape && shape->rank() == 3 && (*shape)[2] == 1;
  }
  StepCount StepsOf(Edge sequence) const { return {graph_, sequence}; }
  // Those that have been recognised.
  const std::set<NodeId>& nodes() const { return nodes_; }

 private:
  bool Declare(Collector& collector, Edge shape) const;

  const Graph& graph_;
  std::set<Edge> counters_;
  std::set<NodeId> nodes_;
  std::vector<Edge> sizes_;
};

}  // namespace tfmini::recurrent
