#include "kernels/cpu/text/numbers.h"

#include <charconv>
#include <clocale>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>

#include "kernels/cpu/text/strings.h"

namespace tfmini {
namespace {

// Puts the calling thread, and no other, in the "C" locale.
class PlainLocale {
 public:
  PlainLocale() {
    static const locale_t plain = newlocale(LC_ALL_MASK, "C", nullptr);
    previous_ = uselocale(plain);
  }
  PlainLocale(const PlainLocale&) = delete;
  PlainLocale& operator=(const PlainLocale&) = delete;
  ~PlainLocale() { uselocale(previous_); }

 private:
  locale_t previous_;
};

// The C library also reads hexadecimal, and rounds what is out of range to 0 or infinity.
template <class T>
bool ParseUnusualFloat(const std::string& text, T& value) {
  const PlainLocale locale;
  char* end = nullptr;
  value = std::is_same_v<T, float> ? std::strtof(text.c_str(), &end) : std::strtod(text.c_str(), &end);
  return !text.empty() && end == text.c_str() + text.size();
}

template <class T>
bool Parse(std::string_view text, T& value) {
  text = Stripped(text);
  const bool plus = text.starts_with('+') && !text.starts_with("+-");
  const auto [end, error] = std::from_chars(text.data() + plus, text.data() + text.size(), value);
  if (error == std::errc() && end == text.data() + text.size()) return true;
  if constexpr (std::is_floating_point_v<T>) return ParseUnusualFloat(std::string(text), value);
  return false;
}

}  // namespace

void ParseNumberInto(std::string_view text, Tensor& tensor, int64_t index) {
  Dispatch(kFloatTypes + kWideIntTypes, tensor.dtype(), [&]<class T>() {
    if (!Parse(text, tensor.data<T>()[index])) Fail("{} is not a valid {}", Excerpt(text), tensor.dtype());
  });
}

std::string Printf(const char* format, ...) {
  const PlainLocale locale;
  std::string text(15, '\0');
  for (bool fits = false; !fits;) {
    va_list arguments;
    va_start(arguments, format);
    const int length = std::vsnprintf(text.data(), text.size() + 1, format, arguments);
    va_end(arguments);
    if (length < 0) Fail("cannot write a value in the format '{}'", format);
    fits = static_cast<size_t>(length) <= text.size();
    text.resize(length);
  }
  return text;
}

}  // namespace tfmini
