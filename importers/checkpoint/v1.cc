// A V1 checkpoint: tables that each list their variables' slices in a header, and hold each slice as a TensorProto.
#include <map>

#include "core/tensors.h"
#include "importers/checkpoint/checkpoint.h"
#include "importers/checkpoint/record_file.h"
#include "importers/tensor_proto.h"
#include "tfmini_model.pb.h"

namespace tfmini {
namespace {

class V1Checkpoint : public Checkpoint {
 public:
  explicit V1Checkpoint(const std::vector<std::string>& paths) {
    for (const std::string& path : paths) {
      pb::SavedTensorSlices header;
      files_.emplace_back(path).ReadHeader(header);
      for (const auto& listed : header.meta().tensor()) Add(listed);
    }
  }

 private:
  void Add(const pb::SavedTensorSlices::Variable& listed) {
    const Variable blank{ReadType(listed.type()), ReadShape(listed.shape())};
    Variable& variable = variables_.emplace(listed.name(), blank).first->second;
    if (variable.dtype != blank.dtype || variable.shape != blank.shape) {
      Fail(ErrorCode::kInvalidModel, "the checkpoint holds '{}' both as {} {} and as {} {}", listed.name(),
           variable.dtype, variable.shape, blank.dtype, blank.shape);
    }
    for (const pb::TensorSlice& slice : listed.slice()) variable.pieces.push_back(ReadSlice(slice));
  }

  std::optional<Variable> Find(const std::string& name) override {
    const auto found = variables_.find(name);
    if (found == variables_.end()) return std::nullopt;
    return found->second;
  }

  Tensor ReadPiece(const std::string& name, const Slice& piece, DType dtype, const Shape& shape) override {
    const std::string key = SliceKey(name, piece);
    pb::SavedTensorSlices record;
    for (RecordFile& file : files_) {
      if (file.Find(key, record)) break;
    }
    Tensor values = ReadTypedList(record.data().data(), dtype, INT64_MAX);
    if (values.size() != shape.num_elements()) {
      Fail(ErrorCode::kInvalidModel, "its slice of shape {} has {} values in the checkpoint", shape, values.size());
    }
    return ViewOf(std::move(values), shape);
  }

  std::vector<RecordFile> files_;
  std::map<std::string, Variable> variables_;
};

}  // namespace

std::unique_ptr<Checkpoint> OpenV1Checkpoint(const std::vector<std::string>& files) {
  return std::make_unique<V1Checkpoint>(files);
}

}  // namespace tfmini
