#include "kernels/cpu/math/reduce.h"

#include <algorithm>

#include "core/threads.h"
#include "kernels/cpu/math/elementwise.h"
#include "kernels/cpu/math/scalar_ops.h"

namespace tfmini {
namespace {

// The most elements of a row, and of a column, that one stage reduces.
constexpr int64_t kRowStage = 2048;
constexpr int64_t kColumnStage = 64;
// The columns in one piece of work.
constexpr int64_t kColumnBlock = 512;
// Rows too short to keep several vectors busy are reduced `kFold` side by side.
constexpr int64_t kShortRow = 64;
constexpr int64_t kFold = 16;
constexpr double kCyclesPerElement = 0.3;

template <class Op, class T>
void RowLoop(const void* input, void* output, int64_t rows, int64_t n) {
  const auto* x = static_cast<const T*>(input);
  for (int64_t row = 0; row < rows; ++row, x += n) {
    T result = x[0];
    for (int64_t i = 1; i < n; ++i) result = Op()(result, x[i]);
    static_cast<T*>(output)[row] = result;
  }
}

template <class Op, class T>
void ColumnLoop(const void* input, void* output, int64_t rows, int64_t n, int64_t stride) {
  const auto* x = static_cast<const T*>(input);
  std::copy_n(x, n, static_cast<T*>(output));
  for (int64_t row = 1; row < rows; ++row) BinaryLoop<Op, T>(output, x + row * stride, output, n);
}

template <class Op, class Types>
void Choose(Types types, DType dtype, ReductionRows& rows, Tensor& identity) {
  identity = AllocateTensor(dtype, {});
  Dispatch(types, dtype, [&]<class T>() {
    rows = {RowLoop<Op, T>, ColumnLoop<Op, T>};
    *static_cast<T*>(identity.raw_data()) = Op::template kIdentity<T>;
  });
}

}  // namespace

Reducer::Reducer(Reduction reduction, DType dtype) {
  constexpr auto kOrderedTypes = kRealTypes + TypeList<bool>();
  SimdOperator simd = SimdOperator::kNone;
  switch (reduction) {
    case Reduction::kSum:
      Choose<Plus>(kWideNumberTypes, dtype, rows_, identity_);
      simd = SimdOperator::kAdd;
      break;
    case Reduction::kProduct:
      Choose<Times>(kWideNumberTypes, dtype, rows_, identity_);
      break;
    case Reduction::kMin:
      Choose<Smaller>(kOrderedTypes, dtype, rows_, identity_);
      simd = SimdOperator::kMin;
      break;
    case Reduction::kMax:
      Choose<Larger>(kOrderedTypes, dtype, rows_, identity_);
      simd = SimdOperator::kMax;
      break;
  }
  if (dtype == DType::kFloat32 && simd != SimdOperator::kNone) rows_ = SimdReduction(simd);
}

Tensor Reducer::Reduce(Tensor x, const Shape& reduced, const Shape& shape, Arena* arena) const {
  if (x.size() == 0) {
    Tensor y = AllocateTensor(x.dtype(), shape, arena);
    FillElements(identity_, 0, y, 0, y.size());
    return y;
  }
  // Each run of reduced axes is one pass, from the inside out.
  const Shape dims = x.shape();
  int64_t inner = 1;
  for (int axis = dims.rank() - 1; axis >= 0; --axis) {
    int64_t length = 1;
    for (; axis >= 0 && (reduced[axis] != 0 || dims[axis] == 1); --axis) length *= dims[axis];
    if (length > 1) {
      const int64_t outer = x.size() / (length * inner);
      x = ReduceMiddle(std::move(x), outer, length, inner, arena);
    }
    if (axis >= 0) inner *= dims[axis];
  }
  return ViewOf(std::move(x), shape);
}

Tensor Reducer::ReduceMiddle(Tensor x, int64_t outer, int64_t length, int64_t inner, Arena* arena) const {
  if (inner > 1 && inner < kShortRow && length > kColumnStage && length % kFold == 0) {
    return ReduceMiddle(ReduceMiddle(std::move(x), outer, length / kFold, kFold * inner, arena), outer, kFold, inner,
                        arena);
  }
  const int64_t stage = std::min(length, inner == 1 ? kRowStage : kColumnStage);
  const int64_t parts = CeilDiv(length, stage);
  Tensor y = AllocateTensor(x.dtype(), {outer, parts, inner}, arena);
  const auto size = static_cast<int64_t>(DTypeSize(x.dtype()));
  const auto* from = static_cast<const char*>(x.raw_data());
  auto* to = static_cast<char*>(y.raw_data());
  const int64_t blocks = CeilDiv(inner, kColumnBlock);
  const double cost = static_cast<double>(stage * std::min(inner, kColumnBlock)) * kCyclesPerElement + 4;
  ParallelFor(outer * parts * blocks, cost, [&](int64_t begin, int64_t end) {
    if (inner == 1 && parts == 1)
      return rows_.rows(from + begin * length * size, to + begin * size, end - begin, length);
    for (int64_t item = begin; item < end; ++item) {
      const int64_t column = item % blocks * kColumnBlock;
      const int64_t target_row = item / blocks;
      const int64_t first = target_row % parts * stage;
      const char* source = from + ((target_row / parts * length + first) * inner + column) * size;
      char* target = to + (target_row * inner + column) * size;
      const int64_t count = std::min(stage, length - first);
      if (inner == 1) {
        rows_.rows(source, target, 1, count);
      } else {
        rows_.columns(source, target, count, std::min(kColumnBlock, inner - column), inner);
      }
    }
  });
  if (parts == 1) return y;
  return ReduceMiddle(std::move(y), outer, parts, inner, arena);
}

}  // namespace tfmini
