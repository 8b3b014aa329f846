// A StableHLO module, as MLIR's bytecode holds it.
#pragma once

#include <map>
#include <string_view>
#include <vector>

#include "importers/stablehlo/tables.h"

namespace tfmini::stablehlo {

using ValueId = size_t;  // Unique in the module.

struct Operation;

struct Region {
  std::vector<ValueId> arguments;
  std::vector<Operation> operations;
};

struct Operation {
  // Such as "dot_general" for "dot_general_v2".
  std::string_view kind() const { return name.substr(0, name.rfind("_v")); }

  std::string_view name;
  std::vector<ValueId> operands;
  std::vector<ValueId> results;
  std::vector<Region> regions;
  std::optional<Attribute> dictionary;
  std::string_view properties;  // The op's own attributes, in the order of their names.
};

class Module {
 public:
  // The bytes must outlive it. Throws Error.
  explicit Module(std::string_view bytes);
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;
  ~Module() = default;

  std::optional<Attribute> Find(const Operation& operation, std::string_view attribute) const;
  // These throw Error if there is none.
  Attribute Get(const Operation& operation, std::string_view attribute) const;
  const Region& Function(std::string_view name) const;
  TensorType TypeOf(ValueId value) const { return tables_.TypeAt(value_types_[value]); }

 private:
  class Reader;

  Tables tables_;
  std::vector<uint64_t> value_types_;
  Region top_;
  std::map<std::string_view, const Region*> functions_;
};

}  // namespace tfmini::stablehlo
