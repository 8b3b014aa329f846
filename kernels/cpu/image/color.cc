// Colour spaces, and the adjustments of hue, saturation and contrast. Inside this file a hue lies in [0, 6].
#include <algorithm>
#include <array>
#include <cmath>

#include "core/cast.h"
#include "core/threads.h"
#include "kernels/cpu/image/register.h"
#include "kernels/cpu/image/scalar_input.h"

namespace tfmini {
namespace {

template <class T>
using Pixel = std::array<T, 3>;

// A colour as its hue and its least and greatest components.
template <class T>
struct HueRange {
  static HueRange Of(const Pixel<T>& rgb) {
    const auto [r, g, b] = rgb;
    HueRange color{0, std::min(std::min(r, g), b), std::max(std::max(r, g), b)};
    const T range = color.high - color.low;
    if (!(range > 0)) return color;
    if (r == color.high) {
      color.hue = (g - b) / range + (g < b ? 6 : 0);
    } else {
      color.hue = g == color.high ? (b - r) / range + 2 : (r - g) / range + 4;
    }
    return color;
  }

  T Saturation() const { return high > 0 ? (high - low) / high : 0; }
  void SetSaturation(T saturation) { low = high - saturation * high; }

  Pixel<T> ToRgb() const {
    const auto level = [this](T ramp) { return low + (high - low) * std::clamp<T>(ramp, 0, 1); };
    return {level(std::abs(hue - 3) - 1), level(2 - std::abs(hue - 2)), level(2 - std::abs(hue - 4))};
  }

  T hue;
  T low;
  T high;
};

template <class T, class Convert>
void MapPixels(KernelContext& context, int least_rank, const Convert& convert) {
  const Tensor& images = context.input(0);
  RequireMinRank(images, least_rank, "images");
  if (images.dim(images.rank() - 1) != 3) Fail("images has shape {}, but needs 3 channels", images.shape());
  const T* source = images.data<T>();
  T* target = context.AllocateOrReuse(0, images.shape(), {0}).template data<T>();
  ParallelFor(images.size() / 3, 25, [&](int64_t begin, int64_t end) {
    for (int64_t i = 3 * begin; i < 3 * end; i += 3) {
      const Pixel<T> pixel = convert(Pixel<T>{source[i], source[i + 1], source[i + 2]});
      std::copy(pixel.begin(), pixel.end(), target + i);
    }
  });
}

void RgbToHsv(KernelContext& context) {
  Dispatch(kFloatTypes, context.output_type(0), [&]<class T>() {
    MapPixels<T>(context, 1, [](const Pixel<T>& rgb) {
      const auto color = HueRange<T>::Of(rgb);
      return Pixel<T>{color.hue / 6, color.Saturation(), color.high};
    });
  });
}

void HsvToRgb(KernelContext& context) {
  Dispatch(kFloatTypes, context.output_type(0), [&]<class T>() {
    MapPixels<T>(context, 1, [](const Pixel<T>& hsv) {
      HueRange<T> color{hsv[0] * 6, 0, hsv[2]};
      color.SetSaturation(hsv[1]);
      return color.ToRgb();
    });
  });
}

void AdjustHue(KernelContext& context) {
  const float delta = FloatInput(context, 1, "delta");
  const float turn = 6 * (delta - std::floor(delta));
  MapPixels<float>(context, 3, [turn](const Pixel<float>& rgb) {
    auto color = HueRange<float>::Of(rgb);
    color.hue += turn;
    if (color.hue >= 6) color.hue -= 6;
    return color.ToRgb();
  });
}

void AdjustSaturation(KernelContext& context) {
  const float scale = FloatInput(context, 1, "scale");
  MapPixels<float>(context, 3, [scale](const Pixel<float>& rgb) {
    auto color = HueRange<float>::Of(rgb);
    color.SetSaturation(std::min(1.0F, std::max(0.0F, color.Saturation() * scale)));
    return color.ToRgb();
  });
}

// Turns and scales the chroma plane of the YIQ space, and scales the whole. The turn is in radians.
void AdjustHsvInYiq(KernelContext& context) {
  const float turn = FloatInput(context, 1, "delta_h");
  const float value = FloatInput(context, 3, "scale_v");
  const float chroma = value * FloatInput(context, 2, "scale_s");
  const float along = chroma * std::cos(turn);
  const float across = chroma * std::sin(turn);
  MapPixels<float>(context, 3, [=](const Pixel<float>& rgb) {
    const auto [r, g, b] = rgb;
    const float y = value * (0.299F * r + 0.587F * g + 0.114F * b);
    const float old_i = 0.596F * r - 0.274F * g - 0.322F * b;
    const float old_q = 0.211F * r - 0.523F * g + 0.312F * b;
    const float i = along * old_i - across * old_q;
    const float q = across * old_i + along * old_q;
    return Pixel<float>{y + 0.95617069F * i + 0.62143257F * q, y - 0.2726886F * i - 0.64681324F * q,
                        y - 1.103744F * i + 1.70062309F * q};
  });
}

// Moves each channel of each image away from its mean. The first version of the op also clips the result.
void AdjustContrast(KernelContext& context) {
  const Tensor images = CastTensor(context.input(0), DType::kFloat32, context.arena());
  RequireMinRank(images, 3, "images");
  const float factor = FloatInput(context, 1, "contrast_factor");
  const bool clips = context.num_inputs() == 4;
  const float low = clips ? FloatInput(context, 2, "min_value") : -INFINITY;
  const float high = clips ? FloatInput(context, 3, "max_value") : INFINITY;
  auto* target = context.Allocate(0, images.shape()).data<float>();
  if (images.size() == 0) return;
  const auto* source = images.data<float>();
  const int64_t channels = images.dim(images.rank() - 1);
  const int64_t pixels = images.dim(images.rank() - 3) * images.dim(images.rank() - 2);
  ParallelFor(images.size() / pixels, 6.0 * pixels, [&](int64_t begin, int64_t end) {
    for (int64_t plane = begin; plane < end; ++plane) {
      const int64_t first = plane / channels * pixels * channels + plane % channels;
      const int64_t last = first + pixels * channels;
      double sum = 0;
      for (int64_t i = first; i < last; i += channels) sum += source[i];
      const auto mean = static_cast<float>(sum / static_cast<double>(pixels));
      for (int64_t i = first; i < last; i += channels) {
        target[i] = std::max(std::min((source[i] - mean) * factor + mean, high), low);
      }
    }
  });
}

}  // namespace

void RegisterColorKernels(KernelTable& kernels) {
  constexpr KernelTraits kFloats{.types = kFloatTypes, .widen = Widen::kHalf};
  constexpr KernelTraits kFloat32{.types = {DType::kFloat32}, .widen = Widen::kHalf};
  kernels.Add("RGBToHSV", RgbToHsv, kFloats);
  kernels.Add("HSVToRGB", HsvToRgb, kFloats);
  kernels.Add("AdjustHue", AdjustHue, kFloat32);
  kernels.Add("AdjustHsvInYiq", AdjustHsvInYiq, kFloat32);
  kernels.Add("AdjustSaturation", AdjustSaturation, kFloat32);
  kernels.Add("AdjustContrast", AdjustContrast, {.types = kRealTypes});
  kernels.Add("AdjustContrastv2", AdjustContrast, kFloat32);
}

}  // namespace tfmini
