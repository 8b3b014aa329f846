// The ops of tf.random.Generator. Input 0 is a variable of int64 that holds the counter's two halves and the key.
#include <algorithm>

#include "core/variable.h"
#include "kernels/cpu/random/distributions.h"
#include "kernels/cpu/random/register.h"
#include "kernels/cpu/random/streams.h"

namespace tfmini {
namespace {

constexpr int64_t kStateSize = 3;

// Moves the state on by `elements` elements, and returns it as it was.
Tensor Advance(const KernelContext& context, uint64_t elements) {
  auto& variable = ObjectOf<Variable>(context.input(0));
  if (!variable.value.has_value()) Fail(ErrorCode::kNotFound, "the generator '{}' has no state", variable.name);
  Tensor before = variable.value;
  if (before.dtype() != DType::kInt64 || before.rank() != 1 || before.size() < kStateSize) {
    Fail("the generator's state is {} {}, but Philox needs int64 [3]", before.dtype(), before.shape());
  }
  variable.value = before.Clone();
  auto* counter = static_cast<uint64_t*>(variable.value.raw_data());
  const uint64_t step = elements * kCountersForEachElement;
  counter[0] += step;
  if (counter[0] < step) ++counter[1];
  return before;
}

// RngSkip has no output.
void ReadAndSkip(KernelContext& context) {
  RequirePhilox(context.input(1));
  RequireRank(context.input(2), 0, "delta");
  Tensor before = Advance(context, *static_cast<const uint64_t*>(context.input(2).raw_data()));
  if (context.num_outputs() == 1) context.SetOutput(0, ViewOf(std::move(before), {kStateSize}));
}

// Allocates the output, and gives the stream for it.
Philox Reserve(KernelContext& context) {
  RequirePhilox(context.input(1));
  const Tensor& y = context.Allocate(0, ShapeFromTensor(context.input(2), "shape"));
  const Tensor before = Advance(context, y.size());
  const auto* state = static_cast<const uint64_t*>(before.raw_data());
  return {state[2], state[0], state[1]};
}

template <void (*kFill)(const Philox&, Tensor&)>
void Draw(KernelContext& context) {
  const Philox stream = Reserve(context);
  kFill(stream, context.output(0));
}

void DrawIntegers(KernelContext& context) {
  const Philox stream = Reserve(context);
  FillUniformInt(stream, context.input(3), context.input(4), context.output(0));
}

}  // namespace

void RegisterGeneratorKernels(KernelTable& kernels) {
  const KernelTraits floats{.types = kFloatTypes + kHalfTypes, .type_attr = "dtype"};
  kernels.Add("RngReadAndSkip", ReadAndSkip);
  kernels.Add("RngSkip", ReadAndSkip);
  kernels.Add("StatefulUniform", Draw<FillUniform>, floats);
  kernels.Add("StatefulStandardNormalV2", Draw<FillNormal>, floats);
  kernels.Add("StatefulTruncatedNormal", Draw<FillTruncatedNormal>, floats);
  kernels.Add("StatefulUniformInt", DrawIntegers, {.types = kIndexTypes, .type_attr = "dtype"});
  kernels.Add("StatefulUniformFullInt", Draw<FillBits>, {.types = kWideIntTypes, .type_attr = "dtype"});
}

}  // namespace tfmini
