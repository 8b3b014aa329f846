#include "registry/opdefs/op_table.h"

#include <algorithm>

#include "registry/opdefs/op_spec.h"

namespace tfmini {
namespace {

constexpr char kTableText[] =
#include "op_table.inc"
    ;
constexpr std::string_view kTable(kTableText, sizeof kTableText - 1);

// The ops of other libraries that tfmini runs itself, in the same form.
constexpr std::string_view kLibraryTable =
    "Addons>GatherTree | step_ids: T; parent_ids: T; max_sequence_lengths: int32; end_token: T | beams: T | T: "
    "{int32}\n"
    "Addons>ImageConnectedComponents | image: dtype | components: int64 | "
    "dtype: {int64, int32, uint16, int16, uint8, int8, half, float, double, bool, string}\n"
    "Addons>Resampler | data: T; warp: T | output: T | T: {half, float, double}\n"
    "Addons>ResamplerGrad | data: T; warp: T; grad_output: T | grad_data: T; grad_warp: T | T: {half, float, double}\n";

// Removes and returns the text before the next separator, without the spaces around it.
std::string_view TakeField(std::string_view& text, char separator) {
  std::string_view field = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(field.size() + 1, text.size()));
  while (field.starts_with(' ')) field.remove_prefix(1);
  while (field.ends_with(' ')) field.remove_suffix(1);
  return field;
}

std::vector<std::string_view> SplitSpecs(std::string_view text) {
  std::vector<std::string_view> specs;
  while (!text.empty()) specs.push_back(TakeField(text, ';'));
  return specs;
}

// Cuts a trailing "@FIRST..LAST" off the text.
ReleaseSpan TakeSpan(std::string_view& text, ReleaseSpan otherwise) {
  std::string_view span = text;
  text = TakeField(span, '@');
  if (span.empty()) return otherwise;
  const auto position = [](std::string_view name) {
    return static_cast<int>(std::ranges::find(kReleases, name) - kReleases.begin());
  };
  const size_t dots = span.find("..");
  return {position(span.substr(0, dots)), position(span.substr(dots + 2))};
}

TableOp ParseLine(std::string_view line) {
  TableOp op;
  OpSpec spec;
  spec.name = TakeField(line, '|');
  op.releases = TakeSpan(spec.name, {});
  spec.inputs = SplitSpecs(TakeField(line, '|'));
  spec.outputs = SplitSpecs(TakeField(line, '|'));
  spec.attrs = SplitSpecs(TakeField(line, '|'));
  spec.stateful = !line.empty();
  for (std::string_view& attr : spec.attrs) op.attr_releases.push_back(TakeSpan(attr, op.releases));
  op.def = ParseOpDef(spec);
  return op;
}

std::string_view LeadingName(std::string_view lines) { return lines.substr(0, lines.find(' ')); }

// Bisects the text itself, so that nothing is indexed at start-up.
std::string_view LinesFrom(std::string_view table, std::string_view op) {
  size_t low = 0;
  size_t high = table.size();
  while (low < high) {
    const size_t line_end = table.find('\n', low + (high - low) / 2);
    const size_t line = table.rfind('\n', line_end - 1) + 1;
    if (LeadingName(table.substr(line)) < op) {
      low = line_end + 1;
    } else {
      high = line;
    }
  }
  return table.substr(low);
}

}  // namespace

std::vector<TableOp> ReadTableOp(std::string_view op) {
  std::vector<TableOp> variants;
  for (std::string_view lines = LinesFrom(op.find('>') == std::string_view::npos ? kTable : kLibraryTable, op);
       !lines.empty() && LeadingName(lines) == op;) {
    variants.push_back(ParseLine(TakeField(lines, '\n')));
  }
  return variants;
}

std::vector<std::string_view> TableOpNames() {
  std::vector<std::string_view> names;
  for (std::string_view lines : {kTable, kLibraryTable}) {
    while (!lines.empty()) names.push_back(LeadingName(TakeField(lines, '\n')));
  }
  std::ranges::sort(names);
  names.erase(std::unique(names.begin(), names.end()), names.end());
  return names;
}

}  // namespace tfmini
