// Rewrites that keep a graph's answers. compiler/pipeline.cc has their order, and commits after each.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "core/session_state.h"
#include "ir/rewriter.h"

namespace tfmini {

class KernelTable;
class WeightStore;

struct VariableUse {
  std::set<std::string> frozen;   // Turned into constants.
  std::set<std::string> written;  // The graph may change these.
};

// Turns into constants the variables that have a value in `state`, are only read here, and are not among `written`.
VariableUse FreezeVariables(Rewriter& rewriter, const SessionState& state, const std::set<std::string>& written);

// Removes Identity nodes, and control inputs that neither order an effect nor place a node in a branch or a loop.
void Simplify(Rewriter& rewriter);

// Turns the variables that a loop hands on unchanged into invariants, so that weights are constants inside it.
void MakeUntouchedVariablesInvariant(Rewriter& rewriter);

// Computes the nodes whose inputs are all constant, and the shapes that the facts settle. A node that fails is left for
// the run, which may never reach it.
void FoldConstants(Rewriter& rewriter, const KernelTable& kernels, WeightStore& store);
// The same for results of one element, such as predicates, which leaves the weights as they are stored.
void FoldScalars(Rewriter& rewriter, const KernelTable& kernels);

// Removes the branches that a constant predicate rules out.
void FoldBranches(Rewriter& rewriter);

// Moves the ops that lie between a transpose to channels-first and one back onto the channels-last images, where that
// leaves no more transposes than before. It leaves work for Simplify and folding.
void SinkTransposes(Rewriter& rewriter);

// Makes one Split of the slices that take a tensor's equal parts. Where the same arithmetic on each part of a Split is
// concatenated again, does it on the whole tensor.
void MergeSplits(Rewriter& rewriter);

// Replaces each loop over recurrent cells with a node for each layer. See registry/ops/recurrent_spec.h.
// Returns whether there was one.
bool ReplaceRecurrentLoops(Rewriter& rewriter);

// Makes equal nodes one.
void ShareEqualNodes(Rewriter& rewriter);

// Gives back the ops that XLA and JAX spell out: Relu6, Mean, Softmax, and reductions that keep their axis.
void RejoinSpelledOutOps(Rewriter& rewriter);

// Turns GELU, swish and hard swish, however they are spelled, into unary ops of their own.
void FuseActivations(Rewriter& rewriter);

// Turns layer and RMS normalisations into one node each; see registry/ops/layer_norm_spec.h.
void FuseLayerNorms(Rewriter& rewriter);
// Writes out the batch norms that Keras 2 uses for that as means and arithmetic.
void RespellBatchNormsOfRows(Rewriter& rewriter);

// Turns the products of a tensor's last axes with constant weights into MatMuls, which may then be of any rank.
void ExposeDenseLayers(Rewriter& rewriter);
// Moves a Reshape that follows such a MatMul past the bias and the activation, so that FuseEpilogues finds them.
void SinkReshapes(Rewriter& rewriter);

// Makes one MatMul and a Split of the two or three that project one tensor to queries, keys and values. It copies their
// weights.
void MergeProjections(Rewriter& rewriter, WeightStore& store);

// Keras 3 widens a mask as logical_and(ones_like(scores), mask), which a selection does anyway by broadcasting.
void NarrowMasks(Rewriter& rewriter);

// Turns attention into one node; see registry/ops/attention_spec.h.
void FuseAttention(Rewriter& rewriter, bool for_gpu);

// Turns connected element-wise ops into one node each; see registry/ops/chain_spec.h.
void FuseChains(Rewriter& rewriter, size_t fewest_ops);

// Turns a convolution between SpaceToBatchND and BatchToSpaceND into a dilated one.
void FuseDilations(Rewriter& rewriter);

// A 1-D convolution or pool comes as a 2-D one between ExpandDims and Squeeze. This moves the ops between such layers
// onto the 4-D tensors, so that they can fuse. It leaves work for folding and Simplify.
void SinkSqueezes(Rewriter& rewriter);

// Replaces the masks around a softmax whose elements depend only on the distance from the diagonal, such as causal
// ones, with a vector and a _Diagonals node. It leaves work for folding.
void CompactMasks(Rewriter& rewriter);

// Turns zero padding in front of a convolution into the convolution's own.
void FusePadding(Rewriter& rewriter);

// Folds constant scales and batch norms into the weights of convolutions and matmuls, and gives these the bias,
// residual and activation that follow them. See registry/ops/epilogue.h.
void FuseEpilogues(Rewriter& rewriter);

// Whether there is a convolution or a matmul with constant weights of a 16-bit float type.
bool HasHalfProducts(const Graph& graph);

struct WidenedNodes {
  // Whether it is one of them, or has absorbed one.
  bool Contains(const Node& node) const;

  DType type = DType::kInvalid;  // That they had. Of a graph with both 16-bit types, only the first counts.
  std::set<std::string> names;
};

// Runs those, and the continuous functions of their results, as float32, and rounds where a value leaves these nodes.
// It leaves work for folding and Simplify.
void WidenHalfNetworks(Rewriter& rewriter, WidenedNodes& widened);

// Lets the CPU round the factors of convolutions, dense layers and attention to bfloat16.
void AllowBFloat16(Rewriter& rewriter);

// Gives convolutions and matmuls the concat, the scaling and the activation before them; see registry/ops/prologue.h.
void FusePrologues(Rewriter& rewriter);

// Makes one node of the gathers whose rows are stacked or concatenated.
void JoinGathers(Rewriter& rewriter);

// Makes one node of a depthwise convolution on the host and the pointwise ones around it. Its body has the stages.
void FuseBlocks(Rewriter& rewriter);

}  // namespace tfmini
