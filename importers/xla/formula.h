// XLA's operations are lowered to formulas: lists of TensorFlow's canonical ops.
#pragma once

#include <compare>
#include <optional>
#include <string>
#include <vector>

#include "core/errors.h"
#include "ir/attr.h"

namespace tfmini::xla {

// An output of a step, or an argument of the formula.
struct Ref {
  static constexpr int32_t kArgument = -1;
  int32_t step = kArgument;
  int32_t port = 0;
  auto operator<=>(const Ref&) const = default;
};
using Refs = std::vector<Ref>;

struct Step {
  std::string op;
  Refs inputs;
  AttrMap attrs;  // Without those that the inputs' types tell.
};

struct Formula {
  std::vector<Step> steps;  // Each comes after those that it reads.
  Refs results;
};

using Axes = std::vector<int64_t>;

// A tensor of known type and rank.
struct Value {
  int rank() const { return static_cast<int>(shape.size()); }

  Ref ref;
  DType dtype = DType::kInvalid;
  Axes shape;                                   // Negative where only the run tells.
  std::vector<std::optional<int64_t>> numbers;  // Of a short integer tensor: each element, if it is known. Else none.
  std::optional<double> splat;                  // What all elements are, if that is known.
};
using Values = std::vector<Value>;

class Builder;

// A number, or an int32 scalar that the run computes.
struct Size {
  Size(int64_t known) : number(known) {}
  Size(Builder& owner, Ref scalar) : builder(&owner), ref(scalar) {}

  std::optional<int64_t> number;
  Builder* builder = nullptr;
  Ref ref;
};
using Sizes = std::vector<Size>;

Size operator+(const Size& a, const Size& b);
Size operator-(const Size& a, const Size& b);
Size operator*(const Size& a, const Size& b);
Size operator/(const Size& a, int64_t b);  // For a >= 0 and b > 0.
Size Max(const Size& a, const Size& b);

class Builder {
 public:
  // Throws Error past Limits::nodes.
  Ref Add(std::string op, Refs inputs, AttrMap attrs = {});
  Ref Const(const Tensor& value);
  Ref Number(double value, DType dtype) { return Const(Tensor::Scalar(value).As(dtype)); }
  Ref Cast(Ref x, DType dtype) { return Add("Cast", {x}, {{"DstT", Attr::Type(dtype)}}); }
  Ref Scalar(const Size& size);
  Ref Vector(const Sizes& sizes);
  Ref Vector(const Axes& numbers) { return Vector(Sizes(numbers.begin(), numbers.end())); }
  // Adds the formula's steps. Where they are element-wise, the arguments may have any shape.
  Refs Apply(const Formula& formula, const Refs& arguments);

  Sizes DimsOf(const Value& x);
  // Of an integer tensor, which must have `count`.
  Sizes ElementsOf(const Value& x, size_t count);
  // Axis i of the result is axes[i]. Throws Error unless that is a permutation.
  Value Permuted(const Value& x, const Axes& axes);
  // The reverse: axis i becomes axes[i].
  Ref Unpermuted(Ref x, const Axes& axes);

  Formula Finish(Refs results) && { return {std::move(steps_), std::move(results)}; }

 private:
  std::vector<Step> steps_;
};

// Throws Error, for a model whose numbers contradict each other.
void Require(bool condition, std::string_view what);

template <class List>
auto At(const List& list, int64_t index) -> decltype(list[0]) {
  if (index < 0 || index >= std::ssize(list))
    Fail(ErrorCode::kInvalidModel, "it names item {} of {}", index, list.size());
  return list[index];
}

// The axes below `rank` that are not in `taken`, in order.
Axes OtherAxes(int rank, const Axes& taken);
Axes Joined(Axes head, const Axes& tail);
bool Contains(const Axes& axes, int64_t axis);

}  // namespace tfmini::xla
