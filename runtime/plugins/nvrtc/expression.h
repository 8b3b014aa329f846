#pragma once

#include <span>
#include <string>
#include <vector>

#include "registry/opdefs/spec_scanner.h"

namespace tfmini {

// Integer arithmetic on named values, with + - * / % and parentheses. Division rounds towards zero.
class Expression {
 public:
  // Reads as far as the expression goes. Throws Error, also for a name that is not among `names`.
  Expression(SpecScanner& scanner, const std::vector<std::string>& names);

  // `values` go with the names. Throws Error on overflow and on division by zero.
  int64_t Evaluate(std::span<const int64_t> values) const { return ValueOf(terms_.size() - 1, values); }

 private:
  struct Term {
    char kind;     // An operator, '#' for the number `left`, or '$' for the name of that position.
    int64_t left;  // For an operator, these are earlier terms.
    int64_t right;
  };

  int64_t ReadChain(SpecScanner& scanner, const std::vector<std::string>& names, int depth, bool is_sum);
  int64_t ReadFactor(SpecScanner& scanner, const std::vector<std::string>& names, int depth);
  int64_t Add(Term term);
  int64_t ValueOf(size_t term, std::span<const int64_t> values) const;

  std::vector<Term> terms_;
};

}  // namespace tfmini
