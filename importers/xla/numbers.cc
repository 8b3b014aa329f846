// Where XLA treats numbers otherwise than TensorFlow's ops do.
#include <cmath>
#include <utility>

#include "core/types.h"
#include "importers/xla/operations.h"

namespace tfmini::xla {
namespace {

Ref Bitcast(Builder& b, Ref x, DType dtype) { return b.Add("Bitcast", {x}, {{"type", Attr::Type(dtype)}}); }

Ref Integer(Builder& b, int64_t value, DType dtype) { return b.Const(Tensor::Scalar(value).As(dtype)); }

}  // namespace

Value Converted(Builder& b, const Value& x, DType dtype) {
  if (x.dtype == dtype) return x;
  Value y{b.Cast(x.ref, dtype), dtype, x.shape};
  if (IsInteger(x.dtype) && (dtype == DType::kInt64 || dtype == DType::kInt32)) y.numbers = x.numbers;
  for (std::optional<int64_t>& number : y.numbers) {
    if (number && !std::in_range<int32_t>(*number)) number.reset();
  }
  const double splat = x.splat.value_or(-1);
  if (splat == 0 || splat == 1 || (IsFloat(dtype) && std::isinf(splat))) y.splat = x.splat;
  if (!IsFloat(x.dtype) || !IsInteger(dtype)) return y;
  Dispatch(kIntTypes, dtype, [&]<class T>() {
    using Limits = std::numeric_limits<T>;
    const DType real = x.dtype == DType::kFloat64 ? x.dtype : DType::kFloat32;
    const Ref wide = b.Cast(x.ref, real);
    const Ref number = b.Add("SelectV2", {b.Add("IsNan", {wide}), b.Number(0, real), wide});
    const Ref truncated = b.Cast(b.Add("Maximum", {number, b.Number(static_cast<double>(Limits::min()), real)}), dtype);
    const Ref overflows = b.Add("GreaterEqual", {wide, b.Number(std::ldexp(1.0, Limits::digits), real)});
    y.ref = b.Add("SelectV2", {overflows, b.Const(Tensor::Scalar(Limits::max())), truncated});
  });
  return y;
}

Ref TotalOrderKey(Builder& b, const Value& x) {
  const bool is_double = x.dtype == DType::kFloat64;
  const DType integer = is_double ? DType::kInt64 : DType::kInt32;
  const Ref bits = Bitcast(b, is_double ? x.ref : b.Cast(x.ref, DType::kFloat32), integer);
  const Ref flipped = b.Add("BitwiseXor", {bits, Integer(b, is_double ? INT64_MAX : INT32_MAX, integer)});
  return b.Add("SelectV2", {b.Add("Less", {bits, Integer(b, 0, integer)}), flipped, bits});
}

// In float64, which holds every type's values with bits to spare.
Ref ReducePrecision(Builder& b, const Value& x, int64_t exponent_bits, int64_t mantissa_bits) {
  constexpr int kFractionBits = 52;
  constexpr DType kReal = DType::kFloat64;
  constexpr DType kBits = DType::kInt64;
  Require(exponent_bits >= 1 && mantissa_bits >= 0, "the numbers of bits are out of range");
  const Ref wide = b.Cast(x.ref, kReal);
  Ref y = wide;
  if (mantissa_bits < kFractionBits) {
    const int64_t dropped = kFractionBits - mantissa_bits;
    const Ref bits = Bitcast(b, wide, kBits);
    const Ref is_odd =
        b.Add("BitwiseAnd", {b.Add("RightShift", {bits, Integer(b, dropped, kBits)}), Integer(b, 1, kBits)});
    const Ref raised =
        b.Add("AddV2", {bits, b.Add("AddV2", {is_odd, Integer(b, (int64_t{1} << (dropped - 1)) - 1, kBits)})});
    y = Bitcast(b, b.Add("BitwiseAnd", {raised, Integer(b, -(int64_t{1} << dropped), kBits)}), kReal);
  }
  if (exponent_bits < (x.dtype == kReal ? 11 : x.dtype == DType::kFloat16 ? 5 : 8)) {
    const int highest = (1 << (exponent_bits - 1)) - 1;
    const Ref size = b.Add("Abs", {y});
    const auto where = [&](const char* test, int exponent, double factor) {
      y = b.Add("SelectV2", {b.Add(test, {size, b.Number(std::ldexp(1.0, exponent), kReal)}),
                             b.Add("Mul", {y, b.Number(factor, kReal)}), y});
    };
    where("GreaterEqual", highest + 1, INFINITY);
    where("Less", 1 - highest, 0);
  }
  const Ref not_a_number = mantissa_bits > 0 ? wide : b.Number(INFINITY, kReal);  // A NaN needs a bit of mantissa.
  return b.Cast(b.Add("SelectV2", {b.Add("IsNan", {wide}), not_a_number, y}), x.dtype);
}

}  // namespace tfmini::xla
