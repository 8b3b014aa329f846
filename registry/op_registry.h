#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "registry/op_def.h"
#include "tfmini/report.h"

namespace tfmini {

// Where an OpDef came from. A missing attr takes its default from the first of these that gives one.
enum class OpSource : uint8_t {
  kModel,    // A MetaGraph's stripped_op_list.
  kUser,     // An op list, a plug-in or the API; used where those that give a default agree.
  kBuiltIn,  //
};

// The OpDefs that one model sees: the built-in table, merged with what was added. Adding never fails on a duplicate,
// and its order never matters. Once adding is over, threads may share the registry.
class OpRegistry {
 public:
  OpRegistry();
  OpRegistry(OpRegistry&&) noexcept;
  OpRegistry& operator=(OpRegistry&&) noexcept;
  ~OpRegistry();

  void Add(OpDef def, OpSource source);

  // The op's signatures that cannot merge with each other, the current one first. Empty if the op is unknown.
  const std::vector<OpDef>& Variants(std::string_view op) const;

  // The variant that fits a node, or the first if none does; null if the op is unknown. An input's type may be
  // kInvalid where it is not known yet.
  const OpDef* Find(std::string_view op, const AttrMap& attrs, const std::vector<DType>& input_types) const;

  // How the added OpDefs of an op differed from each other and from the built-in one. Empty if they did not.
  std::vector<Finding> Merges(std::string_view op) const;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace tfmini
