// A SentencePiece model: its pieces, its normalisation and its decoding. The SentencePiece library does not serve,
// since Debian's exports a protobuf of its own, which clashes with the one in the process.
#pragma once

#include <bit>
#include <limits>

#include "extensions/text/flat_model.h"
#include "text.pb.h"

namespace tfmini::extension {

inline constexpr std::string_view kEscapedSpace = "\u2581";

// Maps texts that are not empty to numbers.
class PrefixMap {
 public:
  // `bytes` is the sum of the keys' lengths.
  explicit PrefixMap(size_t bytes = 0) : edges_(std::bit_ceil(bytes + bytes / 2 + 1)) {}

  // Returns false if the key is there already.
  bool Add(std::string_view key, int32_t value);
  // -1 if it is absent.
  int32_t Find(std::string_view key) const;

  // Calls visit(value, length) for each key that `text` starts with, shortest first.
  template <class Visit>
  void ForEachPrefix(std::string_view text, const Visit& visit) const {
    uint32_t node = 0;
    for (size_t length = 1; length <= text.size(); ++length) {
      const Edge& edge = edges_[SlotOf(node, text[length - 1])];
      if (edge.to == 0) return;
      if (edge.value >= 0) visit(edge.value, length);
      node = edge.to;
    }
  }

 private:
  struct Edge {
    uint32_t from = 0;
    uint32_t to = 0;  // 0 in a free slot.
    int32_t value = -1;
    char label = 0;
  };

  size_t SlotOf(uint32_t node, char label) const {
    size_t slot = (uint64_t{node} << 8 | static_cast<uint8_t>(label)) * 0x9e3779b97f4a7c15U >> 32;
    for (;; ++slot) {
      slot &= edges_.size() - 1;
      if (edges_[slot].to == 0 || (edges_[slot].from == node && edges_[slot].label == label)) return slot;
    }
  }

  std::vector<Edge> edges_;
  uint32_t nodes_ = 1;
};

struct NormalText {
  std::string text;
  std::vector<int32_t> origins;  // For each byte and for the end, the offset in the original.
};

class PieceModel {
 public:
  using Proto = pb::SentencePieceModel;
  static const char* kind() { return "a SentencePiece model"; }

  // Throws if the bytes are no sound model.
  PieceModel(const Context& context, std::string_view bytes);

  const Proto::Options& options() const { return proto_.options(); }
  int32_t size() const { return proto_.pieces_size(); }
  uint64_t bytes() const { return bytes_; }
  // Throws if there is none.
  const Proto::Piece& piece(int32_t id) const;
  int32_t unknown_id() const { return unknown_id_; }
  // The unknown piece's, for a text that is no piece.
  int32_t IdOf(std::string_view text) const;
  // Those that a text can be split into.
  const PrefixMap& splitting_pieces() const { return splitting_; }
  float lowest_score() const { return lowest_score_; }
  float highest_score() const { return highest_score_; }
  // Of the longest user-defined piece that the text starts with, or 0.
  size_t UserPieceLength(std::string_view text) const;

  NormalText Normalize(std::string_view text, Growth& growth) const;
  std::string Decode(const Texts& pieces, Growth& growth) const;

 private:
  struct Rules {
    const Proto::Normalizer* options = nullptr;
    std::vector<uint32_t> trie;
    std::string_view replacements;  // Each ends in NUL.
  };
  using Replacement = std::pair<std::string_view, size_t>;  // And the length of what it replaces.

  static Rules ReadRules(const Proto::Normalizer& normalizer);
  Replacement Replace(const Rules& rules, std::string_view text) const;
  NormalText Apply(const Rules& rules, std::string_view input, Growth& growth) const;

  Proto proto_;
  PrefixMap splitting_;
  PrefixMap reserved_;
  PrefixMap user_defined_;
  Rules normalizer_;
  Rules denormalizer_;
  int32_t unknown_id_ = -1;
  float lowest_score_ = std::numeric_limits<float>::max();
  float highest_score_ = 0;
  uint64_t bytes_ = 0;
};

}  // namespace tfmini::extension
