// The fused cells LSTMBlockCell, BlockLSTM and GRUBlockCell. Their weights hold the rows for x above those for h.
#include "kernels/cpu/rnn/block_cells.h"

#include <algorithm>

#include "kernels/cpu/math/vector_math.h"
#include "kernels/cpu/rnn/register.h"
#include "registry/ops/ids.h"

namespace tfmini {
namespace {

void AddLayer(int64_t rows, int64_t outputs, int64_t inputs, const float* x, const float* weights, float* y) {
  AddProduct(rows, outputs, inputs, {x, inputs}, {weights, outputs}, y);
}

void FillRows(const float* row, int64_t width, int64_t rows, float* y) {
  for (int64_t i = 0; i < rows * width; i += width) std::copy_n(row, width, y + i);
}

// LSTMBlockCell is one step of BlockLSTM, without seq_len_max and the time axis.
class BlockLstm : public Kernel {
 public:
  explicit BlockLstm(const NodeView& node)
      : first_(node.op == op::kLSTMBlockCell ? 0 : 1),
        forget_gate_(node.op == op::kBlockLSTMV2 ? 1 : 2),
        forget_bias_(node.attrs.Has("forget_bias") ? node.attrs.Float("forget_bias") : 0),
        cell_clip_(node.attrs.Float("cell_clip")),
        use_peephole_(node.attrs.Bool("use_peephole")) {}

  void Run(KernelContext& context) override {
    const auto input = [&](Input which) -> const Tensor& { return context.input(first_ + which); };
    const Tensor& x = input(kX);
    RequireRank(x, first_ + 2, "x");
    RequireRank(input(kCsPrev), 2, "cs_prev");
    const int64_t all_steps = first_ == 1 ? x.dim(0) : 1;
    const int64_t steps = first_ == 1 ? ScalarInt(context.input(0), "seq_len_max") : 1;
    if (steps < 0 || steps > all_steps) Fail("seq_len_max is {}, but x has {} steps", steps, all_steps);
    const int64_t batch = x.dim(first_);
    const int64_t features = x.dim(first_ + 1);
    const int64_t units = input(kCsPrev).dim(1);
    const int64_t width = CheckedMul(4, units);
    const float* cs = DataOfShape(input(kCsPrev), {batch, units}, "cs_prev");
    const float* h = DataOfShape(input(kHPrev), {batch, units}, "h_prev");
    const float* weights = DataOfShape(input(kW), {CheckedAdd(features, units), width}, "w");
    const float* bias = DataOfShape(input(kB), {width}, "b");
    Peepholes peepholes;
    if (use_peephole_) {
      peepholes = {DataOfShape(input(kWci), {units}, "wci"), DataOfShape(input(kWcf), {units}, "wcf"),
                   DataOfShape(input(kWco), {units}, "wco")};
    }

    Shape shape = x.shape();
    shape[first_ + 1] = units;
    float* outputs[kOutputs];
    for (int i = 0; i < kOutputs; ++i) {
      Tensor& output = context.Allocate(i, shape);
      const int64_t computed = steps * batch * units;
      if (computed < output.size()) ZeroElements(output, computed, output.size() - computed);
      outputs[i] = output.data<float>();
    }
    if (batch == 0 || units == 0) return;

    Tensor scratch = context.Scratch(DType::kFloat32, {steps, batch, width});
    float* gates = scratch.data<float>();
    FillRows(bias, width, steps * batch, gates);
    AddLayer(steps * batch, width, features, x.data<float>(), weights, gates);
    for (int64_t step = 0; step < steps; ++step, gates += batch * width) {
      AddLayer(batch, width, units, h, weights + features * width, gates);
      Step(batch, units, gates, cs, peepholes, outputs);
      cs = outputs[kCs];
      h = outputs[kH];
      for (float*& output : outputs) output += batch * units;
    }
  }

 private:
  enum Input : uint8_t { kX, kCsPrev, kHPrev, kW, kWci, kWcf, kWco, kB };
  enum Output : uint8_t { kI, kCs, kF, kO, kCi, kCo, kH, kOutputs };
  struct Peepholes {
    const float* input = nullptr;
    const float* forget = nullptr;
    const float* output = nullptr;
  };

  void Step(int64_t batch, int64_t units, const float* gates, const float* cs_prev, const Peepholes& peepholes,
            float* const* outputs) const {
    const int64_t size = batch * units;
    // Gathers a gate's columns, so that each activation is one call.
    const auto gather = [&](int gate, float addend, const float* peephole, const float* cell, float* y) {
      for (int64_t row = 0; row < size; row += units) {
        VectorAddScalar(gates + 4 * row + gate * units, addend, y + row, units);
        if (peephole == nullptr) continue;
        for (int64_t u = 0; u < units; ++u) y[row + u] += cell[row + u] * peephole[u];
      }
      return y;
    };
    float* i = outputs[kI];
    float* f = outputs[kF];
    float* ci = outputs[kCi];
    float* cs = outputs[kCs];
    VectorSigmoid(gather(0, 0, peepholes.input, cs_prev, i), i, size);
    VectorSigmoid(gather(forget_gate_, forget_bias_, peepholes.forget, cs_prev, f), f, size);
    VectorTanh(gather(3 - forget_gate_, 0, nullptr, nullptr, ci), ci, size);
    for (int64_t k = 0; k < size; ++k) cs[k] = i[k] * ci[k] + f[k] * cs_prev[k];
    if (const float clip = cell_clip_; clip > 0) {
      for (int64_t k = 0; k < size; ++k) cs[k] = std::min(std::max(cs[k], -clip), clip);
    }
    VectorTanh(cs, outputs[kCo], size);
    VectorSigmoid(gather(3, 0, peepholes.output, cs, outputs[kO]), outputs[kO], size);
    VectorMul(outputs[kO], outputs[kCo], outputs[kH], size);
  }

  int first_;        // The input that holds x.
  int forget_gate_;  // The gates lie as i, c, f, o, or as i, f, c, o.
  float forget_bias_;
  float cell_clip_;
  bool use_peephole_;
};

void GruBlockCell(KernelContext& context) {
  const Tensor& x = context.input(0);
  RequireRank(x, 2, "x");
  RequireRank(context.input(1), 2, "h_prev");
  const int64_t batch = x.dim(0);
  const int64_t features = x.dim(1);
  const int64_t units = context.input(1).dim(1);
  const int64_t rows = CheckedAdd(features, units);
  const int64_t width = CheckedMul(2, units);
  const float* h_prev = DataOfShape(context.input(1), {batch, units}, "h_prev");
  const float* gate_weights = DataOfShape(context.input(2), {rows, width}, "w_ru");
  const float* candidate_weights = DataOfShape(context.input(3), {rows, units}, "w_c");
  const float* gate_bias = DataOfShape(context.input(4), {width}, "b_ru");
  const float* candidate_bias = DataOfShape(context.input(5), {units}, "b_c");
  float* reset = context.Allocate(0, {batch, units}).data<float>();
  float* update = context.Allocate(1, {batch, units}).data<float>();
  float* candidate = context.Allocate(2, {batch, units}).data<float>();
  float* h = context.Allocate(3, {batch, units}).data<float>();
  const int64_t size = batch * units;

  Tensor scratch = context.Scratch(DType::kFloat32, {batch, width});
  float* gates = scratch.data<float>();
  FillRows(gate_bias, width, batch, gates);
  AddLayer(batch, width, features, x.data<float>(), gate_weights, gates);
  AddLayer(batch, width, units, h_prev, gate_weights + features * width, gates);
  for (int64_t row = 0; row < size; row += units) {
    VectorSigmoid(gates + 2 * row, reset + row, units);
    VectorSigmoid(gates + 2 * row + units, update + row, units);
  }
  VectorMul(h_prev, reset, h, size);
  FillRows(candidate_bias, units, batch, candidate);
  AddLayer(batch, units, features, x.data<float>(), candidate_weights, candidate);
  AddLayer(batch, units, units, h, candidate_weights + features * units, candidate);
  VectorTanh(candidate, candidate, size);
  for (int64_t k = 0; k < size; ++k) h[k] = update[k] * (h_prev[k] - candidate[k]) + candidate[k];
}

}  // namespace

void RegisterBlockCellKernels(KernelTable& kernels) {
  const KernelTraits traits = {.types = {DType::kFloat32}, .widen = Widen::kHalf};
  for (const char* op : {"LSTMBlockCell", "BlockLSTM", "BlockLSTMV2"}) kernels.Add<BlockLstm>(op, traits);
  kernels.Add("GRUBlockCell", GruBlockCell, traits);
}

}  // namespace tfmini
