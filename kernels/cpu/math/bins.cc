// Sorting values into bins, and counting them.
#include <algorithm>
#include <cmath>

#include "core/cast.h"
#include "kernels/cpu/math/elementwise.h"
#include "kernels/cpu/math/register.h"
#include "kernels/cpu/math/scalar_ops.h"

namespace tfmini {
namespace {

constexpr auto kCountTypes = kFloatTypes + kIndexTypes;

// Counts each row of input 0 apart, or all of it together. Values beyond the last bin are ignored.
void CountBins(KernelContext& context, bool by_row, bool binary) {
  const Tensor values = CastTensor(context.input(0), DType::kInt64, context.arena());
  const Tensor& weights = context.input(2);
  RequireRank(context.input(1), 0, "size");
  const int64_t bins = IntAt(context.input(1), 0);
  if (bins < 0) Fail("size is {}, but must not be negative", bins);
  if (weights.size() != 0 && weights.shape() != values.shape()) {
    Fail("the weights have shape {}, but must be empty or have the values' shape {}", weights.shape(), values.shape());
  }
  Tensor& output = context.Allocate(0, by_row ? Shape{values.dim(0), bins} : Shape{bins});
  ZeroElements(output);
  const int64_t* x = values.data<int64_t>();
  Dispatch(kCountTypes, output.dtype(), [&]<class T>() {
    for (int64_t i = 0; i < values.size(); ++i) {
      if (x[i] < 0) Fail("the value {} is negative, so it has no bin", x[i]);
      if (x[i] >= bins) continue;
      T& count = output.data<T>()[(by_row ? i / values.dim(1) * bins : 0) + x[i]];
      count = binary ? T(1) : Plus()(count, weights.size() != 0 ? weights.data<T>()[i] : T(1));
    }
  });
}

void Bincount(KernelContext& context) { CountBins(context, false, false); }

class DenseBincount : public Kernel {
 public:
  explicit DenseBincount(const NodeView& node) : binary_(node.attrs.Bool("binary_output")) {}

  void Run(KernelContext& context) override {
    const Tensor& values = context.input(0);
    if (values.rank() > 2) Fail("the values have shape {}, but must have at most 2 dimensions", values.shape());
    CountBins(context, values.rank() == 2, binary_);
  }

 private:
  bool binary_;
};

// Unlike in Bucketize, a boundary belongs to the bucket below it, and the last bucket has no upper end.
void QuantileBuckets(KernelContext& context) {
  for (int i = 0; i < context.num_outputs(); ++i) {
    const Tensor& values = context.input(i);
    const Tensor& given = context.input(context.num_outputs() + i);
    RequireMinRank(values, 1, "a feature");
    if (values.size() != values.dim(0)) Fail("a feature has shape {}, but must have one value a row", values.shape());
    const std::span boundaries(given.data<float>(), std::max<int64_t>(given.size() - 1, 0));
    std::transform(values.data<float>(), values.data<float>() + values.size(),
                   context.Allocate(i, {values.size()}).data<int32_t>(), [&](float value) {
                     return static_cast<int32_t>(std::ranges::lower_bound(boundaries, value) - boundaries.begin());
                   });
  }
}

class Bucketize : public Kernel {
 public:
  explicit Bucketize(const NodeView& node) : boundaries_(node.attrs.Floats("boundaries")) {
    const auto drop = std::ranges::is_sorted_until(boundaries_);
    if (drop != boundaries_.end()) Fail("boundaries must be sorted, but {} follows {}", drop[0], drop[-1]);
  }

  void Run(KernelContext& context) override {
    const Tensor& x = context.input(0);
    int32_t* y = context.Allocate(0, x.shape()).data<int32_t>();
    Dispatch(kCountTypes, x.dtype(), [&]<class T>() {
      std::transform(x.data<T>(), x.data<T>() + x.size(), y, [this](T value) {
        return std::upper_bound(boundaries_.begin(), boundaries_.end(), value) - boundaries_.begin();
      });
    });
  }

 private:
  std::vector<float> boundaries_;
};

// Values outside the range count toward the first and the last bin.
void HistogramFixedWidth(KernelContext& context) {
  const Tensor& values = context.input(0);
  const Tensor& range = context.input(1);
  if (range.shape() != Shape{2}) Fail("value_range has shape {}, but must have shape [2]", range.shape());
  RequireRank(context.input(2), 0, "nbins");
  const int64_t bins = IntAt(context.input(2), 0);
  if (bins <= 0) Fail("nbins is {}, but must be positive", bins);
  Tensor counts(DType::kInt64, {bins});
  Dispatch(kCountTypes, values.dtype(), [&]<class T>() {
    const T low = range.data<T>()[0];
    const T high = range.data<T>()[1];
    if (!(low < high)) Fail("value_range is [{}, {}], but must rise", low, high);
    const auto count = static_cast<double>(bins);
    const double step = static_cast<double>(high) / count - static_cast<double>(low) / count;
    for (const T value : std::span(values.data<T>(), values.size())) {
      if (IsNan(value)) Fail("a value is NaN, so it has no bin");
      const double bin = (static_cast<double>(std::max(value, low)) - static_cast<double>(low)) / step;
      ++counts.data<int64_t>()[bin >= 0 && bin < count ? static_cast<int64_t>(bin) : bins - 1];
    }
  });
  context.SetOutput(0, CastTensor(counts, context.output_type(0), context.arena()));
}

}  // namespace

void RegisterBinKernels(KernelTable& kernels) {
  const KernelTraits traits = ElementwiseTraits(kCountTypes);
  kernels.Add("Bincount", Bincount, traits);
  kernels.Add<DenseBincount>("DenseBincount", traits);
  kernels.Add("BoostedTreesBucketize", QuantileBuckets);
  kernels.Add<Bucketize>("Bucketize", traits);
  kernels.Add("HistogramFixedWidth", HistogramFixedWidth, traits);
}

}  // namespace tfmini
