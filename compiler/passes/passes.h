// Rewrites that keep a graph's answers. Each takes a pruned graph of canonical ops, and leaves it pruned.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "core/session_state.h"
#include "ir/graph.h"

namespace tfmini {

class KernelTable;

struct VariableUse {
  std::set<std::string> frozen;   // Turned into constants.
  std::set<std::string> written;  // The graph may change these.
};

// Turns into constants the variables that have a value in `state`, are only read here, and are not among `written`.
VariableUse FreezeVariables(Graph& graph, const SessionState& state, const std::set<std::string>& written);

// Removes Identity nodes, and control inputs that neither order an effect nor place a node in a branch or a loop.
void Simplify(Graph& graph);

// Turns the variables that a loop hands on unchanged into invariants, so that weights are constants inside it.
void MakeUntouchedVariablesInvariant(Graph& graph);

// Computes the nodes whose inputs are all constant. One that fails is left for the run, which may never reach it.
void FoldConstants(Graph& graph, const KernelTable& kernels);

// Removes the branches that a constant predicate rules out. Returns whether it changed anything.
bool FoldBranches(Graph& graph);

// Moves the ops that lie between a transpose to channels-first and one back onto the channels-last images, where that
// leaves no more transposes than before. Returns whether it changed anything; it leaves work for Simplify and folding.
bool SinkTransposes(Graph& graph);

// Makes one node of a Split, the same arithmetic with scalars on each part, and a ConcatV2 of the results.
void MergePartwiseOps(Graph& graph);

// After placement, on the host: a Where takes in the Reshape and Cast that make it a list of indices, and the slices
// of a matrix's single columns become one node.
void MergeHostSteps(Graph& graph);

// Replaces each loop over recurrent cells with a node for each layer. See registry/ops/recurrent_spec.h.
void ReplaceRecurrentLoops(Graph& graph);

// Makes equal nodes one.
void ShareEqualNodes(Graph& graph);

// Turns GELU, swish and hard swish, however they are spelled, into the unary ops of registry/ops/epilogue.h.
void FuseActivations(Graph& graph);

// Turns layer and RMS normalisations into one node each; see registry/ops/layer_norm_spec.h.
void FuseLayerNorms(Graph& graph);
// Its first step: writes out the batch norms that Keras 2 uses for that as means and arithmetic.
void RespellBatchNormsOfRows(Graph& graph);

// Turns the products of a tensor's last axes with constant weights into MatMuls, which may then be of any rank.
void ExposeDenseLayers(Graph& graph);
// Moves a Reshape that follows such a MatMul past the bias and the activation, so that FuseEpilogues finds them.
void SinkReshapes(Graph& graph);

// Makes one MatMul and a Split of the two or three that project one tensor to queries, keys and values. It copies their
// weights.
void MergeProjections(Graph& graph);

// Turns attention into one node; see registry/ops/attention_spec.h.
void FuseAttention(Graph& graph, bool for_gpu);

// Turns connected element-wise ops into one node each; see registry/ops/chain_spec.h.
void FuseChains(Graph& graph);

// Turns zero padding in front of a convolution into the convolution's own.
void FusePadding(Graph& graph);

// Folds constant scales and batch norms into the weights of convolutions and matmuls, and gives these the bias,
// residual and activation that follow them. See registry/ops/epilogue.h.
void FuseEpilogues(Graph& graph);

// Makes one node of a depthwise convolution on the host and the pointwise ones around it. See
// registry/ops/separable_block.h.
void FuseBlocks(Graph& graph);

// For passes: adds the control inputs that keep a node in the loop and branch of `edge`, which it no longer reads.
inline void KeepContextOf(const Graph& graph, Edge edge, std::vector<Edge>& after) {
  edge = graph.Resolve(edge);
  const Node& source = graph[edge.node];
  if (!source.is_const()) return after.push_back(edge);
  after.insert(after.end(), source.after.begin(), source.after.end());
}

// Whether the executor itself carries out the node, which then has no kernel.
bool IsStructural(const Node& node);

}  // namespace tfmini
