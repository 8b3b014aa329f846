// From a model's files to plain data. Nothing here checks the graph, or needs the weights.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "registry/opdefs/graph_def.h"
#include "tfmini/report.h"
#include "tfmini/tensor.h"

namespace tfmini {

class KernelTable;
class UnpackedArchive;

struct ImportOptions {
  std::vector<std::string> tags;  // As in LoadOptions.
  std::string checkpoint;
};

// A run that loading makes for its effect.
struct SetupRun {
  std::string purpose;  // For messages, such as "restoring 'model.ckpt'".
  NamedTensors feeds;
  std::vector<std::string> targets;
  bool optional = false;  // TensorFlow would not make it by itself, so its failure is a warning.
};

struct ImportedModel {
  std::string format;  // As in ModelReport.
  GraphDef graph;
  std::vector<OpDef> op_defs;         // Those that came with the model.
  std::vector<Signature> signatures;  // Without TensorFlow's own "__saved_model_*" entries.
  std::vector<SetupRun> setup;        // In order: the saver's restore op, then the initialisers.
  NamedTensors assets;                // Fed to every run that needs one of them and does not feed it itself.
  std::vector<std::string> readable;  // For SessionState::AllowReading.
  std::vector<std::string> files;     // For Model::files.
  std::string missing_weights;        // Why no checkpoint can be restored, and the way out. Empty if none is missing.
  std::vector<std::string> warnings;
  std::shared_ptr<const UnpackedArchive> archive;  // Where the files are, if they came in one.
};

// Throws Error if the path cannot be read or holds no model, saying what it holds instead where that can be told.
ImportedModel ImportPath(const std::string& path, const ImportOptions& options);
ImportedModel ImportBytes(std::string_view bytes, const ImportOptions& options);

// Reads a binary or text OpList.
std::vector<OpDef> ImportOpList(const std::string& path);

// A binary GraphDef, as TensorFlow reads it.
std::string ExportGraphDef(const GraphDef& graph);

// A binary OpList of the built-in ops, each in its newest form.
std::string ExportBuiltInOps();

// The kernels that need Protocol Buffers: those that restore checkpoints and parse Examples.
void RegisterImporterKernels(KernelTable& kernels);

}  // namespace tfmini
