// Retired and numbered ops, and aliases, whose work a current op does.
#include <algorithm>

#include "core/errors.h"
#include "registry/adapt/rewrite.h"

namespace tfmini {
namespace {

// The inputs stay, and so do the attrs that both ops have.
constexpr std::pair<const char*, const char*> kRenamed[] = {
    {"Addons>GatherTree", "GatherTree"},
    {"Addons>ImageConnectedComponents", "ImageConnectedComponents"},
    {"Addons>Resampler", "Resampler"},
    {"Addons>ResamplerGrad", "ResamplerGrad"},
    {"BatchCholesky", "Cholesky"},
    {"BatchCholeskyGrad", "CholeskyGrad"},
    {"BatchFFT", "FFT"},
    {"BatchFFT2D", "FFT2D"},
    {"BatchFFT3D", "FFT3D"},
    {"BatchIFFT", "IFFT"},
    {"BatchIFFT2D", "IFFT2D"},
    {"BatchIFFT3D", "IFFT3D"},
    {"BatchMatMul", "BatchMatMulV2"},
    {"BatchMatrixBandPart", "MatrixBandPart"},
    {"BatchMatrixDeterminant", "MatrixDeterminant"},
    {"BatchMatrixDiag", "MatrixDiag"},
    {"BatchMatrixDiagPart", "MatrixDiagPart"},
    {"BatchMatrixInverse", "MatrixInverse"},
    {"BatchMatrixSetDiag", "MatrixSetDiag"},
    {"BatchMatrixSolve", "MatrixSolve"},
    {"BatchMatrixSolveLs", "MatrixSolveLs"},
    {"BatchMatrixTriangularSolve", "MatrixTriangularSolve"},
    {"BatchSelfAdjointEigV2", "SelfAdjointEigV2"},
    {"BatchSvd", "Svd"},
    {"BiasAddV1", "BiasAdd"},
    {"Copy", "Identity"},
    {"CopyHost", "Identity"},
    {"DebugGradientIdentity", "Identity"},
    {"FusedBatchNorm", "FusedBatchNormV3"},
    {"FusedBatchNormV2", "FusedBatchNormV3"},
    {"HostConst", "Const"},
    {"Inv", "Reciprocal"},
    {"InvGrad", "ReciprocalGrad"},
    {"PlaceholderV2", "Placeholder"},
    {"PreventGradient", "Identity"},
    {"RandomPoisson", "RandomPoissonV2"},
    {"Snapshot", "Identity"},
    {"StopGradient", "Identity"},
    {"XlaSharding", "Identity"},
    {"_EagerConst", "Identity"},
    {"_HostCast", "Cast"},
    {"_MklBatchMatMul", "BatchMatMulV2"},
    {"_MklBatchMatMulV2", "BatchMatMulV2"},
    {"_MklConjugateTranspose", "ConjugateTranspose"},
    {"_MklEinsum", "Einsum"},
    {"_MklMatMul", "MatMul"},
    {"_MklNativeAvgPool", "AvgPool"},
    {"_MklNativeAvgPool3D", "AvgPool3D"},
    {"_MklNativeAvgPool3DGrad", "AvgPool3DGrad"},
    {"_MklNativeAvgPoolGrad", "AvgPoolGrad"},
    {"_MklNativeConv2D", "Conv2D"},
    {"_MklNativeConv2DBackpropFilter", "Conv2DBackpropFilter"},
    {"_MklNativeConv2DBackpropInput", "Conv2DBackpropInput"},
    {"_MklNativeConv3D", "Conv3D"},
    {"_MklNativeConv3DBackpropFilterV2", "Conv3DBackpropFilterV2"},
    {"_MklNativeConv3DBackpropInputV2", "Conv3DBackpropInputV2"},
    {"_MklNativeDepthwiseConv2dNative", "DepthwiseConv2dNative"},
    {"_MklNativeDepthwiseConv2dNativeBackpropFilter", "DepthwiseConv2dNativeBackpropFilter"},
    {"_MklNativeDepthwiseConv2dNativeBackpropInput", "DepthwiseConv2dNativeBackpropInput"},
    {"_MklNativeFusedBatchNorm", "FusedBatchNormV3"},
    {"_MklNativeFusedBatchNormGrad", "FusedBatchNormGrad"},
    {"_MklNativeFusedBatchNormGradV2", "FusedBatchNormGradV2"},
    {"_MklNativeFusedBatchNormGradV3", "FusedBatchNormGradV3"},
    {"_MklNativeFusedBatchNormV2", "FusedBatchNormV3"},
    {"_MklNativeFusedBatchNormV3", "FusedBatchNormV3"},
    {"_MklSoftmax", "Softmax"},
    {"_MklTranspose", "Transpose"},
};

// Gradients that took a tensor for the sake of its shape.
struct ShapeTaker {
  const char* op;
  const char* current;
  size_t input;
};
constexpr ShapeTaker kShapeTakers[] = {
    {"Conv2DBackpropFilterV2", "Conv2DBackpropFilter", 1},
    {"Conv2DBackpropInputV2", "Conv2DBackpropInput", 0},
    {"Conv3DBackpropFilter", "Conv3DBackpropFilterV2", 1},
    {"Conv3DBackpropInput", "Conv3DBackpropInputV2", 0},
};

void TakeShape(Rewrite& r, const ShapeTaker& row) {
  std::vector<Edge> inputs = r.inputs(0, 3);
  inputs[row.input] = r.Add("Shape", {inputs[row.input]});
  r.Become(row.current, inputs, r.attrs());
}

// AddV2 does not take strings, so for them Add is the current op.
void Add(Rewrite& r) {
  if (r.attrs().Type("T") != DType::kString) r.Rename("AddV2");
}

void AdjustContrast(Rewrite& r) {
  const Edge adjusted = r.Add("AdjustContrastv2", {r.Cast(r.input(0), DType::kFloat32), r.input(1)});
  r.Become("Maximum", {r.Add("Minimum", {adjusted, r.input(3)}), r.input(2)});
}

// The exact answer meets every recall target.
void ApproxTopK(Rewrite& r) {
  if (!r.attrs().Bool("aggregate_to_topk")) {
    Fail(ErrorCode::kUnsupported, "attr 'aggregate_to_topk' is false, which leaves the outputs' size to the compiler");
  }
  const auto int_attr = [&r](const char* name) {
    return r.Int(static_cast<int32_t>(std::clamp<int64_t>(r.attrs().Int(name), INT32_MIN, INT32_MAX)));
  };
  const Edge rank = r.Add("Rank", {r.input(0)});
  const Edge axis = int_attr("reduction_dimension");
  const Edge axes = r.Add("Pack", {r.attrs().Int("reduction_dimension") < 0 ? r.Add("AddV2", {axis, rank}) : axis,
                                   r.Add("Sub", {rank, r.Int(1)})});
  const Edge swap =
      r.Add("TensorScatterUpdate", {r.Add("Range", {r.Int(0), rank, r.Int(1)}),
                                    r.Add("Reshape", {axes, r.Ints({2, 1})}), r.Add("ReverseV2", {axes, r.Ints({0})})});
  const auto oriented = [&](Edge x) {
    return r.Add("Transpose", {r.attrs().Bool("is_max_k") ? x : r.Add("Neg", {x}), swap});
  };
  const Edge values = r.Add("TopKV2", {oriented(r.input(0)), int_attr("k")});
  r.MoveOutput(1, r.Add("Transpose", {{values.node, 1}, swap}));
  r.Finish(oriented(values));
}

// Selects among implementations of one function. The CPU's, or else the default after the list, runs on any device.
void DeviceIndex(Rewrite& r) {
  const std::vector<std::string>& names = r.attrs().Strings("device_names");
  r.Finish(r.Int(static_cast<int32_t>(std::ranges::find(names, "CPU") - names.begin())));
}

void GlobalBatchNorm(Rewrite& r) {
  const Edge scale = r.attrs().Bool("scale_after_normalization") ? r.input(4) : r.Add("OnesLike", {r.input(1)});
  const BatchNormInputs inputs = {r.input(0), scale, r.input(3), r.input(1), r.input(2)};
  r.Finish(AddBatchNorm(r, inputs, r.attrs().Float("variance_epsilon"), "NHWC"));
}

// SpaceToBatch and BatchToSpace.
void SquareBlocks(Rewrite& r) {
  const int64_t size = r.attrs().Int("block_size");
  r.Become(r.op() + "ND", {r.input(0), r.Const(Tensor::From<int64_t>({2}, {size, size})), r.input(1)});
}

void Concat(Rewrite& r) {
  std::vector<Edge> inputs = r.inputs(1, r.node().inputs.size());
  inputs.push_back(r.input(0));
  r.Become("ConcatV2", inputs);
}

void Gather(Rewrite& r) { r.Become("GatherV2", {r.input(0), r.input(1), r.Int(0)}); }

void ForwardList(Rewrite& r) {
  const std::vector<DType> types = r.node().types;
  r.Become("IdentityN", r.node().inputs, {{"T", Attr::Types(types)}});
}

void Pad(Rewrite& r) { r.Become("PadV2", {r.input(0), r.input(1), r.Const(Tensor(r.attrs().Type("T"), {}))}); }

void QuantizeAndDequantize(Rewrite& r) {
  const Edge x = r.input(0);
  const Edge low = r.Scalar(x, r.attrs().Float("input_min"));
  r.Become("QuantizeAndDequantizeV2", {x, low, r.Scalar(x, r.attrs().Float("input_max"))}, r.attrs());
}

// The axes come as a mask, which the Reshape holds to one flag an axis.
void Reverse(Rewrite& r) {
  const Edge mask = r.Add("Reshape", {r.input(1), r.Flattened(r.Add("Rank", {r.input(0)}))});
  r.Become("ReverseV2", {r.input(0), r.Flattened(r.Add("Where", {mask}))});
}

// The eigenvalues are a first row above the eigenvectors.
void SelfAdjointEig(Rewrite& r) {
  const Edge values = r.Add("SelfAdjointEigV2", {r.input(0)});
  const Edge rows = r.Int(-2);
  r.Become("ConcatV2", {r.Add("ExpandDims", {values, rows}), {values.node, 1}, rows});
}

void TopK(Rewrite& r) {
  r.Become("TopKV2", {r.input(0), r.Const(Tensor::Scalar(r.attrs().Int("k")).As(DType::kInt32))}, r.attrs());
}

// oneDNN's max pools hand a workspace to their gradients, which the plain ops do without.
void PoolWithWorkspace(Rewrite& r, const std::string& current) {
  const bool is_gradient = current.ends_with("Grad");
  if (!is_gradient) r.MoveOutput(1, r.Const(Tensor(DType::kUInt8, {0})));
  r.Become(current, r.inputs(0, is_gradient ? 3 : 1), r.attrs());
}

}  // namespace

Edge AddBatchNorm(Rewrite& r, const BatchNormInputs& inputs, float epsilon, const std::string& data_format) {
  if (r.graph().TypeOf(inputs.x) != DType::kFloat64) {
    std::vector<Edge> edges = {inputs.x};
    for (const Edge vector : {inputs.scale, inputs.offset, inputs.mean, inputs.variance}) {
      edges.push_back(r.Cast(vector, DType::kFloat32));
    }
    return r.Add("FusedBatchNormV3", edges,
                 {{"epsilon", Attr::Float(epsilon)},
                  {"is_training", Attr::Bool(false)},
                  {"data_format", Attr::String(data_format)}});
  }
  if (data_format.starts_with("NC")) Fail(ErrorCode::kUnsupported, "a float64 batch norm cannot be {}", data_format);
  const Edge inverse = r.Add("Rsqrt", {r.Add("AddV2", {inputs.variance, r.Scalar(inputs.x, epsilon)})});
  const Edge scaled = r.Add("Mul", {r.Add("Sub", {inputs.x, inputs.mean}), r.Add("Mul", {inverse, inputs.scale})});
  return r.Add("BiasAdd", {scaled, inputs.offset});
}

void AddRetiredOps(Adaptations& table) {
  for (const auto& row : kRenamed) table[row.first] = {[&row](Rewrite& r) { r.Rename(row.second); }, {row.second}};
  for (const ShapeTaker& row : kShapeTakers) table[row.op] = {[&row](Rewrite& r) { TakeShape(r, row); }, {row.current}};
  for (const char* pool : {"MaxPool", "MaxPoolGrad", "MaxPool3D", "MaxPool3DGrad"}) {
    table[std::string("_MklNative") + pool] = {[pool](Rewrite& r) { PoolWithWorkspace(r, pool); }, {pool}};
  }
  table["Add"] = {Add, {"AddV2"}};
  table["AdjustContrast"] = {AdjustContrast, {"AdjustContrastv2", "Minimum", "Maximum"}};
  table["ApproxTopK"] = {ApproxTopK, {"TopKV2", "Transpose"}};
  table["BatchNormWithGlobalNormalization"] = {GlobalBatchNorm, {"FusedBatchNormV3"}};
  table["BatchSelfAdjointEig"] = table["SelfAdjointEig"] = {SelfAdjointEig, {"SelfAdjointEigV2", "ConcatV2"}};
  table["BatchToSpace"] = {SquareBlocks, {"BatchToSpaceND"}};
  table["Concat"] = {Concat, {"ConcatV2"}};
  table["DeviceIndex"] = {DeviceIndex, {"Const"}};
  table["Gather"] = {Gather, {"GatherV2"}};
  table["Pad"] = {Pad, {"PadV2"}};
  table["QuantizeAndDequantize"] = {QuantizeAndDequantize, {"QuantizeAndDequantizeV2"}};
  table["Reverse"] = {Reverse, {"ReverseV2"}};
  table["SpaceToBatch"] = {SquareBlocks, {"SpaceToBatchND"}};
  table["TopK"] = {TopK, {"TopKV2"}};
  table["_ArrayToList"] = table["_ListToArray"] = {ForwardList, {"IdentityN"}};
}

}  // namespace tfmini
