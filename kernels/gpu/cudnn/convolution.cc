// Convolutions and their transposes, with or without an epilogue.
#include "core/lru_cache.h"
#include "ir/op_info.h"
#include "kernels/gpu/cudnn/convolution_plan.h"
#include "kernels/gpu/device/stream.h"
#include "kernels/gpu/device_epilogue.h"
#include "kernels/gpu/weights.h"
#include "registry/ops/op_records.h"

namespace tfmini::gpu {
namespace {

constexpr int kFilter = Weights::kInput;
constexpr size_t kMostPlans = 16;

// From TensorFlow's [taps..., in_channels / groups, out_channels] to cuDNN's, which has the last axis first.
void PackFilter(const KernelContext& context, const Tensor& filter, int64_t out_channels, Tensor& packed) {
  const int64_t rest = filter.size() / out_channels;
  CopyBox(context, {out_channels, rest}, OnDevice(filter, *context.stream()), {0, {1, out_channels}}, packed,
          {0, {rest, 1}});
}

class Convolution : public Kernel {
 public:
  explicit Convolution(const NodeView& node)
      : spec_(node.attrs, node.op->spatial_rank),
        depthwise_(node.op->Has(kDepthwise)),
        transposed_(node.op->Has(kTransposed)),
        epilogue_(node),
        filter_(node) {}

  const char* Prepare(const KernelContext& context) override {
    plan_ = nullptr;
    geometry_ = Resolve(context);
    if (geometry_.input_shape.num_elements() == 0 || geometry_.output_shape.num_elements() == 0) return nullptr;
    Key key = {};
    std::ranges::copy(context.input(kFilter).shape(), std::ranges::copy(geometry_.input_shape, key.begin()).out);
    const auto choose = [&] {
      Choice made;
      made.declined =
          RefusalOf([&] { made.plan = std::make_unique<ConvolutionPlan>(context, geometry_, transposed_); });
      return made;
    };
    Choice& choice = choices_.Get(key, choose, [&] { CudaStream::Of(context).OutdateRecordings(); });
    plan_ = choice.plan.get();
    return plan_ != nullptr ? nullptr : choice.declined.c_str();
  }

  void Run(KernelContext& context) override {
    Tensor result = plan_ == nullptr ? Zeros(context)
                    : transposed_    ? plan_->Transposed(context, AlignedInput(context, 2), Filter(context))
                                     : plan_->Forward(context, AlignedInput(context, 0), Filter(context));
    // Not by cuDNN, whose fused Relu may turn a NaN into 0.
    context.SetOutput(0, epilogue_.Apply(context, std::move(result)));
  }

  std::string Detail() const override { return plan_ == nullptr ? "" : plan_->algorithm_name(); }

 private:
  using Key = std::array<int64_t, 10>;  // The shapes of the forward op's input and of the filter.
  struct Choice {
    std::unique_ptr<ConvolutionPlan> plan;
    std::string declined;
  };

  WindowGeometry Resolve(const KernelContext& context) const {
    const Shape input = transposed_ ? ShapeFromTensor(context.input(0), "input_sizes") : context.input(0).shape();
    const Shape& filter = context.input(kFilter).shape();
    if (transposed_) return spec_.Transposed(input, filter, context.input(2).shape());
    return depthwise_ ? spec_.Depthwise(input, filter) : spec_.Convolution(input, filter);
  }

  // The sum of no products.
  Tensor Zeros(const KernelContext& context) const {
    Tensor result =
        context.Scratch(context.output_type(0), transposed_ ? geometry_.input_shape : geometry_.output_shape);
    context.stream()->Zero(result.raw_data(), result.byte_size());
    return result;
  }

  Tensor Filter(const KernelContext& context) {
    const int64_t out_channels = geometry_.out_channels;
    const Tensor& filter = context.input(kFilter);
    if (!filter_.is_constant()) {
      Tensor packed = context.Scratch(filter.dtype(), {filter.size()});
      PackFilter(context, filter, out_channels, packed);
      return packed;
    }
    const auto form = [&] { return fmt::format("cudnn filter of {} outputs", out_channels); };
    return filter_.Packed(context, form, [&](const Tensor& constant) {
      Tensor packed = context.stream()->device().Allocate(constant.dtype(), {constant.size()});
      PackFilter(context, constant, out_channels, packed);
      return packed;
    });
  }

  WindowSpec spec_;
  bool depthwise_;
  bool transposed_;
  DeviceEpilogue epilogue_;
  Weights filter_;
  LruCache<Key, Choice> choices_{kMostPlans};

  // For the last inputs. There is no plan if a tensor is empty.
  WindowGeometry geometry_;
  ConvolutionPlan* plan_ = nullptr;
};

}  // namespace

Prepared MakeCudnnConvolution(const NodeView& node) { return std::make_unique<Convolution>(node); }

void RegisterCudnnConvolution(KernelTable& kernels) {
  for (const std::string_view op :
       {"Conv2D", "Conv3D", "DepthwiseConv2dNative", "Conv2DBackpropInput", "Conv3DBackpropInputV2"}) {
    const bool takes_sizes = OpNamed(op)->Has(kTransposed);
    KernelTraits traits = Traits("cudnn convolution", kLibraryTypes, takes_sizes ? 1 : 0);
    traits.packed_inputs = 1 << kFilter;
    traits.takes_epilogue = true;
    kernels.Add(op, MakeCudnnConvolution, traits);
  }
}

}  // namespace tfmini::gpu
