#include "kernels/mkl/weighted_kernel.h"

namespace tfmini::mkl {
namespace {

void AppendActivation(dnnl::post_ops& post_ops, const Epilogue& epilogue) {
  using enum dnnl::algorithm;
  const std::string& op = epilogue.activation;
  if (op == "Relu" || op == "LeakyRelu") AppendEltwise(post_ops, eltwise_relu, epilogue.alpha, 0);
  if (op == "Relu6") AppendEltwise(post_ops, eltwise_clip, 0, 6);
  if (op == "Elu") AppendEltwise(post_ops, eltwise_elu, 1, 0);
  if (op == "Sigmoid") AppendEltwise(post_ops, eltwise_logistic, 0, 0);
  if (op == "Tanh") AppendEltwise(post_ops, eltwise_tanh, 0, 0);
  if (op == "_GeluTanh") AppendEltwise(post_ops, eltwise_gelu_tanh, 0, 0);
  if (op == "_GeluErf") AppendEltwise(post_ops, eltwise_gelu_erf, 0, 0);
  if (op == "_Swish") AppendEltwise(post_ops, eltwise_swish, 1, 0);
  if (op == "_HardSwish") AppendEltwise(post_ops, eltwise_hardswish, 1.0F / 6, 0.5F);
}

}  // namespace

WeightedKernel::WeightedKernel(const NodeView& node, int source_input)
    : source_input_(source_input),
      epilogue_(Epilogue::Of(node.attrs)),
      steps_(node),
      constant_weights_(node.constants[1] != nullptr ? *node.constants[1] : Tensor()),
      cache_(*node.cache) {}

dnnl::primitive_attr WeightedKernel::TakeEpilogue(const KernelContext& context, WeightedSetup& setup) const {
  setup.adds_bias = epilogue_.bias >= 0;
  setup.finishes = epilogue_.residual < 0 || context.input(epilogue_.residual).shape() == setup.output;
  dnnl::post_ops post_ops;
  if (setup.finishes && epilogue_.residual >= 0) post_ops.append_sum();
  if (setup.finishes) AppendActivation(post_ops, epilogue_);
  return Attributes(post_ops);
}

void WeightedKernel::SetPrimitive(const dnnl::primitive_desc_base& forward, WeightedSetup& setup) {
  std::vector<Primitive::Argument> arguments = {{DNNL_ARG_SRC, forward.src_desc(0)},
                                                {DNNL_ARG_WEIGHTS, forward.weights_desc(0)},
                                                {DNNL_ARG_DST, forward.dst_desc(0)}};
  if (setup.adds_bias) arguments.push_back({DNNL_ARG_BIAS, forward.weights_desc(1)});
  setup.primitive = Primitive(forward, arguments);
}

void WeightedKernel::PackWeights(const Layout& plain, const Layout& wanted, WeightedSetup& setup) const {
  setup.weights = Weights(plain, wanted, has_constant_weights() ? &constant_weights_ : nullptr, cache_);
}

void WeightedKernel::Run(KernelContext& context) {
  WeightedSetup& prepared = setup();
  // The primitive adds to what its destination holds.
  const bool accumulates = prepared.finishes && epilogue_.residual >= 0;
  Tensor& output = accumulates ? context.AllocateOrReuse(0, prepared.output, {epilogue_.residual})
                               : context.Allocate(0, prepared.output);
  if (accumulates && output.raw_data() != context.input(epilogue_.residual).raw_data()) {
    CopyElements(context.input(epilogue_.residual), 0, output, 0, output.size());
  }
  Tensor packed;
  const void* weights = prepared.weights.Get(context.input(1), context.arena(), packed);
  if (prepared.adds_bias) prepared.primitive.Bind(3, context.input(epilogue_.bias).raw_data());
  prepared.primitive.Run(context.arena(), {context.input(source_input_).raw_data(), weights, output.raw_data()});
  if (!prepared.adds_bias && epilogue_.bias >= 0) output = steps_.AddBias(context, std::move(output));
  if (!prepared.finishes) output = steps_.AddResidualAndActivate(context, std::move(output));
}

}  // namespace tfmini::mkl
