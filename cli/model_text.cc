#include "cli/model_text.h"

#include <fmt/core.h>

#include <algorithm>

#include "cli/text.h"

namespace tfmini::cli {
namespace {

std::string ReleaseText(const ModelReport& model) {
  const std::string& oldest = model.oldest_release;
  const std::string& newest = model.newest_release;
  if (oldest.empty() && newest.empty()) return "any TensorFlow release";
  if (newest.empty()) return fmt::format("TensorFlow {} or later", oldest);
  if (oldest.empty()) return fmt::format("TensorFlow {} or earlier", newest);
  return "TensorFlow " + (oldest == newest ? oldest : fmt::format("{} to {}", oldest, newest));
}

Table Overview(const ModelReport& model) {
  Table table = {{"format", model.format},
                 {"producer", std::to_string(model.producer)},
                 {"size", Counted(model.nodes, "node") + ", " + Counted(model.functions, "function")},
                 {"written by", ReleaseText(model)}};
  for (const std::string& evidence : model.release_evidence) table.push_back({"", "  " + evidence});
  return table;
}

std::vector<std::string> TensorRow(const TensorInfo& info) {
  std::vector<std::string> notes;
  if (info.tensor != info.name && info.tensor != info.name + ":0") notes.push_back(info.tensor);
  if (info.has_default) notes.emplace_back("optional");
  return {info.name, info.dtype == DType::kInvalid ? "unknown type" : DTypeName(info.dtype), ShapeText(info.shape),
          Joined(notes, ", ")};
}

Table TensorTable(const std::vector<TensorInfo>& tensors) {
  Table table;
  for (const TensorInfo& info : tensors) table.push_back(TensorRow(info));
  return table;
}

Table SignatureTable(const Signature& signature) {
  Table table = TensorTable(signature.inputs);
  for (const TensorInfo& info : signature.outputs) table.push_back(TensorRow(info));
  for (size_t i = 0; i < table.size(); ++i)
    table[i].insert(table[i].begin(), i < signature.inputs.size() ? "in" : "out");
  return table;
}

// The commonest first, down three columns.
Table OpTable(const std::map<std::string, int64_t>& counts) {
  constexpr size_t kColumns = 3;
  std::vector<std::pair<int64_t, std::string>> ops;
  for (const auto& [op, count] : counts) ops.emplace_back(-count, op);
  std::ranges::sort(ops);
  Table table((ops.size() + kColumns - 1) / kColumns);
  for (size_t i = 0; i < ops.size(); ++i) {
    table[i % table.size()].push_back(fmt::format("{:5} {}", -ops[i].first, ops[i].second));
  }
  return table;
}

Table FindingTable(const std::vector<Finding>& findings) {
  Table table;
  for (const Finding& finding : findings) {
    std::string text = finding.text;
    if (finding.nodes == 1) text += fmt::format(" (node '{}')", finding.first_node);
    if (finding.nodes > 1) text += fmt::format(" ({} nodes, first '{}')", finding.nodes, finding.first_node);
    table.push_back({finding.op, text});
  }
  return table;
}

}  // namespace

std::string ModelText(const ModelReport& model) {
  std::vector<std::string> sections;
  const auto add = [&sections](const std::string& title, const Table& table) {
    sections.push_back(Escaped(title) + '\n' + (table.empty() ? "  none\n" : TableText(table)));
  };
  add("Model", Overview(model));
  add("Inputs", TensorTable(model.inputs));
  add(model.signatures.empty() ? "Likely outputs" : "Outputs", TensorTable(model.outputs));
  for (const Signature& signature : model.signatures) add("Signature " + signature.key, SignatureTable(signature));
  add("Ops", OpTable(model.op_counts));
  if (!model.merges.empty()) add("Merged OpDefs", FindingTable(model.merges));
  if (!model.adaptations.empty()) add("Adaptations", FindingTable(model.adaptations));
  if (!model.warnings.empty()) add("Warnings", FindingTable(model.warnings));
  if (!model.other_missing_ops.empty())
    add("Ops that tfmini lacks, but the outputs do not need", FindingTable(model.other_missing_ops));
  add("Missing ops", FindingTable(model.missing_ops));
  sections.push_back(model.runs ? "The model runs.\n" : "The model does not run: " + Escaped(model.problem) + "\n");
  return Joined(sections, "\n");
}

std::string TensorsText(const std::vector<TensorInfo>& tensors) {
  return Counted(std::ssize(tensors), "tensor") + "\n" + TableText(TensorTable(tensors));
}

}  // namespace tfmini::cli
