#include "registry/opdefs/notes.h"

#include "core/errors.h"

namespace tfmini {
namespace {

constexpr size_t kMaxFindings = 1000;

void Count(std::vector<Finding>& findings, std::string_view op, std::string_view node, std::string_view text) {
  for (Finding& finding : findings) {
    if (finding.op == op && finding.text == text) {
      ++finding.nodes;
      return;
    }
  }
  if (findings.size() < kMaxFindings) findings.push_back({std::string(op), std::string(text), std::string(node), 1});
}

}  // namespace

void Notes::Warn(std::string_view op, std::string_view node, std::string_view text) {
  if (strict_) Fail(ErrorCode::kInvalidModel, "{} (an error in strict mode)", text);
  Count(warnings_, op, node, text);
}

void Notes::Adapted(std::string_view op, std::string_view node, std::string_view text) {
  Count(adaptations_, op, node, text);
}

}  // namespace tfmini
