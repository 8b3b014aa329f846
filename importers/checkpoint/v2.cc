// A V2 checkpoint: an index that says where in the data files each tensor's bytes lie.
#include <map>

#include "core/mapped_file.h"
#include "core/session_state.h"
#include "core/tensors.h"
#include "importers/checkpoint/checkpoint.h"
#include "importers/checkpoint/crc32c.h"
#include "importers/checkpoint/paths.h"
#include "importers/checkpoint/record_file.h"
#include "importers/folders.h"
#include "importers/tensor_proto.h"
#include "importers/wire.h"
#include "tfmini_model.pb.h"

namespace tfmini {
namespace {

struct Decoded {
  Tensor tensor;  // Without a value if the bytes do not fit the shape.
  uint32_t crc = 0;
};

// In steps, so that a large tensor never has all its pages in memory.
uint32_t CrcInFile(std::string_view bytes, const MappedFile& mapping) {
  constexpr size_t kStep = size_t{4} << 20;
  uint32_t crc = 0;
  for (size_t at = 0; at < bytes.size(); at += kStep) {
    crc = Crc32c(bytes.substr(at, kStep), crc);
    mapping.Release(bytes.substr(at, kStep));
  }
  return crc;
}

// A restored value may reach any kernel, so it stays in the file only where it happens to be aligned.
Decoded DecodeNumbers(std::string_view bytes, const MappedFile* mapping, DType dtype, const Shape& shape) {
  if (bytes.size() != CheckedByteSize(dtype, shape)) return {};
  const bool aligned = reinterpret_cast<uintptr_t>(bytes.data()) % DTypeSize(dtype) == 0;
  if (mapping != nullptr && aligned && MappedFile::ShouldHold(bytes, dtype, shape)) {
    return {mapping->TensorAt(bytes, dtype, shape), CrcInFile(bytes, *mapping)};
  }
  Decoded decoded{CopyOfBytes(bytes, mapping, dtype, shape)};
  decoded.crc = Crc32c({static_cast<const char*>(decoded.tensor.raw_data()), bytes.size()});
  NormalizeBools(decoded.tensor);
  return decoded;
}

// The lengths as varints, four bytes that check them, and the characters. The CRC takes each length at a fixed width.
Decoded DecodeStrings(std::string_view bytes, const Shape& shape) {
  constexpr size_t kLengthCheckBytes = 4;
  const std::vector<uint64_t> lengths = TakeVarints(bytes, shape.num_elements());
  if (std::ssize(lengths) != shape.num_elements() || bytes.size() < kLengthCheckBytes) return {};
  uint32_t crc = 0;
  for (const uint64_t& length : lengths) {
    crc = Crc32c({reinterpret_cast<const char*>(&length), length > UINT32_MAX ? sizeof(uint64_t) : sizeof(uint32_t)},
                 crc);
  }
  return {SplitStrings(bytes.substr(kLengthCheckBytes), lengths, shape), Crc32c(bytes, crc)};
}

class V2Checkpoint : public Checkpoint {
 public:
  V2Checkpoint(const std::string& prefix, const SessionState& state)
      : prefix_(prefix), state_(state), index_(FindIndexFile(prefix)) {
    index_.ReadHeader(header_);
    if (header_.big_endian()) {
      Fail(ErrorCode::kUnsupported,
           "the checkpoint '{}' was written on a big-endian machine; save it again with "
           "TensorFlow on a little-endian one",
           prefix);
    }
  }

 private:
  struct Shard {
    std::string path;
    FileBytes file;
  };

  std::optional<Variable> Find(const std::string& name) override {
    pb::BundleEntry entry;
    if (name.empty() || !index_.Find(name, entry)) return std::nullopt;
    Variable variable{ReadType(entry.dtype()), ReadShape(entry.shape())};
    for (const pb::TensorSlice& slice : entry.slices()) variable.pieces.push_back(ReadSlice(slice));
    if (variable.pieces.empty()) variable.pieces.push_back(Slice::Whole(variable.shape.rank()));
    return variable;
  }

  Tensor ReadPiece(const std::string& name, const Slice& piece, DType dtype, const Shape& shape) override {
    pb::BundleEntry entry;
    const bool whole = piece == Slice::Whole(shape.rank());
    if (!index_.Find(whole ? name : SliceKey(name, piece), entry)) {
      Fail(ErrorCode::kInvalidModel, "its slice of shape {} at {} is not in the checkpoint", shape, piece.starts);
    }
    const Shard& shard = OpenShard(entry.shard_id());
    const int64_t available = std::ssize(shard.file.bytes);
    if (entry.offset() < 0 || entry.size() < 0 || entry.size() > available - entry.offset()) {
      Fail(ErrorCode::kInvalidModel,
           "'{}' is cut off (truncated): it has {} bytes, but the index places {} at offset {}; download or copy it "
           "again",
           shard.path, available, entry.size(), entry.offset());
    }
    const std::string_view bytes = shard.file.bytes.substr(entry.offset(), entry.size());
    Decoded decoded =
        dtype == DType::kString ? DecodeStrings(bytes, shape) : DecodeNumbers(bytes, shard.file.mapping, dtype, shape);
    if (!decoded.tensor.has_value()) {
      Fail(ErrorCode::kInvalidModel, "its {} bytes in '{}' are not a {} tensor of shape {}; the checkpoint is damaged",
           bytes.size(), shard.path, dtype, shape);
    }
    if (MaskCrc(decoded.crc) != entry.crc32c()) {
      Fail(ErrorCode::kInvalidModel,
           "its checksum does not match: '{}' is damaged (corrupt), or belongs to another index; download or copy the "
           "checkpoint again",
           shard.path);
    }
    return std::move(decoded.tensor);
  }

  const Shard& OpenShard(int number) {
    if (const auto found = shards_.find(number); found != shards_.end()) return found->second;
    if (number < 0 || number >= header_.num_shards()) {
      Fail(ErrorCode::kInvalidModel, "the index places it in data file {} of {}", number, header_.num_shards());
    }
    const std::string name = fmt::format("{}.data-{:05}-of-{:05}", prefix_, number, header_.num_shards());
    const std::string path = FindMaybeGzipped(name);
    if (path.empty()) Fail(ErrorCode::kNotFound, "the checkpoint's file '{}' is missing; copy all of its files", name);
    state_.RequireReadable(path);
    return shards_.emplace(number, Shard{path, ReadCheckpointFile(path)}).first->second;
  }

  std::string prefix_;
  const SessionState& state_;
  RecordFile index_;
  pb::BundleHeader header_;
  std::map<int, Shard> shards_;
};

}  // namespace

std::unique_ptr<Checkpoint> OpenV2Checkpoint(const std::string& prefix, const SessionState& state) {
  return std::make_unique<V2Checkpoint>(prefix, state);
}

}  // namespace tfmini
