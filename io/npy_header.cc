#include "io/npy_header.h"

#include <algorithm>
#include <bit>
#include <charconv>

#include "core/errors.h"
#include "core/shapes.h"

namespace tfmini {
namespace {

constexpr char kHostOrder = std::endian::native == std::endian::little ? '<' : '>';

constexpr std::pair<std::string_view, DType> kNumpyCodes[] = {
    {"b1", DType::kBool},      {"i1", DType::kInt8},        {"i2", DType::kInt16},   {"i4", DType::kInt32},
    {"i8", DType::kInt64},     {"u1", DType::kUInt8},       {"u2", DType::kUInt16},  {"u4", DType::kUInt32},
    {"u8", DType::kUInt64},    {"f2", DType::kFloat16},     {"f4", DType::kFloat32}, {"f8", DType::kFloat64},
    {"c8", DType::kComplex64}, {"c16", DType::kComplex128},
};

// Reads the few Python literals that a header holds.
class LiteralReader {
 public:
  explicit LiteralReader(std::string_view text) : rest_(text) {}

  bool Take(std::string_view token) {
    SkipSpace();
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void Expect(std::string_view token) {
    if (!Take(token)) FailHere();
  }

  std::string_view String() {
    Take("u");
    const std::string_view quote = Take("\"") ? "\"" : (Expect("'"), "'");
    const std::string_view text = rest_.substr(0, rest_.find(quote));
    rest_.remove_prefix(text.size());
    Expect(quote);
    return text;
  }

  bool Bool() {
    if (Take("True")) return true;
    Expect("False");
    return false;
  }

  int64_t Count() {
    SkipSpace();
    int64_t value = 0;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
    if (error != std::errc() || value < 0) FailHere();
    rest_.remove_prefix(end - rest_.data());
    Take("L");  // Python 2's long.
    return value;
  }

  Shape Tuple() {
    Shape shape;
    for (Expect("("); !Take(")"); Take(",")) shape.push_back(Count());
    return shape;
  }

 private:
  void SkipSpace() { rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size())); }
  [[noreturn]] void FailHere() const { Fail("the .npy header is malformed at \"{}\"", rest_.substr(0, 24)); }

  std::string_view rest_;
};

void ParseType(std::string_view description, NpyHeader& header) {
  std::string_view code = description;
  if (code.find_first_of("<>|=") == 0) {
    header.swapped = (code[0] == '<' || code[0] == '>') && code[0] != kHostOrder;
    code.remove_prefix(1);
  }
  if (code.starts_with('O')) {
    Fail("the array holds pickled Python objects, which are never loaded; save it with a numeric or string dtype");
  }
  if (code.starts_with('S') || code.starts_with('U')) {
    header.dtype = DType::kString;
    header.unicode = code[0] == 'U';
    header.item_bytes = CheckedMul(LiteralReader(code.substr(1)).Count(), header.unicode ? 4 : 1);
    return;
  }
  for (const auto& [known, dtype] : kNumpyCodes) {
    if (code != known) continue;
    header.dtype = dtype;
    header.item_bytes = static_cast<int64_t>(DTypeSize(dtype));
    return;
  }
  Fail(ErrorCode::kUnsupported, "no tensor has NumPy's type '{}'; convert the array with astype", description);
}

std::string TypeCode(DType dtype, int64_t item_bytes) {
  if (dtype == DType::kString) return fmt::format("|S{}", item_bytes);
  for (const auto& [code, known] : kNumpyCodes) {
    if (dtype == known) return fmt::format("{}{}", item_bytes == 1 ? '|' : kHostOrder, code);
  }
  Fail(ErrorCode::kUnsupported, "NumPy has no type for {}", dtype);
}

}  // namespace

NpyHeader ParseNpyHeader(std::string_view text) {
  NpyHeader header;
  bool has_shape = false;
  LiteralReader reader(text);
  for (reader.Expect("{"); !reader.Take("}"); reader.Take(",")) {
    const std::string_view key = reader.String();
    reader.Expect(":");
    if (key == "descr" && header.dtype == DType::kInvalid) {
      if (reader.Take("[")) Fail(ErrorCode::kUnsupported, "the array holds records; save each field on its own");
      ParseType(reader.String(), header);
    } else if (key == "fortran_order") {
      header.fortran_order = reader.Bool();
    } else if (key == "shape") {
      header.shape = reader.Tuple();
      has_shape = true;
    } else {
      Fail("the .npy header has the unexpected key '{}'", key);
    }
  }
  if (header.dtype == DType::kInvalid || !has_shape) Fail("the .npy header lacks the type or the shape");
  return header;
}

std::string FormatNpyHeader(DType dtype, const Shape& shape, int64_t item_bytes) {
  std::string dims;
  for (const int64_t dim : shape) dims += fmt::format("{}{}", dims.empty() ? "" : ", ", dim);
  if (shape.rank() == 1) dims += ',';
  return fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({}), }}", TypeCode(dtype, item_bytes), dims);
}

}  // namespace tfmini
