#include "python/native/text.h"

namespace tfmini::python {
namespace {

nb::object Checked(PyObject* made) {
  if (made == nullptr) throw nb::python_error();
  return nb::steal(made);
}

}  // namespace

nb::object ToPython(const std::string& text) {
  return Checked(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "surrogateescape"));
}

std::string ToText(nb::handle text) {
  if (!nb::isinstance<nb::str>(text) && !nb::isinstance<nb::bytes>(text)) {
    throw nb::type_error((std::string("expected str or bytes, not ") + nb::inst_name(text).c_str()).c_str());
  }
  const auto bytes = nb::borrow<nb::bytes>(
      nb::isinstance<nb::bytes>(text) ? nb::borrow(text)
                                      : Checked(PyUnicode_AsEncodedString(text.ptr(), "utf-8", "surrogateescape")));
  return {bytes.c_str(), bytes.size()};
}

std::vector<std::string> ToTexts(nb::handle texts) {
  std::vector<std::string> result;
  for (const nb::handle text : texts) result.push_back(ToText(text));
  return result;
}

}  // namespace tfmini::python
