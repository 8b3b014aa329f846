// What the op _Diagonals gives where no attention takes it in.
#include "core/shapes.h"
#include "kernels/cpu/array/strided_copy.h"
#include "kernels/cpu/fused/register.h"
#include "registry/ops/strided_view.h"

namespace tfmini {
namespace {

void Diagonals(KernelContext& context) {
  Tensor& matrix = context.Allocate(0, ShapeFromTensor(context.input(1), "the shape"));
  if (matrix.size() == 0) return;
  const StridedView view = StridedView::Of(0, context.input(0).shape()).AsDiagonals(matrix.shape());
  StridedCopy(view.dims, context.input(0), {view.offset, view.strides}, matrix, {0, RowMajorStrides(view.dims)});
}

}  // namespace

void RegisterDiagonalMaskKernels(KernelTable& kernels) { kernels.Add("_Diagonals", Diagonals); }

}  // namespace tfmini
