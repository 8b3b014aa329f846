#include "core/float8.h"

#include <algorithm>
#include <cmath>

namespace tfmini {
namespace {

struct Format {
  int fraction_bits;
  int least_exponent;  // Of a normal number.
  int first_special;   // The code after the largest finite number.
  int nan;
};

constexpr Format FormatOf(DType type) {
  return type == DType::kFloat8E5M2 ? Format{2, -14, 0x7c, 0x7e} : Format{3, -6, 0x7f, 0x7f};
}

}  // namespace

double FromFloat8(DType type, uint8_t bits) {
  const Format format = FormatOf(type);
  const int code = bits & 0x7f;
  const int steps = std::max((code >> format.fraction_bits) - 1, 0);
  double value =
      std::ldexp(code - (steps << format.fraction_bits), format.least_exponent + steps - format.fraction_bits);
  if (code >= format.first_special) value = code == format.first_special && code != format.nan ? INFINITY : NAN;
  return bits == code ? value : -value;
}

uint8_t ToFloat8(DType type, double value) {
  const Format format = FormatOf(type);
  const int sign = std::signbit(value) ? 0x80 : 0;
  if (std::isnan(value)) return sign | format.nan;
  const double magnitude = std::min(std::abs(value), 0x1p20);
  const int exponent = std::max(std::ilogb(magnitude), format.least_exponent);
  // A significand that rounds up to the next power of two carries into the exponent.
  const int significand = static_cast<int>(std::rint(std::ldexp(magnitude, format.fraction_bits - exponent)));
  return sign |
         std::min(((exponent - format.least_exponent) << format.fraction_bits) + significand, format.first_special);
}

}  // namespace tfmini
