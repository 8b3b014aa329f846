// A dense layer or a pointwise convolution of a narrow node, where cuBLASLt can do all of it in one launch.
#include <cmath>

#include "core/lru_cache.h"
#include "kernels/gpu/cublas/gemm.h"
#include "kernels/gpu/device/stream.h"
#include "kernels/gpu/device_epilogue.h"
#include "kernels/gpu/weights.h"
#include "registry/ops/ids.h"

namespace tfmini::gpu {
namespace {

constexpr size_t kMostPlans = 16;

bool IsGelu(Activation activation) { return activation == Activation::kGeluErf || activation == Activation::kGeluTanh; }

class HalfProduct : public Kernel {
 public:
  HalfProduct(const NodeView& node, bool transposed) : epilogue_(node), weights_(node) {
    const Shape& shape = weights_.constant().shape();
    sizes_ = {
        .n = shape.end()[transposed ? -2 : -1], .k = shape.end()[transposed ? -1 : -2], .transpose_b = transposed};
    bias_ = epilogue_.bias() >= 0 ? *node.constants[epilogue_.bias()] : Tensor(DType::kFloat32, {sizes_.n});
    if (node.op == op::kConv2D || !IsAnyRank(node)) rank_ = shape.rank();
  }

  const char* Prepare(const KernelContext& context) override {
    shape_ = context.input(0).shape();
    if (shape_.rank() != rank_.value_or(std::max(shape_.rank(), 2)) || shape_.end()[-1] != sizes_.k ||
        shape_.num_elements() == 0) {
      return "the input is empty, or does not fit the weights";
    }
    shape_.end()[-1] = sizes_.n;
    if (!FitsInt(shape_) || !FitsInt(context.input(0).shape())) return "a tensor is too large for cuBLAS";
    if (!epilogue_.HasPlainSums(context, shape_)) return "the residual broadcasts";
    if (!are_in_range_) are_in_range_ = IsInRange(weights_.constant(), context) && IsInRange(bias_, context);
    if (!*are_in_range_) return "a weight is not finite at this precision";
    sizes_.m = shape_.num_elements() / sizes_.n;
    plan_ = &plans_.Get(
        sizes_.m, [&] { return BiasedGemm(context, sizes_, IsGelu(epilogue_.activation())); },
        [&] { CudaStream::Of(context).OutdateRecordings(); });
    return plan_->is_possible() ? nullptr : "cuBLASLt has no kernel for it";
  }

  void Run(KernelContext& context) override {
    const DType half = context.output_type(0);
    const auto upload = [&](const Tensor& constant) {
      return CopyToDevice(constant.As(half), context.stream()->device());
    };
    if (!bias_.on_device()) bias_ = upload(bias_);
    const Tensor& weights = weights_.Packed(
        context, [half] { return fmt::format("{} weights", half); }, upload);
    const Tensor residual = epilogue_.residual() >= 0 ? AlignedInput(context, epilogue_.residual()) : Tensor();
    plan_->Run(context, AlignedInput(context, 0), weights, bias_, residual, context.Allocate(0, shape_));
  }

 private:
  static bool IsInRange(const Tensor& values, const KernelContext& context) {
    const float largest = context.output_type(0) == DType::kFloat16 ? 65504 : 3.38e38F;
    return std::all_of(FloatsOf(values), FloatsOf(values) + values.size(),
                       [largest](float x) { return std::abs(x) <= largest; });
  }

  DeviceEpilogue epilogue_;
  Weights weights_;
  Tensor bias_;  // On the device from the first run on.
  std::optional<int> rank_;
  std::optional<bool> are_in_range_;
  LruCache<int64_t, BiasedGemm> plans_{kMostPlans};

  // For the last inputs.
  GemmSizes sizes_{};
  Shape shape_;
  BiasedGemm* plan_ = nullptr;
};

}  // namespace

Prepared MakeCublasHalfProduct(const NodeView& node) {
  const Epilogue epilogue = EpilogueOf(node);
  const DType half = node.output_types[0];
  if (!IsHalf(half) || node.input_types[0] != half ||
      (epilogue.residual >= 0 && node.input_types[epilogue.residual] != half)) {
    return Decline("a tensor is not narrow");
  }
  // Its Relu may turn a NaN into 0.
  if (epilogue.kind() != Activation::kNone && !IsGelu(epilogue.kind())) return Decline("it has no such activation");
  const Tensor* weights = node.constants[Weights::kInput];
  const bool is_matmul = node.op == op::kMatMul;
  if (weights == nullptr || weights->rank() != (is_matmul ? 2 : 4) || weights->size() == 0)
    return Decline("the weights are no constant matrix");
  if (is_matmul ? node.attrs.Bool("transpose_a")
                : weights->dim(0) * weights->dim(1) != 1 || node.attrs.Ints("strides") != std::vector<int64_t>(4, 1) ||
                      node.attrs.String("padding") == "EXPLICIT") {
    return Decline("it is not pointwise");
  }
  return std::make_unique<HalfProduct>(node, is_matmul && node.attrs.Bool("transpose_b"));
}

void RegisterCublasHalfProduct(KernelTable& kernels) {
  KernelTraits traits = Traits("cublas halves", {DType::kFloat32});
  traits.packed_inputs = 1 << Weights::kInput;
  traits.takes_epilogue = traits.takes_halves = true;
  for (const char* op : {"MatMul", "Conv2D"}) kernels.Add(op, MakeCublasHalfProduct, traits);
}

}  // namespace tfmini::gpu
