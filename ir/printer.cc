#include "ir/printer.h"

#include <fmt/format.h>

#include "core/tensors.h"
#include "ir/body.h"

namespace tfmini {
namespace {

// `mark` tells the nodes of the graph from those of a body.
std::string Listed(const std::vector<Edge>& edges, char mark) {
  std::vector<std::string> names;
  for (const Edge edge : edges) {
    if (edge.node == kOuterInput) {
      names.push_back(fmt::format("input {}", edge.port));
    } else {
      names.push_back(fmt::format("{}{}{}", mark, edge.node, edge.port > 0 ? fmt::format(":{}", edge.port) : ""));
    }
  }
  return fmt::format("{}", fmt::join(names, ", "));
}

std::string Outputs(const Node& node) {
  std::vector<std::string> outputs;
  for (size_t port = 0; port < node.types.size(); ++port) {
    std::string& text = outputs.emplace_back(fmt::format("{}", node.types[port]));
    if (port < node.facts.size()) text += ToString(node.facts[port].shape);
    if (node.is_const() && node.value.rank() == 0 && IsFloat(node.types[0])) {
      text += " = " + ElementToString(node.value, 0);
    } else if (port < node.facts.size() && !node.facts[port].values.empty()) {
      text += " = " + ToString(MaybeDims(node.facts[port].values));
    }
  }
  return fmt::format("{}", fmt::join(outputs, ", "));
}

// Types show in the outputs already.
std::string Settings(const Node& node) {
  std::vector<std::string> settings;
  for (const auto& [name, value] : node.attrs) {
    const bool tells = !node.is_const() && value.kind != Attr::Kind::kType && value.size() != 0;
    if (tells) settings.push_back(fmt::format("{}={}", name, value.ToString()));
  }
  if (node.params) settings.push_back(node.params->ToString());
  return settings.empty() ? "" : fmt::format(" {{{}}}", fmt::join(settings, " "));
}

void Print(const Node& node, NodeId id, int depth, std::string& text) {
  const char mark = depth == 0 ? '%' : '$';
  std::string line = fmt::format("{}{} = {}({})", mark, id, node.op, Listed(node.inputs, mark));
  if (!node.after.empty()) line += " after " + Listed(node.after, mark);
  line += Settings(node);
  if (!node.types.empty()) line += " -> " + Outputs(node);
  if (node.on_device) line += " on the GPU";
  if (!node.name.empty()) line += "  # " + node.name;
  const std::string quoted = fmt::format("{:?}", line);
  text.append(4 * depth, ' ').append(quoted, 1, quoted.size() - 2) += '\n';
  for (NodeId part = 0; node.body && part < std::ssize(node.body->nodes); ++part) {
    Print(node.body->nodes[part], part, depth + 1, text);
  }
}

}  // namespace

std::string ToText(const Graph& graph) {
  std::string text;
  for (NodeId id = 0; id < graph.size(); ++id) Print(graph[id], id, 0, text);
  if (!graph.fetches.empty()) text += fmt::format("fetch {}\n", Listed(graph.fetches, '%'));
  if (!graph.targets.empty()) text += fmt::format("run {}\n", Listed(graph.targets, '%'));
  return text;
}

}  // namespace tfmini
