#include "runtime/plugins/nvrtc/expression.h"

#include <algorithm>

#include "core/errors.h"
#include "core/shapes.h"

namespace tfmini {
namespace {

constexpr int kMostTerms = 256;  // It bounds the recursion.

}  // namespace

Expression::Expression(SpecScanner& scanner, const std::vector<std::string>& names) {
  ReadChain(scanner, names, 0, true);
}

int64_t Expression::Add(Term term) {
  if (terms_.size() == kMostTerms) Fail("the expression is too long");
  terms_.push_back(term);
  return std::ssize(terms_) - 1;
}

int64_t Expression::ReadChain(SpecScanner& scanner, const std::vector<std::string>& names, int depth, bool is_sum) {
  const auto operand = [&] {
    return is_sum ? ReadChain(scanner, names, depth, false) : ReadFactor(scanner, names, depth);
  };
  const std::string_view operators = is_sum ? "+-" : "*/%";
  for (int64_t left = operand();;) {
    const auto* next = std::ranges::find_if(operators, [&](const char& kind) { return scanner.Take({&kind, 1}); });
    if (next == operators.end()) return left;
    left = Add({*next, left, operand()});
  }
}

int64_t Expression::ReadFactor(SpecScanner& scanner, const std::vector<std::string>& names, int depth) {
  if (scanner.Take("(")) {
    if (depth == kMostTerms) Fail("the expression is nested too deeply");
    const int64_t inner = ReadChain(scanner, names, depth + 1, true);
    scanner.Expect(")");
    return inner;
  }
  const std::string_view word = scanner.Word();
  if (word[0] >= '0' && word[0] <= '9') {
    SpecScanner digits(word);
    const int64_t number = digits.Int();
    digits.ExpectEnd();
    return Add({'#', number, 0});
  }
  const auto found = std::ranges::find(names, word);
  if (found == names.end()) Fail("'{}' is no int attr, size or dimension that was named before", word);
  return Add({'$', found - names.begin(), 0});
}

int64_t Expression::ValueOf(size_t term, std::span<const int64_t> values) const {
  const auto [kind, left, right] = terms_[term];
  if (kind == '#') return left;
  if (kind == '$') return values[left];
  const int64_t a = ValueOf(left, values);
  const int64_t b = ValueOf(right, values);
  if (kind == '+') return CheckedAdd(a, b);
  if (kind == '-') return CheckedAdd(a, CheckedMul(b, -1));
  if (kind == '*') return CheckedMul(a, b);
  if (b == 0) Fail("a shape expression divides {} by 0", a);
  if (b == -1) return kind == '/' ? CheckedMul(a, -1) : 0;
  return kind == '/' ? a / b : a % b;
}

}  // namespace tfmini
