#include "kernels/cpu/math/broadcast.h"

#include <algorithm>
#include <cstring>

#include "core/threads.h"

namespace tfmini {
namespace {

constexpr int64_t kBufferBytes = 2048;
// Rows shorter than this are joined, by spelling out the broadcast input in a buffer.
constexpr int64_t kShortRow = 64;
// Work below this many cycles does not ask for threads.
constexpr int64_t kSmallWork = 16384;

// What ParallelFor is told: the cheapest loops handle several elements in a cycle.
double CyclesPerElement(int cost) { return cost == 1 ? 0.4 : cost; }

template <size_t kSize>
void RepeatEachOfSize(const char* from, int64_t count, int64_t times, char* to) {
  for (int64_t i = 0; i < count; ++i) {
    char element[kSize];
    std::memcpy(element, from + i * kSize, kSize);
    for (int64_t j = 0; j < times; ++j, to += kSize) std::memcpy(to, element, kSize);
  }
}

// Writes each of `count` elements `times` times over.
void RepeatEach(const char* from, int64_t size, int64_t count, int64_t times, char* to) {
  switch (size) {
    case 1:
      return RepeatEachOfSize<1>(from, count, times, to);
    case 2:
      return RepeatEachOfSize<2>(from, count, times, to);
    case 4:
      return RepeatEachOfSize<4>(from, count, times, to);
    case 8:
      return RepeatEachOfSize<8>(from, count, times, to);
    default:
      return RepeatEachOfSize<16>(from, count, times, to);
  }
}

// One input, seen along the collapsed axes, innermost first.
struct Operand {
  const char* data;
  Shape strides;  // In bytes; 0 where it is broadcast.
};

// Serves consecutive short rows of an operand as one dense run.
class JoinedRows {
 public:
  JoinedRows(const Operand& operand, int64_t size, int64_t length)
      : size_(size), length_(length), scalars_(operand.strides[0] == 0), repeated_(operand.strides[1] == 0) {}

  const char* Get(const char* first, int64_t rows) {
    if (!scalars_ && !repeated_) return first;
    if (first == held_ && rows <= held_rows_) return buffer_;
    held_ = first;
    held_rows_ = rows;
    if (scalars_) {
      RepeatEach(first, size_, rows, length_, buffer_);
      return buffer_;
    }
    const int64_t bytes = rows * length_ * size_;
    std::memcpy(buffer_, first, length_ * size_);
    for (int64_t done = length_ * size_; done < bytes; done *= 2) {
      std::memcpy(buffer_ + done, buffer_, std::min(done, bytes - done));
    }
    return buffer_;
  }

 private:
  alignas(64) char buffer_[kBufferBytes];
  int64_t size_;
  int64_t length_;
  bool scalars_;
  bool repeated_;
  const char* held_ = nullptr;
  int64_t held_rows_ = 0;
};

// Runs one row of any length, in which one input may be a scalar.
struct RowRunner {
  void Run(const char* a, const char* b, char* y, int64_t n) const {
    if (!scalar_a && !scalar_b) return rows.vectors(a, b, y, n);
    if (const BinaryRow row = scalar_a ? rows.scalar_a : rows.scalar_b) return row(a, b, y, n);
    alignas(64) char buffer[kBufferBytes];
    const int64_t step = std::min(n, kBufferBytes / 16);
    RepeatEach(scalar_a ? a : b, in_size, 1, step, buffer);
    for (int64_t i = 0; i < n; i += step) {
      rows.vectors(scalar_a ? buffer : a + i * in_size, scalar_b ? buffer : b + i * in_size, y + i * out_size,
                   std::min(step, n - i));
    }
  }

  void RunOnThreads(const char* a, const char* b, char* y, int64_t n) const {
    if (n * rows.cost < kSmallWork) return Run(a, b, y, n);
    ParallelFor(n, CyclesPerElement(rows.cost), [&](int64_t begin, int64_t end) {
      Run(scalar_a ? a : a + begin * in_size, scalar_b ? b : b + begin * in_size, y + begin * out_size, end - begin);
    });
  }

  const BinaryRows& rows;
  int64_t in_size;
  int64_t out_size;
  bool scalar_a;
  bool scalar_b;
};

// A broadcast with axes of size 1 dropped and like neighbours merged. At least two axes remain.
class Broadcast {
 public:
  Broadcast(const BinaryRows& rows, const Tensor& a, const Tensor& b, Tensor& y)
      : a_{static_cast<const char*>(a.raw_data()), {}},
        b_{static_cast<const char*>(b.raw_data()), {}},
        y_(static_cast<char*>(y.raw_data())),
        runner_{rows, static_cast<int64_t>(DTypeSize(a.dtype())), static_cast<int64_t>(DTypeSize(y.dtype())), false,
                false} {
    int64_t a_stride = runner_.in_size;
    int64_t b_stride = runner_.in_size;
    for (int back = 1; back <= y.rank(); ++back) {
      const int64_t dim = y.dim(y.rank() - back);
      if (dim == 1) continue;
      const bool in_a = back <= a.rank() && a.dim(a.rank() - back) != 1;
      const bool in_b = back <= b.rank() && b.dim(b.rank() - back) != 1;
      const int last = dims_.rank() - 1;
      if (last >= 0 && in_a == (a_.strides[last] != 0) && in_b == (b_.strides[last] != 0)) {
        dims_[last] *= dim;
      } else {
        dims_.push_back(dim);
        a_.strides.push_back(in_a ? a_stride : 0);
        b_.strides.push_back(in_b ? b_stride : 0);
      }
      if (in_a) a_stride *= dim;
      if (in_b) b_stride *= dim;
    }
    runner_.scalar_a = a_.strides[0] == 0;
    runner_.scalar_b = b_.strides[0] == 0;
  }

  int64_t row_length() const { return dims_[0]; }

  void RunRows(int64_t begin, int64_t end) const {
    const int64_t n = dims_[0];
    const bool has_scalar_row = (runner_.scalar_a || runner_.scalar_b) && runner_.rows.scalar_a != nullptr;
    const bool join = n < (has_scalar_row ? kShortRow / 4 : kShortRow) && dims_[1] > 2;
    const int64_t step = join ? kBufferBytes / (n * runner_.in_size) : 1;
    JoinedRows joined_a(a_, runner_.in_size, n);
    JoinedRows joined_b(b_, runner_.in_size, n);
    for (int64_t row = begin; row < end;) {
      const char* a = a_.data;
      const char* b = b_.data;
      int64_t rest = row;
      for (int axis = 1; rest != 0; rest /= dims_[axis++]) {
        a += rest % dims_[axis] * a_.strides[axis];
        b += rest % dims_[axis] * b_.strides[axis];
      }
      for (const int64_t stop = std::min(end, (row / dims_[1] + 1) * dims_[1]); row < stop;) {
        const int64_t count = std::min(step, stop - row);
        char* y = y_ + row * n * runner_.out_size;
        if (join) {
          runner_.rows.vectors(joined_a.Get(a, count), joined_b.Get(b, count), y, count * n);
        } else {
          runner_.Run(a, b, y, n);
        }
        a += count * a_.strides[1];
        b += count * b_.strides[1];
        row += count;
      }
    }
  }

 private:
  Shape dims_;
  Operand a_;
  Operand b_;
  char* y_;
  RowRunner runner_;
};

}  // namespace

void ApplyUnary(UnaryRow row, int cost, const Tensor& x, Tensor& y) {
  if (x.size() * cost < kSmallWork) return row(x.raw_data(), y.raw_data(), x.size());
  ParallelFor(x.size(), CyclesPerElement(cost), [&](int64_t begin, int64_t end) {
    row(static_cast<const char*>(x.raw_data()) + begin * DTypeSize(x.dtype()),
        static_cast<char*>(y.raw_data()) + begin * DTypeSize(y.dtype()), end - begin);
  });
}

void ApplyBinary(const BinaryRows& rows, const Tensor& a, const Tensor& b, Tensor& y) {
  const int64_t n = y.size();
  if (n == 0) return;
  const bool whole_a = a.size() == n;
  const bool whole_b = b.size() == n;
  if (whole_a && whole_b && n * rows.cost < kSmallWork)
    return rows.vectors(a.raw_data(), b.raw_data(), y.raw_data(), n);
  if ((whole_a || a.size() == 1) && (whole_b || b.size() == 1)) {
    const RowRunner runner{rows, static_cast<int64_t>(DTypeSize(a.dtype())), static_cast<int64_t>(DTypeSize(y.dtype())),
                           !whole_a, !whole_b};
    return runner.RunOnThreads(static_cast<const char*>(a.raw_data()), static_cast<const char*>(b.raw_data()),
                               static_cast<char*>(y.raw_data()), n);
  }
  const Broadcast broadcast(rows, a, b, y);
  const int64_t length = broadcast.row_length();
  ParallelFor(n / length, static_cast<double>(length) * CyclesPerElement(rows.cost),
              [&](int64_t begin, int64_t end) { broadcast.RunRows(begin, end); });
}

}  // namespace tfmini
