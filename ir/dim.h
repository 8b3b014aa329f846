// Integers that are known before the run, at least in terms of each other.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>

namespace tfmini {

// A size that only the run reveals, such as the batch. It is never negative. Symbols count from 1.
using Symbol = int32_t;

// A dimension, or an element of a shape tensor: factor * (a product of up to three symbols) + offset, or unknown.
// Arithmetic whose result has no such form, or overflows, gives unknown.
class Dim {
 public:
  Dim() = default;
  Dim(int64_t number) : offset_(number), is_known_(true) {}
  static Dim Of(Symbol symbol);

  bool is_known() const { return is_known_; }
  std::optional<int64_t> number() const { return is_known_ && factor_ == 0 ? std::optional(offset_) : std::nullopt; }
  // The symbol that it is, or 0.
  Symbol symbol() const { return factor_ == 1 && offset_ == 0 && symbols_[1] == 0 ? symbols_[0] : 0; }
  // Itself if it cannot be negative, and else unknown.
  Dim AsSize() const { return factor_ >= 0 && offset_ >= 0 ? *this : Dim(); }

  // Two unknowns compare equal. To ask whether two sizes are the same in every run, use AreSame.
  bool operator==(const Dim&) const = default;
  friend bool AreSame(const Dim& a, const Dim& b) { return a.is_known_ && a == b; }

  friend Dim operator+(const Dim& a, const Dim& b);
  friend Dim operator-(const Dim& a, const Dim& b) { return a + b * -1; }
  friend Dim operator*(const Dim& a, const Dim& b);
  // Known only if `b` is a positive number that always divides `a`.
  friend Dim operator/(const Dim& a, const Dim& b);

  // Such as "7", "2*s1*s3+1" or "?".
  std::string ToString() const;

 private:
  using Symbols = std::array<Symbol, 3>;  // The greatest first, then zeros. All are zero if the factor is.

  Dim(int64_t factor, const Symbols& symbols, int64_t offset);

  int64_t factor_ = 0;
  int64_t offset_ = 0;
  Symbols symbols_ = {};
  bool is_known_ = false;
};

}  // namespace tfmini
