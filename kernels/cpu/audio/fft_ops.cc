// FFT, IFFT, RFFT and IRFFT over one or more axes, as a transform of each axis in turn.
#include <algorithm>

#include "kernels/cpu/audio/fourier.h"
#include "kernels/cpu/audio/fourier_lanes.h"
#include "kernels/cpu/audio/register.h"

namespace tfmini {
namespace {

using Lines = FourierLines;

// Cuts the line to `count` values, or pads it with zeros.
template <class From, class To>
void Load(const From* from, Lines lines, int64_t line, To* to, int64_t count) {
  const int64_t start = lines.Start(line);
  for (int64_t k = 0; k < count; ++k) to[k] = k < lines.size ? To(from[start + k * lines.inner]) : To();
}

template <class From, class To>
void Store(const From* from, Lines lines, int64_t line, To* to) {
  const int64_t start = lines.Start(line);
  for (int64_t k = 0; k < lines.size; ++k) to[start + k * lines.inner] = To(from[k]);
}

// One line of `x` into one of `y`, both of whose types are made of T.
template <class T>
void TransformLine(Transform transform, FourierPlan& plan, const Tensor& x, Tensor& y, int axis, int64_t inner,
                   int64_t line) {
  using Complex = std::complex<T>;
  const Lines from = {inner, x.dim(axis)};
  const Lines to = {inner, y.dim(axis)};
  if (transform == Transform::kInverseReal) {
    Load(x.data<Complex>(), from, line, plan.values(), plan.length() / 2 + 1);
    plan.InverseReal();
    return Store(plan.reals(), to, line, y.data<T>());
  }
  if (transform == Transform::kForwardReal) {
    Load(x.data<T>(), from, line, plan.reals(), plan.length());
    plan.ForwardReal();
  } else {
    Load(x.data<Complex>(), from, line, plan.values(), plan.length());
    plan.Transform(transform == Transform::kInverse);
  }
  Store(plan.values(), to, line, y.data<Complex>());
}

class Fft : public Kernel {
 public:
  explicit Fft(const NodeView& node) : spec_(node) {}

  void Run(KernelContext& context) override {
    Tensor x = context.input(0);
    const FftSpec::Passes passes = spec_.Resolve(context);
    if (x.size() == 0 || passes.result.num_elements() == 0) return ZeroElements(context.Allocate(0, passes.result));
    plans_.resize(std::max<size_t>(plans_.size(), passes.size()));
    for (int i = 0; i < passes.size(); ++i) x = TransformAxis(context, x, spec_.PassAt(passes, i), plans_[i]);
    context.SetOutput(0, std::move(x));
  }

 private:
  struct Plans {
    FourierPlans single;
    std::optional<LanePlan> lanes;
  };

  static Tensor TransformAxis(const KernelContext& context, const Tensor& x, const FftSpec::Pass& pass, Plans& plans) {
    const int axis = pass.axis;
    const int64_t length = pass.length;
    const Transform transform = pass.transform;
    const bool is_single = x.dtype() == DType::kFloat32 || x.dtype() == DType::kComplex64;
    Shape shape = x.shape();
    shape[axis] = pass.size;
    Tensor y = context.Scratch(pass.type, shape);
    const int64_t inner = DimProduct(shape, axis + 1, shape.rank());
    const int64_t lines = y.size() / shape[axis];
    if (is_single && LanePlan::Suits(transform, length, inner, lines)) {
      if (!plans.lanes || plans.lanes->length != length || plans.lanes->transform != transform)
        plans.lanes.emplace(transform, length);
      plans.lanes->Run(context, x, {inner, x.dim(axis)}, y, {inner, shape[axis]});
      return y;
    }
    const auto transform_line = is_single ? TransformLine<float> : TransformLine<double>;
    plans.single.ForEach(length, lines, [&](FourierPlan& plan, int64_t line) {
      transform_line(transform, plan, x, y, axis, inner, line);
    });
    return y;
  }

  FftSpec spec_;
  std::vector<Plans> plans_;  // For each axis.
};

}  // namespace

void RegisterFftKernels(KernelTable& kernels) {
  for (const std::string stem : {"FFT", "IFFT", "RFFT", "IRFFT"}) {
    for (const char* suffix : {"", "2D", "3D", "ND"}) {
      kernels.Add<Fft>(stem + suffix, {.types = kComplexTypes, .type_attr = "Tcomplex"});
    }
  }
}

}  // namespace tfmini
