#include "ir/frames.h"

#include <algorithm>
#include <map>

#include "core/errors.h"

namespace tfmini {
namespace {

template <class... Args>
[[noreturn]] void Malformed(const Node& node, fmt::format_string<Args...> format, Args&&... args) {
  Fail(ErrorCode::kInvalidModel, "{}: {}", node.Label(), fmt::format(format, std::forward<Args>(args)...));
}

bool IsVariableEnter(const Node& node) { return node.op == op::kEnter && !node.attrs.Bool("is_constant"); }

}  // namespace

Frames::Frames(const Graph& graph) : frames_(1), running_(graph.size()), outputs_(graph.size()) {
  std::map<std::pair<FrameId, std::string_view>, FrameId> by_name;
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Node& node = graph[id];
    const FrameId frame = running_[id] = outputs_[id] = InnermostInput(graph, id);
    RefuseOwnResult(graph, id);
    if (node.op == op::kEnter) {
      const auto [entry, is_new] = by_name.try_emplace({frame, node.attrs.String("frame_name")}, count());
      if (is_new) frames_.push_back({.parent = frame, .depth = frames_[frame].depth + 1, .first_node = id});
      outputs_[id] = entry->second;
    } else if (node.op == op::kExit) {
      if (frame == kRootFrame) Malformed(node, "it leaves a loop, but is in none");
      outputs_[id] = frames_[frame].parent;
      frames_[frame].exits.push_back(id);
    }
    if (IsLoopMerge(graph, node)) {
      AddLoopVariable(graph, id);
      continue;
    }
    for (const Edge input : node.inputs) {
      const Node& source = graph[input.node];
      if (IsVariableEnter(source) || IsNextIteration(source)) {
        Malformed(node, "it reads {}, which only a loop's Merge may", source.Label());
      }
    }
  }
  for (FrameId frame = 0; frame < count(); ++frame) {
    for (const LoopVariable& variable : frames_[frame].variables) {
      if (running_[variable.next.node] != frame) {
        Malformed(graph[variable.merge], "its next value, '{}', is not computed in its loop",
                  graph[variable.next.node].name);
      }
    }
  }
  for (const Edge fetch : graph.fetches) {
    if (outputs_[fetch.node] != kRootFrame) {
      Fail("{} lies inside a while loop, so it has a value for each iteration; fetch one of the loop's Exit nodes",
           graph[fetch.node].Label());
    }
  }
}

FrameId Frames::Ancestor(FrameId frame, int depth) const {
  while (frames_[frame].depth > depth) frame = frames_[frame].parent;
  return frame;
}

// Values from enclosing frames count as loop invariants, which lets a tensor inside a loop be fed.
FrameId Frames::InnermostInput(const Graph& graph, NodeId id) const {
  const Node& node = graph[id];
  FrameId frame = kRootFrame;
  for (const std::vector<Edge>* edges : {&node.inputs, &node.after}) {
    for (const Edge edge : *edges) {
      if (edge.node >= id || outputs_[edge.node] == frame) continue;
      FrameId outer = outputs_[edge.node];
      if (frames_[outer].depth > frames_[frame].depth) std::swap(outer, frame);
      if (Ancestor(frame, frames_[outer].depth) != outer) {
        Malformed(node, "its inputs, among them '{}', come from different loops", graph[edge.node].name);
      }
    }
  }
  return frame;
}

// An Exit has a value only once its loop is over.
void Frames::RefuseOwnResult(const Graph& graph, NodeId id) const {
  const Node& node = graph[id];
  for (const std::vector<Edge>* edges : {&node.inputs, &node.after}) {
    for (const Edge edge : *edges) {
      if (edge.node >= id || graph[edge.node].op != op::kExit) continue;
      const FrameId loop = running_[edge.node];
      if (Ancestor(running_[id], frames_[loop].depth) == loop) {
        Malformed(node, "it lies in a loop, but needs that loop's own result, '{}'", graph[edge.node].name);
      }
    }
  }
}

void Frames::AddLoopVariable(const Graph& graph, NodeId id) {
  const Node& merge = graph[id];
  LoopVariable variable{id, merge.inputs.front(), merge.inputs.back()};
  if (IsNextIteration(graph[variable.first.node])) std::swap(variable.first, variable.next);
  if (merge.inputs.size() != 2 || !IsVariableEnter(graph[variable.first.node]) ||
      outputs_[variable.first.node] != running_[id]) {
    Malformed(merge, "a loop's Merge must join one Enter of that loop and one NextIteration");
  }
  frames_[running_[id]].variables.push_back(variable);
}

}  // namespace tfmini
