// FFT, IFFT, RFFT and IRFFT over one or more axes, as a transform of each axis in turn.
#include <algorithm>

#include "kernels/cpu/audio/fourier.h"
#include "kernels/cpu/audio/fourier_lanes.h"
#include "kernels/cpu/audio/register.h"
#include "registry/ops/ids.h"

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
  explicit Fft(const NodeView& node)
      : inverse_(node.op.IsAnyOf(
            {op::kIFFT, op::kIFFT2D, op::kIFFT3D, op::kIFFTND, op::kIRFFT, op::kIRFFT2D, op::kIRFFT3D, op::kIRFFTND})),
        real_(node.attrs.Has("Treal")),
        rank_(node.op->spatial_rank),
        complex_type_(node.attrs.Type("Tcomplex")),
        real_type_(complex_type_ == DType::kComplex64 ? DType::kFloat32 : DType::kFloat64) {
    if (real_ && node.attrs.Type("Treal") != real_type_) {
      Fail("Treal is {}, but Tcomplex = {} needs {}", node.attrs.Type("Treal"), complex_type_, real_type_);
    }
  }

  void Run(KernelContext& context) override {
    Tensor x = context.input(0);
    const Shape axes = Axes(context);
    const Shape lengths = Lengths(context, axes);
    const int last = axes.rank() - 1;
    Shape shape = x.shape();
    for (int i = 0; i <= last; ++i) shape[axes[i]] = OutputSize(TransformOf(i == last), lengths[i]);
    if (x.size() == 0 || shape.num_elements() == 0) return ZeroElements(context.Allocate(0, shape));

    plans_.resize(std::max<size_t>(plans_.size(), axes.rank()));
    for (int turn = 0; turn <= last; ++turn) {
      const int i = inverse_ ? turn : last - turn;  // The real axis comes first one way, and last the other.
      x = TransformAxis(context, x, static_cast<int>(axes[i]), lengths[i], TransformOf(i == last), plans_[i]);
    }
    context.SetOutput(0, std::move(x));
  }

 private:
  struct Plans {
    FourierPlans single;
    std::optional<LanePlan> lanes;
  };

  Transform TransformOf(bool is_last_axis) const {
    if (real_ && is_last_axis) return inverse_ ? Transform::kInverseReal : Transform::kForwardReal;
    return inverse_ ? Transform::kInverse : Transform::kForward;
  }

  static int64_t OutputSize(Transform transform, int64_t length) {
    return transform == Transform::kForwardReal && length > 0 ? length / 2 + 1 : length;
  }

  Shape Axes(const KernelContext& context) const {
    const Tensor& x = context.input(0);
    Shape axes;
    if (rank_ > 0) {
      RequireMinRank(x, rank_, "input");
      for (int axis = x.rank() - rank_; axis < x.rank(); ++axis) axes.push_back(axis);
      return axes;
    }
    for (const int64_t given : ShapeFromTensor(context.input(2), "axes")) {
      const int axis = NormalizeAxis(given, x.rank());
      if (std::find(axes.begin(), axes.end(), axis) != axes.end()) Fail("axes holds axis {} twice", axis);
      axes.push_back(axis);
    }
    if (axes.rank() == 0) Fail("axes is empty");
    return axes;
  }

  Shape Lengths(const KernelContext& context, const Shape& axes) const {
    const Tensor& x = context.input(0);
    Shape lengths;
    if (context.num_inputs() == 1) {
      for (const int64_t axis : axes) lengths.push_back(x.dim(axis));
      return lengths;
    }
    const Tensor& given = context.input(1);
    if (given.shape() != Shape{axes.rank()})
      Fail("fft_length must have shape [{}], but has {}", axes.rank(), given.shape());
    lengths = ShapeFromTensor(given, "fft_length");
    for (int i = 0; i < axes.rank(); ++i) {
      if (lengths[i] < 0) Fail("fft_length[{}] is {}, but must not be negative", i, lengths[i]);
      const int64_t needed =
          TransformOf(i + 1 == axes.rank()) == Transform::kInverseReal ? lengths[i] / 2 + 1 : lengths[i];
      // The forms of fixed rank cut their input, but never pad it.
      if (rank_ > 0 && x.dim(axes[i]) != 0 && x.dim(axes[i]) < needed) {
        Fail("fft_length[{}] = {} needs {} values in axis {}, but the input has shape {}", i, lengths[i], needed,
             axes[i], x.shape());
      }
    }
    return lengths;
  }

  Tensor TransformAxis(const KernelContext& context, const Tensor& x, int axis, int64_t length, Transform transform,
                       Plans& plans) const {
    Shape shape = x.shape();
    shape[axis] = OutputSize(transform, length);
    Tensor y = context.Scratch(transform == Transform::kInverseReal ? real_type_ : complex_type_, shape);
    const int64_t inner = DimProduct(shape, axis + 1, shape.rank());
    const int64_t lines = y.size() / shape[axis];
    if (real_type_ == DType::kFloat32 && LanePlan::Suits(transform, length, inner, lines)) {
      if (!plans.lanes || plans.lanes->length != length || plans.lanes->transform != transform)
        plans.lanes.emplace(transform, length);
      plans.lanes->Run(context, x, {inner, x.dim(axis)}, y, {inner, shape[axis]});
      return y;
    }
    const auto transform_line = real_type_ == DType::kFloat32 ? TransformLine<float> : TransformLine<double>;
    plans.single.ForEach(length, lines, [&](FourierPlan& plan, int64_t line) {
      transform_line(transform, plan, x, y, axis, inner, line);
    });
    return y;
  }

  bool inverse_;
  bool real_;
  int rank_;  // 0 where an input gives the axes.
  DType complex_type_;
  DType real_type_;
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
