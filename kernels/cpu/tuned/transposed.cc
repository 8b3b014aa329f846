// Transposed convolutions with a constant filter.
#include <optional>

#include "kernels/cpu/tuned/column_sums.h"
#include "kernels/cpu/tuned/finisher.h"
#include "kernels/cpu/tuned/register.h"

namespace tfmini::tuned {
namespace {

class TransposedConvolution : public Kernel {
 public:
  explicit TransposedConvolution(const NodeView& node)
      : spec_(node.attrs, node.op->spatial_rank), weights_(node, false), finisher_(node) {}

  const char* Prepare(const KernelContext& context) override {
    const WindowGeometry geometry = spec_.Transposed(ShapeFromTensor(context.input(0), "input_sizes"),
                                                     weights_.raw().shape(), context.input(2).shape());
    if (geometry.groups != 1) return "there are groups";
    if (geometry.input_shape.num_elements() == 0 || context.input(2).size() == 0) return "a tensor is empty";
    for (const WindowAxis& axis : geometry.axes) {
      if (std::max(axis.pad_before, axis.pad_after) > axis.input + axis.filter) return "the padding is very wide";
    }
    if (!sums_ || geometry.input_shape != shape_) {
      sums_ = ColumnSums(geometry, /*transposed=*/true, weights_.raw(), weights_.type());
      shape_ = geometry.input_shape;
    }
    return nullptr;
  }

  void Run(KernelContext& context) override {
    const Finish finish = finisher_.Begin(context, shape_, Finisher::Residual::kLeft);
    if (sums_) sums_->Run(context, context.input(2).data<float>(), context.output(0).data<float>(), finish);
    finisher_.Complete(context);
  }

  std::string Detail() const override { return weights_.Described("by columns", weights_.type()); }

 private:
  WindowSpec spec_;
  MatrixWeights weights_;
  Finisher finisher_;

  // For the last shapes.
  Shape shape_;
  std::optional<ColumnSums> sums_;
};

Prepared Make(const NodeView& node) {
  if (const char* reason = UnfitWeights(node, node.op->spatial_rank + 2)) return Decline("{}", reason);
  return std::make_unique<TransposedConvolution>(node);
}

}  // namespace

void RegisterTransposedConvolution(KernelTable& kernels) {
  for (const char* op : {"Conv2DBackpropInput", "Conv3DBackpropInputV2"}) kernels.Add(op, Make, Traits("packed"));
}

}  // namespace tfmini::tuned
