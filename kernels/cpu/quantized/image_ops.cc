// Pooling, resizing and normalising levels of shape [batch, height, width, channels].
#include <vector>

#include "core/cast.h"
#include "kernels/cpu/quantized/channels.h"
#include "kernels/cpu/quantized/levels.h"
#include "kernels/cpu/quantized/register.h"
#include "registry/dispatch/kernel_choice.h"
#include "registry/ops/ids.h"
#include "registry/ops/image_spec.h"
#include "registry/ops/window_spec.h"

namespace tfmini {
namespace {

Tensor AsInt32(const Tensor& levels, Arena* arena) {
  return CastTensor(Reinterpreted(levels, StorageType(levels.dtype()), levels.shape()), DType::kInt32, arena);
}

void SetLevels(KernelContext& context, const Tensor& levels) {
  const DType dtype = context.output_type(0);
  context.SetOutput(0, Reinterpreted(CastTensor(levels, StorageType(dtype), context.arena()), dtype, levels.shape()));
}

// An average leaves out the padding, and rounds toward 0.
class QuantizedPool : public Kernel {
 public:
  explicit QuantizedPool(const NodeView& node) : spec_(node.attrs, 2), averages_(node.op->Has(kAverages)) {
    if (spec_.channel_window() != 1) Fail(ErrorCode::kUnsupported, "ksize must be 1 along the channels");
  }

  void Run(KernelContext& context) override {
    WriteRange(context, 1, ReadRange(context, 1, "input"));
    const WindowGeometry geometry = spec_.Pooling(context.input(0).shape());
    const Tensor input = AsInt32(context.input(0), context.arena());
    Tensor output = context.Scratch(DType::kInt32, geometry.output_shape);
    const int64_t channels = geometry.in_channels;
    const int64_t pixels = channels == 0 ? 0 : output.size() / channels;
    ParallelFor(pixels, 1.0 * geometry.taps() * channels, [&](int64_t begin, int64_t end) {
      for (int64_t pixel = begin; pixel < end; ++pixel) {
        Pool(geometry, pixel, input.data<int32_t>(), output.data<int32_t>() + pixel * channels);
      }
    });
    SetLevels(context, output);
  }

 private:
  void Pool(const WindowGeometry& geometry, int64_t pixel, const int32_t* input, int32_t* result) const {
    const WindowAxis& height = geometry.axes[1];
    const WindowAxis& width = geometry.axes[2];
    const int64_t channels = geometry.in_channels;
    const int64_t image = pixel / geometry.output_pixels();
    const int64_t y = pixel / width.output % height.output;
    const int64_t x = pixel % width.output;
    const TapRange rows = height.Taps(y);
    const TapRange columns = width.Taps(x);
    std::fill_n(result, channels, averages_ ? 0 : std::numeric_limits<int32_t>::min());
    for (int64_t row = height.Start(y) + rows.begin; row < height.Start(y) + rows.end; ++row) {
      for (int64_t column = width.Start(x) + columns.begin; column < width.Start(x) + columns.end; ++column) {
        const int32_t* tap = input + ((image * height.input + row) * width.input + column) * channels;
        if (averages_) {
          for (int64_t c = 0; c < channels; ++c) result[c] = static_cast<int32_t>(int64_t{result[c]} + tap[c]);
        } else {
          for (int64_t c = 0; c < channels; ++c) result[c] = std::max(result[c], tap[c]);
        }
      }
    }
    const int64_t taps = rows.size() * columns.size();
    for (int64_t c = 0; c < channels && averages_ && taps > 0; ++c) result[c] = static_cast<int32_t>(result[c] / taps);
  }

  WindowSpec spec_;
  bool averages_;
};

// Interpolates levels in fixed point. Floats go to ResizeBilinear.
class QuantizedResizeBilinear : public Kernel {
 public:
  explicit QuantizedResizeBilinear(const NodeView& node)
      : mode_(node.attrs), one_(node.input_types[0] == DType::kQUInt8 ? 1 << 7 : 1 << 30) {
    if (node.input_types[0] != DType::kFloat32) return;
    in_floats_.emplace(
        NestedKernel(node, op::kResizeBilinear, node.attrs, {DType::kFloat32, DType::kInt32}, {DType::kFloat32}));
  }

  void Run(KernelContext& context) override {
    WriteRange(context, 1, ReadRange(context, 2, "images"));
    const Tensor& images = context.input(0);
    if (in_floats_) {
      context.SetOutput(0, in_floats_->RunNested(context, {images, context.input(1)})[0]);
      return;
    }
    const ImageDims from = ImageDims::OfSource(images);
    const ImageDims to = from.Resized(context.input(1), "size");
    Tensor output = context.Scratch(DType::kInt32, to.shape());
    if (output.size() > 0) Resize(from, AsInt32(images, context.arena()).data<int32_t>(), to, output.data<int32_t>());
    SetLevels(context, output);
  }

 private:
  void Resize(const ImageDims& from, const int32_t* input, const ImageDims& to, int32_t* result) const {
    const ResizeAxis rows(mode_, from.height, to.height);
    const ResizeAxis columns(mode_, from.width, to.width);
    for (int64_t row = 0; row < to.batch * to.height; ++row) {
      const Neighbors y = rows.Linear(row % to.height);
      const int32_t* image = input + row / to.height * from.height * from.row_size();
      for (int64_t column = 0; column < to.width; ++column) {
        const Neighbors x = columns.Linear(column);
        const auto along = [&](const int32_t* line) {
          const int64_t left = ThroughFloat(line[x.lower * from.channels]);
          return left * one_ + (ThroughFloat(line[x.upper * from.channels]) - left) * Weight(x);
        };
        for (int64_t c = 0; c < from.channels; ++c) {
          const int64_t top = along(image + y.lower * from.row_size() + c);
          const int64_t bottom = along(image + y.upper * from.row_size() + c);
          *result++ = static_cast<int32_t>((top + (bottom - top) / one_ * Weight(y) + one_ / 2) / one_);
        }
      }
    }
  }

  int64_t Weight(const Neighbors& neighbors) const { return static_cast<int64_t>(neighbors.fraction * one_); }

  ResizeMode mode_;
  int64_t one_;
  std::optional<KernelChoice> in_floats_;
};

class QuantizedInstanceNorm : public Kernel {
 public:
  explicit QuantizedInstanceNorm(const NodeView& node)
      : epsilon_(node.attrs.Float("variance_epsilon")), min_separation_(node.attrs.Float("min_separation")) {
    if (!node.attrs.Bool("output_range_given")) return;
    given_ = FloatRange{node.attrs.Float("given_y_min"), node.attrs.Float("given_y_max")};
    if (!(given_->min < given_->max))
      Fail("given_y_min is {}, but must be less than given_y_max {}", given_->min, given_->max);
  }

  void Run(KernelContext& context) override {
    const Tensor& x = context.input(0);
    RequireRank(x, 4, "x");
    const FloatRange x_range = ReadProperRange(context, 1, "x");
    Tensor normalized = context.Scratch(DType::kFloat32, x.shape());
    float* values = normalized.data<float>();
    const int64_t image_size = DimProduct(x.shape(), 1, 4);
    for (int64_t at = 0; at < x.size(); at += image_size) {
      Normalize(x.data<uint8_t>() + at, image_size, x.dim(3), (x_range.max - x_range.min) / 255, values + at);
    }
    FloatRange range = given_.value_or(FloatRange{0, 0});
    if (!given_ && x.size() > 0) {
      const auto [least, greatest] = std::minmax_element(values, values + x.size());
      range = {*least, *greatest};
    }
    if (range.max - range.min < min_separation_) range.max = range.min + min_separation_;
    MapElements(values, x.size(), MinFirstQuantizer(Levels(x.dtype()), range),
                context.Allocate(0, x.shape()).data<uint8_t>());
    WriteRange(context, 1, range);
  }

 private:
  void Normalize(const uint8_t* image, int64_t size, int64_t channels, float step, float* values) const {
    const auto pixels = static_cast<double>(size) / static_cast<double>(channels);
    std::vector<double> sums(channels);
    std::vector<double> squares(channels);
    for (int64_t at = 0; at < size; at += channels) {
      for (int64_t c = 0; c < channels; ++c) {
        sums[c] += image[at + c];
        squares[c] += image[at + c] * image[at + c];
      }
    }
    std::vector<Dequantizer> maps;
    for (int64_t c = 0; c < channels; ++c) {
      const double mean = sums[c] / pixels;
      const double variance = std::max(squares[c] / pixels - mean * mean, 0.0) * step * step;
      maps.push_back(
          {.shift = static_cast<float>(-mean), .scale = static_cast<float>(step / std::sqrt(variance + epsilon_))});
    }
    Channels({size / channels, channels}, 1).Apply(image, maps.data(), values);
  }

  float epsilon_;
  float min_separation_;
  std::optional<FloatRange> given_;
};

}  // namespace

void RegisterQuantizedImageKernels(KernelTable& kernels) {
  kernels.Add<QuantizedPool>("QuantizedAvgPool", {.types = {DType::kQUInt8, DType::kQInt8}});
  kernels.Add<QuantizedPool>("QuantizedMaxPool", {.types = {DType::kQUInt8, DType::kQInt8}});
  kernels.Add<QuantizedResizeBilinear>("QuantizedResizeBilinear",
                                       {.types = {DType::kQUInt8, DType::kQInt32, DType::kFloat32}});
  kernels.Add<QuantizedInstanceNorm>(
      "QuantizedInstanceNorm",
      {.types = {DType::kQUInt8}, .limits = "The moments are exact, so a value near a tie may get the next level."});
}

}  // namespace tfmini
