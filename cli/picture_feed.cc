#include "cli/picture_feed.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "cli/errors.h"
#include "cli/picture_formats.h"
#include "cli/picture_layout.h"
#include "cli/values.h"
#include "tfmini/io.h"

namespace tfmini::cli {
namespace {

// A free side keeps the picture's proportions.
Tensor Fitted(const Tensor& picture, const PictureLayout& layout, bool may_resize) {
  const int64_t height = picture.dim(0);
  const int64_t width = picture.dim(1);
  if ((layout.height < 0 || layout.height == height) && (layout.width < 0 || layout.width == width)) return picture;
  if (!may_resize) {
    const auto side = [](int64_t dim) { return dim < 0 ? "any" : std::to_string(dim); };
    Refuse("the picture's height and width are {} and {}, but the input takes {} and {}; add --resize to fit it",
           height, width, side(layout.height), side(layout.width));
  }
  const auto scaled = [](double side, double from, double to) { return std::max(1LL, std::llround(side * to / from)); };
  return ResizePicture(picture, layout.height < 0 ? scaled(height, width, layout.width) : layout.height,
                       layout.width < 0 ? scaled(width, height, layout.height) : layout.width);
}

Shape FeedShape(const Tensor& picture, const PictureLayout& layout) {
  Shape shape;
  if (layout.rank == 4) shape.push_back(1);
  if (layout.channels_first) shape.push_back(layout.channels);
  shape.push_back(picture.dim(0));
  shape.push_back(picture.dim(1));
  if (!layout.channels_first && layout.rank > 2) shape.push_back(layout.channels);
  return shape;
}

// Alpha has no mean.
double MeanOf(int channel, int channels, const std::vector<double>& mean) {
  const int colors = channels < 3 ? 1 : 3;
  if (mean.empty() || channel >= colors) return 0;
  if (colors == 1 && std::ranges::min(mean) != std::ranges::max(mean)) Refuse("it is grey, so give --mean one value");
  return mean[mean.size() == 1 ? 0 : channel];
}

// `unit` is the sample that counts as 1.
template <class T, class Sample>
Tensor Arranged(const Tensor& picture, double unit, const PictureLayout& layout, const PictureOptions& options) {
  Tensor feed(kDTypeOf<T>, FeedShape(picture, layout));
  const int channels = layout.channels;
  const int64_t pixels = picture.size() / channels;
  for (int channel = 0; channel < channels; ++channel) {
    const double mean = MeanOf(channel, channels, options.mean);
    const Sample* source = picture.data<Sample>() + channel;
    T* target = feed.data<T>() + layout.start(channel, options.bgr, pixels);
    const int64_t step = layout.step();
    for (int64_t i = 0; i < pixels; ++i)
      target[i * step] = static_cast<T>((source[i * channels] / unit - mean) * options.scale);
  }
  return feed;
}

// Floats run from 0 to 255 at any depth, with the low bits as a fraction. Integers get the samples as they are.
template <class Sample>
Tensor Converted(const Tensor& picture, DType dtype, const PictureLayout& layout, const PictureOptions& options) {
  const double unit = HasFractions(dtype) ? std::numeric_limits<Sample>::max() / 255.0 : 1;
  if (dtype == DType::kFloat32) return Arranged<float, Sample>(picture, unit, layout, options);
  const bool keeps_values = options.mean.empty() && options.scale == 1 && unit == 1;
  return (keeps_values ? Arranged<Sample, Sample> : Arranged<double, Sample>)(picture, unit, layout, options).As(dtype);
}

}  // namespace

Tensor PictureFeed(std::string_view bytes, const TensorInfo& input, const PictureOptions& options,
                   const Limits& limits) {
  const std::optional<PictureLayout> found = LayoutOf(input.shape);
  if (!found) {
    Refuse("no picture has the input's shape {}; prepare the array yourself and give it as a .npy",
           input.shape->ToString());
  }
  const PictureLayout& layout = *found;
  const DType dtype = input.dtype == DType::kInvalid ? DType::kFloat32 : input.dtype;
  const Tensor picture =
      Fitted(DecodeAnyPicture(bytes, layout.channels, DTypeSize(dtype) > 1, limits), layout, options.resize);
  return (picture.dtype() == DType::kUInt8 ? Converted<uint8_t> : Converted<uint16_t>)(picture, dtype, layout, options);
}

}  // namespace tfmini::cli
