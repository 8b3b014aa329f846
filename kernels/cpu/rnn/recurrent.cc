// The kernels on RunLayer: a recognised loop's layer, and CudnnRNN with constant parameters.
#include "kernels/cpu/rnn/layer_steps.h"
#include "kernels/cpu/rnn/register.h"

namespace tfmini {
namespace {

class Recurrent : public Kernel {
 public:
  explicit Recurrent(const NodeView& node) : spec_(*node.As<RecurrentSpec>()), store_(*node.store) {}

  const char* Prepare(const KernelContext& context) override { return spec_.Misfit(context); }

  void Run(KernelContext& context) override {
    const LayerRun run = spec_.Start(context);
    while (packed_.size() < spec_.directions.size()) {
      packed_.emplace_back(spec_.cell, spec_.directions[packed_.size()].weights, store_);
    }
    RunLayer(spec_.cell, packed_, run, context);
  }

 private:
  RecurrentSpec spec_;
  WeightStore& store_;
  std::vector<PackedCell> packed_;  // Not before a run, since the kernel may only stand behind a GPU's.
};

CellWeights WeightsOfPass(const CudnnRnnLayout& layout, int64_t index, const Tensor& params) {
  const RnnPass pass = layout.Pass(index);
  CellWeights weights = {.vectors = ViewOf(params, {2 * layout.gates, layout.units}, pass.input_bias)};
  for (int64_t unit = 0; unit < layout.gates * layout.units; unit += layout.units) {
    weights.input.push_back({params, pass.input_weights + unit * pass.input_width, 1, pass.input_width});
    weights.recurrent.push_back({params, pass.recurrent_weights + unit * layout.units, 1, layout.units});
  }
  return weights;
}

class PackedCudnnRnn : public Kernel {
 public:
  explicit PackedCudnnRnn(const NodeView& node)
      : spec_(node.attrs), params_(*node.constants[CudnnRnnSpec::kParams]), store_(*node.store) {}

  static Prepared Make(const NodeView& node) {
    if (node.constants[CudnnRnnSpec::kParams] == nullptr) return Decline("the parameters are not constant");
    if (CudnnRnnSpec(node.attrs).dropout() > 0) return Decline("it has no dropout");
    return std::make_unique<PackedCudnnRnn>(node);
  }

  const char* Prepare(const KernelContext& context) override {
    geometry_ = spec_.Geometry(context);
    const CudnnRnnLayout& layout = geometry_.layout;
    if (layout.projects() || layout.skip_input) return "it has no projection or skip_input";
    if (layout == packed_layout_) return nullptr;
    std::vector<PackedCell> packed;
    for (int64_t pass = 0; pass < layout.passes(); ++pass) {
      packed.emplace_back(CellOfLayer(layout, pass / layout.directions), WeightsOfPass(layout, pass, params_), store_);
    }
    packed_ = std::move(packed);
    packed_layout_ = layout;
    return nullptr;
  }

  void Run(KernelContext& context) override {
    const CudnnRnnLayout& layout = geometry_.layout;
    AllocateStateOutputs(geometry_, context);
    Tensor x = context.input(CudnnRnnSpec::kInput);
    for (int64_t layer = 0; layer < layout.layers; ++layer) {
      Tensor y = context.Scratch(DType::kFloat32, {x.dim(0), x.dim(1), layout.directions * layout.units});
      RunLayer(CellOfLayer(layout, layer), std::span(packed_).subspan(layer * layout.directions, layout.directions),
               RunOfLayer(geometry_, layer, x, y, context), context);
      x = std::move(y);
    }
    context.SetOutput(CudnnRnnSpec::kOutput, std::move(x));
  }

 private:
  CudnnRnnSpec spec_;
  Tensor params_;
  WeightStore& store_;
  CudnnRnnGeometry geometry_;  // Of the last inputs.
  CudnnRnnLayout packed_layout_;
  std::vector<PackedCell> packed_;
};

}  // namespace

void RegisterRecurrentKernels(KernelTable& kernels) {
  kernels.Add<Recurrent>("_Recurrent", {.name = "packed cells"});
  for (const char* op : {"CudnnRNN", "CudnnRNNV2", "CudnnRNNV3"}) {
    kernels.Add(op, PackedCudnnRnn::Make,
                {.types = {DType::kFloat32}, .backend = Backend::kTuned, .name = "packed cells"});
  }
}

}  // namespace tfmini
