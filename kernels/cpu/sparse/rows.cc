#include "kernels/cpu/sparse/rows.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace tfmini {

Integers RowSplits(const Tensor& splits, int64_t value_count) {
  RequireRank(splits, 1, "row splits");
  Integers bounds = IntsFromTensor(splits);
  if (bounds.empty()) Fail("row splits must not be empty");
  if (bounds[0] != 0 || bounds.back() != value_count) {
    Fail("row splits run from {} to {}, but must run from 0 to {}", bounds[0], bounds.back(), value_count);
  }
  const auto fall = std::is_sorted_until(bounds.begin(), bounds.end());
  if (fall != bounds.end()) Fail("row splits fall from {} to {}", fall[-1], fall[0]);
  return bounds;
}

std::vector<Integers> NestedRowSplits(const KernelContext& context, int first, int levels, const Tensor& values) {
  RequireMinRank(values, 1, "the values");
  std::vector<Integers> nested(levels);
  int64_t count = values.dim(0);
  for (int level = levels - 1; level >= 0; --level) {
    nested[level] = RowSplits(context.input(first + level), count);
    count = std::ssize(nested[level]) - 1;
  }
  return nested;
}

Integers RowIds(const Integers& splits) {
  CheckedByteSize(DType::kInt64, {splits.back()});
  Integers ids(splits.back());
  for (size_t row = 0; row + 1 < splits.size(); ++row) {
    std::fill(ids.begin() + splits[row], ids.begin() + splits[row + 1], row);
  }
  return ids;
}

void SetIntegers(KernelContext& context, int output, std::span<const int64_t> values) {
  SetIntegers(context, output, values, {std::ssize(values)});
}

void SetIntegers(KernelContext& context, int output, std::span<const int64_t> values, const Shape& shape) {
  Tensor& out = context.Allocate(output, shape);
  Dispatch(kIndexTypes, out.dtype(), [&]<class T>() {
    T* element = out.data<T>();
    for (const int64_t value : values) {
      if (!std::in_range<T>(value)) Fail("{} does not fit the type {} of output {}", value, out.dtype(), output);
      *element++ = static_cast<T>(value);
    }
  });
}

void SetSparseRows(KernelContext& context, const Integers& splits) {
  const int64_t rows = std::ssize(splits) - 1;
  int64_t* index = context.Allocate(0, {splits.back(), 2}).data<int64_t>();
  int64_t widest = 0;
  for (int64_t row = 0; row < rows; ++row) {
    const int64_t width = splits[row + 1] - splits[row];
    widest = std::max(widest, width);
    for (int64_t column = 0; column < width; ++column) {
      *index++ = row;
      *index++ = column;
    }
  }
  SetIntegers(context, 2, Shape{rows, widest});
}

void TakeRows(const Tensor& from, std::span<const int64_t> rows, Tensor& to, const Tensor& fallback) {
  if (to.size() == 0) return;
  const int64_t width = to.size() / std::ssize(rows);
  const int64_t fallback_step = fallback.size() == to.size() ? 1 : 0;
  const size_t bytes = IsPlainData(to.dtype()) ? width * DTypeSize(to.dtype()) : 0;
  for (int64_t i = 0; i < std::ssize(rows); ++i) {
    const Tensor& source = rows[i] == kAbsent ? fallback : from;
    const int64_t row = rows[i] == kAbsent ? i * fallback_step : rows[i];
    if (!source.has_value()) {
      ZeroElements(to, i * width, width);
    } else if (bytes != 0) {
      std::memcpy(static_cast<char*>(to.raw_data()) + i * bytes,
                  static_cast<const char*>(source.raw_data()) + row * bytes, bytes);
    } else {
      CopyElements(source, row * width, to, i * width, width);
    }
  }
}

void SetPicked(KernelContext& context, int output, const Tensor& from, std::span<const int64_t> picks,
               const Tensor& fallback) {
  TakeRows(from, picks, context.Allocate(output, {std::ssize(picks)}), fallback);
}

}  // namespace tfmini
