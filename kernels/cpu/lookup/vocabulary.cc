#include "kernels/cpu/lookup/vocabulary.h"

#include <algorithm>

#include "core/text_encoding.h"
#include "kernels/cpu/text/numbers.h"
#include "kernels/cpu/text/strings.h"

namespace tfmini {
namespace {

std::string_view Column(std::string_view line, int64_t column, char delimiter) {
  std::string_view rest = line;
  for (int64_t i = 0; i < column; ++i) {
    const size_t end = rest.find(delimiter);
    if (end == std::string_view::npos) Fail("{} has no column {}", Excerpt(line), column);
    rest.remove_prefix(end + 1);
  }
  return rest.substr(0, rest.find(delimiter));
}

void Store(std::string_view line, int64_t row, int64_t column, const VocabularyFormat& format, Tensor& to) {
  if (column == VocabularyFormat::kLineNumber) {
    if (to.dtype() != DType::kInt64) Fail("line numbers need a table of int64, not of {}", to.dtype());
    to.data<int64_t>()[row] = CheckedAdd(row, format.first_number);
    return;
  }
  const std::string_view field = column < 0 ? line : Column(line, column, format.delimiter);
  if (to.dtype() == DType::kString) {
    to.data<std::string>()[row] = field;
    return;
  }
  ParseNumberInto(field, to, row);
  // TensorFlow shifts numbers of this type, and of no other.
  if (to.dtype() == DType::kInt32) SetIntAt(to, row, CheckedAdd(IntAt(to, row), format.first_number));
}

// Each line ends with a line feed. Carriage returns end the lines of a file without any, and are otherwise dropped, as
// in TensorFlow. So are blank lines at the end, which TensorFlow refuses.
std::string LinesOf(const FileBytes& file) {
  std::string text(DecodeText(file).bytes);
  if (text.find('\n') == std::string::npos) std::ranges::replace(text, '\r', '\n');
  std::erase(text, '\r');
  if (!text.empty()) text.replace(text.find_last_not_of('\n') + 1, std::string::npos, "\n");
  return text;
}

}  // namespace

void ImportVocabulary(const FileBytes& file, const VocabularyFormat& format, Table& table) {
  const std::string text = LinesOf(file);
  const int64_t found = std::ranges::count(text, '\n');
  if (found < format.lines) Fail("vocab_size is {}, but the file has {} lines", format.lines, found);
  Tensor keys(table.spec().key_type, {format.lines < 0 ? found : format.lines});
  Tensor values(table.spec().value_type, keys.shape());
  std::string_view rest = text;
  for (int64_t row = 0; row < keys.size(); ++row) {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(line.size() + 1);
    if (line.empty()) Fail("line {} is empty", row + 1);
    try {
      Store(line, row, format.key_column, format, keys);
      Store(line, row, format.value_column, format, values);
    } catch (const Error&) {
      RethrowWithContext(fmt::format("line {}", row + 1));
    }
  }
  table.Import(keys, values);
}

}  // namespace tfmini
