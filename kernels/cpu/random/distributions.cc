#include "kernels/cpu/random/distributions.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <vector>

#include "core/cast.h"
#include "core/threads.h"

namespace tfmini {
namespace {

// The elements that one counter value yields.
template <class T>
constexpr int64_t kGroup = 16 / sizeof(T);

template <class T>
using Group = std::array<T, kGroup<T>>;

// Each group has its own place in the stream, `spacing` counter values after the previous one's.
template <class T, class Draw>
void FillGroups(const Philox& stream, int64_t spacing, double cost, Tensor& output, Draw draw) {
  auto* y = static_cast<T*>(output.raw_data());
  ParallelFor(CeilDiv(output.size(), kGroup<T>), cost, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      Philox words = stream.Skipped(static_cast<uint64_t>(i) * spacing);
      Group<T> group;
      draw(words, group);
      std::copy_n(group.begin(), std::min(kGroup<T>, output.size() - i * kGroup<T>), y + i * kGroup<T>);
    }
  });
}

// Calls fill.operator()<T>(tensor). The 16-bit floats are drawn as float32.
template <class Fill>
void FillFloats(Tensor& y, Fill fill) {
  if (y.dtype() == DType::kFloat64) return fill.template operator()<double>(y);
  Tensor floats = IsHalf(y.dtype()) ? AllocateTensor(DType::kFloat32, y.shape()) : y;
  fill.template operator()<float>(floats);
  if (IsHalf(y.dtype())) CastElements(DType::kFloat32, floats.raw_data(), y.dtype(), y.raw_data(), y.size());
}

// Values lie in [low, low + range). A range of 0 stands for all values of the type.
template <class T>
void FillIntegers(const Philox& stream, T low, T range, Tensor& y) {
  FillGroups<T>(stream, 1, 60, y, [&](Philox& words, Group<T>& group) {
    for (T& value : group) {
      const auto bits = static_cast<T>(sizeof(T) == 8 ? words.Next64() : words.Next());
      value = range == 0 ? bits : low + bits % range;
    }
  });
}

void FillIntegers(const Philox& stream, uint64_t low, uint64_t range, Tensor& y) {
  if (DTypeSize(y.dtype()) == 8) return FillIntegers<uint64_t>(stream, low, range, y);
  FillIntegers<uint32_t>(stream, static_cast<uint32_t>(low), static_cast<uint32_t>(range), y);
}

}  // namespace

void FillUniform(const Philox& stream, Tensor& y) {
  // With no more bits than the type holds, nothing rounds up to 1.
  const int bits = y.dtype() == DType::kFloat16 ? 10 : y.dtype() == DType::kBFloat16 ? 7 : 23;
  FillFloats(y, [&]<class T>(Tensor& floats) {
    FillGroups<T>(stream, 1, 50, floats, [bits](Philox& words, Group<T>& group) {
      for (T& value : group) value = NextUniform<T>(words, bits);
    });
  });
}

void FillNormal(const Philox& stream, Tensor& y) {
  FillFloats(y, [&]<class T>(Tensor& floats) {
    FillGroups<T>(stream, 1, 200, floats, [](Philox& words, Group<T>& group) {
      for (size_t i = 0; i < group.size(); i += 2) std::ranges::copy(NextNormalPair<T>(words), &group[i]);
    });
  });
}

void FillTruncatedNormal(const Philox& stream, Tensor& y) {
  constexpr int64_t kCountersForEachValue = 64;  // Room for rejected draws.
  FillFloats(y, [&]<class T>(Tensor& floats) {
    FillGroups<T>(stream, kGroup<T> * kCountersForEachValue, 250, floats, [](Philox& words, Group<T>& group) {
      for (size_t filled = 0; filled < group.size();) {
        for (const T value : NextNormalPair<T>(words)) {
          if (std::abs(value) < 2 && filled < group.size()) group[filled++] = value;
        }
      }
    });
  });
}

void FillUniformInt(const Philox& stream, const Tensor& low, const Tensor& high, Tensor& y) {
  RequireRank(low, 0, "minval");
  RequireRank(high, 0, "maxval");
  if (y.size() == 0) return;
  const int64_t first = IntAt(low, 0);
  const int64_t limit = IntAt(high, 0);
  if (first >= limit) Fail("minval is {} and maxval is {}, which leaves no value to draw", first, limit);
  FillIntegers(stream, static_cast<uint64_t>(first), static_cast<uint64_t>(limit) - static_cast<uint64_t>(first), y);
}

void FillBits(const Philox& stream, Tensor& y) { FillIntegers(stream, uint64_t{0}, uint64_t{0}, y); }

Shape MultinomialShape(const Tensor& logits, const Tensor& num_samples) {
  RequireRank(logits, 2, "logits");
  RequireRank(num_samples, 0, "num_samples");
  const int64_t count = IntAt(num_samples, 0);
  if (count < 0) Fail("num_samples is {}, but must not be negative", count);
  if (logits.dim(1) == 0) Fail("logits of shape {} have no classes", logits.shape());
  return {logits.dim(0), count};
}

void FillMultinomial(Philox stream, const Tensor& logits, Tensor& y) {
  if (y.size() == 0) return;
  const Tensor wide = CastTensor(logits, DType::kFloat64);
  std::vector<double> cumulative(logits.dim(1));
  for (int64_t row = 0; row < y.dim(0); ++row) {
    const std::span<const double> x(wide.data<double>() + row * logits.dim(1), cumulative.size());
    double largest = std::numeric_limits<double>::lowest();
    for (const double logit : x) largest = std::isfinite(logit) ? std::max(largest, logit) : largest;
    double total = 0;
    for (size_t j = 0; j < x.size(); ++j) cumulative[j] = total += std::isfinite(x[j]) ? std::exp(x[j] - largest) : 0;
    for (int64_t i = 0; i < y.dim(1); ++i) {
      const auto drawn = std::ranges::upper_bound(cumulative, stream.NextDouble() * total);
      SetIntAt(y, row * y.dim(1) + i, drawn - cumulative.begin());
    }
  }
}

void Shuffle(Philox stream, std::span<int64_t> values) {
  for (size_t i = 0; i + 1 < values.size(); ++i) std::swap(values[i], values[i + stream.Next() % (values.size() - i)]);
}

void ShuffleRows(const Philox& stream, const Tensor& x, Tensor& y) {
  std::vector<int64_t> order(x.size() > 1 ? x.dim(0) : 1);
  std::iota(order.begin(), order.end(), 0);
  Shuffle(stream, order);
  const int64_t width = x.size() / std::ssize(order);
  for (int64_t i = 0; i < std::ssize(order); ++i) CopyElements(x, order[i] * width, y, i * width, width);
}

}  // namespace tfmini
