// A tensor's elements, whatever their type, for summaries.
#pragma once

#include <complex>
#include <optional>
#include <string>
#include <variant>

#include "tfmini/tensor.h"

namespace tfmini::cli {

inline bool IsFloat(DType dtype) {
  return dtype == DType::kFloat16 || dtype == DType::kBFloat16 || dtype == DType::kFloat32 ||
         dtype == DType::kFloat64 || dtype == DType::kFloat8E4M3 || dtype == DType::kFloat8E5M2;
}

inline bool HasFractions(DType dtype) {
  return IsFloat(dtype) || dtype == DType::kComplex64 || dtype == DType::kComplex128;
}

using Value = std::variant<bool, int64_t, uint64_t, double, std::complex<double>, std::string>;

Value ValueAt(const Tensor& tensor, int64_t index);

// NaNs are counted and otherwise left out.
struct Statistics {
  int64_t min_index = 0;
  int64_t max_index = 0;
  double mean = 0;
  int64_t nans = 0;
};

// No value for strings, complex numbers and empty tensors.
std::optional<Statistics> StatisticsOf(const Tensor& tensor);

}  // namespace tfmini::cli
