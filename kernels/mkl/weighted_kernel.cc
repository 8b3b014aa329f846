#include "kernels/mkl/weighted_kernel.h"

namespace tfmini::mkl {

WeightedKernel::WeightedKernel(const NodeView& node, int source_input)
    : source_input_(source_input),
      bias_(EpilogueOf(node).bias),
      steps_(node),
      constant_weights_(node.constants[1] != nullptr ? *node.constants[1] : Tensor()),
      store_(*node.store) {}

Layout WeightedKernel::TakeBias(const Dims& dims, WeightedSetup& setup) const {
  setup.adds_bias = bias_ >= 0;
  return setup.adds_bias ? RowMajor(dims) : Layout();
}

void WeightedKernel::AddPiece(const dnnl::primitive_desc_base& forward, const Offsets& offsets, WeightedSetup& setup) {
  std::vector<Primitive::Argument> arguments = {{DNNL_ARG_SRC, forward.src_desc(0), offsets.source},
                                                {DNNL_ARG_WEIGHTS, forward.weights_desc(0), offsets.weights},
                                                {DNNL_ARG_DST, forward.dst_desc(0), offsets.destination}};
  if (setup.adds_bias) arguments.push_back({DNNL_ARG_BIAS, forward.weights_desc(1), offsets.bias});
  setup.pieces.emplace_back(forward, arguments);
}

void WeightedKernel::PackWeights(const Layout& plain, const Layout& wanted, WeightedSetup& setup) const {
  const size_t place = std::ranges::find(setup.weights, wanted, &Weights::layout) - setup.weights.begin();
  if (place == setup.weights.size()) {
    setup.weights.emplace_back(plain, wanted, has_constant_weights() ? &constant_weights_ : nullptr, store_);
  }
  setup.weights_of.push_back(place);
}

void WeightedKernel::Run(KernelContext& context) {
  WeightedSetup& prepared = setup();
  Tensor& output = context.Allocate(0, prepared.output);
  for (Primitive& piece : prepared.pieces) {
    piece.Bind(0, context.input(source_input_).raw_data());
    if (prepared.weights.empty()) piece.Bind(1, context.input(1).raw_data());
    piece.Bind(2, output.raw_data());
    if (prepared.adds_bias) piece.Bind(3, context.input(bias_).raw_data());
  }
  RunFrom(0, context);
  if (!prepared.adds_bias) output = steps_.AddBias(context, std::move(output));
  output = steps_.AddResidualAndActivate(context, std::move(output));
}

void WeightedKernel::RunFrom(size_t first, const KernelContext& context) {
  WeightedSetup& prepared = setup();
  if (first == prepared.weights.size()) return Primitive::Run(prepared.pieces, context.arena());
  Tensor packed;
  const void* weights = prepared.weights[first].Get(context.input(1), context.arena(), packed);
  for (size_t i = 0; i < prepared.pieces.size(); ++i) {
    if (prepared.weights_of[i] == first) prepared.pieces[i].Bind(1, weights);
  }
  RunFrom(first + 1, context);
}

}  // namespace tfmini::mkl
