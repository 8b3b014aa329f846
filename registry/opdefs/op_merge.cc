#include "registry/opdefs/op_merge.h"

#include <algorithm>
#include <tuple>

#include "core/errors.h"

namespace tfmini {
namespace {

using Members = std::vector<const SourcedOpDef*>;

template <class T>
void SortUnique(std::vector<T>& values) {
  std::ranges::sort(values);
  values.erase(std::unique(values.begin(), values.end()), values.end());
}

std::string ArgsText(const std::vector<ArgDef>& args) {
  std::string text;
  for (const ArgDef& arg : args) {
    std::string type = arg.type_attr + arg.type_list_attr;
    if (type.empty()) type = DTypeName(arg.type);
    if (!arg.number_attr.empty()) type = fmt::format("{} * {}", arg.number_attr, type);
    text += fmt::format("{}{}: {}", text.empty() ? "" : ", ", arg.name, arg.is_ref ? "Ref(" + type + ")" : type);
  }
  return text;
}

std::string SignatureText(const OpDef& def) {
  return fmt::format("({}) -> ({})", ArgsText(def.inputs), ArgsText(def.outputs));
}

// Tells apart any two OpDefs that could group or merge differently.
std::string SortKey(const SourcedOpDef& sourced) {
  std::string key =
      fmt::format("{}{}{}", sourced.has_kernel ? 0 : 1, static_cast<int>(sourced.source), SignatureText(sourced.def));
  for (const AttrDef& attr : sourced.def.attrs) {
    key += fmt::format("|{}:{}:{}:{}", attr.name, AttrTypeName(attr.kind, attr.is_list),
                       attr.default_value ? "=" + attr.default_value->ToString() : "",
                       attr.allowed ? attr.allowed->ToString() : "");
  }
  return key;
}

bool SameType(const AttrDef& a, const AttrDef& b) { return a.kind == b.kind && a.is_list == b.is_list; }

bool CanMergeArgs(const ArgDef& a, const ArgDef& b) {
  if (std::tie(a.number_attr, a.type_list_attr, a.is_ref) != std::tie(b.number_attr, b.type_list_attr, b.is_ref)) {
    return false;
  }
  return a.type_attr.empty() != b.type_attr.empty() || (a.type == b.type && a.type_attr == b.type_attr);
}

// Whether a node that was written for `other` can have, or do without, each attr of `def`.
bool AttrsSuit(const OpDef& def, const OpDef& other) {
  return std::ranges::all_of(def.attrs, [&](const AttrDef& attr) {
    if (const AttrDef* twin = other.FindAttr(attr.name)) return SameType(attr, *twin);
    return attr.default_value || std::ranges::count(def.inputs, attr.name, &ArgDef::type_attr) > 0;
  });
}

bool CanMerge(const OpDef& a, const OpDef& b) {
  return std::ranges::equal(a.inputs, b.inputs, CanMergeArgs) &&
         std::ranges::equal(a.outputs, b.outputs, CanMergeArgs) && AttrsSuit(a, b) && AttrsSuit(b, a);
}

void WidenAllowed(AttrDef& attr, const std::optional<Attr>& more) {
  if (!more) attr.allowed.reset();
  if (!attr.allowed || !more) return;
  attr.allowed->ints.insert(attr.allowed->ints.end(), more->ints.begin(), more->ints.end());
  attr.allowed->strings.insert(attr.allowed->strings.end(), more->strings.begin(), more->strings.end());
  SortUnique(attr.allowed->ints);
  SortUnique(attr.allowed->strings);
}

// Takes the polymorphic form of each argument, whose attr then allows the fixed type too.
void UniteArgs(std::vector<ArgDef>& args, const std::vector<ArgDef>& others, std::vector<AttrDef>& attrs) {
  for (size_t i = 0; i < args.size(); ++i) {
    ArgDef& arg = args[i];
    if (arg.type_attr.empty() == others[i].type_attr.empty()) continue;
    const DType fixed = arg.type_attr.empty() ? arg.type : others[i].type;
    if (arg.type_attr.empty()) arg.type_attr = others[i].type_attr;
    arg.type = DType::kInvalid;
    const auto attr = std::ranges::find(attrs, arg.type_attr, &AttrDef::name);
    if (attr != attrs.end() && attr->kind == Attr::Kind::kType) WidenAllowed(*attr, Attr::Types({fixed}));
  }
}

void Unite(OpDef& def, const OpDef& other) {
  def.stateful |= other.stateful;
  for (const AttrDef& theirs : other.attrs) {
    const auto ours = std::ranges::find(def.attrs, theirs.name, &AttrDef::name);
    if (ours == def.attrs.end()) {
      def.attrs.push_back(theirs);
      continue;
    }
    WidenAllowed(*ours, theirs.allowed);
    ours->minimum = std::min(ours->minimum, theirs.minimum);  // No minimum is the lowest.
    if (!ours->default_value) ours->default_value = theirs.default_value;
  }
  UniteArgs(def.inputs, other.inputs, def.attrs);
  UniteArgs(def.outputs, other.outputs, def.attrs);
}

// The default that the chosen OpDefs give the attr, if some do and those agree.
template <class Choose>
std::optional<Attr> AgreedDefault(const Members& members, const AttrDef& attr, const Choose& choose) {
  std::optional<Attr> agreed;
  for (const SourcedOpDef* member : members) {
    const AttrDef* theirs = choose(*member) ? member->def.FindAttr(attr.name) : nullptr;
    if (theirs == nullptr || !theirs->default_value || !SameType(attr, *theirs)) continue;
    if (agreed && agreed != theirs->default_value) return std::nullopt;
    agreed = theirs->default_value;
  }
  return agreed;
}

std::optional<Attr> ChooseDefault(const Members& members, const Members& all, const AttrDef& attr) {
  const auto from = [](OpSource source) { return [source](const SourcedOpDef& def) { return def.source == source; }; };
  std::optional<Attr> value = AgreedDefault(members, attr, from(OpSource::kModel));
  // The model's nodes may fit a variant that its own OpDef could not merge with.
  if (!value && attr.default_value) value = AgreedDefault(all, attr, from(OpSource::kModel));
  if (!value) value = AgreedDefault(members, attr, from(OpSource::kUser));
  if (!value) value = AgreedDefault(members, attr, from(OpSource::kBuiltIn));
  if (!value) value = AgreedDefault(members, attr, [](const SourcedOpDef& def) { return def.has_kernel; });
  return value;
}

// The union of the OpDefs that have kernels, with the merged defaults, types and statefulness. Kernels guard
// themselves against types, but not against strings and lengths that they never heard of.
std::optional<OpDef> ServedPart(const Members& members, const OpDef& merged) {
  if (!members[0]->has_kernel) return std::nullopt;
  OpDef served = members[0]->def;
  for (const SourcedOpDef* member : members) {
    if (member->has_kernel && CanMerge(served, member->def)) Unite(served, member->def);
  }
  served.stateful = merged.stateful;
  for (AttrDef& attr : served.attrs) {
    const AttrDef& wide = *merged.FindAttr(attr.name);
    attr.default_value = wide.default_value;
    if (attr.kind == Attr::Kind::kType) attr.allowed = wide.allowed;
  }
  return served;
}

void DescribeAttr(const Members& members, const AttrDef& merged, std::vector<std::string>& differences) {
  const auto say = [&](const std::string& text) {
    differences.push_back(fmt::format("attr '{}' {}", merged.name, text));
  };
  for (const SourcedOpDef* member : members) {
    const AttrDef* attr = member->def.FindAttr(merged.name);
    if (attr == nullptr) {
      say("is in only some of the OpDefs");
      continue;
    }
    if (attr->allowed != merged.allowed) {
      say("allows different values; merged to " + (merged.allowed ? merged.allowed->ToString() : "any"));
    }
    if (attr->minimum != merged.minimum) say("has different minimums; the lowest holds");
    if (attr->default_value && attr->default_value != merged.default_value) {
      say(fmt::format("has different defaults; a node without it gets {}, not {}",
                      merged.default_value ? merged.default_value->ToString() : "none",
                      attr->default_value->ToString()));
    }
  }
}

void Describe(const Members& members, const OpDef& merged, std::vector<std::string>& differences) {
  for (const AttrDef& attr : merged.attrs) DescribeAttr(members, attr, differences);
  if (std::ranges::any_of(members, [&](const SourcedOpDef* def) { return def->def.stateful != merged.stateful; })) {
    differences.emplace_back("only some of the OpDefs are stateful; it counts as stateful");
  }
}

}  // namespace

OpDef Normalized(OpDef def) {
  std::ranges::stable_sort(def.attrs, {}, &AttrDef::name);
  const auto same_name = [](const AttrDef& a, const AttrDef& b) { return a.name == b.name; };
  def.attrs.erase(std::unique(def.attrs.begin(), def.attrs.end(), same_name), def.attrs.end());
  for (AttrDef& attr : def.attrs) {
    const bool restricts = attr.allowed && attr.allowed->kind == attr.kind && attr.allowed->is_list &&
                           (attr.kind == Attr::Kind::kType || attr.kind == Attr::Kind::kString);
    if (!restricts || attr.allowed->size() == 0) attr.allowed.reset();
    WidenAllowed(attr, Attr());
    if (!attr.default_value) continue;
    if (attr.is_list && attr.default_value->size() == 0) attr.default_value->kind = attr.kind;
    // Up to release 1.1 the empty shape was how Placeholder said "any shape".
    if (def.name == "Placeholder" && attr.default_value == Attr::OfShape(Shape())) {
      attr.default_value = Attr::OfShape(std::nullopt);
    }
  }
  return def;
}

MergedOp MergeOpDefs(std::vector<SourcedOpDef> defs) {
  // Being able to merge is not transitive, so only a fixed order makes the groups depend on the set alone.
  const auto added = std::ranges::find_if(defs, [](const auto& def) { return def.source != OpSource::kBuiltIn; });
  std::ranges::sort(added, defs.end(), {}, SortKey);

  MergedOp result;
  Members all;
  std::vector<Members> groups;
  for (const SourcedOpDef& sourced : defs) {
    all.push_back(&sourced);
    const auto home = std::ranges::find_if(result.variants, [&](const OpDef& variant) {
      return sourced.source != OpSource::kBuiltIn && CanMerge(variant, sourced.def);
    });
    if (home != result.variants.end()) {
      Unite(*home, sourced.def);
      groups[home - result.variants.begin()].push_back(&sourced);
    } else {
      result.variants.push_back(sourced.def);
      groups.push_back({&sourced});
    }
  }

  for (size_t i = 0; i < groups.size(); ++i) {
    const Members& members = groups[i];
    OpDef& variant = result.variants[i];
    for (AttrDef& attr : variant.attrs) attr.default_value = ChooseDefault(members, all, attr);
    result.served.push_back(defs[0].has_kernel ? ServedPart(members, variant) : variant);
    const auto was_added = [](const SourcedOpDef* def) { return def->source != OpSource::kBuiltIn; };
    const auto brings_kernel = [&](const SourcedOpDef* def) { return was_added(def) && def->has_kernel; };
    result.outdated.push_back(i > 0 && !was_added(members[0]) && std::ranges::none_of(members, brings_kernel));
    if (std::ranges::none_of(members, was_added)) continue;
    Describe(members, variant, result.differences);
    if (i > 0) result.differences.push_back(fmt::format("signature {} stays a variant", SignatureText(variant)));
  }
  SortUnique(result.differences);
  return result;
}

}  // namespace tfmini
