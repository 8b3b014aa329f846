#pragma once

#include "kernels/cpu/sparse/rows.h"

namespace tfmini {

// A hash map from rows of keys to rows of values, of any types, in the order of insertion.
// The tensors that it is given must have its types and hold the rows that are named.
class KeyedRows {
 public:
  KeyedRows(DType key_type, int64_t key_width, DType value_type, int64_t value_width);
  KeyedRows(const KeyedRows& other);
  KeyedRows(KeyedRows&&) = default;
  KeyedRows& operator=(KeyedRows&&) = default;

  int64_t size() const { return size_; }

  // The row of keys() and values() that holds row `i` of `keys`, or kAbsent.
  int64_t Find(const Tensor& keys, int64_t i) const;
  // The same for one string, or for the bytes of a row of numbers.
  int64_t Find(std::string_view key) const;
  // Adds or overwrites an entry, from row `i` of both tensors.
  void Set(const Tensor& keys, const Tensor& values, int64_t i);
  void Remove(const Tensor& keys, int64_t i);
  // Makes room for this many entries in all.
  void Reserve(int64_t count);

  Integers LiveRows() const;
  const Tensor& keys() const { return keys_; }
  const Tensor& values() const { return values_; }

 private:
  // The slot that holds the key's row, or else the free one where it belongs.
  size_t SlotOf(const Tensor& keys, int64_t i) const;

  Tensor keys_;    // [capacity, key width]
  Tensor values_;  // [capacity, value width]
  // For each row in use. A removed entry keeps its row and its slot until the map is rebuilt.
  std::vector<bool> live_;
  Integers slots_;  // Rows or kAbsent. A power of two of them, at most half full.
  int64_t size_ = 0;
};

// Whether two rows of `width` elements are equal, bit for bit. The tensors have one type.
bool AreRowsEqual(const Tensor& a, int64_t a_row, const Tensor& b, int64_t b_row, int64_t width);

}  // namespace tfmini
