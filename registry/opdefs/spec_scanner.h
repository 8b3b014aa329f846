#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "ir/attr.h"

namespace tfmini {

// Reads the tokens of a spec string, and attr values in Protocol Buffers' text form. White space is skipped.
// Every reader throws Error if the text goes on otherwise.
class SpecScanner {
 public:
  explicit SpecScanner(std::string_view text) : rest_(text) {}

  // Consumes `token` if it comes next.
  bool Take(std::string_view token);
  void Expect(std::string_view token);
  void ExpectEnd();
  bool AtQuote();

  std::string_view Word();
  int64_t Int();
  std::string Quoted();
  // One value, or a list of them in square brackets.
  Attr Value(Attr::Kind kind, bool is_list);

 private:
  void SkipSpace();
  [[noreturn]] void FailExpected(std::string_view what) const;
  template <class T>
  T Number(std::string_view what);
  char Escaped();
  bool Bool();
  DType Type();
  // Calls field(name) with the scanner at the value of each field of a message in braces.
  template <class Field>
  void Message(const Field& field);
  PartialShape ShapeMessage();
  StoredTensor TensorMessage();
  FunctionAttr FunctionMessage();
  void AppendValue(Attr& attr);

  std::string_view rest_;
};

}  // namespace tfmini
