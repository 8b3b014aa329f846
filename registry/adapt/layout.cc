// Channels-first nodes become channels-last ones between transposes.
#include <algorithm>
#include <numeric>

#include "core/tensors.h"
#include "registry/adapt/channel_order.h"
#include "registry/adapt/rewrite.h"
#include "registry/ops/ids.h"

namespace tfmini {
namespace {

using Order = std::vector<int32_t>;

// A letter for each input: 'x' for an image, 'v' for a vector with an entry for each axis, '-' for anything else.
struct LayoutOp {
  const char* op;
  std::string_view inputs;
  bool gives_image = true;  // As its first output.
};
constexpr LayoutOp kLayoutOps[] = {
    {"AvgPool", "x"},
    {"AvgPool3D", "x"},
    {"AvgPool3DGrad", "vx"},
    {"AvgPoolGrad", "vx"},
    {"BiasAdd", "x-"},
    {"BiasAddGrad", "x", false},
    {"Conv", "x-"},
    {"Conv2D", "x-"},
    {"Conv2DBackpropFilter", "x-x", false},
    {"Conv2DBackpropInput", "v-x"},
    {"Conv3D", "x-"},
    {"Conv3DBackpropFilterV2", "x-x", false},
    {"Conv3DBackpropInputV2", "v-x"},
    {"DepthToSpace", "x"},
    {"DepthwiseConv2dNative", "x-"},
    {"DepthwiseConv2dNativeBackpropFilter", "x-x", false},
    {"DepthwiseConv2dNativeBackpropInput", "v-x"},
    {"FusedBatchNormGrad", "xx---"},
    {"FusedBatchNormGradV2", "xx---"},
    {"FusedBatchNormGradV3", "xx----"},
    {"FusedBatchNormV3", "x----"},
    {"MaxPool", "x"},
    {"MaxPool3D", "x"},
    {"MaxPool3DGrad", "xxx"},
    {"MaxPool3DGradGrad", "xxx"},
    {"MaxPoolGrad", "xxx"},
    {"MaxPoolGradGrad", "xxx"},
    {"MaxPoolGradGradV2", "xxxvv"},
    {"MaxPoolGradV2", "xxxvv"},
    {"MaxPoolV2", "xvv"},
    {"SpaceToDepth", "x"},
};

struct Format {
  std::string_view channels_first;
  const char* channels_last;
  int rank;  // 0 where the format does not tell.
};
constexpr Format kFormats[] = {{"NCHW", "NHWC", 4}, {"NCDHW", "NDHWC", 5}, {"CHANNELS_FIRST", "CHANNELS_LAST", 0}};

// The permutation of the Transpose that gives `value`, if it is constant.
const Tensor* PermutationBehind(const Graph& graph, Edge value) {
  const Node& source = graph[value.node];
  const Tensor* order = source.op == op::kTranspose ? graph.ConstantAt(source.inputs[1]) : nullptr;
  return order != nullptr && order->rank() == 1 ? order : nullptr;
}

// Transposes images to channels-last and back.
class Transposer {
 public:
  // With a rank of 0, the permutation is worked out from `image` at run time.
  Transposer(Rewrite& r, int rank, Edge image, int32_t channel_axis) : r_(r), rank_(rank) {
    if (rank > 0) return;
    const Edge batch = r.Add("Range", {r.Int(0), r.Int(channel_axis), r.Int(1)});
    const Edge space = r.Add("Range", {r.Int(channel_axis + 1), r.Add("Rank", {image}), r.Int(1)});
    computed_ = r.Add("ConcatV2", {batch, space, r.Ints({channel_axis}), r.Int(0)});
  }

  // Between two channels-first nodes in a row, no transpose is left.
  Edge Forward(Edge image) {
    if (rank_ == 0) return r_.Add("Transpose", {image, computed_});
    const Node& source = r_.graph()[image.node];
    const Tensor* behind = PermutationBehind(r_.graph(), image);
    // A permutation that comes through a Switch may be all that puts the Transpose in a branch.
    if (behind != nullptr && source.after.empty() && r_.graph()[source.inputs[1].node].is_const() &&
        IsUnconditional(r_.graph()[source.inputs[1].node]) &&
        std::ranges::equal(IntsFromTensor(*behind), ChannelOrder<int32_t>(rank_, true))) {
      return r_.graph().Resolve(source.inputs[0]);
    }
    return r_.Add("Transpose", {image, r_.Ints(ChannelOrder<int32_t>(rank_, false))});
  }

  Edge Backward(Edge image) {
    const Edge order =
        rank_ > 0 ? r_.Ints(ChannelOrder<int32_t>(rank_, true)) : r_.Add("InvertPermutation", {computed_});
    return r_.Add("Transpose", {image, order});
  }

 private:
  bool IsUnconditional(const Node& constant) {
    return std::ranges::all_of(constant.after, [this](Edge edge) {
      return r_.graph()[edge.node].op == op::kEnter || r_.graph()[edge.node].op == op::kMerge;
    });
  }

  Rewrite& r_;
  int rank_;
  Edge computed_;
};

// Moves the channels' entries to the end of each attr that has entries for every axis.
void PermuteAttrs(AttrMap& attrs, int rank) {
  for (auto& [name, attr] : attrs) {
    const int each = name == "explicit_paddings" ? 2 : 1;
    if ((each == 1 && name != "strides" && name != "ksize" && name != "dilations") || attr.ints.empty()) continue;
    const int64_t needed = each * (rank > 0 ? rank : std::max<int64_t>(std::ssize(attr.ints) / each, 2));
    if (std::ssize(attr.ints) != needed) {
      Fail(ErrorCode::kInvalidModel, "attr '{}' is {}, but needs {} values", name, attr.ToString(), needed);
    }
    std::rotate(attr.ints.begin() + each, attr.ints.begin() + 2 * each, attr.ints.end());
  }
}

// BiasAdd and its gradient say NCHW for any rank.
int ImageRank(Rewrite& r, const Format& format, Edge image) {
  if (!r.op().starts_with("BiasAdd")) return format.rank;
  const Tensor* behind = PermutationBehind(r.graph(), image);
  return behind != nullptr && behind->size() >= 2 && behind->size() <= kMaxRank ? static_cast<int>(behind->size()) : 0;
}

int32_t ChannelAxis(const AttrMap& attrs) {
  constexpr int64_t kMaxBatchDims = 250;
  const int64_t axis = attrs.Has("batch_dims") ? attrs.Int("batch_dims") : 1;
  if (axis < 0 || axis > kMaxBatchDims) Fail("attr 'batch_dims' is {}, outside [0, {}]", axis, kMaxBatchDims);
  return static_cast<int32_t>(axis);
}

void ToChannelsLast(Rewrite& r, const LayoutOp& row) {
  const std::string name = r.attrs().String("data_format");
  const auto* format = std::ranges::find(kFormats, name, &Format::channels_first);
  if (format == std::end(kFormats)) return;
  const Edge image = r.input(row.inputs.find('x'));
  Transposer transposer(r, ImageRank(r, *format, image), image, ChannelAxis(r.attrs()));

  std::vector<Edge> inputs = r.inputs(0, row.inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (row.inputs[i] == 'x') inputs[i] = transposer.Forward(inputs[i]);
    if (row.inputs[i] != 'v') continue;
    inputs[i] = r.Add("DataFormatVecPermute", {inputs[i]},
                      {{"src_format", Attr::String(name)}, {"dst_format", Attr::String(format->channels_last)}});
  }
  AttrMap attrs = r.attrs();
  attrs.Set("data_format", Attr::String(format->channels_last));
  PermuteAttrs(attrs, format->rank);
  r.Note(fmt::format("{} runs as {} between transposes", name, format->channels_last));
  if (!row.gives_image) return r.Become(row.op, inputs, attrs);
  const Edge result = r.Add(row.op, inputs, attrs);
  r.MoveFurtherOutputs(result);
  r.Finish(transposer.Backward(result));
}

}  // namespace

void AddLayouts(Adaptations& table) {
  for (const LayoutOp& row : kLayoutOps) table[row.op].apply = [&row](Rewrite& r) { ToChannelsLast(r, row); };
}

}  // namespace tfmini
