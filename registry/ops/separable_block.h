// The op for a depthwise convolution with a pointwise one before it, after it, or both.
//
// Its attr "stages" lists the two or three nodes in order, each as a function with the node's op and attrs. Its inputs
// are theirs, without the first of each later stage, which is the result of the one before. Only the last stage may
// have a residual, and only if it is pointwise. All weights are constant.
#pragma once

namespace tfmini {

inline constexpr char kSeparableBlockOp[] = "_SeparableBlock";

}  // namespace tfmini
