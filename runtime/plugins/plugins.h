#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "compiler/place/placement.h"
#include "ir/graph.h"
#include "registry/opdefs/op_registry.h"
#include "runtime/plugins/content.h"
#include "tfmini/model.h"

namespace tfmini {

// The custom ops of one model. Immutable once loaded.
class Plugins {
 public:
  // Adds the OpDefs to `ops`. Throws Error, naming the plug-in.
  void Load(const LoadOptions& options, OpRegistry& ops);

  // The built-in kernels, and the plug-ins' under the names of runtime/plugins/op_names.h.
  const KernelTable& kernels() const;

  // Renames the checked nodes that a plug-in's kernel takes in a run on `target`. With none, any kernel counts.
  void Claim(Graph& graph, const OpRegistry& ops, std::optional<Target> target) const;

  // Throws Error, naming the node, if one is left whose op only plug-ins have kernels for.
  void RequireClaimed(const Graph& graph, Target target) const;

 private:
  class Offer;
  using Offers = std::vector<std::shared_ptr<const Offer>>;

  void Add(PluginContent content, const std::string& name, OpRegistry& ops);
  static const Offer* FirstToTake(const Offers& offers, const Graph& graph, const Node& node, bool on_device);

  std::map<std::string, Offers, std::less<>> offers_;  // By op.
  std::optional<KernelTable> kernels_;
};

}  // namespace tfmini
