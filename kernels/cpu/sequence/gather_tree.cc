// GatherTree, from tf.contrib.seq2seq: follows each beam's parents back from its last step.
#include <algorithm>

#include "kernels/cpu/sequence/register.h"

namespace tfmini {
namespace {

// The oldest form has no end token: it takes a length for each beam, not each item, and pads with -1.
void GatherTree(KernelContext& context) {
  const Tensor& step_ids = context.input(0);
  const Tensor& lengths = context.input(2);
  const bool has_end_token = context.num_inputs() > 3;
  RequireRank(step_ids, 3, "step_ids");
  if (context.input(1).shape() != step_ids.shape()) {
    Fail("parent_ids has shape {}, but step_ids has {}", context.input(1).shape(), step_ids.shape());
  }
  const Shape lengths_shape = SubShape(step_ids.shape(), 1, has_end_token ? 2 : 3);
  if (lengths.shape() != lengths_shape) {
    Fail("the sequence lengths have shape {}, but step_ids {} needs {}", lengths.shape(), step_ids.shape(),
         lengths_shape);
  }
  const auto padding = static_cast<int32_t>(has_end_token ? ScalarInt(context.input(3), "end_token") : -1);
  const int32_t* ids = step_ids.data<int32_t>();
  const int32_t* parents = context.input(1).data<int32_t>();
  int32_t* beams = context.Allocate(0, step_ids.shape()).data<int32_t>();
  if (step_ids.size() == 0) return;
  std::fill_n(beams, step_ids.size(), padding);

  const int64_t width = step_ids.dim(2);
  const int64_t columns = step_ids.dim(1) * width;
  for (int64_t column = 0; column < columns; ++column) {
    const int64_t item = column / width;
    const int64_t length = std::min(step_ids.dim(0), IntAt(lengths, has_end_token ? item : column));
    int64_t beam = column % width;
    for (int64_t step = length - 1; step >= 0; --step) {
      if (beam < 0 || beam >= width) {
        Fail("parent_ids holds {} at step {} of item {}, but there are {} beams", beam, step + 1, item, width);
      }
      const int64_t at = step * columns + item * width + beam;
      beams[step * columns + column] = ids[at];
      beam = parents[at];
    }
    for (int64_t step = 1; step < length && has_end_token; ++step) {
      if (beams[(step - 1) * columns + column] == padding) beams[step * columns + column] = padding;
    }
  }
}

}  // namespace

void RegisterGatherTreeKernels(KernelTable& kernels) {
  kernels.Add("GatherTree", GatherTree, {.types = {DType::kInt32}});
}

}  // namespace tfmini
