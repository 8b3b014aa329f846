// What a MetaGraph says about its inputs, outputs, assets and initialisers, in the forms of every release.
#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "importers/import.h"

namespace tfmini {
namespace pb {
class MetaGraphDef;
}  // namespace pb

// Sets the model's signatures, sorted by key, and adds their inputs' default values to its assets. A sparse or
// composite tensor becomes its parts: "KEY/indices", "KEY/values" and "KEY/dense_shape", or "KEY/0" and so on.
void ReadSignatures(pb::MetaGraphDef& meta, ImportedModel& model);

struct AssetFile {
  std::string tensor;  // To be fed the file's path.
  std::string name;    // Inside the folder "assets".
};
std::vector<AssetFile> ReadAssetFiles(const pb::MetaGraphDef& meta);

// The nodes to run once the variables are restored.
std::vector<std::string> ReadInitializers(const pb::MetaGraphDef& meta);

// A part of a partitioned variable.
struct VariableSlice {
  std::string full_name;
  std::string shape_and_slice;  // As RestoreV2 takes it.
};
// By the part's node.
std::map<std::string, VariableSlice> ReadVariableSlices(const pb::MetaGraphDef& meta);

// "node" for "node:0".
std::string NodeOfTensor(const std::string& name);

}  // namespace tfmini
