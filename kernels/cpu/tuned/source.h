#pragma once

#include <span>

#include "kernels/cpu/tuned/packed_product.h"
#include "kernels/cpu/tuned/pieces.h"
#include "registry/dispatch/final_kernel.h"
#include "registry/ops/prologue.h"

namespace tfmini::tuned {

// The input of a convolution or a matmul, with a row of channels for each pixel. It may exist only as its recipe.
struct Source {
  struct Part {
    const float* data;
    int64_t channels;
  };

  // Whether it is its parts side by side.
  bool is_concat() const {
    return prologue == nullptr || (prologue->gain.empty() && prologue->activation == Activation::kNone);
  }
  // Whether it is its only part.
  bool is_plain() const { return parts.size() == 1 && is_concat(); }

  void Read(Span pixels, Span channels, float* to, int64_t stride) const;
  // All of it in one piece. If that has to be made, `holder` keeps it.
  const float* Whole(const KernelContext& context, Tensor& holder) const;
  // c = finish(this * b), on several threads where that pays.
  void Multiply(int64_t pixels, PackedMatrix b, float* c, const Finish& finish) const;

  const Shape& shape;
  std::span<const Part> parts;
  const Prologue* prologue = nullptr;
  const float* gate = nullptr;  // One row for each `gate_pixels`.
  int64_t gate_pixels = 0;
};

// The kernel of a node that may be part of a _Prologue.
class ProductKernel : public FinalKernel {
 public:
  void Run(KernelContext& context) final {
    const Tensor& input = context.input(0);
    const Source::Part part = {input.data<float>(), input.rank() > 0 ? input.dim(input.rank() - 1) : 0};
    RunOn(context, {input.shape(), {&part, 1}});
  }

  // `source` takes the place of input 0.
  virtual void RunOn(KernelContext& context, const Source& source) = 0;
};

std::unique_ptr<ProductKernel> MakeConvolution(const NodeView& node);
std::unique_ptr<ProductKernel> MakeMatMul(const NodeView& node);

}  // namespace tfmini::tuned
