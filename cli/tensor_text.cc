#include "cli/tensor_text.h"

#include <fmt/core.h>

#include <algorithm>

#include "cli/text.h"
#include "cli/values.h"

namespace tfmini::cli {
namespace {

constexpr int64_t kMaxRows = 6;
constexpr int64_t kMaxColumns = 10;
constexpr size_t kMaxStringBytes = 60;

struct ValueText {
  std::string operator()(double value) const { return fmt::format("{:.6g}", value); }
  std::string operator()(const std::complex<double>& value) const {
    return fmt::format("{:.6g}{:+.6g}j", value.real(), value.imag());
  }
  std::string operator()(const std::string& text) const {
    if (text.size() <= kMaxStringBytes) return '"' + text + '"';
    return fmt::format("\"{}\"... ({} bytes)", text.substr(0, kMaxStringBytes), text.size());
  }
  std::string operator()(const auto& integer) const { return fmt::format("{}", integer); }
};

std::string ElementText(const Tensor& tensor, int64_t index) { return std::visit(ValueText(), ValueAt(tensor, index)); }

std::string PositionText(const Tensor& tensor, int64_t index) {
  Shape position = tensor.shape();
  for (int axis = tensor.rank() - 1; axis >= 0; --axis) {
    position[axis] = index % tensor.dim(axis);
    index /= tensor.dim(axis);
  }
  return position.ToString();
}

std::string RangeText(const Tensor& tensor) {
  const std::optional<Statistics> statistics = StatisticsOf(tensor);
  if (!statistics || tensor.size() == 1) return "";
  return fmt::format("  min {}  max {} at {}  mean {:.6g}{}", ElementText(tensor, statistics->min_index),
                     ElementText(tensor, statistics->max_index), PositionText(tensor, statistics->max_index),
                     statistics->mean, statistics->nans > 0 ? "  " + Counted(statistics->nans, "NaN") : "");
}

// A row for each run along the last axis.
Table FirstValues(const Tensor& tensor) {
  if (tensor.size() == 0) return {};
  const int64_t columns = tensor.rank() == 0 ? 1 : tensor.dim(tensor.rank() - 1);
  const int64_t rows = tensor.size() / columns;
  Table table(std::min(rows, kMaxRows));
  for (int64_t row = 0; row < std::ssize(table); ++row) {
    for (int64_t column = 0; column < std::min(columns, kMaxColumns); ++column) {
      table[row].push_back(ElementText(tensor, row * columns + column));
    }
    if (columns > kMaxColumns) table[row].emplace_back("...");
  }
  if (rows > kMaxRows) table.push_back({"..."});
  return table;
}

}  // namespace

std::string TensorText(const std::string& name, const Tensor& tensor) {
  const std::string alignment(kMaxColumns, tensor.dtype() == DType::kString ? 'l' : 'r');
  return fmt::format("{}  {} {}{}\n{}", Escaped(name), DTypeName(tensor.dtype()), tensor.shape().ToString(),
                     RangeText(tensor), TableText(FirstValues(tensor), alignment));
}

}  // namespace tfmini::cli
