#include "core/types.h"

#include <array>

namespace tfmini {
namespace {

struct TypeRow {
  std::string_view name;
  std::string_view op_def_name;
  size_t size;
};

// Indexed by TensorFlow's type number. Types of size 0 can be named by an OpDef but not held.
constexpr auto kTypes = std::to_array<TypeRow>({
    {"invalid", "invalid", 0},
    {"float32", "float", 4},
    {"float64", "double", 8},
    {"int32", "int32", 4},
    {"uint8", "uint8", 1},
    {"int16", "int16", 2},
    {"int8", "int8", 1},
    {"string", "string", sizeof(std::string)},
    {"complex64", "complex64", 8},
    {"int64", "int64", 8},
    {"bool", "bool", 1},
    {"qint8", "qint8", 1},
    {"quint8", "quint8", 1},
    {"qint32", "qint32", 4},
    {"bfloat16", "bfloat16", 2},
    {"qint16", "qint16", 2},
    {"quint16", "quint16", 2},
    {"uint16", "uint16", 2},
    {"complex128", "complex128", 16},
    {"float16", "half", 2},
    {"resource", "resource", sizeof(Handle)},
    {"variant", "variant", sizeof(Handle)},
    {"uint32", "uint32", 4},
    {"uint64", "uint64", 8},
    {"float8_e5m2", "float8_e5m2", 1},
    {"float8_e4m3fn", "float8_e4m3fn", 1},
    {"float8_e4m3fnuz", "float8_e4m3fnuz", 0},
    {"float8_e4m3b11fnuz", "float8_e4m3b11fnuz", 0},
    {"float8_e5m2fnuz", "float8_e5m2fnuz", 0},
    {"int4", "int4", 0},
    {"uint4", "uint4", 0},
});

}  // namespace

std::string DTypeName(DType dtype) {
  const auto number = static_cast<size_t>(dtype);
  return number < kTypes.size() ? std::string(kTypes[number].name) : fmt::format("type {}", static_cast<int>(dtype));
}

size_t DTypeSize(DType dtype) {
  const auto number = static_cast<size_t>(dtype);
  return number < kTypes.size() ? kTypes[number].size : 0;
}

std::optional<DType> ParseDType(std::string_view name) {
  for (size_t number = 1; number < kTypes.size(); ++number) {
    if (kTypes[number].name == name || kTypes[number].op_def_name == name) return static_cast<DType>(number);
  }
  return std::nullopt;
}

}  // namespace tfmini
