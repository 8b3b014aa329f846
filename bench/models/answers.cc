#include "bench/models/answers.h"

#include <algorithm>
#include <cmath>
#include <complex>
#include <limits>

namespace tfmini::bench {
namespace {

constexpr double kUnlike = std::numeric_limits<double>::infinity();

// A complex number gives two.
std::vector<double> Reals(const Tensor& tensor) {
  if (tensor.dtype() != DType::kComplex64 && tensor.dtype() != DType::kComplex128) {
    return tensor.As(DType::kFloat64).ToVector<double>();
  }
  const Tensor wide = tensor.As(DType::kComplex128);
  const auto* parts = static_cast<const double*>(wide.raw_data());
  return {parts, parts + 2 * wide.size()};
}

double ErrorOfOne(const Tensor& output, const Tensor& expected) {
  if (output.shape() != expected.shape()) return kUnlike;
  if (expected.dtype() == DType::kString) {
    return output.ToVector<std::string>() == expected.ToVector<std::string>() ? 0 : kUnlike;
  }
  const std::vector<double> got = Reals(output);
  const std::vector<double> want = Reals(expected);
  double largest = 0;
  double error = 0;
  for (size_t i = 0; i < want.size(); ++i) {
    if (std::isfinite(want[i])) largest = std::max(largest, std::abs(want[i]));
    if (got[i] == want[i] || (std::isnan(got[i]) && std::isnan(want[i]))) continue;
    if (!std::isfinite(got[i] - want[i])) return kUnlike;
    error = std::max(error, std::abs(got[i] - want[i]));
  }
  return error == 0 ? 0 : error / largest;
}

}  // namespace

double RelativeError(const std::vector<Tensor>& outputs, const std::vector<Tensor>& expected) {
  double error = 0;
  for (size_t i = 0; i < expected.size(); ++i) error = std::max(error, ErrorOfOne(outputs.at(i), expected[i]));
  return error;
}

}  // namespace tfmini::bench
