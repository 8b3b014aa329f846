// MatMul with constant weights.
#include "kernels/cpu/tuned/finisher.h"
#include "kernels/cpu/tuned/register.h"
#include "kernels/cpu/tuned/weights.h"
#include "registry/final_kernel.h"
#include "registry/matmul_spec.h"

namespace tfmini::tuned {
namespace {

Tensor Transposed(const KernelContext& context, const Tensor& matrix) {
  constexpr int64_t kBand = 16;
  const int64_t rows = matrix.dim(0);
  const int64_t columns = matrix.dim(1);
  Tensor result = context.Scratch(DType::kFloat32, {columns, rows});
  const auto* from = matrix.data<float>();
  auto* to = result.data<float>();
  for (int64_t first = 0; first < rows; first += kBand) {
    for (int64_t j = 0; j < columns; ++j) {
      for (int64_t i = first; i < std::min(rows, first + kBand); ++i) to[j * rows + i] = from[i * columns + j];
    }
  }
  return result;
}

class MatMul : public FinalKernel {
 public:
  explicit MatMul(const NodeView& node)
      : spec_(MatMulSpec::Parse(node)), weights_(node, spec_.transpose_b), finisher_(node) {}

  void Run(KernelContext& context) override {
    const Tensor& input = context.input(0);
    if (output_shape_.rank() == 0 || input.shape() != input_shape_) {
      output_shape_ = spec_.Dims(input.shape(), weights_.raw().shape()).output;
      input_shape_ = input.shape();
    }
    const Finish finish = finisher_.Begin(context, output_shape_, Finisher::Residual::kOverwritten);
    spec_.transpose_a ? Apply(Transposed(context, input), context.output(0), finish)
                      : Apply(input, context.output(0), finish);
    finisher_.Complete(context);
  }

 private:
  void Apply(const Tensor& a, Tensor& c, const Finish& finish) {
    const PackedMatrix b = weights_.Get();
    MultiplyInParallel(c.size() / b.n, a.data<float>(), b.k, b, c.data<float>(), b.n, finish);
  }

  MatMulSpec spec_;
  MatrixWeights weights_;
  Finisher finisher_;
  Shape input_shape_;
  Shape output_shape_;
};

Prepared Make(const NodeView& node) {
  if (const char* reason = UnfitWeights(node, 2)) return Decline("{}", reason);
  return std::make_unique<MatMul>(node);
}

}  // namespace

void RegisterMatMul(KernelTable& kernels) {
  kernels.Add("MatMul", Make, Traits("packed"));
  kernels.Add(FusedOp("MatMul"), Make, Traits("packed"));
}

}  // namespace tfmini::tuned
