#pragma once

#include "kernels/mkl/shaped_kernel.h"
#include "registry/dispatch/epilogue_steps.h"

namespace tfmini::mkl {

// Rough cycles for a multiplication and its addition.
inline constexpr double kCyclesPerProduct = 1.0 / 16;

struct WeightedSetup : Setup {
  std::vector<Weights> weights;    // In each layout that some piece wants. Empty if the pieces read them as they are.
  std::vector<size_t> weights_of;  // For each piece, which of them.
  bool adds_bias = false;          // Whether the pieces do.
};

// What convolutions and matmuls share: weights as input 1, and an epilogue. A piece's arguments are the source, the
// weights, the destination and, if it adds one, the bias.
//
// The activation is left to our own kernels, because oneDNN's turn NaN into numbers and Relu(-inf) into NaN.
class WeightedKernel : public ShapedKernel<WeightedSetup> {
 public:
  void Run(KernelContext& context) final;

 protected:
  struct Offsets {
    int64_t source = 0;
    int64_t weights = 0;
    int64_t destination = 0;
    int64_t bias = 0;
  };

  WeightedKernel(const NodeView& node, int source_input);

  // The layout of a bias for the pieces to add, which is empty if the node has none.
  Layout TakeBias(const Dims& dims, WeightedSetup& setup) const;
  static void AddPiece(const dnnl::primitive_desc_base& forward, const Offsets& offsets, WeightedSetup& setup);
  // For the piece that was added last.
  void PackWeights(const Layout& plain, const Layout& wanted, WeightedSetup& setup) const;
  bool has_constant_weights() const { return constant_weights_.has_value(); }

 private:
  // Binds the pieces that want layout `first` or a later one, and runs all. Weights that vary are packed on the way.
  void RunFrom(size_t first, const KernelContext& context);

  int source_input_;
  int bias_;
  EpilogueSteps steps_;
  Tensor constant_weights_;
  WeightStore& store_;
};

}  // namespace tfmini::mkl
