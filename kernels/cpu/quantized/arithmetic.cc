// Sums and products of 8-bit levels, as 32-bit levels. Like TensorFlow's, they wrap on overflow.
#include <array>
#include <vector>

#include "core/cast.h"
#include "kernels/cpu/array/strided_copy.h"
#include "kernels/cpu/quantized/channels.h"
#include "kernels/cpu/quantized/levels.h"
#include "kernels/cpu/quantized/register.h"
#include "registry/dispatch/kernel_choice.h"
#include "registry/ops/ids.h"
#include "registry/ops/window_spec.h"

namespace tfmini {
namespace {

// What each byte of an 8-bit tensor stands for.
using ByteTable = std::array<int32_t, 256>;

ByteTable MakeTable(DType dtype, FunctionRef<int64_t(int32_t level)> map) {
  const Levels levels(dtype);
  ByteTable table{};
  for (auto level = static_cast<int32_t>(levels.lowest); level <= levels.highest; ++level) {
    table[static_cast<uint8_t>(level)] = static_cast<int32_t>(map(level));
  }
  return table;
}

Tensor LookUp(const Tensor& bytes, const ByteTable& table, Arena* arena) {
  Tensor result = AllocateTensor(DType::kInt32, bytes.shape(), arena);
  MapElements(
      static_cast<const uint8_t*>(bytes.raw_data()), bytes.size(), [&table](uint8_t byte) { return table[byte]; },
      result.data<int32_t>());
  return result;
}

// The distance of each quint8 level from the one that stands for 0.
ByteTable CentredLevels(FloatRange range) {
  const int64_t zero = Levels(DType::kQUInt8).UnclampedLevel(0, range);
  return MakeTable(DType::kQUInt8, [zero](int32_t level) { return level - zero; });
}

// Converts each level on its own.
ByteTable ExactWideLevels(FloatRange from, FloatRange to) {
  const Levels narrow(DType::kQUInt8);
  const Levels wide(DType::kQInt32);
  return MakeTable(DType::kQUInt8, [&](int32_t level) { return wide.Level(narrow.Value(level, from), to); });
}

// Converts the first two levels, and extrapolates.
ByteTable LinearWideLevels(FloatRange from, FloatRange to) {
  const Levels narrow(DType::kQUInt8);
  const Levels wide(DType::kQInt32);
  const int64_t first = wide.UnclampedLevel(narrow.Value(0, from), to);
  const int64_t step = static_cast<int32_t>(wide.UnclampedLevel(narrow.Value(1, from), to) - first);
  return MakeTable(DType::kQUInt8,
                   [&](int32_t level) { return Limited(first + level * step, wide.lowest, wide.highest); });
}

// The range in which one level is the product of one level of each factor.
FloatRange ProductRange(FloatRange a, FloatRange b) {
  const float step = ((a.max - a.min) / 255) * ((b.max - b.min) / 255);
  return {step * -0x1p31F, step * 0x1p31F};
}

// A symmetric range with room for both terms, `headroom` times over.
FloatRange SumRange(FloatRange a, FloatRange b, float headroom) {
  const float reach = std::max({-a.min, a.max, -b.min, b.max}) * headroom;
  return {-reach, reach};
}

KernelChoice BinaryKernel(const NodeView& node, OpId op, DType dtype, AttrMap attrs = {}) {
  attrs.Set("T", Attr::Type(dtype));
  return NestedKernel(node, op, attrs, {dtype, dtype}, {dtype});
}

void SetWideOutput(KernelContext& context, KernelChoice& kernel, Tensor a, Tensor b, FloatRange range) {
  const Tensor result = kernel.RunNested(context, {std::move(a), std::move(b)})[0];
  context.SetOutput(0,
                    Reinterpreted(CastTensor(result, DType::kInt32, context.arena()), DType::kQInt32, result.shape()));
  WriteRange(context, 1, range);
}

// The base of the ops that take two tensors of one 8-bit type, then their ranges.
class WideningKernel : public Kernel {
 protected:
  explicit WideningKernel(const NodeView& node) {
    if (node.input_types[1] == node.input_types[0] && node.output_types[0] == DType::kQInt32) return;
    Fail(ErrorCode::kUnsupported, "the types are {} and {} to {}, but only two of one type to qint32 are supported",
         node.input_types[0], node.input_types[1], node.output_types[0]);
  }
};

class QuantizedAdd : public WideningKernel {
 public:
  explicit QuantizedAdd(const NodeView& node)
      : WideningKernel(node), add_(BinaryKernel(node, op::kAddV2, DType::kInt32)) {}

  void Run(KernelContext& context) override {
    const Tensor& x = context.input(0);
    const Tensor& y = context.input(1);
    const FloatRange x_range = ReadProperRange(context, 2, "x");
    const FloatRange y_range = ReadProperRange(context, 4, "y");
    const FloatRange range = SumRange(x_range, y_range, 0x1p14F);
    const auto x_levels = x.size() == 1 ? ExactWideLevels : LinearWideLevels;
    const auto y_levels = y.size() == 1 && x.size() != 1 ? ExactWideLevels : LinearWideLevels;
    SetWideOutput(context, add_, LookUp(x, x_levels(x_range, range), context.arena()),
                  LookUp(y, y_levels(y_range, range), context.arena()), range);
  }

 private:
  KernelChoice add_;
};

class QuantizedBiasAdd : public WideningKernel {
 public:
  explicit QuantizedBiasAdd(const NodeView& node)
      : WideningKernel(node), add_(BinaryKernel(node, op::kAddV2, DType::kInt32)) {}

  void Run(KernelContext& context) override {
    const Tensor& input = context.input(0);
    const Tensor& bias = context.input(1);
    RequireMinRank(input, 2, "input");
    if (bias.shape() != Shape{input.dim(input.rank() - 1)}) {
      Fail("bias has shape {}, but must be as long as the last axis of input {}", bias.shape(), input.shape());
    }
    const FloatRange input_range = ReadRange(context, 2, "input");
    const FloatRange bias_range = ReadRange(context, 4, "bias");
    const FloatRange range = SumRange(input_range, bias_range, 0x1p17F);
    const Levels wide(DType::kQInt32);
    const MinFirstQuantizer quantize(wide, range);
    const auto widen = [&](const Tensor& term, FloatRange from, int64_t addend) {
      const Dequantizer dequantize = Dequantizer::MinFirst(Levels(term.dtype()), from);
      const ByteTable table =
          MakeTable(term.dtype(), [&](int32_t level) { return quantize(dequantize(level)) + addend; });
      return LookUp(term, table, context.arena());
    };
    SetWideOutput(context, add_, widen(input, input_range, 0), widen(bias, bias_range, wide.Level(0, range)), range);
  }

 private:
  KernelChoice add_;
};

class QuantizedMul : public WideningKernel {
 public:
  explicit QuantizedMul(const NodeView& node)
      : WideningKernel(node), mul_(BinaryKernel(node, op::kMul, DType::kInt32)) {}

  void Run(KernelContext& context) override {
    const FloatRange x_range = ReadProperRange(context, 2, "x");
    const FloatRange y_range = ReadProperRange(context, 4, "y");
    SetWideOutput(context, mul_, LookUp(context.input(0), CentredLevels(x_range), context.arena()),
                  LookUp(context.input(1), CentredLevels(y_range), context.arena()), ProductRange(x_range, y_range));
  }

 private:
  KernelChoice mul_;
};

// QuantizedMatMul and QuantizedConv2D. They run on the float kernel, which is the fastest, whenever no partial sum
// can be too large for a float to hold exactly.
class QuantizedContraction : public WideningKernel {
 public:
  explicit QuantizedContraction(const NodeView& node)
      : WideningKernel(node),
        is_matmul_(node.op == op::kQuantizedMatMul),
        weights_transposed_(is_matmul_ && node.attrs.Bool("transpose_b")),
        weights_constant_(node.constants[1] != nullptr && node.constants[4] != nullptr && node.constants[5] != nullptr),
        in_floats_(Plain(node, DType::kFloat32)),
        in_integers_(Plain(node, DType::kInt32)) {
    if (!is_matmul_) window_.emplace(node.attrs, 2);
  }

  void Run(KernelContext& context) override {
    const auto read_range = is_matmul_ ? ReadProperRange : ReadRange;
    const FloatRange input_range = read_range(context, 2, "the first input");
    const FloatRange weights_range = read_range(context, 4, "the second input");
    RequireRank(context.input(1), is_matmul_ ? 2 : 4, "the second input");
    if (!weights_constant_ || !weights_.has_value()) CentreWeights(context.input(1), weights_range);
    const ByteTable levels = CentredLevels(input_range);
    const double largest_level = std::max(std::abs(1.0 * levels.front()), std::abs(1.0 * levels.back()));
    const DType dtype = largest_level * largest_weight_sum_ <= 0x1p24 ? DType::kFloat32 : DType::kInt32;
    if (weights_.dtype() == DType::kInt32 && dtype == DType::kFloat32) weights_ = CastTensor(weights_, dtype);
    SetWideOutput(context, dtype == DType::kFloat32 ? in_floats_ : in_integers_,
                  CastTensor(LookUp(is_matmul_ ? context.input(0) : CroppedImages(context), levels, context.arena()),
                             dtype, context.arena()),
                  CastTensor(weights_, dtype, context.arena()), ProductRange(input_range, weights_range));
  }

 private:
  KernelChoice Plain(const NodeView& node, DType dtype) const {
    AttrMap attrs = node.attrs;
    if (is_matmul_) {
      attrs.Set("grad_a", Attr::Bool(false));
      attrs.Set("grad_b", Attr::Bool(false));
    } else {
      attrs.Set("data_format", Attr::String("NHWC"));
      attrs.Set("explicit_paddings", Attr::Ints({}));
      attrs.Set("use_cudnn_on_gpu", Attr::Bool(true));
    }
    return BinaryKernel(node, is_matmul_ ? op::kMatMul : op::kConv2D, dtype, std::move(attrs));
  }

  // Where a stride leaves pixels over, this op drops half of them at the start; Conv2D drops all at the end.
  Tensor CroppedImages(const KernelContext& context) const {
    const Tensor& images = context.input(0);
    const WindowGeometry geometry = window_->Convolution(images.shape(), context.input(1).shape());
    if (geometry.output_shape.num_elements() == 0) return images;
    Shape shape = images.shape();
    StridedLayout from = {0, RowMajorStrides(shape)};
    for (const int i : {1, 2}) {
      const WindowAxis& axis = geometry.axes[i];
      const int64_t spare = axis.input - 1 - (axis.output - 1) * axis.stride - (axis.filter - 1) * axis.dilation;
      const int64_t dropped = std::max<int64_t>(spare - (window_->padding() == Padding::kValid ? 1 : 0), 0) / 2;
      shape[i] -= dropped;
      from.offset += dropped * from.strides[i];
    }
    if (from.offset == 0) return images;
    Tensor cropped = context.Scratch(images.dtype(), shape);
    StridedCopy(shape, images, from, cropped, {0, RowMajorStrides(shape)});
    return cropped;
  }

  void CentreWeights(const Tensor& weights, FloatRange range) {
    weights_ = LookUp(weights, CentredLevels(range), nullptr);
    largest_weight_sum_ = 0;
    if (weights.size() == 0) return;
    const Channels outputs(weights.shape(), weights_transposed_ ? 0 : weights.rank() - 1);
    std::vector<double> sums(outputs.count);
    const int32_t* weight = weights_.data<int32_t>();
    for (const int32_t* end = weight + weights.size(); weight != end;) {
      for (double& sum : sums) {
        for (int64_t i = 0; i < outputs.inner; ++i) sum += std::abs(1.0 * *weight++);
      }
    }
    largest_weight_sum_ = *std::max_element(sums.begin(), sums.end());
  }

  bool is_matmul_;
  bool weights_transposed_;
  bool weights_constant_;
  KernelChoice in_floats_;
  KernelChoice in_integers_;
  std::optional<WindowSpec> window_;
  Tensor weights_;                 // Centred; as floats once a run has shown that they fit.
  double largest_weight_sum_ = 0;  // Of the magnitudes of the weights of one output.
};

class QuantizedBatchNorm : public Kernel {
 public:
  explicit QuantizedBatchNorm(const NodeView& node)
      : epsilon_(node.attrs.Float("variance_epsilon")), uses_gamma_(node.attrs.Bool("scale_after_normalization")) {
    RequireTypeAttr(node, "out_type", DType::kQInt32);
  }

  void Run(KernelContext& context) override {
    constexpr FloatRange kRange = {-0x1p20F, 0x1p20F};
    const Tensor& input = context.input(0);
    RequireRank(input, 4, "t");
    const Channels channels(input.shape(), 3);
    // Each tensor is followed by its range.
    constexpr std::string_view kNames[] = {"t", "m", "v", "beta", "gamma"};
    FloatRange ranges[std::size(kNames)];
    for (int i = 0; i < std::ssize(kNames); ++i) {
      if (i > 0) channels.RequireOneEach(context.input(3 * i), kNames[i]);
      ranges[i] = ReadRange(context, 3 * i + 1, kNames[i]);
    }
    const Levels narrow(DType::kQUInt8);
    const Levels wide(DType::kQInt32);
    const ByteTable levels = ExactWideLevels(ranges[0], kRange);
    std::vector<Affine> maps;
    for (int64_t channel = 0; channel < channels.count; ++channel) {
      const auto value = [&](int i) { return narrow.Value(context.input(3 * i).data<uint8_t>()[channel], ranges[i]); };
      const float scale = 1 / std::sqrt(value(2) + epsilon_) * (uses_gamma_ ? value(4) : 1);
      maps.push_back({&levels, wide.Level(scale, kRange), wide.Level(-value(1) * scale + value(3), kRange)});
    }
    channels.Apply(input.data<uint8_t>(), maps.data(), context.Allocate(0, input.shape()).data<int32_t>());
    WriteRange(context, 1, kRange);
  }

 private:
  // In fixed point.
  struct Affine {
    static constexpr int64_t kOne = 2048;
    int64_t operator()(uint8_t byte) const { return static_cast<int32_t>((*levels)[byte] * scale) / kOne + offset; }

    const ByteTable* levels;
    int64_t scale;
    int64_t offset;
  };

  float epsilon_;
  bool uses_gamma_;
};

}  // namespace

void RegisterQuantizedArithmeticKernels(KernelTable& kernels) {
  constexpr TypeSet kBytes = {DType::kQUInt8};
  kernels.Add<QuantizedAdd>("QuantizedAdd", {.types = kBytes, .type_attr = "T1"});
  kernels.Add<QuantizedBiasAdd>("QuantizedBiasAdd", {.types = {DType::kQUInt8, DType::kQInt8}, .type_attr = "T1"});
  kernels.Add<QuantizedMul>("QuantizedMul", {.types = kBytes, .type_attr = "T1"});
  kernels.Add<QuantizedContraction>("QuantizedMatMul", {.types = kBytes, .type_attr = "T1"});
  kernels.Add<QuantizedContraction>("QuantizedConv2D", {.types = kBytes, .type_attr = "Tinput"});
  kernels.Add<QuantizedBatchNorm>("QuantizedBatchNormWithGlobalNormalization",
                                  {.types = kBytes, .type_attr = "Tinput"});
}

}  // namespace tfmini
