// Sets of element types, and dispatch from a DType to a C++ type.
#pragma once

#include <initializer_list>
#include <memory>
#include <optional>
#include <string_view>

#include "core/errors.h"
#include "tfmini/dtype.h"

namespace tfmini {

// What a resource or variant element refers to: a variable, a table, a TensorArray, a TensorList.
class Object {
 public:
  virtual ~Object() = default;
  // For messages, such as "a TensorArray".
  virtual std::string_view kind() const = 0;
  // An independent copy that holds no arena memory. A session starts from such copies of the model's resources, so
  // large contents should be shared until written.
  virtual std::shared_ptr<Object> Clone() const = 0;
};

// The element type of resource and variant tensors. It may be null.
using Handle = std::shared_ptr<Object>;

using Complex64 = std::complex<float>;
using Complex128 = std::complex<double>;

class TypeSet {
 public:
  constexpr TypeSet() = default;
  constexpr TypeSet(std::initializer_list<DType> types) {
    for (const DType type : types) bits_ |= Bit(type);
  }
  static constexpr TypeSet All() { return TypeSet(~uint64_t{0}, 0); }

  constexpr bool contains(DType type) const { return (bits_ & Bit(type)) != 0; }
  constexpr bool empty() const { return bits_ == 0; }
  constexpr TypeSet operator|(TypeSet other) const { return {bits_ | other.bits_, 0}; }
  constexpr TypeSet operator&(TypeSet other) const { return {bits_ & other.bits_, 0}; }
  constexpr bool operator==(const TypeSet&) const = default;

 private:
  constexpr TypeSet(uint64_t bits, int /*tag*/) : bits_(bits) {}
  static constexpr uint64_t Bit(DType type) {
    const auto number = static_cast<uint32_t>(type);
    return number < 64 ? uint64_t{1} << number : 0;
  }
  uint64_t bits_ = 0;
};

// C++ element types to dispatch over. Lists join with +, and convert to a TypeSet.
template <class... Ts>
struct TypeList {
  constexpr operator TypeSet() const { return {kDTypeOf<Ts>...}; }
  template <class... Us>
  constexpr TypeList<Ts..., Us...> operator+(TypeList<Us...> /*other*/) const {
    return {};
  }
};

inline constexpr TypeList<float, double> kFloatTypes;
inline constexpr TypeList<Complex64, Complex128> kComplexTypes;
inline constexpr TypeList<int32_t, int64_t> kIndexTypes;
inline constexpr TypeList<int8_t, int16_t, uint8_t, uint16_t> kNarrowIntTypes;
inline constexpr auto kWideIntTypes = kIndexTypes + TypeList<uint32_t, uint64_t>();
inline constexpr auto kIntTypes = kWideIntTypes + kNarrowIntTypes;
// These leave out the 16-bit floats, on which kernels do no arithmetic: see Widen in registry/dispatch/kernel_table.h.
inline constexpr auto kRealTypes = kFloatTypes + kIntTypes;
inline constexpr auto kNumberTypes = kRealTypes + kComplexTypes;
inline constexpr TypeList<Float16, BFloat16> kHalfTypes;
inline constexpr TypeSet kQuantizedTypes = {DType::kQInt8, DType::kQUInt8, DType::kQInt16, DType::kQUInt16,
                                            DType::kQInt32};

constexpr bool IsHalf(DType type) { return TypeSet(kHalfTypes).contains(type); }
constexpr bool IsFloat8(DType type) { return type == DType::kFloat8E5M2 || type == DType::kFloat8E4M3; }
constexpr bool IsFloat(DType type) { return TypeSet(kFloatTypes + kHalfTypes).contains(type); }
constexpr bool IsComplex(DType type) { return TypeSet(kComplexTypes).contains(type); }
constexpr bool IsInteger(DType type) { return TypeSet(kIntTypes).contains(type); }
constexpr bool IsHandle(DType type) { return type == DType::kResource || type == DType::kVariant; }
// Whether elements can be copied as bytes.
constexpr bool IsPlainData(DType type) { return type != DType::kString && !IsHandle(type); }

// Reads a type's name in an OpDef ("float", "half") or as DTypeName writes it.
std::optional<DType> ParseDType(std::string_view name);

// Calls body.operator()<T>() for the T of the list that stores `dtype`, and throws Error if there is none:
//   Dispatch(kRealTypes, x.dtype(), [&]<class T>() { Sum(x.data<T>()); });
template <class... Ts, class Body>
void Dispatch(TypeList<Ts...> /*types*/, DType dtype, Body&& body) {
  const DType stored = StorageType(dtype);
  const bool found = ((stored == kDTypeOf<Ts> && (body.template operator()<Ts>(), true)) || ...);
  if (!found) Fail(ErrorCode::kUnsupported, "type {} is not supported here", dtype);
}

}  // namespace tfmini
