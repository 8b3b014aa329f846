#include "compiler/lower/functions.h"

#include "core/errors.h"
#include "importers/stablehlo/translate.h"

namespace tfmini {

const Functions::Entry& Functions::Find(const std::string& name) {
  const std::scoped_lock lock(mutex_);
  if (const auto known = entries_.find(name); known != entries_.end()) return known->second;
  const auto own = graph_.functions.find(name);
  const auto translated = translated_.find(name);
  if (own == graph_.functions.end() && translated == translated_.end()) {
    Fail(ErrorCode::kInvalidModel, "the graph has no function '{}'", name);
  }
  const FunctionDef& def = own != graph_.functions.end() ? own->second : translated->second;
  return entries_.emplace(name, Entry{def, NodeIndex(def.nodes)}).first->second;
}

std::string Functions::OfModule(const std::string& place, const AttrMap& attrs) {
  std::string name = "the module of " + place;
  const std::scoped_lock lock(mutex_);
  if (!translated_.contains(name)) {
    for (FunctionDef& function : stablehlo::Translate(attrs, name)) {
      const std::string key = function.signature.name;
      translated_.emplace(key, std::move(function));
    }
  }
  return name;
}

}  // namespace tfmini
