#include <cstring>

#include "core/threads.h"
#include "kernels/cpu/array/strided_copy.h"
#include "kernels/cpu/math/elementwise.h"
#include "kernels/cpu/math/register.h"

namespace tfmini {
namespace {

// A step is 0 for a scalar and else 1.
template <class Bits, int kStepA, int kStepB>
void SelectLoop(const uint8_t* condition, const Bits* a, const Bits* b, Bits* y, int64_t begin, int64_t end) {
  TFMINI_INDEPENDENT_ITERATIONS
  for (int64_t i = begin; i < end; ++i) {
    Bits if_true;
    Bits if_false;
    std::memcpy(&if_true, a + i * kStepA, sizeof(Bits));
    std::memcpy(&if_false, b + i * kStepB, sizeof(Bits));
    const Bits chosen = condition[i] != 0 ? if_true : if_false;
    std::memcpy(y + i, &chosen, sizeof(Bits));
  }
}

template <class Bits>
void SelectBits(const Tensor& condition, const Tensor& a, const Tensor& b, Tensor& y) {
  const auto loop = a.size() == 1 ? (b.size() == 1 ? SelectLoop<Bits, 0, 0> : SelectLoop<Bits, 0, 1>)
                                  : (b.size() == 1 ? SelectLoop<Bits, 1, 0> : SelectLoop<Bits, 1, 1>);
  ParallelFor(y.size(), 1, [&](int64_t begin, int64_t end) {
    loop(static_cast<const uint8_t*>(condition.raw_data()), static_cast<const Bits*>(a.raw_data()),
         static_cast<const Bits*>(b.raw_data()), static_cast<Bits*>(y.raw_data()), begin, end);
  });
}

// Each element of the condition picks one run of y. Both a and b have the size of y, or one element.
void SelectRuns(const Tensor& condition, const Tensor& a, const Tensor& b, Tensor& y) {
  if (y.size() == 0) return;
  const int64_t run = y.size() / condition.size();
  if (run == 1 && IsPlainData(y.dtype())) {
    if (DTypeSize(y.dtype()) == 1) return SelectBits<uint8_t>(condition, a, b, y);
    if (DTypeSize(y.dtype()) == 4) return SelectBits<uint32_t>(condition, a, b, y);
    if (DTypeSize(y.dtype()) == 8) return SelectBits<uint64_t>(condition, a, b, y);
  }
  const bool* picks = condition.data<bool>();
  for (int64_t i = 0; i < condition.size(); ++i) {
    const Tensor& source = picks[i] ? a : b;
    if (source.raw_data() == y.raw_data()) continue;
    if (source.size() == 1) {
      FillElements(source, 0, y, i * run, run);
    } else {
      CopyElements(source, i * run, y, i * run, run);
    }
  }
}

int ChosenInput(const KernelContext& context) { return *context.input(0).data<bool>() ? 1 : 2; }

// The condition is a scalar, has the values' shape, or picks along their first axis.
void Select(KernelContext& context) {
  RequireSameShape(context, 1, 2);
  const Tensor& condition = context.input(0);
  const Tensor& a = context.input(1);
  const bool picks_rows = condition.rank() == 1 && a.rank() > 1 && condition.size() == a.dim(0);
  if (condition.rank() != 0 && !picks_rows && condition.shape() != a.shape()) {
    Fail("the condition has shape {}, but must be a scalar, or match the values' shape {} or its first dimension",
         condition.shape(), a.shape());
  }
  if (condition.size() == 1) {
    context.SetOutput(0, context.TakeInput(ChosenInput(context)));
  } else {
    SelectRuns(condition, a, context.input(2), context.AllocateOrReuse(0, a.shape(), {1, 2}));
  }
}

// Whether a condition of this shape is broadcast along trailing axes only.
bool PicksRuns(const Shape& condition, const Shape& shape) {
  const int offset = shape.rank() - condition.rank();
  int last = condition.rank();
  while (last > 0 && condition[last - 1] == 1) --last;
  return DimProduct(shape, 0, offset + last) == condition.num_elements();
}

void SelectV2(KernelContext& context) {
  const Tensor& condition = context.input(0);
  const Shape shape =
      BroadcastShapes(condition.shape(), BroadcastShapes(context.input(1).shape(), context.input(2).shape()));
  if (condition.size() == 1) {
    context.SetOutput(0, Broadcasted(context.input(ChosenInput(context)), shape, context.arena()));
    return;
  }
  Tensor& y = context.AllocateOrReuse(0, shape, {1, 2});
  if (y.size() == 0) return;
  const auto spread = [&](const Tensor& x, bool usable) { return usable ? x : Broadcasted(x, shape, context.arena()); };
  const bool long_runs = y.size() / condition.size() >= 16 && PicksRuns(condition.shape(), shape);
  SelectRuns(spread(condition, long_runs), spread(context.input(1), context.input(1).size() == 1),
             spread(context.input(2), context.input(2).size() == 1), y);
}

}  // namespace

void RegisterSelectKernels(KernelTable& kernels) {
  kernels.Add("Select", Select);
  kernels.Add("SelectV2", SelectV2);
}

}  // namespace tfmini
