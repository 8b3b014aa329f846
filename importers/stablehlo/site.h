// What the translation of one StableHLO op works with.
#pragma once

#include <functional>
#include <map>

#include "importers/stablehlo/module.h"
#include "importers/xla/operations.h"

namespace tfmini::stablehlo {

using xla::At;
using xla::Axes;
using xla::Ref;
using xla::Refs;
using xla::Require;
using xla::Sizes;

// StableHLO spells out each broadcast, and TensorFlow's ops and fusions expect none. So a broadcast is put off until an
// op that is not element-wise needs it.
struct Operand : xla::Value {
  std::optional<Ref> pending_shape;  // What `ref` is still to be broadcast to.
  int stored_rank = 0;               // That of `ref`, if so.
  Tensor constant;                   // What `ref` holds, if that is known.
};
using Operands = std::vector<Operand>;

xla::Value Whole(xla::Builder& b, const Operand& x);

class Site {
 public:
  Site(xla::Builder& builder, const Module& module, const Operation& operation, Operands operands)
      : b(builder), module(module), operation(operation), operands(std::move(operands)) {}
  virtual ~Site() = default;

  // Without a pending broadcast.
  xla::Value In(int64_t index) const { return Whole(b, At(operands, index)); }
  xla::Values Ins(int64_t first, int64_t last) const;
  int64_t count() const { return std::ssize(operands); }
  TensorType Type(int64_t result = 0) const { return module.TypeOf(At(operation.results, result)); }

  int64_t Int(std::string_view attribute) const { return module.Get(operation, attribute).Int(); }
  Axes Ints(std::string_view attribute) const { return module.Get(operation, attribute).Ints(); }
  // The result's shape: that of its type, or else this operand.
  Sizes ResultShape(int64_t operand) const;

  // A region that is a function of scalars.
  virtual xla::Formula FormulaOf(const Region& region) const = 0;

  // Sets the next result, and gives it its type.
  Operand& Give(Ref ref);
  void Give(const Refs& refs);
  // The same for an element-wise function of the operands as they are stored.
  Operand& GiveElementWise(Ref ref);

  xla::Builder& b;
  const Module& module;
  const Operation& operation;
  const Operands operands;
  Operands results;
};

// By the op's kind, or by a custom call's target after an "@".
using Rules = std::map<std::string_view, std::function<void(Site&)>>;
void AddElementWiseRules(Rules& rules);
void AddShapeRules(Rules& rules);
void AddTensorRules(Rules& rules);

}  // namespace tfmini::stablehlo
