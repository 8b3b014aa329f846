#include "compiler/lower/names.h"

#include <algorithm>
#include <charconv>
#include <numeric>

#include "core/errors.h"
#include "ir/graph.h"

namespace tfmini {
namespace {

constexpr int32_t kAmbiguous = -1;

char Lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }

// Ignores letter case. Any value above `limit` means only "too far".
size_t EditDistance(std::string_view a, std::string_view b, size_t limit) {
  if (std::max(a.size(), b.size()) - std::min(a.size(), b.size()) > limit) return limit + 1;
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char c : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j <= b.size(); ++j) {
      const size_t replaced = diagonal + (Lower(c) == Lower(b[j - 1]) ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
    if (*std::ranges::min_element(row) > limit) return limit + 1;
  }
  return row.back();
}

bool IsScopedForm(std::string_view longer, std::string_view shorter) {
  return longer.size() > shorter.size() && longer.ends_with(shorter) &&
         longer[longer.size() - shorter.size() - 1] == '/';
}

}  // namespace

TensorName ParseTensorName(std::string_view text) {
  if (text.starts_with('^')) return {text.substr(1), Edge::kNodeItself};
  const size_t colon = text.find_last_not_of("0123456789");
  if (colon == std::string_view::npos || text[colon] != ':') return {text, 0};
  int32_t port = 0;
  if (std::from_chars(text.data() + colon + 1, text.data() + text.size(), port).ec != std::errc()) return {text, 0};
  return {text.substr(0, colon), port};
}

NodeIndex::NodeIndex(const std::vector<NodeDef>& nodes) {
  positions_.reserve(nodes.size());
  for (size_t i = 0; i < nodes.size(); ++i) {
    const auto [entry, is_new] = positions_.emplace(nodes[i].name, static_cast<int32_t>(i));
    if (!is_new) entry->second = kAmbiguous;
  }
}

std::optional<int32_t> NodeIndex::Find(std::string_view name) const {
  const auto found = positions_.find(name);
  if (found == positions_.end()) return std::nullopt;
  if (found->second == kAmbiguous) Fail(ErrorCode::kInvalidModel, "more than one node is named '{}'", name);
  return found->second;
}

std::string SuggestNames(std::string_view name, const std::vector<std::string_view>& candidates) {
  constexpr size_t kLongestName = 300;
  constexpr size_t kMostSuggestions = 3;
  name = name.substr(0, kLongestName);
  const size_t limit = std::clamp<size_t>(name.size() / 3, 2, 8);
  std::vector<std::pair<size_t, std::string_view>> near;
  for (const std::string_view candidate : candidates) {
    size_t distance = EditDistance(name, candidate, limit);
    if (IsScopedForm(candidate, name) || IsScopedForm(name, candidate)) distance = std::min<size_t>(distance, 1);
    if (name.size() > 2 && candidate.find(name) != std::string_view::npos) distance = std::min(distance, limit);
    if (distance <= limit) near.emplace_back(distance, candidate);
  }
  std::ranges::sort(near, {},
                    [](const auto& entry) { return std::tuple(entry.first, entry.second.size(), entry.second); });
  near.erase(std::unique(near.begin(), near.end()), near.end());
  near.resize(std::min(near.size(), kMostSuggestions));
  std::string text;
  for (size_t i = 0; i < near.size(); ++i) {
    text += fmt::format("{}'{}'", i == 0 ? "; did you mean " : i + 1 == near.size() ? " or " : ", ", near[i].second);
  }
  return text.empty() ? text : text + "?";
}

}  // namespace tfmini
