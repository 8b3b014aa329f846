#include "cli/picture_output.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "cli/errors.h"
#include "cli/picture_layout.h"
#include "cli/values.h"

namespace tfmini::cli {
namespace {

// The values that become black and white.
struct Range {
  double low;
  double high;
};

constexpr Range kBytes = {0, 255};

// Networks overshoot their range a little.
Range LikelyRange(std::span<const double> values) {
  for (const Range range : {Range{0, 1}, Range{-1, 1}}) {
    const double slack = (range.high - range.low) / 4;
    const auto outside = [&](double value) { return value < range.low - slack || value > range.high + slack; };
    if (std::ranges::none_of(values, outside)) return range;
  }
  return kBytes;
}

template <class Sample>
Tensor Painted(std::span<const double> values, Range range, const PictureLayout& layout, bool bgr) {
  constexpr double kWhite = std::numeric_limits<Sample>::max();
  const int channels = layout.channels;
  const int64_t pixels = layout.height * layout.width;
  Tensor picture(kDTypeOf<Sample>, {layout.height, layout.width, channels});
  for (int channel = 0; channel < channels; ++channel) {
    const double* source = values.data() + layout.start(channel, bgr, pixels);
    Sample* target = picture.data<Sample>() + channel;
    for (int64_t i = 0; i < pixels; ++i) {
      const double level = (source[i * layout.step()] - range.low) / (range.high - range.low) * kWhite;
      target[i * channels] = level > 0 ? static_cast<Sample>(std::lround(std::min(level, kWhite))) : 0;
    }
  }
  return picture;
}

}  // namespace

Tensor OutputPicture(const std::string& name, const Tensor& output, const Options& options,
                     std::vector<Message>& messages) {
  const DType dtype = output.dtype();
  const std::optional<PictureLayout> layout = LayoutOf(output.shape());
  const bool is_real = dtype != DType::kString && dtype != DType::kComplex64 && dtype != DType::kComplex128;
  if (!layout || !is_real || output.size() == 0 || (output.rank() == 4 && output.dim(0) != 1)) {
    Refuse("output '{}' is {} {}, which is not one picture of 1 to 4 channels; use --save FILE.npz for it", name,
           DTypeName(dtype), output.shape().ToString());
  }
  const auto warn = [&](const std::string& text) {
    messages.push_back({Message::Kind::kWarning, fmt::format("output '{}' {}", name, text)});
  };
  const Tensor numbers = output.As(DType::kFloat64);
  const std::span values(numbers.data<double>(), numbers.size());

  Range range = dtype == DType::kBool ? Range{0, 1} : kBytes;
  const bool is_deep = dtype == DType::kUInt16 && options.png_range.empty() && std::ranges::max(values) > range.high;
  if (is_deep) {
    range.high = std::numeric_limits<uint16_t>::max();
  } else if (!options.png_range.empty()) {
    range = {options.png_range[0], options.png_range[1]};
  } else if (IsFloat(dtype)) {
    range = LikelyRange(values);
    warn(fmt::format("seems to run from {} to {}; --png-range LOW,HIGH settles that", range.low, range.high));
  } else if (std::ranges::min(values) < range.low || std::ranges::max(values) > range.high) {
    warn("has values beyond 0 to 255, which are clipped; --png-range LOW,HIGH sets another range");
  }
  if (std::ranges::any_of(values, [](double value) { return std::isnan(value); })) warn("has NaNs, which become black");
  return (is_deep ? Painted<uint16_t> : Painted<uint8_t>)(values, range, *layout, options.picture.bgr);
}

}  // namespace tfmini::cli
