// Layers of networks, and the ops on pictures and boxes.
#include <algorithm>

#include "ir/facts.h"
#include "registry/ops/epilogue.h"
#include "registry/ops/recurrent_spec.h"
#include "registry/ops/window_spec.h"

namespace tfmini {
namespace {

int SpatialRank(const RuleContext& context) { return context.node.op.find("3D") != std::string::npos ? 3 : 2; }

// Slides with stand-ins for the unknown sizes, then forgets the dimensions that they decided.
Shape Slid(const WindowSpec& spec, const Shape& input, const Shape& window, int64_t channels) {
  Shape input_stand_in = input;
  Shape window_stand_in = window;
  std::ranges::replace(input_stand_in, kUnknown, int64_t{1} << 20);
  std::ranges::replace(window_stand_in, kUnknown, 1);
  Shape shape = spec.Sliding(input_stand_in, window_stand_in).output_shape;
  shape[0] = input[0];
  for (int i = 0; i < spec.spatial_rank(); ++i) {
    if (input[i + 1] < 0 || (window[i] < 0 && spec.padding() != Padding::kSame)) shape[i + 1] = kUnknown;
  }
  shape[spec.spatial_rank() + 1] = channels;
  return shape;
}

void Convolution(RuleContext& context) {
  const int rank = SpatialRank(context);
  const Shape input = context.Dims(0, rank + 2);
  const Shape filter = context.Dims(1, rank + 2);
  const bool depthwise = BaseOp(context.node.op) == "DepthwiseConv2dNative";
  const int64_t channels = depthwise ? ElementCount(SubShape(filter, rank, rank + 2)) : filter[rank + 1];
  context.Set(0, Slid(WindowSpec(context.attrs, rank), input, SubShape(filter, 0, rank), channels));
}

// Grouped filters leave the number of channels to input_sizes.
void TransposedConvolution(RuleContext& context) {
  context.attrs.Choice("data_format", {"NHWC"});
  Shape shape{context.Dims(2, 4)[0], kUnknown, kUnknown, kUnknown};
  const int64_t given = ElementCount(context.ShapeOf(0));
  if (given == 4) return context.Set(0, Both(shape, context.ValuesAsDims(0)));
  if (given == 2) shape = Concatenated(Concatenated({shape[0]}, context.ValuesAsDims(0)), {context.Dims(1, 4)[2]});
  context.Set(0, shape);
}

void Pool(RuleContext& context) {
  const int rank = SpatialRank(context);
  const Shape input = context.Dims(0, rank + 2);
  WindowSpec spec(context.attrs, rank);
  const bool from_inputs = context.node.op == "MaxPoolV2";
  const std::vector<int64_t> ksize = from_inputs ? context.Ints(1) : context.attrs.Ints("ksize");
  if (from_inputs) spec.SetWindow(ksize, context.Ints(2));
  const int64_t channels = input[rank + 1] < 0 ? kUnknown : input[rank + 1] / spec.channel_window();
  context.SetAll(Slid(spec, input, SubShape(ksize, 1, rank + 1), channels));
}

// `size` is the input that holds a height and a width.
Shape Picture(const RuleContext& context, int64_t batch, int size) {
  MaybeInts values = context.input(size).values;
  values.resize(2);
  return {batch, values[0].value_or(kUnknown), values[1].value_or(kUnknown), context.Dims(0, 4)[3]};
}

void DecodePicture(RuleContext& context) {
  const int64_t channels = context.attrs.Int("channels");
  context.Set(0, Shape{kUnknown, kUnknown, channels > 0 ? channels : kUnknown});
}

void Suppression(RuleContext& context) {
  const bool padded = context.attrs.Has("pad_to_max_output_size") && context.attrs.Bool("pad_to_max_output_size");
  context.SetAll(Shape{padded ? context.Value(2).value_or(kUnknown) : kUnknown});
  if (context.num_outputs() > 1) context.Set(context.num_outputs() - 1, Shape());
}

void CombinedSuppression(RuleContext& context) {
  const int64_t batch = context.Dims(0, 4)[0];
  const int64_t count = context.attrs.Bool("pad_per_class") ? kUnknown : context.Value(3).value_or(kUnknown);
  context.SetAll(Shape{batch, count});
  context.Set(0, Shape{batch, count, 4});
  context.Set(3, Shape{batch});
}

void CrossEntropy(RuleContext& context) {
  const bool sparse = context.node.op.starts_with("Sparse");
  const PartialShape shape = sparse ? context.Dims(0, 2) : Broadcast(context.ShapeOf(0), context.ShapeOf(1));
  if (!shape || shape->rank() != 2) return;
  context.Set(0, Shape{(*shape)[0]});
  context.Set(1, shape);
}

void BlockLstm(RuleContext& context) {
  const Shape input = context.Dims(1, 3);
  context.SetAll(Shape{input[0], input[1], context.Dims(2, 2)[1]});
}

void CudnnRnn(RuleContext& context) {
  const Shape input = context.Dims(0, 3);
  const Shape state = context.Dims(1, 3);
  const int64_t directions = context.attrs.String("direction") == "bidirectional" ? 2 : 1;
  context.Set(0, Shape{input[0], input[1], ElementCount(Shape{directions, state[2]})});
  context.Set(1, state);
}

void Recurrent(RuleContext& context) {
  const RecurrentSpec spec = RecurrentSpec::FromAttrs(context.attrs);
  const int time = spec.batch_major ? 1 : 0;
  Shape shape = context.Dims(0, 3);
  context.SetAll(Shape{shape[1 - time], spec.cell.units});
  shape[2] = std::ssize(spec.directions) * spec.cell.units;
  if (spec.kept != RecurrentSpec::Kept::kAllSteps) shape[time] = 1;
  context.Set(0, shape);
}

}  // namespace

void AddNetworkRules(ShapeRules& rules) {
  rules.Add("Conv2D Conv3D DepthwiseConv2dNative", Convolution);
  rules.Add("Conv2DBackpropInput", TransposedConvolution);
  rules.Add("MaxPool MaxPoolV2 MaxPool3D MaxPoolWithArgmax AvgPool AvgPool3D", Pool);
  rules.Add("FusedBatchNormV3", [](RuleContext& context) { context.Set(0, context.ShapeOf(0)); });
  rules.Add("SoftmaxCrossEntropyWithLogits SparseSoftmaxCrossEntropyWithLogits", CrossEntropy);
  rules.Add("Multinomial", [](RuleContext& context) {
    context.Set(0, Shape{context.Dims(0, 2)[0], context.Value(1).value_or(kUnknown)});
  });
  rules.Add("LSTMBlockCell", [](RuleContext& context) { context.SetAll(context.Dims(1, 2)); });
  rules.Add("GRUBlockCell", [](RuleContext& context) { context.SetAll(context.Dims(1, 2)); });
  rules.Add("BlockLSTM BlockLSTMV2", BlockLstm);
  rules.Add("CudnnRNN CudnnRNNV2 CudnnRNNV3", CudnnRnn);
  rules.Add(kRecurrentOp, Recurrent);
  rules.Add("ResizeBilinear ResizeNearestNeighbor ResizeBicubic ResizeArea",
            [](RuleContext& context) { context.Set(0, Picture(context, context.Dims(0, 4)[0], 1)); });
  rules.Add("CropAndResize", [](RuleContext& context) {
    const PartialShape& boxes = context.ShapeOf(1);
    context.Set(0, Picture(context, boxes && boxes->rank() == 2 && (*boxes)[1] == 4 ? (*boxes)[0] : kUnknown, 3));
  });
  rules.Add("DecodeJpeg DecodePng", DecodePicture);
  rules.Add("NonMaxSuppression NonMaxSuppressionV2 NonMaxSuppressionV3 NonMaxSuppressionV4 NonMaxSuppressionV5",
            Suppression);
  rules.Add("CombinedNonMaxSuppression", CombinedSuppression);
}

}  // namespace tfmini
