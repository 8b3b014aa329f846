#include "importers/checkpoint/checkpoint.h"

#include "core/session_state.h"
#include "core/tensors.h"
#include "importers/checkpoint/paths.h"
#include "importers/file_kind.h"
#include "importers/gzip.h"
#include "tfmini_model.pb.h"

namespace tfmini {

std::unique_ptr<Checkpoint> Checkpoint::Open(const std::string& prefix, const SessionState& state) {
  if (const std::string index = FindIndexFile(prefix); !index.empty()) {
    state.RequireReadable(index);
    return OpenV2Checkpoint(prefix, state);
  }
  const std::vector<std::string> files = FindV1Files(prefix);
  for (const std::string& file : files) state.RequireReadable(file);
  if (files.empty()) Fail(ErrorCode::kNotFound, "there is no checkpoint: neither '{0}.index' nor '{0}' exists", prefix);
  return OpenV1Checkpoint(files);
}

Tensor Checkpoint::Read(const std::string& name, DType dtype, const std::string& shape_and_slice) try {
  const std::optional<Variable> variable = Find(name);
  if (!variable) Fail(ErrorCode::kNotFound, "not found in the checkpoint, which must belong to another graph");
  if (variable->dtype != dtype) {
    Fail(ErrorCode::kInvalidModel, "the checkpoint holds it as {}, but the graph has {}", variable->dtype, dtype);
  }
  if (IsHandle(dtype)) Fail(ErrorCode::kUnsupported, "a saved {} value is not supported", dtype);
  SliceRequest request{variable->shape, Slice::Whole(variable->shape.rank())};
  if (!shape_and_slice.empty()) request = ParseSliceRequest(shape_and_slice);
  if (request.shape != variable->shape) {
    Fail(ErrorCode::kInvalidModel, "the checkpoint holds it with shape {}, but the graph has {}", variable->shape,
         request.shape);
  }
  return Assemble(name, *variable, request.slice.Within(variable->shape));
} catch (...) {
  RethrowWithContext(fmt::format("variable '{}'", name));
}

Tensor Checkpoint::Assemble(const std::string& name, const Variable& variable, const Slice& wanted) {
  // The pieces are read first, so the result is never larger than what the files really hold.
  std::vector<std::pair<Slice, Tensor>> pieces;
  int64_t covered = 0;
  for (const Slice& piece : variable.pieces) {
    const Slice box = piece.Within(variable.shape);
    const int64_t shared = Intersection(box, wanted).lengths.num_elements();
    if (shared == 0) continue;
    if (box == wanted) return ReadPiece(name, piece, variable.dtype, box.lengths);
    for (const auto& [other, values] : pieces) {
      if (Intersection(box, other).lengths.num_elements() > 0) {
        Fail(ErrorCode::kInvalidModel, "its saved slices at {} and {} overlap", other.starts, box.starts);
      }
    }
    pieces.emplace_back(box, ReadPiece(name, piece, variable.dtype, box.lengths));
    covered += shared;
  }
  if (covered != wanted.lengths.num_elements()) {
    Fail(ErrorCode::kInvalidModel, "the checkpoint holds {} of the {} values at {} of shape {}", covered,
         wanted.lengths.num_elements(), wanted.starts, wanted.lengths);
  }
  Tensor result = AllocateTensor(variable.dtype, wanted.lengths);
  for (const auto& [box, values] : pieces) CopyIntersection(values, box, result, wanted);
  return result;
}

FileBytes ReadCheckpointFile(const std::string& path) {
  FileBytes file = ReadWeightsFile(path);
  try {
    // Raw weights may start with any bytes, so here the name tells what is packed.
    if (path.ends_with(".gz")) file = Gunzip(file.bytes);
    if (file.bytes.starts_with("version https://")) {
      const std::string_view what = DescribeForeign(file.bytes);
      if (!what.empty()) Fail(ErrorCode::kInvalidModel, "{}", what);
    }
  } catch (...) {
    RethrowWithContext(fmt::format("'{}'", path));
  }
  return file;
}

Slice ReadSlice(const pb::TensorSlice& proto) {
  Slice slice;
  for (const auto& extent : proto.extent()) {
    slice.starts.push_back(extent.has_length() ? extent.start() : 0);
    slice.lengths.push_back(extent.has_length() ? extent.length() : Slice::kAll);
  }
  return slice;
}

}  // namespace tfmini
