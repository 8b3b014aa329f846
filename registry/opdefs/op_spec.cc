#include "registry/opdefs/op_spec.h"

#include <algorithm>

#include "core/errors.h"
#include "core/types.h"
#include "registry/opdefs/complete_attrs.h"
#include "registry/opdefs/spec_scanner.h"

namespace tfmini {
namespace {

using Kind = Attr::Kind;

// A type's name or a word for a class of types. Empty for any other word.
TypeSet TypesNamed(std::string_view word) {
  if (const std::optional<DType> type = ParseDType(word)) return {*type};
  if (word.ends_with("types")) word.remove_suffix(1);
  if (word == "numbertype" || word == "numerictype") return kQuantizedTypes | (kNumberTypes + kHalfTypes);
  if (word == "realnumbertype" || word == "realnumerictype") return kRealTypes + kHalfTypes;
  return word == "quantizedtype" ? kQuantizedTypes : TypeSet();
}

void AllowTypes(AttrDef& attr, TypeSet types) {
  attr.kind = Kind::kType;
  attr.allowed = Attr::Types({});
  for (int number = 0; number < 64; ++number) {
    if (types.contains(static_cast<DType>(number))) attr.allowed->ints.push_back(number);
  }
}

// The strings or types after an opening brace.
void ReadChoices(SpecScanner& scanner, AttrDef& attr) {
  if (scanner.AtQuote()) {
    std::vector<std::string> strings;
    do {
      strings.push_back(scanner.Quoted());
    } while (scanner.Take(",") && scanner.AtQuote());
    attr.kind = Kind::kString;
    attr.allowed = Attr::Strings(std::move(strings));
    return scanner.Expect("}");
  }
  TypeSet types;
  while (types.empty() || !scanner.Take("}")) {
    const std::string_view word = scanner.Word();
    const TypeSet named = TypesNamed(word);
    if (named.empty()) Fail("'{}' is no type", word);
    types = types | named;
    scanner.Take(",");
  }
  AllowTypes(attr, types);
}

void ReadElementType(SpecScanner& scanner, AttrDef& attr) {
  if (scanner.Take("{")) return ReadChoices(scanner, attr);
  const std::string_view word = scanner.Word();
  for (const Kind kind : {Kind::kType, Kind::kInt, Kind::kBool, Kind::kFloat, Kind::kString, Kind::kShape,
                          Kind::kTensor, Kind::kFunction}) {
    attr.kind = kind;
    if (word == AttrTypeName(kind, false)) return;
  }
  if (ParseDType(word) || TypesNamed(word).empty()) Fail("'{}' is no attr type", word);
  AllowTypes(attr, TypesNamed(word));
}

AttrDef ParseAttr(SpecScanner scanner) {
  AttrDef attr;
  attr.name = scanner.Word();
  scanner.Expect(":");
  attr.is_list = scanner.Take("list");
  if (attr.is_list) scanner.Expect("(");
  ReadElementType(scanner, attr);
  if (attr.is_list) scanner.Expect(")");
  if (scanner.Take(">=")) {
    if (!attr.is_list && attr.kind != Kind::kInt) Fail("only an int or a list can have a minimum");
    attr.minimum = scanner.Int();
  }
  if (scanner.Take("=")) {
    attr.default_value = scanner.Value(attr.kind, attr.is_list);
    CheckAttrValue(attr, *attr.default_value);
  }
  scanner.ExpectEnd();
  return attr;
}

// As in TensorFlow, an attr that gives an argument's length is at least 1 unless it says otherwise.
ArgDef ParseArg(SpecScanner scanner, std::vector<AttrDef>& attrs) {
  const auto attr_named = [&attrs](std::string_view name) -> AttrDef& {
    const auto found = std::ranges::find(attrs, name, &AttrDef::name);
    if (found == attrs.end()) Fail("'{}' is neither a type nor an attr of the op", name);
    return *found;
  };
  ArgDef arg;
  arg.name = scanner.Word();
  scanner.Expect(":");
  std::string_view word = scanner.Word();
  arg.is_ref = word == "Ref" && scanner.Take("(");
  if (arg.is_ref) word = scanner.Word();
  if (scanner.Take("*")) {
    AttrDef& count = attr_named(word);
    if (count.kind != Kind::kInt || count.is_list) Fail("attr '{}' must be an int", word);
    count.minimum = count.minimum.value_or(1);
    arg.number_attr = word;
    word = scanner.Word();
  }
  if (const std::optional<DType> type = ParseDType(word)) {
    arg.type = *type;
  } else {
    AttrDef& types = attr_named(word);
    if (types.kind != Kind::kType) Fail("attr '{}' must be a type or a list of types", word);
    if (types.is_list && !arg.number_attr.empty()) Fail("attr '{}' must be one type, not a list", word);
    if (types.is_list) types.minimum = types.minimum.value_or(1);
    (types.is_list ? arg.type_list_attr : arg.type_attr) = word;
  }
  if (arg.is_ref) scanner.Expect(")");
  scanner.ExpectEnd();
  return arg;
}

template <class Def, class Parse>
void ParseEach(std::string_view op, const std::vector<std::string_view>& specs, std::vector<Def>& defs,
               const Parse& parse) {
  for (const std::string_view spec : specs) {
    try {
      Def def = parse(SpecScanner(spec));
      if (std::ranges::count(defs, def.name, &Def::name) > 0) Fail("'{}' is declared twice", def.name);
      defs.push_back(std::move(def));
    } catch (const Error&) {
      RethrowWithContext(fmt::format("op {}, spec \"{}\"", op, spec));
    }
  }
}

}  // namespace

OpDef ParseOpDef(const OpSpec& spec) {
  if (spec.name.empty()) Fail("an op needs a name");
  OpDef def;
  def.name = spec.name;
  def.stateful = spec.stateful;
  const auto parse_arg = [&def](SpecScanner scanner) { return ParseArg(scanner, def.attrs); };
  ParseEach(spec.name, spec.attrs, def.attrs, ParseAttr);
  ParseEach(spec.name, spec.inputs, def.inputs, parse_arg);
  ParseEach(spec.name, spec.outputs, def.outputs, parse_arg);
  return def;
}

}  // namespace tfmini
