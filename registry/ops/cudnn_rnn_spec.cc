#include "registry/ops/cudnn_rnn_spec.h"

#include <algorithm>

namespace tfmini {
namespace {

constexpr std::string_view kCellNames[] = {"rnn_relu", "rnn_tanh", "lstm", "gru"};
constexpr int64_t kGateCounts[] = {1, 1, 4, 3};

// The width of the input weights in `layer`.
int64_t WeightedWidth(const CudnnRnnLayout& layout, int64_t layer) {
  if (layer > 0) return CheckedMul(layout.directions, layout.state);
  return layout.skip_input ? 0 : layout.input_size;
}

int64_t WeightsOfPass(const CudnnRnnLayout& layout, int64_t layer) {
  const int64_t columns = CheckedAdd(WeightedWidth(layout, layer), layout.state);
  const int64_t projection = layout.projects() ? CheckedMul(layout.state, layout.units) : 0;
  return CheckedAdd(CheckedMul(CheckedMul(layout.gates, layout.units), columns), projection);
}

int64_t WeightsBefore(const CudnnRnnLayout& layout, int64_t pass) {
  const int64_t in_first_layer = std::min(pass, layout.directions);
  return CheckedAdd(CheckedMul(in_first_layer, WeightsOfPass(layout, 0)),
                    CheckedMul(pass - in_first_layer, WeightsOfPass(layout, 1)));
}

void ReadLengths(const Tensor& lengths, CudnnRnnGeometry& geometry) {
  if (lengths.shape() != Shape{geometry.batch}) {
    Fail("sequence_lengths has shape {}, but the batch has {} sequences", lengths.shape(), geometry.batch);
  }
  geometry.lengths = lengths.data<int32_t>();
  geometry.longest = 0;
  for (int64_t item = 0; item < geometry.batch; ++item) {
    const int64_t length = geometry.lengths[item];
    if (length < 0 || length > geometry.steps) {
      Fail("sequence_lengths[{}] is {}, but the input has {} steps", item, length, geometry.steps);
    }
    geometry.longest = std::max(geometry.longest, length);
  }
}

}  // namespace

int64_t CudnnRnnLayout::size() const {
  const int64_t pass_count = CheckedMul(layers, directions);
  return CheckedAdd(WeightsBefore(*this, pass_count), CheckedMul(pass_count, CheckedMul(2 * gates, units)));
}

RnnPass CudnnRnnLayout::Pass(int64_t index) const {
  const int64_t layer = index / directions;
  const int64_t rows = gates * units;
  RnnPass pass;
  pass.input_width = layer == 0 ? input_size : directions * state;
  pass.skips_input = layer == 0 && skip_input;
  pass.input_weights = WeightsBefore(*this, index);
  pass.recurrent_weights = pass.input_weights + rows * WeightedWidth(*this, layer);
  pass.projection = pass.recurrent_weights + rows * state;
  pass.input_bias = WeightsBefore(*this, passes()) + 2 * rows * index;
  pass.recurrent_bias = pass.input_bias + rows;
  return pass;
}

void CudnnRnnLayout::RequireBlob(const Tensor& params) const {
  if (params.size() == size()) return;
  Fail("params has {} elements, but a {} {} with {} layer(s) of {} units{}, and {} of width {}, needs {}",
       params.size(), directions == 2 ? "bidirectional" : "unidirectional", kCellNames[static_cast<size_t>(cell)],
       layers, units, projects() ? fmt::format(" projected to {}", state) : "",
       skip_input ? "skip_input" : "linear_input", input_size, size());
}

CudnnRnnSpec::CudnnRnnSpec(const AttrMap& attrs)
    : cell_(
          static_cast<RnnCell>(attrs.Choice("rnn_mode", {kCellNames[0], kCellNames[1], kCellNames[2], kCellNames[3]}))),
      input_mode_(static_cast<InputMode>(attrs.Choice("input_mode", {"linear_input", "skip_input", "auto_select"}))),
      directions_(1 + attrs.Choice("direction", {"unidirectional", "bidirectional"})),
      num_proj_(attrs.Has("num_proj") ? attrs.Int("num_proj") : 0),
      time_major_(!attrs.Has("time_major") || attrs.Bool("time_major")) {
  if (num_proj_ < 0) Fail("num_proj is {}, but must not be negative", num_proj_);
  if (num_proj_ > 0 && cell_ != RnnCell::kLstm) Fail("num_proj is {}, but only an lstm has a projection", num_proj_);
  if (attrs.Has("is_training") && attrs.Bool("is_training")) dropout_ = attrs.Float("dropout");
  if (!(dropout_ >= 0 && dropout_ <= 1)) Fail("dropout is {}, but must lie in [0, 1]", dropout_);
}

CudnnRnnLayout CudnnRnnSpec::Layout(int64_t layers, int64_t units, int64_t input_size) const {
  if (layers < 1 || units < 1 || input_size < 1) {
    Fail("there are {} layers, {} units and {} input features, but each number must be positive", layers, units,
         input_size);
  }
  if (num_proj_ > units) Fail("num_proj is {}, but must not exceed the {} units", num_proj_, units);
  if (input_mode_ == InputMode::kSkip && input_size != units) {
    Fail("skip_input needs an input as wide as the {} units, but its width is {}", units, input_size);
  }
  // As in cuDNN, a projection to as many values as there are units is no projection, and has no weights.
  return {.cell = cell_,
          .layers = layers,
          .directions = directions_,
          .gates = kGateCounts[static_cast<size_t>(cell_)],
          .units = units,
          .state = num_proj_ > 0 ? num_proj_ : units,
          .input_size = input_size,
          .skip_input = input_mode_ != InputMode::kLinear && input_size == units};
}

CudnnRnnGeometry CudnnRnnSpec::Geometry(const KernelContext& context) const {
  const Tensor& input = context.input(kInput);
  const Tensor& h = context.input(kInputH);
  RequireRank(input, 3, "input");
  RequireRank(h, 3, "input_h");
  const int outer = time_major_ ? 0 : 1;
  const int inner = 1 - outer;
  CudnnRnnGeometry geometry{.steps = input.dim(outer), .batch = input.dim(inner), .time_major = time_major_};
  geometry.longest = geometry.batch > 0 ? geometry.steps : 0;
  if (h.dim(inner) != geometry.batch || h.dim(outer) % directions_ != 0) {
    Fail("input_h has shape {}, but input {} needs {} in axis {}, and layers * {} in axis {}", h.shape(), input.shape(),
         geometry.batch, inner, directions_, outer);
  }
  int64_t units = h.dim(2);
  if (cell_ == RnnCell::kLstm) {
    const Tensor& c = context.input(kInputC);
    RequireRank(c, 3, "input_c");
    units = c.dim(2);
    const Shape wanted = {c.dim(0), c.dim(1), num_proj_ > 0 ? num_proj_ : units};
    if (h.shape() != wanted) Fail("input_h has shape {}, but input_c {} needs {}", h.shape(), c.shape(), wanted);
  }
  geometry.layout = Layout(h.dim(outer) / directions_, units, input.dim(2));
  geometry.layout.RequireBlob(context.input(kParams));
  if (context.num_inputs() > kLengths) ReadLengths(context.input(kLengths), geometry);
  return geometry;
}

Tensor AllocateLayerOutput(const CudnnRnnGeometry& geometry, const KernelContext& context) {
  const Tensor& input = context.input(CudnnRnnSpec::kInput);
  const int64_t width = geometry.layout.directions * geometry.layout.state;
  Tensor output = context.Scratch(input.dtype(), {input.dim(0), input.dim(1), width});
  if (geometry.lengths != nullptr) ZeroElements(output);
  return output;
}

int AllocateStateOutputs(const CudnnRnnGeometry& geometry, KernelContext& context) {
  const int last_state = geometry.layout.cell == RnnCell::kLstm ? CudnnRnnSpec::kOutputC : CudnnRnnSpec::kOutputH;
  for (int i = CudnnRnnSpec::kOutputH; i <= last_state; ++i) context.Allocate(i, context.input(i).shape());
  for (int i = last_state + 1; i < context.num_outputs(); ++i) ZeroElements(context.Allocate(i, {}));
  return last_state;
}

void StartStateOutputs(const CudnnRnnGeometry& geometry, KernelContext& context) {
  const int last_state = AllocateStateOutputs(geometry, context);
  for (int i = CudnnRnnSpec::kOutputH; i <= last_state; ++i) {
    CopyElements(context.input(i), 0, context.output(i), 0, context.input(i).size());
  }
}

}  // namespace tfmini
