#pragma once

#include <string>
#include <vector>

#include "runtime/plugins/nvrtc/source_op.h"

namespace tfmini {

// Its parameters are a pointer for each input and output; a long long for each of SourceOp::names; the float and bool
// attrs, in the OpDef's order; and the number of threads.
inline constexpr char kUnitEntry[] = "tfmini_entry";

inline bool IsPassedAttr(const AttrDef& attr) {
  return !attr.is_list && (attr.kind == Attr::Kind::kFloat || attr.kind == Attr::Kind::kBool);
}

// The user's code, with what declares its names for one node's attrs. Types, strings and lists are compiled in.
// Throws Error for a type that has no CUDA form.
std::string TranslationUnit(const SourceOp& op, const AttrMap& attrs);

}  // namespace tfmini
