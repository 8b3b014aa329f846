// MatMul, with or without an epilogue, and the batched forms.
#include <array>

#include "core/lru_cache.h"
#include "kernels/gpu/cublas/gemm.h"
#include "kernels/gpu/device/stream.h"
#include "kernels/gpu/device_epilogue.h"
#include "kernels/gpu/weights.h"
#include "registry/ops/matmul_spec.h"

namespace tfmini::gpu {
namespace {

constexpr size_t kMostPlans = 16;

class MatMul : public Kernel {
 public:
  explicit MatMul(const NodeView& node) : spec_(MatMulSpec::Parse(node)), epilogue_(node), b_(node) {}

  const char* Prepare(const KernelContext& context) override {
    dims_ = spec_.Dims(context.input(0).shape(), context.input(1).shape());
    const bool fits = FitsInt(context.input(0).shape()) && FitsInt(context.input(1).shape()) && FitsInt(dims_.output);
    return fits ? nullptr : "a tensor is too large for cuBLAS";
  }

  void Run(KernelContext& context) override {
    Tensor result = context.Scratch(context.output_type(0), dims_.output);
    fused_ = false;
    if (result.size() == 0 || dims_.k == 0) {
      context.stream()->Zero(result.raw_data(), result.byte_size());
    } else {
      fused_ = MultiplyAndAdd(context, result);
      if (!fused_) Multiply(context, result);
    }
    context.SetOutput(
        0, fused_ ? epilogue_.Activate(context, std::move(result)) : epilogue_.Apply(context, std::move(result)));
  }

  std::string Detail() const override { return fused_ ? "fused" : ""; }

 private:
  GemmSizes Sizes() const { return {dims_.m, dims_.n, dims_.k, spec_.transpose_a, spec_.transpose_b}; }

  // cuBLAS takes one step from matrix to matrix, so an operand that repeats along only some axes is written out.
  Tensor Operand(const KernelContext& context, const Tensor& input) const {
    const Shape matrix = SubShape(input.shape(), input.rank() - 2, input.rank());
    if (spec_.any_rank || input.size() == matrix.num_elements()) return input;
    return Broadcast(context, input, Concatenated(dims_.batch, matrix));
  }

  void Multiply(const KernelContext& context, Tensor& result) {
    GemmSizes sizes = Sizes();
    const Tensor b = Operand(context, b_.OnCard(context));
    // Matrices that all meet the same b are the rows of one.
    if (b.size() == sizes.k * sizes.n && !sizes.transpose_a) sizes.m = result.size() / sizes.n;
    Gemm(context, sizes, Operand(context, context.input(0)), b, result);
  }

  // Returns false, having done nothing, unless cuBLASLt can add the bias and the residual as it goes.
  bool MultiplyAndAdd(const KernelContext& context, Tensor& result) {
    if (epilogue_.bias() < 0 || dims_.n == 1 || dims_.k == 1) return false;
    if (!epilogue_.HasPlainSums(context, dims_.output)) return false;
    BiasedGemm& plan = plans_.Get(
        {dims_.m, dims_.n, dims_.k}, [&] { return BiasedGemm(context, Sizes()); },
        [&] { CudaStream::Of(context).OutdateRecordings(); });
    if (!plan.is_possible()) return false;
    const Tensor residual = epilogue_.residual() >= 0 ? AlignedInput(context, epilogue_.residual()) : Tensor();
    plan.Run(context, AlignedInput(context, 0), Aligned(context, b_.OnCard(context)),
             AlignedInput(context, epilogue_.bias()), residual, result);
    return true;
  }

  MatMulSpec spec_;
  DeviceEpilogue epilogue_;
  Weights b_;
  LruCache<std::array<int64_t, 3>, BiasedGemm> plans_{kMostPlans};
  MatMulDims dims_;  // Of the last inputs.
  bool fused_ = false;
};

}  // namespace

Prepared MakeCublasMatMul(const NodeView& node) {
  const DType dtype = node.output_types[0];
  if (node.input_types[0] != dtype || node.input_types[1] != dtype) return Decline("the types are mixed");
  return std::make_unique<MatMul>(node);
}

void RegisterCublasKernels(KernelTable& kernels) {
  KernelTraits traits = Traits("cublas matmul", kLibraryTypes);
  traits.packed_inputs = 1 << Weights::kInput;
  traits.takes_epilogue = true;
  kernels.Add("MatMul", MakeCublasMatMul, traits);
  kernels.Add("BatchMatMulV2", MakeCublasMatMul, traits);
  traits.type_attr = "Tout";
  kernels.Add("BatchMatMulV3", MakeCublasMatMul, traits);
}

}  // namespace tfmini::gpu
