// Operations on truth values and on bits.
#include <algorithm>
#include <bit>
#include <functional>

#include "kernels/cpu/math/elementwise.h"
#include "kernels/cpu/math/register.h"
#include "kernels/cpu/math/scalar_ops.h"

namespace tfmini {
namespace {

// TensorFlow clamps the distance of a shift to the bits of the type.
template <class T>
int ShiftDistance(T distance) {
  return static_cast<int>(std::clamp<T>(distance, 0, sizeof(T) * 8 - 1));
}

}  // namespace

void RegisterLogicKernels(KernelTable& kernels) {
  constexpr TypeList<bool> kBool;
  AddUnary(kernels, "LogicalNot", kBool, std::logical_not<>());
  AddBinary(kernels, "LogicalAnd", kBool, std::bit_and<bool>());
  AddBinary(kernels, "LogicalOr", kBool, std::bit_or<bool>());
  AddUnary(kernels, "Invert", kWideIntTypes, std::bit_not<>());
  AddBinary(kernels, "BitwiseAnd", kWideIntTypes, std::bit_and<>());
  AddBinary(kernels, "BitwiseOr", kWideIntTypes, std::bit_or<>());
  AddBinary(kernels, "BitwiseXor", kWideIntTypes, std::bit_xor<>());
  AddBinary(kernels, "LeftShift", kIntTypes,
            []<class T>(T x, T distance) { return static_cast<T>(Wrapping(x) << ShiftDistance(distance)); });
  AddBinary(kernels, "RightShift", kIntTypes,
            []<class T>(T x, T distance) { return static_cast<T>(x >> ShiftDistance(distance)); });
  AddUnary<UnaryHints{.cost = 4}>(kernels, "PopulationCount", kIntTypes, []<class T>(T x) {
    return static_cast<uint8_t>(std::popcount(static_cast<std::make_unsigned_t<T>>(x)));
  });
}

}  // namespace tfmini
