#include "cli/picture_feed.h"

#include <algorithm>
#include <cmath>

#include "cli/errors.h"
#include "cli/text.h"
#include "tfmini/io.h"

namespace tfmini::cli {
namespace {

// How an input wants its pictures. A side of -1 is free.
struct PictureLayout {
  int rank = 3;
  int64_t height = -1;
  int64_t width = -1;
  int channels = 3;
  bool channels_first = false;
};

PictureLayout LayoutOf(const PartialShape& declared) {
  if (!declared) return {};
  const Shape& shape = *declared;
  const int rank = shape.rank();
  if (rank == 3 || rank == 4) {
    const int64_t* dims = shape.end() - 3;
    const auto could_be_channels = [](int64_t dim) { return dim >= 1 && dim <= 4; };
    if (could_be_channels(dims[2])) return {rank, dims[0], dims[1], static_cast<int>(dims[2])};
    if (could_be_channels(dims[0])) return {rank, dims[1], dims[2], static_cast<int>(dims[0]), true};
    if (dims[2] < 0) return {rank, dims[0], dims[1]};
    if (rank == 3 && dims[0] < 0) return {rank, dims[1], dims[2], 1, true};  // A batch of grey pictures.
  }
  // Shapes such as [?,784] and [1,784] are batches of vectors, which tell no height and width.
  if (rank == 2 && (shape[0] > 1 || shape[1] < 0)) return {rank, shape[0], shape[1], 1};
  Refuse("no picture has the input's shape {}; prepare the array yourself and give it as a .npy", shape.ToString());
}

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

template <class T>
Tensor Arranged(const Tensor& picture, const PictureLayout& layout, const PictureOptions& options) {
  Tensor feed(kDTypeOf<T>, FeedShape(picture, layout));
  const int channels = layout.channels;
  const int64_t pixels = picture.size() / channels;
  for (int channel = 0; channel < channels; ++channel) {
    const double mean = MeanOf(channel, channels, options.mean);
    const int place = options.bgr && channels >= 3 && channel < 3 ? 2 - channel : channel;
    const uint8_t* source = picture.data<uint8_t>() + channel;
    T* target = feed.data<T>() + (layout.channels_first ? place * pixels : place);
    const int64_t step = layout.channels_first ? 1 : channels;
    for (int64_t i = 0; i < pixels; ++i)
      target[i * step] = static_cast<T>((source[i * channels] - mean) * options.scale);
  }
  return feed;
}

}  // namespace

Tensor PictureFeed(std::string_view bytes, const TensorInfo& input, const PictureOptions& options,
                   const Limits& limits) {
  const PictureLayout layout = LayoutOf(input.shape);
  const Tensor picture = Fitted(DecodePicture(bytes, layout.channels, limits), layout, options.resize);
  if (input.dtype == DType::kFloat32 || input.dtype == DType::kInvalid)
    return Arranged<float>(picture, layout, options);
  const bool keeps_values = options.mean.empty() && options.scale == 1;
  return (keeps_values ? Arranged<uint8_t> : Arranged<double>)(picture, layout, options).As(input.dtype);
}

}  // namespace tfmini::cli
