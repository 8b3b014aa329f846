#include "registry/opdefs/op_registry.h"

#include <algorithm>
#include <map>
#include <mutex>

#include "core/fork.h"
#include "registry/opdefs/complete_attrs.h"
#include "registry/opdefs/op_merge.h"
#include "registry/opdefs/op_table.h"

namespace tfmini {

class OpRegistry::Impl {
 public:
  struct Entry {
    std::optional<OpDef> built_in;
    MergedOp merged;
  };

  void Add(SourcedOpDef sourced) {
    sourced.def = Normalized(std::move(sourced.def));
    entries_.erase(sourced.def.name);
    std::vector<SourcedOpDef>& defs = added_[sourced.def.name];
    if (std::ranges::find(defs, sourced) == defs.end()) defs.push_back(std::move(sourced));
  }

  // An op is parsed and merged when it is first asked for.
  const Entry& Get(std::string_view op) {
    const ScopedNoFork whole;
    const std::lock_guard lock(mutex_);
    auto found = entries_.find(op);
    if (found == entries_.end()) found = entries_.emplace(op, Merge(op)).first;
    return found->second;
  }

 private:
  Entry Merge(std::string_view op) const {
    Entry entry;
    std::vector<SourcedOpDef> defs;
    for (TableOp& row : ReadTableOp(op)) defs.push_back({Normalized(std::move(row.def)), OpSource::kBuiltIn, true});
    if (!defs.empty()) entry.built_in = defs[0].def;
    if (const auto added = added_.find(op); added != added_.end()) {
      defs.insert(defs.end(), added->second.begin(), added->second.end());
    }
    entry.merged = MergeOpDefs(std::move(defs));
    return entry;
  }

  std::map<std::string, std::vector<SourcedOpDef>, std::less<>> added_;
  std::mutex mutex_;
  std::map<std::string, Entry, std::less<>> entries_;
};

OpRegistry::OpRegistry() : impl_(std::make_unique<Impl>()) {}
OpRegistry::OpRegistry(OpRegistry&&) noexcept = default;
OpRegistry& OpRegistry::operator=(OpRegistry&&) noexcept = default;
OpRegistry::~OpRegistry() = default;

void OpRegistry::Add(OpDef def, OpSource source) {
  if (source == OpSource::kBuiltIn) return AddWithKernel(std::move(def));
  impl_->Add({std::move(def), source, false});
}

void OpRegistry::AddWithKernel(OpDef def) { impl_->Add({std::move(def), OpSource::kUser, true}); }

const std::vector<OpDef>& OpRegistry::Variants(std::string_view op) const { return impl_->Get(op).merged.variants; }

const OpDef* OpRegistry::Find(std::string_view op, const AttrMap& attrs, const std::vector<DType>& input_types) const {
  return Match(op, attrs, input_types).merged;
}

OpMatch OpRegistry::Match(std::string_view op, const AttrMap& attrs, const std::vector<DType>& input_types) const {
  const MergedOp& merged = impl_->Get(op).merged;
  const std::vector<OpDef>& variants = merged.variants;
  if (variants.empty()) return {};
  size_t index = 0;
  if (variants.size() > 1) {
    const auto fit = std::ranges::find_if(variants, [&](const OpDef& def) { return Fits(def, input_types, attrs); });
    if (fit != variants.end()) index = fit - variants.begin();
  }
  const std::optional<OpDef>& served = merged.served[index];
  return {&variants[index], served ? &*served : nullptr, merged.outdated[index]};
}

const OpDef* OpRegistry::BuiltIn(std::string_view op) const {
  const std::optional<OpDef>& def = impl_->Get(op).built_in;
  return def ? &*def : nullptr;
}

std::vector<Finding> OpRegistry::Merges(std::string_view op) const {
  std::vector<Finding> findings;
  for (const std::string& text : impl_->Get(op).merged.differences) findings.push_back({std::string(op), text});
  return findings;
}

}  // namespace tfmini
