#include "registry/ops/array_spec.h"

#include <algorithm>

#include "core/tensors.h"

namespace tfmini {
namespace {

constexpr int kMaskBits = 32;

bool HasBit(uint32_t mask, int bit) { return ((mask >> bit) & 1) != 0; }

void AddAxis(SliceSpec& spec, int64_t begin, int64_t step, int64_t extent) {
  spec.begin.push_back(extent > 0 ? begin : 0);
  spec.step.push_back(extent > 1 ? step : 1);
  spec.extent.push_back(extent);
}

void AddWholeAxes(SliceSpec& spec, const Shape& input, int count) {
  for (int i = 0; i < count; ++i) {
    const int64_t dim = input[spec.extent.rank()];
    AddAxis(spec, 0, 1, dim);
    spec.shape.push_back(dim);
  }
}

void AddIndex(SliceSpec& spec, int64_t dim, int64_t index, int64_t step) {
  const int axis = spec.extent.rank();
  if (step < 0) Fail("the single index on axis {} needs a positive stride, not {}", axis, step);
  if (index < -dim || index >= dim) Fail("index {} is outside axis {}, which has size {}", index, axis, dim);
  AddAxis(spec, index < 0 ? index + dim : index, 1, 1);
}

// Python's rule for begin:end:step, where a bound may be left out.
void AddRange(SliceSpec& spec, int64_t dim, std::optional<int64_t> begin, std::optional<int64_t> end, int64_t step) {
  const bool forward = step > 0;
  const int64_t low = forward ? 0 : -1;
  const int64_t high = dim + low;
  const auto clamped = [&](int64_t bound) { return std::clamp(bound < 0 ? bound + dim : bound, low, high); };
  const int64_t first = begin ? clamped(*begin) : (forward ? low : high);
  const int64_t last = end ? clamped(*end) : (forward ? high : low);
  int64_t extent = 0;
  if (forward ? last > first : last < first) extent = (last - first + (forward ? -1 : 1)) / step + 1;
  AddAxis(spec, first, step, extent);
  spec.shape.push_back(extent);
}

}  // namespace

ConcatSpec ResolveConcat(int count, FunctionRef<const Shape&(int)> shape_of, const Tensor& axis) {
  if (count < 1) Fail("there is nothing to concatenate");
  const Shape& first = shape_of(0);
  const int64_t given = ScalarInt(axis, "the axis");
  const bool scalars = first.rank() == 0 && given == 0;
  ConcatSpec spec{scalars ? 0 : NormalizeAxis(given, first.rank()), scalars ? Shape{1} : first};
  for (int i = 1; i < count; ++i) {
    const Shape& shape = shape_of(i);
    bool fits = shape.rank() == first.rank();
    for (int k = 0; fits && k < first.rank(); ++k) fits = k == spec.axis || shape[k] == first[k];
    if (!fits) Fail("input {} has shape {}, but input 0 has {}; only axis {} may differ", i, shape, first, spec.axis);
    spec.shape[spec.axis] = CheckedAdd(spec.shape[spec.axis], scalars ? 1 : shape[spec.axis]);
  }
  return spec;
}

bool SliceSpec::IsContiguous(const Shape& input) const {
  bool inside_run = false;
  for (int axis = 0; axis < input.rank(); ++axis) {
    if (step[axis] != 1 || (inside_run && extent[axis] != input[axis])) return false;
    inside_run |= extent[axis] != 1;
  }
  return true;
}

SliceSpec ResolveSlice(const Shape& input, const Tensor& begin, const Tensor& size) {
  if (begin.rank() > 1 || size.rank() > 1 || begin.size() != input.rank() || size.size() != input.rank()) {
    Fail("begin and size must be vectors of {} elements for an input of shape {}, but have shapes {} and {}",
         input.rank(), input, begin.shape(), size.shape());
  }
  SliceSpec spec;
  for (int axis = 0; axis < input.rank(); ++axis) {
    const int64_t first = IntAt(begin, axis);
    const int64_t count = IntAt(size, axis);
    if (first < 0 || first > input[axis] || count < -1 || count > input[axis] - first) {
      Fail("begin {} and size {} do not fit axis {} of shape {}", first, count, axis, input);
    }
    AddAxis(spec, first, 1, count == -1 ? input[axis] - first : count);
  }
  spec.shape = spec.extent;
  return spec;
}

SliceMasks::SliceMasks(const AttrMap& attrs)
    : begin(attrs.Int("begin_mask")),
      end(attrs.Int("end_mask")),
      ellipsis(attrs.Int("ellipsis_mask")),
      new_axis(attrs.Int("new_axis_mask")),
      shrink_axis(attrs.Int("shrink_axis_mask")) {
  if ((ellipsis & (ellipsis - 1)) != 0) Fail("ellipsis_mask {} has more than one ellipsis", ellipsis);
}

SliceSpec ResolveStridedSlice(const Shape& input, const Tensor& begin, const Tensor& end, const Tensor& strides,
                              const SliceMasks& masks) {
  if (begin.rank() != 1 || begin.shape() != end.shape() || begin.shape() != strides.shape() ||
      begin.size() >= kMaskBits) {
    Fail("begin, end and strides must be vectors of one length below {}, but have shapes {}, {} and {}", kMaskBits,
         begin.shape(), end.shape(), strides.shape());
  }
  const auto count = static_cast<int>(begin.size());
  int indexed = 0;
  for (int i = 0; i < count; ++i) indexed += HasBit(masks.ellipsis | masks.new_axis, i) ? 0 : 1;
  if (indexed > input.rank()) Fail("{} indices are too many for shape {}", indexed, input);

  SliceSpec spec;
  for (int i = 0; i < count; ++i) {
    if (HasBit(masks.ellipsis, i)) {
      AddWholeAxes(spec, input, input.rank() - indexed);
    } else if (HasBit(masks.new_axis, i)) {
      spec.shape.push_back(1);
    } else {
      const int64_t dim = input[spec.extent.rank()];
      const int64_t step = IntAt(strides, i);
      if (step == 0) Fail("stride {} is 0", i);
      const auto bound = [i](uint32_t mask, const Tensor& bounds) {
        return HasBit(mask, i) ? std::nullopt : std::optional(IntAt(bounds, i));
      };
      if (HasBit(masks.shrink_axis, i)) {
        AddIndex(spec, dim, IntAt(begin, i), step);
      } else {
        AddRange(spec, dim, bound(masks.begin, begin), bound(masks.end, end), step);
      }
    }
  }
  AddWholeAxes(spec, input, input.rank() - spec.extent.rank());
  return spec;
}

}  // namespace tfmini
