#include "core/cast.h"
#include "core/work.h"
#include "kernels/cpu/image/crop_axis.h"
#include "kernels/cpu/image/register.h"

namespace tfmini {
namespace {

// A pixel of a crop that lies inside its image.
struct CropSample {
  // Of a corner's first channel in the images.
  int64_t At(int64_t row, int64_t column) const {
    return (image * from.height + row) * from.row_size() + column * from.channels;
  }

  const ImageDims& from;
  int64_t box;
  int64_t image;
  int64_t y;
  int64_t x;
  Neighbors rows;
  Neighbors columns;
  const float* gradient;
};

// Input 0 is the crops' gradient, and the boxes and their images are inputs `boxes_input` and the next.
template <class Visit>
void ForEachSample(const KernelContext& context, int boxes_input, const ImageDims& from, bool nearest,
                   const Visit& visit) {
  const ImageDims crops = ImageDims::Of(context.input(0));
  const Tensor& boxes = context.input(boxes_input);
  const Tensor& images = context.input(boxes_input + 1);
  if (crops.batch != CountBoxes(boxes, images, from.batch) || crops.channels != from.channels) {
    Fail("grads {} does not fit the boxes {} and the images {}", crops.shape(), boxes.shape(), from.shape());
  }
  for (int64_t row = 0; row * crops.row_size() < context.input(0).size(); ++row) {
    CheckStop();
    const int64_t box = row / crops.height;
    const float* edges = boxes.data<float>() + 4 * box;
    const Neighbors rows = CropAxis(edges[0], edges[2], from.height, crops.height).Sample(row % crops.height, nearest);
    const CropAxis horizontal(edges[1], edges[3], from.width, crops.width);
    for (int64_t x = 0; x < crops.width && rows.lower != kOutside; ++x) {
      const Neighbors columns = horizontal.Sample(x, nearest);
      if (columns.lower == kOutside) continue;
      visit(CropSample{from, box, images.data<int32_t>()[box], row % crops.height, x, rows, columns,
                       context.input(0).data<float>() + row * crops.row_size() + x * crops.channels});
    }
  }
}

class GradImage : public Kernel {
 public:
  explicit GradImage(const NodeView& node) : nearest_(node.attrs.Choice("method", {"bilinear", "nearest"}) == 1) {}

  void Run(KernelContext& context) override {
    Tensor sums = context.Scratch(DType::kFloat32, ShapeFromTensor(context.input(3), "image_size"));
    ZeroElements(sums);
    ForEachSample(context, 1, ImageDims::OfSource(sums), nearest_, [&](const CropSample& s) {
      for (const auto& [row, down] :
           {std::pair(s.rows.lower, 1 - s.rows.fraction), std::pair(s.rows.upper, s.rows.fraction)}) {
        for (const auto& [column, across] :
             {std::pair(s.columns.lower, 1 - s.columns.fraction), std::pair(s.columns.upper, s.columns.fraction)}) {
          float* target = sums.data<float>() + s.At(row, column);
          for (int64_t c = 0; c < s.from.channels; ++c) target[c] += across * (down * s.gradient[c]);
        }
      }
    });
    context.SetOutput(0, CastTensor(sums, context.output_type(0), context.arena()));
  }

 private:
  bool nearest_;
};

void GradBoxes(KernelContext& context) {
  const ImageDims from = ImageDims::OfSource(context.input(1));
  const ImageDims crops = ImageDims::Of(context.input(0));
  const Tensor images = CastTensor(context.input(1), DType::kFloat32, context.arena());
  Tensor& output = context.Allocate(0, {crops.batch, 4});
  ZeroElements(output);
  // A sample's position is a blend of the box's two edges.
  const auto spread = [](float slope, int64_t image_size, int64_t i, int64_t crop_size, float* edges) {
    const float far = crop_size > 1 ? static_cast<float>(i) / static_cast<float>(crop_size - 1) : 0.5F;
    edges[0] += slope * static_cast<float>(image_size - 1) * (1 - far);
    edges[2] += slope * static_cast<float>(image_size - 1) * far;
  };
  ForEachSample(context, 2, from, false, [&](const CropSample& s) {
    float down = 0;
    float across = 0;
    for (int64_t c = 0; c < from.channels; ++c) {
      const auto pixel = [&](int64_t row, int64_t column) { return images.data<float>()[s.At(row, column) + c]; };
      const float top_left = pixel(s.rows.lower, s.columns.lower);
      const float top_right = pixel(s.rows.lower, s.columns.upper);
      const float bottom_left = pixel(s.rows.upper, s.columns.lower);
      const float bottom_right = pixel(s.rows.upper, s.columns.upper);
      down += s.gradient[c] * Lerp(bottom_left - top_left, bottom_right - top_right, s.columns.fraction);
      across += s.gradient[c] * Lerp(top_right - top_left, bottom_right - bottom_left, s.rows.fraction);
    }
    spread(down, from.height, s.y, crops.height, output.data<float>() + 4 * s.box);
    spread(across, from.width, s.x, crops.width, output.data<float>() + 4 * s.box + 1);
  });
}

}  // namespace

void RegisterCropGradientKernels(KernelTable& kernels) {
  kernels.Add<GradImage>("CropAndResizeGradImage", {.types = kFloatTypes + kHalfTypes});
  kernels.Add("CropAndResizeGradBoxes", GradBoxes, {.types = kRealTypes + kHalfTypes});
}

}  // namespace tfmini
