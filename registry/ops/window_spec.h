// The attrs and shape rules of the ops that slide a window over 2 or 3 spatial dimensions, for every back end.
// Tensors are channels-last: [batch, (depth,) height, width, channels].
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>

#include "core/shapes.h"
#include "ir/attr.h"

namespace tfmini {

enum class Padding : uint8_t { kValid, kSame, kExplicit };

// The half-open range [begin, end).
struct TapRange {
  int64_t begin;
  int64_t end;
  int64_t size() const { return end - begin; }
};

// Tap `k` of output position `o` reads input position Start(o) + k * dilation, which may lie in the padding.
struct WindowAxis {
  int64_t input = 1;
  int64_t output = 1;
  int64_t filter = 1;
  int64_t stride = 1;
  int64_t dilation = 1;  // 1 means none.
  int64_t pad_before = 0;
  int64_t pad_after = 0;

  int64_t Start(int64_t o) const { return o * stride - pad_before; }

  // The taps that lie inside the input.
  TapRange Taps(int64_t o) const {
    const auto taps_within = [&](int64_t distance) {
      if (distance <= 0) return int64_t{0};
      return std::min(filter, dilation == 1 ? distance : CeilDiv(distance, dilation));
    };
    return {taps_within(-Start(o)), taps_within(input - Start(o))};
  }

  bool operator==(const WindowAxis&) const = default;
};

// "Input" and "output" are always those of the forward op, also for its gradients and for a transposed convolution.
// A filter's elements lie as [taps..., in_channels / groups, out_channels]. That holds for a depthwise filter too,
// whose groups are the input channels.
struct WindowGeometry {
  int spatial_rank = 2;
  std::array<WindowAxis, 3> axes;  // Depth, height, width. With two spatial dimensions, the depth is 1.
  int64_t batch = 0;
  int64_t in_channels = 0;
  int64_t out_channels = 0;
  int64_t groups = 1;
  Shape input_shape;
  Shape output_shape;

  // The last `spatial_rank` axes.
  std::span<const WindowAxis> spatial() const { return std::span(axes).last(spatial_rank); }
  // Positions in one image, and in one window. None of these overflows.
  int64_t input_pixels() const { return axes[0].input * axes[1].input * axes[2].input; }
  int64_t output_pixels() const { return axes[0].output * axes[1].output * axes[2].output; }
  int64_t taps() const { return axes[0].filter * axes[1].filter * axes[2].filter; }
};

// The functions that return a geometry use no heap memory, and throw Error if the shapes do not fit together.
// Any tensor may be empty, and the output may have elements when the input has none.
class WindowSpec {
 public:
  // Reads those of strides, ksize or ksizes, dilations or rates, padding, explicit_paddings and data_format that the
  // op has. `spatial_rank` is 2 or 3. Throws Error for a wrong value.
  WindowSpec(const AttrMap& attrs, int spatial_rank);

  // For the ops that take these as inputs. Each has an element for every dimension of the input.
  void SetWindow(std::span<const int64_t> ksize, std::span<const int64_t> strides);

  // The filter is [taps..., in_channels / groups, out_channels].
  WindowGeometry Convolution(const Shape& input, const Shape& filter) const;
  // The filter is [taps..., in_channels, multiplier].
  WindowGeometry Depthwise(const Shape& input, const Shape& filter) const;
  // The result has the geometry's input_shape, and `values` its output_shape. `input_sizes` is the result's shape, or
  // only its height and width.
  WindowGeometry Transposed(const Shape& input_sizes, const Shape& filter, const Shape& values) const;
  // The window is ksize. If it spans channels, it spans nothing else, and out_channels is less than in_channels.
  WindowGeometry Pooling(const Shape& input) const;
  // A window of the given spatial sizes over each channel.
  WindowGeometry Sliding(const Shape& input, const Shape& window) const;

  int spatial_rank() const { return spatial_rank_; }
  Padding padding() const { return padding_; }
  int64_t channel_window() const { return channel_window_; }

 private:
  void ReadSpatial(std::span<const int64_t> values, std::string_view name, int64_t WindowAxis::*field);
  void ReadExplicitPadding(std::span<const int64_t> values);
  void RequireRankOf(const Shape& shape, std::string_view what) const;
  WindowGeometry Filtered(const Shape& input, const Shape& filter) const;

  int spatial_rank_;
  Padding padding_;
  std::array<WindowAxis, 3> axes_;  // What the attrs tell of each.
  int64_t channel_window_ = 1;
};

// Throws Error unless `gradient` has the shape of the forward op's output.
void RequireOutputShape(const WindowGeometry& geometry, const Shape& gradient);

}  // namespace tfmini
