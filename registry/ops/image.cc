// The ops on pictures, boxes and sounds.
#include "registry/ops/rules.h"

namespace tfmini {
namespace {

// `size` is the input that holds a height and a width.
Dims Pictures(const RuleContext& context, Dim batch, int size) {
  Dims values = context.input(size).values;
  values.resize(2);
  return {batch, values[0], values[1], context.DimsOf(0, 4)[3]};
}

void CropAndResize(RuleContext& context) {
  const MaybeDims& boxes = context.ShapeOf(1);
  context.Set(0, Pictures(context, boxes && boxes->size() == 2 && (*boxes)[1] == 4 ? (*boxes)[0] : Dim(), 3));
}

Cost CropCost(const RuleContext& context) {
  return {GuessElements(context.output(0).shape, 4, 1), GuessLastDim(context.output(0).shape)};
}

void Project(RuleContext& context) {
  const Dims images = context.DimsOf(0, 4);
  context.Set(0, context.num_inputs() > 2 ? Pictures(context, images[0], 2) : images);
}

void DecodePicture(RuleContext& context) {
  const int64_t channels = context.attrs.Int("channels");
  context.Set(0, Dims{Dim(), Dim(), channels > 0 ? Dim(channels) : Dim()});
}

void Suppression(RuleContext& context) {
  const bool padded = context.attrs.Has("pad_to_max_output_size") && context.attrs.Bool("pad_to_max_output_size");
  context.SetAll(Dims{padded ? context.Value(2) : Dim()});
  if (context.num_outputs() > 1) context.Set(context.num_outputs() - 1, Dims());
}

void CombinedSuppression(RuleContext& context) {
  const Dim batch = context.DimsOf(0, 4)[0];
  const Dim count = context.attrs.Bool("pad_per_class") ? Dim() : context.Value(3);
  context.SetAll(Dims{batch, count});
  context.Set(0, Dims{batch, count, 4});
  context.Set(3, Dims{batch});
}

void Resize(RuleContext& context) { context.Set(0, Pictures(context, context.DimsOf(0, 4)[0], 1)); }

}  // namespace

void AddImageOps(OpRecords& ops) {
  ops.Add("ResizeArea ResizeBicubic ResizeBilinear ResizeNearestNeighbor", {Resize, kResizes | kContinuous});
  ops.Add("ExtractGlimpse ExtractGlimpseV2 ResizeNearestNeighborGrad ScaleAndTranslate", {Resize});
  ops.Add("CropAndResizeGradImage ResizeBicubicGrad ResizeBilinearGrad ScaleAndTranslateGrad", {Ranks<4>});
  ops.Add("CropAndResizeGradBoxes", {Ranks<2>});
  ops.Add("Resampler", {[](RuleContext& c) { c.Set(0, WithTail(c, 1, 1, {c.DimsOf(0, 4)[3]})); }});
  ops.Add("ResamplerGrad", {[](RuleContext& c) { c.Set(0, c.ShapeOf(0)), c.Set(1, c.ShapeOf(1)); }});
  ops.Add("QuantizedResizeBilinear", {Quantized<Resize>});
  ops.Add("CropAndResize", {.rule = CropAndResize, .cost = CropCost});
  ops.Add("ImageProjectiveTransform ImageProjectiveTransformV2 ImageProjectiveTransformV3", {Project});
  ops.Add(
      "AdjustContrast AdjustContrastv2 AdjustHsvInYiq AdjustHue AdjustSaturation DrawBoundingBoxes DrawBoundingBoxesV2 "
      "HSVToRGB ImageConnectedComponents RGBToHSV",
      {Like<0>});

  ops.Add(
      "NonMaxSuppression NonMaxSuppressionV2 NonMaxSuppressionV3 NonMaxSuppressionV4 NonMaxSuppressionV5 "
      "NonMaxSuppressionWithOverlaps",
      {Suppression, kSelectsByValue});
  ops.Add("CombinedNonMaxSuppression", {CombinedSuppression, kSelectsByValue});

  ops.Add("DecodeAndCropJpeg DecodeJpeg DecodePng", {DecodePicture});
  ops.Add("DecodeBmp", {Ranks<3>});
  ops.Add("DecodeGif", {Ranks<4>});
  ops.Add("DecodeImage", {[](RuleContext& c) { c.Set(0, c.attrs.Bool("expand_animations") ? MaybeDims() : Dims(3)); }});
  ops.Add("ExtractJpegShape", {[](RuleContext& c) { c.Set(0, Dims{3}); }});
  ops.Add("EncodeJpeg EncodeJpegVariableQuality EncodeWav", {Scalars});
  ops.Add("EncodePng", {[](RuleContext& c) { c.Set(0, WithTail(c, 0, 3, {})); }});

  ops.Add("DecodeWav", {Ranks<2, 0>});
  ops.Add("AudioSpectrogram", {[](RuleContext& c) { c.Set(0, Dims{c.DimsOf(0, 2)[1], Dim(), Dim()}); }});
  ops.Add("Mfcc", {[](RuleContext& c) { c.Set(0, WithTail(c, 0, 1, {c.attrs.Int("dct_coefficient_count")})); }});
}

}  // namespace tfmini
