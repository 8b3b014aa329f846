// The resizes that apply a filter to each axis in turn, and the gradients of resizes, which apply its transpose.
#include <variant>

#include "core/cast.h"
#include "core/threads.h"
#include "kernels/cpu/image/axis_filter.h"
#include "kernels/cpu/image/register.h"
#include "registry/ops/ids.h"

namespace tfmini {
namespace {

template <class T>
void AddScaled(const T* source, T weight, int64_t count, T* target) {
  for (int64_t i = 0; i < count; ++i) target[i] += source[i] * weight;
}

class SeparableResize : public Kernel {
 public:
  void Run(KernelContext& context) override {
    const ImageDims from = ImageDims::OfSource(context.input(0));
    const ImageDims to = from.Resized(context.input(1), "size");
    Tensor& output = context.Allocate(0, to.shape());
    if (output.size() == 0) return;
    BuildFilters(context, from, to);
    const Tensor images = CastTensor(context.input(0), DType::kFloat32, context.arena());
    Tensor scratch = context.Scratch(DType::kFloat32, {MaxThreads(), from.row_size()});
    const double cost = rows_.mean_taps() * from.row_size() / 2 + 2 * columns_.mean_taps() * to.row_size();
    ParallelFor(to.batch * to.height, cost, [&](int64_t begin, int64_t end) {
      float* blended = scratch.data<float>() + ThreadIndex() * from.row_size();
      for (int64_t row = begin; row < end; ++row) {
        const float* image = images.data<float>() + row / to.height * from.height * from.row_size();
        std::fill_n(blended, from.row_size(), 0.0F);
        for (const auto [source, weight] : rows_[row % to.height]) {
          AddScaled(image + source * from.row_size(), weight, from.row_size(), blended);
        }
        FilterRow(blended, to, output.data<float>() + row * to.row_size());
      }
    });
  }

 protected:
  virtual void BuildFilters(const KernelContext& context, const ImageDims& from, const ImageDims& to) = 0;

  AxisFilter rows_;
  AxisFilter columns_;

 private:
  void FilterRow(const float* row, const ImageDims& to, float* target) const {
    for (int64_t x = 0; x < to.width; ++x) {
      for (int64_t c = 0; c < to.channels; ++c) {
        float sum = 0;
        for (const auto [source, weight] : columns_[x]) sum += row[source * to.channels + c] * weight;
        *target++ = sum;
      }
    }
  }
};

template <TapRule kRule>
class Resize : public SeparableResize {
 public:
  explicit Resize(const NodeView& node) : mode_(node.attrs) {}

 private:
  void BuildFilters(const KernelContext& /*context*/, const ImageDims& from, const ImageDims& to) override {
    BuildFilter(kRule, {mode_, from.height, to.height}, rows_);
    BuildFilter(kRule, {mode_, from.width, to.width}, columns_);
  }

  ResizeMode mode_;
};

// From the scale and the translation, which are inputs 2 and 3.
void BuildSampling(const SamplingKernel& kernel, const KernelContext& context, const ImageDims& from,
                   const ImageDims& to, AxisFilter& rows, AxisFilter& columns) {
  if (context.input(2).shape() != Shape{2} || context.input(3).shape() != Shape{2}) {
    Fail("scale {} and translation {} must each have shape [2]", context.input(2).shape(), context.input(3).shape());
  }
  const auto* scale = context.input(2).data<float>();
  const auto* translation = context.input(3).data<float>();
  kernel.BuildFilter(from.height, to.height, scale[0], translation[0], rows);
  kernel.BuildFilter(from.width, to.width, scale[1], translation[1], columns);
}

class ScaleAndTranslate : public SeparableResize {
 public:
  explicit ScaleAndTranslate(const NodeView& node) : kernel_(node.attrs) {}

 private:
  void BuildFilters(const KernelContext& context, const ImageDims& from, const ImageDims& to) override {
    BuildSampling(kernel_, context, from, to, rows_, columns_);
  }

  SamplingKernel kernel_;
};

class ResizeGrad : public Kernel {
 public:
  explicit ResizeGrad(const NodeView& node)
      : rule_(node.op == op::kResizeBilinearGrad      ? AddLinearTaps
              : node.op == op::kResizeBicubicGrad     ? AddCubicTaps
              : node.op == op::kScaleAndTranslateGrad ? nullptr
                                                      : AddNearestTap),
        filters_(rule_ != nullptr ? Filters(ResizeMode(node.attrs)) : Filters(SamplingKernel(node.attrs))) {}

  void Run(KernelContext& context) override {
    const ImageDims resized = ImageDims::Of(context.input(0));
    const ImageDims original =
        rule_ == AddNearestTap ? resized.Resized(context.input(1), "size") : ImageDims::OfSource(context.input(1));
    if (original.batch != resized.batch || original.channels != resized.channels) {
      Fail("the gradient {} and the original images {} differ in batch or channels", resized.shape(), original.shape());
    }
    // Integers are summed as doubles, which hold them exactly.
    const DType dtype = context.output_type(0);
    const DType sum_type = dtype == DType::kFloat32 ? dtype : DType::kFloat64;
    Tensor sums = context.Scratch(sum_type, original.shape());
    ZeroElements(sums);
    if (context.input(0).size() != 0) {
      if (const auto* mode = std::get_if<ResizeMode>(&filters_)) {
        BuildFilter(rule_, {*mode, original.height, resized.height}, rows_);
        BuildFilter(rule_, {*mode, original.width, resized.width}, columns_);
      } else {
        BuildSampling(std::get<SamplingKernel>(filters_), context, original, resized, rows_, columns_);
      }
      const Tensor gradient = CastTensor(context.input(0), sum_type, context.arena());
      Dispatch(kFloatTypes, sum_type,
               [&]<class T>() { Spread(gradient.data<T>(), resized, original, sums.data<T>()); });
    }
    context.SetOutput(0, CastTensor(sums, dtype, context.arena()));
  }

 private:
  template <class T>
  void Spread(const T* gradient, const ImageDims& resized, const ImageDims& original, T* sums) const {
    for (int64_t row = 0; row < resized.batch * resized.height; ++row) {
      for (const AxisFilter::Tap& y : rows_[row % resized.height]) {
        T* target = sums + (row / resized.height * original.height + y.source) * original.row_size();
        for (int64_t column = 0; column < resized.width; ++column) {
          const T* pixel = gradient + row * resized.row_size() + column * resized.channels;
          for (const AxisFilter::Tap& x : columns_[column]) {
            AddScaled<T>(pixel, y.weight * x.weight, resized.channels, target + x.source * resized.channels);
          }
        }
      }
    }
  }

  using Filters = std::variant<ResizeMode, SamplingKernel>;

  TapRule rule_;
  Filters filters_;
  AxisFilter rows_;
  AxisFilter columns_;
};

}  // namespace

void RegisterFilteredResizeKernels(KernelTable& kernels) {
  constexpr KernelTraits kTraits{.types = kRealTypes + kHalfTypes};
  kernels.Add<Resize<AddCubicTaps>>("ResizeBicubic", kTraits);
  kernels.Add<Resize<AddAreaTaps>>("ResizeArea", kTraits);
  kernels.Add<ScaleAndTranslate>("ScaleAndTranslate", kTraits);
  for (const char* op : {"ResizeBicubicGrad", "ResizeBilinearGrad", "ScaleAndTranslateGrad"}) {
    kernels.Add<ResizeGrad>(op, {.types = kFloatTypes + kHalfTypes});
  }
  kernels.Add<ResizeGrad>("ResizeNearestNeighborGrad",
                          {.types = kFloatTypes + kHalfTypes + TypeList<int8_t, uint8_t, int32_t>()});
}

}  // namespace tfmini
