// MatMul with constant weights.
#include "kernels/cpu/array/strided_copy.h"
#include "kernels/cpu/tuned/finisher.h"
#include "kernels/cpu/tuned/register.h"
#include "kernels/cpu/tuned/weights.h"
#include "registry/dispatch/final_kernel.h"
#include "registry/ops/matmul_spec.h"

namespace tfmini::tuned {
namespace {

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
    spec_.transpose_a ? Apply(Transposed(input, {1, 0}, context.arena()), context.output(0), finish)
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

void RegisterMatMul(KernelTable& kernels) { kernels.Add("MatMul", Make, Traits("packed")); }

}  // namespace tfmini::tuned
