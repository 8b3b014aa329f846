#include "cli/values.h"

#include <algorithm>
#include <cmath>
#include <tuple>

namespace tfmini::cli {
namespace {

// A run of a numeric tensor's elements, converted to T.
template <class T>
std::vector<T> ElementsAs(const Tensor& tensor, int64_t first, int64_t count) {
  const char* data = static_cast<const char*>(tensor.raw_data()) + first * DTypeSize(tensor.dtype());
  const Tensor part = Tensor::Borrow(StorageType(tensor.dtype()), {count}, const_cast<char*>(data));
  return part.As(kDTypeOf<T>).template ToVector<T>();
}

}  // namespace

Value ValueAt(const Tensor& tensor, int64_t index) {
  switch (tensor.dtype()) {
    case DType::kString:
      return tensor.data<std::string>()[index];
    case DType::kBool:
      return tensor.data<bool>()[index];
    case DType::kUInt64:
      return tensor.data<uint64_t>()[index];
    case DType::kComplex64:
    case DType::kComplex128:
      return ElementsAs<std::complex<double>>(tensor, index, 1)[0];
    case DType::kFloat8E4M3:
    case DType::kFloat8E5M2:
    case DType::kFloat16:
    case DType::kBFloat16:
    case DType::kFloat32:
    case DType::kFloat64:
      return ElementsAs<double>(tensor, index, 1)[0];
    default:
      return ElementsAs<int64_t>(tensor, index, 1)[0];
  }
}

std::optional<Statistics> StatisticsOf(const Tensor& tensor) {
  constexpr int64_t kChunk = 4096;
  const DType dtype = tensor.dtype();
  if (tensor.size() == 0 || dtype == DType::kString || dtype == DType::kComplex64 || dtype == DType::kComplex128) {
    return std::nullopt;
  }
  Statistics statistics;
  double min = NAN;
  double max = NAN;
  long double sum = 0;
  for (int64_t index = 0; index < tensor.size();) {
    for (const double value : ElementsAs<double>(tensor, index, std::min(kChunk, tensor.size() - index))) {
      if (std::isnan(value)) {
        ++statistics.nans;
      } else {
        sum += value;
        if (!(value >= min)) std::tie(min, statistics.min_index) = std::pair(value, index);
        if (!(value <= max)) std::tie(max, statistics.max_index) = std::pair(value, index);
      }
      ++index;
    }
  }
  statistics.mean = static_cast<double>(sum / (tensor.size() - statistics.nans));
  return statistics;
}

}  // namespace tfmini::cli
