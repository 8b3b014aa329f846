#include "importers/locate.h"

#include <algorithm>
#include <charconv>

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
  for (const char* name : {"saved_model.pb", "saved_model.pbtxt", "saved_model.cpb"}) {
    if (std::string path = FindMaybeGzipped(JoinPath(folder, name)); !path.empty()) return path;
  }
  return {};
}

// The subfolder with the highest number for a name, if such ones hold SavedModels.
std::string FindLatestVersion(const std::string& folder) {
  std::optional<uint64_t> highest;
  std::string latest;
  bool has_model = false;
  for (const std::string& name : ListFolder(folder)) {
    uint64_t number = 0;
    const auto [end, error] = std::from_chars(name.data(), name.data() + name.size(), number);
    if (error != std::errc() || *end != '\0' || !IsFolder(JoinPath(folder, name))) continue;
    has_model |= !FindSavedModel(JoinPath(folder, name)).empty();
    if (highest > number) continue;
    highest = number;
    latest = JoinPath(folder, name);
  }
  return has_model ? latest : "";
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
  if (const std::string latest = FindLatestVersion(folder); !latest.empty()) return FromFolder(latest);
  if (IsRegularFile(JoinPath(folder, "model.weights.h5"))) {
    Fail(ErrorCode::kUnsupported,
         "'{}' is a .keras model, which holds no graph; load it in Keras and write a SavedModel with model.export()",
         folder);
  }
  const std::string prefix = ResolveCheckpoint(folder);
  const bool has_checkpoint = prefix != folder;
  std::vector<std::string> models = FilesEndingIn(folder, {".meta"});
  if (has_checkpoint && !models.empty()) return FromCheckpoint(prefix);
  if (models.empty()) models = FilesEndingIn(folder, {".pb", ".pbtxt"});
  for (const std::string& name : ListFolder(folder)) {
    if (!name.starts_with('.') && !FindSavedModel(JoinPath(folder, name)).empty())
      models.push_back(JoinPath(folder, name));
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
  for (size_t slash = 0; (slash = path.find('/', slash + 1)) != std::string::npos;) {
    if (!IsRegularFile(path.substr(0, slash))) continue;
    LocatedModel archive = Open(path.substr(0, slash));
    archive.inside = path.substr(slash + 1);
    if (archive.file.kind() == FileKind::kArchive) return archive;
  }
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

LocatedModel LocateInArchive(std::string folder) {
  while (true) {
    std::vector<std::string> names = ListFolder(folder);
    std::erase_if(names, [](const std::string& name) { return name.starts_with('.') || name == "__MACOSX"; });
    if (names.size() != 1) return FromFolder(folder);
    folder = JoinPath(folder, names[0]);
    if (!IsFolder(folder)) return LocateModel(folder);
  }
}

}  // namespace tfmini
