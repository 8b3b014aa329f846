// Running sums and products along an axis.
#include <algorithm>
#include <cmath>

#include "core/threads.h"
#include "kernels/cpu/math/elementwise.h"
#include "kernels/cpu/math/register.h"
#include "kernels/cpu/math/scalar_ops.h"

namespace tfmini {
namespace {

struct LogAddExp {
  template <class T>
  static constexpr T kIdentity = -std::numeric_limits<T>::infinity();
  template <class T>
  T operator()(T a, T b) const {
    const T larger = Larger()(a, b);
    return std::isinf(larger) ? larger : larger + std::log1p(std::exp(Smaller()(a, b) - larger));
  }
};

// One [length, inner] slab. `step` leads from a row to the next, and is negative in a reversed scan.
template <class Op, class T>
void ScanSlab(const void* input, void* output, int64_t length, int64_t inner, int64_t step, bool exclusive) {
  const auto* x = static_cast<const T*>(input);
  auto* y = static_cast<T*>(output);
  for (int64_t j = 0; j < inner; ++j) y[j] = exclusive ? Op::template kIdentity<T> : x[j];
  for (int64_t i = 1; i < length; ++i, y += step) {
    const T* next = x + (exclusive ? i - 1 : i) * step;
    if (inner == 1) {
      y[step] = Op()(*y, *next);
    } else {
      BinaryLoop<Op, T>(y, next, y + step, inner);
    }
  }
}

template <class Op, auto kTypes>
class Scan : public Kernel {
 public:
  explicit Scan(const NodeView& node) : exclusive_(node.attrs.Bool("exclusive")), reverse_(node.attrs.Bool("reverse")) {
    Dispatch(kTypes, node.input_types[0], [this]<class T>() { scan_ = ScanSlab<Op, T>; });
  }

  void Run(KernelContext& context) override {
    const Tensor& x = context.input(0);
    RequireRank(context.input(1), 0, "the axis");
    const int axis = NormalizeAxis(IntAt(context.input(1), 0), x.rank());
    Tensor& y = context.Allocate(0, x.shape());
    if (y.size() == 0) return;
    const int64_t length = x.dim(axis);
    const int64_t inner = DimProduct(x.shape(), axis + 1, x.rank());
    ParallelFor(x.size() / (length * inner), 2.0 * static_cast<double>(length * inner),
                [&](int64_t begin, int64_t end) {
                  for (int64_t slab = begin; slab < end; ++slab) {
                    const size_t offset = (slab * length + (reverse_ ? length - 1 : 0)) * inner * DTypeSize(x.dtype());
                    scan_(static_cast<const char*>(x.raw_data()) + offset, static_cast<char*>(y.raw_data()) + offset,
                          length, inner, reverse_ ? -inner : inner, exclusive_);
                  }
                });
  }

 private:
  bool exclusive_;
  bool reverse_;
  decltype(&ScanSlab<Op, float>) scan_ = nullptr;
};

}  // namespace

void RegisterScanKernels(KernelTable& kernels) {
  kernels.Add<Scan<Plus, kWideNumberTypes>>("Cumsum", ElementwiseTraits(kWideNumberTypes));
  kernels.Add<Scan<Times, kWideNumberTypes>>("Cumprod", ElementwiseTraits(kWideNumberTypes));
  kernels.Add<Scan<LogAddExp, kFloatTypes>>("CumulativeLogsumexp", ElementwiseTraits(kFloatTypes));
}

}  // namespace tfmini
