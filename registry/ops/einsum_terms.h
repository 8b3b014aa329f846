#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>

namespace tfmini {

// The equation of an Einsum that is a plain product of two operands. An ellipsis is the one label '.'.
struct EinsumTerms {
  // Nothing if a term repeats a label, or a label is no letter or occurs in only one term.
  static std::optional<EinsumTerms> Parse(std::string equation) {
    for (size_t at = 0; (at = equation.find('.', at)) != std::string::npos; ++at) {
      if (equation.compare(at, 3, "...") != 0) return std::nullopt;
      equation.erase(at, 2);
    }
    const size_t comma = equation.find(',');
    const size_t arrow = equation.find("->");
    if (arrow == std::string::npos || comma > arrow) return std::nullopt;
    EinsumTerms terms{{equation.substr(0, comma), equation.substr(comma + 1, arrow - comma - 1)},
                      equation.substr(arrow + 2)};
    for (const std::string& term : {terms.operands[0], terms.operands[1], terms.result}) {
      for (const char label : term) {
        if (label != '.' && ((label | 32) < 'a' || (label | 32) > 'z')) return std::nullopt;
        if (std::ranges::count(term, label) > 1 || std::ranges::count(equation, label) < 2) return std::nullopt;
      }
    }
    return terms;
  }

  // The labels that are summed over, in the first operand's order.
  std::string Summed() const {
    std::string summed = operands[0];
    std::erase_if(summed, [this](char label) { return result.find(label) != std::string::npos; });
    return summed;
  }

  std::string operands[2];
  std::string result;
};

}  // namespace tfmini
