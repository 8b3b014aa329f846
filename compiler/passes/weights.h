// The constant weights of convolutions and matmuls, on their way from the file to the kernels.
#pragma once

#include <optional>

#include "ir/rewriter.h"

namespace tfmini {

class KernelTable;
class WeightStore;

// Weights seen as [outer, channels, inner], where `channels` are those of the op's output.
struct WeightLayout {
  int64_t channels;
  int64_t inner;
  int output_rank;
};

// Nothing unless the node, fused or not, is a float32 convolution or matmul whose weights are a constant of the right
// rank, and not empty.
std::optional<WeightLayout> LayoutOfWeights(const Graph& graph, const Node& node);

// Copies to the heap the mapped constants (core/mapped.h) but the weights of Conv2D, Conv3D and MatMul and the large
// tables of GatherV2. Plans share the copies through `cache`.
void AlignConstants(Rewriter& rewriter, WeightStore& store);

// Applies Epilogue::scale and copies mapped constants to the heap, wherever a kernel needs that. Only the host's
// GatherV2 and, if `tuned`, the tuned kernels of those three take theirs as they are. The weights that it scales
// are host constants, so a plan for a device needs it before placement too.
void SettleWeights(Rewriter& rewriter, const KernelTable& kernels, bool tuned, WeightStore& store);

}  // namespace tfmini
