// Arithmetic on single elements, as TensorFlow does it: integers wrap, and a NaN wins a minimum or a maximum.
#pragma once

#include <complex>
#include <limits>
#include <type_traits>

#include "core/types.h"

namespace tfmini {

template <class T>
inline constexpr bool kIsComplex = IsComplex(kDTypeOf<T>);

// The value in a type whose overflow is defined.
template <class T>
constexpr auto Wrapping(T x) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<std::make_unsigned_t<decltype(+x)>>(x);
  } else {
    return x;
  }
}

template <class T>
constexpr bool IsNan(T x) {
  if constexpr (std::is_floating_point_v<T>) return std::isnan(x);
  return false;
}

template <class T>
constexpr bool IsNegative(T x) {
  if constexpr (std::is_signed_v<T>) return x < 0;
  return false;
}

template <class T>
T Conjugate(T x) {
  if constexpr (kIsComplex<T>) return std::conj(x);
  return x;
}

struct Plus {
  template <class T>
  static constexpr T kIdentity = T(0);
  template <class T>
  T operator()(T a, T b) const {
    return static_cast<T>(Wrapping(a) + Wrapping(b));
  }
};

struct Minus {
  template <class T>
  T operator()(T a, T b) const {
    return static_cast<T>(Wrapping(a) - Wrapping(b));
  }
};

struct Times {
  template <class T>
  static constexpr T kIdentity = T(1);
  template <class T>
  T operator()(T a, T b) const {
    if constexpr (kIsComplex<T>) {
      return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
    } else {
      return static_cast<T>(Wrapping(a) * Wrapping(b));
    }
  }
};

struct Smaller {
  template <class T, class Limits = std::numeric_limits<T>>
  static constexpr T kIdentity = Limits::has_infinity ? Limits::infinity() : Limits::max();
  template <class T>
  T operator()(T a, T b) const {
    return b < a || IsNan(b) ? b : a;
  }
};

struct Larger {
  template <class T, class Limits = std::numeric_limits<T>>
  static constexpr T kIdentity = Limits::has_infinity ? static_cast<T>(-Limits::infinity()) : Limits::lowest();
  template <class T>
  T operator()(T a, T b) const {
    return b > a || IsNan(b) ? b : a;
  }
};

}  // namespace tfmini
