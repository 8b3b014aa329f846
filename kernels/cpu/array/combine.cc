#include "kernels/cpu/array/combine.h"

#include <algorithm>

#include "core/cast.h"
#include "core/threads.h"
#include "kernels/cpu/array/cell_copy.h"

namespace tfmini {
namespace {

using Loop = void (*)(const void*, void*, int64_t);

template <Combine kHow, class T>
T Combined(const T& old, const T& update) {
  if constexpr (kHow == Combine::kMin) {
    return update < old ? update : old;
  } else if constexpr (kHow == Combine::kMax) {
    return old < update ? update : old;
  } else if constexpr (kHow == Combine::kAdd) {
    return old + update;
  } else if constexpr (kHow == Combine::kSub) {
    return old - update;
  } else if constexpr (kHow == Combine::kMul && std::is_integral_v<T>) {
    return uint64_t{old} * update;
  } else if constexpr (kHow == Combine::kMul) {
    return old * update;
  } else if constexpr (std::is_integral_v<T> && std::is_signed_v<T>) {
    return update == -1 ? static_cast<T>(0 - static_cast<uint64_t>(old)) : old / update;
  } else {
    return old / update;
  }
}

template <Combine kHow, class T>
void CombineRun(const void* source, void* target, int64_t count) {
  const T* __restrict update = static_cast<const T*>(source);
  T* __restrict value = static_cast<T*>(target);
  for (int64_t i = 0; i < count; ++i) value[i] = Combined<kHow>(value[i], update[i]);
}

template <class T>
Loop LoopFor(Combine how) {
  // Signed integers share the loops of unsigned ones where those give the same bits, since those wrap.
  using Wrapping =
      typename std::conditional_t<std::is_integral_v<T>, std::make_unsigned<T>, std::type_identity<T>>::type;
  if constexpr (!IsComplex(kDTypeOf<T>)) {
    if (how == Combine::kMin) return CombineRun<Combine::kMin, T>;
    if (how == Combine::kMax) return CombineRun<Combine::kMax, T>;
  }
  if (how == Combine::kAdd) return CombineRun<Combine::kAdd, Wrapping>;
  if (how == Combine::kSub) return CombineRun<Combine::kSub, Wrapping>;
  return how == Combine::kMul ? CombineRun<Combine::kMul, Wrapping> : CombineRun<Combine::kDiv, T>;
}

Loop ChooseLoop(Combine how, DType dtype) {
  if (dtype == DType::kString) return CombineRun<Combine::kAdd, std::string>;
  if (dtype == DType::kBool && how == Combine::kSub) return CombineRun<Combine::kSub, bool>;
  if (dtype == DType::kBool) return LoopFor<uint8_t>(how == Combine::kAdd ? Combine::kMax : how);
  Loop loop = nullptr;
  Dispatch(kNumberTypes, IsHalf(dtype) ? DType::kFloat32 : dtype, [&]<class T>() { loop = LoopFor<T>(how); });
  return loop;
}

}  // namespace

std::string_view CombineName(Combine how) {
  constexpr std::string_view kNames[] = {"Update", "Add", "Sub", "Mul", "Div", "Min", "Max"};
  return kNames[static_cast<size_t>(how)];
}

TypeSet CombinableTypes(Combine how) {
  if (how == Combine::kUpdate) return TypeSet::All();
  if (how == Combine::kMin || how == Combine::kMax) return kRealTypes + kHalfTypes + TypeList<bool>();
  if (how == Combine::kAdd) return kNumberTypes + kHalfTypes + TypeList<bool, std::string>();
  if (how == Combine::kSub) return kNumberTypes + kHalfTypes + TypeList<bool>();
  return kNumberTypes + kHalfTypes;
}

Combiner::Combiner(Combine how, const Tensor& source, Tensor& target)
    : source_(source), target_(target), element_bytes_(ElementBytes(target)) {
  const DType dtype = target.dtype();
  if (source.dtype() != dtype) Fail("expected updates of type {}, found {}", dtype, source.dtype());
  if (how == Combine::kUpdate) return;
  if (!CombinableTypes(how).contains(dtype)) {
    Fail(ErrorCode::kUnsupported, "type {} does not support the update '{}'", dtype, CombineName(how));
  }
  if (how == Combine::kDiv && IsInteger(dtype)) {
    for (int64_t i = 0; i < source.size(); ++i) {
      if (IntAt(source, i) == 0) Fail("integer division by zero: update {} is 0", i);
    }
  }
  loop_ = ChooseLoop(how, dtype);
}

void Combiner::operator()(int64_t source_offset, int64_t target_offset, int64_t count) const {
  const char* source = BytesOf(source_) + source_offset * element_bytes_;
  char* target = BytesOf(target_) + target_offset * element_bytes_;
  if (loop_ == nullptr && !IsPlainData(target_.dtype())) {
    return CopyElements(source_, source_offset, target_, target_offset, count);
  }
  if (loop_ == nullptr) return AnyCell{target_.dtype(), count * element_bytes_}(source, target);
  if (IsHalf(target_.dtype())) return CombineHalves(source, target, count);
  loop_(source, target, count);
}

void Combiner::CombineHalves(const char* source, char* target, int64_t count) const {
  constexpr int64_t kChunk = 256;
  float updates[kChunk];
  float values[kChunk];
  for (int64_t done = 0; done < count; done += kChunk) {
    const int64_t step = std::min(kChunk, count - done);
    CastElements(target_.dtype(), source + done * element_bytes_, DType::kFloat32, updates, step);
    CastElements(target_.dtype(), target + done * element_bytes_, DType::kFloat32, values, step);
    loop_(updates, values, step);
    CastElements(DType::kFloat32, values, target_.dtype(), target + done * element_bytes_, step);
  }
}

void CombineInto(Combine how, const Tensor& source, Tensor& target) {
  if (source.shape() != target.shape()) {
    Fail("a value of shape {} cannot be combined with one of shape {}", source.shape(), target.shape());
  }
  const Combiner combine(how, source, target);
  ParallelFor(target.size(), 0.5, [&](int64_t begin, int64_t end) { combine(begin, begin, end - begin); });
}

}  // namespace tfmini
