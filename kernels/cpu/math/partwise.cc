// _Partwise splits a tensor, combines each part with scalars of its own, and joins the parts again.
// Its inputs are those of Split and then, for each of the attr's operators, an operand for each part.
// Operands that turn out not to be scalars broadcast, more slowly.
#include <algorithm>

#include "kernels/cpu/array/split.h"
#include "kernels/cpu/math/broadcast.h"
#include "kernels/cpu/math/register.h"
#include "registry/dispatch/kernel_choice.h"

namespace tfmini {
namespace {

BinaryRows RowsOfOperator(std::string_view op) {
  using enum SimdOperator;
  constexpr std::pair<std::string_view, SimdOperator> kOperators[] = {
      {"AddV2", kAdd}, {"Maximum", kMax}, {"Minimum", kMin}, {"Mul", kMul}, {"RealDiv", kDiv}, {"Sub", kSub}};
  for (const auto& [name, simd] : kOperators) {
    if (name == op) return SimdRows(simd);
  }
  Fail(ErrorCode::kInternal, "{} cannot be applied by parts", op);
}

class Partwise : public Kernel {
 public:
  explicit Partwise(const NodeView& node)
      : parts_(static_cast<int>((node.input_types.size() - kFirstScalar) / node.attrs.Strings("operators").size())),
        split_(NestedKernel(node, "Split", {}, {DType::kInt32, DType::kFloat32}, Floats(parts_))),
        concat_(NestedKernel(node, "ConcatV2", {}, Floats(parts_, {DType::kInt32}), Floats(1))) {
    for (const std::string& op : node.attrs.Strings("operators")) operators_.push_back(RowsOfOperator(op));
  }

  void Run(KernelContext& context) override {
    const auto is_scalar = [](const KernelContext::Input& input) { return input.tensor->rank() == 0; };
    std::ranges::all_of(context.inputs().subspan(kFirstScalar), is_scalar) ? RunOnWhole(context) : RunOnParts(context);
  }

 private:
  static constexpr int kFirstScalar = 2;

  static std::vector<DType> Floats(int count, std::vector<DType> followed_by = {}) {
    followed_by.insert(followed_by.begin(), count, DType::kFloat32);
    return followed_by;
  }

  void RunOnWhole(KernelContext& context) const {
    const Tensor* input = &context.input(1);
    const int axis = EqualSplitAxis(context.input(0), *input, parts_);
    Tensor& output = context.AllocateOrReuse(0, input->shape(), {1});
    if (output.size() == 0) return;
    const int64_t part_size = input->dim(axis) / parts_;
    Shape spread = FilledShape(input->rank() - axis, 1);
    spread[0] = input->dim(axis);
    Tensor operand = context.Scratch(DType::kFloat32, spread);
    int scalar = kFirstScalar;
    for (const BinaryRows& rows : operators_) {
      auto* next = operand.data<float>();
      for (int i = 0; i < parts_; ++i) next = std::fill_n(next, part_size, *context.input(scalar++).data<float>());
      ApplyBinary(rows, *input, operand, output);
      input = &output;
    }
  }

  void RunOnParts(KernelContext& context) {
    std::vector<Tensor> parts = split_.RunNested(context, {context.input(0), context.input(1)});
    int next = kFirstScalar;
    for (const BinaryRows& rows : operators_) {
      for (Tensor& part : parts) {
        const Tensor& operand = context.input(next++);
        Tensor result = context.Scratch(DType::kFloat32, BroadcastShapes(part.shape(), operand.shape()));
        ApplyBinary(rows, part, operand, result);
        part = std::move(result);
      }
    }
    parts.push_back(context.input(0));
    context.SetOutput(0, concat_.RunNested(context, std::move(parts))[0]);
  }

  int parts_;
  std::vector<BinaryRows> operators_;
  KernelChoice split_;
  KernelChoice concat_;
};

}  // namespace

void RegisterPartwiseKernels(KernelTable& kernels) { kernels.Add<Partwise>("_Partwise"); }

}  // namespace tfmini
