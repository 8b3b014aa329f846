#include "registry/ops/recurrent_spec.h"

#include <cstring>

#include "core/mapped.h"

namespace tfmini {
namespace {

// The two visitors of the spec's fields, which keep them in three lists.
class FieldWriter {
 public:
  template <class T>
  void operator()(const T& value) {
    ints_.push_back(static_cast<int64_t>(value));
  }
  void operator()(float value) { floats_.push_back(value); }
  void operator()(const Tensor& value) { tensors_.push_back(StoredTensor::Of(value)); }
  template <class T>
  void Count(const std::vector<T>& list) {
    (*this)(list.size());
  }

  AttrMap Finish() {
    Attr tensors;
    tensors.kind = Attr::Kind::kTensor;
    tensors.tensors = std::move(tensors_);
    return {{"floats", Attr::Floats(std::move(floats_))}, {"ints", Attr::Ints(std::move(ints_))}, {"tensors", tensors}};
  }

 private:
  std::vector<int64_t> ints_;
  std::vector<float> floats_;
  std::vector<StoredTensor> tensors_;
};

class FieldReader {
 public:
  explicit FieldReader(const AttrMap& attrs)
      : ints_(attrs.Ints("ints").data()),
        floats_(attrs.Floats("floats").data()),
        tensors_(attrs.Find("tensors")->tensors.data()) {}

  template <class T>
  void operator()(T& value) {
    value = static_cast<T>(*ints_++);
  }
  void operator()(float& value) { value = *floats_++; }
  void operator()(Tensor& value) { value = (tensors_++)->values; }
  template <class T>
  void Count(std::vector<T>& list) {
    list.resize(*ints_++);
  }

 private:
  const int64_t* ints_;
  const float* floats_;
  const StoredTensor* tensors_;
};

template <class Spec, class Visitor>
void VisitFields(Spec& spec, Visitor& visit) {
  const auto each = [&visit](auto&... fields) { (visit(fields), ...); };
  auto& cell = spec.cell;
  each(cell.kind, cell.activation, cell.hard_gates, cell.peepholes, cell.clip, cell.features, cell.units);
  each(spec.limit, spec.idle, spec.kept, spec.batch_major, spec.broadcasts_h, spec.broadcasts_c, spec.needs_a_step,
       spec.declared_batch);
  visit.Count(spec.directions);
  for (auto& direction : spec.directions) {
    each(direction.backward, direction.checks_lengths, direction.weights.vectors);
    for (auto* blocks : {&direction.weights.input, &direction.weights.recurrent}) {
      visit.Count(*blocks);
      for (auto& block : *blocks) each(block.source, block.offset, block.row_stride, block.column_stride, block.scale);
    }
  }
}

StateRun StartState(const Tensor& first, Tensor& last, bool broadcasts, std::string_view what) {
  const int64_t units = last.dim(1);
  const bool is_one_row = broadcasts && (first.shape() == Shape{1, units} || first.shape() == Shape{units});
  if (!is_one_row && first.shape() != last.shape()) {
    Fail("the initial {} has shape {}, but a batch of {} on {} units needs {}", what, first.shape(), last.dim(0), units,
         last.shape());
  }
  return {FloatsOf(first), is_one_row ? 0 : units, FloatsOf(last)};
}

const void* DataOfShape(const Tensor& tensor, const Shape& shape, std::string_view what) {
  if (tensor.shape() != shape) Fail("{} has shape {}, but the input needs {}", what, tensor.shape(), shape);
  return tensor.raw_data();
}

// `y` has all the steps, or one.
LayerRun RunBetween(const Tensor& x, Tensor& y, bool batch_major) {
  const int time = batch_major ? 1 : 0;
  const int64_t steps = x.dim(time);
  const int64_t batch = x.dim(1 - time);
  const int64_t time_stride = batch_major ? 1 : batch;
  return {.steps = steps,
          .batch = batch,
          .x = FloatsOf(x),
          .y = FloatsOf(y),
          .x_time_stride = time_stride,
          .x_item_stride = batch_major ? steps : 1,
          .y_time_stride = y.dim(time) == steps ? time_stride : 0,
          .y_item_stride = batch_major ? y.dim(time) : 1};
}

}  // namespace

void WeightBlock::CopyRow(int64_t row, int64_t column, int64_t count, float* to, int64_t to_stride) const {
  const char* from = static_cast<const char*>(source.raw_data()) + (offset + row * row_stride) * sizeof(float);
  if (column_stride == 1 && to_stride == 1 && scale == 1 && count > 0) {
    std::memcpy(to, from + column * sizeof(float), count * sizeof(float));
    return;
  }
  for (int64_t i = 0; i < count; ++i) {
    float value = 0;
    std::memcpy(&value, from + (column + i) * column_stride * sizeof(float), sizeof(float));
    to[i * to_stride] = value * scale;
  }
}

std::string CellWeights::CacheForm(const RecurrentCell& cell) const {
  std::string form = fmt::format("cell {} {} {}", static_cast<int>(cell.kind), cell.features, cell.units);
  for (const std::vector<WeightBlock>* blocks : {&input, &recurrent}) {
    for (const WeightBlock& block : *blocks) {
      form += fmt::format(", {} {} {} {} {}", block.source.raw_data(), block.offset, block.row_stride,
                          block.column_stride, block.scale);
    }
  }
  return form;
}

void CellWeights::Release() const {
  for (const std::vector<WeightBlock>* blocks : {&input, &recurrent}) {
    for (const WeightBlock& block : *blocks) ReleasePages(block.source);
  }
}

RecurrentSpec RecurrentSpec::FromAttrs(const AttrMap& attrs) {
  RecurrentSpec spec;
  FieldReader reader(attrs);
  VisitFields(spec, reader);
  return spec;
}

AttrMap RecurrentSpec::ToAttrs() const {
  FieldWriter writer;
  VisitFields(*this, writer);
  return writer.Finish();
}

LayerRun RecurrentSpec::Start(KernelContext& context) const {
  const Tensor& x = context.input(0);
  RequireRank(x, 3, "the input");
  const int time = batch_major ? 1 : 0;
  const int64_t steps = x.dim(time);
  const int64_t batch = x.dim(1 - time);
  if (steps == 0 && needs_a_step) Fail("the input {} has no steps, so the outputs' shape is not known", x.shape());
  if (steps > 0 && x.dim(2) != cell.features) {
    Fail("the input has shape {}, but the weights are for {} features", x.shape(), cell.features);
  }
  if (declared_batch >= 0 && batch != declared_batch) {
    Fail("the input has shape {}, but the loop is for a batch of {}", x.shape(), declared_batch);
  }
  Shape shape = x.shape();
  shape[2] = std::ssize(directions) * cell.units;
  if (kept != Kept::kAllSteps) shape[time] = 1;
  Tensor& y = context.Allocate(0, shape);
  if (steps == 0) ZeroElements(y);

  LayerRun run = RunBetween(x, y, batch_major);
  run.idle = idle;
  run.directions = static_cast<int>(directions.size());
  int input = 1;
  int output = 1;
  const auto next_state = [&](bool broadcasts, std::string_view what) {
    return StartState(context.input(input++), context.Allocate(output++, {batch, cell.units}), broadcasts, what);
  };
  for (int i = 0; i < run.directions; ++i) {
    DirectionRun& direction = run.direction[i];
    direction.backward = directions[i].backward;
    direction.checks_lengths = directions[i].checks_lengths;
    direction.h = next_state(broadcasts_h, "state");
    if (cell.kind == CellKind::kLstm) direction.c = next_state(broadcasts_c, "cell state");
    if (limit == Limit::kLengths) {
      direction.lengths = static_cast<const int32_t*>(DataOfShape(context.input(input++), {batch}, "sequence_length"));
    } else if (limit == Limit::kMask) {
      direction.mask = static_cast<const bool*>(DataOfShape(context.input(input++), {steps, batch, 1}, "the mask"));
    }
  }
  return run;
}

RecurrentCell CellOfLayer(const CudnnRnnLayout& layout, int64_t layer) {
  // In the order of RnnCell.
  constexpr CellKind kKinds[] = {CellKind::kSimple, CellKind::kSimple, CellKind::kLstm, CellKind::kGru};
  return {.kind = kKinds[static_cast<size_t>(layout.cell)],
          .activation = layout.cell == RnnCell::kRelu ? CellActivation::kRelu : CellActivation::kTanh,
          .features = layout.Pass(layer * layout.directions).input_width,
          .units = layout.units};
}

LayerRun RunOfLayer(const CudnnRnnGeometry& geometry, int64_t layer, const Tensor& x, Tensor& y,
                    KernelContext& context) {
  const CudnnRnnLayout& layout = geometry.layout;
  LayerRun run = RunBetween(x, y, !geometry.time_major);
  run.directions = static_cast<int>(layout.directions);
  for (int i = 0; i < run.directions; ++i) {
    const int64_t offset = (layer * layout.directions + i) * geometry.batch * layout.units;
    const auto state = [&](int input, int output) {
      return StateRun{FloatsOf(context.input(input)) + offset, layout.units, FloatsOf(context.output(output)) + offset};
    };
    DirectionRun& direction = run.direction[i];
    direction.backward = i == 1;
    direction.h = state(CudnnRnnSpec::kInputH, CudnnRnnSpec::kOutputH);
    if (layout.cell == RnnCell::kLstm) direction.c = state(CudnnRnnSpec::kInputC, CudnnRnnSpec::kOutputC);
    direction.lengths = geometry.lengths;
  }
  return run;
}

}  // namespace tfmini
