// CudnnRNN, V2 and V3, step by step on Gemm: the reference for the other back ends.
#include <algorithm>
#include <cmath>
#include <optional>

#include "kernels/cpu/math/gemm.h"
#include "kernels/cpu/math/vector_math.h"
#include "kernels/cpu/rnn/register.h"
#include "registry/dispatch/kernel_choice.h"
#include "registry/ops/cudnn_rnn_spec.h"
#include "registry/ops/ids.h"

namespace tfmini {
namespace {

void Sigmoid(float* x, int64_t n) { VectorSigmoid(x, x, n); }
void Sigmoid(double* x, int64_t n) {
  std::transform(x, x + n, x, [](double value) { return 1 / (1 + std::exp(-value)); });
}

void Tanh(const float* x, float* y, int64_t n) { VectorTanh(x, y, n); }
void Tanh(const double* x, double* y, int64_t n) {
  std::transform(x, x + n, y, [](double value) { return std::tanh(value); });
}

template <class T>
void AddTo(T* sum, const T* addend, int64_t n) {
  for (int64_t i = 0; i < n; ++i) sum[i] += addend[i];
}

// One step of one sequence. `from_input` and `gates` are the two halves of each gate, biases included, and `gates` is
// overwritten. A GRU reads its previous state from `h`; only an LSTM has `c`.
template <class T>
void StepCell(RnnCell cell, int64_t units, const T* from_input, T* gates, T* c, T* h) {
  switch (cell) {
    case RnnCell::kRelu:
      for (int64_t u = 0; u < units; ++u) h[u] = std::max(gates[u] + from_input[u], T{0});
      break;
    case RnnCell::kTanh:
      AddTo(gates, from_input, units);
      Tanh(gates, h, units);
      break;
    case RnnCell::kLstm:
      AddTo(gates, from_input, 4 * units);
      Sigmoid(gates, 2 * units);
      Tanh(gates + 2 * units, gates + 2 * units, units);
      Sigmoid(gates + 3 * units, units);
      for (int64_t u = 0; u < units; ++u) c[u] = gates[units + u] * c[u] + gates[u] * gates[2 * units + u];
      Tanh(c, h, units);
      for (int64_t u = 0; u < units; ++u) h[u] *= gates[3 * units + u];
      break;
    case RnnCell::kGru: {
      AddTo(gates, from_input, 2 * units);
      Sigmoid(gates, 2 * units);
      T* candidate = gates + 2 * units;
      for (int64_t u = 0; u < units; ++u) candidate[u] = from_input[2 * units + u] + gates[u] * candidate[u];
      Tanh(candidate, candidate, units);
      for (int64_t u = 0; u < units; ++u) h[u] = (1 - gates[units + u]) * candidate[u] + gates[units + u] * h[u];
      break;
    }
  }
}

// Sets each of `rows` rows to the bias plus the row of `x` times the transposed weights.
template <class T>
void Affine(int64_t rows, int64_t outputs, int64_t inputs, const T* x, const T* weights, const T* bias, T* y) {
  for (int64_t row = 0; row < rows; ++row) std::copy_n(bias, outputs, y + row * outputs);
  if (inputs > 0) Gemm<T>(rows, outputs, inputs, {x, inputs}, {weights, inputs, true}, y, outputs, true);
}

// Runs one direction of one layer over `x` into its columns of `y`, and advances its part of the state outputs.
template <class T>
void RunPass(const CudnnRnnGeometry& geometry, int64_t index, const T* x, T* y, KernelContext& context) {
  const CudnnRnnLayout& layout = geometry.layout;
  const RnnPass pass = layout.Pass(index);
  const int64_t batch = geometry.batch;
  const int64_t rows = geometry.steps * batch;
  const int64_t units = layout.units;
  const int64_t state = layout.state;
  const int64_t width = layout.gates * units;
  const T* params = context.input(CudnnRnnSpec::kParams).data<T>();
  T* h = context.output(CudnnRnnSpec::kOutputH).data<T>() + index * batch * state;
  const bool is_lstm = layout.cell == RnnCell::kLstm;
  T* c = is_lstm ? context.output(CudnnRnnSpec::kOutputC).data<T>() + index * batch * units : nullptr;

  Tensor scratch = context.Scratch(kDTypeOf<T>, {rows + 2 * batch, width});
  T* from_input = scratch.data<T>();
  T* gates = from_input + rows * width;
  T* unprojected = gates + batch * width;
  Affine(rows, width, pass.skips_input ? 0 : pass.input_width, x, params + pass.input_weights, params + pass.input_bias,
         from_input);
  if (pass.skips_input) {
    for (int64_t i = 0; i < rows * layout.gates; ++i)
      AddTo(from_input + i * units, x + i / layout.gates * units, units);
  }

  for (int64_t step = 0; step < geometry.longest; ++step) {
    Affine(batch, width, state, h, params + pass.recurrent_weights, params + pass.recurrent_bias, gates);
    for (int64_t item = 0; item < batch; ++item) {
      if (step >= geometry.Length(item)) continue;
      const int64_t row = geometry.Row(index, step, item);
      T* item_h = h + item * state;
      StepCell(layout.cell, units, from_input + row * width, gates + item * width, is_lstm ? c + item * units : nullptr,
               layout.projects() ? unprojected : item_h);
      if (layout.projects()) {
        Gemm<T>(1, state, units, {unprojected, units}, {params + pass.projection, units, true}, item_h, state);
      }
      std::copy_n(item_h, state, y + (row * layout.directions + index % layout.directions) * state);
    }
  }
}

class CudnnRnn : public Kernel {
 public:
  explicit CudnnRnn(const NodeView& node) : spec_(node.attrs) {
    if (spec_.dropout() == 0) return;
    AttrMap attrs = node.attrs;
    attrs.Set("T", Attr::Type(DType::kInt64));
    attrs.Set("dtype", Attr::Type(DType::kFloat32));
    random_.emplace(NestedKernel(node, op::kRandomUniform, attrs, {DType::kInt64}, {DType::kFloat32}));
  }

  void Run(KernelContext& context) override {
    const CudnnRnnGeometry geometry = spec_.Geometry(context);
    const CudnnRnnLayout& layout = geometry.layout;
    StartStateOutputs(geometry, context);
    Tensor x = context.input(CudnnRnnSpec::kInput);
    for (int64_t layer = 0; layer < layout.layers; ++layer) {
      Tensor y = AllocateLayerOutput(geometry, context);
      Dispatch(kFloatTypes, y.dtype(), [&]<class T>() {
        for (int64_t direction = 0; direction < layout.directions && geometry.longest > 0; ++direction) {
          RunPass(geometry, layer * layout.directions + direction, x.data<T>(), y.data<T>(), context);
        }
        if (spec_.dropout() > 0 && layer + 1 < layout.layers) Drop(context, y.data<T>(), y.size());
      });
      x = std::move(y);
    }
    context.SetOutput(CudnnRnnSpec::kOutput, std::move(x));
  }

 private:
  template <class T>
  void Drop(const KernelContext& context, T* values, int64_t count) {
    const Tensor draws = random_->RunNested(context, {Tensor::From<int64_t>({1}, {count})})[0];
    const float* uniform = draws.data<float>();
    for (int64_t i = 0; i < count; ++i)
      values[i] = uniform[i] < spec_.dropout() ? 0 : values[i] / (T{1} - spec_.dropout());
  }

  CudnnRnnSpec spec_;
  std::optional<KernelChoice> random_;  // For dropout.
};

}  // namespace

void RegisterCudnnRnnKernels(KernelTable& kernels) {
  for (const char* op : {"CudnnRNN", "CudnnRNNV2", "CudnnRNNV3"}) {
    kernels.Add<CudnnRnn>(op, {.types = kFloatTypes,
                               .widen = Widen::kHalf,
                               .limits = "With is_training, dropout between layers draws other masks than cuDNN's. "
                                         "The reserve spaces are scalars, since there is no gradient op."});
  }
}

}  // namespace tfmini
