#include "registry/ops/epilogue.h"

#include "ir/body.h"
#include "registry/ops/ids.h"
#include "registry/ops/op_records.h"

namespace tfmini {

std::string ProductParams::ToString() const {
  std::string text = any_rank ? "any_rank " : "";
  if (takes_bfloat16) text += "bf16 ";
  if (epilogue && !epilogue->scale.empty()) text += "scale ";
  if (epilogue && epilogue->bias >= 0) text += "bias ";
  if (epilogue && epilogue->residual >= 0) text += "residual ";
  if (epilogue) text += epilogue->activation.name();
  return text.substr(0, text.find_last_not_of(' ') + 1);
}

void SetEpilogue(Node& node, Epilogue epilogue) {
  ProductParams params;
  params.any_rank = IsAnyRank(node);
  params.takes_bfloat16 = TakesBFloat16(node);
  Node product = {.op = node.op, .attrs = node.attrs, .types = node.types};
  if (params.any_rank) product.params = std::make_shared<const ProductParams>(params);
  for (int32_t i = 0; i < std::ssize(node.inputs); ++i) {
    if (i != epilogue.bias && i != epilogue.residual) product.inputs.push_back({kOuterInput, i});
  }
  Body body;
  Edge value = body.Add(std::move(product));
  const auto then = [&](const Op& op, std::vector<Edge> inputs) {
    value = body.Add(
        {.op = op, .inputs = std::move(inputs), .attrs = {{"T", Attr::Type(node.types[0])}}, .types = node.types});
  };
  if (!epilogue.scale.empty()) {
    then(OpOf(op::kMul), {value, body.Add(ConstNode("", Tensor::From({std::ssize(epilogue.scale)}, epilogue.scale)))});
  }
  for (const int addend : {epilogue.bias, epilogue.residual}) {
    if (addend >= 0) then(OpOf(op::kAddV2), {value, {kOuterInput, addend}});
  }
  if (epilogue.kind() != Activation::kNone) then(epilogue.activation, {value});
  if (epilogue.kind() == Activation::kLeakyRelu) body.nodes.back().attrs.Set("alpha", Attr::Float(epilogue.alpha));
  body.results = {value};
  params.epilogue = std::move(epilogue);
  node.params = std::make_shared<const ProductParams>(std::move(params));
  node.body = std::make_shared<const Body>(std::move(body));
}

}  // namespace tfmini
