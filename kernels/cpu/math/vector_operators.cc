// Float32 operators of two arguments, element by element and as reductions.
#include <cstddef>
#include <limits>

#include "kernels/cpu/math/rows.h"
#include "kernels/cpu/math/vector_math.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/math/vector_operators.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/cpu/math/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tfmini::HWY_NAMESPACE {
namespace {

// For vectors of any width. The minimum and the maximum pass on a NaN from either side.
template <SimdOperator kOp, class V>
HWY_INLINE V Apply(V a, V b) {
  using enum SimdOperator;
  if constexpr (kOp == kAdd) return hn::Add(a, b);
  if constexpr (kOp == kSub) return hn::Sub(a, b);
  if constexpr (kOp == kMul) return hn::Mul(a, b);
  if constexpr (kOp == kDiv) return hn::Div(a, b);
  if constexpr (kOp == kMin) return hn::IfThenElse(hn::Or(hn::Lt(b, a), hn::IsNaN(b)), b, a);
  if constexpr (kOp == kMax) return hn::IfThenElse(hn::Or(hn::Gt(b, a), hn::IsNaN(b)), b, a);
  if constexpr (kOp == kSquaredDifference) return hn::Mul(hn::Sub(a, b), hn::Sub(a, b));
  if constexpr (kOp == kLeakyRelu) return hn::IfThenElse(hn::Gt(a, hn::Zero(hn::DFromV<V>())), a, hn::Mul(a, b));
}

template <SimdOperator kOp>
HWY_INLINE float ApplyToOne(float a, float b) {
  const hn::CappedTag<float, 1> one;
  return hn::GetLane(Apply<kOp>(hn::Set(one, a), hn::Set(one, b)));
}

template <SimdOperator kOp, bool kScalarA, bool kScalarB>
void Zip(const void* left, const void* right, void* output, int64_t n) {
  const auto* a = static_cast<const float*>(left);
  const auto* b = static_cast<const float*>(right);
  auto* y = static_cast<float*>(output);
  const float scalar = kScalarA ? *a : kScalarB ? *b : 0;
  if (n < LaneCount()) {
    for (int64_t i = 0; i < n; ++i) y[i] = ApplyToOne<kOp>(kScalarA ? scalar : a[i], kScalarB ? scalar : b[i]);
    return;
  }
  const auto at = [&](int64_t i) HWY_ATTR {
    return Apply<kOp>(kScalarA ? Splat(scalar) : LoadAll(a + i), kScalarB ? Splat(scalar) : LoadAll(b + i));
  };
  // The last vector may overlap the one before it, so it is read before anything is overwritten.
  const int64_t last = n - LaneCount();
  const Floats tail = at(last);
  for (int64_t i = 0; i < last; i += LaneCount()) StoreAll(at(i), y + i);
  StoreAll(tail, y + last);
}

// For n of at least one vector.
template <SimdOperator kOp>
HWY_INLINE float ReduceVectors(const float* x, int64_t n) {
  const int64_t lanes = LaneCount();
  Floats v0 = LoadAll(x);
  int64_t i = lanes;
  if (n >= 4 * lanes) {
    Floats v1 = LoadAll(x + lanes);
    Floats v2 = LoadAll(x + 2 * lanes);
    Floats v3 = LoadAll(x + 3 * lanes);
    for (i = 4 * lanes; i + 4 * lanes <= n; i += 4 * lanes) {
      v0 = Apply<kOp>(v0, LoadAll(x + i));
      v1 = Apply<kOp>(v1, LoadAll(x + i + lanes));
      v2 = Apply<kOp>(v2, LoadAll(x + i + 2 * lanes));
      v3 = Apply<kOp>(v3, LoadAll(x + i + 3 * lanes));
    }
    v0 = Apply<kOp>(Apply<kOp>(v0, v1), Apply<kOp>(v2, v3));
  }
  for (; i + lanes <= n; i += lanes) v0 = Apply<kOp>(v0, LoadAll(x + i));
  if (i < n) v0 = hn::IfThenElse(hn::FirstN(kFloats, i + lanes - n), v0, Apply<kOp>(v0, LoadAll(x + n - lanes)));
  if constexpr (kOp == SimdOperator::kAdd) {
    return hn::GetLane(hn::SumOfLanes(kFloats, v0));
  } else {
    if (!hn::AllFalse(kFloats, hn::IsNaN(v0))) return std::numeric_limits<float>::quiet_NaN();
    return hn::GetLane(kOp == SimdOperator::kMin ? hn::MinOfLanes(kFloats, v0) : hn::MaxOfLanes(kFloats, v0));
  }
}

template <SimdOperator kOp>
void ReduceRows(const void* input, void* output, int64_t rows, int64_t n) {
  const auto* x = static_cast<const float*>(input);
  const bool is_short = n < LaneCount();
  for (int64_t row = 0; row < rows; ++row, x += n) {
    float result = is_short ? x[0] : ReduceVectors<kOp>(x, n);
    for (int64_t i = 1; is_short && i < n; ++i) result = ApplyToOne<kOp>(result, x[i]);
    static_cast<float*>(output)[row] = result;
  }
}

template <SimdOperator kOp>
void ReduceColumns(const void* input, void* output, int64_t rows, int64_t n, int64_t stride) {
  const auto* x = static_cast<const float*>(input);
  auto* y = static_cast<float*>(output);
  const int64_t lanes = LaneCount();
  int64_t j = 0;
  for (; j + 4 * lanes <= n; j += 4 * lanes) {
    Floats v0 = LoadAll(x + j);
    Floats v1 = LoadAll(x + j + lanes);
    Floats v2 = LoadAll(x + j + 2 * lanes);
    Floats v3 = LoadAll(x + j + 3 * lanes);
    for (int64_t row = 1; row < rows; ++row) {
      const float* next = x + row * stride + j;
      v0 = Apply<kOp>(v0, LoadAll(next));
      v1 = Apply<kOp>(v1, LoadAll(next + lanes));
      v2 = Apply<kOp>(v2, LoadAll(next + 2 * lanes));
      v3 = Apply<kOp>(v3, LoadAll(next + 3 * lanes));
    }
    StoreAll(v0, y + j);
    StoreAll(v1, y + j + lanes);
    StoreAll(v2, y + j + 2 * lanes);
    StoreAll(v3, y + j + 3 * lanes);
  }
  for (; j + lanes <= n; j += lanes) {
    Floats v = LoadAll(x + j);
    for (int64_t row = 1; row < rows; ++row) v = Apply<kOp>(v, LoadAll(x + row * stride + j));
    StoreAll(v, y + j);
  }
  for (; j < n; ++j) {
    float result = x[j];
    for (int64_t row = 1; row < rows; ++row) result = ApplyToOne<kOp>(result, x[row * stride + j]);
    y[j] = result;
  }
}

template <SimdOperator kOp>
constexpr BinaryRows kRows = {Zip<kOp, false, false>, Zip<kOp, true, false>, Zip<kOp, false, true>};

template <SimdOperator kOp>
constexpr ReductionRows kReduction = {ReduceRows<kOp>, ReduceColumns<kOp>};

}  // namespace

// In the order of SimdOperator.
const BinaryRows* OperatorTable() {
  using enum SimdOperator;
  static constexpr BinaryRows kTable[] = {{},
                                          kRows<kAdd>,
                                          kRows<kSub>,
                                          kRows<kMul>,
                                          kRows<kDiv>,
                                          kRows<kMin>,
                                          kRows<kMax>,
                                          kRows<kSquaredDifference>,
                                          kRows<kLeakyRelu>};
  return kTable;
}

const ReductionRows* FindReduction(SimdOperator op) {
  using enum SimdOperator;
  return op == kAdd ? &kReduction<kAdd> : op == kMin ? &kReduction<kMin> : &kReduction<kMax>;
}

}  // namespace tfmini::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tfmini {

HWY_EXPORT(OperatorTable);
HWY_EXPORT(FindReduction);

BinaryRows SimdRows(SimdOperator op) { return HWY_DYNAMIC_DISPATCH(OperatorTable)()[static_cast<size_t>(op)]; }

ReductionRows SimdReduction(SimdOperator op) { return *HWY_DYNAMIC_DISPATCH(FindReduction)(op); }

void VectorMul(const float* a, const float* b, float* y, int64_t n) {
  SimdRows(SimdOperator::kMul).vectors(a, b, y, n);
}

void VectorAddScalar(const float* x, float addend, float* y, int64_t n) {
  SimdRows(SimdOperator::kAdd).scalar_b(x, &addend, y, n);
}

void VectorMulScalar(const float* x, float factor, float* y, int64_t n) {
  SimdRows(SimdOperator::kMul).scalar_b(x, &factor, y, n);
}

float VectorSum(const float* x, int64_t n) {
  constexpr int64_t kLongestRun = 1024;
  if (n > kLongestRun) return VectorSum(x, n / 2) + VectorSum(x + n / 2, n - n / 2);
  float sum = 0;
  if (n > 0) SimdReduction(SimdOperator::kAdd).rows(x, &sum, 1, n);
  return sum;
}

float VectorMax(const float* x, int64_t n) {
  float largest = -std::numeric_limits<float>::infinity();
  if (n > 0) SimdReduction(SimdOperator::kMax).rows(x, &largest, 1, n);
  return largest;
}

}  // namespace tfmini
#endif
