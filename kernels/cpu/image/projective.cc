// ImageProjectiveTransform. A transform [a0, a1, a2, b0, b1, b2, c0, c1] maps the output pixel (x, y) to the source
// position (a0 x + a1 y + a2, b0 x + b1 y + b2) / (c0 x + c1 y + 1).
#include <cstring>

#include "core/cast.h"
#include "core/threads.h"
#include "kernels/cpu/image/register.h"
#include "registry/ops/image_spec.h"

namespace tfmini {
namespace {

enum class FillMode : uint8_t { kConstant, kReflect, kWrap, kNearest };

float Reflect(float x, float size) {
  const float period = 2 * size;
  if (x < 0) {
    x += period * std::trunc(-x / period);
    return x < -size ? x + period : -x - 1;
  }
  x -= period * std::trunc(x / period);
  return x >= size ? period - x - 1 : x;
}

// The turns are counted in size - 1 but taken in size, as in TensorFlow.
float Wrap(float x, float size) {
  return x < 0 ? x + size * (std::trunc(-x / (size - 1)) + 1) : x - size * std::trunc(x / (size - 1));
}

// Brings a position outside [0, extent - 1] back inside, unless the mode is kConstant.
float Fold(FillMode mode, float x, int64_t extent) {
  const auto size = static_cast<float>(extent);
  if (mode == FillMode::kConstant || !(x < 0 || x > size - 1)) return x;
  if (extent <= 1) return 0;
  if (mode == FillMode::kReflect) x = Reflect(x, size);
  if (mode == FillMode::kWrap) x = Wrap(x, size);
  return std::clamp(x, 0.0F, size - 1);
}

// One image, in a plane of fill pixels.
struct Canvas {
  // The position is whole.
  const char* PixelAt(float y, float x) const {
    const bool inside = y >= 0 && y < static_cast<float>(dims.height) && x >= 0 && x < static_cast<float>(dims.width);
    if (!inside) return fill;
    return image + (ClampedIndex(y, dims.height) * dims.width + ClampedIndex(x, dims.width)) * pixel_bytes;
  }

  // For an image of floats.
  void Interpolate(float y, float x, float* target) const {
    const float top = std::floor(y);
    const float left = std::floor(x);
    const auto row_at = [&](float row) {
      const auto* first = reinterpret_cast<const float*>(PixelAt(row, left));
      const auto* second = reinterpret_cast<const float*>(PixelAt(row, left + 1));
      return [=](int64_t c) { return (left + 1 - x) * first[c] + (x - left) * second[c]; };
    };
    const auto upper = row_at(top);
    const auto lower = row_at(top + 1);
    for (int64_t c = 0; c < dims.channels; ++c) target[c] = (top + 1 - y) * upper(c) + (y - top) * lower(c);
  }

  ImageDims dims;
  size_t pixel_bytes;
  const char* image;
  const char* fill;
};

class ProjectiveTransform : public Kernel {
 public:
  explicit ProjectiveTransform(const NodeView& node)
      : bilinear_(node.attrs.Choice("interpolation", {"NEAREST", "BILINEAR"}) == 1) {
    if (node.attrs.Has("fill_mode")) {
      mode_ = static_cast<FillMode>(node.attrs.Choice("fill_mode", {"CONSTANT", "REFLECT", "WRAP", "NEAREST"}));
    }
  }

  void Run(KernelContext& context) override {
    const ImageDims from = ImageDims::Of(context.input(0));
    const ImageDims to = context.num_inputs() > 2 ? from.Resized(context.input(2), "output_shape") : from;
    const Tensor& transforms = context.input(1);
    if (transforms.shape() != Shape{1, 8} && transforms.shape() != Shape{from.batch, 8}) {
      Fail("transforms has shape {}, but needs [1,8] or [{},8]", transforms.shape(), from.batch);
    }
    const DType dtype = bilinear_ ? DType::kFloat32 : context.output_type(0);
    Tensor result = context.Scratch(dtype, to.shape());
    if (result.size() != 0) {
      const Tensor images = CastTensor(context.input(0), dtype, context.arena());
      const Tensor fill = FillPixel(context, dtype, from.channels);
      const size_t pixel_bytes = fill.byte_size();
      ParallelFor(to.batch * to.height, to.width * (40.0 + to.channels), [&](int64_t begin, int64_t end) {
        for (int64_t row = begin; row < end; ++row) {
          const int64_t i = row / to.height;
          const char* image = static_cast<const char*>(images.raw_data()) + images.byte_size() / from.batch * i;
          TransformRow({from, pixel_bytes, image, static_cast<const char*>(fill.raw_data())},
                       transforms.data<float>() + 8 * (i % transforms.dim(0)), static_cast<float>(row % to.height),
                       to.width, static_cast<char*>(result.raw_data()) + row * to.width * pixel_bytes);
        }
      });
    }
    context.SetOutput(0, CastTensor(result, context.output_type(0), context.arena()));
  }

 private:
  // The fill value takes the type of the images before it is used.
  static Tensor FillPixel(const KernelContext& context, DType dtype, int64_t channels) {
    Tensor pixel = context.Scratch(context.output_type(0), {channels});
    if (context.num_inputs() > 3) {
      RequireRank(context.input(3), 0, "fill_value");
      FillElements(CastTensor(context.input(3), pixel.dtype(), context.arena()), 0, pixel, 0, channels);
    } else {
      ZeroElements(pixel);
    }
    return CastTensor(pixel, dtype, context.arena());
  }

  void TransformRow(const Canvas& canvas, const float* t, float row, int64_t width, char* target) const {
    for (int64_t i = 0; i < width; ++i, target += canvas.pixel_bytes) {
      const auto column = static_cast<float>(i);
      const float projection = t[6] * column + t[7] * row + 1;
      const float x = Fold(mode_, (t[0] * column + t[1] * row + t[2]) / projection, canvas.dims.width);
      const float y = Fold(mode_, (t[3] * column + t[4] * row + t[5]) / projection, canvas.dims.height);
      if (projection == 0) {
        std::memcpy(target, canvas.fill, canvas.pixel_bytes);
      } else if (bilinear_) {
        canvas.Interpolate(y, x, reinterpret_cast<float*>(target));
      } else {
        std::memcpy(target, canvas.PixelAt(std::round(y), std::round(x)), canvas.pixel_bytes);
      }
    }
  }

  bool bilinear_;
  FillMode mode_ = FillMode::kConstant;
};

}  // namespace

void RegisterProjectiveKernels(KernelTable& kernels) {
  for (const char* op : {"ImageProjectiveTransform", "ImageProjectiveTransformV2", "ImageProjectiveTransformV3"}) {
    kernels.Add<ProjectiveTransform>(op, {.types = kRealTypes + kHalfTypes, .type_attr = "dtype"});
  }
}

}  // namespace tfmini
