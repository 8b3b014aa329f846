// Labels the regions of equal pixels that touch along an edge. Zeros and empty strings get 0.
#include <numeric>

#include "core/threads.h"
#include "kernels/cpu/image/register.h"

namespace tfmini {
namespace {

constexpr auto kPixelTypes = kFloatTypes + kWideIntTypes + TypeList<bool, std::string>();

int64_t RootOf(int64_t* parents, int64_t pixel) {
  while (parents[pixel] != pixel) pixel = parents[pixel] = parents[parents[pixel]];
  return pixel;
}

// A region's label is one more than the position of its first pixel in the batch.
template <class T>
void Label(const T* pixels, int64_t begin, int64_t end, int64_t width, int64_t* labels) {
  std::iota(labels + begin, labels + end, begin);
  const auto join = [&](int64_t a, int64_t b) {
    if (pixels[a] != pixels[b]) return;
    const int64_t first = RootOf(labels, a);
    const int64_t second = RootOf(labels, b);
    labels[std::max(first, second)] = std::min(first, second);
  };
  for (int64_t i = begin; i < end; ++i) {
    if (i % width != 0) join(i - 1, i);
    if (i - width >= begin) join(i - width, i);
  }
  // A parent comes before its child, and so has its label by then.
  for (int64_t i = begin; i < end; ++i) labels[i] = pixels[i] == T() ? 0 : labels[i] == i ? i + 1 : labels[labels[i]];
}

void ConnectedComponents(KernelContext& context) {
  const Tensor& images = context.input(0);
  RequireRank(images, 3, "the image");
  auto* labels = context.Allocate(0, images.shape()).data<int64_t>();
  if (images.size() == 0) return;
  const int64_t area = images.size() / images.dim(0);
  ParallelFor(images.dim(0), 20.0 * area, [&](int64_t begin, int64_t end) {
    Dispatch(kPixelTypes, images.dtype(), [&]<class T>() {
      for (int64_t i = begin; i < end; ++i) Label(images.data<T>(), i * area, (i + 1) * area, images.dim(2), labels);
    });
  });
}

}  // namespace

void RegisterComponentKernels(KernelTable& kernels) {
  kernels.Add("ImageConnectedComponents", ConnectedComponents,
              {.types = kPixelTypes,
               .widen = Widen::kHalfAndNarrowInt,
               .type_attr = "dtype",
               .limits = "the labels are other numbers than TensorFlow's, until the graph renumbers them"});
}

}  // namespace tfmini
