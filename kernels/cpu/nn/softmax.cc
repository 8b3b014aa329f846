// Softmax over the last axis, its logarithm, and the cross entropies that are built on it.
#include <algorithm>
#include <cmath>

#include "core/threads.h"
#include "kernels/cpu/array/cell_copy.h"
#include "kernels/cpu/math/rows.h"
#include "kernels/cpu/math/vector_math.h"
#include "kernels/cpu/nn/register.h"

namespace tfmini {
namespace {

// Arithmetic on one row. Short rows do not repay a call into the SIMD code.
template <class T>
struct RowMath {
  static constexpr bool kHasSimd = std::is_same_v<T, float>;
  static constexpr int64_t kShort = 12;

  static T Max(const T* x, int64_t n) {
    if constexpr (kHasSimd) {
      if (n > kShort) return VectorMax(x, n);
    }
    T greatest = x[0];
    for (int64_t i = 1; i < n; ++i) greatest = std::max(greatest, x[i]);
    return greatest;
  }

  static T Sum(const T* x, int64_t n) {
    if constexpr (kHasSimd) {
      if (n > kShort) return VectorSum(x, n);
    }
    T sum = 0;
    for (int64_t i = 0; i < n; ++i) sum += x[i];
    return sum;
  }

  static void Subtract(const T* x, T value, T* y, int64_t n) {
    if constexpr (kHasSimd) {
      if (n > kShort) return VectorAddScalar(x, -value, y, n);
    }
    for (int64_t i = 0; i < n; ++i) y[i] = x[i] - value;
  }

  static void Scale(T* x, T factor, int64_t n) {
    if constexpr (kHasSimd) {
      if (n > kShort) return VectorMulScalar(x, factor, x, n);
    }
    for (int64_t i = 0; i < n; ++i) x[i] *= factor;
  }

  static void Exp(const T* x, T* y, int64_t n) {
    if constexpr (kHasSimd) return VectorExp(x, y, n);
    for (int64_t i = 0; i < n; ++i) y[i] = std::exp(x[i]);
  }
};

// Writes the softmax of each row to `probabilities`, and its logarithm to `logarithms` unless that is null.
// Either may be the memory of `logits`.
template <class T>
void SoftmaxRows(const T* logits, int64_t rows, int64_t classes, T* probabilities, T* logarithms) {
  using Math = RowMath<T>;
  // The exponential runs over a block of rows at once, which fills the vectors however short the rows are.
  const int64_t block = std::max<int64_t>(2048 / classes, 1) * classes;
  const int64_t size = rows * classes;
  T* shifted = logarithms != nullptr ? logarithms : probabilities;
  ParallelFor(CeilDiv(size, block), 4.0 * block, [&](int64_t first_block, int64_t end_block) {
    for (int64_t begin = first_block * block; begin < end_block * block; begin += block) {
      const int64_t end = std::min(begin + block, size);
      for (int64_t at = begin; at < end; at += classes) {
        Math::Subtract(logits + at, Math::Max(logits + at, classes), shifted + at, classes);
      }
      Math::Exp(shifted + begin, probabilities + begin, end - begin);
      for (int64_t at = begin; at < end; at += classes) {
        const T sum = Math::Sum(probabilities + at, classes);
        Math::Scale(probabilities + at, 1 / sum, classes);
        if (logarithms != nullptr) Math::Subtract(shifted + at, std::log(sum), logarithms + at, classes);
      }
    }
  });
}

constexpr int64_t kFewClasses = 32;
constexpr int64_t kManyRows = 32;

// For many rows of few classes, as detectors and segmenters have. A block of rows is transposed, so that each lane
// serves one row.
void SoftmaxAcrossRows(const float* logits, int64_t rows, int64_t classes, float* probabilities) {
  constexpr int64_t kBlockRows = 128;
  constexpr int64_t kBytes = sizeof(float);
  const auto apply = [classes](SimdOperator op, float* block, const float* operand, int64_t count) {
    const BinaryRow row = SimdRows(op).vectors;
    for (int64_t c = 0; c < classes; ++c) row(block + c * count, operand, block + c * count, count);
  };
  ParallelFor(CeilDiv(rows, kBlockRows), 4.0 * kBlockRows * classes, [&](int64_t begin, int64_t end) {
    alignas(64) float block[kFewClasses * kBlockRows];
    alignas(64) float totals[kBlockRows];
    for (int64_t first = begin * kBlockRows; first < end * kBlockRows; first += kBlockRows) {
      const int64_t count = std::min(kBlockRows, rows - first);
      CopyPlane({DType::kFloat32, kBytes}, reinterpret_cast<const char*>(logits + first * classes),
                reinterpret_cast<char*>(block), {classes, kBytes, count * kBytes}, {count, classes * kBytes, kBytes});
      SimdReduction(SimdOperator::kMax).columns(block, totals, classes, count, count);
      apply(SimdOperator::kSub, block, totals, count);
      VectorExp(block, block, classes * count);
      SimdReduction(SimdOperator::kAdd).columns(block, totals, classes, count, count);
      apply(SimdOperator::kDiv, block, totals, count);
      CopyPlane({DType::kFloat32, kBytes}, reinterpret_cast<const char*>(block),
                reinterpret_cast<char*>(probabilities + first * classes), {count, kBytes, classes * kBytes},
                {classes, count * kBytes, kBytes});
    }
  });
}

void ComputeSoftmax(const Tensor& logits, Tensor& probabilities, Tensor* logarithms) {
  if (logits.size() == 0) return;
  const int64_t classes = logits.dim(logits.rank() - 1);
  const int64_t rows = logits.size() / classes;
  if (logits.dtype() == DType::kFloat32 && logarithms == nullptr && classes <= kFewClasses && rows >= kManyRows) {
    return SoftmaxAcrossRows(logits.data<float>(), rows, classes, probabilities.data<float>());
  }
  Dispatch(kFloatTypes, logits.dtype(), [&]<class T>() {
    SoftmaxRows(logits.data<T>(), rows, classes, probabilities.data<T>(),
                logarithms != nullptr ? logarithms->data<T>() : nullptr);
  });
}

void Softmax(KernelContext& context) {
  const Tensor& logits = context.input(0);
  RequireMinRank(logits, 1, "logits");
  ComputeSoftmax(logits, context.AllocateOrReuse(0, logits.shape(), {0}), nullptr);
}

void LogSoftmax(KernelContext& context) {
  const Tensor& logits = context.input(0);
  RequireMinRank(logits, 1, "logits");
  Tensor probabilities = context.Scratch(logits.dtype(), logits.shape());
  ComputeSoftmax(logits, probabilities, &context.AllocateOrReuse(0, logits.shape(), {0}));
}

// The tensor, broadcast to the matrix `shape`.
Tensor AsMatrix(const KernelContext& context, const Tensor& tensor, const Shape& shape) {
  if (tensor.shape() == shape) return tensor;
  Tensor matrix = context.Scratch(tensor.dtype(), shape);
  const int64_t columns = tensor.rank() == 0 ? 1 : tensor.dim(tensor.rank() - 1);
  for (int64_t at = 0, row = 0; at < matrix.size(); at += shape[1], ++row) {
    const int64_t source = tensor.size() == columns ? 0 : row * columns;
    if (columns == shape[1]) {
      CopyElements(tensor, source, matrix, at, columns);
    } else {
      FillElements(tensor, source, matrix, at, shape[1]);
    }
  }
  return matrix;
}

void CrossEntropy(KernelContext& context) {
  const Shape shape = BroadcastShapes(context.input(0).shape(), context.input(1).shape());
  if (shape.rank() != 2) {
    Fail("features {} and labels {} must broadcast to a matrix", context.input(0).shape(), context.input(1).shape());
  }
  const Tensor labels = AsMatrix(context, context.input(1), shape);
  Tensor& loss = context.Allocate(0, {shape[0]});
  Tensor& gradient = context.Allocate(1, shape);
  Tensor logarithms = context.Scratch(loss.dtype(), shape);
  ComputeSoftmax(AsMatrix(context, context.input(0), shape), gradient, &logarithms);
  Dispatch(kFloatTypes, loss.dtype(), [&]<class T>() {
    const T* label = labels.data<T>();
    const T* logarithm = logarithms.data<T>();
    T* slope = gradient.data<T>();
    for (int64_t row = 0; row < shape[0]; ++row) {
      double sum = 0;
      for (int64_t i = row * shape[1]; i < (row + 1) * shape[1]; ++i) {
        sum -= label[i] * logarithm[i];
        slope[i] -= label[i];
      }
      loss.data<T>()[row] = static_cast<T>(sum);
    }
  });
}

void SparseCrossEntropy(KernelContext& context) {
  const Tensor& logits = context.input(0);
  const Tensor& labels = context.input(1);
  RequireRank(logits, 2, "features");
  const int64_t classes = logits.dim(1);
  if (labels.shape() != Shape{logits.dim(0)}) {
    Fail("labels has shape {}, but needs one element for each row of features {}", labels.shape(), logits.shape());
  }
  if (classes == 0) Fail("features {} has no classes", logits.shape());
  Tensor& loss = context.Allocate(0, labels.shape());
  Tensor& gradient = context.Allocate(1, logits.shape());
  Tensor logarithms = context.Scratch(logits.dtype(), logits.shape());
  ComputeSoftmax(logits, gradient, &logarithms);
  Dispatch(kFloatTypes, loss.dtype(), [&]<class T>() {
    for (int64_t row = 0; row < labels.size(); ++row) {
      const int64_t label = IntAt(labels, row);
      if (label < 0 || label >= classes) Fail("labels[{}] is {}, which is not in [0, {})", row, label, classes);
      loss.data<T>()[row] = -logarithms.data<T>()[row * classes + label];
      gradient.data<T>()[row * classes + label] -= 1;
    }
  });
}

}  // namespace

void RegisterSoftmaxKernels(KernelTable& kernels) {
  constexpr KernelTraits kTraits{.types = kFloatTypes, .widen = Widen::kHalf};
  kernels.Add("Softmax", Softmax, kTraits);
  kernels.Add("LogSoftmax", LogSoftmax, kTraits);
  kernels.Add("SoftmaxCrossEntropyWithLogits", CrossEntropy, kTraits);
  kernels.Add("SparseSoftmaxCrossEntropyWithLogits", SparseCrossEntropy, kTraits);
}

}  // namespace tfmini
