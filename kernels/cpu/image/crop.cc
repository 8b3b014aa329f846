// CropAndResize and ExtractGlimpse.
#include <random>

#include "core/cast.h"
#include "core/threads.h"
#include "kernels/cpu/image/crop_axis.h"
#include "kernels/cpu/image/register.h"
#include "kernels/cpu/math/rows.h"
#include "registry/ops/ids.h"
#include "registry/ops/image_spec.h"

namespace tfmini {
namespace {

class CropAndResize : public Kernel {
 public:
  explicit CropAndResize(const NodeView& node)
      : nearest_(node.attrs.Choice("method", {"bilinear", "nearest"}) == 1),
        outside_(node.attrs.Float("extrapolation_value")) {}

  void Run(KernelContext& context) override {
    const ImageDims from = ImageDims::OfSource(context.input(0));
    ImageDims to = from.Resized(context.input(3), "crop_size");
    to.batch = CountBoxes(context.input(1), context.input(2), from.batch);
    Tensor& output = context.Allocate(0, to.shape());
    if (output.size() == 0) return;
    const Tensor images = CastTensor(context.input(0), DType::kFloat32, context.arena());
    const auto* boxes = context.input(1).data<float>();
    const auto* image_of = context.input(2).data<int32_t>();
    Tensor scratch = context.Scratch(DType::kUInt8, {MaxThreads(), to.width, sizeof(Neighbors)});
    ParallelFor(to.batch * to.height, to.width * (8.0 + to.channels), [&](int64_t begin, int64_t end) {
      const std::span columns(static_cast<Neighbors*>(scratch.raw_data()) + ThreadIndex() * to.width, to.width);
      for (int64_t row = begin; row < end; ++row) {
        const float* box = boxes + row / to.height * 4;
        if (row == begin || row % to.height == 0) {
          const CropAxis horizontal(box[1], box[3], from.width, to.width);
          for (int64_t x = 0; x < to.width; ++x) columns[x] = horizontal.Sample(x, nearest_);
        }
        CropRow(images.data<float>() + image_of[row / to.height] * from.height * from.row_size(), from,
                CropAxis(box[0], box[2], from.height, to.height).Sample(row % to.height, nearest_), columns,
                output.data<float>() + row * to.row_size());
      }
    });
  }

 private:
  void CropRow(const float* image, const ImageDims& from, const Neighbors& rows, std::span<const Neighbors> columns,
               float* target) const {
    const int64_t channels = from.channels;
    if (rows.lower == kOutside) {
      std::fill_n(target, std::ssize(columns) * channels, outside_);
      return;
    }
    const float* top = image + rows.lower * from.row_size();
    const float* bottom = image + rows.upper * from.row_size();
    const float down = rows.fraction;
    for (const auto [lower, upper, across] : columns) {
      const int64_t left = lower * channels;
      const int64_t right = upper * channels;
      if (lower == kOutside) {
        std::fill_n(target, channels, outside_);
      } else if (nearest_) {
        std::copy_n(top + left, channels, target);
      } else {
        TFMINI_INDEPENDENT_ITERATIONS
        for (int64_t c = 0; c < channels; ++c) {
          target[c] = Lerp(Lerp(top[left + c], top[right + c], across),
                           Lerp(bottom[left + c], bottom[right + c], across), down);
        }
      }
      target += channels;
    }
  }

  bool nearest_;
  float outside_;
};

class ExtractGlimpse : public Kernel {
 public:
  explicit ExtractGlimpse(const NodeView& node)
      : centered_(node.attrs.Bool("centered")),
        normalized_(node.attrs.Bool("normalized")),
        offset_is_center_(node.op == op::kExtractGlimpse || (centered_ && normalized_)),
        noise_(ReadNoise(node.attrs)) {}

  void Run(KernelContext& context) override {
    const ImageDims from = ImageDims::Of(context.input(0));
    const ImageDims to = from.Resized(context.input(1), "size", 0);
    const Tensor& offsets = context.input(2);
    if (offsets.shape() != Shape{from.batch, 2}) {
      Fail("offsets has shape {}, but needs a row and a column for each of {} images", offsets.shape(), from.batch);
    }
    Tensor& output = context.Allocate(0, to.shape());
    if (output.size() == 0) return;
    for (int64_t i = 0; i < from.batch; ++i) {
      const float* image = context.input(0).data<float>() + i * from.height * from.row_size();
      float* glimpse = output.data<float>() + i * to.height * to.row_size();
      const int64_t top = Corner(offsets.data<float>()[2 * i], from.height, to.height);
      const int64_t left = Corner(offsets.data<float>()[2 * i + 1], from.width, to.width);
      if (top < 0 || left < 0 || top + to.height > from.height || left + to.width > from.width) {
        FillWithNoise(image, from, glimpse, to);
      }
      const int64_t first = std::max<int64_t>(left, 0);
      const int64_t count = (std::min(left + to.width, from.width) - first) * from.channels;
      for (int64_t y = std::max<int64_t>(top, 0); count > 0 && y < std::min(top + to.height, from.height); ++y) {
        std::copy_n(image + y * from.row_size() + first * from.channels, count,
                    glimpse + (y - top) * to.row_size() + (first - left) * to.channels);
      }
    }
  }

 private:
  enum class Noise : uint8_t { kUniform, kGaussian, kZero };

  static Noise ReadNoise(const AttrMap& attrs) {
    const bool uniform = attrs.Bool("uniform_noise");
    if (attrs.String("noise").empty()) return uniform ? Noise::kUniform : Noise::kGaussian;
    const auto noise = static_cast<Noise>(attrs.Choice("noise", {"uniform", "gaussian", "zero"}));
    if (uniform && noise != Noise::kUniform) Fail("uniform_noise is true, but noise is '{}'", attrs.String("noise"));
    return noise;
  }

  // The first row or column of the glimpse, kept near enough to the image to be safe to add to.
  int64_t Corner(float offset, int64_t image_size, int64_t glimpse_size) const {
    const auto size = static_cast<float>(image_size);
    if (normalized_) offset *= size;
    if (centered_) offset = (offset_is_center_ ? offset / 2 : offset) + size / 2;
    if (offset_is_center_) offset -= static_cast<float>(glimpse_size) / 2;
    return std::abs(offset) < 1e15F ? static_cast<int64_t>(offset) : -glimpse_size;
  }

  // The noise keeps to the range of each channel of the image; Gaussian noise has its mean and deviation too.
  void FillWithNoise(const float* image, const ImageDims& from, float* glimpse, const ImageDims& to) {
    const int64_t pixels = from.height * from.width;
    std::fill_n(glimpse, to.height * to.row_size(), 0.0F);
    if (noise_ == Noise::kZero || pixels == 0) return;
    std::uniform_real_distribution<double> uniform;
    std::normal_distribution<double> normal;
    for (int64_t c = 0; c < from.channels; ++c) {
      double low = image[c];
      double high = low;
      double mean = 0;
      double mean_square = 0;
      for (int64_t i = 0; i < pixels; ++i) {
        const double value = image[i * from.channels + c];
        low = std::min(low, value);
        high = std::max(high, value);
        mean += value / static_cast<double>(pixels);
        mean_square += value * value / static_cast<double>(pixels);
      }
      const double deviation = std::sqrt(std::max(mean_square - mean * mean, 0.0));
      for (int64_t i = 0; i < to.height * to.width; ++i) {
        const double value =
            noise_ == Noise::kUniform ? low + (high - low) * uniform(random_) : mean + deviation * normal(random_);
        glimpse[i * to.channels + c] = static_cast<float>(std::min(std::max(value, low), high));
      }
    }
  }

  bool centered_;
  bool normalized_;
  bool offset_is_center_;  // Of the glimpse. Otherwise it is the upper left corner.
  Noise noise_;
  std::minstd_rand random_;
};

}  // namespace

void RegisterCropKernels(KernelTable& kernels) {
  kernels.Add<CropAndResize>("CropAndResize", {.types = kRealTypes + kHalfTypes});
  for (const char* op : {"ExtractGlimpse", "ExtractGlimpseV2"}) kernels.Add<ExtractGlimpse>(op);
}

}  // namespace tfmini
