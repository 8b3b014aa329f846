#include "kernels/cpu/tuned/depthwise_rows.h"

#include "core/shapes.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/tuned/depthwise_rows.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/cpu/tuned/registers-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tfmini::HWY_NAMESPACE {
namespace {

using tuned::DepthwiseKernel;
using tuned::DepthwiseTask;

// Loads each input once, for all the outputs that it has a part in.
template <int kTaps, int kStride, int kBlock>
HWY_INLINE void AddLine(const float* const* pixels, int64_t c, const float* filter, int64_t filter_stride,
                        Floats* sums) {
  Floats taps[kTaps];
  TFMINI_UNROLLED for (int j = 0; j < kTaps; ++j) taps[j] = LoadAll(filter + j * filter_stride);
  TFMINI_UNROLLED for (int at = 0; at < (kBlock - 1) * kStride + kTaps; ++at) {
    const Floats value = LoadAll(pixels[at] + c);
    TFMINI_UNROLLED for (int j = 0; j < kTaps; ++j) {
      const int start = at - j;
      if (start >= 0 && start % kStride == 0 && start / kStride < kBlock)
        AddProduct(sums[start / kStride], value, taps[j]);
    }
  }
}

template <int kTaps, int kStride, int kBlock>
void Row(const DepthwiseTask& shared) {
  const DepthwiseTask task = shared;
  const Floats low = LowerBound(task.activation);
  const Floats high = UpperBound(task.activation);
  for (int64_t x = 0; x < task.width; x += kBlock) {
    const int64_t kept = task.width - x;
    // The last vector of channels may overlap the one before.
    for (int64_t next = 0; next < task.channels; next += kMaxLanes) {
      const int64_t c = HWY_MIN(next, task.channels - kMaxLanes);
      const Floats bias = task.bias != nullptr ? LoadAll(task.bias + c) : Splat(0);
      Floats sums[kBlock];
      TFMINI_UNROLLED for (int i = 0; i < kBlock; ++i) sums[i] = Splat(0);
      const float* const* pixels = task.pixels + x * kStride;
      const float* filter = task.filter + c;
      for (int64_t line = task.lines; line > 0;
           --line, pixels += task.line_length, filter += kTaps * task.filter_stride) {
        AddLine<kTaps, kStride, kBlock>(pixels, c, filter, task.filter_stride, sums);
      }
      float* to = task.output + x * task.output_stride + c;
      TFMINI_UNROLLED for (int i = 0; i < kBlock; ++i, to += task.output_stride) {
        if (i >= kept) break;
        StoreAll(Clamped(hn::Add(sums[i], bias), low, high), to);
      }
    }
  }
}

template <int kTaps, int kStride>
DepthwiseKernel LeastWasteful(int64_t width) {
  constexpr DepthwiseKernel kKernels[] = {{Row<kTaps, kStride, 8>, kTaps, kStride, 8},
                                          {Row<kTaps, kStride, 7>, kTaps, kStride, 7},
                                          {Row<kTaps, kStride, 5>, kTaps, kStride, 5}};
  const auto cost = [width](const DepthwiseKernel& kernel) {
    return CeilDiv(width, kernel.block) * (kernel.block + 2);
  };
  DepthwiseKernel best = kKernels[0];
  for (const DepthwiseKernel& kernel : kKernels) best = cost(kernel) < cost(best) ? kernel : best;
  return best;
}

}  // namespace

DepthwiseKernel ChooseDepthwiseKernel(int64_t taps, int64_t stride, int64_t width) {
  if (taps == 3 && stride <= 2) return stride == 1 ? LeastWasteful<3, 1>(width) : LeastWasteful<3, 2>(width);
  if (taps == 5 && stride <= 2) return stride == 1 ? LeastWasteful<5, 1>(width) : LeastWasteful<5, 2>(width);
  if (taps == 7 && stride == 1) return {Row<7, 1, 7>, 7, 1, 7};
  return {Row<1, 1, 8>, 1, 1, 8};
}

}  // namespace tfmini::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tfmini {

HWY_EXPORT(ChooseDepthwiseKernel);

tuned::DepthwiseKernel tuned::DepthwiseKernelFor(int64_t taps, int64_t stride, int64_t width) {
  return HWY_DYNAMIC_DISPATCH(ChooseDepthwiseKernel)(taps, stride, width);
}

}  // namespace tfmini
#endif
