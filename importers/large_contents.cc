#include "importers/large_contents.h"

#include <algorithm>

#include "core/mapped_file.h"
#include "importers/read_graph.h"
#include "importers/wire.h"
#include "tfmini_model.pb.h"

namespace tfmini {
namespace {

constexpr size_t kLargeBytes = 4096;
constexpr size_t kReservedBytes = size_t{16} << 20;
// How much of a mapped file is passed before its pages are given back.
constexpr ptrdiff_t kReleaseBytes = ptrdiff_t{4} << 20;
// A varint may be padded, so a length can be filled in once it is known.
constexpr size_t kVarintBytes = 5;

enum class Part {
  kOther,
  kSavedModel,
  kMetaGraph,
  kGraph,
  kLibrary,
  kFunction,
  kNode,
  kAttr,
  kValue,
  kTensor,
  kContent
};

struct Nesting {
  Part outer;
  uint64_t field;
  Part inner;
};

// The ways down to a tensor's bytes. None is a cycle, which bounds the recursion.
constexpr Nesting kNestings[] = {
    {Part::kSavedModel, pb::SavedModel::kMetaGraphsFieldNumber, Part::kMetaGraph},
    {Part::kMetaGraph, pb::MetaGraphDef::kGraphDefFieldNumber, Part::kGraph},
    {Part::kGraph, pb::GraphDef::kNodeFieldNumber, Part::kNode},
    {Part::kGraph, pb::GraphDef::kLibraryFieldNumber, Part::kLibrary},
    {Part::kLibrary, pb::GraphDef::Library::kFunctionFieldNumber, Part::kFunction},
    {Part::kFunction, pb::FunctionDef::kNodeDefFieldNumber, Part::kNode},
    {Part::kNode, pb::NodeDef::kAttrFieldNumber, Part::kAttr},
    {Part::kAttr, pb::AttrEntry::kValueFieldNumber, Part::kValue},
    {Part::kValue, pb::AttrValue::kTensorFieldNumber, Part::kTensor},
    {Part::kTensor, pb::TensorProto::kTensorContentFieldNumber, Part::kContent},
};

Part Inner(Part outer, const WireField& field) {
  if (!field.delimited || field.missing > 0) return Part::kOther;
  const auto* found = std::ranges::find_if(
      kNestings, [&](const Nesting& nesting) { return nesting.outer == outer && nesting.field == field.number; });
  return found == std::end(kNestings) ? Part::kOther : found->inner;
}

class Slimmer {
 public:
  Slimmer(const FileBytes& file, LargeContents& contents) : contents_(contents), kept_from_(file.bytes.data()) {}

  std::string Run(std::string_view bytes, Part part) && {
    slim_.reserve(std::min(bytes.size(), kReservedBytes));
    CopyFields(bytes, part);
    ReleaseUpTo(bytes.data() + bytes.size());
    return std::move(slim_);
  }

 private:
  void CopyFields(std::string_view bytes, Part part) {
    while (!bytes.empty()) {
      const std::string_view rest = bytes;
      const std::optional<WireField> field = TakeField(bytes);
      if (!field) bytes.remove_prefix(bytes.size());
      const Part inner = field ? Inner(part, *field) : Part::kOther;
      if (inner == Part::kMetaGraph) nodes_ = 0;
      if (inner == Part::kNode) CheckNodeCount(++nodes_);
      if (inner == Part::kOther || field->content.size() < kLargeBytes) {
        slim_ += rest.substr(0, rest.size() - bytes.size());
      } else if (inner == Part::kContent) {
        contents_.parts.push_back(field->content);
        // An empty content overrules any earlier one, as the large one would have.
        PutVarint(field->number << 3 | kDelimited);
        PutVarint(0);
        PutVarint(pb::TensorProto::kLargeContentFieldNumber << 3 | kVarint);
        PutVarint(contents_.parts.size());
      } else {
        PutVarint(field->number << 3 | kDelimited);
        PutVarint(0);
        const size_t start = slim_.size();
        CopyFields(field->content, inner);
        SetVarint(start - kVarintBytes, slim_.size() - start);
      }
      if (bytes.data() - kept_from_ >= kReleaseBytes) ReleaseUpTo(bytes.data());
    }
  }

  void PutVarint(uint64_t value) {
    slim_.resize(slim_.size() + kVarintBytes);
    SetVarint(slim_.size() - kVarintBytes, value);
  }

  void SetVarint(size_t at, uint64_t value) {
    for (size_t i = 0; i < kVarintBytes; ++i, value >>= 7) {
      slim_[at + i] = static_cast<char>((value & 0x7f) | (i + 1 < kVarintBytes ? 0x80 : 0));
    }
  }

  void ReleaseUpTo(const char* end) {
    if (contents_.mapping != nullptr) contents_.mapping->Release({kept_from_, end});
    kept_from_ = end;
  }

  LargeContents& contents_;
  const char* kept_from_;
  std::string slim_;
  uint64_t nodes_ = 0;  // Counted here too, since parsing them takes far more memory than the file has bytes.
};

}  // namespace

std::string WithoutLargeContents(const FileBytes& file, FileKind kind, LargeContents& contents) {
  const Part whole = kind == FileKind::kGraphDef     ? Part::kGraph
                     : kind == FileKind::kMetaGraph  ? Part::kMetaGraph
                     : kind == FileKind::kSavedModel ? Part::kSavedModel
                                                     : Part::kOther;
  contents.mapping = file.mapping;
  return Slimmer(file, contents).Run(file.bytes, whole);
}

}  // namespace tfmini
