// DrawBoundingBoxes: outlines one pixel wide, in colours taken in turn.
#include "kernels/cpu/image/register.h"
#include "registry/ops/image_spec.h"

namespace tfmini {
namespace {

Tensor DefaultColors(int64_t channels) {
  if (channels == 1) return Tensor::From<float>({1, 1}, {1});
  return Tensor::From<float>({10, 4}, {
                                          1,    1,    0,    1,  // Yellow.
                                          0,    0,    1,    1,  // Blue.
                                          1,    0,    0,    1,  // Red.
                                          0,    1,    0,    1,  // Lime.
                                          0.5F, 0,    0.5F, 1,  // Purple.
                                          0.5F, 0.5F, 0,    1,  // Olive.
                                          0.5F, 0,    0,    1,  // Maroon.
                                          0,    0,    0.5F, 1,  // Navy.
                                          0,    1,    1,    1,  // Aqua.
                                          1,    0,    1,    1,  // Fuchsia.
                                      });
}

Tensor Colors(const KernelContext& context, int64_t channels) {
  if (context.num_inputs() < 3) return DefaultColors(channels);
  const Tensor& colors = context.input(2);
  RequireRank(colors, 2, "colors");
  if (colors.dim(1) < channels) Fail("colors has shape {}, but the images have {} channels", colors.shape(), channels);
  return colors.size() != 0 ? colors : DefaultColors(channels);
}

// Edges that lie outside the image are not drawn.
void DrawBox(const float* box, const float* color, const ImageDims& dims, float* image) {
  const auto pixel = [](float fraction, int64_t size) { return std::trunc(fraction * static_cast<float>(size - 1)); };
  const float top = pixel(box[0], dims.height);
  const float left = pixel(box[1], dims.width);
  const float bottom = pixel(box[2], dims.height);
  const float right = pixel(box[3], dims.width);
  if (!(top <= bottom && left <= right)) return;
  const auto paint = [&](float y1, float x1, float y2, float x2) {
    if (y2 < 0 || x2 < 0 || y1 >= static_cast<float>(dims.height) || x1 >= static_cast<float>(dims.width)) return;
    for (int64_t y = ClampedIndex(y1, dims.height); y <= ClampedIndex(y2, dims.height); ++y) {
      for (int64_t x = ClampedIndex(x1, dims.width); x <= ClampedIndex(x2, dims.width); ++x) {
        std::copy_n(color, dims.channels, image + y * dims.row_size() + x * dims.channels);
      }
    }
  };
  for (const float y : {top, bottom}) paint(y, left, y, right);
  for (const float x : {left, right}) paint(top, x, bottom, x);
}

void DrawBoundingBoxes(KernelContext& context) {
  const ImageDims dims = ImageDims::Of(context.input(0));
  const Tensor& boxes = context.input(1);
  if (dims.channels != 1 && dims.channels != 3 && dims.channels != 4) {
    Fail("the images {} must have 1, 3 or 4 channels", dims.shape());
  }
  if (boxes.rank() != 3 || boxes.dim(0) != dims.batch || boxes.dim(2) != 4) {
    Fail("boxes has shape {}, but needs [{},n,4]", boxes.shape(), dims.batch);
  }
  const Tensor colors = Colors(context, dims.channels);
  Tensor& output = context.Allocate(0, dims.shape());
  if (output.size() == 0) return;
  CopyElements(context.input(0), 0, output, 0, output.size());
  for (int64_t i = 0; i < boxes.size() / 4; ++i) {
    const float* color = colors.data<float>() + i % boxes.dim(1) % colors.dim(0) * colors.dim(1);
    float* image = output.data<float>() + i / boxes.dim(1) * dims.height * dims.row_size();
    DrawBox(boxes.data<float>() + 4 * i, color, dims, image);
  }
}

}  // namespace

void RegisterBoxDrawingKernels(KernelTable& kernels) {
  for (const char* op : {"DrawBoundingBoxes", "DrawBoundingBoxesV2"}) {
    kernels.Add(op, DrawBoundingBoxes, {.types = {DType::kFloat32}, .widen = Widen::kHalf});
  }
}

}  // namespace tfmini
