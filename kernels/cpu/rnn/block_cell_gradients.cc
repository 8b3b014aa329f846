// The gradients of LSTMBlockCell, BlockLSTM and GRUBlockCell. As in TensorFlow, they ignore the clipping of the cell.
#include <algorithm>
#include <array>

#include "core/work.h"
#include "kernels/cpu/rnn/block_cells.h"
#include "kernels/cpu/rnn/register.h"
#include "registry/ops/ids.h"

namespace tfmini {
namespace {

float* ZeroedOutput(KernelContext& context, int output, const Shape& shape) {
  ZeroElements(context.Allocate(output, shape));
  return context.output(output).data<float>();
}

// LSTMBlockCellGrad is one step of BlockLSTMGrad, and leaves the products with the weights to other nodes.
class LstmGrad : public Kernel {
 public:
  explicit LstmGrad(const NodeView& node)
      : first_(node.op == op::kLSTMBlockCellGrad ? 0 : 1),
        forget_gate_(node.op == op::kBlockLSTMGradV2 ? 1 : 2),
        use_peephole_(node.attrs.Bool("use_peephole")) {}

  void Run(KernelContext& context) override {
    Read(context);
    const int64_t size = batch_ * units_;
    const int64_t width = 4 * units_;
    for (int i = 0; i < 3; ++i)
      peephole_grads_[i] = ZeroedOutput(context, (first_ == 0 ? 2 : 4) + i, context.input(first_ + kWci + i).shape());
    float* cs_grad = ZeroedOutput(context, first_, {batch_, units_});
    if (first_ == 0) return Step(0, data_[kCsPrev], data_[kHGrad], cs_grad, ZeroedOutput(context, 1, {batch_, width}));

    const int64_t steps = ScalarInt(context.input(0), "seq_len_max");
    if (steps < 0 || steps > context.input(1).dim(0))
      Fail("seq_len_max is {}, but x has {} steps", steps, context.input(1).dim(0));
    float* x_grad = ZeroedOutput(context, 0, context.input(1).shape());
    float* h_grad = ZeroedOutput(context, 2, {batch_, units_});
    float* w_grad = ZeroedOutput(context, 3, {features_ + units_, width});
    float* b_grad = ZeroedOutput(context, 7, {width});
    Tensor scratch = context.Scratch(DType::kFloat32, {batch_, width});
    float* gates = scratch.data<float>();
    for (int64_t step = steps - 1; step >= 0 && size > 0; --step) {
      CheckStop();
      const int64_t at = step * size;
      for (int64_t k = 0; k < size; ++k) h_grad[k] += data_[kHGrad][at + k];
      Step(at, step == 0 ? data_[kCsPrev] : data_[kCs] + at - size, h_grad, cs_grad, gates);
      std::fill_n(h_grad, size, 0.0F);
      const int64_t x_at = step * batch_ * features_;
      AddProduct(batch_, features_, width, {gates, width}, {data_[kW], width, true}, x_grad + x_at);
      AddProduct(batch_, units_, width, {gates, width}, {data_[kW] + features_ * width, width, true}, h_grad);
      AddProduct(features_, width, batch_, {data_[kX] + x_at, features_, true}, {gates, width}, w_grad);
      AddProduct(units_, width, batch_, {step == 0 ? data_[kHPrev] : data_[kH] + at - size, units_, true},
                 {gates, width}, w_grad + features_ * width);
      for (int64_t k = 0; k < batch_ * width; ++k) b_grad[k % width] += gates[k];
    }
  }

 private:
  enum Input : uint8_t {
    kX,
    kCsPrev,
    kHPrev,
    kW,
    kWci,
    kWcf,
    kWco,
    kB,
    kI,
    kCs,
    kF,
    kO,
    kCi,
    kCo,
    kH,
    kCsGrad,
    kHGrad,
    kInputs
  };

  void Read(const KernelContext& context) {
    const Tensor& x = context.input(first_);
    RequireRank(x, first_ + 2, "x");
    RequireRank(context.input(first_ + kCsPrev), 2, "cs_prev");
    batch_ = x.dim(first_);
    features_ = x.dim(first_ + 1);
    units_ = context.input(first_ + kCsPrev).dim(1);
    Shape each_step = x.shape();
    each_step[first_ + 1] = units_;
    for (int i = kX; i < kInputs; ++i) {
      const bool is_peephole = i >= kWci && i <= kWco;
      if ((i == kH && first_ == 0) || (is_peephole && !use_peephole_)) continue;
      const int input = first_ == 0 && i > kH ? i - 1 : first_ + i;
      const Shape shape = i == kX       ? x.shape()
                          : i < kW      ? Shape{batch_, units_}
                          : i == kW     ? Shape{CheckedAdd(features_, units_), CheckedMul(4, units_)}
                          : is_peephole ? Shape{units_}
                          : i == kB     ? Shape{4 * units_}
                                        : each_step;
      data_[i] = DataOfShape(context.input(input), shape, fmt::format("input {}", input));
    }
  }

  // Takes `cs_grad` from the step after to the step before, and writes the gates' gradients.
  void Step(int64_t at, const float* cs_prev, const float* h_grad, float* cs_grad, float* gates) const {
    for (int64_t k = 0; k < batch_ * units_; ++k) {
      const int64_t unit = k % units_;
      const auto of = [&](Input input) { return data_[input][at + k]; };
      const auto peephole = [&](Input input, float gradient) {
        return use_peephole_ ? gradient * data_[input][unit] : 0;
      };
      const float d_o = of(kO) * (1 - of(kO)) * h_grad[k] * of(kCo);
      const float d_cs =
          (1 - of(kCo) * of(kCo)) * h_grad[k] * of(kO) + (cs_grad[k] + of(kCsGrad)) + peephole(kWco, d_o);
      const float d_f = of(kF) * (1 - of(kF)) * d_cs * cs_prev[k];
      const float d_i = of(kI) * (1 - of(kI)) * d_cs * of(kCi);
      float* row = gates + 4 * (k - unit) + unit;
      row[0] = d_i;
      row[forget_gate_ * units_] = d_f;
      row[(3 - forget_gate_) * units_] = (1 - of(kCi) * of(kCi)) * d_cs * of(kI);
      row[3 * units_] = d_o;
      cs_grad[k] = d_cs * of(kF) + peephole(kWci, d_i) + peephole(kWcf, d_f);
      if (!use_peephole_) continue;
      peephole_grads_[0][unit] += d_i * cs_prev[k];
      peephole_grads_[1][unit] += d_f * cs_prev[k];
      peephole_grads_[2][unit] += d_o * of(kCs);
    }
  }

  int first_;        // The input that holds x.
  int forget_gate_;  // The gates lie as i, c, f, o, or as i, f, c, o.
  bool use_peephole_;
  int64_t batch_ = 0;
  int64_t features_ = 0;
  int64_t units_ = 0;
  std::array<const float*, kInputs> data_ = {};
  std::array<float*, 3> peephole_grads_ = {};
};

void GruGrad(KernelContext& context) {
  RequireRank(context.input(0), 2, "x");
  RequireRank(context.input(1), 2, "h_prev");
  const int64_t batch = context.input(0).dim(0);
  const int64_t features = context.input(0).dim(1);
  const int64_t units = context.input(1).dim(1);
  const int64_t width = CheckedMul(2, units);
  const Shape state = {batch, units};
  const float* h = DataOfShape(context.input(1), state, "h_prev");
  const float* gate_weights = DataOfShape(context.input(2), {CheckedAdd(features, units), width}, "w_ru");
  const float* candidate_weights = DataOfShape(context.input(3), {features + units, units}, "w_c");
  const float* r = DataOfShape(context.input(6), state, "r");
  const float* u = DataOfShape(context.input(7), state, "u");
  const float* c = DataOfShape(context.input(8), state, "c");
  const float* dy = DataOfShape(context.input(9), state, "d_h");
  float* dx = ZeroedOutput(context, 0, {batch, features});
  float* dh = ZeroedOutput(context, 1, state);
  float* dc = ZeroedOutput(context, 2, state);
  float* gates = ZeroedOutput(context, 3, {batch, width});
  for (int64_t k = 0; k < batch * units; ++k) dc[k] = dy[k] * (1 - u[k]) * (1 - c[k] * c[k]);
  AddProduct(batch, features, units, {dc, units}, {candidate_weights, units, true}, dx);
  AddProduct(batch, units, units, {dc, units}, {candidate_weights + features * units, units, true}, dh);
  for (int64_t k = 0; k < batch * units; ++k) {
    float* row = gates + k / units * width + k % units;
    row[0] = dh[k] * h[k] * r[k] * (1 - r[k]);
    row[units] = dy[k] * (h[k] - c[k]) * u[k] * (1 - u[k]);
    dh[k] = dh[k] * r[k] + dy[k] * u[k];
  }
  AddProduct(batch, features, width, {gates, width}, {gate_weights, width, true}, dx);
  AddProduct(batch, units, width, {gates, width}, {gate_weights + features * width, width, true}, dh);
}

}  // namespace

void RegisterBlockCellGradientKernels(KernelTable& kernels) {
  const KernelTraits traits = {.types = {DType::kFloat32}, .widen = Widen::kHalf};
  for (const char* op : {"LSTMBlockCellGrad", "BlockLSTMGrad", "BlockLSTMGradV2"}) kernels.Add<LstmGrad>(op, traits);
  kernels.Add("GRUBlockCellGrad", GruGrad, traits);
}

}  // namespace tfmini
