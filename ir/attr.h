// The attributes of a node.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tfmini/tensor.h"

namespace tfmini {

class AttrMap;

// A constant as a file holds it. It is expanded, and its faults are reported, only if a run needs it.
struct StoredTensor {
  DType dtype = DType::kInvalid;
  Shape shape;
  Tensor values;      // The leading elements. The last one repeats; with none, all are zero.
  std::string fault;  // Why the constant is unusable, if it is.

  static StoredTensor Of(const Tensor& tensor) { return {tensor.dtype(), tensor.shape(), tensor, {}}; }
  // Throws Error.
  Tensor Expand() const;
};

struct FunctionAttr {
  std::string name;
  std::shared_ptr<const AttrMap> attrs;  // May be null.
};

// One value or a list of them. The vector that belongs to `kind` holds them, a single value as its one element.
struct Attr {
  enum class Kind : uint8_t {
    kNone,  // An empty list, whose kind a file does not record.
    kInt,
    kBool,  // In `ints`.
    kType,  // In `ints`.
    kFloat,
    kString,
    kPlaceholder,  // In `strings`: the name of an attr of the enclosing function.
    kShape,
    kTensor,
    kFunction,
  };

  Attr();
  Attr(const Attr&);
  Attr(Attr&&) noexcept;
  Attr& operator=(const Attr&);
  Attr& operator=(Attr&&) noexcept;
  ~Attr();

  static Attr Int(int64_t value);
  static Attr Bool(bool value);
  static Attr Type(DType value);
  static Attr Float(float value);
  static Attr String(std::string value);
  static Attr OfShape(PartialShape value);
  static Attr OfTensor(StoredTensor value);
  static Attr Function(FunctionAttr value);
  static Attr Ints(std::vector<int64_t> values);
  static Attr Types(const std::vector<DType>& values);
  static Attr Floats(std::vector<float> values);
  static Attr Strings(std::vector<std::string> values);
  static Attr Shapes(std::vector<PartialShape> values);

  size_t size() const;
  // Such as "list(int)".
  std::string TypeName() const;
  // The value, for messages.
  std::string ToString() const;
  // Floats compare by their bits. All empty lists are equal.
  bool operator==(const Attr& other) const;

  Kind kind = Kind::kNone;
  bool is_list = true;
  std::vector<int64_t> ints;
  std::vector<float> floats;
  std::vector<std::string> strings;
  std::vector<PartialShape> shapes;
  std::vector<StoredTensor> tensors;
  std::vector<FunctionAttr> functions;
};

// Attrs by name, in the order of their names. The getters throw Error if the attr is absent or of another kind; a
// node that has been checked against its OpDef has every attr, with the defaults filled in.
class AttrMap {
 public:
  using Entry = std::pair<std::string, Attr>;

  AttrMap();
  AttrMap(std::initializer_list<Entry> entries);
  AttrMap(const AttrMap&);
  AttrMap(AttrMap&&) noexcept;
  AttrMap& operator=(const AttrMap&);
  AttrMap& operator=(AttrMap&&) noexcept;
  ~AttrMap();

  const Attr* Find(std::string_view name) const;
  bool Has(std::string_view name) const { return Find(name) != nullptr; }
  void Set(std::string_view name, Attr value);
  void Erase(std::string_view name);

  int64_t Int(std::string_view name) const;
  bool Bool(std::string_view name) const;
  DType Type(std::string_view name) const;
  float Float(std::string_view name) const;
  const std::string& String(std::string_view name) const;
  const PartialShape& GetShape(std::string_view name) const;
  const StoredTensor& GetTensor(std::string_view name) const;
  const FunctionAttr& Function(std::string_view name) const;
  const std::vector<int64_t>& Ints(std::string_view name) const;
  std::vector<DType> Types(std::string_view name) const;
  const std::vector<float>& Floats(std::string_view name) const;
  const std::vector<std::string>& Strings(std::string_view name) const;
  const std::vector<PartialShape>& Shapes(std::string_view name) const;
  const std::vector<FunctionAttr>& Functions(std::string_view name) const;

  // The position of a string attr's value among `choices`. Throws Error, naming attr and value, for any other.
  int Choice(std::string_view name, std::initializer_list<std::string_view> choices) const;

  // Names must not be changed through these.
  auto begin() { return entries_.begin(); }
  auto end() { return entries_.end(); }
  auto begin() const { return entries_.begin(); }
  auto end() const { return entries_.end(); }
  size_t size() const { return entries_.size(); }
  bool operator==(const AttrMap& other) const;

 private:
  const Attr& Get(std::string_view name, Attr::Kind kind, bool is_list) const;
  std::vector<Entry> entries_;
};

// The name of an attr type in an OpDef, such as "int" or "list(type)".
std::string AttrTypeName(Attr::Kind kind, bool is_list);

}  // namespace tfmini
