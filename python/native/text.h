// Text to and from Python. Bytes that are not UTF-8 become lone surrogates and return as they were, like file names.
#pragma once

#include <nanobind/nanobind.h>

#include <string>
#include <vector>

namespace tfmini::python {

namespace nb = nanobind;

nb::object ToPython(const std::string& text);
std::string ToText(nb::handle text);
std::vector<std::string> ToTexts(nb::handle texts);

template <class Items, class Convert>
nb::list ToList(const Items& items, Convert convert) {
  nb::list list;
  for (const auto& item : items) list.append(convert(item));
  return list;
}

inline nb::list ToPython(const std::vector<std::string>& texts) {
  return ToList(texts, [](const std::string& text) { return ToPython(text); });
}

}  // namespace tfmini::python
