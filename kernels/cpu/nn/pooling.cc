// Max and average pooling, and their gradients. Padding takes no part in either.
#include <limits>

#include "core/threads.h"
#include "kernels/cpu/nn/register.h"
#include "kernels/cpu/nn/window.h"
#include "registry/ops/ids.h"

namespace tfmini {
namespace {

// int8_t stores qint8.
constexpr auto kMaxTypes = kFloatTypes + kWideIntTypes + TypeList<int8_t>();
constexpr auto kArgmaxTypes = kFloatTypes + kWideIntTypes;

template <class T>
void MaxOverChannels(const Tensor& input, int64_t window, Tensor& output) {
  const T* source = input.data<T>();
  T* target = output.data<T>();
  for (int64_t i = 0; i < output.size(); ++i, source += window) target[i] = *std::max_element(source, source + window);
}

// Each output starts as `initial`, takes in its window through `combine`, and ends as finish(value, window's size).
template <class T, class Combine, class Finish>
void ReduceWindows(const WindowGeometry& geometry, const T* input, T* output, T initial, const Combine& combine,
                   const Finish& finish) {
  const int64_t channels = geometry.in_channels;
  ParallelFor(geometry.batch * geometry.output_pixels(), WindowCost(geometry), [&](int64_t begin, int64_t end) {
    ForEachWindow(geometry, begin, end, [=](int64_t pixel, const Window& window) {
      T* target = output + pixel * channels;
      std::fill_n(target, channels, initial);
      window.ForEachTap([=](int64_t /*tap*/, int64_t input_pixel) {
        const T* source = input + input_pixel * channels;
        for (int64_t c = 0, count = channels; c < count; ++c) target[c] = combine(target[c], source[c]);
      });
      const int64_t size = window.size();
      for (int64_t c = 0; c < channels; ++c) target[c] = finish(target[c], size);
    });
  });
}

// Writes, for each output, the position in the whole input of its window's first greatest element.
template <class T>
void FindMaxima(const WindowGeometry& geometry, const T* input, int64_t* positions) {
  const int64_t channels = geometry.in_channels;
  ParallelFor(geometry.batch * geometry.output_pixels(), 3 * WindowCost(geometry), [&](int64_t begin, int64_t end) {
    ForEachWindow(geometry, begin, end, [&](int64_t pixel, const Window& window) {
      int64_t* best = positions + pixel * channels;
      std::fill_n(best, channels, -1);
      window.ForEachTap([&](int64_t /*tap*/, int64_t input_pixel) {
        for (int64_t c = 0, at = input_pixel * channels; c < channels; ++c, ++at) {
          if (best[c] < 0 || input[best[c]] < input[at]) best[c] = at;
        }
      });
    });
  });
}

class PoolBase : public Kernel {
 public:
  explicit PoolBase(const NodeView& node)
      : spec_(node.attrs, node.op->spatial_rank),
        window_is_input_(!node.attrs.Has("ksize")),
        may_span_channels_(node.op == op::kMaxPool || node.op == op::kMaxPoolV2) {}

 protected:
  WindowGeometry Resolve(const KernelContext& context, const Shape& input) {
    if (window_is_input_) {
      const Shape ksize = ShapeFromTensor(context.input(context.num_inputs() - 2), "ksize");
      const Shape strides = ShapeFromTensor(context.input(context.num_inputs() - 1), "strides");
      spec_.SetWindow({ksize.begin(), ksize.end()}, {strides.begin(), strides.end()});
    }
    if (spec_.channel_window() != 1 && !may_span_channels_) {
      Fail("ksize is {} for the channels, but only MaxPool can pool over them", spec_.channel_window());
    }
    return spec_.Pooling(input);
  }

  WindowSpec spec_;

 private:
  bool window_is_input_;
  bool may_span_channels_;
};

class MaxPool : public PoolBase {
 public:
  using PoolBase::PoolBase;

  void Run(KernelContext& context) override {
    const Tensor& input = context.input(0);
    const WindowGeometry geometry = Resolve(context, input.shape());
    Tensor& output = context.Allocate(0, geometry.output_shape);
    if (output.size() == 0) return;
    Dispatch(kMaxTypes, input.dtype(), [&]<class T>() {
      if (spec_.channel_window() != 1) return MaxOverChannels<T>(input, spec_.channel_window(), output);
      ReduceWindows(
          geometry, input.data<T>(), output.data<T>(), std::numeric_limits<T>::lowest(),
          [](T a, T b) { return a < b ? b : a; }, [](T value, int64_t /*size*/) { return value; });
    });
  }
};

class AvgPool : public PoolBase {
 public:
  using PoolBase::PoolBase;

  void Run(KernelContext& context) override {
    const Tensor& input = context.input(0);
    const WindowGeometry geometry = Resolve(context, input.shape());
    Tensor& output = context.Allocate(0, geometry.output_shape);
    if (output.size() == 0) return;
    Dispatch(kFloatTypes, input.dtype(), [&]<class T>() {
      ReduceWindows(
          geometry, input.data<T>(), output.data<T>(), T{}, [](T a, T b) { return a + b; },
          [](T sum, int64_t size) { return sum / static_cast<T>(size); });
    });
  }
};

// Every window of a pool holds an element, unless the input is empty and explicitly padded.
Tensor PositionsOfMaxima(const KernelContext& context, const WindowGeometry& geometry, const Tensor& input) {
  Tensor positions = context.Scratch(DType::kInt64, geometry.output_shape);
  if (positions.size() == 0) return positions;
  if (input.size() == 0) Fail("the input {} is empty, so its windows have no maximum", input.shape());
  Dispatch(kArgmaxTypes, input.dtype(),
           [&]<class T>() { FindMaxima(geometry, input.data<T>(), positions.data<int64_t>()); });
  return positions;
}

class MaxPoolWithArgmax : public PoolBase {
 public:
  explicit MaxPoolWithArgmax(const NodeView& node)
      : PoolBase(node), index_includes_batch_(node.attrs.Bool("include_batch_in_index")) {}

  void Run(KernelContext& context) override {
    const Tensor& input = context.input(0);
    const WindowGeometry geometry = Resolve(context, input.shape());
    const Tensor positions = PositionsOfMaxima(context, geometry, input);
    Tensor& values = context.Allocate(0, geometry.output_shape);
    Tensor& indices = context.Allocate(1, geometry.output_shape);
    if (values.size() == 0) return;
    const int64_t period = index_includes_batch_ ? input.size() : input.size() / geometry.batch;
    const auto* position = positions.data<int64_t>();
    Dispatch(kArgmaxTypes, input.dtype(), [&]<class T>() {
      std::transform(position, position + values.size(), values.data<T>(),
                     [source = input.data<T>()](int64_t at) { return source[at]; });
    });
    for (int64_t i = 0; i < indices.size(); ++i) SetIntAt(indices, i, position[i] % period);
  }

 private:
  bool index_includes_batch_;
};

void AddAtPositions(const Tensor& gradient, const int64_t* position, Tensor& output) {
  Dispatch(kArgmaxTypes, output.dtype(), [&]<class T>() {
    using Sum = std::conditional_t<std::is_integral_v<T>, uint64_t, T>;
    const T* source = gradient.data<T>();
    T* target = output.data<T>();
    for (int64_t i = 0; i < gradient.size(); ++i) {
      target[position[i]] = static_cast<T>(static_cast<Sum>(target[position[i]]) + static_cast<Sum>(source[i]));
    }
  });
}

class MaxPoolGrad : public PoolBase {
 public:
  using PoolBase::PoolBase;

  void Run(KernelContext& context) override {
    const Tensor& input = context.input(0);
    const Tensor& gradient = context.input(2);
    const WindowGeometry geometry = Resolve(context, input.shape());
    RequireOutputShape(geometry, gradient.shape());
    if (context.input(1).shape() != gradient.shape()) {
      Fail("orig_output has shape {}, but its gradient has {}", context.input(1).shape(), gradient.shape());
    }
    Tensor& output = context.Allocate(0, input.shape());
    if (output.size() == 0) return;
    ZeroElements(output);
    AddAtPositions(gradient, PositionsOfMaxima(context, geometry, input).data<int64_t>(), output);
  }
};

class MaxPoolGradWithArgmax : public PoolBase {
 public:
  explicit MaxPoolGradWithArgmax(const NodeView& node)
      : PoolBase(node), index_includes_batch_(node.attrs.Bool("include_batch_in_index")) {}

  void Run(KernelContext& context) override {
    const Tensor& gradient = context.input(1);
    const WindowGeometry geometry = Resolve(context, context.input(0).shape());
    RequireOutputShape(geometry, gradient.shape());
    RequireOutputShape(geometry, context.input(2).shape());
    Tensor& output = context.Allocate(0, geometry.input_shape);
    ZeroElements(output);
    if (gradient.size() == 0) return;
    std::vector<int64_t> positions = IntsFromTensor(context.input(2));
    const int64_t period = index_includes_batch_ ? output.size() : output.size() / geometry.batch;
    for (int64_t i = 0; i < gradient.size(); ++i) {
      if (positions[i] < 0 || positions[i] >= period)
        Fail("argmax holds {}, which is not in [0, {})", positions[i], period);
      if (!index_includes_batch_) positions[i] += i / (gradient.size() / geometry.batch) * period;
    }
    AddAtPositions(gradient, positions.data(), output);
  }

 private:
  bool index_includes_batch_;
};

// Picks, from a tensor of the input's shape, what lies at the windows' maxima.
class MaxPoolGradGrad : public PoolBase {
 public:
  using PoolBase::PoolBase;

  void Run(KernelContext& context) override {
    const Tensor& input = context.input(0);
    const WindowGeometry geometry = Resolve(context, input.shape());
    RequireOutputShape(geometry, context.input(1).shape());
    if (context.input(2).shape() != input.shape())
      Fail("orig_input has shape {}, but grad has {}", input.shape(), context.input(2).shape());
    const Tensor positions = PositionsOfMaxima(context, geometry, input);
    Tensor& output = context.Allocate(0, geometry.output_shape);
    for (int64_t i = 0; i < output.size(); ++i)
      CopyElements(context.input(2), positions.data<int64_t>()[i], output, i, 1);
  }
};

template <class T>
void SpreadAverages(const WindowGeometry& geometry, const T* gradient, T* output) {
  const int64_t channels = geometry.in_channels;
  const int64_t pixels = geometry.output_pixels();
  ParallelFor(geometry.batch, WindowCost(geometry) * pixels, [&](int64_t begin, int64_t end) {
    ForEachWindow(geometry, begin * pixels, end * pixels, [&](int64_t pixel, const Window& window) {
      const T* source = gradient + pixel * channels;
      const T share = 1 / static_cast<T>(window.size());
      window.ForEachTap([&](int64_t /*tap*/, int64_t input_pixel) {
        T* target = output + input_pixel * channels;
        for (int64_t c = 0; c < channels; ++c) target[c] += source[c] * share;
      });
    });
  });
}

class AvgPoolGrad : public PoolBase {
 public:
  using PoolBase::PoolBase;

  void Run(KernelContext& context) override {
    const Tensor& gradient = context.input(1);
    const WindowGeometry geometry = Resolve(context, ShapeFromTensor(context.input(0), "orig_input_shape"));
    RequireOutputShape(geometry, gradient.shape());
    Tensor& output = context.Allocate(0, geometry.input_shape);
    ZeroElements(output);
    if (gradient.size() == 0) return;
    Dispatch(kFloatTypes, output.dtype(),
             [&]<class T>() { SpreadAverages(geometry, gradient.data<T>(), output.data<T>()); });
  }
};

}  // namespace

void RegisterPoolingKernels(KernelTable& kernels) {
  constexpr KernelTraits kReals{.types = kArgmaxTypes, .widen = Widen::kHalfAndNarrowInt};
  constexpr KernelTraits kFloats{.types = kFloatTypes, .widen = Widen::kHalf};
  for (const char* op : {"MaxPool", "MaxPoolV2", "MaxPool3D"}) {
    kernels.Add<MaxPool>(op, {.types = kReals.types | TypeSet{DType::kQInt8}, .widen = kReals.widen});
  }
  kernels.Add<MaxPoolWithArgmax>("MaxPoolWithArgmax", kReals);
  for (const char* op : {"MaxPoolGrad", "MaxPoolGradV2"}) kernels.Add<MaxPoolGrad>(op, kReals);
  kernels.Add<MaxPoolGrad>("MaxPool3DGrad", {.types = {DType::kFloat32},
                                             .widen = Widen::kHalf,
                                             .limits = "of equal maxima, only the first gets the gradient"});
  kernels.Add<MaxPoolGradWithArgmax>("MaxPoolGradWithArgmax", kReals);
  for (const char* op : {"MaxPoolGradGrad", "MaxPoolGradGradV2", "MaxPool3DGradGrad"})
    kernels.Add<MaxPoolGradGrad>(op, kReals);
  for (const char* op : {"AvgPool", "AvgPool3D"}) kernels.Add<AvgPool>(op, kFloats);
  for (const char* op : {"AvgPoolGrad", "AvgPool3DGrad"}) kernels.Add<AvgPoolGrad>(op, kFloats);
}

}  // namespace tfmini
