// MatMul with constant weights.
#include "kernels/cpu/array/strided_copy.h"
#include "kernels/cpu/tuned/finisher.h"
#include "kernels/cpu/tuned/register.h"
#include "kernels/cpu/tuned/source.h"
#include "kernels/cpu/tuned/weights.h"
#include "registry/ops/matmul_spec.h"

namespace tfmini::tuned {
namespace {

class MatMul : public ProductKernel {
 public:
  explicit MatMul(const NodeView& node)
      : spec_(MatMulSpec::Parse(node)), weights_(node, spec_.transpose_b), finisher_(node) {}

  void RunOn(KernelContext& context, const Source& source) override {
    if (output_shape_.rank() == 0 || source.shape != input_shape_) {
      output_shape_ = spec_.Dims(source.shape, weights_.raw().shape()).output;
      input_shape_ = source.shape;
    }
    const Finish finish = finisher_.Begin(context, output_shape_, Finisher::Residual::kOverwritten);
    const PackedMatrix b = weights_.Get();
    const int64_t rows = context.output(0).size() / b.n;
    auto* const c = context.output(0).data<float>();
    if (spec_.transpose_a) {
      const Tensor a = Transposed(context.input(0), {1, 0}, context.arena());
      MultiplyInParallel(rows, a.data<float>(), b.k, b, c, b.n, finish);
    } else {
      source.Multiply(rows, b, c, finish);
    }
    finisher_.Complete(context);
  }

  std::string Detail() const override { return weights_.Described("", weights_.type()); }

 private:
  MatMulSpec spec_;
  MatrixWeights weights_;
  Finisher finisher_;
  Shape input_shape_;
  Shape output_shape_;
};

Prepared Make(const NodeView& node) {
  if (const char* reason = UnfitWeights(node, 2)) return Decline("{}", reason);
  return MakeMatMul(node);
}

}  // namespace

std::unique_ptr<ProductKernel> MakeMatMul(const NodeView& node) { return std::make_unique<MatMul>(node); }

void RegisterMatMul(KernelTable& kernels) { kernels.Add("MatMul", Make, Traits("packed")); }

}  // namespace tfmini::tuned
