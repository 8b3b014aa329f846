#include "kernels/mkl/register.h"
#include "kernels/mkl/weighted_kernel.h"
#include "registry/matmul_spec.h"

namespace tfmini {
namespace mkl {
namespace {

// Below this many multiplications, a call into oneDNN costs more than the work.
constexpr int64_t kFewestProducts = 8192;

Layout Matrices(const Shape& batch, int64_t rows, int64_t columns, bool transposed) {
  const Shape stored = Concatenated(batch, transposed ? Shape{columns, rows} : Shape{rows, columns});
  Shape dims = stored;
  Shape strides = RowMajorStrides(stored);
  if (transposed) {
    std::swap(dims[batch.rank()], dims[batch.rank() + 1]);
    std::swap(strides[batch.rank()], strides[batch.rank() + 1]);
  }
  return Strided({dims.begin(), dims.end()}, {strides.begin(), strides.end()});
}

class MatMul : public WeightedKernel {
 public:
  explicit MatMul(const NodeView& node) : WeightedKernel(node, 0), spec_(MatMulSpec::Parse(node)) {}

 private:
  void Build(const KernelContext& context, WeightedSetup& setup) override {
    const MatMulDims dims = spec_.Dims(context.input(0).shape(), context.input(1).shape());
    setup.output = dims.output;
    const int64_t outputs = dims.output.num_elements();
    if (outputs > kMostElements || dims.output.rank() > DNNL_MAX_NDIMS) {
      setup.declined = "the output is too large";
    } else if (outputs * dims.k < kFewestProducts) {
      setup.declined = "the product is too small to pay for the call";
    } else if (has_constant_weights() && context.input(1).size() == dims.k * dims.n && !spec_.transpose_a) {
      BuildPacked(context, outputs / dims.n, dims, setup);
    } else {
      BuildGeneral(context, dims, setup);
    }
  }

  // As a 1x1 convolution, because that primitive keeps its weights packed on every processor; matmul and inner product
  // pack them anew in each call unless there is AVX-512.
  void BuildPacked(const KernelContext& context, int64_t rows, const MatMulDims& dims, WeightedSetup& setup) const {
    const dnnl::primitive_attr attributes = TakeEpilogue(context, setup);
    const Layout source = ChannelsLast({1, 1, rows, dims.k});
    const Layout destination = ChannelsLast({1, 1, rows, dims.n});
    const Dims filter = {dims.n, dims.k, 1, 1};
    const Layout bias = setup.adds_bias ? RowMajor({dims.n}) : Layout();
    const auto descriptor = Describe<dnnl::convolution_forward>(
        attributes, dnnl::prop_kind::forward_inference, dnnl::algorithm::convolution_direct, source, AnyLayout(filter),
        bias, destination, Dims{1, 1}, Dims{0, 0}, Dims{0, 0});
    SetPrimitive(descriptor, setup);
    const int64_t all = dims.k * dims.n;
    PackWeights(Strided(filter, spec_.transpose_b ? Dims{dims.k, 1, all, all} : Dims{1, dims.n, all, all}),
                descriptor.weights_desc(), setup);
  }

  void BuildGeneral(const KernelContext& context, const MatMulDims& dims, WeightedSetup& setup) const {
    const dnnl::primitive_attr attributes = TakeEpilogue(context, setup);
    const Layout a = Matrices(dims.a_batch, dims.m, dims.k, spec_.transpose_a);
    const Layout b = Matrices(dims.b_batch, dims.k, dims.n, spec_.transpose_b);
    const Layout c = Matrices(dims.batch, dims.m, dims.n, false);
    const Layout bias = setup.adds_bias ? RowMajor({1, dims.n}) : Layout();
    SetPrimitive(Describe<dnnl::matmul>(attributes, a, b, bias, c), setup);
  }

  MatMulSpec spec_;
};

}  // namespace
}  // namespace mkl

void RegisterMklMatMul(KernelTable& kernels) {
  for (const std::string& op : {std::string("MatMul"), std::string("BatchMatMulV2"), FusedOp("MatMul")}) {
    kernels.Add<mkl::MatMul>(op, mkl::Traits("matmul"));
  }
}

}  // namespace tfmini
