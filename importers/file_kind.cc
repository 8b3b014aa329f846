#include "importers/file_kind.h"

#include <algorithm>

#include "core/archive.h"
#include "importers/checkpoint/sorted_table.h"
#include "importers/wire.h"

namespace tfmini {
namespace {

using namespace std::string_view_literals;

constexpr size_t kHeadBytes = 1024;

bool IsControl(char c) { return static_cast<unsigned char>(c) < ' '; }

bool AnyField(std::string_view message, uint64_t number, bool (*test)(std::string_view content)) {
  while (const std::optional<WireField> field = TakeField(message)) {
    if (field->number == number && field->delimited && test(field->content)) return true;
  }
  return false;
}

bool IsName(std::string_view bytes) { return !bytes.empty() && std::ranges::none_of(bytes, IsControl); }

// Each container has the next one at a fixed field, down to a NodeDef, whose field 2 is an op's name. No other message
// has a name there: a nested message starts with a control character.
bool IsNode(std::string_view bytes) { return bytes.starts_with('\n') && AnyField(bytes, 2, IsName); }
bool IsGraph(std::string_view bytes) { return AnyField(bytes, 1, IsNode); }
bool IsMetaGraph(std::string_view bytes) { return AnyField(bytes, 2, IsGraph); }
bool IsSavedModel(std::string_view bytes) { return AnyField(bytes, 2, IsMetaGraph); }

bool IsNamed(std::string_view bytes) { return bytes.starts_with('\n') && AnyField(bytes, 1, IsName); }
bool IsOpDef(std::string_view bytes) {
  return IsNamed(bytes) && (AnyField(bytes, 2, IsNamed) || AnyField(bytes, 3, IsNamed) || AnyField(bytes, 4, IsNamed));
}
bool IsOpList(std::string_view bytes) { return AnyField(bytes, 1, IsOpDef); }

// A ModelProto starts with its IR version, and has a graph of nodes with an op type.
bool IsOnnx(std::string_view bytes) {
  return bytes.starts_with('\x08') && AnyField(bytes, 7, [](std::string_view graph) {
           return AnyField(graph, 1, [](std::string_view node) { return AnyField(node, 4, IsName); });
         });
}

std::string_view SkipSpaceAndComments(std::string_view text) {
  while (true) {
    text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
    if (!text.starts_with('#')) return text;
    text.remove_prefix(std::min(text.find('\n'), text.size()));
  }
}

// The name of a text message's first field. Empty if the text does not start as a message does.
std::string_view FirstFieldName(std::string_view text) {
  text = SkipSpaceAndComments(text);
  const std::string_view name = text.substr(0, text.find_first_not_of("abcdefghijklmnopqrstuvwxyz_"));
  const std::string_view next = SkipSpaceAndComments(text.substr(name.size())).substr(0, 1);
  return next == "{" || next == ":" || next == "<" ? name : ""sv;
}

std::string_view DescribeForeignText(std::string_view text) {
  if (text.starts_with("version https://git-lfs") || text.starts_with("version https://hawser")) {
    return "it is a Git LFS pointer, not the file itself; run 'git lfs pull', or download the raw file";
  }
  text = SkipSpaceAndComments(text);
  if (text.empty()) return "it is empty but for spaces and comments";
  std::string head(text.substr(0, kHeadBytes));
  for (char& c : head) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  const auto holds = [&](std::string_view word) { return head.find(word) != std::string::npos; };
  if (head.starts_with('<') && (holds("html") || holds("<head") || holds("<body"))) {
    return "it is an HTML web page; download the raw file that the page shows or links to";
  }
  if (head.starts_with('<')) return "it is XML text, such as a server's error page; download the model again";
  if (head.starts_with('{')) {
    return "it is JSON text, such as a TensorFlow.js or Keras description; name a SavedModel or a frozen graph";
  }
  return {};
}

struct Magic {
  size_t offset;
  std::string_view bytes;
  std::string_view description;
};

constexpr std::string_view kPickle =
    "it is a Python pickle, such as a PyTorch or scikit-learn model; tfmini reads TensorFlow graphs only";
constexpr std::string_view kPicture = "it is a picture; load a model, and give it pictures as feeds";

constexpr Magic kMagics[] = {
    {0, "\x83\xaf\x70\xd1\x0d\x88\x4a\x3f",
     "it is a Riegeli file, such as the saved_model.cpb of a graph above 2 GiB, which tfmini does not read; save the "
     "model without experimental_image_format, with its weights as variables"},
    {0, "\x89HDF\r\n\x1a\n", "it is an HDF5 (Keras .h5) file; load it in Keras and export it as a SavedModel"},
    {4, "TFL3", "it is a TensorFlow Lite (TFLite) model; name the SavedModel or frozen graph that it was made from"},
    {0, "\x80\x02", kPickle},
    {0, "\x80\x03", kPickle},
    {0, "\x80\x04", kPickle},
    {0, "\x80\x05", kPickle},
    {0, "BZh", "it is compressed with bzip2; unpack it first"},
    {0, "\xfd\x37zXZ", "it is compressed with xz; unpack it first"},
    {0, "\x28\xb5\x2f\xfd", "it is compressed with zstd; unpack it first"},
    {0, "7z\xbc\xaf", "it is a 7z archive; unpack it and name the model inside"},
    {0, "Rar!\x1a", "it is a RAR archive; unpack it and name the model inside"},
    {0, "\x93NUMPY", "it is a NumPy array; load a model, and give it arrays as feeds"},
    {0, "\x89PNG", kPicture},
    {0, "\xff\xd8\xff", kPicture},
    {0, "GGUF", "it is a GGUF model; tfmini reads TensorFlow graphs only"},
    {8, "{\"", "it is a safetensors file, which holds weights and no graph; tfmini reads TensorFlow graphs only"},
    {0, "\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0"sv,
     "it starts with zeros, as an unfinished download does; download it again"},
};

}  // namespace

std::string_view KindName(FileKind kind) {
  constexpr std::string_view kNames[] = {
      "file", "GraphDef", "MetaGraph", "SavedModel", "OpList", "list of checkpoints", "zip or tar archive"};
  return kNames[static_cast<size_t>(kind)];
}

FileKind BinaryKind(std::string_view bytes) {
  if (IsZip(bytes) || IsTar(bytes)) return FileKind::kArchive;
  if (IsGraph(bytes)) return FileKind::kGraphDef;
  if (IsMetaGraph(bytes)) return FileKind::kMetaGraph;
  if (IsSavedModel(bytes)) return FileKind::kSavedModel;
  return IsOpList(bytes) ? FileKind::kOpList : FileKind::kOther;
}

FileKind TextKind(std::string_view text) {
  const std::string_view first = FirstFieldName(text);
  const auto among = [&](std::initializer_list<std::string_view> names) {
    return std::ranges::count(names, first) > 0;
  };
  if (among({"node", "library", "versions", "version", "debug_info"})) return FileKind::kGraphDef;
  if (among({"meta_info_def", "graph_def", "saver_def", "collection_def", "signature_def", "asset_file_def"})) {
    return FileKind::kMetaGraph;
  }
  if (among({"saved_model_schema_version", "meta_graphs"})) return FileKind::kSavedModel;
  if (among({"model_checkpoint_path", "all_model_checkpoint_paths"})) return FileKind::kCheckpointState;
  return first == "op" ? FileKind::kOpList : FileKind::kOther;
}

std::string_view DescribeForeign(std::string_view bytes) {
  if (bytes.empty()) return "it is empty (0 bytes); download or copy it again";
  if (SortedTable::IsTable(bytes)) {
    return "it is part of a checkpoint, which holds weights and no graph; name the .meta file or the SavedModel";
  }
  for (const Magic& magic : kMagics) {
    if (bytes.size() > magic.offset && bytes.substr(magic.offset).starts_with(magic.bytes) &&
        (magic.offset == 0 || !LooksLikeText(bytes))) {
      return magic.description;
    }
  }
  if (IsOnnx(bytes))
    return "it is an ONNX model; run it with an ONNX runtime, or name the TensorFlow model it came from";
  return LooksLikeText(bytes) ? DescribeForeignText(bytes) : ""sv;
}

bool LooksLikeText(std::string_view bytes) {
  return std::ranges::none_of(bytes.substr(0, kHeadBytes),
                              [](char c) { return IsControl(c) && c != '\t' && c != '\n' && c != '\r'; });
}

}  // namespace tfmini
