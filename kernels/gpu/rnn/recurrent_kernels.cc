// Recurrent layers: one product for all the inputs, and then the steps. CudnnRNN comes here where that beats cuDNN.
#include <algorithm>

#include "core/weight_store.h"
#include "kernels/gpu/cublas/gemm.h"
#include "kernels/gpu/device/stream.h"
#include "kernels/gpu/rnn/launch.h"
#include "registry/ops/recurrent_spec.h"

namespace tfmini::gpu {
namespace {

constexpr char kTooLarge[] = "a tensor is too large for cuBLAS";

// One direction's weights on the device, as in cuDNN's blob.
struct DeviceWeights {
  Tensor input;      // [gates * units, features]
  Tensor recurrent;  // [gates * units, units]
  Tensor vectors;
};

bool FitsProducts(const RecurrentCell& cell, const Tensor& x) {
  const int64_t width = GateCount(cell.kind) * cell.units;
  return x.rank() != 3 || (FitsInt(x.shape()) && FitsInt({x.dim(0), x.dim(1), width}) &&
                           FitsInt({width, cell.features}) && FitsInt({width, cell.units}));
}

// rows * the transposed `weights`
Tensor Product(const KernelContext& context, const Tensor& rows, const Tensor& weights) {
  const int64_t count = rows.size() / weights.dim(1);
  Tensor product = context.Scratch(DType::kFloat32, {count, weights.dim(0)});
  Gemm(context, {count, weights.dim(0), weights.dim(1), false, true}, rows, weights, product);
  return product;
}

// Returns the input's products, which the launch points to.
Tensor SetOperands(const KernelContext& context, const Tensor& x, const DeviceWeights& weights,
                   DirectionOperands& operands) {
  Tensor from_input = x.size() > 0 ? Product(context, x, weights.input) : Tensor();
  operands = {FloatsOf(from_input), FloatsOf(weights.recurrent), FloatsOf(weights.vectors)};
  return from_input;
}

// Beyond this many rounds of clusters, the products are large enough for cuBLAS and cuDNN to do better.
bool IsResidentFaster(const KernelContext& context, int clusters, int64_t sequences) {
  const int64_t most_rounds = CudaStream::Of(context).precision() == Precision::kFp32 ? 8 : 2;
  return sequences <= most_rounds * clusters * kMostClusterRows;
}

Tensor Transposed(const std::vector<WeightBlock>& blocks, int64_t rows, int64_t units) {
  Tensor matrix = AllocateTensor(DType::kFloat32, {std::ssize(blocks) * units, rows});
  float* to = matrix.data<float>();
  constexpr int64_t kBand = 16;  // Of units, whose lines stay in the cache.
  for (const WeightBlock& block : blocks) {
    for (int64_t unit = 0; unit < units; unit += kBand) {
      const int64_t count = std::min(kBand, units - unit);
      for (int64_t row = 0; row < rows; ++row) block.CopyRow(row, unit, count, to + unit * rows + row, rows);
    }
    to += units * rows;
  }
  return matrix;
}

class Recurrent : public Kernel {
 public:
  explicit Recurrent(const NodeView& node)
      : spec_(*node.As<RecurrentSpec>()), store_(*node.store), label_(NodeLabel(node.name, node.op.name())) {}

  const char* Prepare(const KernelContext& context) override {
    if (const char* misfit = spec_.Misfit(context)) return misfit;
    if (!FitsProducts(spec_.cell, context.input(0))) return kTooLarge;
    if (weights_.empty()) Upload(context.stream()->device());
    return nullptr;
  }

  void Run(KernelContext& context) override {
    LayerLaunch layer = {.cell = spec_.cell, .run = spec_.Start(context)};
    if (layer.run.batch == 0) return;
    if (std::ranges::any_of(spec_.directions, &RecurrentSpec::Direction::checks_lengths)) {
      layer.faults = FaultSinkFor(context, label_, kBadLengthMessage);
    }
    Tensor from_input[kMostDirections];
    for (int i = 0; i < layer.run.directions; ++i) {
      from_input[i] = SetOperands(context, context.input(0), weights_[i], layer.operands[i]);
    }
    is_resident_ = IsResidentFaster(context, clusters_, layer.run.directions * layer.run.batch);
    if (is_resident_) return Check(LaunchResident(StreamOf(context), layer, clusters_), "the recurrent kernel");
    for (int i = 0; i < layer.run.directions; ++i) RunStepwise(context, layer, i);
  }

  std::string Detail() const override { return is_resident_ ? "resident" : "stepwise"; }

 private:
  struct Matrices {
    CellWeights sources;
    Tensor input;
    Tensor recurrent;
  };

  void Upload(Device& device) {
    const RecurrentCell& cell = spec_.cell;
    std::vector<DeviceWeights> all;
    for (const RecurrentSpec::Direction& direction : spec_.directions) {
      const CellWeights& weights = direction.weights;
      const std::string form = fmt::format("{} on gpu:{}", weights.CacheForm(cell), device.ordinal());
      const Matrices& matrices = *shared_.emplace_back(store_.Get<Matrices>(weights.input[0].source, form, [&] {
        Matrices made = {weights, CopyToDevice(Transposed(weights.input, cell.features, cell.units), device),
                         CopyToDevice(Transposed(weights.recurrent, cell.units, cell.units), device)};
        weights.Release();
        return made;
      }));
      all.push_back({matrices.input, matrices.recurrent, CopyToDevice(weights.vectors, device)});
    }
    weights_ = std::move(all);
    clusters_ = ResidentClusters(cell);
  }

  void RunStepwise(KernelContext& context, const LayerLaunch& layer, int direction) const {
    const auto launch = [&](const StepLaunch& step) {
      Check(LaunchStep(StreamOf(context), layer, step), "a recurrent step");
    };
    const int64_t units = spec_.cell.units;
    const bool resets_first = spec_.cell.kind == CellKind::kGruResetFirst;
    const Tensor& recurrent = weights_[direction].recurrent;
    const Tensor direct = resets_first ? ViewOf(recurrent, {2 * units, units}) : recurrent;
    const Tensor& h = context.output(1 + direction * spec_.state_count());
    Tensor reset_state = resets_first ? context.Scratch(DType::kFloat32, h.shape()) : Tensor();
    launch({StepLaunch::Stage::kStart, direction});
    for (int64_t step = 0; step < layer.run.steps; ++step) {
      const Tensor sums = Product(context, h, direct);
      Tensor candidate_sums;
      if (resets_first) {
        launch({StepLaunch::Stage::kReset, direction, step, FloatsOf(sums), nullptr,
                static_cast<float*>(reset_state.raw_data())});
        candidate_sums = Product(context, reset_state, ViewOf(recurrent, {units, units}, direct.size()));
      }
      launch({StepLaunch::Stage::kAdvance, direction, step, FloatsOf(sums), FloatsOf(candidate_sums)});
    }
  }

  RecurrentSpec spec_;
  WeightStore& store_;
  std::string label_;
  std::vector<std::shared_ptr<const Matrices>> shared_;
  std::vector<DeviceWeights> weights_;
  int clusters_ = 0;
  bool is_resident_ = false;
};

class ResidentCudnnRnn : public Kernel {
 public:
  explicit ResidentCudnnRnn(const NodeView& node) : spec_(node.attrs) {}

  const char* Prepare(const KernelContext& context) override {
    geometry_ = spec_.Geometry(context);
    const CudnnRnnLayout& layout = geometry_.layout;
    if (spec_.dropout() > 0 || layout.projects() || layout.skip_input)
      return "it has no dropout, projection or skip_input";
    if (geometry_.longest == 0) return "there is no step to run";
    for (int64_t item = 0; item < geometry_.batch; ++item) {
      if (geometry_.Length(item) != geometry_.steps) return "the lengths differ, and lie on the host";
    }
    geometry_.lengths = nullptr;
    const RecurrentCell cell = CellOfLayer(layout, 0);
    if (!FitsProducts(cell, context.input(CudnnRnnSpec::kInput))) return kTooLarge;
    if (layout != surveyed_) clusters_ = ResidentClusters(cell);
    surveyed_ = layout;
    if (clusters_ == 0) return "no cluster of this card holds the recurrent weights";
    return IsResidentFaster(context, clusters_, layout.directions * geometry_.batch) ? nullptr : "the batch is large";
  }

  void Run(KernelContext& context) override {
    const CudnnRnnLayout& layout = geometry_.layout;
    const Tensor& params = context.input(CudnnRnnSpec::kParams);
    const int64_t width = layout.gates * layout.units;
    AllocateStateOutputs(geometry_, context);
    Tensor x = context.input(CudnnRnnSpec::kInput);
    for (int64_t index = 0; index < layout.layers; ++index) {
      Tensor y = AllocateLayerOutput(geometry_, context);
      LayerLaunch layer = {.cell = CellOfLayer(layout, index), .run = RunOfLayer(geometry_, index, x, y, context)};
      Tensor from_input[kMostDirections];
      for (int i = 0; i < layer.run.directions; ++i) {
        const RnnPass pass = layout.Pass(index * layout.directions + i);
        const DeviceWeights weights = {ViewOf(params, {width, pass.input_width}, pass.input_weights),
                                       ViewOf(params, {width, layout.units}, pass.recurrent_weights),
                                       ViewOf(params, {2, width}, pass.input_bias)};
        from_input[i] = SetOperands(context, x, weights, layer.operands[i]);
      }
      Check(LaunchResident(StreamOf(context), layer, clusters_), "the recurrent kernel");
      x = std::move(y);
    }
    context.SetOutput(CudnnRnnSpec::kOutput, std::move(x));
  }

 private:
  CudnnRnnSpec spec_;
  CudnnRnnGeometry geometry_;  // Of the last inputs.
  CudnnRnnLayout surveyed_;
  int clusters_ = 0;
};

}  // namespace

void RegisterRecurrentKernels(KernelTable& kernels) {
  kernels.Add<Recurrent>("_Recurrent", Traits("recurrent", {DType::kFloat32}));
  for (const char* op : {"CudnnRNN", "CudnnRNNV2", "CudnnRNNV3"}) {
    kernels.Add<ResidentCudnnRnn>(op, Traits("resident rnn", {DType::kFloat32}, 1 << CudnnRnnSpec::kLengths));
  }
}

}  // namespace tfmini::gpu
