#pragma once

#include "kernels/cpu/sparse/rows.h"
#include "registry/dispatch/kernel_choice.h"

namespace tfmini {

// Runs a dense op on values of one type, inside a sparse kernel. Its indices are int64.
class DenseOp {
 public:
  DenseOp(const NodeView& node, OpId op, DType dtype, std::vector<DType> input_types)
      : kernel_(NestedKernel(node, op,
                             {{"T", Attr::Type(dtype)},
                              {"Tindices", Attr::Type(DType::kInt64)},
                              {"Tnumsegments", Attr::Type(DType::kInt64)},
                              {"bad_indices_policy", Attr::String("")}},
                             std::move(input_types), {dtype})) {}

  // On the node's type T.
  static DenseOp Binary(const NodeView& node, OpId op) {
    const DType dtype = node.attrs.Type("T");
    return {node, op, dtype, {dtype, dtype}};
  }
  // One of the UnsortedSegment ops.
  static DenseOp Segments(const NodeView& node, OpId op, DType dtype) {
    return {node, op, dtype, {dtype, DType::kInt64, DType::kInt64}};
  }

  Tensor operator()(const KernelContext& context, std::vector<Tensor> inputs) {
    return std::move(kernel_.RunNested(context, std::move(inputs))[0]);
  }

  // Values whose segment is kAbsent are left out.
  Tensor BySegment(const KernelContext& context, const Tensor& values, const Integers& segments, int64_t count) {
    return (*this)(context, {values, Tensor::From({std::ssize(segments)}, segments), Tensor::Scalar(count)});
  }

 private:
  KernelChoice kernel_;
};

}  // namespace tfmini
