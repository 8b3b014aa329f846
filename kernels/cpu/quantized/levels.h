// The levels of a quantised type, spread over a range of floats.
//
// TensorFlow converts single values in double precision and whole tensors in float, and the two round differently.
// A level more or less in one layer shifts the ranges of all that follow, so the choice between them, the order of
// operations and the precision of each one matter throughout this folder.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

#include "registry/kernel.h"

namespace tfmini {

inline constexpr TypeList<uint8_t, int8_t, uint16_t, int16_t, int32_t> kLevelTypes;

struct FloatRange {
  float min;
  float max;
  bool operator==(const FloatRange&) const = default;
};

// From inputs `first` and `first + 1`. Errors call the tensor that they describe `what`.
FloatRange ReadRange(const KernelContext& context, int first, std::string_view what);
// The same, but throws Error unless the maximum exceeds the minimum.
FloatRange ReadProperRange(const KernelContext& context, int first, std::string_view what);
// To outputs `first` and `first + 1`.
void WriteRange(KernelContext& context, int first, FloatRange range);

// Throws Error unless the attr has this type.
void RequireTypeAttr(const NodeView& node, std::string_view attr, DType dtype);

// Truncates. NaN, and what an int64_t cannot hold with room to spare, become 0.
template <class T>
int64_t ToInteger(T value) {
  return std::abs(value) < T{0x1p62} ? static_cast<int64_t>(value) : 0;
}

// TensorFlow widens a 32-bit level by way of a float, which keeps 24 of its bits.
inline int64_t ThroughFloat(int64_t level) { return static_cast<int64_t>(static_cast<float>(level)); }

// Like std::round, which is a library call on the baseline instruction set.
inline float RoundHalfAway(float x) {
  constexpr float kJustUnderHalf = 0x1.fffffep-2F;
  return std::abs(x) < 0x1p23F ? static_cast<float>(static_cast<int32_t>(x + std::copysign(kJustUnderHalf, x))) : x;
}

// Keeps a NaN, and prefers `low` if the bounds are crossed.
template <class T>
T Limited(T x, T low, T high) {
  return std::max(std::min(x, high), low);
}

// The factor that takes `value` to `level`; the largest there is, unless both lie on the same side of 0.
template <class T>
T ScaleToReach(T level, T value) {
  return level * value > 0 ? level / value : std::numeric_limits<T>::max();
}

struct Levels {
  // The type must be one of kLevelTypes, or a quantised type that they store.
  explicit Levels(DType dtype);

  double intervals() const { return static_cast<double>(highest - lowest); }

  // For single values.
  float Value(int64_t level, FloatRange range) const;
  int64_t UnclampedLevel(float value, FloatRange range) const;
  int32_t Level(float value, FloatRange range) const;

  int64_t lowest;
  int64_t highest;
};

// For whole tensors: from a level to its value.
struct Dequantizer {
  // The lowest level stands for the range's minimum, moved so that 0 has a level.
  static Dequantizer MinFirst(Levels levels, FloatRange range);

  float operator()(int32_t level) const { return (static_cast<float>(level) + shift) * scale + offset; }

  float shift = 0;
  float scale = 0;
  float offset = 0;
};

// For whole tensors: the inverse of Dequantizer::MinFirst.
class MinFirstQuantizer {
 public:
  MinFirstQuantizer(Levels levels, FloatRange range);

  int64_t operator()(float value) const {
    return ToInteger(Limited(RoundHalfAway(value * scale_) - offset_, low_, high_));
  }

 private:
  float scale_;
  float offset_;
  float low_;
  float high_;
};

}  // namespace tfmini
