#pragma once

#include "kernels/cpu/lookup/keyed_rows.h"

namespace tfmini {

struct TableSpec {
  enum class Kind : uint8_t {
    kFixed,    // Filled once.
    kMutable,  //
    kDense,    // Mutable. Keys may be vectors, and two are reserved to mark the gaps in what it imports.
  };

  Kind kind = Kind::kFixed;
  DType key_type = DType::kInvalid;
  DType value_type = DType::kInvalid;
  Shape key_shape;
  Shape value_shape;
  std::vector<Tensor> reserved_keys;
};

// The resource behind every kind of lookup table. Copies share their entries until one of them writes.
// Each method throws Error if a tensor does not fit the table.
class Table : public Object {
 public:
  static constexpr std::string_view kKind = "a lookup table";
  std::string_view kind() const override { return kKind; }
  Handle Clone() const override { return std::make_shared<Table>(*this); }

  explicit Table(TableSpec spec);

  const TableSpec& spec() const { return spec_; }
  bool is_initialized() const { return entries_ != nullptr; }
  int64_t size() const { return entries_ ? entries_->size() : 0; }

  const KeyedRows& Readable() const;
  // Sets output 0. `fallback` is one value, or one for each key.
  void Find(const Tensor& keys, const Tensor& fallback, KernelContext& context) const;
  // Sets outputs 0 and 1.
  void Export(KernelContext& context) const;

  // Replaces the entries of a mutable table. A fixed one that is filled already stays as it is.
  void Import(const Tensor& keys, const Tensor& values);
  void Insert(const Tensor& keys, const Tensor& values);
  void Remove(const Tensor& keys);
  // Leaves the table uninitialised.
  void Clear() { entries_.reset(); }

 private:
  KeyedRows NoEntries() const;
  KeyedRows& Writable();
  // The shape without the axes of one key.
  Shape BatchShape(const Tensor& keys) const;
  int64_t CountPairs(const Tensor& keys, const Tensor& values) const;
  bool IsReserved(const Tensor& keys, int64_t i) const;
  void RequireTypes(DType key_type, DType value_type) const;
  void Initialize(const Tensor& keys, const Tensor& values);

  TableSpec spec_;
  std::shared_ptr<KeyedRows> entries_;
};

}  // namespace tfmini
