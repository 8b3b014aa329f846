#include "importers/stablehlo/tables.h"

#include <algorithm>

#include "core/tensors.h"

namespace tfmini::stablehlo {
namespace {

enum TypeCode : uint8_t { kComplex = 1, kRankedTensor = 20, kEncodedTensor = 21, kToken = 22 };
enum AttributeCode : uint8_t {
  kArray = 1,
  kBoolean = 2,
  kDirection = 3,
  kComparison = 4,
  kDictionary = 6,
  kFft = 7,
  kInteger = 9,
  kString = 14,
  kTensor = 15
};
enum BuiltinCode : uint8_t { kBuiltinDictionary = 1, kBuiltinString = 2 };

// By their codes.
constexpr DType kElementTypes[] = {DType::kBool,    DType::kInvalid, DType::kBFloat16,   DType::kFloat16,
                                   DType::kFloat32, DType::kFloat64, DType::kFloat8E4M3, DType::kFloat8E5M2,
                                   DType::kInvalid, DType::kInt64,   DType::kInvalid,    DType::kInt8,
                                   DType::kInt16,   DType::kInt32,   DType::kInt64,      DType::kInvalid,
                                   DType::kUInt8,   DType::kUInt16,  DType::kUInt32,     DType::kUInt64};

Cursor OpenType(const Tables& tables, uint64_t index) {
  const Tables::Entry& entry = Item(tables.types, index);
  if (entry.dialect != "vhlo") Fail(ErrorCode::kUnsupported, "it has a type that is not of the dialect VHLO");
  return Cursor(entry.bytes);
}

DType ElementTypeAt(const Tables& tables, uint64_t index) {
  Cursor type = OpenType(tables, index);
  const uint64_t code = type.Number();
  if (code == kComplex) {
    const uint64_t part = OpenType(tables, type.Number()).Number();
    if (part == 4 || part == 5) return part == 4 ? DType::kComplex64 : DType::kComplex128;
  }
  if (code >= std::size(kElementTypes) || kElementTypes[code] == DType::kInvalid) {
    Fail(ErrorCode::kUnsupported, "its element type {}, such as a quantised or 4-bit one, is not supported", code);
  }
  return kElementTypes[code];
}

// One bit for each element.
Tensor Unpacked(std::string_view bits, const Shape& shape) {
  if (std::cmp_not_equal(bits.size(), CeilDiv(shape.num_elements(), 8)))
    Fail(ErrorCode::kInvalidModel, "a constant has another size");
  Tensor bools = AllocateTensor(DType::kBool, shape);
  for (int64_t i = 0; i < bools.size(); ++i) bools.data<bool>()[i] = (bits[i / 8] >> i % 8 & 1) != 0;
  return bools;
}

}  // namespace

TensorType Tables::TypeAt(uint64_t index) const {
  Cursor type = OpenType(*this, index);
  const uint64_t code = type.Number();
  if (code == kToken) return {};
  if (code != kRankedTensor && code != kEncodedTensor)
    Fail(ErrorCode::kUnsupported, "a value is no tensor of known rank");
  if (code == kEncodedTensor) type.Number();
  const uint64_t rank = type.Count();
  if (rank > kMaxRank) Fail(ErrorCode::kInvalidModel, "a tensor has {} axes", rank);
  std::vector<int64_t> shape(rank);
  for (int64_t& dim : shape) dim = std::max<int64_t>(type.Signed(), -1);
  return {ElementTypeAt(*this, type.Number()), std::move(shape)};
}

Cursor Attribute::Open(std::initializer_list<uint64_t> vhlo_codes, std::optional<uint64_t> builtin_code) const {
  const Tables::Entry& entry = Item(tables_->attributes, index_);
  Cursor cursor(entry.bytes);
  const uint64_t code = cursor.Number();
  if (entry.dialect == "vhlo" ? std::ranges::count(vhlo_codes, code) == 0
                              : entry.dialect != "builtin" || code != builtin_code) {
    Fail(ErrorCode::kInvalidModel, "an attribute is of another kind than its op takes");
  }
  return cursor;
}

int64_t Attribute::Int() const {
  Cursor cursor = Open({kBoolean, kDirection, kComparison, kFft, kInteger});
  if (Cursor(tables_->attributes[index_].bytes).Number() != kInteger) return static_cast<int64_t>(cursor.Number());
  return DTypeSize(ElementTypeAt(*tables_, cursor.Number())) == 1 ? cursor.Byte() : cursor.Signed();
}

std::string_view Attribute::Text() const { return Item(tables_->strings, Open({kString}, kBuiltinString).Number()); }

Tensor Attribute::Elements() const {
  Cursor cursor = Open({kTensor});
  const auto [dtype, dims] = tables_->TypeAt(cursor.Number());
  const std::string_view bytes = cursor.Bytes(cursor.Number());
  const bool is_splat =
      bytes.size() == DTypeSize(dtype) && (dtype != DType::kBool || bytes[0] == 0 || bytes[0] == '\xff');
  const Shape shape = is_splat && Shape(dims).num_elements() > 1 ? Shape() : Shape(dims);
  if (dtype == DType::kBool) return Unpacked(bytes, shape);
  if (bytes.size() != CheckedByteSize(dtype, shape)) Fail(ErrorCode::kInvalidModel, "a constant has another size");
  Tensor values = AllocateTensor(dtype, shape);
  bytes.copy(static_cast<char*>(values.raw_data()), bytes.size());
  return values;
}

std::vector<int64_t> Attribute::Ints() const {
  const int64_t count = Shape(tables_->TypeAt(Open({kTensor}).Number()).shape).num_elements();
  if (count > int64_t{2} * kMaxRank) Fail(ErrorCode::kInvalidModel, "a list of axes has {} items", count);
  if (count == 0) return {};
  std::vector<int64_t> values = Elements().As(DType::kInt64).ToVector<int64_t>();
  values.resize(count, values[0]);
  return values;
}

Attribute Attribute::Front() const {
  Cursor cursor = Open({kArray});
  cursor.Count();
  return {*tables_, cursor.Number()};
}

std::optional<Attribute> Attribute::Find(std::string_view name) const {
  Cursor cursor = Open({kDictionary}, kBuiltinDictionary);
  for (uint64_t count = cursor.Count(); count > 0; --count) {
    const Attribute key(*tables_, cursor.Number());
    const Attribute value(*tables_, cursor.Number());
    if (key.Text() == name) return value;
  }
  return std::nullopt;
}

}  // namespace tfmini::stablehlo
