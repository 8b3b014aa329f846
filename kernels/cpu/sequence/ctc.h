// What the ops of connectionist temporal classification share.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/tensors.h"

namespace tfmini {

template <class T>
inline constexpr T kLogZero = -std::numeric_limits<T>::infinity();

// log(exp(a) + exp(b))
template <class T>
T LogAdd(T a, T b) {
  if (a == kLogZero<T>) return b;
  if (b == kLogZero<T>) return a;
  return a > b ? a + std::log1p(std::exp(b - a)) : b + std::log1p(std::exp(a - b));
}

// What turns logits into log probabilities when it is subtracted from them.
template <class T>
T LogNormalizer(const T* logits, int64_t classes) {
  const T largest = *std::max_element(logits, logits + classes);
  T sum = 0;
  for (int64_t i = 0; i < classes; ++i) sum += std::exp(logits[i] - largest);
  return largest + std::log(sum);
}

// The sizes of logits [steps, batch, classes], with a length for each sequence.
struct CtcBatch {
  // Throws Error if they do not fit together. A negative length passes.
  CtcBatch(const Tensor& logits, const Tensor& sequence_length) : lengths(sequence_length.data<int32_t>()) {
    RequireRank(logits, 3, "inputs");
    size = logits.dim(1);
    classes = logits.dim(2);
    if (logits.dim(0) == 0 || classes == 0 || classes > INT32_MAX) {
      Fail("inputs has shape {}, but needs a step or more, and from 1 to {} classes", logits.shape(), INT32_MAX);
    }
    if (sequence_length.shape() != Shape{size}) {
      Fail("sequence_length has shape {}, but the batch has {} sequences", sequence_length.shape(), size);
    }
    for (int64_t item = 0; item < size; ++item) {
      if (lengths[item] <= logits.dim(0)) continue;
      Fail("sequence_length[{}] is {}, but inputs has {} steps", item, lengths[item], logits.dim(0));
    }
  }

  int64_t Offset(int64_t step, int64_t item) const { return (step * size + item) * classes; }

  const int32_t* lengths;
  int64_t size;
  int64_t classes;
};

}  // namespace tfmini
