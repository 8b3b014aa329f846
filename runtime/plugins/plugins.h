#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "compiler/lower/source.h"
#include "ir/graph.h"
#include "registry/opdefs/op_registry.h"
#include "runtime/plugins/content.h"
#include "tfmini/model.h"

namespace tfmini {

// The custom ops of one model. Immutable once loaded.
class Plugins final : public OpClaims {
 public:
  // Adds the OpDefs to `ops`. Throws Error, naming the plug-in.
  void Load(const LoadOptions& options, OpRegistry& ops);
  // Adds tfmini's own extensions for the graph's ops that still have no kernel. Returns a warning for each that fails.
  std::vector<std::string> LoadExtensions(const GraphDef& graph, OpRegistry& ops);

  // The built-in kernels, and the plug-ins' for the nodes that they own.
  const KernelTable& kernels() const;

  void Claim(Graph& graph, const OpRegistry& ops, std::optional<Target> target) const override;

  void RequireClaimed(const Graph& graph, Target target) const override;

 private:
  class Offer;
  using Offers = std::vector<std::shared_ptr<const Offer>>;

  void Add(PluginContent content, const std::string& name, OpRegistry& ops);
  static const Offer* FirstToTake(const Offers& offers, const Graph& graph, const Node& node, bool on_device);

  std::map<std::string, Offers, std::less<>> offers_;  // By op.
  std::optional<KernelTable> kernels_;
};

}  // namespace tfmini
