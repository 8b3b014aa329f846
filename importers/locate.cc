#include "importers/locate.h"

#include <algorithm>

#include "core/errors.h"
#include "importers/checkpoint/paths.h"
#include "importers/checkpoint/sorted_table.h"
#include "importers/folders.h"

namespace tfmini {
namespace {

LocatedModel Open(const std::string& path, const std::string& checkpoint = {}) {
  FileBytes bytes = ReadWeightsFile(path);
  try {
    return {path, MessageFile(std::move(bytes)), checkpoint};
  } catch (...) {
    RethrowWithContext(fmt::format("'{}'", path));
  }
}

std::string FindSavedModel(const std::string& folder) {
  const std::string binary = FindMaybeGzipped(JoinPath(folder, "saved_model.pb"));
  return binary.empty() ? FindMaybeGzipped(JoinPath(folder, "saved_model.pbtxt")) : binary;
}

// The SavedModel that has `folder` as its variables or assets.
std::string FindEnclosingSavedModel(const std::string& folder) {
  const std::string absolute = AbsolutePath(folder);
  const std::string name = NameOf(absolute);
  return name == "variables" || name == "assets" ? FindSavedModel(FolderOf(absolute)) : "";
}

std::vector<std::string> FilesEndingIn(const std::string& folder, std::initializer_list<std::string_view> endings) {
  std::vector<std::string> paths;
  for (const std::string& name : ListFolder(folder)) {
    const std::string plain = WithoutSuffix(name, ".gz");
    const bool fits = std::ranges::any_of(endings, [&](std::string_view ending) { return plain.ends_with(ending); });
    // macOS leaves a "._NAME" beside each file of an archive.
    if (fits && !name.starts_with("._") && IsRegularFile(JoinPath(folder, name)))
      paths.push_back(JoinPath(folder, name));
  }
  return paths;
}

LocatedModel FromCheckpoint(const std::string& prefix) {
  if (const std::string meta = FindMaybeGzipped(prefix + ".meta"); !meta.empty()) return Open(meta, prefix);
  const std::string folder = FolderOf(prefix);
  if (const std::string saved = FindEnclosingSavedModel(folder); !saved.empty()) return Open(saved);
  // A training run may write its graph once, and later steps without one.
  const std::vector<std::string> metas = FilesEndingIn(folder, {".meta"});
  const auto run_name = [](const std::string& path) {
    return path.substr(0, path.find_last_not_of("-0123456789") + 1);
  };
  if (metas.size() == 1 && run_name(NameOf(PrefixOf(metas[0]))) == run_name(NameOf(prefix)))
    return Open(metas[0], prefix);
  const std::vector<std::string> graphs = FilesEndingIn(folder, {".meta", ".pb", ".pbtxt"});
  Fail(ErrorCode::kNotFound,
       "'{0}' is a checkpoint, which holds weights and no graph, and there is no '{0}.meta'; name {1}, with "
       "LoadOptions::checkpoint '{0}'{2}",
       prefix, graphs.empty() ? "the model's .meta file or GraphDef" : "its graph (" + QuotedList(graphs) + ")",
       graphs.empty() ? ", or export a SavedModel from the code that made it" : "");
}

LocatedModel FromFolder(const std::string& folder) {
  for (const std::string& saved : {FindSavedModel(folder), FindEnclosingSavedModel(folder)}) {
    if (!saved.empty()) return Open(saved);
  }
  const std::string prefix = ResolveCheckpoint(folder);
  const bool has_checkpoint = prefix != folder;
  std::vector<std::string> models = FilesEndingIn(folder, {".meta"});
  if (has_checkpoint && !models.empty()) return FromCheckpoint(prefix);
  if (models.empty()) models = FilesEndingIn(folder, {".pb", ".pbtxt"});
  for (const std::string& name : ListFolder(folder)) {
    if (!FindSavedModel(JoinPath(folder, name)).empty()) models.push_back(JoinPath(folder, name));
  }
  if (models.size() > 1) {
    Fail(ErrorCode::kInvalidModel, "the folder '{}' holds several models; name one of {}", folder, QuotedList(models));
  }
  if (models.size() == 1 && IsFolder(models[0])) return Open(FindSavedModel(models[0]));
  if (has_checkpoint) return FromCheckpoint(prefix);
  if (models.size() == 1) return Open(models[0]);
  Fail(ErrorCode::kNotFound,
       "the folder '{}' holds no model: it has no saved_model.pb, .meta, .pb or .pbtxt; name the model's file", folder);
}

}  // namespace

LocatedModel LocateModel(const std::string& path) {
  if (IsFolder(path)) return FromFolder(path);
  if (!IsRegularFile(path) &&
      (IsRegularFile(path + ".meta") || (CheckpointExists(path) && !IsRegularFile(path + ".gz")))) {
    return FromCheckpoint(path);
  }
  const std::string prefix = PrefixOf(path);
  // A shard holds raw weights, which can look like anything.
  if (prefix != path && path.find(".data-", prefix.size()) != std::string::npos && IsRegularFile(path)) {
    return FromCheckpoint(prefix);
  }
  LocatedModel model = Open(path);
  if (model.file.kind() == FileKind::kCheckpointState) {
    const std::string listed = ListedCheckpoint(path);
    if (listed.empty() || !CheckpointExists(listed)) {
      Fail(ErrorCode::kNotFound,
           "'{}' only lists checkpoints, and its latest, '{}', is not there; name the model's .meta file", path,
           listed);
    }
    return FromCheckpoint(listed);
  }
  if (SortedTable::IsTable(model.file.bytes())) return FromCheckpoint(prefix);
  if (NameOf(path) == "keras_metadata.pb" || NameOf(path) == "fingerprint.pb") {
    if (const std::string saved = FindSavedModel(FolderOf(path)); !saved.empty()) return Open(saved);
  }
  return model;
}

}  // namespace tfmini
