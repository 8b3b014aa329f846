#include "registry/opdefs/complete_attrs.h"

#include <algorithm>

#include "core/errors.h"

namespace tfmini {
namespace {

// TensorFlow numbers the reference to a type this much higher than the type.
constexpr int64_t kRefOffset = 100;

const std::string& LengthAttr(const ArgDef& arg) {
  return arg.type_list_attr.empty() ? arg.number_attr : arg.type_list_attr;
}

bool LengthIsOpen(const ArgDef& arg, const AttrMap& attrs) {
  return !LengthAttr(arg).empty() && !attrs.Has(LengthAttr(arg));
}

// The length of each input list whose attr is missing. The inputs can tell only one such attr, so where there are
// several, those with a default take it.
int64_t OpenLength(const OpDef& def, int64_t inputs, AttrMap& attrs) {
  const auto is_open = [&attrs](const ArgDef& arg) { return LengthIsOpen(arg, attrs); };
  const auto first = std::ranges::find_if(def.inputs, is_open);
  if (first == def.inputs.end()) return 0;
  const auto is_another = [&](const ArgDef& arg) { return is_open(arg) && LengthAttr(arg) != LengthAttr(*first); };
  if (std::ranges::any_of(def.inputs, is_another)) {
    for (const ArgDef& arg : def.inputs) {
      const AttrDef* attr = is_open(arg) ? def.FindAttr(LengthAttr(arg)) : nullptr;
      if (attr != nullptr && attr->default_value) attrs.Set(attr->name, *attr->default_value);
    }
  }
  const ArgDef* open = nullptr;
  int64_t lists = 0;
  for (const ArgDef& arg : def.inputs) {
    if (!is_open(arg)) {
      inputs -= ArgCount(arg, attrs);
      continue;
    }
    if (open != nullptr && LengthAttr(*open) != LengthAttr(arg)) {
      Fail(ErrorCode::kInvalidModel, "attrs '{}' and '{}' are missing", LengthAttr(*open), LengthAttr(arg));
    }
    open = &arg;
    ++lists;
  }
  return lists == 0 ? 0 : std::max<int64_t>(inputs, 0) / lists;
}

void InferFromInputs(const OpDef& def, const std::vector<DType>& types, AttrMap& attrs) {
  const int64_t open_length = OpenLength(def, std::ssize(types), attrs);
  int64_t needed = 0;
  for (const ArgDef& arg : def.inputs) needed += LengthIsOpen(arg, attrs) ? open_length : ArgCount(arg, attrs);
  if (needed != std::ssize(types)) {
    Fail(ErrorCode::kInvalidModel, "the op takes {} input{}, but the node has {}", needed, needed == 1 ? "" : "s",
         types.size());
  }
  auto first = types.begin();
  for (const ArgDef& arg : def.inputs) {
    if (LengthIsOpen(arg, attrs)) {
      attrs.Set(LengthAttr(arg),
                arg.type_list_attr.empty() ? Attr::Int(open_length) : Attr::Types({first, first + open_length}));
    }
    const auto last = first + std::min(ArgCount(arg, attrs), types.end() - first);
    if (!arg.type_attr.empty() && !attrs.Has(arg.type_attr)) {
      const auto known = std::find_if(first, last, [](DType type) { return type != DType::kInvalid; });
      if (known != last) attrs.Set(arg.type_attr, Attr::Type(*known));
    }
    first = last;
  }
}

void CheckInputTypes(const OpDef& def, const std::vector<DType>& types, const AttrMap& attrs) {
  size_t input = 0;
  for (const ArgDef& arg : def.inputs) {
    const std::vector<DType> listed =
        arg.type_list_attr.empty() ? std::vector<DType>() : attrs.Types(arg.type_list_attr);
    const int64_t count = ArgCount(arg, attrs);
    for (int64_t i = 0; i < count && input < types.size(); ++i, ++input) {
      const DType wanted = !listed.empty() ? listed[i] : arg.type_attr.empty() ? arg.type : attrs.Type(arg.type_attr);
      if (types[input] == wanted || types[input] == DType::kInvalid) continue;
      const std::string& attr = listed.empty() ? arg.type_attr : arg.type_list_attr;
      Fail(ErrorCode::kInvalidModel, "input {} ('{}') has type {}, but {} {}", input, arg.name, types[input],
           attr.empty() ? "the op takes" : fmt::format("attr '{}' asks for", attr), wanted);
    }
  }
}

template <class T>
bool AllAmong(const std::vector<T>& values, const std::vector<T>& allowed) {
  return std::ranges::all_of(values,
                             [&](const T& value) { return std::ranges::find(allowed, value) != allowed.end(); });
}

// Gives an empty list its kind, and a reference type its plain one.
void Normalize(const AttrDef& def, Attr& value) {
  if (def.is_list && value.size() == 0) value.kind = def.kind;
  if (value.kind != Attr::Kind::kType) return;
  for (int64_t& type : value.ints) {
    if (type > kRefOffset && type < 2 * kRefOffset) type -= kRefOffset;
  }
}

}  // namespace

void CheckAttrValue(const AttrDef& def, const Attr& value) {
  if (value.is_list != def.is_list || (value.kind != def.kind && value.size() != 0)) {
    Fail(ErrorCode::kInvalidModel, "attr '{}' must be {}, but is the {} {}", def.name,
         AttrTypeName(def.kind, def.is_list), value.TypeName(), value.ToString());
  }
  if (def.allowed && !(AllAmong(value.ints, def.allowed->ints) && AllAmong(value.strings, def.allowed->strings))) {
    Fail(ErrorCode::kUnsupported, "attr '{}' is {}, but must be one of {}", def.name, value.ToString(),
         def.allowed->ToString());
  }
  if (!def.minimum) return;
  if (def.is_list && static_cast<int64_t>(value.size()) < *def.minimum) {
    Fail(ErrorCode::kInvalidModel, "attr '{}' is {}, but needs at least {} values", def.name, value.ToString(),
         *def.minimum);
  }
  if (!def.is_list && def.kind == Attr::Kind::kInt && value.ints[0] < *def.minimum) {
    Fail(ErrorCode::kInvalidModel, "attr '{}' is {}, but must be at least {}", def.name, value.ints[0], *def.minimum);
  }
}

void CompleteAttrs(const OpDef& def, const std::vector<DType>& input_types, AttrMap& attrs) {
  for (auto& [name, value] : attrs) {
    if (const AttrDef* attr = def.FindAttr(name)) Normalize(*attr, value);
  }
  InferFromInputs(def, input_types, attrs);
  for (const AttrDef& attr : def.attrs) {
    const Attr* value = attrs.Find(attr.name);
    if (value != nullptr) {
      CheckAttrValue(attr, *value);
    } else if (attr.default_value) {
      CheckAttrValue(attr, *attr.default_value);
      attrs.Set(attr.name, *attr.default_value);
    } else {
      Fail(ErrorCode::kInvalidModel, "attr '{}' is missing, and has no default", attr.name);
    }
  }
  CheckInputTypes(def, input_types, attrs);
}

bool Fits(const OpDef& def, const std::vector<DType>& input_types, AttrMap attrs) {
  try {
    CompleteAttrs(def, input_types, attrs);
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace tfmini
