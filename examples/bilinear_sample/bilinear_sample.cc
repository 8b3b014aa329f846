// BilinearSample reads pictures [batch, height, width, channels] at points [batch, ..., 2], each an x and a y, and
// gives [batch, ..., channels]. Points count pixels, or run from -1 to 1 between the outermost ones if `normalized`.
#include "sample.h"
#include "tfmini/custom_op.h"

namespace {

using tfmini::plugin::Context;
using tfmini::plugin::InputTensor;
using tfmini::plugin::Require;

void SampledShape(Context& context) {
  const InputTensor image = context.input(0);
  const InputTensor points = context.input(1);
  Require(image.rank() == 4 && points.rank() >= 2 && points.dim(0) == image.dim(0) && points.dim(-1) == 2,
          "image " + image.ShapeText() + " and points " + points.ShapeText() +
              " must be [batch, height, width, channels] and [batch, ..., 2]");
  tfmini::plugin::Dims shape = points.shape();
  shape.back() = image.dim(3);
  context.SetOutputShape(0, shape);
}

template <class T>
void SampleOnCpu(const Sampling<T>& job, Context& context) {
  context.ParallelFor(job.count, 40, [&job](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) job.output[i] = job.At(i);
  });
}

template <class T, void (*kSample)(const Sampling<T>&, Context&)>
class Sampler {
 public:
  explicit Sampler(Context& context)
      : clamp_(context.String("padding") == "border"), normalized_(context.Bool("normalized")) {}

  void Compute(Context& context) const {
    const InputTensor image = context.input(0);
    const InputTensor points = context.input(1);
    const tfmini::plugin::OutputTensor output = context.output(0);
    if (output.size() == 0) return;
    kSample({image.data<T>(), points.data<T>(), output.data<T>(), image.dim(1), image.dim(2), image.dim(3),
             points.size() / 2 / image.dim(0), output.size(), clamp_, normalized_},
            context);
  }

 private:
  bool clamp_;
  bool normalized_;
};

template <class T>
void SampleOnGpu(const Sampling<T>& job, Context& context) {
  LaunchSampling(job, context.stream());
}

}  // namespace

TFMINI_PLUGIN(api, registry) {
  tfmini::plugin::Op op("BilinearSample");
  op.Input("image: T").Input("points: T").Output("output: T").Shape(SampledShape);
  op.Attr("T: {float, double}").Attr("padding: {'zeros', 'border'} = 'zeros'").Attr("normalized: bool = false");
  op.Cpu<Sampler<float, SampleOnCpu>>("T: {float}").Cpu<Sampler<double, SampleOnCpu>>("T: {double}");
#ifdef TFMINI_PLUGIN_CUDA
  op.Gpu<Sampler<float, SampleOnGpu>>("T: {float}").Gpu<Sampler<double, SampleOnGpu>>("T: {double}");
#endif
  op(api, registry);
}
