#include "kernels/mkl/cuts.h"
#include "kernels/mkl/register.h"
#include "kernels/mkl/weighted_kernel.h"
#include "registry/ops/matmul_spec.h"

namespace tfmini {
namespace mkl {
namespace {

// Below this many multiplications, a call into oneDNN costs more than the work.
constexpr int64_t kFewestProducts = 8192;

// A cut of the columns falls between cache lines.
constexpr int64_t kColumnsPerUnit = 16;

// The part of a stack of matrices that one piece reads or writes.
struct Matrices {
  // `box` is that of the product, but for its last two axes, which are the rows and columns of these matrices.
  Matrices(const Shape& batch, int64_t rows, int64_t columns, bool transposed, const Box& box) {
    const int rank = batch.rank();
    Shape strides = RowMajorStrides(Concatenated(batch, transposed ? Shape{columns, rows} : Shape{rows, columns}));
    if (transposed) std::swap(strides[rank], strides[rank + 1]);
    Dims dims;
    for (int axis = 0; axis < rank + 2; ++axis) {
      const bool broadcasts = axis < rank && batch[axis] == 1;
      dims.push_back(broadcasts ? 1 : box.size[axis]);
      offset += broadcasts ? 0 : box.begin[axis] * strides[axis];
    }
    layout = Strided(dims, {strides.begin(), strides.end()});
  }

  Layout layout;
  int64_t offset = 0;
};

Box WithWholeAxis(Box box, int axis, int64_t size) {
  box.begin[axis] = 0;
  box.size[axis] = size;
  return box;
}

// Each piece reads all of one factor, so the cut goes through the larger one.
std::vector<Box> CutProduct(const MatMulDims& dims, double cycles) {
  const bool by_rows = dims.m >= dims.n;
  const int rank = dims.batch.rank();
  std::vector<Box> boxes =
      CutIntoBoxes(Concatenated(dims.batch, {by_rows ? dims.m : CeilDiv(dims.n, kColumnsPerUnit)}), cycles);
  for (Box& box : boxes) {
    if (!by_rows) {
      box.begin[rank] *= kColumnsPerUnit;
      box.size[rank] = std::min(box.size[rank] * kColumnsPerUnit, dims.n - box.begin[rank]);
    }
    const int whole = by_rows ? rank + 1 : rank;
    box = {WithAxisInserted(box.begin, whole, 0), WithAxisInserted(box.size, whole, by_rows ? dims.n : dims.m)};
  }
  return boxes;
}

class MatMul : public WeightedKernel {
 public:
  explicit MatMul(const NodeView& node) : WeightedKernel(node, 0), spec_(MatMulSpec::Parse(node)) {}

 private:
  void Build(const KernelContext& context, WeightedSetup& setup) override {
    const MatMulDims dims = spec_.Dims(context.input(0).shape(), context.input(1).shape());
    setup.output = dims.output;
    const int64_t outputs = dims.output.num_elements();
    // Few rows are bound by reading the weights, as if there were more.
    const double cycles = kCyclesPerProduct * outputs * dims.k * std::max(3.0 / dims.m, 1.0);
    if (outputs > kMostElements || dims.output.rank() > DNNL_MAX_NDIMS) {
      setup.declined = "the output is too large";
    } else if (outputs * dims.k < kFewestProducts) {
      setup.declined = "the product is too small to pay for the call";
    } else if (has_constant_weights() && context.input(1).size() == dims.k * dims.n && !spec_.transpose_a) {
      for (const Box& rows : CutIntoBoxes({outputs / dims.n}, cycles)) BuildPacked(rows, dims, setup);
    } else {
      for (const Box& box : CutProduct(dims, cycles)) BuildGeneral(box, dims, setup);
    }
  }

  // As a 1x1 convolution, because that primitive keeps its weights packed on every processor; matmul and inner product
  // pack them anew in each call unless there is AVX-512.
  void BuildPacked(const Box& rows, const MatMulDims& dims, WeightedSetup& setup) const {
    const Layout source = ChannelsLast({1, 1, rows.size[0], dims.k});
    const Layout destination = ChannelsLast({1, 1, rows.size[0], dims.n});
    const Dims filter = {dims.n, dims.k, 1, 1};
    const Layout bias = TakeBias({dims.n}, setup);
    const auto descriptor = Describe<dnnl::convolution_forward>(
        dnnl::prop_kind::forward_inference, dnnl::algorithm::convolution_direct, source, AnyLayout(filter), bias,
        destination, Dims{1, 1}, Dims{0, 0}, Dims{0, 0});
    AddPiece(descriptor, {.source = rows.begin[0] * dims.k, .destination = rows.begin[0] * dims.n}, setup);
    const int64_t all = dims.k * dims.n;
    PackWeights(Strided(filter, spec_.transpose_b ? Dims{dims.k, 1, all, all} : Dims{1, dims.n, all, all}),
                descriptor.weights_desc(), setup);
  }

  void BuildGeneral(const Box& box, const MatMulDims& dims, WeightedSetup& setup) const {
    const int rows = dims.batch.rank();
    const int columns = rows + 1;
    const Matrices a(dims.a_batch, dims.m, dims.k, spec_.transpose_a, WithWholeAxis(box, columns, dims.k));
    const Matrices b(dims.b_batch, dims.k, dims.n, spec_.transpose_b, WithWholeAxis(box, rows, dims.k));
    const Matrices c(dims.batch, dims.m, dims.n, false, box);
    const Layout bias = TakeBias({1, box.size[columns]}, setup);
    AddPiece(Describe<dnnl::matmul>(a.layout, b.layout, bias, c.layout),
             {a.offset, b.offset, c.offset, box.begin[columns]}, setup);
  }

  MatMulSpec spec_;
};

}  // namespace
}  // namespace mkl

void RegisterMklMatMul(KernelTable& kernels) {
  for (const std::string_view op : {"MatMul", "BatchMatMulV2"}) {
    kernels.Add<mkl::MatMul>(op, mkl::Traits("matmul"));
  }
}

}  // namespace tfmini
