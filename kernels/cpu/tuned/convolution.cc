// Conv2D with a constant filter. It takes every shape, since no other kernel can use the raw weights.
#include "core/lru_cache.h"
#include "kernels/cpu/tuned/depthwise.h"
#include "kernels/cpu/tuned/direct.h"
#include "kernels/cpu/tuned/finisher.h"
#include "kernels/cpu/tuned/register.h"
#include "kernels/cpu/tuned/winograd.h"
#include "kernels/cpu/tuned/winograd_guard.h"
#include "registry/dispatch/final_kernel.h"

namespace tfmini::tuned {
namespace {

// Inputs of several sizes may want different tiles.
constexpr size_t kKeptTiles = 3;

class Convolution : public FinalKernel {
 public:
  explicit Convolution(const NodeView& node) : spec_(node.attrs, 2), weights_(node, false), finisher_(node) {}

  void Run(KernelContext& context) override {
    const Tensor& input = context.input(0);
    if (geometry_.input_shape.rank() == 0 || input.shape() != geometry_.input_shape) Resolve(input.shape());
    const Finish finish = finisher_.Begin(context, geometry_.output_shape, residual_);
    if (context.output(0).size() != 0) Convolve(context, input.data<float>(), context.output(0).data<float>(), finish);
    finisher_.Complete(context);
  }

  std::string Detail() const override {
    if (geometry_.groups > 1) return is_depthwise_ ? "depthwise" : "by groups";
    if (!used_tile_) return "direct";
    const std::string method = fmt::format("Winograd {}x{}", tile_->rows, tile_->columns);
    return redone_ == 0 ? method : fmt::format("{}, {} pixels direct", method, redone_);
  }

 private:
  void Resolve(const Shape& input) {
    const WindowGeometry geometry = spec_.Convolution(input, weights_.raw().shape());
    const auto tile = geometry.output_shape.num_elements() != 0 ? ChooseWinogradTile(geometry) : std::nullopt;
    if (tile && !profile_) profile_ = ProfileOf(weights_.raw());
    tile_ = tile && profile_->suits_winograd ? tile : std::nullopt;
    used_tile_ = false;
    is_depthwise_ = geometry.groups == geometry.in_channels && Depthwise::Unfit(geometry) == nullptr;
    using enum Finisher::Residual;
    residual_ = is_depthwise_ ? kLeft : tile_ ? kRead : kOverwritten;
    geometry_ = geometry;
  }

  void Convolve(const KernelContext& context, const float* input, float* output, const Finish& finish) {
    if (geometry_.groups > 1) return ConvolveGroups(context, input, output, finish);
    used_tile_ = tile_ && TryWinograd(context, input, output, finish);
    if (!used_tile_) ConvolveDirectly(context, geometry_, input, weights_.Get(), output, finish);
  }

  // Declines if over half of the pixels would be done twice, which takes longer than the direct method alone.
  bool TryWinograd(const KernelContext& context, const float* input, float* output, const Finish& finish) {
    const Tensor unfit = PixelsUnfitForWinograd(context, geometry_, *tile_, *profile_, input);
    redone_ = unfit.size();
    if (2 * redone_ > geometry_.batch * geometry_.output_pixels()) return false;
    const auto& filter = transformed_.Get(*tile_, [this] { return WinogradFilter(weights_.raw(), *tile_, geometry_); });
    ConvolveByWinograd(context, geometry_, *tile_, input, *filter, output, finish);
    if (redone_ > 0) {
      const std::span pixels(unfit.data<int64_t>(), redone_);
      ConvolvePixels(context, geometry_, pixels, input, weights_.Get(), output, finish);
    }
    return true;
  }

  void ConvolveGroups(const KernelContext& context, const float* input, float* output, const Finish& finish) {
    const RawWeights& raw = weights_.raw();
    const int64_t all = geometry_.out_channels;
    // A depthwise filter is used as it lies, which is how a matrix of one row is packed.
    const int64_t parts = is_depthwise_ ? geometry_.taps() : geometry_.groups;
    const int64_t k = is_depthwise_ ? 1 : DimProduct(raw.shape(), 0, 3);
    const int64_t n = is_depthwise_ ? all : all / parts;
    const int64_t size = is_depthwise_ ? n : PackedSize(k, n);
    const auto pack = [&](float* to) {
      for (int64_t part = 0; part < parts; ++part) {
        const float* scale = raw.scale() == nullptr || is_depthwise_ ? raw.scale() : raw.scale() + part * n;
        Pack(k, n, {raw.data() + part * n, all}, to + part * size, scale);
      }
    };
    const auto& filter = grouped_.Get({geometry_.groups, is_depthwise_}, [&] {
      return raw.Packed(fmt::format("{} parts of {} by {}", parts, k, n), parts * size + VectorWidth(), pack);
    });
    if (is_depthwise_) return Depthwise(context, geometry_, filter->data(), finish).Run(input, output, all);
    for (int64_t group = 0; group < parts; ++group) {
      ConvolveDirectly(context, geometry_, input + group * raw.shape()[2], {filter->data() + group * size, k, n},
                       output + group * n, finish.From(0, group * n));
    }
  }

  WindowSpec spec_;
  MatrixWeights weights_;
  Finisher finisher_;
  WindowGeometry geometry_;
  std::optional<WinogradTile> tile_;
  std::shared_ptr<const FilterProfile> profile_;
  bool used_tile_ = false;
  int64_t redone_ = 0;
  bool is_depthwise_ = false;
  Finisher::Residual residual_ = Finisher::Residual::kRead;
  LruCache<WinogradTile, std::shared_ptr<const PackedFloats>> transformed_{kKeptTiles};
  LruCache<std::pair<int64_t, bool>, std::shared_ptr<const PackedFloats>> grouped_{1};
};

Prepared Make(const NodeView& node) {
  if (const char* reason = UnfitWeights(node, 4)) return Decline("{}", reason);
  return std::make_unique<Convolution>(node);
}

}  // namespace

void RegisterConvolution(KernelTable& kernels) { kernels.Add("Conv2D", Make, Traits("packed")); }

}  // namespace tfmini::tuned
