#include "cli/literal.h"

#include <algorithm>

#include "cli/errors.h"
#include "cli/text.h"

namespace tfmini::cli {
namespace {

constexpr int kMaxDepth = 32;

bool IsQuote(char character) { return character == '"' || character == '\''; }

// Splits a literal into its shape and the text of its elements.
class ListReader {
 public:
  explicit ListReader(std::string_view text) : rest_(text) {
    shape_ = ReadValue(0);
    SkipSpace();
    if (!rest_.empty()) FailHere("the end");
  }

  const Shape& shape() const { return shape_; }
  const std::vector<std::string>& elements() const { return elements_; }

 private:
  std::vector<int64_t> ReadValue(int depth) {
    if (!Take('[')) {
      elements_.push_back(!rest_.empty() && IsQuote(rest_[0]) ? ReadQuoted() : ReadWord());
      return {};
    }
    if (depth == kMaxDepth) Refuse("the literal nests more than {} lists", kMaxDepth);
    std::vector<int64_t> dims;
    int64_t count = 0;
    for (; !Take(']'); ++count) {
      if (count > 0 && !Take(',')) FailHere("',' or ']'");
      const std::vector<int64_t> item = ReadValue(depth + 1);
      if (count > 0 && item != dims) {
        Refuse("the literal is ragged: one item has shape {} and another {}", Shape(dims).ToString(),
               Shape(item).ToString());
      }
      dims = item;
    }
    dims.insert(dims.begin(), count);
    return dims;
  }

  std::string ReadWord() {
    const std::string_view word = rest_.substr(0, rest_.find_first_of(",[] \t\r\n"));
    if (word.empty()) FailHere("a value");
    rest_.remove_prefix(word.size());
    return std::string(word);
  }

  // A backslash makes a quote or a backslash after it an ordinary character.
  std::string ReadQuoted() {
    std::string text;
    size_t i = 1;
    for (; i < rest_.size() && rest_[i] != rest_[0]; ++i) {
      if (rest_[i] == '\\' && i + 1 < rest_.size() && (IsQuote(rest_[i + 1]) || rest_[i + 1] == '\\')) ++i;
      text += rest_[i];
    }
    if (i == rest_.size()) Refuse("the literal lacks a closing quote");
    rest_.remove_prefix(i + 1);
    return text;
  }

  bool Take(char token) {
    SkipSpace();
    const bool found = rest_.starts_with(token);
    if (found) rest_.remove_prefix(1);
    return found;
  }

  void SkipSpace() { rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size())); }

  [[noreturn]] void FailHere(std::string_view wanted) const {
    Refuse("the literal needs {} {}", wanted, rest_.empty() ? "at its end" : fmt::format("at '{:.20}'", rest_));
  }

  std::string_view rest_;
  Shape shape_;
  std::vector<std::string> elements_;
};

// In the type that holds it exactly, so that a large integer keeps its digits.
Tensor ParseScalar(std::string_view word) {
  if (word == "true" || word == "True") return Tensor::Scalar(true);
  if (word == "false" || word == "False") return Tensor::Scalar(false);
  const std::string_view number = word.starts_with('+') ? word.substr(1) : word;
  if (const auto value = ParseNumber<int64_t>(number)) return Tensor::Scalar(*value);
  if (const auto value = ParseNumber<uint64_t>(number)) return Tensor::Scalar(*value);
  if (const auto value = ParseNumber<double>(number)) return Tensor::Scalar(*value);
  Refuse("'{}' is neither a number nor a file that exists", word);
}

// As in TensorFlow's Python: bool, int32 or float32.
DType NaturalType(const std::vector<Tensor>& scalars) {
  const auto has = [&](DType dtype) { return std::ranges::count(scalars, dtype, &Tensor::dtype) > 0; };
  if (scalars.empty() || has(DType::kFloat64)) return DType::kFloat32;
  return has(DType::kInt64) || has(DType::kUInt64) ? DType::kInt32 : DType::kBool;
}

}  // namespace

bool IsQuotedOrList(std::string_view text) {
  return text.size() >= 2 && (IsQuote(text[0]) ? text.back() == text[0] : text[0] == '[' && text.back() == ']');
}

Tensor ParseLiteral(std::string_view text, DType dtype) {
  const ListReader list(text);
  if (dtype == DType::kString) return Tensor::From(list.shape(), list.elements());
  std::vector<Tensor> scalars;
  for (const std::string& word : list.elements()) scalars.push_back(ParseScalar(word));
  Tensor tensor(dtype == DType::kInvalid ? NaturalType(scalars) : dtype, list.shape());
  auto* target = static_cast<char*>(tensor.raw_data());
  for (size_t i = 0; i < scalars.size(); ++i) {
    try {
      const Tensor element = scalars[i].As(tensor.dtype());
      target = std::copy_n(static_cast<const char*>(element.raw_data()), element.byte_size(), target);
    } catch (const Error&) {
      Refuse("the value {} does not fit {}", list.elements()[i], DTypeName(tensor.dtype()));
    }
  }
  return tensor;
}

}  // namespace tfmini::cli
