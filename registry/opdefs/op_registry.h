#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "registry/opdefs/op_def.h"
#include "tfmini/report.h"

namespace tfmini {

// Where an OpDef came from. A missing attr takes its default from the first of these that gives one.
enum class OpSource : uint8_t {
  kModel,    // A MetaGraph's stripped_op_list.
  kUser,     // An op list, a plug-in or the API; used where those that give a default agree.
  kBuiltIn,  //
};

// The variant of an op that a node belongs to.
struct OpMatch {
  const OpDef* merged = nullptr;  // Null if the op is unknown.
  // The part of it that kernels were written for: no attr, string value or lower minimum that only an op list knows.
  // Null if only op lists have this variant, while another has kernels. All of it if no variant has any.
  const OpDef* served = nullptr;
  bool outdated = false;  // A built-in signature that a later release replaced, so it needs an adaptation.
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

  // Adds a user's OpDef that comes with a kernel, as a plug-in's does, so that its attrs and values reach the kernel.
  void AddWithKernel(OpDef def);

  // The op's signatures that cannot merge with each other, the current one first. Empty if the op is unknown.
  const std::vector<OpDef>& Variants(std::string_view op) const;

  // The variant that fits a node, or the first if none does; null if the op is unknown. An input's type may be
  // kInvalid where it is not known yet.
  const OpDef* Find(std::string_view op, const AttrMap& attrs, const std::vector<DType>& input_types) const;

  // The same as Find, with what checking a node needs to know.
  OpMatch Match(std::string_view op, const AttrMap& attrs, const std::vector<DType>& input_types) const;

  // The op's newest OpDef in the built-in table, untouched by anything added. Null if there is none.
  const OpDef* BuiltIn(std::string_view op) const;

  // How the added OpDefs of an op differed from each other and from the built-in one. Empty if they did not.
  std::vector<Finding> Merges(std::string_view op) const;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace tfmini
