#include "registry/ops/window_spec.h"

#include <limits>

#include "core/errors.h"

namespace tfmini {
namespace {

constexpr int64_t kLargestStep = std::numeric_limits<int32_t>::max();

Shape AsShape(std::span<const int64_t> values) { return {values.data(), values.data() + values.size()}; }

std::span<const int64_t> IntsOrNone(const AttrMap& attrs, std::string_view name) {
  return attrs.Has(name) ? std::span(attrs.Ints(name)) : std::span<const int64_t>();
}

void RequireOneAt(std::span<const int64_t> values, size_t index, std::string_view name) {
  if (values[index] == 1) return;
  Fail("{} is {}, but must be 1 for the {}", name, AsShape(values), index == 0 ? "batch" : "channels");
}

// Sets the output size and SAME padding. The size is negative if the window is far larger than the input.
void Resolve(Padding padding, WindowAxis& axis) {
  const int64_t extent = CheckedAdd(CheckedMul(axis.filter - 1, axis.dilation), 1);
  if (padding == Padding::kSame) {
    axis.output = CeilDiv(axis.input, axis.stride);
    const int64_t total = std::max<int64_t>(0, CheckedAdd((axis.output - 1) * axis.stride, extent) - axis.input);
    axis.pad_before = total / 2;
    axis.pad_after = total - axis.pad_before;
  } else {
    // The division truncates, so a window that is slightly too large gives an empty output, as in TensorFlow.
    axis.output = (CheckedAdd(axis.input, axis.pad_before + axis.pad_after + axis.stride) - extent) / axis.stride;
  }
}

void SetOutChannels(WindowGeometry& geometry, int64_t channels) {
  geometry.out_channels = channels;
  geometry.output_shape[geometry.spatial_rank + 1] = channels;
}

}  // namespace

WindowSpec::WindowSpec(const AttrMap& attrs, int spatial_rank)
    : spatial_rank_(spatial_rank),
      padding_(static_cast<Padding>(attrs.Choice("padding", {"VALID", "SAME", "EXPLICIT"}))) {
  if (spatial_rank != 2 && spatial_rank != 3) Fail("a window has 2 or 3 spatial dimensions, not {}", spatial_rank);
  if (attrs.Has("data_format")) attrs.Choice("data_format", {spatial_rank == 2 ? "NHWC" : "NDHWC", "CHANNELS_LAST"});

  const std::string_view ksize = attrs.Has("ksizes") ? "ksizes" : "ksize";
  if (attrs.Has(ksize)) {
    SetWindow(attrs.Ints(ksize), attrs.Ints("strides"));
  } else if (attrs.Has("strides")) {
    ReadSpatial(attrs.Ints("strides"), "strides", &WindowAxis::stride);
    RequireOneAt(attrs.Ints("strides"), spatial_rank + 1, "strides");
  }
  for (const std::string_view name : {"dilations", "rates"}) {
    const std::span<const int64_t> values = IntsOrNone(attrs, name);
    if (values.empty()) continue;
    ReadSpatial(values, name, &WindowAxis::dilation);
    RequireOneAt(values, spatial_rank + 1, name);
  }
  ReadExplicitPadding(IntsOrNone(attrs, "explicit_paddings"));
}

void WindowSpec::SetWindow(std::span<const int64_t> ksize, std::span<const int64_t> strides) {
  ReadSpatial(ksize, "ksize", &WindowAxis::filter);
  ReadSpatial(strides, "strides", &WindowAxis::stride);
  channel_window_ = ksize.back();
  if (strides.back() != channel_window_) {
    Fail("ksize {} and strides {} must be equal for the channels", AsShape(ksize), AsShape(strides));
  }
  const auto moves = [](const WindowAxis& axis) { return axis.filter != 1 || axis.stride != 1; };
  if (channel_window_ != 1 && (std::ranges::any_of(axes_, moves) || padding_ == Padding::kExplicit)) {
    Fail("a window over channels can have no spatial size, stride or padding, but ksize is {} and strides is {}",
         AsShape(ksize), AsShape(strides));
  }
}

void WindowSpec::ReadSpatial(std::span<const int64_t> values, std::string_view name, int64_t WindowAxis::*field) {
  if (std::ssize(values) != spatial_rank_ + 2) {
    Fail("{} has {} elements, but needs {}", name, values.size(), spatial_rank_ + 2);
  }
  for (const int64_t value : values) {
    if (value < 1 || value > kLargestStep) Fail("{} holds {}, which is not in [1, {}]", name, value, kLargestStep);
  }
  RequireOneAt(values, 0, name);
  for (int i = 0; i < spatial_rank_; ++i) axes_[3 - spatial_rank_ + i].*field = values[1 + i];
}

void WindowSpec::ReadExplicitPadding(std::span<const int64_t> values) {
  if (padding_ != Padding::kExplicit) {
    if (!values.empty()) Fail("explicit_paddings must be empty unless padding is EXPLICIT");
    return;
  }
  const int count = 2 * (spatial_rank_ + 2);
  if (std::ssize(values) != count) Fail("explicit_paddings has {} elements, but needs {}", values.size(), count);
  for (int i = 0; i < count; ++i) {
    if (values[i] < 0 || values[i] > kLargestStep) {
      Fail("explicit_paddings holds {}, which is not in [0, {}]", values[i], kLargestStep);
    }
    if (values[i] != 0 && (i < 2 || i >= count - 2)) {
      Fail("explicit_paddings is {}, but must be 0 for the batch and the channels", AsShape(values));
    }
  }
  for (int i = 0; i < spatial_rank_; ++i) {
    axes_[3 - spatial_rank_ + i].pad_before = values[2 * i + 2];
    axes_[3 - spatial_rank_ + i].pad_after = values[2 * i + 3];
  }
}

void WindowSpec::RequireRankOf(const Shape& shape, std::string_view what) const {
  if (shape.rank() != spatial_rank_ + 2) Fail("{} has shape {}, but needs rank {}", what, shape, spatial_rank_ + 2);
  for (const int64_t dim : shape) {
    if (dim < 0) Fail("the shape of {} has the negative dimension {}", what, dim);
  }
}

WindowGeometry WindowSpec::Sliding(const Shape& input, const Shape& window) const {
  RequireRankOf(input, "the input");
  const int64_t channels = input[spatial_rank_ + 1];
  WindowGeometry geometry{spatial_rank_, axes_, input[0], channels, channels, 1, input, input};
  for (int i = 0; i < spatial_rank_; ++i) {
    WindowAxis& axis = geometry.axes[3 - spatial_rank_ + i];
    axis.input = input[1 + i];
    axis.filter = window[i];
    if (axis.filter < 1) Fail("the window {} is empty", window);
    Resolve(padding_, axis);
    if (axis.output < 0) {
      Fail("a window of {} with dilation {} does not fit axis {} of the input {}, which is padded by {}", axis.filter,
           axis.dilation, 1 + i, input, axis.pad_before + axis.pad_after);
    }
    geometry.output_shape[1 + i] = axis.output;
  }
  // An empty tensor may have other dimensions of any size.
  for (const auto field : {&WindowAxis::input, &WindowAxis::output, &WindowAxis::filter}) {
    CheckedMul(CheckedMul(geometry.axes[0].*field, geometry.axes[1].*field), geometry.axes[2].*field);
  }
  return geometry;
}

WindowGeometry WindowSpec::Filtered(const Shape& input, const Shape& filter) const {
  RequireRankOf(filter, "the filter");
  return Sliding(input, SubShape(filter, 0, spatial_rank_));
}

WindowGeometry WindowSpec::Convolution(const Shape& input, const Shape& filter) const {
  WindowGeometry geometry = Filtered(input, filter);
  const int64_t group_channels = filter[spatial_rank_];
  if (group_channels == 0 || geometry.in_channels == 0 || geometry.in_channels % group_channels != 0) {
    Fail("the input {} has {} channels, which is no positive multiple of the {} that the filter {} takes", input,
         geometry.in_channels, group_channels, filter);
  }
  geometry.groups = geometry.in_channels / group_channels;
  SetOutChannels(geometry, filter[spatial_rank_ + 1]);
  if (geometry.out_channels % geometry.groups != 0) {
    Fail("the input {} and the filter {} make {} groups, which do not divide the {} output channels", input, filter,
         geometry.groups, geometry.out_channels);
  }
  return geometry;
}

WindowGeometry WindowSpec::Depthwise(const Shape& input, const Shape& filter) const {
  WindowGeometry geometry = Filtered(input, filter);
  if (filter[spatial_rank_] != geometry.in_channels) {
    Fail("the input {} has {} channels, but the filter {} takes {}", input, geometry.in_channels, filter,
         filter[spatial_rank_]);
  }
  geometry.groups = std::max<int64_t>(geometry.in_channels, 1);
  SetOutChannels(geometry, CheckedMul(geometry.in_channels, filter[spatial_rank_ + 1]));
  return geometry;
}

WindowGeometry WindowSpec::Transposed(const Shape& input_sizes, const Shape& filter, const Shape& values) const {
  RequireRankOf(filter, "the filter");
  RequireRankOf(values, "out_backprop");
  const bool spatial_only = spatial_rank_ == 2 && input_sizes.rank() == 2;
  WindowGeometry geometry =
      Convolution(spatial_only ? Shape{values[0], input_sizes[0], input_sizes[1], filter[2]} : input_sizes, filter);
  RequireOutputShape(geometry, values);
  return geometry;
}

WindowGeometry WindowSpec::Pooling(const Shape& input) const {
  Shape window;
  for (const WindowAxis& axis : std::span(axes_).last(spatial_rank_)) {
    if (std::max(axis.pad_before, axis.pad_after) >= axis.filter) {
      Fail("a padding of {} and {} must be less than the window of {}", axis.pad_before, axis.pad_after, axis.filter);
    }
    window.push_back(axis.filter);
  }
  WindowGeometry geometry = Sliding(input, window);
  if (geometry.in_channels % channel_window_ != 0) {
    Fail("a window of {} channels does not divide those of the input {}", channel_window_, input);
  }
  SetOutChannels(geometry, geometry.in_channels / channel_window_);
  return geometry;
}

void RequireOutputShape(const WindowGeometry& geometry, const Shape& gradient) {
  if (gradient == geometry.output_shape) return;
  Fail("out_backprop has shape {}, but the forward op turns the input {} into {}", gradient, geometry.input_shape,
       geometry.output_shape);
}

}  // namespace tfmini
