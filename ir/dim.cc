#include "ir/dim.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>

namespace tfmini {

Dim::Dim(int64_t factor, const Symbols& symbols, int64_t offset)
    : factor_(factor), offset_(offset), symbols_(factor != 0 ? symbols : Symbols()), is_known_(true) {}

Dim Dim::Of(Symbol symbol) { return {1, {symbol}, 0}; }

Dim operator+(const Dim& a, const Dim& b) {
  int64_t factor = 0;
  int64_t offset = 0;
  if (!a.is_known_ || !b.is_known_ || (a.factor_ != 0 && b.factor_ != 0 && a.symbols_ != b.symbols_) ||
      __builtin_add_overflow(a.factor_, b.factor_, &factor) || __builtin_add_overflow(a.offset_, b.offset_, &offset)) {
    return {};
  }
  return {factor, a.factor_ != 0 ? a.symbols_ : b.symbols_, offset};
}

Dim operator*(const Dim& a, const Dim& b) {
  if (!a.is_known_ || !b.is_known_) return {};
  if (a.factor_ == 0 && b.factor_ != 0) return b * a;
  int64_t factor = 0;
  int64_t offset = 0;
  if (b.factor_ == 0) {
    const bool overflows =
        __builtin_mul_overflow(a.factor_, b.offset_, &factor) || __builtin_mul_overflow(a.offset_, b.offset_, &offset);
    return overflows ? Dim() : Dim(factor, a.symbols_, offset);
  }
  std::array<Symbol, 6> both = {};
  std::ranges::merge(a.symbols_, b.symbols_, both.begin(), std::greater());
  if (a.offset_ != 0 || b.offset_ != 0 || both[3] != 0 || __builtin_mul_overflow(a.factor_, b.factor_, &factor)) {
    return {};
  }
  return {factor, {both[0], both[1], both[2]}, 0};
}

Dim operator/(const Dim& a, const Dim& b) {
  const int64_t divisor = b.number().value_or(0);
  if (!a.is_known_ || divisor <= 0 || a.factor_ % divisor != 0 || a.offset_ % divisor != 0) return {};
  return {a.factor_ / divisor, a.symbols_, a.offset_ / divisor};
}

std::string Dim::ToString() const {
  if (!is_known_) return "?";
  if (factor_ == 0) return std::to_string(offset_);
  std::string text = factor_ == 1 ? "" : std::to_string(factor_);
  for (auto symbol = symbols_.rbegin(); symbol != symbols_.rend(); ++symbol) {
    if (*symbol != 0) text += fmt::format("{}s{}", text.empty() ? "" : "*", *symbol);
  }
  return offset_ == 0 ? text : fmt::format("{}{:+}", text, offset_);
}

}  // namespace tfmini
