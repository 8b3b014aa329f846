// Conv2D and Conv3D with a constant filter. It takes every shape, since no other kernel can use the raw weights.
#include "core/lru_cache.h"
#include "kernels/cpu/tuned/bfloat16.h"
#include "kernels/cpu/tuned/column_sums.h"
#include "kernels/cpu/tuned/depthwise.h"
#include "kernels/cpu/tuned/direct.h"
#include "kernels/cpu/tuned/finisher.h"
#include "kernels/cpu/tuned/register.h"
#include "kernels/cpu/tuned/rounded_lines.h"
#include "kernels/cpu/tuned/source.h"
#include "kernels/cpu/tuned/winograd.h"
#include "kernels/cpu/tuned/winograd_guard.h"

namespace tfmini::tuned {
namespace {

// Inputs of several sizes may want different tiles.
constexpr size_t kKeptTiles = 3;

// A 3-D convolution as a 2-D one, where its filter is flat.
WindowGeometry Flattened(WindowGeometry geometry) {
  const auto is_idle = [](const WindowAxis& axis) {
    return axis.filter == 1 && axis.stride == 1 && axis.pad_before + axis.pad_after == 0;
  };
  auto& [slices, rows, columns] = geometry.axes;
  if (geometry.output_shape.num_elements() == 0) return geometry;
  if (is_idle(slices)) {
    geometry.batch *= std::exchange(slices, {}).input;
  } else if (is_idle(rows) && is_idle(columns)) {
    columns.input = columns.output = rows.input * columns.input;
    rows = std::exchange(slices, {});
  }
  return geometry;
}

class Convolution : public ProductKernel {
 public:
  explicit Convolution(const NodeView& node)
      : spec_(node.attrs, node.op->spatial_rank), weights_(node, false), finisher_(node) {}

  void RunOn(KernelContext& context, const Source& source) override {
    if (geometry_.input_shape.rank() == 0 || source.shape != geometry_.input_shape) Resolve(source.shape);
    const Finish finish = finisher_.Begin(context, geometry_.output_shape, residual_);
    if (context.output(0).size() != 0) Convolve(context, source, context.output(0).data<float>(), finish);
    finisher_.Complete(context);
  }

  std::string Detail() const override {
    if (geometry_.groups > 1) return weights_.Described(is_depthwise_ ? "depthwise" : "by groups", DType::kFloat32);
    if (!used_tile_)
      return weights_.Described(columns_ ? "by columns" : lines_ ? "by lines" : "direct", weights_.type());
    std::string method = fmt::format("Winograd {}x{}", tile_->rows, tile_->columns);
    if (redone_ > 0) method += fmt::format(", {} pixels direct", redone_);
    return weights_.Described(method, DType::kFloat32);
  }

 private:
  void Resolve(const Shape& input) {
    const WindowGeometry geometry = Flattened(spec_.Convolution(input, weights_.raw().shape()));
    geometry_ = {};
    const bool has_work = geometry.output_shape.num_elements() != 0 && input.num_elements() != 0;
    // Winograd's savings outweigh those of bfloat16, unless that runs on AMX.
    const bool has_amx = weights_.type() == DType::kBFloat16 && BFloat16KernelsOfProcessor()->has_amx;
    const auto tile = has_work && !has_amx ? ChooseWinogradTile(geometry) : std::nullopt;
    if (tile && !profile_) profile_ = ProfileOf(weights_.raw());
    tile_ = tile && profile_->suits_winograd ? tile : std::nullopt;
    used_tile_ = false;
    columns_ = has_work && ColumnSums::Pays(geometry)
                   ? std::make_unique<ColumnSums>(geometry, /*transposed=*/false, weights_.raw(), weights_.type())
                   : nullptr;
    const bool rounds_lines =
        has_work && weights_.type() == DType::kBFloat16 && !tile_ && !columns_ && RoundedLines::Suits(geometry);
    lines_ = rounds_lines ? std::make_unique<RoundedLines>(geometry, weights_.raw()) : nullptr;
    is_depthwise_ = geometry.groups == geometry.in_channels && geometry.axes[0] == WindowAxis() &&
                    Depthwise::Unfit(geometry) == nullptr;
    using enum Finisher::Residual;
    residual_ = is_depthwise_ || columns_ ? kLeft : tile_ ? kRead : kOverwritten;
    geometry_ = geometry;
  }

  void Convolve(const KernelContext& context, const Source& source, float* output, const Finish& finish) {
    if (geometry_.groups == 1 && !columns_ && IsPointwise(geometry_)) {
      return source.Multiply(geometry_.batch * geometry_.output_pixels(), weights_.Get(), output, finish);
    }
    if (lines_ && source.is_concat()) return lines_->Run(context, source.parts, output, finish);
    Tensor whole;
    used_tile_ = tile_ && TryWinograd(context, source, whole, output, finish);
    if (used_tile_) return;
    const float* const input = source.Whole(context, whole);
    if (geometry_.groups > 1) return ConvolveGroups(context, input, output, finish);
    if (columns_) return columns_->Run(context, input, output, finish);
    ConvolveDirectly(context, geometry_, input, weights_.Get(), output, finish);
  }

  // Declines if over half of the pixels would be done twice, which takes longer than the direct method alone.
  bool TryWinograd(const KernelContext& context, const Source& source, Tensor& whole, float* output,
                   const Finish& finish) {
    const auto is_wide = [](const Source::Part& part) { return part.channels >= VectorWidth(); };
    const bool reads_parts =
        source.is_concat() && source.parts.size() <= kMostWinogradParts && std::ranges::all_of(source.parts, is_wide);
    const Source::Part joined = {reads_parts ? nullptr : source.Whole(context, whole), geometry_.in_channels};
    const std::span parts = reads_parts ? source.parts : std::span(&joined, 1);
    const Tensor unfit = PixelsUnfitForWinograd(context, geometry_, *tile_, *profile_, parts);
    redone_ = unfit.size();
    if (2 * redone_ > geometry_.batch * geometry_.output_pixels()) return false;
    const auto& filter = transformed_.Get(*tile_, [this] { return WinogradFilter(weights_.raw(), *tile_, geometry_); });
    ConvolveByWinograd(context, geometry_, *tile_, parts, *filter, output, finish);
    if (redone_ > 0) {
      const std::span pixels(unfit.data<int64_t>(), redone_);
      ConvolvePixels(context, geometry_, pixels, source.Whole(context, whole), weights_.Get(), output, finish);
    }
    return true;
  }

  void ConvolveGroups(const KernelContext& context, const float* input, float* output, const Finish& finish) {
    const RawWeights& raw = weights_.raw();
    const int64_t all = geometry_.out_channels;
    // A depthwise filter is used as it lies, which is how a matrix of one row is packed.
    const int64_t parts = is_depthwise_ ? geometry_.taps() : geometry_.groups;
    const int64_t k = is_depthwise_ ? 1 : raw.tensor().size() / all;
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
      ConvolveDirectly(context, geometry_, input + group * raw.shape().end()[-2], {filter->data() + group * size, k, n},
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
  std::unique_ptr<ColumnSums> columns_;
  std::unique_ptr<RoundedLines> lines_;
  bool is_depthwise_ = false;
  Finisher::Residual residual_ = Finisher::Residual::kRead;
  LruCache<WinogradTile, std::shared_ptr<const PackedFloats>> transformed_{kKeptTiles};
  LruCache<std::pair<int64_t, bool>, std::shared_ptr<const PackedFloats>> grouped_{1};
};

Prepared Make(const NodeView& node) {
  if (const char* reason = UnfitWeights(node, node.op->spatial_rank + 2)) return Decline("{}", reason);
  return MakeConvolution(node);
}

}  // namespace

std::unique_ptr<ProductKernel> MakeConvolution(const NodeView& node) { return std::make_unique<Convolution>(node); }

void RegisterConvolution(KernelTable& kernels) {
  for (const char* op : {"Conv2D", "Conv3D"}) kernels.Add(op, Make, Traits("packed"));
}

}  // namespace tfmini::tuned
