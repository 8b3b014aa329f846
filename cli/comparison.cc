#include "cli/comparison.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <complex>
#include <limits>

#include "cli/text.h"
#include "cli/values.h"

namespace tfmini::cli {
namespace {

constexpr double kUsualTolerance = 1e-4;
using Number = std::complex<long double>;  // It holds any integer exactly.

Number NumberOf(const Value& value) {
  return std::visit(
      []<class T>(const T& x) {
        if constexpr (std::is_same_v<T, std::string>) {
          return Number();
        } else {
          return Number(x);
        }
      },
      value);
}

bool AreAlike(long double a, long double b) { return a == b || (std::isnan(a) && std::isnan(b)); }

// Returns the mismatch, if there is one.
std::string Measure(const Tensor& found, const Tensor& expected, double& error) {
  const bool is_text = expected.dtype() == DType::kString;
  if (found.shape() != expected.shape())
    return fmt::format("its shape is {}, not {}", found.shape().ToString(), expected.shape().ToString());
  if ((found.dtype() == DType::kString) != is_text)
    return fmt::format("its type is {}, not {}", DTypeName(found.dtype()), DTypeName(expected.dtype()));
  long double largest = 0;
  long double difference = 0;
  int64_t unlike = 0;
  for (int64_t i = 0; i < found.size(); ++i) {
    if (is_text) {
      unlike += found.data<std::string>()[i] != expected.data<std::string>()[i] ? 1 : 0;
      continue;
    }
    const Number a = NumberOf(ValueAt(found, i));
    const Number b = NumberOf(ValueAt(expected, i));
    if (const long double apart = std::abs(a - b); std::isfinite(apart)) {
      largest = std::max(largest, std::abs(b));
      difference = std::max(difference, apart);
    } else if (!AreAlike(a.real(), b.real()) || !AreAlike(a.imag(), b.imag())) {
      ++unlike;
    }
  }
  error = static_cast<double>(largest > 0 ? difference / largest : difference);
  return unlike == 0 ? ""
                     : fmt::format("{} of {} {}", unlike, found.size(),
                                   is_text ? "strings differ" : "values differ in being NaN or infinite");
}

}  // namespace

std::vector<Comparison> Compare(const NamedTensors& outputs, const NamedTensors& expected,
                                std::optional<double> tolerance) {
  std::vector<Comparison> comparisons;
  for (const auto& [name, wanted] : expected) {
    const Tensor& found = std::ranges::find(outputs, name, &NamedTensors::value_type::first)->second;
    Comparison& comparison = comparisons.emplace_back(
        Comparison{name, 0, tolerance.value_or(HasFractions(found.dtype()) ? kUsualTolerance : 0)});
    comparison.mismatch = Measure(found, wanted, comparison.error);
    if (!comparison.mismatch.empty()) comparison.error = std::numeric_limits<double>::infinity();
  }
  return comparisons;
}

std::string ComparisonText(const std::vector<Comparison>& comparisons) {
  Table table = {{"output", "error", "tolerance", ""}};
  for (const Comparison& one : comparisons) {
    table.push_back({one.name, one.mismatch.empty() ? fmt::format("{:.2g}", one.error) : "",
                     fmt::format("{:g}", one.tolerance),
                     one.agrees()           ? "agrees"
                     : one.mismatch.empty() ? "differs"
                                            : "differs: " + one.mismatch});
  }
  return "Comparison\n" + TableText(table, "lrr");
}

}  // namespace tfmini::cli
