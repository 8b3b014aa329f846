// The layers of networks.
#include <algorithm>

#include "registry/ops/rules.h"
#include "registry/ops/window_spec.h"

namespace tfmini {
namespace {

// Slides with stand-ins for the sizes that are no numbers. Those keep their symbol at a stride of 1.
Dims Slid(const WindowSpec& spec, const Dims& input, const Dims& window, Dim channels) {
  constexpr int64_t kStandIn = int64_t{1} << 20;
  Shape input_numbers;
  Shape window_numbers;
  for (const Dim& dim : input) input_numbers.push_back(dim.number().value_or(kStandIn));
  for (const Dim& dim : window) window_numbers.push_back(dim.number().value_or(1));
  const WindowGeometry geometry = spec.Sliding(input_numbers, window_numbers);
  Dims shape = {input[0]};
  for (const WindowAxis& axis : geometry.spatial()) {
    const Dim& size = input[shape.size()];
    const bool follows = window[shape.size() - 1].number() || spec.padding() == Padding::kSame;
    shape.push_back(!follows           ? Dim()
                    : size.number()    ? Dim(axis.output)
                    : axis.stride == 1 ? size + (axis.output - kStandIn)
                                       : Dim());
  }
  shape.push_back(channels);
  return shape;
}

void Convolution(RuleContext& context) {
  const int rank = context.node.op->spatial_rank;
  const Dims filter = context.DimsOf(1, rank + 2);
  const Dim channels = context.node.op->Has(kDepthwise) ? filter[rank] * filter[rank + 1] : filter[rank + 1];
  context.Set(0, Slid(WindowSpec(context.attrs, rank), context.DimsOf(0, rank + 2), Part(filter, 0, rank), channels));
}

// Grouped filters leave the number of channels to input_sizes.
void TransposedConvolution(RuleContext& context) {
  context.attrs.Choice("data_format", {"NHWC"});
  const Dim batch = context.DimsOf(2, 4)[0];
  context.Set(0, Dims{batch, Dim(), Dim(), Dim()});
  const Dims sizes = context.Sizes(0);
  if (sizes.size() == 4) context.Set(0, Both(context.output(0).shape, sizes));
  if (sizes.size() == 2) context.Set(0, Dims{batch, sizes[0], sizes[1], context.DimsOf(1, 4)[2]});
}

void Pool(RuleContext& context) {
  const int rank = context.node.op->spatial_rank;
  const Dims input = context.DimsOf(0, rank + 2);
  WindowSpec spec(context.attrs, rank);
  const bool from_inputs = !context.attrs.Has("ksize");
  const std::vector<int64_t> ksize = from_inputs ? context.Ints(1) : context.attrs.Ints("ksize");
  if (from_inputs) spec.SetWindow(ksize, context.Ints(2));
  context.SetAll(Slid(spec, input, {ksize.begin() + 1, ksize.end() - 1}, input.back() / spec.channel_window()));
}

void Patches(RuleContext& context) {
  const int rank = context.node.op->spatial_rank;
  const WindowSpec spec(context.attrs, rank);
  const Dims input = context.DimsOf(0, rank + 2);
  const std::vector<int64_t>& sizes = context.attrs.Ints("ksizes");
  const Dims window(sizes.begin() + 1, sizes.end() - 1);
  context.Set(0, Slid(spec, input, window, Product(window) * input.back()));
}

void Dilation(RuleContext& context) {
  const Dims input = context.DimsOf(0, 4);
  context.Set(0, Slid(WindowSpec(context.attrs, 2), input, Part(context.DimsOf(1, 3), 0, 2), input[3]));
}

void BatchNorm(RuleContext& context) { context.Set(0, context.ShapeOf(0)); }

template <bool kSparse>
void CrossEntropy(RuleContext& context) {
  const MaybeDims shape = kSparse ? context.DimsOf(0, 2) : Broadcast(context.ShapeOf(0), context.ShapeOf(1));
  if (!shape || shape->size() != 2) return;
  context.Set(0, Part(*shape, 0, 1));
  context.Set(1, shape);
}

void BlockLstm(RuleContext& context) {
  const Dims input = context.DimsOf(1, 3);
  context.SetAll(Dims{input[0], input[1], context.DimsOf(2, 2)[1]});
}

void CudnnRnn(RuleContext& context) {
  const Dims input = context.DimsOf(0, 3);
  const Dims state = context.DimsOf(1, 3);
  const int64_t directions = context.attrs.String("direction") == "bidirectional" ? 2 : 1;
  context.Set(0, Dims{input[0], input[1], state[2] * directions});
  context.Set(1, state);
}

Cost CudnnRnnCost(const RuleContext& context) {
  return {std::max(1.0, GuessElements(context.ShapeOf(0), 3, 1) / kGuessedDim), GuessElements(context.ShapeOf(3), 1, 0),
          true};
}

// For each path its indices, then the values, then the shapes; and last the scores.
void DecodedPaths(RuleContext& context) {
  const int paths = context.num_outputs() / 3;
  for (int i = 0; i < 3 * paths; ++i) context.Set(i, i < paths ? Dims{Dim(), 2} : i < 2 * paths ? Dims(1) : Dims{2});
  context.Set(3 * paths, Dims{context.DimsOf(0, 3)[1], paths});
}

void CtcLoss(RuleContext& context) {
  context.Set(0, Dims{context.DimsOf(0, 3)[1]});
  context.Set(1, context.DimsOf(0, 3));
}

constexpr OpInfo Window(void (*rule)(RuleContext&), int rank, uint32_t traits = 0) {
  return {.rule = rule, .traits = traits, .spatial_rank = rank};
}

constexpr OpInfo Heavy(OpInfo info) {
  info.cost = WeightedCost<4>;
  return info;
}

}  // namespace

void AddNetworkOps(OpRecords& ops) {
  ops.Add("Conv2D", Heavy(Window(Convolution, 2, kTakesEpilogue)));
  ops.Add("Conv3D", Heavy(Window(Convolution, 3, kTakesEpilogue)));
  ops.Add("DepthwiseConv2dNative", Heavy(Window(Convolution, 2, kTakesEpilogue | kDepthwise)));
  ops.Add("Conv2DBackpropInput", Heavy(Window(TransposedConvolution, 2, kTakesEpilogue | kTransposed)));
  ops.Add("Conv3DBackpropInputV2", Heavy(Window(SizedBy<0>, 3, kTakesEpilogue | kTransposed)));
  ops.Add("Conv3DBackpropInput", Window(Like<0>, 3, kTransposed));
  ops.Add("DepthwiseConv2dNativeBackpropInput", Window(SizedBy<0>, 2, kDepthwise | kTransposed));
  ops.Add("Conv2DBackpropFilter", Window(SizedBy<1>, 2));
  ops.Add("Conv3DBackpropFilterV2", Window(SizedBy<1>, 3));
  ops.Add("Conv3DBackpropFilter", Window(Like<1>, 3));
  ops.Add("DepthwiseConv2dNativeBackpropFilter", Window(SizedBy<1>, 2, kDepthwise));
  ops.Add("Conv", {[](RuleContext& c) { c.Set(0, Dims(c.DimsOf(0).size())); }});
  ops.Add("QuantizedConv2D", Window(Quantized<Convolution>, 2));
  ops.Add("Dilation2D", Window(Dilation, 2));
  ops.Add("Dilation2DBackpropInput", Window(Like<0>, 2));
  ops.Add("Dilation2DBackpropFilter", Window(Like<1>, 2));
  ops.Add("ExtractImagePatches", Window(Patches, 2));
  ops.Add("ExtractVolumePatches", Window(Patches, 3));

  ops.Add("MaxPool MaxPoolV2", Window(Pool, 2, kContinuous));
  ops.Add("MaxPoolWithArgmax", Window(Pool, 2));
  ops.Add("MaxPool3D", Window(Pool, 3, kContinuous));
  ops.Add("AvgPool", Window(Pool, 2, kAverages | kContinuous));
  ops.Add("AvgPool3D", Window(Pool, 3, kAverages | kContinuous));
  ops.Add("MaxPoolGrad MaxPoolGradV2 MaxPoolGradWithArgmax", Window(Like<0>, 2));
  ops.Add("MaxPoolGradGrad MaxPoolGradGradV2", Window(Like<1>, 2));
  ops.Add("MaxPool3DGrad", Window(Like<0>, 3));
  ops.Add("MaxPool3DGradGrad", Window(Like<1>, 3));
  ops.Add("AvgPoolGrad", Window(SizedBy<0>, 2, kAverages));
  ops.Add("AvgPool3DGrad", Window(SizedBy<0>, 3, kAverages));
  ops.Add("QuantizedMaxPool", Window(Quantized<Pool>, 2));
  ops.Add("QuantizedAvgPool", Window(Quantized<Pool>, 2, kAverages));
  ops.Add("FractionalMaxPool", Window(Ranks<4, 1>, 2));
  ops.Add("FractionalAvgPool", Window(Ranks<4, 1>, 2, kAverages));

  ops.Add("FusedBatchNormGrad FusedBatchNormGradV2 FusedBatchNormGradV3", {BatchNorm});
  ops.Add("FusedBatchNormV3", {BatchNorm, kContinuous});
  ops.Add("QuantizedBatchNormWithGlobalNormalization QuantizedInstanceNorm", {Quantized<Like<0>>});
  ops.Add("LRN LogSoftmax Softmax", {Like<0>, kContinuous});
  ops.Add("LRNGrad", {Alike<0>});
  ops.Add("BiasAddGrad", {Ranks<1>});
  ops.Add("SoftmaxCrossEntropyWithLogits", {CrossEntropy<false>});
  ops.Add("SparseSoftmaxCrossEntropyWithLogits", {CrossEntropy<true>});

  ops.Add("GRUBlockCell LSTMBlockCell", {[](RuleContext& c) { c.SetAll(c.DimsOf(1, 2)); }});
  ops.Add("BlockLSTM BlockLSTMV2", {BlockLstm});
  ops.Add("BlockLSTMGrad BlockLSTMGradV2", {Ranks<3, 2, 2, 2, 1>});
  ops.Add("LSTMBlockCellGrad", {Ranks<2, 2, 1>});
  ops.Add("GRUBlockCellGrad", {Ranks<2>});
  ops.Add("CudnnRNN CudnnRNNV2 CudnnRNNV3", {.rule = CudnnRnn, .traits = kRandomOnlyInTraining, .cost = CudnnRnnCost});
  ops.Add("CudnnRNNCanonicalToParams CudnnRNNCanonicalToParamsV2", {Ranks<1>});
  ops.Add("CudnnRNNParamsSize CudnnRNNParamsToCanonical CudnnRNNParamsToCanonicalV2", {});
  ops.Add("CTCBeamSearchDecoder CTCGreedyDecoder", {DecodedPaths});
  ops.Add("CTCLoss", {CtcLoss});
  ops.Add("GatherTree", {Like<0>});
}

}  // namespace tfmini
