#include "kernels/cpu/math/elementwise.h"

#include "kernels/cpu/math/broadcast.h"

namespace tfmini {
namespace {

class UnaryKernel : public Kernel {
 public:
  UnaryKernel(UnaryRow row, int cost) : row_(row), cost_(cost) {}

  void Run(KernelContext& context) override {
    const Tensor& x = context.input(0);
    ApplyUnary(row_, cost_, x, context.AllocateOrReuse(0, x.shape(), {0}));
  }

  UnaryFunction function() const { return {row_, cost_}; }

 private:
  UnaryRow row_;
  int cost_;
};

class BinaryKernel : public Kernel {
 public:
  BinaryKernel(const BinaryRows& rows, InputShapes shapes) : rows_(rows), shapes_(shapes) {}

  void Run(KernelContext& context) override {
    if (shapes_ == InputShapes::kBroadcast) return RunBinary(rows_, context);
    const Tensor& a = context.input(0);
    const Tensor& b = context.input(1);
    if (shapes_ == InputShapes::kEqual || a.size() != b.size()) RequireSameShape(context, 0, 1);
    ApplyBinary(rows_, a, b, context.AllocateOrReuse(0, a.shape(), {0, 1}));
  }

 private:
  BinaryRows rows_;
  InputShapes shapes_;
};

template <class Row>
Row FindRow(std::span<const TypedRow<Row>> rows, DType dtype) {
  for (const TypedRow<Row>& row : rows) {
    if (row.dtype == StorageType(dtype)) return row.row;
  }
  Fail(ErrorCode::kUnsupported, "type {} is not supported here", dtype);
}

}  // namespace

UnaryRow ChooseRow(std::span<const TypedRow<UnaryRow>> rows, UnaryHints hints, DType dtype) {
  if (dtype == DType::kFloat32 && hints.simd != SimdFunction::kNone) return SimdRow(hints.simd);
  const UnaryRow ranged = RangedRow(hints.ranged, dtype);
  return ranged != nullptr ? ranged : FindRow(rows, dtype);
}

BinaryRows ChooseRows(std::span<const TypedRow<BinaryRow>> rows, BinaryHints hints, DType dtype) {
  if (dtype == DType::kFloat32 && hints.simd != SimdOperator::kNone) return SimdRows(hints.simd);
  const BinaryRow ranged = RangedRow(hints.ranged, dtype);
  return {.vectors = ranged != nullptr ? ranged : FindRow(rows, dtype), .cost = hints.cost};
}

UnaryFunction Float32FunctionOf(const KernelTable& kernels, const Op& op) {
  const std::string name;
  const AttrMap attrs = {{"T", Attr::Type(DType::kFloat32)}};
  const NodeView node = {name, op, attrs, {DType::kFloat32}, {DType::kFloat32}, {nullptr}, kernels, nullptr};
  for (const KernelTable::Entry& entry : kernels.Find(op)) {
    if (entry.traits.backend != Backend::kCpu) continue;
    const Prepared prepared = entry.Make(node);
    if (const auto* kernel = dynamic_cast<const UnaryKernel*>(prepared.kernel.get())) return kernel->function();
  }
  Fail(ErrorCode::kInternal, "op {} has no float32 function of one element", op);
}

Prepared MakeUnaryKernel(UnaryRow row, int cost) { return std::make_unique<UnaryKernel>(row, cost); }

Prepared MakeBinaryKernel(const BinaryRows& rows, InputShapes shapes) {
  return std::make_unique<BinaryKernel>(rows, shapes);
}

void RunBinary(const BinaryRows& rows, KernelContext& context) {
  const Tensor& a = context.input(0);
  const Tensor& b = context.input(1);
  if (b.rank() == 0 || a.shape() == b.shape()) {
    ApplyBinary(rows, a, b, context.AllocateOrReuse(0, a.shape(), {0, 1}));
  } else if (a.rank() == 0) {
    ApplyBinary(rows, a, b, context.AllocateOrReuse(0, b.shape(), {1}));
  } else {
    ApplyBinary(rows, a, b, context.AllocateOrReuse(0, BroadcastShapes(a.shape(), b.shape()), {0, 1}));
  }
}

void RequireSameShape(const KernelContext& context, int i, int j) {
  if (context.input(i).shape() == context.input(j).shape()) return;
  Fail("input {} has shape {} and input {} has {}, but they must be equal", i, context.input(i).shape(), j,
       context.input(j).shape());
}

KernelTraits ElementwiseTraits(TypeSet types) {
  return {.types = types, .widen = types.contains(DType::kInt8) ? Widen::kHalf : Widen::kHalfAndNarrowInt};
}

}  // namespace tfmini
