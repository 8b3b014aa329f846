// Reading variables from a checkpoint of either format.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/files.h"
#include "importers/checkpoint/slice.h"

namespace tfmini {
class SessionState;

namespace pb {
class TensorSlice;
}  // namespace pb

// Checksums are verified. All methods throw Error for a file that is missing or damaged.
class Checkpoint {
 public:
  // Opens only the files that `state`, which must outlive it, lets the graph read.
  static std::unique_ptr<Checkpoint> Open(const std::string& prefix, const SessionState& state);
  virtual ~Checkpoint() = default;

  // A variable, or the part that `shape_and_slice` names if that is not empty. It may lie in the mapped file, aligned.
  Tensor Read(const std::string& name, DType dtype, const std::string& shape_and_slice);
  bool Has(const std::string& name) { return Find(name).has_value(); }

 protected:
  struct Variable {
    DType dtype = DType::kInvalid;
    Shape shape;
    std::vector<Slice> pieces;  // As they were saved.
  };

  virtual std::optional<Variable> Find(const std::string& name) = 0;
  // `shape` is the piece's.
  virtual Tensor ReadPiece(const std::string& name, const Slice& piece, DType dtype, const Shape& shape) = 0;

 private:
  Tensor Assemble(const std::string& name, const Variable& variable, const Slice& wanted);
};

// For the two formats.
std::unique_ptr<Checkpoint> OpenV1Checkpoint(const std::vector<std::string>& files);
std::unique_ptr<Checkpoint> OpenV2Checkpoint(const std::string& prefix, const SessionState& state);
FileBytes ReadCheckpointFile(const std::string& path);
Slice ReadSlice(const pb::TensorSlice& proto);

}  // namespace tfmini
