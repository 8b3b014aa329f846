// Small pieces that the string kernels share.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "core/text_memory.h"
#include "registry/kernel.h"

namespace tfmini {

inline constexpr std::string_view kWhitespace = " \t\n\v\f\r";

inline std::span<const std::string> Strings(const Tensor& tensor) {
  return {tensor.data<std::string>(), static_cast<size_t>(tensor.size())};
}

inline std::string_view WithoutLeadingSpace(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(kWhitespace), text.size()));
}

inline std::string_view Stripped(std::string_view text) {
  text = WithoutLeadingSpace(text);
  return text.substr(0, text.find_last_not_of(kWhitespace) + 1);
}

// The start of a text that may be long, for messages.
inline std::string Excerpt(std::string_view text) {
  constexpr size_t kShown = 80;
  return "'" + std::string(text.substr(0, kShown)) + (text.size() > kShown ? "...'" : "'");
}

// Sets output 0, of element type T, to `function` of each string of input 0.
template <class T, class Function>
void MapStrings(KernelContext& context, const Function& function) {
  T* out = context.Allocate(0, context.input(0).shape()).data<T>();
  for (const std::string& text : Strings(context.input(0))) {
    *out = function(text);
    if constexpr (std::is_same_v<T, std::string>) ExpectText(out->size());
    ++out;
  }
}

}  // namespace tfmini
