// Reading the serialised tokenisers that a graph passes as uint8 tensors. No offset or index in them is trusted.
#pragma once

#include <cstring>

#include "extensions/common/kernels.h"
#include "models_generated.h"

namespace tfmini::extension {

[[noreturn]] inline void FailDamaged() { Fail("the serialised tokeniser is damaged"); }

inline std::string_view ViewOf(const flatbuffers::String* text) {
  return text != nullptr ? std::string_view(text->c_str(), text->size()) : std::string_view();
}
inline std::string_view ViewOf(const flatbuffers::Vector<uint8_t>* bytes) {
  return bytes != nullptr ? std::string_view(reinterpret_cast<const char*>(bytes->data()), bytes->size())
                          : std::string_view();
}

template <class T>
auto At(const flatbuffers::Vector<T>* values, uint64_t index) {
  if (values == nullptr || index >= values->size()) FailDamaged();
  return values->Get(static_cast<flatbuffers::uoffset_t>(index));
}

template <class Table>
class FlatModel {
 public:
  FlatModel(Context& context, int64_t input) : bytes_(ValuesOf<uint8_t>(context, input)) {
    if (bytes_.size() < 8 || bytes_.size() >= FLATBUFFERS_MAX_BUFFER_SIZE) FailDamaged();
    if (reinterpret_cast<uintptr_t>(bytes_.data()) % alignof(uint32_t) != 0) {
      auto* aligned = context.Scratch<uint8_t>(bytes_.size());
      std::memcpy(aligned, bytes_.data(), bytes_.size());
      bytes_ = {aligned, bytes_.size()};
    }
    if (!flatbuffers::Verifier(bytes_.data(), bytes_.size()).VerifyBuffer<Table>(nullptr)) FailDamaged();
  }

  const Table& operator*() const { return *flatbuffers::GetRoot<Table>(bytes_.data()); }
  const Table* operator->() const { return &**this; }

  // An entry of the table's vocabulary.
  std::string_view Word(int64_t index) const {
    const flatbuffers::Vector<uint32_t>* offsets = (*this)->vocabulary();
    const int64_t size = offsets != nullptr ? offsets->size() : 0;
    if (index < 0 || index >= size) Fail("token {} is not among the {} of the vocabulary", index, size);
    const uint64_t place = offsets->Data() - bytes_.data() + index * sizeof(uint32_t) + At(offsets, index);
    if (place >= bytes_.size()) FailDamaged();
    const auto* word = reinterpret_cast<const flatbuffers::String*>(bytes_.data() + place);
    if (!flatbuffers::Verifier(bytes_.data(), bytes_.size()).VerifyString(word)) FailDamaged();
    return ViewOf(word);
  }

 private:
  std::span<const uint8_t> bytes_;
};

// A double-array trie in the layout of Darts-clone. The root is node 0.
class Trie {
 public:
  explicit Trie(std::span<const uint32_t> units) : units_(units) {}
  explicit Trie(const flatbuffers::Vector<uint32_t>* units) {
    if (units != nullptr) units_ = {units->data(), units->size()};
  }
  explicit Trie(const fb::Trie* table) : Trie(table != nullptr ? table->units() : nullptr) {}

  // Moves `node` only if the whole text leads on from it.
  bool Follow(uint32_t& node, std::string_view text) const {
    uint32_t at = node;
    for (const char byte : text) {
      if (at >= units_.size()) return false;
      const uint32_t label = static_cast<uint8_t>(byte);
      at = ChildrenOf(at) ^ label;
      if (at >= units_.size() || (units_[at] & (kIsValue | 0xff)) != label) return false;
    }
    node = at;
    return true;
  }

  // That of the key which ends at the node, or -1.
  int32_t ValueAt(uint32_t node) const {
    if (node >= units_.size() || (units_[node] & kEndsKey) == 0) return -1;
    if (ChildrenOf(node) >= units_.size()) FailDamaged();
    return static_cast<int32_t>(units_[ChildrenOf(node)] & ~kIsValue);
  }

  // Calls visit(value, length) for each key that `text` starts with, shortest first.
  template <class Visit>
  void ForEachPrefix(std::string_view text, const Visit& visit) const {
    uint32_t node = 0;
    for (size_t length = 1; length <= text.size() && Follow(node, {&text[length - 1], 1}); ++length) {
      if (const int32_t value = ValueAt(node); value >= 0) visit(value, length);
    }
  }

 private:
  static constexpr uint32_t kIsValue = 1U << 31;
  static constexpr uint32_t kIsFar = 1U << 9;
  static constexpr uint32_t kEndsKey = 1U << 8;

  uint32_t ChildrenOf(uint32_t node) const {
    return node ^ (units_[node] >> 10 << ((units_[node] & kIsFar) != 0 ? 8 : 0));
  }

  std::span<const uint32_t> units_;
};

}  // namespace tfmini::extension
