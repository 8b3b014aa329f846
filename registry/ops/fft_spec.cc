#include "registry/ops/fft_spec.h"

#include <algorithm>

#include "ir/op_info.h"
#include "registry/ops/ids.h"

namespace tfmini {

FftSpec::FftSpec(const NodeView& node)
    : inverse_(node.op.IsAnyOf(
          {op::kIFFT, op::kIFFT2D, op::kIFFT3D, op::kIFFTND, op::kIRFFT, op::kIRFFT2D, op::kIRFFT3D, op::kIRFFTND})),
      real_(node.attrs.Has("Treal")),
      rank_(node.op->spatial_rank),
      complex_type_(node.attrs.Type("Tcomplex")),
      real_type_(complex_type_ == DType::kComplex64 ? DType::kFloat32 : DType::kFloat64) {
  if (real_ && node.attrs.Type("Treal") != real_type_) {
    Fail("Treal is {}, but Tcomplex = {} needs {}", node.attrs.Type("Treal"), complex_type_, real_type_);
  }
}

FftSpec::Passes FftSpec::Resolve(const KernelContext& context) const {
  Passes passes = {.axes = Axes(context), .result = context.input(0).shape()};
  passes.lengths = Lengths(context, passes.axes);
  for (int turn = 0; turn < passes.size(); ++turn) {
    const Pass pass = PassAt(passes, turn);
    passes.result[pass.axis] = pass.size;
  }
  return passes;
}

// The real axis comes first one way, and last the other.
FftSpec::Pass FftSpec::PassAt(const Passes& passes, int turn) const {
  const int i = inverse_ ? turn : passes.size() - 1 - turn;
  const int64_t length = passes.lengths[i];
  const Transform transform = TransformOf(i + 1 == passes.size());
  return {static_cast<int>(passes.axes[i]), length, transform,
          transform == Transform::kForwardReal && length > 0 ? length / 2 + 1 : length,
          transform == Transform::kInverseReal ? real_type_ : complex_type_};
}

Transform FftSpec::TransformOf(bool is_last_axis) const {
  if (real_ && is_last_axis) return inverse_ ? Transform::kInverseReal : Transform::kForwardReal;
  return inverse_ ? Transform::kInverse : Transform::kForward;
}

Shape FftSpec::Axes(const KernelContext& context) const {
  const Tensor& x = context.input(0);
  Shape axes;
  if (rank_ > 0) {
    RequireMinRank(x, rank_, "input");
    for (int axis = x.rank() - rank_; axis < x.rank(); ++axis) axes.push_back(axis);
    return axes;
  }
  for (const int64_t given : ShapeFromTensor(context.input(2), "axes")) {
    const int axis = NormalizeAxis(given, x.rank());
    if (std::find(axes.begin(), axes.end(), axis) != axes.end()) Fail("axes holds axis {} twice", axis);
    axes.push_back(axis);
  }
  if (axes.rank() == 0) Fail("axes is empty");
  return axes;
}

Shape FftSpec::Lengths(const KernelContext& context, const Shape& axes) const {
  const Tensor& x = context.input(0);
  Shape lengths;
  if (context.num_inputs() == 1) {
    for (const int64_t axis : axes) lengths.push_back(x.dim(axis));
    return lengths;
  }
  const Tensor& given = context.input(1);
  if (given.shape() != Shape{axes.rank()})
    Fail("fft_length must have shape [{}], but has {}", axes.rank(), given.shape());
  lengths = ShapeFromTensor(given, "fft_length");
  for (int i = 0; i < axes.rank(); ++i) {
    if (lengths[i] < 0) Fail("fft_length[{}] is {}, but must not be negative", i, lengths[i]);
    const int64_t needed =
        TransformOf(i + 1 == axes.rank()) == Transform::kInverseReal ? lengths[i] / 2 + 1 : lengths[i];
    // The forms of fixed rank cut their input, but never pad it.
    if (rank_ > 0 && x.dim(axes[i]) != 0 && x.dim(axes[i]) < needed) {
      Fail("fft_length[{}] = {} needs {} values in axis {}, but the input has shape {}", i, lengths[i], needed, axes[i],
           x.shape());
    }
  }
  return lengths;
}

}  // namespace tfmini
