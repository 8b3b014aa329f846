#include "registry/ops/recurrent_spec.h"

#include <cstring>
#include <tuple>

#include "core/mapped.h"

namespace tfmini {
namespace {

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

std::string RecurrentSpec::ToString() const {
  return fmt::format("gates={} features={} units={} directions={}", GateCount(cell.kind), cell.features, cell.units,
                     directions.size());
}

bool RecurrentSpec::IsLike(const RecurrentSpec& other) const {
  const auto fields = [](const RecurrentSpec& spec) {
    const RecurrentCell& cell = spec.cell;
    return std::tie(cell.kind, cell.activation, cell.hard_gates, cell.peepholes, cell.clip, cell.features, cell.units,
                    spec.limit, spec.idle, spec.kept, spec.batch_major, spec.broadcasts_h, spec.broadcasts_c,
                    spec.needs_a_step, spec.declared_batch);
  };
  return fields(*this) == fields(other);
}

const char* RecurrentSpec::Misfit(const KernelContext& context) const {
  const Tensor& x = context.input(0);
  if (x.rank() != 3) return "the input is no batch of sequences";
  const int64_t steps = x.dim(batch_major ? 1 : 0);
  const int64_t batch = x.dim(batch_major ? 0 : 1);
  if (steps == 0 ? needs_a_step : x.dim(2) != cell.features) return "the input does not fit the weights";
  if (declared_batch >= 0 && batch != declared_batch) return "the loop is for another batch";
  int input = 1;
  const auto state_fits = [&](bool broadcasts) {
    const Shape& shape = context.input(input++).shape();
    return shape == Shape{batch, cell.units} ||
           (broadcasts && steps > 0 && (shape == Shape{1, cell.units} || shape == Shape{cell.units}));
  };
  for (size_t i = 0; i < directions.size(); ++i) {
    if (!state_fits(broadcasts_h) || (cell.kind == CellKind::kLstm && !state_fits(broadcasts_c))) {
      return "an initial state does not fit the batch";
    }
    if (limit == Limit::kNone) continue;
    if (context.input(input++).shape() != (limit == Limit::kLengths ? Shape{batch} : Shape{steps, batch, 1})) {
      return "the lengths or the mask do not fit the input";
    }
  }
  return nullptr;
}

LayerRun RecurrentSpec::Start(KernelContext& context) const {
  const Tensor& x = context.input(0);
  const int time = batch_major ? 1 : 0;
  const int64_t steps = x.dim(time);
  const int64_t batch = x.dim(1 - time);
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
  const auto next_state = [&] {
    const Tensor& first = context.input(input++);
    Tensor& last = context.Allocate(output++, {batch, cell.units});
    return StateRun{FloatsOf(first), first.size() == cell.units ? 0 : cell.units, FloatsOf(last)};
  };
  for (int i = 0; i < run.directions; ++i) {
    DirectionRun& direction = run.direction[i];
    direction.backward = directions[i].backward;
    direction.checks_lengths = directions[i].checks_lengths;
    direction.h = next_state();
    if (cell.kind == CellKind::kLstm) direction.c = next_state();
    if (limit == Limit::kLengths) {
      direction.lengths = static_cast<const int32_t*>(context.input(input++).raw_data());
    } else if (limit == Limit::kMask) {
      direction.mask = static_cast<const bool*>(context.input(input++).raw_data());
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
