#include "importers/import.h"

#include <algorithm>
#include <set>

#include "core/budget.h"
#include "core/errors.h"
#include "importers/checkpoint/paths.h"
#include "importers/folders.h"
#include "importers/initializers.h"
#include "importers/kernels.h"
#include "importers/locate.h"
#include "importers/objects/object_graph.h"
#include "importers/own_files.h"
#include "importers/read_graph.h"
#include "importers/setup.h"
#include "importers/signatures.h"
#include "importers/unpacked_archive.h"
#include "tfmini_model.pb.h"

namespace tfmini {
namespace {

// Where a model's other files are. Both are empty for bytes in memory.
struct Place {
  std::string path;
  std::string checkpoint;  // The prefix that the user named, if any.

  std::string folder() const { return FolderOf(path); }
};

// A block for parsed messages, which can take a hundred times the bytes of their file. Its charge lies ahead of it.
struct alignas(std::max_align_t) ChargedBlock {
  static void* Allocate(size_t size) {
    MemoryCharge charge(size);
    return new (operator new(sizeof(ChargedBlock) + size)) ChargedBlock{std::move(charge)} + 1;
  }
  static void Free(void* memory, size_t /*size*/) {
    ChargedBlock* block = static_cast<ChargedBlock*>(memory) - 1;
    std::destroy_at(block);
    operator delete(block);
  }

  MemoryCharge charge;
};

// Owns a parsed file. Its many small messages are freed at once.
template <class Message>
class Parsed {
 public:
  Parsed(const MessageFile& file, std::vector<std::string>& warnings) : contents_(file.Parse(*message_, warnings)) {}
  Message& get() { return *message_; }
  const LargeContents& contents() const { return contents_; }

 private:
  static google::protobuf::ArenaOptions Options() {
    google::protobuf::ArenaOptions options;
    options.max_block_size = size_t{1} << 20;
    options.block_alloc = ChargedBlock::Allocate;
    options.block_dealloc = ChargedBlock::Free;
    return options;
  }

  google::protobuf::Arena arena_{Options()};
  Message* message_ = google::protobuf::Arena::CreateMessage<Message>(&arena_);
  LargeContents contents_;
};

std::string TagText(const std::set<std::string>& tags) {
  std::string text;
  for (const std::string& tag : tags) text += (text.empty() ? "" : ",") + tag;
  return text;
}

pb::MetaGraphDef& ChooseMetaGraph(pb::SavedModel& saved, const std::vector<std::string>& tags) {
  if (saved.meta_graphs().empty()) Fail(ErrorCode::kInvalidModel, "the SavedModel is empty: it holds no graph");
  if (tags.empty() && saved.meta_graphs_size() == 1) return *saved.mutable_meta_graphs(0);
  const std::string wanted = tags.empty() ? "serve" : TagText({tags.begin(), tags.end()});
  std::vector<std::string> offered;
  for (pb::MetaGraphDef& meta : *saved.mutable_meta_graphs()) {
    const auto& own = meta.meta_info_def().tags();
    if (offered.emplace_back(TagText({own.begin(), own.end()})) == wanted) return meta;
  }
  // A Hub module's graph for inference has no tags.
  if (const auto untagged = std::ranges::find(offered, ""); tags.empty() && untagged != offered.end()) {
    return *saved.mutable_meta_graphs(static_cast<int>(untagged - offered.begin()));
  }
  Fail(ErrorCode::kNotFound, "the SavedModel has no graph with the tags '{}'; choose with LoadOptions::tags among {}",
       wanted, QuotedList(offered));
}

// That of the same prefix, or the latest step of the run that wrote its graph only once, as "PREFIX.meta".
std::string CheckpointBeside(const std::string& meta_path, ImportedModel& model) {
  std::string prefix = WithoutSuffix(WithoutSuffix(meta_path, ".gz"), ".meta");
  if (prefix.empty()) prefix = "./";
  // A MetaGraph under another ending must not be taken for its own V1 checkpoint.
  if (FindMaybeGzipped(prefix) == meta_path) {
    const size_t dot = prefix.rfind('.');
    prefix = NameOf(prefix).find('.') != std::string::npos ? prefix.substr(0, dot) : prefix + ".ckpt";
  }
  if (CheckpointExists(prefix)) return prefix;
  std::string latest = ResolveCheckpoint(FolderOf(prefix));
  if (!NameOf(latest).starts_with(NameOf(prefix) + "-") || !CheckpointExists(latest)) return prefix;
  model.warnings.push_back(fmt::format("there is no checkpoint '{}'; restoring '{}' in its place", prefix, latest));
  return latest;
}

void ReadNonEmptyGraph(pb::GraphDef& proto, const LargeContents& contents, const Place& place, ImportedModel& model) {
  if (proto.node().empty()) Fail(ErrorCode::kInvalidModel, "the graph is empty: it has no nodes");
  model.graph = ReadGraph(proto, contents);
  if (!place.checkpoint.empty() && !HasVariables(model.graph)) {
    model.warnings.push_back(
        fmt::format("the graph has no variables, so the checkpoint '{}' is not read", place.checkpoint));
  }
}

void ImportGraph(const MessageFile& file, const Place& place, ImportedModel& model) {
  Parsed<pb::GraphDef> parsed(file, model.warnings);
  ReadNonEmptyGraph(parsed.get(), parsed.contents(), place, model);
  if (!place.checkpoint.empty() && HasVariables(model.graph))
    PlanRestore(FindSaver(model.graph), {}, place.checkpoint, model);
  PlanInitializers({}, /*optional=*/true, model);
  if (place.path.empty()) return;
  const std::string folder = AbsolutePath(place.folder());
  model.readable.push_back(JoinPath(folder, "assets"));
  // A bare graph does not say which checkpoint is its own, but its saver may be run.
  if (HasVariables(model.graph)) std::ranges::move(CheckpointFilesIn(folder), std::back_inserter(model.readable));
  RelocateVocabularies(place.folder(), model);
}

void PlanMetaGraphRestore(const pb::MetaGraphDef& meta, const Place& place, bool saved_model, ImportedModel& model) {
  const Saver saver{meta.saver_def().filename_tensor_name(), meta.saver_def().restore_op_name()};
  if (!HasVariables(model.graph) && !RestoresResources(model.graph, saver)) return;
  std::string prefix = place.checkpoint;
  if (prefix.empty() && !place.path.empty()) {
    prefix = saved_model ? JoinPath(place.folder(), "variables/variables") : CheckpointBeside(place.path, model);
  }
  // With neither a saver nor a checkpoint, the variables are meant to be initialised by a run.
  if (saver.restore_node.empty() && place.checkpoint.empty() && (prefix.empty() || !CheckpointExists(prefix))) return;
  PlanRestore(saver, ReadVariableSlices(meta), prefix, model);
}

void ImportMetaGraph(pb::MetaGraphDef& meta, const LargeContents& contents, const Place& place, bool saved_model,
                     ImportedModel& model) {
  ReadNonEmptyGraph(*meta.mutable_graph_def(), contents, place, model);
  model.op_defs = ReadOpList(*meta.mutable_meta_info_def()->mutable_stripped_op_list());
  ReadSignatures(meta, model);
  if (meta.has_object_graph_def()) NameAnonymousTables(model.graph);
  PlanMetaGraphRestore(meta, place, saved_model, model);
  PlanInitializers(ReadInitializers(meta), /*optional=*/!saved_model, model);
  ReadObjectGraph(meta, model);
  if (place.path.empty()) return;
  const std::string assets = JoinPath(AbsolutePath(place.folder()), "assets");
  model.readable.push_back(assets);
  for (const AssetFile& file : ReadAssetFiles(meta)) {
    model.assets.emplace_back(file.tensor, Tensor::Scalar(JoinPath(assets, file.name)));
    model.readable.push_back(JoinPath(assets, file.name));
  }
  RelocateVocabularies(place.folder(), model);
}

// A path such as /dev/stdin says nothing about where the model's other files are, and opens no folder to it.
bool IsDescriptorPath(const std::string& path) {
  const std::string folder = FolderOf(AbsolutePath(path));
  return folder == "/dev" || folder == "/dev/fd" || folder.starts_with("/proc/");
}

// Those that TensorFlow writes with a model count even where tfmini does not read them.
std::vector<std::string> FilesOfModel(const Place& place, FileKind kind, const ImportedModel& model) {
  std::vector<std::string> files = model.readable;
  // A folder "assets" beside a mere graph may have nothing to do with it.
  if (kind != FileKind::kSavedModel && std::ranges::any_of(files, IsFolder) && !CanReadAssets(model.graph)) {
    std::erase_if(files, IsFolder);
  }
  if (!place.path.empty()) {
    const auto add_beside = [&](const char* name) { files.push_back(JoinPath(AbsolutePath(place.folder()), name)); };
    files.push_back(AbsolutePath(place.path));
    if (kind == FileKind::kMetaGraph) add_beside("checkpoint");
    if (kind == FileKind::kSavedModel) {
      for (const char* name : {"variables", "assets.extra", "keras_metadata.pb", "fingerprint.pb"}) add_beside(name);
    }
  }
  std::erase_if(files, [](const std::string& path) { return !IsRegularFile(path) && !IsFolder(path); });
  std::ranges::sort(files);
  files.erase(std::unique(files.begin(), files.end()), files.end());
  return files;
}

ImportedModel Import(const MessageFile& file, Place place, const ImportOptions& options) {
  if (!options.checkpoint.empty()) place.checkpoint = ResolveCheckpoint(options.checkpoint);
  ImportedModel model{.format = file.Format()};
  switch (file.kind()) {
    case FileKind::kGraphDef:
      ImportGraph(file, place, model);
      break;
    case FileKind::kMetaGraph: {
      Parsed<pb::MetaGraphDef> meta(file, model.warnings);
      ImportMetaGraph(meta.get(), meta.contents(), place, false, model);
      break;
    }
    case FileKind::kSavedModel: {
      Parsed<pb::SavedModel> saved(file, model.warnings);
      ImportMetaGraph(ChooseMetaGraph(saved.get(), options.tags), saved.contents(), place, true, model);
      break;
    }
    default:
      file.Refuse("a TensorFlow model");
  }
  model.readable = OwnFiles(place.path, std::move(model.readable));
  if (!options.checkpoint.empty()) std::ranges::move(FilesOf(place.checkpoint), std::back_inserter(model.readable));
  model.files = FilesOfModel(place, file.kind(), model);
  return model;
}

ImportedModel ImportLocated(const LocatedModel& located, const ImportOptions& options) try {
  return Import(located.file, {IsDescriptorPath(located.path) ? "" : located.path, located.checkpoint}, options);
} catch (...) {
  RethrowWithContext(fmt::format("'{}'", located.path));
}

ImportedModel ImportArchive(const LocatedModel& located, const ImportOptions& options) {
  std::shared_ptr<const UnpackedArchive> archive;
  std::string path;
  try {
    archive = std::make_shared<const UnpackedArchive>(located.file.bytes(), located.path);
    path = archive->PathOf(located.inside);
  } catch (...) {
    RethrowWithContext(fmt::format("'{}'", located.path));
  }
  try {
    ImportedModel model = ImportLocated(located.inside.empty() ? LocateInArchive(path) : LocateModel(path), options);
    model.format += ", in an archive";
    std::erase_if(model.files, [&](const std::string& file) { return file.starts_with(archive->PathOf("")); });
    for (std::string& warning : model.warnings) warning = archive->Shown(warning);
    model.missing_weights = archive->Shown(model.missing_weights);
    model.archive = archive;
    return model;
  } catch (const Error& error) {
    throw Error(error.code(), archive->Shown(error.what()));
  }
}

}  // namespace

ImportedModel ImportPath(const std::string& path, const ImportOptions& options) {
  const LocatedModel located = LocateModel(path);
  if (located.file.kind() != FileKind::kArchive) return ImportLocated(located, options);
  // TensorFlow and other tools would fail on it, so the mistake is better named than hidden.
  if (located.path.ends_with(".pb") || located.path.ends_with(".pbtxt")) {
    Fail(ErrorCode::kInvalidModel, "'{}' is named like a graph, but is a zip or tar archive; rename it, or unpack it",
         located.path);
  }
  ImportedModel model = ImportArchive(located, options);
  if (IsRegularFile(located.path)) model.files.push_back(AbsolutePath(located.path));
  return model;
}

ImportedModel ImportBytes(std::string_view bytes, const ImportOptions& options) try {
  const MessageFile file({bytes, nullptr});
  return file.kind() == FileKind::kArchive ? ImportArchive({"archive", file}, options) : Import(file, {}, options);
} catch (...) {
  RethrowWithContext("the model in memory");
}

std::vector<OpDef> ImportOpList(const std::string& path) {
  FileBytes bytes = ReadFile(path);
  try {
    const MessageFile file(std::move(bytes));
    if (file.kind() != FileKind::kOpList) file.Refuse("an OpList");
    std::vector<std::string> skipped_fields;  // Later releases add fields that only describe an op.
    return ReadOpList(Parsed<pb::OpList>(file, skipped_fields).get());
  } catch (...) {
    RethrowWithContext(fmt::format("'{}'", path));
  }
}

void RegisterImporterKernels(KernelTable& kernels) {
  RegisterRestoreKernels(kernels);
  RegisterExampleKernels(kernels);
  RegisterTensorProtoKernels(kernels);
}

}  // namespace tfmini
