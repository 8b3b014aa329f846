// Bilinear sampling at given points (x, y), in images that are zero all round.
#include <cmath>

#include "core/threads.h"
#include "kernels/cpu/image/register.h"
#include "registry/ops/image_spec.h"

namespace tfmini {
namespace {

struct Sampling {
  explicit Sampling(const KernelContext& context)
      : images(ImageDims::Of(context.input(0))), shape(context.input(1).shape()) {
    const int last = shape.rank() - 1;
    if (last < 1 || shape[0] != images.batch || shape[last] != 2)
      Fail("warp has shape {}, but must have [{},...,2]", shape, images.batch);
    points = SubShape(shape, 1, last).num_elements();
    shape[last] = images.channels;
  }

  // Calls visit(pixel's first element, its weight, and that weight's slopes by x and y) for the pixels around a point.
  template <class T, class Visit>
  void ForEachCorner(const T* warp, int64_t point, const Visit& visit) const {
    const T x = warp[2 * point];
    const T y = warp[2 * point + 1];
    if (!(x > -1 && y > -1 && x < static_cast<T>(images.width) && y < static_cast<T>(images.height))) return;
    for (const int corner : {0, 1, 2, 3}) {
      const int64_t column = static_cast<int64_t>(std::floor(x)) + corner % 2;
      const int64_t row = static_cast<int64_t>(std::floor(y)) + corner / 2;
      if (column < 0 || row < 0 || column >= images.width || row >= images.height) continue;
      const T across = 1 - std::abs(x - static_cast<T>(column));
      const T down = 1 - std::abs(y - static_cast<T>(row));
      visit((point / points * images.height + row) * images.row_size() + column * images.channels, across * down,
            corner % 2 == 1 ? down : -down, corner / 2 == 1 ? across : -across);
    }
  }

  ImageDims images;
  Shape shape;     // Of the samples.
  int64_t points;  // In each image.
};

void Resampler(KernelContext& context) {
  const Sampling sampling(context);
  const int64_t channels = sampling.images.channels;
  Tensor& output = context.Allocate(0, sampling.shape);
  ZeroElements(output);
  if (output.size() == 0) return;
  Dispatch(kFloatTypes, output.dtype(), [&]<class T>() {
    const T* data = context.input(0).data<T>();
    ParallelFor(output.size() / channels, 40.0 + channels, [&](int64_t begin, int64_t end) {
      for (int64_t point = begin; point < end; ++point) {
        T* target = output.data<T>() + point * channels;
        sampling.ForEachCorner(context.input(1).data<T>(), point, [&](int64_t at, T weight, T /*by_x*/, T /*by_y*/) {
          for (int64_t c = 0; c < channels; ++c) target[c] += weight * data[at + c];
        });
      }
    });
  });
}

void ResamplerGrad(KernelContext& context) {
  const Sampling sampling(context);
  const int64_t channels = sampling.images.channels;
  if (context.input(2).shape() != sampling.shape)
    Fail("grad_output has shape {}, but must have {}", context.input(2).shape(), sampling.shape);
  for (const int i : {0, 1}) ZeroElements(context.Allocate(i, context.input(i).shape()));
  if (context.input(2).size() == 0) return;
  Dispatch(kFloatTypes, context.output_type(0), [&]<class T>() {
    const T* data = context.input(0).data<T>();
    T* data_grad = context.output(0).data<T>();
    T* warp_grad = context.output(1).data<T>();
    ParallelFor(sampling.images.batch, sampling.points * (40.0 + 8 * channels), [&](int64_t begin, int64_t end) {
      for (int64_t point = begin * sampling.points; point < end * sampling.points; ++point) {
        const T* gradient = context.input(2).data<T>() + point * channels;
        sampling.ForEachCorner(context.input(1).data<T>(), point, [&](int64_t at, T weight, T by_x, T by_y) {
          for (int64_t c = 0; c < channels; ++c) {
            data_grad[at + c] += weight * gradient[c];
            warp_grad[2 * point] += by_x * data[at + c] * gradient[c];
            warp_grad[2 * point + 1] += by_y * data[at + c] * gradient[c];
          }
        });
      }
    });
  });
}

}  // namespace

void RegisterResamplerKernels(KernelTable& kernels) {
  kernels.Add("Resampler", Resampler, {.types = kFloatTypes, .widen = Widen::kHalf});
  kernels.Add("ResamplerGrad", ResamplerGrad, {.types = kFloatTypes, .widen = Widen::kHalf});
}

}  // namespace tfmini
