// The strings, types and attributes of a module, in the dialect VHLO. They are decoded when they are asked for, so one
// that is unknown fails only what needs it. Everything here throws Error.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "importers/stablehlo/cursor.h"
#include "tfmini/tensor.h"

namespace tfmini::stablehlo {

struct TensorType {
  DType dtype = DType::kInvalid;  // Invalid for a token.
  std::vector<int64_t> shape;     // Negative where only the run tells.
};

struct Tables {
  struct Entry {
    std::string_view dialect;  // Empty for one that is given as text.
    std::string_view bytes;
  };

  TensorType TypeAt(uint64_t index) const;

  std::vector<std::string_view> strings;
  std::vector<Entry> attributes;
  std::vector<Entry> types;
};

class Attribute {
 public:
  Attribute(const Tables& tables, uint64_t index) : tables_(&tables), index_(index) {}

  // An integer, a boolean or an enum.
  int64_t Int() const;
  std::string_view Text() const;
  // A dense constant. If all its elements are one, this may be a scalar.
  Tensor Elements() const;
  // The same for a short list of integers or booleans, in full.
  std::vector<int64_t> Ints() const;
  // Of an array.
  Attribute Front() const;
  // Of a dictionary.
  std::optional<Attribute> Find(std::string_view name) const;

 private:
  // After the kind's code, which must be one of these.
  Cursor Open(std::initializer_list<uint64_t> vhlo_codes, std::optional<uint64_t> builtin_code = {}) const;

  const Tables* tables_;
  uint64_t index_;
};

template <class T>
const T& Item(const std::vector<T>& table, uint64_t index) {
  if (index >= table.size())
    Fail(ErrorCode::kInvalidModel, "it is damaged: it names entry {} of {}", index, table.size());
  return table[index];
}

}  // namespace tfmini::stablehlo
