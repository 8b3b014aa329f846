// The op AddOne, with a CPU kernel and, if launch.cu is built with it, a CUDA kernel.
#include "launch.h"
#include "tfmini/custom_op.h"

namespace {

using tfmini::plugin::Context;

void AddOneOnCpu(Context& context) {
  const int32_t* input = context.input(0).data<int32_t>();
  int32_t* output = context.output(0).data<int32_t>();
  context.ParallelFor(context.input(0).size(), 1, [=](int64_t begin, int64_t end) {
    // Through unsigned, so that the largest value wraps.
    for (int64_t i = begin; i < end; ++i) output[i] = static_cast<int32_t>(static_cast<uint32_t>(input[i]) + 1);
  });
}

}  // namespace

TFMINI_PLUGIN(api, registry) {
  tfmini::plugin::Op op("AddOne");
  op.Input("input: int32").Output("output: int32").Shape(tfmini::plugin::UnchangedShape).Cpu(AddOneOnCpu);
#ifdef TFMINI_PLUGIN_CUDA
  op.Gpu([](Context& context) {
    const auto input = context.input(0);
    LaunchAddOne(input.data<int32_t>(), context.output(0).data<int32_t>(), input.size(), context.stream());
  });
#endif
  op(api, registry);
}
