// Planning what loading must run: the restore of the variables, and the files that it may read.
#pragma once

#include <string>

#include "importers/import.h"
#include "importers/signatures.h"

namespace tfmini {

// The nodes with which a graph reads its checkpoint. Empty if it has none.
struct Saver {
  std::string filename_tensor;
  std::string restore_node;
};

// Whether the graph holds state that a checkpoint saves.
bool HasVariables(const GraphDef& graph);

// Whether the saver restores anything else, such as a plug-in's resource.
bool RestoresResources(const GraphDef& graph, const Saver& saver);

bool CanReadAssets(const GraphDef& graph);

// The saver that a bare graph has under the usual names, if it has one.
Saver FindSaver(const GraphDef& graph);

// Adds the run that restores `prefix`, or sets `missing_weights` if there is no such checkpoint. Without a saver, it
// adds nodes that restore, under its own name, each variable that the checkpoint has.
void PlanRestore(const Saver& saver, const std::map<std::string, VariableSlice>& slices, const std::string& prefix,
                 ImportedModel& model);

// A graph without assets has its vocabularies' paths as constants, written for the machine and the working folder of
// its maker. Where such a file lies in the model's folder, this feeds its real path instead.
void RelocateVocabularies(const std::string& folder, ImportedModel& model);

// The paths of the model's own assets, as they are fed, if a run could read one with the op ReadFile, or if
// they go with their archive.
std::vector<std::string> AssetsThatRunsRead(const ImportedModel& model);

}  // namespace tfmini
