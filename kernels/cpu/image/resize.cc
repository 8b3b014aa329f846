// ResizeBilinear and ResizeNearestNeighbor.
#include <cstring>

#include "core/cast.h"
#include "core/threads.h"
#include "kernels/cpu/image/bilinear_rows.h"
#include "kernels/cpu/image/register.h"
#include "registry/ops/image_spec.h"

namespace tfmini {
namespace {

// Interpolates along the rows first, then between them. The order fixes the rounding.
class ResizeBilinear : public Kernel {
 public:
  explicit ResizeBilinear(const NodeView& node) : mode_(node.attrs) {}

  void Run(KernelContext& context) override {
    const ImageDims from = ImageDims::OfSource(context.input(0));
    const ImageDims to = from.Resized(context.input(1), "size");
    const bool keeps_size = from.height == to.height && from.width == to.width;
    const bool reads_bytes = context.input(0).dtype() == DType::kUInt8 && !keeps_size;
    const Tensor images = CastTensor(context.input(0), reads_bytes ? DType::kUInt8 : DType::kFloat32, context.arena());
    if (keeps_size) {
      context.SetOutput(0, images);
      return;
    }
    Tensor& output = context.Allocate(0, to.shape());
    if (output.size() == 0) return;
    PrepareColumns(from, to);
    Tensor scratch = context.Scratch(DType::kFloat32, {MaxThreads(), 2, to.row_size()});
    ParallelFor(to.batch * to.height, 1.0 * to.row_size(), [&](int64_t begin, int64_t end) {
      ResizeRows(images, to, begin, end, scratch.data<float>() + ThreadIndex() * 2 * to.row_size(),
                 output.data<float>());
    });
  }

 private:
  void PrepareColumns(const ImageDims& from, const ImageDims& to) {
    const bool same = from.width == from_.width && from.channels == from_.channels && to.width == std::ssize(columns_);
    if (!same) {
      const ResizeAxis axis(mode_, from.width, to.width);
      columns_.resize(to.width);
      for (int64_t x = 0; x < to.width; ++x) {
        const Neighbors pixels = axis.Linear(x);
        columns_[x] = {pixels.lower * from.channels, pixels.upper * from.channels, pixels.fraction};
      }
    }
    from_ = from;
  }

  // `buffers` holds two resized source rows, one even and one odd, which neighbouring output rows share.
  void ResizeRows(const Tensor& images, const ImageDims& to, int64_t begin, int64_t end, float* buffers,
                  float* output) const {
    const ResizeAxis axis(mode_, from_.height, to.height);
    const int64_t size = to.row_size();
    int64_t held[2] = {-1, -1};
    const auto resized = [&](int64_t row) {
      float* buffer = buffers + row % 2 * size;
      if (std::exchange(held[row % 2], row) == row) return buffer;
      const auto* source =
          static_cast<const char*>(images.raw_data()) + row * from_.row_size() * DTypeSize(images.dtype());
      BlendColumns(images.dtype(), source, from_.row_size(), columns_, from_.channels, buffer);
      return buffer;
    };
    for (int64_t row = begin; row < end; ++row) {
      const auto [lower, upper, fraction] = axis.Linear(row % to.height);
      const float* top = resized(row / to.height * from_.height + lower);
      const float* bottom = resized(row / to.height * from_.height + upper);
      BlendRows(top, bottom, fraction, size, output + row * size);
    }
  }

  ResizeMode mode_;
  ImageDims from_{};
  std::vector<Neighbors> columns_;  // With offsets in elements.
};

// A constant `kBytes` turns the copy into a move or two; 0 leaves the size to `bytes`.
template <size_t kBytes>
void GatherPixels(const char* source, std::span<const int64_t> columns, size_t bytes, char* target) {
  const size_t size = kBytes != 0 ? kBytes : bytes;
  for (const int64_t column : columns) {
    std::memcpy(target, source + column * size, size);
    target += size;
  }
}

auto ChooseGather(size_t bytes) {
  if (bytes == 1) return GatherPixels<1>;
  if (bytes == 3) return GatherPixels<3>;
  if (bytes == 4) return GatherPixels<4>;
  return bytes == 12 ? GatherPixels<12> : GatherPixels<0>;
}

class ResizeNearest : public Kernel {
 public:
  explicit ResizeNearest(const NodeView& node) : mode_(node.attrs) {}

  void Run(KernelContext& context) override {
    const Tensor& images = context.input(0);
    const ImageDims from = ImageDims::OfSource(images);
    const ImageDims to = from.Resized(context.input(1), "size");
    Tensor& output = context.Allocate(0, to.shape());
    if (output.size() == 0) return;
    const ResizeAxis vertical(mode_, from.height, to.height);
    const ResizeAxis horizontal(mode_, from.width, to.width);
    Tensor scratch = context.Scratch(DType::kInt64, {to.width});
    const std::span columns(scratch.data<int64_t>(), to.width);
    for (int64_t x = 0; x < to.width; ++x) columns[x] = horizontal.Nearest(x);

    const size_t pixel_bytes = from.channels * DTypeSize(images.dtype());
    const size_t row_bytes = to.width * pixel_bytes;
    const auto gather = ChooseGather(pixel_bytes);
    ParallelFor(to.batch * to.height, to.width + row_bytes / 8.0, [&](int64_t begin, int64_t end) {
      int64_t previous = -1;
      for (int64_t row = begin; row < end; ++row) {
        const int64_t source = row / to.height * from.height + vertical.Nearest(row % to.height);
        char* target = static_cast<char*>(output.raw_data()) + row * row_bytes;
        if (std::exchange(previous, source) == source) {
          std::memcpy(target, target - row_bytes, row_bytes);
        } else {
          gather(static_cast<const char*>(images.raw_data()) + source * from.width * pixel_bytes, columns, pixel_bytes,
                 target);
        }
      }
    });
  }

 private:
  ResizeMode mode_;
};

}  // namespace

void RegisterResizeKernels(KernelTable& kernels) {
  constexpr KernelTraits kTraits{.types = kRealTypes + kHalfTypes};
  kernels.Add<ResizeBilinear>("ResizeBilinear", kTraits);
  kernels.Add<ResizeNearest>("ResizeNearestNeighbor", kTraits);
}

}  // namespace tfmini
