#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "tfmini/export.h"
#include "tfmini/limits.h"
#include "tfmini/report.h"
#include "tfmini/tensor.h"

struct TfminiApi;
struct TfminiContext;

namespace tfmini {

struct LoadOptions {
  // Files with further OpDefs, each a binary or text OpList. They affect this model alone.
  std::vector<std::filesystem::path> op_lists;
  // Turns the warnings about tolerated differences, such as an unknown attr, into errors.
  bool strict = false;
  // Which MetaGraph of a SavedModel to read. Empty means "serve", else the one without tags, or the only one.
  std::vector<std::string> tags;
  // The signature whose keys name tensors. Empty means "serving_default", "default", "__call__" or the only one.
  std::string signature;
  // The checkpoint prefix for a MetaGraph. Empty means the one beside the file.
  std::filesystem::path checkpoint;
  // If false, no checkpoint is read and no initialiser runs. That is enough for Inspect.
  bool restore = true;
  // Custom ops, for this model alone: shared libraries built against tfmini/plugin.h, or CUDA sources named *.cu.
  // Loading one runs its code, and a library stays loaded.
  std::vector<std::filesystem::path> plugins;
  // Custom ops from the program itself: each a tfmini::plugin::Op (tfmini/custom_op.h), whose kernels may be lambdas,
  // or a function that does what a plug-in's entry point does. They come before `plugins`.
  std::vector<std::function<void(const TfminiApi*, TfminiContext*)>> ops;
  // For loading, and for all of the model's sessions together.
  Limits limits;
  // Files and folders that the graph may read besides its own checkpoint and assets.
  std::vector<std::filesystem::path> allow_read;
  // These stop the loading, with its restore and its initialisers, by an Error with kCancelled. 0 means no timeout.
  double timeout_seconds = 0;
  const Cancellation* cancellation = nullptr;
};

// An imported graph and its weights. Immutable, so threads may share it; copies are cheap.
//
// A tensor's name is "node", "node:1" or a signature key. A key wins over a node of that name. A node in a
// function is named after the nodes that call it, as in "StatefulPartitionedCall/dense/Relu".
class TFMINI_API Model {
 public:
  // Reads a GraphDef (binary or text), a SavedModel folder, a MetaGraph with its checkpoint, or a zip or tar archive of
  // one. Kinds are told by content, and files may be gzipped. An unknown op fails only the runs that need it.
  // The model keeps its own copy of the graph and the weights, so the files may change or go once this returns.
  // Throws Error if the file cannot be read, is not a model, or is rewritten while it is read.
  static Model Load(const std::filesystem::path& path, const LoadOptions& options = {});

  // The same for the bytes of one file. They are not needed after the call.
  static Model FromBytes(const void* data, size_t size, const LoadOptions& options = {});

  // The absolute paths of the files and folders that made up the model when it was loaded: its graph, its checkpoint
  // and its assets. Plug-ins and op lists are not among them.
  std::vector<std::filesystem::path> files() const;

  // The signature's inputs, or else the graph's placeholders.
  std::vector<TensorInfo> inputs() const;

  // The signature's outputs, or else the likely ones: results that nothing in the graph reads.
  std::vector<TensorInfo> outputs() const;

  // All signatures, by key. A SavedModel that has none offers its object's functions.
  const std::vector<Signature>& signatures() const;

  // The tensors that the outputs are computed from, and the outputs, in an order in which they can be computed.
  std::vector<TensorInfo> tensors() const;

  // The name and type of each feature that the graph parses from a tf.Example, and the shape of the dense ones.
  std::vector<TensorInfo> example_features() const;

  // The type of any tensor, and its shape as far as the graph tells it.
  // Throws Error, with the nearest real names, if there is no such tensor.
  TensorInfo Describe(const std::string& name) const;

  // What the file holds and what tfmini makes of it. Works on graphs that cannot run.
  ModelReport Inspect() const;

  // Writes a self-contained GraphDef that computes `outputs` from `inputs` and the placeholders, with variables as
  // constants and ops in their current form. The tensors in `fixed` become constants too, and the branches that they
  // rule out go. The file is written whole or not at all. Throws Error, naming the node, if something cannot be frozen.
  void Freeze(const std::filesystem::path& path, const std::vector<std::string>& inputs,
              const std::vector<std::string>& outputs, const NamedTensors& fixed = {}) const;

  // This model with the nodes and functions of a further GraphDef, whose nodes may read this one's. It starts from the
  // same variables and tables, and no initialiser runs. Throws Error.
  Model Extended(const void* data, size_t size) const;

  class Impl;

 private:
  friend class Session;
  explicit Model(std::shared_ptr<const Impl> impl) : impl_(std::move(impl)) {}
  std::shared_ptr<const Impl> impl_;
};

// The signatures of the ops that tfmini knows, whether or not it can run them, as a binary OpList.
TFMINI_API std::string BuiltInOpList();

}  // namespace tfmini
