// A convolution or a matmul with the nodes before it; see registry/ops/prologue.h.
#include "registry/ops/prologue.h"

#include "core/shapes.h"
#include "ir/body.h"
#include "kernels/cpu/tuned/register.h"
#include "kernels/cpu/tuned/source.h"
#include "registry/dispatch/node_view.h"
#include "registry/ops/ids.h"

namespace tfmini::tuned {
namespace {

class WithPrologue : public Kernel {
 public:
  explicit WithPrologue(const NodeView& node) : prologue_(*node.As<Prologue>()), parts_(prologue_.parts) {
    const Node& product = node.body->nodes.back();
    product_ = (product.op == op::kMatMul ? MakeMatMul : MakeConvolution)(ViewOfPart(node, product));
    second_part_ = static_cast<int>(product.inputs.size());
  }

  const char* Prepare(const KernelContext& context) override {
    constexpr const char* kMisfit = "the inputs are empty, or their shapes do not fit";
    shape_ = context.input(0).shape();
    if (shape_.rank() != prologue_.rank || context.input(0).size() == 0) return kMisfit;
    int64_t& channels = shape_.end()[-1];
    channels = 0;
    for (int i = 0; i < prologue_.parts; ++i) {
      const Tensor& part = context.input(i == 0 ? 0 : second_part_ + i - 1);
      if (part.rank() != shape_.rank() || !std::equal(shape_.begin(), shape_.end() - 1, part.shape().begin()))
        return kMisfit;
      parts_[i] = {part.data<float>(), part.dim(part.rank() - 1)};
      channels += parts_[i].channels;
    }
    if (channels != prologue_.channels) return kMisfit;
    if (!prologue_.has_gate) return nullptr;
    Shape each = FilledShape(shape_.rank(), 1);
    each.end()[-1] = channels;
    if (Gate(context).size() != channels) each[0] = shape_[0];
    return Gate(context).shape() == each ? nullptr : kMisfit;
  }

  void Run(KernelContext& context) override {
    Source source = {shape_, parts_, &prologue_};
    if (prologue_.has_gate) {
      source.gate = Gate(context).data<float>();
      source.gate_pixels = shape_.num_elements() / Gate(context).size();
    }
    product_->RunOn(context, source);
  }

  std::string Detail() const override { return product_->Detail(); }

 private:
  const Tensor& Gate(const KernelContext& context) const { return context.input(second_part_ + prologue_.parts - 1); }

  Prologue prologue_;
  std::unique_ptr<ProductKernel> product_;
  int second_part_;  // The number of its input.

  // Of the last inputs.
  Shape shape_;
  std::vector<Source::Part> parts_;
};

}  // namespace

void RegisterPrologue(KernelTable& kernels) { kernels.Add<WithPrologue>("_Prologue", Traits("packed")); }

}  // namespace tfmini::tuned
