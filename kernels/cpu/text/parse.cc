// Kernels that read values out of text.
#include <algorithm>

#include "kernels/cpu/text/numbers.h"
#include "kernels/cpu/text/register.h"
#include "kernels/cpu/text/strings.h"

namespace tfmini {
namespace {

void StringToNumber(KernelContext& context) {
  const auto texts = Strings(context.input(0));
  Tensor& out = context.Allocate(0, context.input(0).shape());
  for (int64_t i = 0; i < out.size(); ++i) ParseNumberInto(texts[i], out, i);
}

class DecodeCsv : public Kernel {
 public:
  explicit DecodeCsv(const NodeView& node)
      : quotes_(node.attrs.Bool("use_quote_delim")),
        missing_(node.attrs.String("na_value")),
        selected_(node.attrs.Ints("select_cols")) {
    const std::string& delimiter = node.attrs.String("field_delim");
    if (delimiter.size() != 1) Fail("field_delim must be one character, not {}", Excerpt(delimiter));
    delimiter_ = delimiter[0];
    if (selected_.empty()) return;
    if (selected_.size() != node.output_types.size()) {
      Fail("select_cols names {} columns for {} outputs", selected_.size(), node.output_types.size());
    }
    if (selected_[0] < 0 || std::ranges::adjacent_find(selected_, std::greater_equal()) != selected_.end()) {
      Fail("select_cols must rise and not be negative, but is {}", node.attrs.Find("select_cols")->ToString());
    }
  }

  void Run(KernelContext& context) override {
    const Tensor& records = context.input(0);
    for (int column = 0; column < context.num_outputs(); ++column) {
      const Tensor& fallback = context.input(column + 1);
      if (fallback.rank() > 1 || fallback.size() > 1) {
        Fail("the default of field {} must hold one value or none, but has shape {}", column, fallback.shape());
      }
      context.Allocate(column, records.shape());
    }
    for (int64_t row = 0; row < records.size(); ++row) {
      try {
        Split(Strings(records)[row]);
        Store(context, row);
      } catch (const Error&) {
        RethrowWithContext(fmt::format("record {}", row));
      }
    }
  }

 private:
  void Store(KernelContext& context, int64_t row) {
    if (std::ssize(fields_) != context.num_outputs()) {
      Fail("expected {} fields, found {}", context.num_outputs(), fields_.size());
    }
    for (int column = 0; column < context.num_outputs(); ++column) {
      std::string& field = fields_[column];
      Tensor& out = context.output(column);
      if (field.empty() || field == missing_) {
        if (context.input(column + 1).size() == 0) Fail("field {} is missing and has no default", column);
        CopyElements(context.input(column + 1), 0, out, row, 1);
      } else if (out.dtype() == DType::kString) {
        out.data<std::string>()[row] = std::move(field);
      } else {
        ParseNumberInto(field, out, row);
      }
    }
  }

  // What follows the last selected field is not looked at.
  void Split(std::string_view record) {
    fields_.clear();
    const bool ends_in_empty_field = record.ends_with(delimiter_);
    for (int64_t column = 0; selected_.empty() || fields_.size() < selected_.size(); ++column) {
      record.remove_prefix(std::min(record.find_first_not_of("\r\n"), record.size()));
      const bool last = record.empty();
      if (last && !ends_in_empty_field) return;
      std::string field = quotes_ && record.starts_with('"') ? TakeQuoted(record) : TakePlain(record);
      if (selected_.empty() || selected_[fields_.size()] == column) fields_.push_back(std::move(field));
      if (last) return;
      if (!record.empty()) record.remove_prefix(1);
    }
  }

  std::string TakePlain(std::string_view& rest) const {
    const std::string_view field = rest.substr(0, rest.find(delimiter_));
    if (field.find_first_of(quotes_ ? "\r\n\"" : "\r\n") != std::string_view::npos) {
      Fail("the unquoted field {} holds a quote or a line break", Excerpt(field));
    }
    rest.remove_prefix(field.size());
    return std::string(field);
  }

  std::string TakeQuoted(std::string_view& rest) const {
    std::string field;
    for (;; field += '"') {
      const size_t quote = rest.find('"', 1);
      if (quote == std::string_view::npos) Fail("the quote that opens {} is not closed", Excerpt(rest));
      field += rest.substr(1, quote - 1);
      rest.remove_prefix(quote + 1);
      if (rest.empty() || rest[0] == delimiter_) return field;
      if (rest[0] != '"') Fail("the quote after {} must be doubled or end the field", Excerpt(field));
    }
  }

  char delimiter_;
  bool quotes_;
  std::string missing_;
  std::vector<int64_t> selected_;
  std::vector<std::string> fields_;
};

}  // namespace

void RegisterParseKernels(KernelTable& kernels) {
  kernels.Add("StringToNumber", StringToNumber, {.types = kFloatTypes + kWideIntTypes, .type_attr = "out_type"});
  kernels.Add<DecodeCsv>(
      "DecodeCSV", {.types = TypeSet(kFloatTypes + kIndexTypes) | TypeSet{DType::kString}, .type_attr = "OUT_TYPE"});
}

}  // namespace tfmini
