#include "cli/limits.h"

#include <algorithm>

#include "cli/errors.h"
#include "cli/text.h"

namespace tfmini::cli {
namespace {

std::optional<uint64_t> ParseAmount(std::string_view text) {
  constexpr std::string_view kUnits = "KMGT";
  const size_t unit = text.empty() ? std::string_view::npos : kUnits.find(text.back());
  if (unit == std::string_view::npos) return ParseNumber<uint64_t>(text);
  const std::optional<uint64_t> count = ParseNumber<uint64_t>(text.substr(0, text.size() - 1));
  const size_t shift = 10 * (unit + 1);
  return count && *count <= UINT64_MAX >> shift ? std::optional(*count << shift) : std::nullopt;
}

}  // namespace

std::string LimitNames() {
  std::vector<std::string> names;
  for (const NamedLimit& limit : kNamedLimits) names.emplace_back(limit.name);
  return Joined(names, ", ");
}

void SetLimit(std::string_view setting, Limits& limits) {
  const size_t equals = setting.find('=');
  const std::string_view name = setting.substr(0, equals);
  const auto* limit = std::ranges::find(kNamedLimits, name, &NamedLimit::name);
  if (equals == std::string_view::npos || limit == std::end(kNamedLimits)) {
    throw UsageError(fmt::format("--limit takes NAME=VALUE, not '{}'; the names are {}", setting, LimitNames()));
  }
  const std::optional<uint64_t> value = ParseAmount(setting.substr(equals + 1));
  if (!value || *value == 0) {
    throw UsageError(fmt::format("--limit {} takes a whole number above 0, which may end in K, M, G or T, not '{}'",
                                 name, setting.substr(equals + 1)));
  }
  limits.*limit->value = *value;
}

}  // namespace tfmini::cli
