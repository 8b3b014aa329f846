#include "registry/opdefs/op_def.h"

#include <algorithm>

#include "core/errors.h"

namespace tfmini {
namespace {

constexpr int64_t kMaxArgCount = 1 << 20;

}  // namespace

const AttrDef* OpDef::FindAttr(std::string_view attr_name) const {
  const auto found = std::ranges::find(attrs, attr_name, &AttrDef::name);
  return found == attrs.end() ? nullptr : &*found;
}

int64_t ArgCount(const ArgDef& arg, const AttrMap& attrs) {
  if (!arg.type_list_attr.empty()) return static_cast<int64_t>(attrs.Types(arg.type_list_attr).size());
  if (arg.number_attr.empty()) return 1;
  const int64_t count = attrs.Int(arg.number_attr);
  if (count < 0 || count > kMaxArgCount) {
    Fail(ErrorCode::kInvalidModel, "attr '{}' is {}, outside [0, {}]", arg.number_attr, count, kMaxArgCount);
  }
  return count;
}

std::vector<DType> ArgTypes(const std::vector<ArgDef>& args, const AttrMap& attrs) {
  std::vector<DType> types;
  for (const ArgDef& arg : args) {
    if (!arg.type_list_attr.empty()) {
      for (const DType type : attrs.Types(arg.type_list_attr)) types.push_back(type);
    } else if (const int64_t count = ArgCount(arg, attrs); count > 0) {
      types.insert(types.end(), count, arg.type_attr.empty() ? arg.type : attrs.Type(arg.type_attr));
    }
  }
  return types;
}

}  // namespace tfmini
