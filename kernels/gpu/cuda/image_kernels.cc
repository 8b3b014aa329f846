// ResizeBilinear, ResizeNearestNeighbor and CropAndResize.
#include "kernels/gpu/cuda/planned_kernel.h"
#include "kernels/gpu/cuda/register.h"
#include "kernels/gpu/cuda/resample.h"
#include "kernels/gpu/cuda/unary.h"
#include "registry/ops/ids.h"
#include "registry/ops/image_spec.h"

namespace tfmini::gpu {
namespace {

// Without the scales and the mode.
Resampling ResamplingOf(const Tensor& images, const Tensor& result) {
  const auto axis = [&](int i) {
    return Resampling::Axis{static_cast<uint32_t>(images.dim(i)), static_cast<uint32_t>(result.dim(i)), 0};
  };
  return {static_cast<uint32_t>(result.size()),
          static_cast<uint32_t>(images.dim(0)),
          static_cast<uint32_t>(images.dim(3)),
          axis(1),
          axis(2),
          false,
          false};
}

class Resize : public PlannedKernel {
 public:
  explicit Resize(const NodeView& node) : mode_(node.attrs), nearest_(node.op == op::kResizeNearestNeighbor) {}

 private:
  bool Plan(const KernelContext& context) override {
    shape_ = ImageDims::OfSource(context.input(0)).Resized(context.input(1), "size").shape();
    return true;
  }

  void Launch(KernelContext& context) override {
    const Tensor& x = context.input(0);
    if (x.shape() == shape_ && x.dtype() == context.output_type(0)) {
      context.SetOutput(0, context.TakeInput(0));
      return;
    }
    Tensor& y = context.Allocate(0, shape_);
    Resampling sampling = ResamplingOf(x, y);
    for (Resampling::Axis* axis : {&sampling.vertical, &sampling.horizontal}) {
      axis->scale = ResizeAxis(mode_, axis->from, axis->to).scale();
    }
    sampling.align_corners = mode_.align_corners;
    sampling.half_pixel_centers = mode_.half_pixel_centers;
    if (nearest_) {
      Launched(LaunchResizeNearest(StreamOf(context), sampling, DTypeSize(x.dtype()), x.raw_data(), y.raw_data()));
    } else if (x.shape() == shape_) {
      // Interpolating would turn an infinity into NaN.
      Launched(LaunchCast(StreamOf(context), x.size(), SourceOf(x), TargetOf(y)));
    } else {
      Launched(LaunchResizeBilinear(StreamOf(context), sampling, SourceOf(x), static_cast<float*>(y.raw_data())));
    }
  }

  ResizeMode mode_;
  bool nearest_;
};

class CropAndResize : public PlannedKernel {
 public:
  explicit CropAndResize(const NodeView& node)
      : label_(NodeLabel(node.name, node.op.name())),
        nearest_(node.attrs.Choice("method", {"bilinear", "nearest"}) == 1),
        outside_(node.attrs.Float("extrapolation_value")) {}

 private:
  bool Plan(const KernelContext& context) override {
    const Tensor& indices = context.input(2);
    shape_ = ImageDims::OfSource(context.input(0)).Resized(context.input(3), "crop_size").shape();
    shape_[0] = indices.size();
    return context.input(0).size() > 0 && indices.rank() == 1 && context.input(1).shape() == Shape{indices.size(), 4};
  }

  void Launch(KernelContext& context) override {
    const Tensor& x = context.input(0);
    Tensor& y = context.Allocate(0, shape_);
    const Crops crops{static_cast<const float*>(context.input(1).raw_data()),
                      static_cast<const int32_t*>(context.input(2).raw_data()),
                      nearest_,
                      outside_,
                      FaultSinkFor(context, label_, "box {} has a coordinate that is not finite"),
                      FaultSinkFor(context, label_, "box_ind holds {}, which is not in [0, {})")};
    Launched(LaunchCropAndResize(StreamOf(context), ResamplingOf(x, y), crops, SourceOf(x),
                                 static_cast<float*>(y.raw_data())));
  }

  std::string label_;
  bool nearest_;
  float outside_;
};

}  // namespace

void RegisterImageKernels(KernelTable& kernels) {
  for (const char* op : {"ResizeBilinear", "ResizeNearestNeighbor"}) {
    kernels.Add<Resize>(op, Traits("cuda", kRealElements, 0b10));
  }
  kernels.Add<CropAndResize>("CropAndResize", Traits("cuda", kRealElements, 0b1000));
}

}  // namespace tfmini::gpu
