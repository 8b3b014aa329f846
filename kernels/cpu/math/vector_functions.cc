// Float32 functions of one argument, over arrays.
#include <cstddef>

#include "kernels/cpu/math/rows.h"
#include "kernels/cpu/math/vector_math.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/math/vector_functions.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/cpu/math/functions-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tfmini::HWY_NAMESPACE {
namespace {

HWY_INLINE Floats Selu(Floats x) {
  return hn::Mul(Elu(x), hn::IfThenElse(hn::Lt(x, Splat(0)), Splat(kSeluScaleTimesAlpha), Splat(kSeluScale)));
}

HWY_INLINE Floats Abs(Floats x) { return hn::Abs(x); }
HWY_INLINE Floats Ceil(Floats x) { return hn::Ceil(x); }
HWY_INLINE Floats Neg(Floats x) { return hn::Neg(x); }
HWY_INLINE Floats Reciprocal(Floats x) { return hn::Div(Splat(1), x); }
HWY_INLINE Floats Round(Floats x) { return hn::Round(x); }
HWY_INLINE Floats Softsign(Floats x) { return hn::Div(x, hn::Add(hn::Abs(x), Splat(1))); }

HWY_INLINE Floats Sign(Floats x) {
  return hn::IfThenElse(hn::IsNaN(x), x, hn::IfThenZeroElse(hn::Eq(x, Splat(0)), hn::CopySign(Splat(1), x)));
}

template <Floats (*kFunction)(Floats)>
void Map(const void* input, void* output, int64_t n) {
  const auto* x = static_cast<const float*>(input);
  auto* y = static_cast<float*>(output);
  int64_t i = 0;
  for (; i + LaneCount() <= n; i += LaneCount()) StoreAll(kFunction(LoadAll(x + i)), y + i);
  if (i < n) StoreFirst(kFunction(LoadFirst(x + i, n - i)), y + i, n - i);
}

}  // namespace

// In the order of SimdFunction.
const UnaryRow* FunctionTable() {
  static constexpr UnaryRow kTable[] = {
      nullptr,    Map<Abs>,   Map<Ceil>,     Map<Elu>,     Map<Erf>,        Map<Erfc>,     Map<Exp>,
      Map<Floor>, Map<Log>,   Map<Log1p>,    Map<Neg>,     Map<Reciprocal>, Map<Relu>,     Map<Relu6>,
      Map<Round>, Map<Rsqrt>, Map<Selu>,     Map<Sigmoid>, Map<Sign>,       Map<Softplus>, Map<Softsign>,
      Map<Sqrt>,  Map<Tanh>,  Map<GeluTanh>, Map<GeluErf>, Map<Swish>,      Map<HardSwish>};
  return kTable;
}

float ExpSum(const float* x, float shift, float* y, int64_t n) {
  constexpr int64_t kBlock = 1024;  // Each lane's running sum stays short, and so accurate.
  double total = 0;
  for (int64_t i = 0; i < n;) {
    const int64_t end = HWY_MIN(n, i + kBlock);
    Floats sum = Splat(0);
    for (; i + LaneCount() <= end; i += LaneCount()) {
      const Floats e = Exp(hn::Sub(LoadAll(x + i), Splat(shift)));
      StoreAll(e, y + i);
      sum = hn::Add(sum, e);
    }
    if (i < end) {
      const Floats e = Exp(hn::Sub(LoadFirst(x + i, end - i), Splat(shift)));
      StoreFirst(e, y + i, end - i);
      sum = hn::Add(sum, hn::IfThenElseZero(hn::FirstN(kFloats, end - i), e));
      i = end;
    }
    total += hn::GetLane(hn::SumOfLanes(kFloats, sum));
  }
  return static_cast<float>(total);
}

}  // namespace tfmini::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tfmini {

HWY_EXPORT(FunctionTable);
HWY_EXPORT(ExpSum);

UnaryRow SimdRow(SimdFunction function) { return HWY_DYNAMIC_DISPATCH(FunctionTable)()[static_cast<size_t>(function)]; }

void VectorExp(const float* x, float* y, int64_t n) { SimdRow(SimdFunction::kExp)(x, y, n); }
void VectorTanh(const float* x, float* y, int64_t n) { SimdRow(SimdFunction::kTanh)(x, y, n); }
void VectorSigmoid(const float* x, float* y, int64_t n) { SimdRow(SimdFunction::kSigmoid)(x, y, n); }

float VectorExpSum(const float* x, float shift, float* y, int64_t n) {
  return HWY_DYNAMIC_DISPATCH(ExpSum)(x, shift, y, n);
}

}  // namespace tfmini
#endif
