#include "cli/ranking.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "cli/errors.h"
#include "cli/text.h"
#include "cli/values.h"

namespace tfmini::cli {
namespace {

// Of equal scores the first class wins, and a NaN comes last.
std::vector<RankedClass> BestOf(std::span<const double> scores, int top, const std::vector<std::string>& labels) {
  std::vector<int64_t> order(scores.size());
  std::iota(order.begin(), order.end(), 0);
  const auto end = order.begin() + std::min<int64_t>(top, std::ssize(order));
  std::ranges::partial_sort(order, end, {}, [&](int64_t i) {
    return std::tuple(std::isnan(scores[i]), std::isnan(scores[i]) ? 0 : -scores[i], i);
  });
  std::vector<RankedClass> best;
  std::transform(order.begin(), end, std::back_inserter(best), [&](int64_t i) {
    return RankedClass{i, scores[i], labels.empty() ? "" : labels[i]};
  });
  return best;
}

}  // namespace

std::vector<std::string> ReadLabels(const Options& options) {
  if (options.labels.empty()) return {};
  const Tensor lines = DecodeLines(ReadBytes(options.labels, options.load.limits), options.load.limits);
  std::vector<std::string> labels(lines.data<std::string>(), lines.data<std::string>() + lines.size());
  while (!labels.empty() && labels.back().empty()) labels.pop_back();
  if (labels.empty()) Refuse("'{}' has no labels", options.labels);
  return labels;
}

std::vector<Ranking> Rank(const NamedTensors& outputs, int top, const std::vector<std::string>& labels) {
  std::vector<Ranking> rankings;
  std::vector<std::string> shapes;
  const bool has_floats =
      std::ranges::any_of(outputs, [](const auto& output) { return IsFloat(output.second.dtype()); });
  for (const auto& [name, tensor] : outputs) {
    shapes.push_back(fmt::format("'{}' is {} {}", name, DTypeName(tensor.dtype()), tensor.shape().ToString()));
    const bool has_scores =
        has_floats ? IsFloat(tensor.dtype()) : tensor.dtype() != DType::kString && !HasFractions(tensor.dtype());
    if (!has_scores || tensor.rank() == 0 || tensor.size() == 0) continue;
    const int64_t classes = tensor.dim(tensor.rank() - 1);
    if (!labels.empty() && classes != std::ssize(labels)) continue;
    const Tensor scores = tensor.As(DType::kFloat64);
    Ranking& ranking = rankings.emplace_back(Ranking{name});
    for (int64_t first = 0; first < scores.size(); first += classes) {
      ranking.rows.push_back(BestOf(std::span(scores.data<double>() + first, classes), top, labels));
    }
  }
  if (rankings.empty()) {
    Refuse("--top needs an output with scores along its last axis{}, but {}",
           labels.empty() ? "" : fmt::format(", one for each of the {} labels", labels.size()), Joined(shapes, ", "));
  }
  return rankings;
}

std::string RankingText(const std::vector<Ranking>& rankings) {
  constexpr size_t kMostRows = 20;
  std::string text;
  for (const auto& [name, rows] : rankings) {
    for (size_t row = 0; row < std::min(rows.size(), kMostRows); ++row) {
      Table table;
      for (const RankedClass& entry : rows[row])
        table.push_back({std::to_string(entry.index), fmt::format("{:.6g}", entry.score), entry.label});
      text += Escaped(name) + (rows.size() > 1 ? fmt::format(", row {}", row) : "") + "\n" + TableText(table, "r");
    }
    if (rows.size() > kMostRows) text += fmt::format("and {} more rows, which --json gives\n", rows.size() - kMostRows);
  }
  return text;
}

}  // namespace tfmini::cli
