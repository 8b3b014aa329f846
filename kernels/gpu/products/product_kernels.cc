// Convolutions and matmuls with constant weights, on the tile kernels.
#include <algorithm>
#include <bit>
#include <cmath>

#include "core/types.h"
#include "kernels/gpu/device/stream.h"
#include "kernels/gpu/device_epilogue.h"
#include "kernels/gpu/products/tile_chooser.h"
#include "kernels/gpu/products/window_of.h"
#include "kernels/gpu/weights.h"
#include "registry/ops/ids.h"

namespace tfmini::gpu {
namespace {

// Whether the weights of some output are all integers or powers of two, and not all zero. Such a column counts or
// picks, and its sums are expected to be exact. A trained one is told by its first weight.
bool HasExactColumn(const WeightMatrix& weights) {
  const auto is_exact = [](float weight) {
    int exponent = 0;
    return weight == std::trunc(weight) || std::abs(std::frexp(weight, &exponent)) == 0.5F;
  };
  for (int column = 0; column < weights.columns; ++column) {
    bool is_zero = true;
    int k = 0;
    for (; k < weights.depth && is_exact(weights.at(k, column)); ++k) is_zero &= weights.at(k, column) == 0;
    if (k == weights.depth && !is_zero) return true;
  }
  return false;
}

// Rounding a float32 input to 16 bits would gain nothing over TF32, since loading it takes the time.
Precision FactorsOf(const KernelContext& context) {
  const DType input = context.input(0).dtype();
  if (IsHalf(input)) return input == DType::kFloat16 ? Precision::kFp16 : Precision::kBf16;
  return std::min(CudaStream::Of(context).precision(), Precision::kTf32);
}

// Makes the library's kernel for a node when it is to be timed, so that its form of the weights goes with it.
class Rival {
 public:
  Rival(const NodeView& node, KernelFactory factory)
      : factory_(IsNarrow(node) ? MakeCublasHalfProduct : factory),
        name_(node.name),
        op_(node.op),
        params_(node.params),
        attrs_(node.attrs),
        input_types_(node.input_types),
        output_types_(node.output_types),
        kernels_(node.kernels),
        store_(node.store) {
    for (const Tensor* constant : node.constants) constants_.push_back(constant != nullptr ? *constant : Tensor());
  }

  // Null if it declines the node.
  std::unique_ptr<Kernel> Make() const {
    NodeView node = {name_, op_, attrs_, input_types_, output_types_, {}, kernels_, store_, params_};
    for (const Tensor& constant : constants_) node.constants.push_back(constant.has_value() ? &constant : nullptr);
    return factory_(node).kernel;
  }

 private:
  KernelFactory factory_;
  std::string name_;
  Op op_;
  std::shared_ptr<const Params> params_;
  AttrMap attrs_;
  std::vector<DType> input_types_;
  std::vector<DType> output_types_;
  std::vector<Tensor> constants_;
  const KernelTable& kernels_;
  WeightStore* store_;
};

class Product : public Kernel {
 public:
  const char* Prepare(const KernelContext& context) final {
    if (const char* declined = Resolve(context)) return declined;
    if (!epilogue_.HasPlainSums(context, shape_)) return kNoPlainSums;
    if (const char* unfit = UnfitHalves(context, *window_)) return unfit;
    precision_ = FactorsOf(context);
    in_words_ = WithPatchesJoined(*window_);
    in_words_.in_channels /= ElementsInWord(precision_);
    if (precision_ == Precision::kFp32) {
      if (!has_exact_column_) has_exact_column_ = HasExactColumn(MatrixIn(weights_.constant()));
      if (*has_exact_column_) return "integer weights need all 24 bits of each factor";
    }
    if (!is_unfit_) Choose(context);
    if (!is_unfit_ && choice_.declined == nullptr && Packed(context).has_value()) return nullptr;
    if (!has_run_) weights_.Drop();
    return is_unfit_ ? "a weight is not finite, or too large, at this precision" : choice_.declined;
  }

  void Run(KernelContext& context) final {
    has_run_ = true;
    Launch(context, choice_.tiling, context.Allocate(0, shape_));
  }

  std::string Detail() const final {
    if (!has_run_) return {};
    const TileShape tile = TileShapeAt(precision_, choice_.tiling.shape);
    const char* factors = std::array{"3xtf32", "tf32", "fp16", "bf16"}[static_cast<size_t>(precision_)];
    return fmt::format("{} {}x{}, {} stages, split {}, {}", factors, tile.rows, tile.columns, tile.stages,
                       choice_.tiling.split, choice_.timed ? "timed" : "by rule");
  }

 protected:
  Product(const NodeView& node, KernelFactory library, bool transposed)
      : epilogue_(node),
        weights_(node),
        transposed_(transposed),
        rival_(node, library),
        chooser_(VariantOf(node, library == MakeCublasMatMul)) {}

  // Sets the two below, or says why it declines.
  virtual const char* Resolve(const KernelContext& context) = 0;

  std::optional<Window> window_;
  Shape shape_;

 private:
  int VariantOf(const NodeView& node, bool is_matmul) const {
    int variant = static_cast<int>(epilogue_.activation());
    for (const bool flag : {is_matmul, epilogue_.bias() >= 0, epilogue_.residual() >= 0,
                            IsHalf(node.input_types.back()), IsHalf(node.output_types[0])}) {
      variant = 2 * variant + (flag ? 1 : 0);
    }
    return variant;
  }

  void Choose(const KernelContext& context) {
    std::unique_ptr<Kernel> library;
    const auto run_tiles = [&](const Tiling& tiling) {
      if (!Packed(context).has_value()) return false;
      Tensor result = context.Scratch(context.output_type(0), shape_);
      Launch(context, tiling, result);
      return true;
    };
    const auto run_library = [&] {
      if (!library) library = rival_.Make();
      if (!library) return false;
      Tensor result;
      const DType types[] = {context.output_type(0)};
      KernelContext nested = context.Nested(context.inputs(), &result, types);
      if (library->Prepare(nested) != nullptr) return false;
      library->Run(nested);
      return true;
    };
    choice_ = chooser_.Choose(context, precision_, in_words_, {run_tiles, run_library});
  }

  WeightMatrix MatrixIn(const Tensor& weights) const {
    return {FloatsOf(weights), window_->depth(), window_->out_channels, transposed_};
  }

  // Has no value if the weights are unfit.
  const Tensor& Packed(const KernelContext& context) {
    const auto form = [&] { return fmt::format("tiles {} {}", static_cast<int>(precision_), transposed_); };
    const Tensor& packed =
        weights_.Packed(context, form, [&](const Tensor& constant) { return Pack(context, constant); });
    is_unfit_ = !packed.has_value();
    return packed;
  }

  Tensor Pack(const KernelContext& context, const Tensor& constant) const {
    Stream& stream = *context.stream();
    const Tensor plain = OnDevice(constant, stream);
    const WeightMatrix matrix = MatrixIn(plain);
    Tensor packed = stream.device().Allocate(DType::kInt8, {matrix.PackedBytes(precision_)});
    Tensor flag = context.Scratch(DType::kInt32, {});
    stream.Zero(flag.raw_data(), flag.byte_size());
    Check(LaunchPackWeights(StreamOf(context), precision_, matrix, packed.raw_data(),
                            static_cast<int32_t*>(flag.raw_data())),
          "launching the packing of weights");
    // Not by Download, which would report another node's fault as this one's.
    Check(cudaStreamSynchronize(StreamOf(context)), "packing weights");
    int32_t unfit = 0;
    stream.device().Copy(flag.raw_data(), &unfit, sizeof unfit);
    return unfit != 0 ? Tensor() : packed;
  }

  void Launch(const KernelContext& context, const Tiling& tiling, Tensor& result) {
    const TileProduct product = {in_words_, context.input(0).raw_data(), Packed(context).raw_data(),
                                 epilogue_.Into(context, result)};
    Check(LaunchTiles(StreamOf(context), precision_, tiling, product), "launching a tiled product");
  }

  DeviceEpilogue epilogue_;
  Weights weights_;
  bool transposed_;
  Rival rival_;
  TileChooser chooser_;
  Precision precision_ = Precision::kFp32;  // Of the factors.
  Window in_words_ = {};
  TileChoice choice_;  // For the last inputs.
  std::optional<bool> has_exact_column_;
  bool is_unfit_ = false;
  bool has_run_ = false;
};

class Convolution final : public Product {
 public:
  explicit Convolution(const NodeView& node) : Product(node, MakeCudnnConvolution, false), spec_(node.attrs, 2) {}

 private:
  const char* Resolve(const KernelContext& context) override {
    const WindowGeometry geometry = spec_.Convolution(context.input(0).shape(), context.input(1).shape());
    if (geometry.groups != 1) return "the channels are grouped";
    shape_ = geometry.output_shape;
    window_ = WindowOf(geometry);
    return window_ ? nullptr : kNoWindow;
  }

  WindowSpec spec_;
};

class MatMul final : public Product {
 public:
  MatMul(const NodeView& node, const MatMulSpec& spec)
      : Product(node, MakeCublasMatMul, spec.transpose_b), spec_(spec) {}

 private:
  const char* Resolve(const KernelContext& context) override {
    const MatMulDims dims = spec_.Dims(context.input(0).shape(), context.input(1).shape());
    if (dims.b_batch.num_elements() != 1) return "the weights are a batch of matrices";
    shape_ = dims.output;
    window_ = WindowOf(dims);
    return window_ ? nullptr : kNoWindow;
  }

  MatMulSpec spec_;
};

Prepared MakeProduct(const NodeView& node) {
  const Tensor* weights = node.constants[Weights::kInput];
  if (weights == nullptr) return Decline("the weights are not constant");
  if (weights->dtype() != DType::kFloat32 || (node.attrs.Has("Ta") && node.input_types[0] != DType::kFloat32)) {
    return Decline("the types are mixed");
  }
  if (weights->size() >= kMostWindowElements) return Decline("the weights are too large for 32-bit positions");
  if (node.op == op::kConv2D) return std::make_unique<Convolution>(node);
  const MatMulSpec spec = MatMulSpec::Parse(node);
  if (spec.transpose_a) return Decline("the first factor is transposed");
  return std::make_unique<MatMul>(node, spec);
}

}  // namespace

void RegisterProductKernels(KernelTable& kernels) {
  KernelTraits traits = Traits("tiled product", {DType::kFloat32});
  traits.packed_inputs = 1 << Weights::kInput;
  traits.takes_epilogue = traits.takes_halves = true;
  for (const std::string_view op : {"Conv2D", "MatMul"}) {
    kernels.Add(op, MakeProduct, traits);
  }
  kernels.Add("BatchMatMulV2", MakeProduct, traits);
  traits.takes_halves = false;
  traits.type_attr = "Tout";
  kernels.Add("BatchMatMulV3", MakeProduct, traits);
}

}  // namespace tfmini::gpu
