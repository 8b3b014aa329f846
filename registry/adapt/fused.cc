// The fused ops that Grappler and optimize_for_inference write are taken apart, for tfmini's own passes to fuse.
#include <algorithm>
#include <numbers>
#include <span>

#include "core/tensors.h"
#include "registry/adapt/rewrite.h"

namespace tfmini {
namespace {

// The ops of one input and no attr that a fused node may name.
constexpr std::string_view kUnaryOps[] = {
    "Abs",   "Acos",  "Acosh", "Asin", "Asinh", "Atan",    "Atanh", "Ceil",     "Cos",        "Cosh",  "Elu",
    "Exp",   "Expm1", "Floor", "Inv",  "Log",   "Log1p",   "Neg",   "Relu",     "Reciprocal", "Relu6", "Rint",
    "Round", "Rsqrt", "Selu",  "Sin",  "Sinh",  "Sigmoid", "Sqrt",  "Softplus", "Square",     "Tan",   "Tanh",
};

Edge Scaled(Rewrite& r, Edge x, double factor) { return r.Add("Mul", {x, r.Scalar(x, factor)}); }
Edge Shifted(Rewrite& r, Edge x, double amount) { return r.Add("AddV2", {x, r.Scalar(x, amount)}); }

Edge Gelu(Rewrite& r, Edge x, bool exact) {
  Edge gate;
  if (exact) {
    gate = r.Add("Erf", {Scaled(r, x, 1 / std::numbers::sqrt2)});
  } else {
    const Edge cubic = r.Add("AddV2", {x, Scaled(r, r.Add("Mul", {r.Add("Square", {x}), x}), 0.044715)});
    gate = r.Add("Tanh", {Scaled(r, cubic, std::numbers::sqrt2 * std::numbers::inv_sqrtpi)});
  }
  return r.Add("Mul", {Scaled(r, x, 0.5), Shifted(r, gate, 1)});
}

// Applies the activation that attr `attr` names.
Edge Activated(Rewrite& r, Edge x, std::string_view attr, const std::string& name) {
  if (std::ranges::find(kUnaryOps, name) != std::end(kUnaryOps)) return r.Add(name, {x});
  if (name == "Identity") return x;
  if (name == "LeakyRelu") {
    const Attr* alpha = r.attrs().Find("leakyrelu_alpha");
    return r.Add(name, {x}, alpha != nullptr ? AttrMap{{"alpha", *alpha}} : AttrMap());
  }
  if (name == "GeluExact" || name == "GeluApproximate") return Gelu(r, x, name == "GeluExact");
  if (name == "_MklSwish") return r.Add("Mul", {x, r.Add("Sigmoid", {x})});
  if (name == "_MklFusedMish") return r.Add("Mul", {x, r.Add("Tanh", {r.Add("Softplus", {x})})});
  if (name == "_FusedHardSwish") return r.Add("Mul", {x, Scaled(r, r.Add("Relu6", {Shifted(r, x, 3)}), 1.0 / 6)});
  Fail(ErrorCode::kUnsupported, "attr '{}' names '{}', which tfmini does not know as a fused op", attr, name);
}

// Grappler also takes the addition of a [1,1,1,C] tensor for a bias.
Edge WithBias(Rewrite& r, Edge x, Edge bias, const std::string& data_format) {
  const Tensor* value = r.graph().ConstantAt(bias);
  if (value == nullptr || value->rank() != 1) bias = r.Flattened(bias);
  return r.Add("BiasAdd", {x, bias}, {{"data_format", Attr::String(data_format.starts_with("NC") ? "NCHW" : "NHWC")}});
}

// Applies the node's "fused_ops" in order, each taking the arguments that it needs.
Edge WithFusedOps(Rewrite& r, Edge x, std::span<const Edge> args) {
  const std::string format = r.attrs().Has("data_format") ? r.attrs().String("data_format") : "NHWC";
  const Attr names = *r.attrs().Find("fused_ops");
  size_t used = 0;
  const auto next = [&] {
    if (used == args.size()) Fail("attr 'fused_ops' is {}, which takes more than {} arguments", names.ToString(), used);
    return args[used++];
  };
  const DType dtype = r.graph().TypeOf(x);
  for (const std::string& name : names.strings) {
    if (name == "BiasAdd") {
      x = WithBias(r, x, r.Cast(next(), dtype), format);
    } else if (name == "FusedBatchNorm") {
      x = AddBatchNorm(r, {x, next(), next(), next(), next()}, r.attrs().Float("epsilon"), format);
    } else if (name == "Add" || name == "Mul") {
      x = r.Add(name == "Add" ? "AddV2" : "Mul", {x, r.Cast(next(), dtype)});
    } else {
      x = Activated(r, x, "fused_ops", name);
    }
  }
  if (used != args.size()) {
    Fail("attr 'fused_ops' is {}, which takes {} arguments, not {}", names.ToString(), used, args.size());
  }
  return x;
}

// A product or a convolution of the first two inputs, perhaps padded before and followed by "fused_ops".
struct FusedOp {
  const char* op;
  const char* base;
  bool last_input_pads = false;
};
constexpr FusedOp kFusedOps[] = {
    {"_FusedConv2D", "Conv2D"},
    {"_FusedConv3D", "Conv3D"},
    {"_FusedDepthwiseConv2dNative", "DepthwiseConv2dNative"},
    {"_FusedMatMul", "MatMul"},
    {"_MklFusedBatchMatMulV2", "BatchMatMulV2"},
    {"_MklNativeConv2DWithBias", "Conv2D"},
    {"_MklNativeFusedConv2D", "Conv2D"},
    {"_MklNativeFusedConv3D", "Conv3D"},
    {"_MklNativeFusedDepthwiseConv2dNative", "DepthwiseConv2dNative"},
    {"_MklNativeFusedMatMul", "MatMul"},
    {"_MklNativePadWithConv2D", "Conv2D", true},
    {"_MklNativePadWithFusedConv2D", "Conv2D", true},
};

void Unfuse(Rewrite& r, const FusedOp& row) {
  AttrMap& attrs = r.attrs();
  if (attrs.Has("filter_format")) attrs.Choice("filter_format", {"HWIO"});
  const size_t args_end = r.node().inputs.size() - (row.last_input_pads ? 1 : 0);
  Edge x = r.input(0);
  if (row.last_input_pads) x = r.Add("Pad", {x, r.input(args_end)});
  if (attrs.Has("padding_list") && !attrs.Ints("padding_list").empty()) {
    x = r.Add("Pad", {x, r.Const(Tensor::From<int64_t>({5, 2}, attrs.Ints("padding_list")))});
  }
  if (!attrs.Has("fused_ops")) {
    attrs.Set("fused_ops", args_end > 2 ? Attr::Strings({"BiasAdd"}) : Attr::Strings({}));
  }
  r.Finish(WithFusedOps(r, r.Add(row.base, {x, r.input(1)}, attrs), r.inputs(2, args_end)));
}

void FusedBatchNormEx(Rewrite& r) {
  Edge y = r.Add("FusedBatchNormV3", r.inputs(0, 5), r.attrs());
  r.MoveFurtherOutputs(y);
  for (const Edge side_input : r.inputs(5, r.node().inputs.size())) y = r.Add("AddV2", {y, side_input});
  r.Finish(Activated(r, y, "activation_mode", r.attrs().String("activation_mode")));
}

// The activation of conv_input_scale * convolution + side_input_scale * side_input + bias.
void ConvBiasActivation(Rewrite& r) {
  const DType dtype = r.attrs().Type("T");
  if (dtype == DType::kQInt8) Fail(ErrorCode::kUnsupported, "its {} form is not supported", dtype);
  r.attrs().Choice("data_format", {"NHWC", "NCHW"});
  const auto scale_is = [&r](size_t index, double wanted) {
    const Tensor* value = r.graph().ConstantAt(r.input(index));
    return value != nullptr && ScalarReal(*value, "a scale") == wanted;
  };
  const auto scaled = [&](Edge x, size_t index) {
    return scale_is(index, 1) ? x : r.Add("Mul", {x, r.Cast(r.Add("Reshape", {r.input(index), r.Ints({})}), dtype)});
  };
  Edge filter = r.input(1);
  if (r.attrs().Choice("filter_format", {"HWIO", "OIHW"}) == 1)
    filter = r.Add("Transpose", {filter, r.Ints({2, 3, 1, 0})});
  Edge y = scaled(r.Add("Conv2D", {r.input(0), filter}, r.attrs()), 4);
  const Tensor* side_input = r.graph().ConstantAt(r.input(3));
  if (!scale_is(5, 0) && (side_input == nullptr || side_input->size() > 0))
    y = r.Add("AddN", {y, scaled(r.input(3), 5)});
  y = WithBias(r, y, r.Cast(r.input(2), dtype), r.attrs().String("data_format"));
  r.Finish(r.attrs().Choice("activation_mode", {"None", "Relu"}) == 1 ? r.Add("Relu", {y}) : y);
}

void MirrorPadAndConvolve(Rewrite& r, Edge x, size_t paddings) {
  r.Become("Conv2D", {r.Add("MirrorPad", {x, r.input(paddings)}, r.attrs()), r.input(paddings + 1)}, r.attrs());
}

void ResizePadAndConvolve(Rewrite& r) {
  const Attr align_corners = Attr::Bool(r.attrs().Bool("resize_align_corners"));
  const Edge resized = r.Add("ResizeBilinear", r.inputs(0, 2), {{"align_corners", align_corners}});
  MirrorPadAndConvolve(r, r.Cast(resized, r.attrs().Type("T")), 2);
}

// Normalises input 0 over `axes`, then scales and shifts it by inputs 1 and 2 in the given shape.
Edge Normalized(Rewrite& r, Edge axes, Edge parameter_shape) {
  const AttrMap keep_dims = {{"keep_dims", Attr::Bool(true)}};
  const Edge centred = r.Add("Sub", {r.input(0), r.Add("Mean", {r.input(0), axes}, keep_dims)});
  const Edge variance = r.Add("Mean", {r.Add("Square", {centred}), axes}, keep_dims);
  const Edge unit = r.Add("Mul", {centred, r.Add("Rsqrt", {Shifted(r, variance, r.attrs().Float("epsilon"))})});
  const Edge scaled = r.Add("Mul", {unit, r.Add("Reshape", {r.input(1), parameter_shape})});
  return r.Add("AddV2", {scaled, r.Add("Reshape", {r.input(2), parameter_shape})});
}

void InstanceNorm(Rewrite& r) {
  const std::vector<int64_t> axes = r.attrs().Ints("reduction_axes");
  const bool channels_last = std::ranges::find(axes, 1) != axes.end();
  std::vector<int32_t> parameter_shape(channels_last ? 1 : axes.size() + 1, 1);
  parameter_shape[0] = -1;
  const Edge y = Normalized(r, r.Const(Tensor::From({std::ssize(axes)}, axes)), r.Ints(parameter_shape));
  r.Finish(WithFusedOps(r, y, {}));
}

void UnaryChain(Rewrite& r) {
  Edge x = r.input(0);
  for (const std::string& name : r.attrs().Strings("op_names")) x = Activated(r, x, "op_names", name);
  r.Finish(x);
}

void NamedActivation(Rewrite& r) { r.Finish(Activated(r, r.input(0), "op", r.op())); }

void HashNumbers(Rewrite& r) { r.Become("StringToHashBucketFast", {r.Add("AsString", {r.input(0)})}, r.attrs()); }

}  // namespace

void AddFusedOps(Adaptations& table) {
  for (const FusedOp& row : kFusedOps) table[row.op] = {[&row](Rewrite& r) { Unfuse(r, row); }, {row.base}};
  table["FusedConv2DBiasActivation"] = {ConvBiasActivation, {"Conv2D", "BiasAdd", "Relu"}};
  table["FusedPadConv2D"] = {[](Rewrite& r) { MirrorPadAndConvolve(r, r.input(0), 1); }, {"MirrorPad", "Conv2D"}};
  table["FusedResizeAndPadConv2D"] = {ResizePadAndConvolve, {"ResizeBilinear", "MirrorPad", "Conv2D"}};
  table["_FusedBatchNormEx"] = table["_MklNativeFusedBatchNormEx"] = {FusedBatchNormEx, {"FusedBatchNormV3"}};
  table["_MklFusedInstanceNorm"] = {InstanceNorm, {"Mean", "Rsqrt", "Mul", "AddV2"}};
  table["_MklFusedMish"] = {NamedActivation, {"Softplus", "Tanh", "Mul"}};
  table["_MklLayerNorm"] = {[](Rewrite& r) { r.Finish(Normalized(r, r.Int(-1), r.Ints({-1}))); },
                            {"Mean", "Rsqrt", "Mul", "AddV2"}};
  table["_MklSwish"] = {NamedActivation, {"Sigmoid", "Mul"}};
  table["_TensorToHashBucketFast"] = {HashNumbers, {"AsString", "StringToHashBucketFast"}};
  table["_UnaryOpsComposition"] = {UnaryChain, {"Identity"}};
}

}  // namespace tfmini
