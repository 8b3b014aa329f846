#include "ir/attr.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "core/tensors.h"

namespace tfmini {
namespace {

using Kind = Attr::Kind;

Attr Blank(Kind kind, bool is_list) {
  Attr attr;
  attr.kind = kind;
  attr.is_list = is_list;
  return attr;
}

template <class T>
Attr One(Kind kind, std::vector<T> Attr::*field, T value) {
  Attr attr = Blank(kind, false);
  (attr.*field).push_back(std::move(value));
  return attr;
}

template <class T>
Attr Many(Kind kind, std::vector<T> Attr::*field, std::vector<T> values) {
  Attr attr = Blank(kind, true);
  attr.*field = std::move(values);
  return attr;
}

std::string ElementText(const Attr& attr, size_t i) {
  switch (attr.kind) {
    case Kind::kNone:
      break;
    case Kind::kInt:
      return std::to_string(attr.ints[i]);
    case Kind::kBool:
      return attr.ints[i] != 0 ? "true" : "false";
    case Kind::kType:
      return DTypeName(static_cast<DType>(attr.ints[i]));
    case Kind::kFloat:
      return fmt::format("{}", attr.floats[i]);
    case Kind::kString:
      return fmt::format("'{}'", attr.strings[i]);
    case Kind::kPlaceholder:
      return "$" + attr.strings[i];
    case Kind::kShape:
      return ToString(attr.shapes[i]);
    case Kind::kTensor:
      return fmt::format("{} {}", attr.tensors[i].dtype, attr.tensors[i].shape);
    case Kind::kFunction:
      return attr.functions[i].name;
  }
  return {};
}

bool SameBits(float a, float b) { return std::bit_cast<uint32_t>(a) == std::bit_cast<uint32_t>(b); }

bool SameTensor(const StoredTensor& a, const StoredTensor& b) {
  return a.dtype == b.dtype && a.shape == b.shape && a.fault == b.fault && AreIdentical(a.values, b.values);
}

bool SameFunction(const FunctionAttr& a, const FunctionAttr& b) {
  const AttrMap none;
  return a.name == b.name && (a.attrs ? *a.attrs : none) == (b.attrs ? *b.attrs : none);
}

template <class Entries>
auto LowerBound(Entries& entries, std::string_view name) {
  return std::lower_bound(entries.begin(), entries.end(), name, [](const AttrMap::Entry& entry, std::string_view key) {
    return entry.first.compare(key) < 0;
  });
}

}  // namespace

Tensor StoredTensor::Expand() const {
  if (!fault.empty()) Fail(ErrorCode::kInvalidModel, "{}", fault);
  const int64_t count = shape.num_elements();
  const int64_t listed = values.size();
  if (listed > count) Fail(ErrorCode::kInvalidModel, "shape {} needs {} values, found {}", shape, count, listed);
  if (listed == 0) return {dtype, shape};
  if (listed == count) return ViewOf(values, shape);
  Tensor tensor = AllocateTensor(dtype, shape);
  CopyElements(values, 0, tensor, 0, listed);
  FillElements(values, listed - 1, tensor, listed, count - listed);
  return tensor;
}

std::string AttrTypeName(Kind kind, bool is_list) {
  constexpr std::string_view kNames[] = {"",       "int",         "bool",  "type",   "float",
                                         "string", "placeholder", "shape", "tensor", "func"};
  const std::string_view name = kNames[static_cast<size_t>(kind)];
  return is_list ? fmt::format("list({})", name) : std::string(name);
}

Attr::Attr() = default;
Attr::Attr(const Attr&) = default;
Attr::Attr(Attr&&) noexcept = default;
Attr& Attr::operator=(const Attr&) = default;
Attr& Attr::operator=(Attr&&) noexcept = default;
Attr::~Attr() = default;

Attr Attr::Int(int64_t value) { return One(Kind::kInt, &Attr::ints, value); }
Attr Attr::Bool(bool value) { return One(Kind::kBool, &Attr::ints, static_cast<int64_t>(value)); }
Attr Attr::Type(DType value) { return One(Kind::kType, &Attr::ints, static_cast<int64_t>(value)); }
Attr Attr::Float(float value) { return One(Kind::kFloat, &Attr::floats, value); }
Attr Attr::String(std::string value) { return One(Kind::kString, &Attr::strings, std::move(value)); }
Attr Attr::OfShape(PartialShape value) { return One(Kind::kShape, &Attr::shapes, std::move(value)); }
Attr Attr::OfTensor(StoredTensor value) { return One(Kind::kTensor, &Attr::tensors, std::move(value)); }
Attr Attr::Function(FunctionAttr value) { return One(Kind::kFunction, &Attr::functions, std::move(value)); }
Attr Attr::Ints(std::vector<int64_t> values) { return Many(Kind::kInt, &Attr::ints, std::move(values)); }
Attr Attr::Floats(std::vector<float> values) { return Many(Kind::kFloat, &Attr::floats, std::move(values)); }
Attr Attr::Strings(std::vector<std::string> values) { return Many(Kind::kString, &Attr::strings, std::move(values)); }
Attr Attr::Shapes(std::vector<PartialShape> values) { return Many(Kind::kShape, &Attr::shapes, std::move(values)); }

Attr Attr::Types(const std::vector<DType>& values) {
  Attr attr = Blank(Kind::kType, true);
  for (const DType value : values) attr.ints.push_back(static_cast<int64_t>(value));
  return attr;
}

size_t Attr::size() const {
  return ints.size() + floats.size() + strings.size() + shapes.size() + tensors.size() + functions.size();
}

std::string Attr::TypeName() const { return AttrTypeName(kind, is_list); }

std::string Attr::ToString() const {
  std::vector<std::string> elements;
  for (size_t i = 0; i < size(); ++i) elements.push_back(ElementText(*this, i));
  return is_list ? fmt::format("[{}]", fmt::join(elements, ", ")) : elements.at(0);
}

bool Attr::operator==(const Attr& other) const {
  if (size() == 0 && other.size() == 0) return true;
  return kind == other.kind && is_list == other.is_list && ints == other.ints && strings == other.strings &&
         shapes == other.shapes && std::ranges::equal(floats, other.floats, SameBits) &&
         std::ranges::equal(tensors, other.tensors, SameTensor) &&
         std::ranges::equal(functions, other.functions, SameFunction);
}

AttrMap::AttrMap() = default;
AttrMap::AttrMap(const AttrMap&) = default;
AttrMap::AttrMap(AttrMap&&) noexcept = default;
AttrMap& AttrMap::operator=(const AttrMap&) = default;
AttrMap& AttrMap::operator=(AttrMap&&) noexcept = default;
AttrMap::~AttrMap() = default;

AttrMap::AttrMap(std::initializer_list<Entry> entries) {
  for (const auto& [name, value] : entries) Set(name, value);
}

bool AttrMap::operator==(const AttrMap& other) const { return entries_ == other.entries_; }

const Attr* AttrMap::Find(std::string_view name) const {
  const auto entry = LowerBound(entries_, name);
  return entry != entries_.end() && entry->first == name ? &entry->second : nullptr;
}

void AttrMap::Set(std::string_view name, Attr value) {
  const auto entry = LowerBound(entries_, name);
  if (entry != entries_.end() && entry->first == name) {
    entry->second = std::move(value);
  } else {
    entries_.emplace(entry, std::string(name), std::move(value));
  }
}

void AttrMap::Erase(std::string_view name) {
  const auto entry = LowerBound(entries_, name);
  if (entry != entries_.end() && entry->first == name) entries_.erase(entry);
}

const Attr& AttrMap::Get(std::string_view name, Kind kind, bool is_list) const {
  const Attr* attr = Find(name);
  if (attr == nullptr) Fail(ErrorCode::kInvalidModel, "attr '{}' is missing", name);
  if (attr->is_list != is_list || (attr->kind != kind && attr->size() != 0)) {
    Fail(ErrorCode::kInvalidModel, "attr '{}' must be {}, but is the {} {}", name, AttrTypeName(kind, is_list),
         attr->TypeName(), attr->ToString());
  }
  return *attr;
}

int64_t AttrMap::Int(std::string_view name) const { return Get(name, Kind::kInt, false).ints[0]; }
bool AttrMap::Bool(std::string_view name) const { return Get(name, Kind::kBool, false).ints[0] != 0; }
DType AttrMap::Type(std::string_view name) const { return static_cast<DType>(Get(name, Kind::kType, false).ints[0]); }
float AttrMap::Float(std::string_view name) const { return Get(name, Kind::kFloat, false).floats[0]; }
const std::string& AttrMap::String(std::string_view name) const { return Get(name, Kind::kString, false).strings[0]; }
const PartialShape& AttrMap::GetShape(std::string_view name) const { return Get(name, Kind::kShape, false).shapes[0]; }
const std::vector<int64_t>& AttrMap::Ints(std::string_view name) const { return Get(name, Kind::kInt, true).ints; }
const std::vector<float>& AttrMap::Floats(std::string_view name) const { return Get(name, Kind::kFloat, true).floats; }

const StoredTensor& AttrMap::GetTensor(std::string_view name) const {
  return Get(name, Kind::kTensor, false).tensors[0];
}

const FunctionAttr& AttrMap::Function(std::string_view name) const {
  return Get(name, Kind::kFunction, false).functions[0];
}

const std::vector<std::string>& AttrMap::Strings(std::string_view name) const {
  return Get(name, Kind::kString, true).strings;
}

const std::vector<PartialShape>& AttrMap::Shapes(std::string_view name) const {
  return Get(name, Kind::kShape, true).shapes;
}

const std::vector<FunctionAttr>& AttrMap::Functions(std::string_view name) const {
  return Get(name, Kind::kFunction, true).functions;
}

std::vector<DType> AttrMap::Types(std::string_view name) const {
  std::vector<DType> types;
  for (const int64_t number : Get(name, Kind::kType, true).ints) types.push_back(static_cast<DType>(number));
  return types;
}

int AttrMap::Choice(std::string_view name, std::initializer_list<std::string_view> choices) const {
  const std::string& value = String(name);
  const auto* found = std::ranges::find(choices, value);
  if (found == choices.end()) {
    Fail(ErrorCode::kUnsupported, "attr '{}' is '{}', but must be one of {}", name, value, fmt::join(choices, ", "));
  }
  return static_cast<int>(found - choices.begin());
}

}  // namespace tfmini
