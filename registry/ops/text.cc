// Strings, and the values that are parsed from them.
#include "registry/ops/rules.h"

namespace tfmini {
namespace {

// Scalars among the inputs are repeated.
void Join(RuleContext& context) {
  MaybeDims shape = Dims();
  for (int i = 0; i < context.num_inputs(); ++i) {
    if (context.input(i).rank() > 0) return context.Set(0, context.ShapeOf(i));
    if (context.input(i).rank() < 0) shape.reset();
  }
  context.Set(0, shape);
}

void ReduceJoin(RuleContext& context) {
  const Dims& input = context.DimsOf(0);
  const int joined = RankOf(context.Values(1));
  if (joined <= RankOf(input)) context.Set(0, Dims(input.size() - (context.attrs.Bool("keep_dims") ? 0 : joined)));
}

void Split(RuleContext& context) {
  context.Set(0, Dims{Dim(), 2});
  context.Set(1, Dims(1));
  context.Set(2, Dims{2});
}

// The values of a sparse feature have these ranks for its indices, values and shape.
int SetSparse(RuleContext& context, int first, int count) {
  for (int i = 0; i < 3 * count; ++i) context.Set(first + i, Dims(i < count ? 2 : 1));
  return first + 3 * count;
}

// The sparse features, then the dense ones, with a row for each example, and then the ragged ones.
void ParseExamples(RuleContext& context) {
  int output = SetSparse(context, 0, static_cast<int>(context.attrs.Types("sparse_types").size()));
  const std::vector<PartialShape>& dense = context.attrs.Shapes("dense_shapes");
  for (int i = output + static_cast<int>(dense.size()); i < context.num_outputs(); ++i) context.Set(i, Dims(1));
  const Dims batch = context.DimsOf(0);
  for (const PartialShape& shape : dense) {
    if (const MaybeDims dims = DimsOf(shape)) context.Set(output, Joined(batch, *dims));
    ++output;
  }
}

void ParseSequences(RuleContext& context) {
  SetSparse(context, 0, static_cast<int>(context.attrs.Types("context_sparse_types").size()));
}

}  // namespace

void AddTextOps(OpRecords& ops) {
  ops.Add(
      "AsString DecodeBase64 DecodeCSV DecodeCompressed EncodeBase64 RegexFullMatch RegexReplace StaticRegexFullMatch "
      "StaticRegexReplace StringLength StringLower StringStrip StringToHashBucket StringToHashBucketFast "
      "StringToHashBucketStrong StringToNumber StringUpper UnicodeScript UnicodeTranscode",
      {Like<0>});
  ops.Add("Substr", {Broadcasts});
  ops.Add("StringJoin", {Join});
  ops.Add("ReduceJoin", {ReduceJoin});
  ops.Add("SerializeTensor StringFormat", {Scalars});
  ops.Add("StringSplit StringSplitV2", {Split});
  ops.Add("StringNGrams UnicodeDecode UnicodeDecodeWithOffsets UnicodeEncode", {Ranks<1>});
  ops.Add("Fingerprint", {[](RuleContext& c) { c.Set(0, Dims{DimAt(c, 0, 0), 8}); }});
  ops.Add("DecodePaddedRaw DecodeRaw", {[](RuleContext& c) { c.Set(0, WithTail(c, 0, 0, Dims(1))); }});

  ops.Add("ParseExample ParseExampleV2 ParseSingleExample", {ParseExamples});
  ops.Add("ParseSequenceExample ParseSequenceExampleV2 ParseSingleSequenceExample", {ParseSequences});
  ops.Add("ParseTensor", {});
}

}  // namespace tfmini
