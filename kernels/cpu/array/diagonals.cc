// Ops that read, write and keep the diagonals of matrices.
#include <algorithm>

#include "kernels/cpu/array/cell_copy.h"
#include "kernels/cpu/array/register.h"
#include "kernels/cpu/array/shape.h"
#include "kernels/cpu/array/strided_copy.h"

namespace tfmini {
namespace {

void Diag(KernelContext& context) {
  const Tensor& input = context.input(0);
  RequireMinRank(input, 1, "the diagonal");
  Tensor& output = context.Allocate(0, Concatenated(input.shape(), input.shape()));
  ZeroElements(output);
  StridedCopy({input.size()}, input, {0, {1}}, output, {0, {input.size() + 1}});
}

void DiagPart(KernelContext& context) {
  const Tensor& input = context.input(0);
  const Shape half = SubShape(input.shape(), 0, input.rank() / 2);
  if (input.shape() != Concatenated(half, half)) Fail("the two halves of shape {} must be equal", input.shape());
  Tensor& output = context.Allocate(0, half);
  StridedCopy({output.size()}, input, {0, {output.size() + 1}}, output, {0, {1}});
}

// Diagonals by their distance above the main one, from `lower` to `upper`.
struct Band {
  // From the input `k`, which the first versions of the ops lack.
  Band(const KernelContext& context, int k_input) {
    if (k_input >= context.num_inputs()) return;
    const Tensor& k = context.input(k_input);
    if (k.rank() > 1 || k.size() < 1 || k.size() > 2)
      Fail("k must hold one or two numbers, but has shape {}", k.shape());
    lower = IntAt(k, 0);
    upper = IntAt(k, k.size() - 1);
    if (lower > upper) Fail("the first diagonal, {}, lies above the last, {}", lower, upper);
  }

  int64_t count() const { return upper - lower + 1; }

  // The shape that holds these diagonals of the matrices. Throws Error if they lie outside them.
  Shape PackedShape(const Shape& matrices) const {
    if (matrices.rank() < 2) Fail("expected matrices, found shape {}", matrices);
    const int64_t rows = matrices[matrices.rank() - 2];
    const int64_t columns = matrices[matrices.rank() - 1];
    for (const int64_t k : {lower, upper}) {
      if (k != 0 && (k <= -rows || k >= columns)) Fail("diagonal {} lies outside matrices of shape {}", k, matrices);
    }
    Shape shape = SubShape(matrices, 0, matrices.rank() - 2);
    if (count() > 1) shape.push_back(count());
    shape.push_back(std::min(rows + std::min<int64_t>(upper, 0), columns - std::max<int64_t>(lower, 0)));
    return shape;
  }

  int64_t lower = 0;
  int64_t upper = 0;
};

class DiagonalKernel : public Kernel {
 public:
  explicit DiagonalKernel(const NodeView& node) {
    if (!node.attrs.Has("align")) return;
    const int align = node.attrs.Choice("align", {"LEFT_LEFT", "LEFT_RIGHT", "RIGHT_LEFT", "RIGHT_RIGHT"});
    upper_at_right_ = align >= 2;
    lower_at_right_ = align % 2 == 1;
  }

 protected:
  enum class Direction : uint8_t { kPack, kUnpack };

  // Copies the band between matrices and their packed diagonals, whose shapes the caller has checked.
  void CopyBand(const Band& band, Direction direction, const Tensor& from, Tensor& to) const {
    const bool packs = direction == Direction::kPack;
    const Tensor& matrices = packs ? from : to;
    const Tensor& packed = packs ? to : from;
    if (packed.size() == 0) return;
    const int64_t rows = matrices.dim(matrices.rank() - 2);
    const int64_t columns = matrices.dim(matrices.rank() - 1);
    const int64_t longest = packed.dim(packed.rank() - 1);
    const int64_t batch = DimProduct(matrices.shape(), 0, matrices.rank() - 2);
    for (int64_t k = band.lower; k <= band.upper; ++k) {
      const int64_t row = std::max<int64_t>(-k, 0);
      const int64_t column = std::max<int64_t>(k, 0);
      const int64_t length = std::min(rows - row, columns - column);
      if (length <= 0) continue;
      const bool at_right = (k < 0 || upper_at_right_) && (k > 0 || lower_at_right_);
      const StridedLayout in_matrices = {row * columns + column, {rows * columns, columns + 1}};
      const StridedLayout in_packed = {(band.upper - k) * longest + (at_right ? longest - length : 0),
                                       {band.count() * longest, 1}};
      StridedCopy({batch, length}, from, packs ? in_matrices : in_packed, to, packs ? in_packed : in_matrices);
    }
  }

  // Output 0, filled with the last input where the op's version has a padding value.
  static Tensor& AllocatePadded(KernelContext& context, const Shape& shape) {
    Tensor& output = context.Allocate(0, shape);
    if (context.num_inputs() == 1) {
      ZeroElements(output);
    } else {
      const Tensor& padding = context.input(context.num_inputs() - 1);
      RequireRank(padding, 0, "padding_value");
      FillElements(padding, 0, output, 0, output.size());
    }
    return output;
  }

 private:
  bool upper_at_right_ = false;
  bool lower_at_right_ = false;
};

class MatrixDiagPart : public DiagonalKernel {
 public:
  using DiagonalKernel::DiagonalKernel;

  void Run(KernelContext& context) override {
    const Band band(context, 1);
    CopyBand(band, Direction::kPack, context.input(0),
             AllocatePadded(context, band.PackedShape(context.input(0).shape())));
  }
};

class MatrixSetDiag : public DiagonalKernel {
 public:
  using DiagonalKernel::DiagonalKernel;

  void Run(KernelContext& context) override {
    const Band band(context, 2);
    RequireShape(context.input(1), band.PackedShape(context.input(0).shape()), "the diagonal");
    CopyBand(band, Direction::kUnpack, context.input(1),
             context.SetOutput(0, Writable(context.TakeInput(0), context.arena())));
  }
};

class MatrixDiag : public DiagonalKernel {
 public:
  using DiagonalKernel::DiagonalKernel;

  void Run(KernelContext& context) override {
    const Tensor& packed = context.input(0);
    const Band band(context, 1);
    const int packed_axes = band.count() > 1 ? 2 : 1;
    RequireMinRank(packed, packed_axes, "the diagonal");
    if (packed_axes == 2 && packed.dim(packed.rank() - 2) != band.count()) {
      Fail("shape {} does not hold the {} diagonals that k names", packed.shape(), band.count());
    }
    const Shape size = MatrixSize(context, band, packed.dim(packed.rank() - 1));
    const Shape shape = Concatenated(SubShape(packed.shape(), 0, packed.rank() - packed_axes), size);
    CopyBand(band, Direction::kUnpack, packed, AllocatePadded(context, shape));
  }

 private:
  static Shape MatrixSize(const KernelContext& context, const Band& band, int64_t longest) {
    const Shape least = {CheckedAdd(longest, std::max<int64_t>(-band.upper, 0)),
                         CheckedAdd(longest, std::max<int64_t>(band.lower, 0))};
    Shape size = {-1, -1};
    if (context.num_inputs() > 1)
      size = {ScalarInt(context.input(2), "num_rows"), ScalarInt(context.input(3), "num_cols")};
    if (size == Shape{-1, -1}) return FilledShape(2, std::max(least[0], least[1]));
    for (int axis = 0; axis < 2; ++axis) size[axis] = size[axis] == -1 ? least[axis] : size[axis];
    if (std::min(std::max<int64_t>(size[0], -1) - least[0], std::max<int64_t>(size[1], -1) - least[1]) != 0) {
      Fail("diagonals of length {} do not fit a matrix of {} by {}", longest, size[0], size[1]);
    }
    return size;
  }
};

void MatrixBandPart(KernelContext& context) {
  RequireMinRank(context.input(0), 2, "the input");
  const int64_t below = ScalarInt(context.input(1), "num_lower");
  const int64_t above = ScalarInt(context.input(2), "num_upper");
  Tensor& output = context.SetOutput(0, Writable(context.TakeInput(0), context.arena()));
  const int64_t rows = output.dim(output.rank() - 2);
  const int64_t columns = output.dim(output.rank() - 1);
  if (below > rows || above > columns) {
    Fail("num_lower {} and num_upper {} are too large for matrices of shape {}", below, above, output.shape());
  }
  for (int64_t first = 0, row = 0; first < output.size(); first += columns, row = (row + 1) % rows) {
    const int64_t begin = below < 0 ? 0 : std::clamp<int64_t>(row - below, 0, columns);
    const int64_t end = above < 0 ? columns : std::min(row + above + 1, columns);
    ZeroElements(output, first, begin);
    ZeroElements(output, first + end, columns - end);
  }
}

}  // namespace

void RegisterDiagonalKernels(KernelTable& kernels) {
  kernels.Add("Diag", Diag);
  kernels.Add("DiagPart", DiagPart);
  kernels.Add("MatrixBandPart", MatrixBandPart);
  for (const std::string version : {"", "V2", "V3"}) {
    kernels.Add<MatrixDiag>("MatrixDiag" + version);
    kernels.Add<MatrixDiagPart>("MatrixDiagPart" + version);
    kernels.Add<MatrixSetDiag>("MatrixSetDiag" + version);
  }
}

}  // namespace tfmini
