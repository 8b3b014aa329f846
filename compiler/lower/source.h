#pragma once

#include <map>
#include <optional>

#include "compiler/lower/functions.h"
#include "compiler/lower/request.h"
#include "importers/import.h"
#include "ir/graph.h"
#include "registry/opdefs/op_registry.h"

namespace tfmini {

// Says which nodes belong to plug-ins.
class OpClaims {
 public:
  virtual ~OpClaims() = default;
  // Gives the checked nodes that a plug-in's kernel takes in a run on `target` their owner. With none, any kernel
  // counts.
  virtual void Claim(Graph& graph, const OpRegistry& ops, std::optional<Target> target) const = 0;
  // Throws Error, naming the node, if one is left whose op only plug-ins have kernels for.
  virtual void RequireClaimed(const Graph& graph, Target target) const = 0;
};

// What the compiler reads: a file's nodes, unchecked, with the OpDefs and the signature that give them their meaning.
class Source {
 public:
  // Throws Error if the model has no such signature.
  Source(ImportedModel imported, const std::string& signature, bool strict);
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;
  virtual ~Source() = default;

  const ImportedModel& imported() const { return imported_; }
  const GraphDef& graph() const { return imported_.graph; }
  const NodeIndex& index() const { return index_; }
  Functions& functions() const { return functions_; }
  const OpRegistry& ops() const { return ops_; }
  virtual const OpClaims& plugins() const = 0;
  bool strict() const { return strict_; }
  const Signature* signature() const { return signature_; }  // May be null.
  const std::map<TensorRef, Tensor>& assets() const { return assets_; }

  // Throw Error, with the nearest real names. Where an input and an output have one key, `as_feed` decides. A name
  // inside a function is checked only by lowering.
  TensorRef FindTensor(const std::string& name, bool as_feed) const;
  Request FindAll(const std::vector<std::string>& feeds, const std::vector<std::string>& fetches,
                  const std::vector<std::string>& targets) const;

  // Throws Error, with the real keys, if there is none.
  const Signature& FindSignature(const std::string& key) const;
  bool IsSignatureKey(const std::string& name) const;
  // "node:port".
  std::string TensorNameOf(const TensorRef& tensor) const;
  // The signature key that feeds a placeholder, or else its own name.
  std::string FeedName(const std::string& placeholder) const;

  // The types of a node's outputs as its own attrs tell them, or nothing where they do not.
  std::optional<std::vector<DType>> DeclaredTypes(const NodeDef& node) const;
  // What a feed of the tensor must be. Only placeholders declare a shape.
  TensorInfo Declared(const NodeDef& node, int32_t port) const;
  TensorInfo Declared(const TensorRef& tensor) const;

 protected:
  // Signature keys do not count here.
  TensorRef Find(TensorName name, std::string_view what) const;

  OpRegistry ops_;
  ImportedModel imported_;

 private:
  void ChooseSignature(const std::string& key);

  NodeIndex index_;
  mutable Functions functions_;
  bool strict_;
  const Signature* signature_ = nullptr;
  std::map<TensorRef, Tensor> assets_;
};

}  // namespace tfmini
