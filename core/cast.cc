#include "core/cast.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/device.h"
#include "core/float8.h"
#include "core/float_mode.h"
#include "core/halves.h"
#include "core/tensors.h"

namespace tfmini {
namespace {

constexpr auto kCastTypes = kNumberTypes + TypeList<bool>();

template <class Int, class Float>
Int Truncate(Float value) {
  constexpr auto kLowest = static_cast<Float>(std::numeric_limits<Int>::min());
  return static_cast<Int>(value >= kLowest && value < -kLowest ? value : kLowest);
}

template <class To, class From>
To Convert(From value) {
  if constexpr (IsComplex(kDTypeOf<To>) && IsComplex(kDTypeOf<From>)) {
    return To(value);
  } else if constexpr (IsComplex(kDTypeOf<From>)) {
    return Convert<To>(value.real());
  } else if constexpr (IsComplex(kDTypeOf<To>)) {
    return To(static_cast<typename To::value_type>(value));
  } else if constexpr (!std::is_floating_point_v<From> || !IsInteger(kDTypeOf<To>)) {
    return static_cast<To>(value);
  } else if constexpr (std::is_same_v<To, uint64_t>) {
    return value >= From(0x1p63) && value < From(0x1p64) ? static_cast<To>(value) : Truncate<int64_t>(value);
  } else if constexpr (sizeof(To) == 8 || std::is_same_v<To, uint32_t>) {
    return static_cast<To>(Truncate<int64_t>(value));
  } else {
    return static_cast<To>(Truncate<int32_t>(value));
  }
}

template <class To, class From>
void ConvertAll(const void* source, void* target, int64_t count) {
  const auto* from = static_cast<const From*>(source);
  auto* to = static_cast<To*>(target);
  for (int64_t i = 0; i < count; ++i) to[i] = Convert<To>(from[i]);
}

// One of the two types is a 16-bit float, which converts through float32.
void CastThroughFloat(DType from, const char* source, DType to, char* target, int64_t count) {
  if (from == DType::kFloat32) return NarrowToHalves(reinterpret_cast<const float*>(source), to, target, count);
  if (to == DType::kFloat32) return WidenHalves(from, source, reinterpret_cast<float*>(target), count);
  constexpr int64_t kBlock = 512;
  float floats[kBlock];
  for (int64_t done = 0; done < count; done += kBlock) {
    const int64_t n = std::min(kBlock, count - done);
    CastElements(from, source + done * DTypeSize(from), DType::kFloat32, floats, n);
    CastElements(DType::kFloat32, floats, to, target + done * DTypeSize(to), n);
  }
}

void CastFloat8(DType from, const char* source, DType to, char* target, int64_t count) {
  for (int64_t i = 0; i < count; ++i, source += DTypeSize(from), target += DTypeSize(to)) {
    double value = IsFloat8(from) ? FromFloat8(from, *source) : 0;
    if (!IsFloat8(from)) CastElements(from, source, DType::kFloat64, &value, 1);
    if (IsFloat8(to)) {
      *target = static_cast<char>(ToFloat8(to, value));
    } else {
      CastElements(DType::kFloat64, &value, to, target, 1);
    }
  }
}

// Holds every value of every real type exactly where long double is wider than double.
struct ExactValue {
  long double real;
  long double imag;
};

ExactValue ExactAt(const Tensor& tensor, int64_t index) {
  if (IsHalf(tensor.dtype()) || IsFloat8(tensor.dtype())) return {RealAt(tensor, index), 0};
  ExactValue exact{};
  Dispatch(kCastTypes, tensor.dtype(), [&]<class T>() {
    const T value = tensor.data<T>()[index];
    if constexpr (IsComplex(kDTypeOf<T>)) {
      exact = {value.real(), value.imag()};
    } else {
      exact = {static_cast<long double>(value), 0};
    }
  });
  return exact;
}

}  // namespace

void CastElements(DType from, const void* source, DType to, void* target, int64_t count) {
  if (!IsPlainData(from) || !IsPlainData(to)) Fail(ErrorCode::kUnsupported, "cannot cast {} to {}", from, to);
  if (IsFloat8(from) || IsFloat8(to)) {
    return CastFloat8(from, static_cast<const char*>(source), to, static_cast<char*>(target), count);
  }
  if (IsHalf(from) || IsHalf(to)) {
    return CastThroughFloat(from, static_cast<const char*>(source), to, static_cast<char*>(target), count);
  }
  Dispatch(kCastTypes, from, [&]<class From>() {
    Dispatch(kCastTypes, to, [&]<class To>() { ConvertAll<To, From>(source, target, count); });
  });
}

Tensor CastTensor(const Tensor& tensor, DType dtype, Arena* arena) {
  if (tensor.dtype() == dtype) return tensor;
  Tensor result = AllocateTensor(dtype, tensor.shape(), arena);
  CastElements(tensor.dtype(), tensor.raw_data(), dtype, result.raw_data(), tensor.size());
  return result;
}

Tensor Tensor::As(DType dtype) const {
  if (dtype == dtype_) return *this;
  if (!has_value()) Fail("the tensor holds no value");
  if (!IsPlainData(dtype_) || !IsPlainData(dtype)) Fail("{} values cannot be converted to {}", dtype_, dtype);
  if (on_device()) return CopyToDevice(ToHost().As(dtype), *DeviceStorageOf(*this)->device);
  const ScopedFloatMode float_mode;
  Tensor result = CastTensor(*this, dtype);
  const bool rounds = IsFloat(dtype) || IsFloat8(dtype) || IsComplex(dtype);
  const bool always_fits = rounds && DTypeSize(dtype) >= 4 && (!IsComplex(dtype_) && DTypeSize(dtype_) <= 4);
  const auto kept = [rounds](long double before, long double after) {
    return rounds ? std::isfinite(before) == std::isfinite(after) : before == after;
  };
  for (int64_t i = 0; i < size_ && !always_fits; ++i) {
    const ExactValue before = ExactAt(*this, i);
    const ExactValue after = ExactAt(result, i);
    if (!kept(before.real, after.real) || !(IsComplex(dtype) ? kept(before.imag, after.imag) : before.imag == 0)) {
      Fail("the {} value {} (element {}) does not fit {}", dtype_, ElementToString(*this, i), i, dtype);
    }
  }
  return result;
}

}  // namespace tfmini
