// Makes element-wise kernels from functions on single elements:
//   AddBinary<BinaryHints{.cost = 20}>(kernels, "Atan2", kFloatTypes,
//                                      [](auto y, auto x) { return std::atan2(y, x); });
// The function captures nothing, and returns the op's output type.
#pragma once

#include <span>
#include <string_view>

#include "kernels/cpu/math/ranged_functions.h"
#include "kernels/cpu/math/rows.h"
#include "registry/dispatch/kernel_table.h"

namespace tfmini {

struct UnaryHints {
  int cost = 1;                                   // Roughly the cycles that an element takes.
  SimdFunction simd = SimdFunction::kNone;        // Serves float32.
  RangedFunction ranged = RangedFunction::kNone;  // Serves float64, and float32 unless `simd` does.
};

// With kEqualInSize, the output has the shape of the first input.
enum class InputShapes : uint8_t { kBroadcast, kEqual, kEqualInSize };

struct BinaryHints {
  int cost = 1;
  SimdOperator simd = SimdOperator::kNone;
  InputShapes shapes = InputShapes::kBroadcast;
  RangedOperator ranged = RangedOperator::kNone;
};

template <class Row>
struct TypedRow {
  DType dtype;
  Row row;
};

template <class Op, class T>
void UnaryLoop(const void* input, void* output, int64_t n) {
  const auto* x = static_cast<const T*>(input);
  auto* y = static_cast<decltype(Op()(T()))*>(output);
  TFMINI_INDEPENDENT_ITERATIONS
  for (int64_t i = 0; i < n; ++i) y[i] = Op()(x[i]);
}

template <class Op, class T>
void BinaryLoop(const void* left, const void* right, void* output, int64_t n) {
  const auto* a = static_cast<const T*>(left);
  const auto* b = static_cast<const T*>(right);
  auto* y = static_cast<decltype(Op()(T(), T()))*>(output);
  TFMINI_INDEPENDENT_ITERATIONS
  for (int64_t i = 0; i < n; ++i) y[i] = Op()(a[i], b[i]);
}

// These pick the row for `dtype`, and throw Error if there is none.
UnaryRow ChooseRow(std::span<const TypedRow<UnaryRow>> rows, UnaryHints hints, DType dtype);
BinaryRows ChooseRows(std::span<const TypedRow<BinaryRow>> rows, BinaryHints hints, DType dtype);

template <class Op, class... Ts>
BinaryRows RowsOf(TypeList<Ts...> /*types*/, DType dtype, BinaryHints hints = {}) {
  static constexpr TypedRow<BinaryRow> kRows[] = {{kDTypeOf<Ts>, BinaryLoop<Op, Ts>}...};
  return ChooseRows(kRows, hints, dtype);
}

// Rows that several ops use, for every type of kNumberTypes, or of kRealTypes where order matters.
BinaryRows AddRows(DType dtype);
BinaryRows MultiplyRows(DType dtype);
BinaryRows DivideRows(DType dtype);
BinaryRows MinimumRows(DType dtype);
BinaryRows MaximumRows(DType dtype);

struct UnaryFunction {
  UnaryRow row;
  int cost;
};

// What the plain kernel of an op without attrs applies. Throws Error unless MakeUnaryKernel makes that kernel.
UnaryFunction Float32FunctionOf(const KernelTable& kernels, const Op& op);

Prepared MakeUnaryKernel(UnaryRow row, int cost);
Prepared MakeBinaryKernel(const BinaryRows& rows, InputShapes shapes = InputShapes::kBroadcast);

// Sets output 0 from inputs 0 and 1, which broadcast.
void RunBinary(const BinaryRows& rows, KernelContext& context);

// Throws Error unless inputs i and j have one shape.
void RequireSameShape(const KernelContext& context, int i, int j);

// Serves `types`, and by widening the 16-bit floats and whichever narrow integers are not among them.
KernelTraits ElementwiseTraits(TypeSet types);

template <UnaryHints kHints = UnaryHints{}, class Op, class... Ts>
void AddUnary(KernelTable& kernels, std::string_view name, TypeList<Ts...> types, Op /*op*/) {
  const KernelFactory make = [](const NodeView& node) {
    static constexpr TypedRow<UnaryRow> kRows[] = {{kDTypeOf<Ts>, UnaryLoop<Op, Ts>}...};
    return MakeUnaryKernel(ChooseRow(kRows, kHints, node.input_types[0]), kHints.cost);
  };
  kernels.Add(name, make, ElementwiseTraits(types));
}

template <BinaryHints kHints = BinaryHints{}, class Op, class... Ts>
void AddBinary(KernelTable& kernels, std::string_view name, TypeList<Ts...> types, Op /*op*/) {
  const KernelFactory make = [](const NodeView& node) {
    return MakeBinaryKernel(RowsOf<Op>(TypeList<Ts...>(), node.input_types[0], kHints), kHints.shapes);
  };
  kernels.Add(name, make, ElementwiseTraits(types));
}

inline constexpr auto kFloatAndComplexTypes = kFloatTypes + kComplexTypes;
inline constexpr auto kWideRealTypes = kFloatTypes + kWideIntTypes;
inline constexpr auto kWideNumberTypes = kWideRealTypes + kComplexTypes;

}  // namespace tfmini
