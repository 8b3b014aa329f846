#pragma once

#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <optional>
#include <string>
#include <vector>

#include "tfmini/export.h"

namespace tfmini {

// A list of dimensions, outermost first. Shapes of ordinary rank take no heap memory.
class TFMINI_API Shape {
 public:
  Shape() = default;  // A scalar.
  Shape(std::initializer_list<int64_t> dims) : Shape(dims.begin(), dims.end()) {}
  Shape(const std::vector<int64_t>& dims) : Shape(dims.data(), dims.data() + dims.size()) {}
  Shape(const int64_t* first, const int64_t* last);

  Shape(const Shape& other) { *this = other; }
  Shape(Shape&& other) noexcept { *this = static_cast<Shape&&>(other); }
  Shape& operator=(const Shape& other) {
    if (this == &other) return *this;
    if (spilled_ != nullptr || other.spilled_ != nullptr) return Assign(other.begin(), other.end());
    rank_ = other.rank_;
    std::memcpy(inline_, other.inline_, sizeof inline_);
    return *this;
  }
  Shape& operator=(Shape&& other) noexcept {
    if (this == &other) return *this;
    delete[] spilled_;
    rank_ = other.rank_;
    spilled_ = other.spilled_;
    std::memcpy(inline_, other.inline_, sizeof inline_);
    other.rank_ = 0;
    other.spilled_ = nullptr;
    return *this;
  }
  ~Shape() { delete[] spilled_; }

  int rank() const { return rank_; }
  int64_t* begin() { return spilled_ != nullptr ? spilled_ : inline_; }
  int64_t* end() { return begin() + rank_; }
  const int64_t* begin() const { return spilled_ != nullptr ? spilled_ : inline_; }
  const int64_t* end() const { return begin() + rank_; }
  // The axis must lie in [0, rank).
  int64_t& operator[](int64_t axis) { return begin()[axis]; }
  int64_t operator[](int64_t axis) const { return begin()[axis]; }

  // Throws Error beyond 254 dimensions.
  void push_back(int64_t dim) {
    if (spilled_ == nullptr && rank_ < kInlineRank) {
      inline_[rank_++] = dim;
    } else {
      PushSpilled(dim);
    }
  }

  // The product of the dimensions. Throws Error if one is negative or the product overflows.
  int64_t num_elements() const;

  // Such as "[1,?,?,3]"; negative dimensions are unknown.
  std::string ToString() const;

  friend bool operator==(const Shape& a, const Shape& b) {
    if (a.rank_ != b.rank_) return false;
    for (int axis = 0; axis < a.rank_; ++axis) {
      if (a[axis] != b[axis]) return false;
    }
    return true;
  }
  friend bool operator!=(const Shape& a, const Shape& b) { return !(a == b); }

 private:
  static constexpr int kInlineRank = 6;

  Shape& Assign(const int64_t* first, const int64_t* last);
  void PushSpilled(int64_t dim);

  int rank_ = 0;
  int64_t* spilled_ = nullptr;
  int64_t inline_[kInlineRank] = {};
};

// A shape as a graph declares it: no value where the rank is unknown, and -1 for an unknown dimension.
using PartialShape = std::optional<Shape>;

}  // namespace tfmini
