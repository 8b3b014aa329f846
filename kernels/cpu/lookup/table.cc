#include "kernels/cpu/lookup/table.h"

#include <algorithm>

#include "kernels/cpu/text/strings.h"

namespace tfmini {

Table::Table(TableSpec spec) : spec_(std::move(spec)) {
  if (spec_.kind != TableSpec::Kind::kFixed) entries_ = std::make_shared<KeyedRows>(NoEntries());
}

void Table::Find(const Tensor& keys, const Tensor& fallback, KernelContext& context) const {
  RequireTypes(keys.dtype(), fallback.dtype());
  const Shape batch = BatchShape(keys);
  const Shape shape = Concatenated(batch, spec_.value_shape);
  if (fallback.shape() != spec_.value_shape && fallback.shape() != shape) {
    Fail("the default value must have shape {} or {}, but has {}", spec_.value_shape, shape, fallback.shape());
  }
  const KeyedRows& entries = Readable();
  Tensor scratch = context.Scratch(DType::kInt64, batch);
  const std::span<int64_t> rows(scratch.data<int64_t>(), scratch.size());
  for (int64_t i = 0; i < scratch.size(); ++i) rows[i] = entries.Find(keys, i);
  Tensor& out = context.Allocate(0, shape);
  if (out.size() == 0) return;
  // TensorFlow's other tables read only the first of several defaults.
  const bool each_its_own = spec_.kind == TableSpec::Kind::kMutable;
  TakeRows(entries.values(), rows, out, each_its_own ? fallback : ViewOf(fallback, spec_.value_shape));
}

void Table::Export(KernelContext& context) const {
  RequireTypes(context.output_type(0), context.output_type(1));
  const KeyedRows& entries = Readable();
  const Integers rows = entries.LiveRows();
  const bool dense = spec_.kind == TableSpec::Kind::kDense;
  const Shape key_shape = dense ? Shape{entries.keys().dim(1)} : spec_.key_shape;
  const Shape value_shape = dense ? Shape{entries.values().dim(1)} : spec_.value_shape;
  TakeRows(entries.keys(), rows, context.Allocate(0, Concatenated({size()}, key_shape)));
  TakeRows(entries.values(), rows, context.Allocate(1, Concatenated({size()}, value_shape)));
}

void Table::Import(const Tensor& keys, const Tensor& values) {
  const Tensor kept = IsHandle(values.dtype()) ? Persist(values) : values;
  if (spec_.kind == TableSpec::Kind::kFixed) return Initialize(keys, kept);
  KeyedRows entries = NoEntries();
  int64_t count = 0;
  if (spec_.kind == TableSpec::Kind::kDense) {
    RequireTypes(keys.dtype(), values.dtype());
    count = keys.size() / entries.keys().dim(1);
    if (keys.size() != count * entries.keys().dim(1) || values.size() != CheckedMul(count, entries.values().dim(1))) {
      Fail("keys {} and values {} are no buckets of keys {} and values {}", keys.shape(), values.shape(),
           spec_.key_shape, spec_.value_shape);
    }
  } else {
    count = CountPairs(keys, values);
    entries.Reserve(count);
  }
  for (int64_t i = 0; i < count; ++i) {
    if (!IsReserved(keys, i)) entries.Set(keys, kept, i);
  }
  entries_ = std::make_shared<KeyedRows>(std::move(entries));
}

void Table::Initialize(const Tensor& keys, const Tensor& values) {
  const int64_t count = CountPairs(keys, values);
  RequireRank(keys, 1, "the keys");
  if (count == 0) Fail("a table cannot be initialised without keys");
  KeyedRows entries = NoEntries();
  entries.Reserve(count);
  for (int64_t i = 0; i < count; ++i) {
    const int64_t row = entries.Find(keys, i);
    if (row != kAbsent && !AreRowsEqual(entries.values(), row, values, i, 1)) {
      Fail("the key {} has two values, {} and {}", Excerpt(ElementToString(keys, i)),
           Excerpt(ElementToString(entries.values(), row)), Excerpt(ElementToString(values, i)));
    }
    entries.Set(keys, values, i);
  }
  // TensorFlow, too, tells the same content by its size.
  if (entries_ && entries.size() != size()) {
    Fail("the table was initialised with {} entries, and cannot take {} others", size(), entries.size());
  }
  if (!entries_) entries_ = std::make_shared<KeyedRows>(std::move(entries));
}

void Table::Insert(const Tensor& keys, const Tensor& values) {
  const int64_t count = CountPairs(keys, values);
  KeyedRows& entries = Writable();
  const Tensor kept = IsHandle(values.dtype()) ? Persist(values) : values;
  for (int64_t i = 0; i < count; ++i) entries.Set(keys, kept, i);
}

void Table::Remove(const Tensor& keys) {
  RequireTypes(keys.dtype(), spec_.value_type);
  const int64_t count = BatchShape(keys).num_elements();
  KeyedRows& entries = Writable();
  for (int64_t i = 0; i < count; ++i) entries.Remove(keys, i);
}

KeyedRows Table::NoEntries() const {
  return {spec_.key_type, spec_.key_shape.num_elements(), spec_.value_type, spec_.value_shape.num_elements()};
}

const KeyedRows& Table::Readable() const {
  if (!entries_)
    Fail(
        "the table is not initialised; first run its initialiser, such as init_all_tables, as a target of "
        "Session::Run");
  return *entries_;
}

KeyedRows& Table::Writable() {
  if (spec_.kind == TableSpec::Kind::kFixed) Fail("the table is immutable");
  if (entries_.use_count() > 1) entries_ = std::make_shared<KeyedRows>(*entries_);
  return *entries_;
}

Shape Table::BatchShape(const Tensor& keys) const {
  const int rank = keys.rank() - spec_.key_shape.rank();
  if (rank < 0 || SubShape(keys.shape(), rank, keys.rank()) != spec_.key_shape) {
    Fail("the keys have shape {}, which does not end with the table's key shape {}", keys.shape(), spec_.key_shape);
  }
  Shape batch = SubShape(keys.shape(), 0, rank);
  const int64_t checked = spec_.reserved_keys.empty() ? 0 : batch.num_elements();
  for (int64_t i = 0; i < checked; ++i) {
    if (IsReserved(keys, i)) Fail("key {} is the table's empty_key or deleted_key", i);
  }
  return batch;
}

int64_t Table::CountPairs(const Tensor& keys, const Tensor& values) const {
  RequireTypes(keys.dtype(), values.dtype());
  const Shape batch = BatchShape(keys);
  const Shape wanted = Concatenated(batch, spec_.value_shape);
  if (values.shape() != wanted) Fail("keys {} need values of shape {}, not {}", keys.shape(), wanted, values.shape());
  return batch.num_elements();
}

bool Table::IsReserved(const Tensor& keys, int64_t i) const {
  return std::ranges::any_of(spec_.reserved_keys,
                             [&](const Tensor& key) { return AreRowsEqual(key, 0, keys, i, key.size()); });
}

void Table::RequireTypes(DType key_type, DType value_type) const {
  if (key_type == spec_.key_type && value_type == spec_.value_type) return;
  Fail("the table maps {} to {}, not {} to {}", spec_.key_type, spec_.value_type, key_type, value_type);
}

}  // namespace tfmini
