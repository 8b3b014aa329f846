// Padding, convolutions and pools.
#include <algorithm>
#include <bit>

#include "core/shapes.h"
#include "core/types.h"
#include "importers/xla/operations.h"

namespace tfmini::xla {
namespace {

constexpr int kMostRounds = 30;  // Of doubling, for a size that only the run tells.

bool IsPlain(const Slide& slide) { return slide.low.number == 0 && slide.high.number == 0 && slide.gaps.number == 0; }
bool IsIdle(const Slide& slide) { return IsPlain(slide) && slide.stride == 1 && slide.size.number == 1; }

void RequireSlides(const Slides& slides, int rank) {
  Require(std::ssize(slides) == rank, "the window has another rank");
  for (const Slide& slide : slides) {
    Require(slide.stride > 0 && slide.dilation > 0 && slide.gaps.number.value_or(0) >= 0 &&
                slide.size.number.value_or(1) > 0,
            "a stride, a dilation or a window is not positive");
  }
}

Size SpanOf(const Slide& slide) { return (slide.size - 1) * slide.dilation + 1; }

Size PaddedSize(const Size& size, const Slide& slide) {
  return size + Max(size - 1, 0) * slide.gaps + slide.low + slide.high;
}

// Whether TensorFlow's SAME padding is the same.
bool IsSame(const Slide& slide, int64_t size) {
  const std::optional<int64_t> span = SpanOf(slide).number;
  if (!span || slide.gaps.number != 0 || (slide.stride > 1 && size < 0)) return false;
  const int64_t last = slide.stride == 1 || size % slide.stride == 0 ? slide.stride : size % slide.stride;
  const int64_t total = std::max<int64_t>(*span - last, 0);
  return slide.low.number == total / 2 && slide.high.number == total - total / 2;
}

bool AreSame(const Slides& slides, const Value& images) {
  for (size_t i = 0; i < slides.size(); ++i) {
    if (!IsSame(slides[i], images.shape[i + 1])) return false;
  }
  return true;
}

// With 1 for the batch and the channels.
template <class Field>
Attr ImageAttr(const Slides& slides, const Field& field) {
  Axes values = {1};
  for (const Slide& slide : slides) values.push_back(field(slide));
  return Attr::Ints(Joined(values, {1}));
}

Attr StridesOf(const Slides& slides) {
  return ImageAttr(slides, [](const Slide& slide) { return slide.stride; });
}

Ref PadImages(Builder& b, const Value& images, Ref value, Slides slides) {
  slides.emplace(slides.begin());
  slides.emplace_back();
  return Pad(b, images, value, slides);
}

Value WithAxis(Builder& b, Value x, int axis) {
  x.ref = b.Add("ExpandDims", {x.ref, b.Scalar(axis)});
  x.shape.insert(x.shape.begin() + axis, 1);
  return x;
}

Ref WithoutAxis(Builder& b, Ref x, int axis) { return b.Add("Squeeze", {x}, {{"squeeze_dims", Attr::Ints({axis})}}); }

Ref Paddings(Builder& b, const Sizes& pairs) {
  return b.Add("Reshape", {b.Vector(pairs), b.Vector(Axes{std::ssize(pairs) / 2, 2})});
}

// Each element gets its gap behind it, the last one too.
Ref WithGaps(Builder& b, Ref x, Ref value, Sizes& dims, int axis, const Size& gaps) {
  Sizes pairs(2 * dims.size() + 2, 0);
  pairs[2 * axis + 3] = gaps;
  dims[axis] = dims[axis] * (gaps + 1);
  const Ref columns = b.Add("ExpandDims", {x, b.Scalar(axis + 1)});
  return b.Add("Reshape", {b.Add("PadV2", {columns, Paddings(b, pairs), value}), b.Vector(dims)});
}

// With gaps in the input, it is the gradient of a strided convolution by the reversed filter.
Ref TransposedConvolution(Builder& b, const Value& x, const Value& filter, Slides slides) {
  const int spatial = x.rank() - 2;
  const Axes taps = OtherAxes(spatial, {});
  const Value reversed{b.Add("ReverseV2", {filter.ref, b.Vector(taps)}), filter.dtype, filter.shape};
  Sizes full = b.DimsOf(x);
  full.back() = b.DimsOf(filter).back();
  Sizes same = full;
  bool is_same = true;
  for (int i = 0; i < spatial; ++i) {
    Slide& slide = slides[i];
    slide.stride = (slide.gaps + 1).number.value_or(1);
    same[i + 1] = full[i + 1] * slide.stride;
    full[i + 1] = (full[i + 1] - 1) * slide.stride + slide.size;
    slide = {slide.low - slide.size + 1, slide.high - slide.size + 1, 0, slide.stride, 1, slide.size};
    const int64_t excess = slide.size.number.value_or(0) - slide.stride;
    is_same &= excess >= 0 && slide.low.number == -(excess / 2) && slide.high.number == excess / 2 - excess;
  }
  Value y{
      b.Add(spatial == 2 ? "Conv2DBackpropInput" : "Conv3DBackpropInputV2",
            {b.Vector(is_same ? same : full), b.Permuted(reversed, Joined(taps, {spatial + 1, spatial})).ref, x.ref},
            {{"strides", StridesOf(slides)}, {"padding", Attr::String(is_same ? "SAME" : "VALID")}}),
      x.dtype};
  for (const Size& size : full) y.shape.push_back(size.number.value_or(-1));
  return is_same ? y.ref : PadImages(b, y, b.Number(0, x.dtype), slides);
}

Ref ConvolveImages(Builder& b, const Value& x, const Value& filter, const Slides& slides) {
  const auto is_transposed = [](const Slide& slide) {
    return slide.stride == 1 && slide.dilation == 1 && slide.gaps.number;
  };
  const auto has_gaps = [](const Slide& slide) { return slide.gaps.number != 0; };
  const bool has_one_group = x.shape.back() >= 0 && x.shape.back() == filter.shape[slides.size()];
  if (has_one_group && IsFloat(x.dtype) && std::ranges::any_of(slides, has_gaps) &&
      std::ranges::all_of(slides, is_transposed)) {
    return TransposedConvolution(b, x, filter, slides);
  }
  const bool is_same = AreSame(slides, x);
  const int64_t channels = x.shape.back();
  const bool is_depthwise = slides.size() == 2 && IsFloat(x.dtype) && channels > 1 && filter.shape[2] == 1 &&
                            std::ranges::min(filter.shape) > 0 && slides[0].stride == slides[1].stride &&
                            slides[0].dilation == 1 && slides[1].dilation == 1;
  const Ref taps = is_depthwise
                       ? b.Add("Reshape", {filter.ref, b.Vector(Axes{filter.shape[0], filter.shape[1], channels, -1})})
                       : filter.ref;
  return b.Add(is_depthwise         ? "DepthwiseConv2dNative"
               : slides.size() == 2 ? "Conv2D"
                                    : "Conv3D",
               {is_same ? x.ref : PadImages(b, x, b.Number(0, x.dtype), slides), taps},
               {{"strides", StridesOf(slides)},
                {"dilations", ImageAttr(slides, [](const Slide& slide) { return slide.dilation; })},
                {"padding", Attr::String(is_same ? "SAME" : "VALID")}});
}

// A pool of channels-last images. Padding takes part in a sum, but not in TensorFlow's average.
Ref PoolImages(Builder& b, const Value& x, const Value& initial, const Slides& slides, bool sums) {
  if (slides.size() == 1) return WithoutAxis(b, PoolImages(b, WithAxis(b, x, 1), initial, {{}, slides[0]}, sums), 1);
  const bool is_same = !sums && AreSame(slides, x);
  const Attr window = ImageAttr(slides, [](const Slide& slide) { return slide.size.number.value_or(1); });
  const Ref pooled =
      b.Add(std::string(sums ? "AvgPool" : "MaxPool") + (slides.size() == 3 ? "3D" : ""),
            {is_same ? x.ref : PadImages(b, x, initial.ref, slides)},
            {{"ksize", window}, {"strides", StridesOf(slides)}, {"padding", Attr::String(is_same ? "SAME" : "VALID")}});
  return sums ? b.Add("Mul", {pooled, b.Number(static_cast<double>(Shape(window.ints).num_elements()), x.dtype)})
              : pooled;
}

// A window as long as its axis, with padding on one side, makes a running total.
std::optional<Ref> Cumulative(Builder& b, const Value& x, const Slides& slides, std::string_view op) {
  const auto moving = std::ranges::find_if_not(slides, IsIdle);
  if (moving == slides.end() || !std::all_of(moving + 1, slides.end(), IsIdle)) return std::nullopt;
  const Slide& slide = *moving;
  const int64_t axis = moving - slides.begin();
  const int64_t size = x.shape[axis];
  const bool reverse = slide.low.number == 0;
  if (size < 0 || slide.size.number != size || slide.stride != 1 || slide.dilation != 1 || slide.gaps.number != 0 ||
      (reverse ? slide.high : slide.low).number != size - 1 || (!reverse && slide.high.number != 0)) {
    return std::nullopt;
  }
  return b.Add(op == "Mul" ? "Cumprod" : "Cumsum", {x.ref, b.Scalar(axis)}, {{"reverse", Attr::Bool(reverse)}});
}

// Reduces windows that start at every position, by doubling their length, and then takes the strides.
Ref ReduceAlong(Builder& b, Ref x, Ref initial, int axis, int rank, const Size& length, const Slide& slide,
                const Formula& reducer) {
  const auto part = [&](Ref from, const Size& begin, const Size& count, int64_t stride) {
    Sizes begins(axis + 1, 0);
    Sizes ends = begins;
    Axes strides(axis + 1, 1);
    begins[axis] = begin;
    ends[axis] = begin + count;
    strides[axis] = stride;
    return b.Add("StridedSlice", {from, b.Vector(begins), b.Vector(ends), b.Vector(strides)},
                 {{"end_mask", Attr::Int((int64_t{1} << axis) - 1)}});
  };
  const auto combined = [&](Ref first, Ref second) { return At(b.Apply(reducer, {first, second}), 0); };
  Require(rank < 32, "the rank is too high");
  const Size starts = Max(length - SpanOf(slide) + 1, 0);
  const int rounds = slide.size.number ? std::bit_width(static_cast<uint64_t>(*slide.size.number)) : kMostRounds;
  Ref total = initial;
  Size taken = 0;
  for (int round = 0; round < rounds; ++round) {
    const int64_t width = int64_t{1} << round;
    const Size is_due = slide.size / width - slide.size / (2 * width) * 2;
    if (is_due.number != 0) {
      const Ref sum = combined(total, part(x, taken * is_due * slide.dilation, starts, slide.stride));
      total = is_due.number ? sum : b.Add("SelectV2", {b.Cast(is_due.ref, DType::kBool), sum, total});
    }
    taken = taken + is_due * width;
    // What lies past the end is never part of a window.
    Sizes pairs(2 * static_cast<size_t>(rank), 0);
    const Size shift = length - Max(length - CheckedMul(width, slide.dilation), 0);
    pairs[2 * axis + 1] = shift;
    x = combined(x, b.Add("PadV2", {part(x, shift, length - shift, 1), Paddings(b, pairs), initial}));
  }
  return total;
}

}  // namespace

Ref Pad(Builder& b, const Value& x, Ref value, const Slides& slides) {
  RequireSlides(slides, x.rank());
  if (std::ranges::all_of(slides, IsPlain)) return x.ref;
  Ref y = x.ref;
  Sizes dims = b.DimsOf(x);
  Sizes pairs;
  Sizes begins;
  Sizes sizes;
  bool crops = false;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const Slide& slide = slides[axis];
    sizes.push_back(PaddedSize(dims[axis], slide));
    if (slide.gaps.number != 0) y = WithGaps(b, y, value, dims, axis, slide.gaps);
    pairs.insert(pairs.end(), {Max(slide.low, 0), Max(slide.high, 0)});
    begins.push_back(Max(Size(0) - slide.low, 0));
    crops |= slide.gaps.number != 0 || slide.low.number.value_or(-1) < 0 || slide.high.number.value_or(-1) < 0;
  }
  y = b.Add("PadV2", {y, Paddings(b, pairs), value});
  return crops ? b.Add("Slice", {y, b.Vector(begins), b.Vector(sizes)}) : y;
}

Ref Convolution(Builder& b, const Value& x, const Value& filter, const ConvolutionAxes& axes, Slides slides) {
  if (slides.empty() || slides.size() > 3) {
    Fail(ErrorCode::kUnsupported, "a convolution in {} dimensions is not supported", slides.size());
  }
  RequireSlides(slides, x.rank() - 2);
  Require(filter.rank() == x.rank(), "the filter has another rank");
  const Value images = b.Permuted(x, axes.input);
  const Value taps = b.Permuted(filter, axes.filter);
  const Sizes window = b.DimsOf(taps);
  for (size_t i = 0; i < slides.size(); ++i) slides[i].size = window[i];
  const Ref y =
      slides.size() > 1
          ? ConvolveImages(b, images, taps, slides)
          : WithoutAxis(b, ConvolveImages(b, WithAxis(b, images, 1), WithAxis(b, taps, 0), {{}, slides[0]}), 1);
  return b.Unpermuted(y, axes.output);
}

Ref ReduceWindow(Builder& b, const Value& x, const Value& initial, const Slides& slides, const Formula& reducer) {
  RequireSlides(slides, x.rank());
  const std::string_view op = SoleOp(reducer);
  const bool is_neutral = IsNeutral(op, initial);
  if (is_neutral && (op == "AddV2" || op == "Mul")) {
    if (const std::optional<Ref> total = Cumulative(b, x, slides, op)) return *total;
  }
  const auto suits_pool = [](const Slide& slide) { return slide.dilation == 1 && slide.size.number; };
  if (is_neutral && (op == "AddV2" || op == "Maximum") && x.dtype == DType::kFloat32 && x.rank() >= 3 &&
      x.rank() <= 5 && IsIdle(slides.front()) && IsIdle(slides.back()) && std::ranges::all_of(slides, suits_pool)) {
    return PoolImages(b, x, initial, {slides.begin() + 1, slides.end() - 1}, op == "AddV2");
  }
  const Sizes dims = b.DimsOf(x);
  Ref y = Pad(b, x, initial.ref, slides);
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (slides[axis].stride == 1 && slides[axis].size.number == 1) continue;
    y = ReduceAlong(b, y, initial.ref, axis, x.rank(), PaddedSize(dims[axis], slides[axis]), slides[axis], reducer);
  }
  return y;
}

}  // namespace tfmini::xla
