#include "kernels/cpu/lookup/keyed_rows.h"

#include <algorithm>
#include <bit>

#include "kernels/cpu/text/hashing.h"
#include "kernels/cpu/text/strings.h"

namespace tfmini {
namespace {

std::string_view RowBytes(const Tensor& tensor, int64_t row, int64_t width) {
  const size_t bytes = width * DTypeSize(tensor.dtype());
  return {static_cast<const char*>(tensor.raw_data()) + row * bytes, bytes};
}

uint64_t HashOfRow(const Tensor& tensor, int64_t row, int64_t width) {
  if (tensor.dtype() != DType::kString) return Fingerprint64(RowBytes(tensor, row, width));
  uint64_t hash = 0;
  for (const std::string& text : Strings(tensor).subspan(row * width, width)) hash = hash * 31 + Fingerprint64(text);
  return hash;
}

}  // namespace

bool AreRowsEqual(const Tensor& a, int64_t a_row, const Tensor& b, int64_t b_row, int64_t width) {
  if (a.dtype() != DType::kString) return RowBytes(a, a_row, width) == RowBytes(b, b_row, width);
  return std::ranges::equal(Strings(a).subspan(a_row * width, width), Strings(b).subspan(b_row * width, width));
}

KeyedRows::KeyedRows(DType key_type, int64_t key_width, DType value_type, int64_t value_width)
    : keys_(key_type, {0, key_width}), values_(value_type, {0, value_width}), slots_(1, kAbsent) {}

KeyedRows::KeyedRows(const KeyedRows& other)
    : keys_(other.keys_.Clone()),
      values_(other.values_.Clone()),
      live_(other.live_),
      slots_(other.slots_),
      size_(other.size_) {}

size_t KeyedRows::SlotOf(const Tensor& keys, int64_t i) const {
  const size_t mask = slots_.size() - 1;
  size_t slot = HashOfRow(keys, i, keys_.dim(1)) & mask;
  while (slots_[slot] != kAbsent && !AreRowsEqual(keys_, slots_[slot], keys, i, keys_.dim(1))) slot = (slot + 1) & mask;
  return slot;
}

int64_t KeyedRows::Find(const Tensor& keys, int64_t i) const {
  const int64_t row = slots_[SlotOf(keys, i)];
  return row != kAbsent && live_[row] ? row : kAbsent;
}

int64_t KeyedRows::Find(std::string_view key) const {
  const int64_t width = keys_.dim(1);
  const bool is_text = keys_.dtype() == DType::kString;
  if (is_text && width != 1) return kAbsent;
  const size_t mask = slots_.size() - 1;
  for (size_t slot = Fingerprint64(key) & mask; slots_[slot] != kAbsent; slot = (slot + 1) & mask) {
    const int64_t row = slots_[slot];
    if (key == (is_text ? std::string_view(Strings(keys_)[row]) : RowBytes(keys_, row, width)))
      return live_[row] ? row : kAbsent;
  }
  return kAbsent;
}

void KeyedRows::Set(const Tensor& keys, const Tensor& values, int64_t i) {
  if (std::ssize(live_) == keys_.dim(0)) Reserve(2 * size_ + 8);
  int64_t& row = slots_[SlotOf(keys, i)];
  if (row == kAbsent) {
    CopyElements(keys, i * keys_.dim(1), keys_, std::ssize(live_) * keys_.dim(1), keys_.dim(1));
    live_.push_back(false);
    row = std::ssize(live_) - 1;
  }
  CopyElements(values, i * values_.dim(1), values_, row * values_.dim(1), values_.dim(1));
  if (!live_[row]) ++size_;
  live_[row] = true;
}

void KeyedRows::Remove(const Tensor& keys, int64_t i) {
  const int64_t row = Find(keys, i);
  if (row == kAbsent) return;
  live_[row] = false;
  --size_;
}

void KeyedRows::Reserve(int64_t count) {
  if (count - size_ <= keys_.dim(0) - std::ssize(live_)) return;
  KeyedRows larger(keys_.dtype(), keys_.dim(1), values_.dtype(), values_.dim(1));
  larger.keys_ = Tensor(keys_.dtype(), {count, keys_.dim(1)});
  larger.values_ = Tensor(values_.dtype(), {count, values_.dim(1)});
  larger.slots_.assign(std::bit_ceil(2 * static_cast<size_t>(count)), kAbsent);
  for (const int64_t row : LiveRows()) larger.Set(keys_, values_, row);
  *this = std::move(larger);
}

Integers KeyedRows::LiveRows() const {
  Integers rows;
  for (int64_t row = 0; row < std::ssize(live_); ++row) {
    if (live_[row]) rows.push_back(row);
  }
  return rows;
}

}  // namespace tfmini
