#include "compiler/optimizations.h"

#include "core/errors.h"
#include "tfmini/session.h"

namespace tfmini {
namespace {

constexpr std::pair<std::string_view, bool OptimizationSet::*> kSwitches[] = {
    {"variables", &OptimizationSet::variables},
    {"simplify", &OptimizationSet::simplify},
    {"fold", &OptimizationSet::fold},
    {"share", &OptimizationSet::share},
    {"fuse", &OptimizationSet::fuse},
    {"recurrent", &OptimizationSet::recurrent},
    {"patterns", &OptimizationSet::patterns},
    {"chains", &OptimizationSet::chains},
    {"blocks", &OptimizationSet::blocks},
    {"halves", &OptimizationSet::halves},
    {"arena", &OptimizationSet::arena},
    {"tuned", &OptimizationSet::tuned},
    {"mkl", &OptimizationSet::mkl},
    {"capture", &OptimizationSet::capture},
};

}  // namespace

std::vector<std::string> Optimizations() {
  std::vector<std::string> names;
  for (const auto& [name, member] : kSwitches) names.emplace_back(name);
  return names;
}

OptimizationSet OptimizationSet::Without(const std::vector<std::string>& disabled) {
  OptimizationSet set;
  for (const std::string& wanted : disabled) {
    bool found = false;
    for (const auto& [name, member] : kSwitches) {
      if (wanted != name && wanted != "all") continue;
      set.*member = false;
      found = true;
    }
    if (found) continue;
    std::string names;
    for (const auto& [name, member] : kSwitches) names += fmt::format("{}, ", name);
    Fail("there is no optimisation '{}'; the names are {}and all", wanted, names);
  }
  return set;
}

}  // namespace tfmini
