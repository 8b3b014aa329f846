// An op's signature.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ir/attr.h"

namespace tfmini {

// One input or output: a tensor, `number_attr` tensors of one type, or a list typed by `type_list_attr`.
struct ArgDef {
  std::string name;
  DType type = DType::kInvalid;  // Invalid where an attr gives it.
  std::string type_attr;
  std::string number_attr;
  std::string type_list_attr;
  bool is_ref = false;
  bool operator==(const ArgDef&) const = default;
};

struct AttrDef {
  std::string name;
  Attr::Kind kind = Attr::Kind::kNone;
  bool is_list = false;
  std::optional<Attr> default_value;
  std::optional<Attr> allowed;     // A list of types or of strings.
  std::optional<int64_t> minimum;  // Of an int, or of a list's length.
  bool operator==(const AttrDef&) const = default;
};

struct OpDef {
  std::string name;
  std::vector<ArgDef> inputs;
  std::vector<ArgDef> outputs;
  std::vector<AttrDef> attrs;
  bool stateful = false;

  const AttrDef* FindAttr(std::string_view attr_name) const;
  bool operator==(const OpDef&) const = default;
};

// How many tensors an argument stands for under these attrs. Throws Error if they do not tell.
int64_t ArgCount(const ArgDef& arg, const AttrMap& attrs);

// The type of each tensor that the arguments stand for. Throws Error if the attrs do not tell.
std::vector<DType> ArgTypes(const std::vector<ArgDef>& args, const AttrMap& attrs);

}  // namespace tfmini
