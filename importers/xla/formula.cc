#include "importers/xla/formula.h"

#include <algorithm>

#include "core/shapes.h"
#include "importers/read_graph.h"

namespace tfmini::xla {
namespace {

Size Computed(const char* op, const Size& a, const Size& b) {
  Builder& builder = *(a.builder != nullptr ? a.builder : b.builder);
  return {builder, builder.Add(op, {builder.Scalar(a), builder.Scalar(b)})};
}

void RequirePermutation(const Axes& axes, int rank) {
  Require(std::ssize(axes) == rank && OtherAxes(rank, axes).empty(), "each axis must be named once");
}

}  // namespace

Size operator+(const Size& a, const Size& b) {
  if (a.number && b.number) return CheckedAdd(*a.number, *b.number);
  return b.number == 0 ? a : Computed("AddV2", a, b);
}

Size operator-(const Size& a, const Size& b) {
  return b.number ? a + CheckedMul(*b.number, -1) : Computed("Sub", a, b);
}

Size operator*(const Size& a, const Size& b) {
  if (a.number && b.number) return CheckedMul(*a.number, *b.number);
  return a.number == 0 || b.number == 1 ? a : b.number == 0 || a.number == 1 ? b : Computed("Mul", a, b);
}

Size operator/(const Size& a, int64_t b) {
  return a.number ? Size(*a.number / b) : b == 1 ? a : Computed("FloorDiv", a, b);
}

Size Max(const Size& a, const Size& b) {
  return a.number && b.number ? Size(std::max(*a.number, *b.number)) : Computed("Maximum", a, b);
}

Ref Builder::Add(std::string op, Refs inputs, AttrMap attrs) {
  CheckNodeCount(steps_.size() + 1);
  steps_.push_back({std::move(op), std::move(inputs), std::move(attrs)});
  return {static_cast<int32_t>(steps_.size() - 1), 0};
}

Ref Builder::Const(const Tensor& value) {
  return Add("Const", {}, {{"dtype", Attr::Type(value.dtype())}, {"value", Attr::OfTensor(StoredTensor::Of(value))}});
}

Ref Builder::Scalar(const Size& size) {
  return size.number ? Const(Tensor::Scalar(*size.number).As(DType::kInt32)) : size.ref;
}

Ref Builder::Vector(const Sizes& sizes) {
  Axes numbers;
  for (const Size& size : sizes) {
    if (size.number) numbers.push_back(*size.number);
  }
  if (numbers.size() == sizes.size()) return Const(Tensor::From({std::ssize(numbers)}, numbers).As(DType::kInt32));
  Refs scalars;
  for (const Size& size : sizes) scalars.push_back(Scalar(size));
  return Add("Pack", scalars);
}

Refs Builder::Apply(const Formula& formula, const Refs& arguments) {
  const auto first = static_cast<int32_t>(steps_.size());
  const auto moved = [&](Refs refs) {
    for (Ref& ref : refs) ref = ref.step == Ref::kArgument ? At(arguments, ref.port) : Ref{first + ref.step, ref.port};
    return refs;
  };
  for (const Step& step : formula.steps) Add(step.op, moved(step.inputs), step.attrs);
  return moved(formula.results);
}

Sizes Builder::DimsOf(const Value& x) {
  Value shape{.dtype = DType::kInt32};
  for (const int64_t dim : x.shape) shape.numbers.push_back(dim >= 0 ? std::optional(dim) : std::nullopt);
  shape.shape = {x.rank()};
  if (std::ranges::any_of(x.shape, [](int64_t dim) { return dim < 0; })) shape.ref = Add("Shape", {x.ref});
  return ElementsOf(shape, x.rank());
}

Sizes Builder::ElementsOf(const Value& x, size_t count) {
  const bool has_open_size = std::ranges::any_of(x.shape, [](int64_t dim) { return dim < 0; });
  Require(has_open_size || std::cmp_equal(Shape(x.shape).num_elements(), count), "a list of sizes has another length");
  Sizes sizes;
  std::optional<Ref> flat;
  for (int64_t i = 0; std::cmp_less(i, count); ++i) {
    if (const std::optional<int64_t> known = x.numbers.size() == count ? x.numbers[i] : std::nullopt) {
      sizes.emplace_back(*known);
      continue;
    }
    if (!flat) flat = Add("Reshape", {Cast(x.ref, DType::kInt32), Vector(Axes{static_cast<int64_t>(count)})});
    sizes.emplace_back(*this, Add("StridedSlice", {*flat, Vector(Axes{i}), Vector(Axes{i + 1}), Vector(Axes{1})},
                                  {{"shrink_axis_mask", Attr::Int(1)}}));
  }
  return sizes;
}

Value Builder::Permuted(const Value& x, const Axes& axes) {
  RequirePermutation(axes, x.rank());
  if (std::ranges::is_sorted(axes)) return x;
  Value result{Add("Transpose", {x.ref, Vector(axes)}), x.dtype};
  for (const int64_t axis : axes) result.shape.push_back(x.shape[axis]);
  return result;
}

Ref Builder::Unpermuted(Ref x, const Axes& axes) {
  RequirePermutation(axes, static_cast<int>(axes.size()));
  Axes inverse(axes.size());
  for (int64_t i = 0; i < std::ssize(axes); ++i) inverse[axes[i]] = i;
  return std::ranges::is_sorted(axes) ? x : Add("Transpose", {x, Vector(inverse)});
}

void Require(bool condition, std::string_view what) {
  if (!condition) Fail(ErrorCode::kInvalidModel, "it is malformed: {}", what);
}

Axes OtherAxes(int rank, const Axes& taken) {
  Axes axes;
  for (int64_t axis = 0; axis < rank; ++axis) {
    if (!Contains(taken, axis)) axes.push_back(axis);
  }
  return axes;
}

Axes Joined(Axes head, const Axes& tail) {
  head.insert(head.end(), tail.begin(), tail.end());
  return head;
}

bool Contains(const Axes& axes, int64_t axis) { return std::ranges::find(axes, axis) != axes.end(); }

}  // namespace tfmini::xla
