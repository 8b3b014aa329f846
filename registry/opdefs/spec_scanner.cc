#include "registry/opdefs/spec_scanner.h"

#include <algorithm>
#include <charconv>
#include <vector>

#include "core/errors.h"
#include "core/types.h"

namespace tfmini {
namespace {

bool IsUpper(char c) { return c >= 'A' && c <= 'Z'; }
bool IsWordCharacter(char c) { return IsUpper(c) || (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') || c == '_'; }

template <class T>
Tensor VectorOf(const std::vector<T>& values) {
  return Tensor::From<T>({static_cast<int64_t>(values.size())}, values);
}

}  // namespace

void SpecScanner::SkipSpace() { rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size())); }

void SpecScanner::FailExpected(std::string_view what) const {
  if (rest_.empty()) Fail("expected {} at the end", what);
  Fail("expected {} at \"{}\"", what, rest_);
}

bool SpecScanner::Take(std::string_view token) {
  SkipSpace();
  if (!rest_.starts_with(token)) return false;
  rest_.remove_prefix(token.size());
  return true;
}

void SpecScanner::Expect(std::string_view token) {
  if (!Take(token)) FailExpected(fmt::format("'{}'", token));
}

void SpecScanner::ExpectEnd() {
  SkipSpace();
  if (!rest_.empty()) FailExpected("the end");
}

bool SpecScanner::AtQuote() {
  SkipSpace();
  return rest_.starts_with('\'') || rest_.starts_with('"');
}

std::string_view SpecScanner::Word() {
  SkipSpace();
  const std::string_view word(rest_.begin(), std::ranges::find_if_not(rest_, IsWordCharacter));
  if (word.empty()) FailExpected("a name");
  rest_.remove_prefix(word.size());
  return word;
}

template <class T>
T SpecScanner::Number(std::string_view what) {
  SkipSpace();
  T value{};
  const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
  if (error != std::errc()) FailExpected(what);
  rest_.remove_prefix(end - rest_.data());
  return value;
}

int64_t SpecScanner::Int() { return Number<int64_t>("an integer"); }

char SpecScanner::Escaped() {
  constexpr std::string_view kLetters = "abfnrtv\\'\"?";
  constexpr std::string_view kMeanings = "\a\b\f\n\r\t\v\\'\"?";
  if (const size_t found = kLetters.find(rest_.substr(0, 1)); !rest_.empty() && found != std::string_view::npos) {
    rest_.remove_prefix(1);
    return kMeanings[found];
  }
  const bool hex = rest_.starts_with('x');
  const std::string_view digits = hex ? rest_.substr(1, 2) : rest_.substr(0, 3);
  uint8_t code = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), code, hex ? 16 : 8);
  if (error != std::errc()) FailExpected("an escape sequence");
  rest_.remove_prefix(end - rest_.data());
  return static_cast<char>(code);
}

std::string SpecScanner::Quoted() {
  if (!AtQuote()) FailExpected("a quoted string");
  const char quote = rest_[0];
  rest_.remove_prefix(1);
  std::string text;
  while (!rest_.empty()) {
    const char c = rest_[0];
    rest_.remove_prefix(1);
    if (c == quote) return text;
    text += c == '\\' ? Escaped() : c;
  }
  FailExpected("a closing quote");
}

bool SpecScanner::Bool() {
  if (Take("true") || Take("True") || Take("1")) return true;
  if (Take("false") || Take("False") || Take("0")) return false;
  FailExpected("true or false");
}

DType SpecScanner::Type() {
  const std::string_view word = Word();
  std::string name(word);
  if (name.starts_with("DT_")) {
    name.erase(0, 3);
    for (char& c : name) c = IsUpper(c) ? static_cast<char>(c - 'A' + 'a') : c;
  }
  if (name == "invalid") return DType::kInvalid;
  const std::optional<DType> type = ParseDType(name);
  if (!type) Fail("'{}' is no type", word);
  return *type;
}

template <class Field>
void SpecScanner::Message(const Field& field) {
  Expect("{");
  while (!Take("}")) {
    const std::string_view name = Word();
    Take(":");
    if (!field(name)) Fail("field '{}' is not supported here", name);
    Take(",");
  }
}

PartialShape SpecScanner::ShapeMessage() {
  Shape shape;
  bool unknown_rank = false;
  Message([&](std::string_view field) {
    if (field == "unknown_rank") unknown_rank = Bool();
    if (field != "dim") return field == "unknown_rank";
    int64_t size = 0;
    Message([&](std::string_view inner) {
      if (inner == "size") size = Int();
      return inner == "size";
    });
    shape.push_back(size);
    return true;
  });
  return unknown_rank ? PartialShape() : shape;
}

StoredTensor SpecScanner::TensorMessage() {
  StoredTensor tensor;
  std::vector<int64_t> ints;
  std::vector<double> reals;
  std::vector<bool> bools;
  std::vector<std::string> strings;
  Message([&](std::string_view field) {
    if (field == "dtype") {
      tensor.dtype = Type();
    } else if (field == "tensor_shape") {
      tensor.shape = ShapeMessage().value_or(Shape{-1});
    } else if (field == "int_val" || field == "int64_val") {
      ints.push_back(Int());
    } else if (field == "float_val" || field == "double_val") {
      reals.push_back(Number<double>("a number"));
    } else if (field == "bool_val") {
      bools.push_back(Bool());
    } else if (field == "string_val") {
      strings.push_back(Quoted());
    } else {
      return false;
    }
    return true;
  });
  if (!ints.empty()) tensor.values = VectorOf(ints).As(tensor.dtype);
  if (!reals.empty()) tensor.values = VectorOf(reals).As(tensor.dtype);
  if (!bools.empty()) tensor.values = VectorOf(bools).As(tensor.dtype);
  if (!strings.empty()) tensor.values = VectorOf(strings).As(tensor.dtype);
  return tensor;
}

FunctionAttr SpecScanner::FunctionMessage() {
  FunctionAttr function;
  Message([&](std::string_view field) {
    if (field == "name") function.name = Quoted();
    return field == "name";
  });
  return function;
}

void SpecScanner::AppendValue(Attr& attr) {
  switch (attr.kind) {
    case Attr::Kind::kInt:
      return attr.ints.push_back(Int());
    case Attr::Kind::kBool:
      return attr.ints.push_back(Bool() ? 1 : 0);
    case Attr::Kind::kType:
      return attr.ints.push_back(static_cast<int64_t>(Type()));
    case Attr::Kind::kFloat:
      attr.floats.push_back(Number<float>("a number"));
      Take("f");
      return;
    case Attr::Kind::kString:
      return attr.strings.push_back(Quoted());
    case Attr::Kind::kShape:
      return attr.shapes.push_back(ShapeMessage());
    case Attr::Kind::kTensor:
      return attr.tensors.push_back(TensorMessage());
    case Attr::Kind::kFunction:
      return attr.functions.push_back(FunctionMessage());
    case Attr::Kind::kNone:
    case Attr::Kind::kPlaceholder:
      Fail(ErrorCode::kInternal, "an attr of no type has no value");
  }
}

Attr SpecScanner::Value(Attr::Kind kind, bool is_list) {
  Attr attr;
  attr.kind = kind;
  attr.is_list = is_list;
  if (is_list) Expect("[");
  if (is_list && Take("]")) return attr;
  do {
    AppendValue(attr);
  } while (is_list && Take(","));
  if (is_list) Expect("]");
  return attr;
}

}  // namespace tfmini
