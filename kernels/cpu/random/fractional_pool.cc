// Pooling over cells whose borders are drawn at random (Graham, 2014).
#include <algorithm>
#include <cmath>
#include <numeric>

#include "ir/op_info.h"
#include "kernels/cpu/math/scalar_ops.h"
#include "kernels/cpu/random/distributions.h"
#include "kernels/cpu/random/register.h"
#include "kernels/cpu/random/streams.h"

namespace tfmini {
namespace {

constexpr auto kPoolTypes = kFloatTypes + kIndexTypes;

class FractionalPool : public Kernel {
 public:
  explicit FractionalPool(const NodeView& node)
      : ratios_(node.attrs.Floats("pooling_ratio")),
        averages_(node.op->Has(kAverages)),
        pseudo_random_(node.attrs.Bool("pseudo_random")),
        overlap_(node.attrs.Bool("overlapping") ? 1 : 0),
        repeats_(node.attrs.Bool("deterministic")),
        start_(SeededStream(node.attrs)) {
    if (ratios_.size() != 4 || ratios_[0] != 1 || ratios_[3] != 1 || !(ratios_[1] >= 1 && ratios_[2] >= 1)) {
      Fail("attr 'pooling_ratio' is {}, but must be [1, at least 1, at least 1, 1]",
           node.attrs.Find("pooling_ratio")->ToString());
    }
    if (!repeats_ && (node.attrs.Int("seed") != 0 || node.attrs.Int("seed2") != 0)) {
      Fail("a seed is set, but attr 'deterministic' is false");
    }
  }

  void Run(KernelContext& context) override {
    const Tensor& x = context.input(0);
    RequireRank(x, 4, "the input");
    if (x.size() == 0) Fail("the input, of shape {}, is empty", x.shape());
    Philox stream = start_;
    const int64_t* rows = DrawBorders(context, 1, stream);
    const int64_t* columns = DrawBorders(context, 2, stream);
    if (!repeats_) start_ = stream;
    Tensor& y = context.Allocate(0, {x.dim(0), context.output(1).size() - 1, context.output(2).size() - 1, x.dim(3)});
    Dispatch(kPoolTypes, x.dtype(), [&]<class T>() { Pool<T>(x, rows, columns, y); });
  }

 private:
  // Sets the output that has the axis's number. Cells differ in size by one at most.
  const int64_t* DrawBorders(KernelContext& context, int axis, Philox& stream) const {
    const int64_t size = context.input(0).dim(axis);
    const auto cells = std::min(size, static_cast<int64_t>(static_cast<float>(size) / ratios_[axis]));
    if (cells == 0) Fail("the pooling ratio {} exceeds the size {} of axis {}", ratios_[axis], size, axis);
    auto* borders = context.Allocate(axis, {cells + 1}).data<int64_t>();
    const int64_t least = size / cells;
    borders[0] = 0;
    if (pseudo_random_) {
      const double step = static_cast<double>(size) / cells;
      const double shift =
          stream.NextDouble() * std::min((least + 2) / step - 1, (size + 1 - least) / step - cells + 1);
      for (int64_t i = 1; i < cells; ++i) borders[i] = static_cast<int64_t>(std::ceil(step * (i + shift))) - 1;
      borders[cells] = size;
      stream = stream.Skipped(0);
    } else {
      for (int64_t i = 0; i < cells; ++i) borders[i + 1] = least + (i < size % cells ? 1 : 0);
      Shuffle(std::exchange(stream, stream.Skipped(CeilDiv(cells, 4))), {borders + 1, borders + cells + 1});
      std::partial_sum(borders, borders + cells + 1, borders);
    }
    return borders;
  }

  template <class T>
  void Pool(const Tensor& x, const int64_t* rows, const int64_t* columns, Tensor& y) const {
    const int64_t depth = x.dim(3);
    for (int64_t cell = 0; cell < y.size() / depth; ++cell) {
      const int64_t column = cell % y.dim(2);
      const int64_t row = cell / y.dim(2) % y.dim(1);
      const T* image = x.data<T>() + cell / y.dim(2) / y.dim(1) * (x.size() / x.dim(0));
      T* result = y.data<T>() + cell * depth;
      T count = 0;
      for (int64_t i = rows[row]; i < std::min(rows[row + 1] + overlap_, x.dim(1)); ++i) {
        for (int64_t j = columns[column]; j < std::min(columns[column + 1] + overlap_, x.dim(2)); ++j, ++count) {
          const T* pixel = image + (i * x.dim(2) + j) * depth;
          for (int64_t c = 0; c < depth; ++c) {
            result[c] = count == 0 ? pixel[c] : averages_ ? Plus()(result[c], pixel[c]) : std::max(result[c], pixel[c]);
          }
        }
      }
      if (count == 0) Fail(ErrorCode::kInternal, "cell {} has no pixels", cell);
      for (int64_t c = 0; averages_ && c < depth; ++c) result[c] /= count;
    }
  }

  std::vector<float> ratios_;
  bool averages_;
  bool pseudo_random_;
  int64_t overlap_;
  bool repeats_;
  Philox start_;
};

}  // namespace

void RegisterFractionalPoolKernels(KernelTable& kernels) {
  kernels.Add<FractionalPool>("FractionalAvgPool", {.types = kPoolTypes});
  kernels.Add<FractionalPool>("FractionalMaxPool", {.types = kPoolTypes});
}

}  // namespace tfmini
