// The ops that clamp, join or reshape levels.
#include <vector>

#include "kernels/cpu/quantized/channels.h"
#include "kernels/cpu/quantized/levels.h"
#include "kernels/cpu/quantized/register.h"
#include "registry/dispatch/kernel_choice.h"
#include "registry/ops/ids.h"

namespace tfmini {
namespace {

constexpr TypeList<uint8_t, int32_t> kStoredTypes;

// QuantizedRelu, QuantizedRelu6 and QuantizedReluX.
class QuantizedRelu : public Kernel {
 public:
  explicit QuantizedRelu(const NodeView& node)
      : levels_(node.input_types[0]), up_to_six_(node.op == op::kQuantizedRelu6) {
    RequireTypeAttr(node, "out_type", node.input_types[0]);
  }

  void Run(KernelContext& context) override {
    const Tensor& features = context.input(0);
    const FloatRange range = ReadRange(context, context.num_inputs() - 2, "features");
    const int32_t low = levels_.Level(0, range);
    auto high = static_cast<int32_t>(levels_.highest);
    if (up_to_six_) high = levels_.Level(6, range);
    if (context.num_inputs() > 3)
      high = levels_.Level(static_cast<float>(ScalarReal(context.input(1), "max_value")), range);
    Dispatch(kStoredTypes, features.dtype(), [&]<class T>() {
      const auto clamp = [low = static_cast<T>(low), high = static_cast<T>(high)](T level) {
        return std::min(std::max(level, low), high);
      };
      MapElements(features.data<T>(), features.size(), clamp,
                  context.AllocateOrReuse(0, features.shape(), {0}).data<T>());
    });
    WriteRange(context, 1, range);
  }

 private:
  Levels levels_;
  bool up_to_six_;
};

class QuantizedReshape : public Kernel {
 public:
  explicit QuantizedReshape(const NodeView& node)
      : reshape_(NestedKernel(node, op::kReshape, node.attrs, {node.input_types[0], node.input_types[1]},
                              {node.output_types[0]})) {}

  void Run(KernelContext& context) override {
    WriteRange(context, 1, ReadRange(context, 2, "tensor"));
    context.SetOutput(0, reshape_.RunNested(context, {context.input(0), context.input(1)})[0]);
  }

 private:
  KernelChoice reshape_;
};

// The inputs are the axis, N tensors, their minima and their maxima.
class QuantizedConcat : public Kernel {
 public:
  explicit QuantizedConcat(const NodeView& node)
      : count_(static_cast<int>(node.input_types.size() / 3)), levels_(node.output_types[0]), concat_(Plain(node)) {}

  void Run(KernelContext& context) override {
    FloatRange joint = {0, std::numeric_limits<float>::lowest()};
    for (int i = 0; i < count_; ++i) {
      const FloatRange range = RangeOf(context, i);
      joint = {std::min(joint.min, range.min), std::max(joint.max, range.max)};
    }
    if (levels_.lowest < 0) {
      const float reach = std::max(std::abs(joint.min), std::abs(joint.max));
      joint = {-reach, reach};
    }
    std::vector<Tensor> inputs;
    for (int i = 0; i < count_; ++i)
      inputs.push_back(InRange(context, context.input(1 + i), RangeOf(context, i), joint));
    inputs.push_back(context.input(0));
    context.SetOutput(0, concat_.RunNested(context, std::move(inputs))[0]);
    WriteRange(context, 1, joint);
  }

 private:
  KernelChoice Plain(const NodeView& node) const {
    AttrMap attrs = node.attrs;
    attrs.Set("Tidx", Attr::Type(DType::kInt32));
    std::vector<DType> inputs(count_, node.output_types[0]);
    inputs.push_back(DType::kInt32);
    return NestedKernel(node, op::kConcatV2, attrs, std::move(inputs), {node.output_types[0]});
  }

  FloatRange RangeOf(const KernelContext& context, int i) const {
    return {static_cast<float>(ScalarReal(context.input(1 + count_ + i), "each of input_mins")),
            static_cast<float>(ScalarReal(context.input(1 + 2 * count_ + i), "each of input_maxes"))};
  }

  Tensor InRange(const KernelContext& context, const Tensor& input, FloatRange from, FloatRange to) const {
    if (from == to) return input;
    const auto convert = [dequantize = Dequantizer::MinFirst(levels_, from), quantize = MinFirstQuantizer(levels_, to)](
                             int32_t level) { return quantize(dequantize(level)); };
    Tensor output = context.Scratch(input.dtype(), input.shape());
    Dispatch(kStoredTypes, input.dtype(),
             [&]<class T>() { MapElements(input.data<T>(), input.size(), convert, output.data<T>()); });
    return output;
  }

  int count_;
  Levels levels_;
  KernelChoice concat_;
};

}  // namespace

void RegisterQuantizedArrayKernels(KernelTable& kernels) {
  constexpr TypeSet kTypes = {DType::kQUInt8, DType::kQInt32};
  for (const char* op : {"QuantizedRelu", "QuantizedRelu6", "QuantizedReluX"}) {
    kernels.Add<QuantizedRelu>(op, {.types = kTypes, .type_attr = "Tinput"});
  }
  kernels.Add<QuantizedReshape>("QuantizedReshape", {.types = kQuantizedTypes});
  kernels.Add<QuantizedConcat>("QuantizedConcat", {.types = kTypes});
}

}  // namespace tfmini
