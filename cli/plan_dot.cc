#include "cli/plan_dot.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "cli/text.h"

namespace tfmini::cli {
namespace {

constexpr size_t kMaxLineBytes = 60;
constexpr int kMaxLoopDepth = 8;

// One line of a label. Graphviz gives a meaning to backslashes and to entities such as &lt;.
std::string Line(std::string_view text) {
  std::string line;
  if (text.size() > kMaxLineBytes) {
    line = "...";
    text.remove_prefix(text.size() - kMaxLineBytes);
    while (!text.empty() && (text[0] & 0xc0) == 0x80) text.remove_prefix(1);
  }
  for (const char letter : Escaped(text)) {
    if (letter == '"' || letter == '\\') line += '\\';
    line += letter;
    if (letter == '&') line += "amp;";
  }
  return line;
}

const char* ColorOf(const std::string& backend) {
  if (backend == "gpu") return "#a6e3a1";
  if (backend == "mkl") return "#ffd9a0";
  return backend == "plugin" ? "#e6c3f2" : "#bcd9f5";
}

std::string StepNode(size_t index, const StepInfo& step) {
  std::string nodes = step.nodes.empty() ? "" : Line(step.nodes[0]);
  if (step.nodes.size() > 1) nodes += fmt::format(" and {} more", step.nodes.size() - 1);
  return fmt::format("  s{0} [label=\"{0}: {1}\\n{2}\\n{3}, {4}\", fillcolor=\"{5}\"];\n", index, Line(step.op), nodes,
                     Line(step.backend), Line(step.kernel), ColorOf(step.backend));
}

// The steps, inside a frame for each loop.
std::string StepNodes(const std::vector<StepInfo>& steps) {
  std::string text;
  int depth = 0;
  for (size_t i = 0; i < steps.size(); ++i) {
    const int wanted = std::min(steps[i].loop_depth, kMaxLoopDepth);
    for (; depth > wanted; --depth) text += "  }\n";
    for (; depth < wanted; ++depth) {
      text += fmt::format("  subgraph cluster_{}_{} {{ label=\"loop\"; labeljust=l; style=dashed;\n", i, depth);
    }
    text += StepNode(i, steps[i]);
  }
  for (; depth > 0; --depth) text += "  }\n";
  return text;
}

std::string Edges(const std::vector<StepInfo>& steps) {
  std::string text;
  std::map<std::string, std::string> feeds;
  std::map<std::string, std::string> fetches;
  const auto terminal = [&text](std::map<std::string, std::string>& known, const char* kind, const std::string& name) {
    const auto [entry, is_new] = known.try_emplace(name, fmt::format("{}{}", kind, known.size()));
    if (is_new)
      text += fmt::format("  {} [label=\"{}\", shape=ellipse, fillcolor=white];\n", entry->second, Line(name));
    return entry->second;
  };
  for (size_t i = 0; i < steps.size(); ++i) {
    for (const std::string& name : steps[i].feeds) {
      const std::string feed = terminal(feeds, "feed", name);
      text += fmt::format("  {} -> s{};\n", feed, i);
    }
    for (const size_t source : steps[i].reads) {
      // What a later step gives comes from the previous iteration.
      text += fmt::format("  s{} -> s{}{};\n", source, i, source >= i ? " [style=dashed, constraint=false]" : "");
    }
    for (const std::string& name : steps[i].fetches) {
      const std::string fetch = terminal(fetches, "fetch", name);
      text += fmt::format("  s{} -> {};\n", i, fetch);
    }
  }
  return text;
}

}  // namespace

std::string PlanDot(const std::vector<StepInfo>& steps) {
  return fmt::format(
      "digraph plan {{\n"
      "  graph [fontname=Helvetica, fontsize=10];\n"
      "  node [shape=box, style=\"filled,rounded\", fontname=Helvetica, fontsize=10];\n{}{}}}\n",
      StepNodes(steps), Edges(steps));
}

}  // namespace tfmini::cli
