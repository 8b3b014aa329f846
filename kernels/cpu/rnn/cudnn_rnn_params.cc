// The size of cuDNN's opaque blob, and its conversion to and from one matrix and one bias for each gate.
// The canonical tensors come in the order in which the blob holds them.
#include "core/function_ref.h"
#include "kernels/cpu/rnn/register.h"
#include "registry/ops/cudnn_rnn_spec.h"

namespace tfmini {
namespace {

constexpr int kFirstTensor = 3;  // After num_layers, num_units and input_size.

CudnnRnnLayout ReadLayout(const CudnnRnnSpec& spec, const KernelContext& context) {
  return spec.Layout(ScalarInt(context.input(0), "num_layers"), ScalarInt(context.input(1), "num_units"),
                     ScalarInt(context.input(2), "input_size"));
}

class ParamsSize : public Kernel {
 public:
  explicit ParamsSize(const NodeView& node) : spec_(node.attrs) {}
  void Run(KernelContext& context) override {
    SetIntAt(context.Allocate(0, {1}), 0, ReadLayout(spec_, context).size());
  }

 private:
  CudnnRnnSpec spec_;
};

class Conversion : public Kernel {
 public:
  explicit Conversion(const NodeView& node)
      : spec_(node.attrs),
        weights_(node.attrs.Int(node.attrs.Has("num_params") ? "num_params" : "num_params_weights")),
        biases_(node.attrs.Int(node.attrs.Has("num_params") ? "num_params" : "num_params_biases")) {}

 protected:
  CudnnRnnLayout CheckedLayout(const KernelContext& context) const {
    const CudnnRnnLayout layout = ReadLayout(spec_, context);
    const int64_t biases = layout.passes() * 2 * layout.gates;
    const int64_t weights = biases + (layout.projects() ? layout.passes() : 0);
    if (weights != weights_ || biases != biases_) {
      Fail("the node has {} weights and {} biases, but {} layer(s) in {} direction(s) need {} and {}", weights_,
           biases_, layout.layers, layout.directions, weights, biases);
    }
    return layout;
  }

  // The input weights that skip_input leaves out have the shape [units, 0].
  void ForEachTensor(const CudnnRnnLayout& layout,
                     FunctionRef<void(int index, const Shape& shape, int64_t offset)> visit) const {
    int index = 0;
    int64_t offset = 0;
    const auto next = [&](int64_t count, const Shape& shape) {
      for (int64_t i = 0; i < count; ++i, offset += shape.num_elements()) visit(index++, shape, offset);
    };
    for (int64_t i = 0; i < layout.passes(); ++i) {
      const RnnPass pass = layout.Pass(i);
      next(layout.gates, {layout.units, pass.skips_input ? 0 : pass.input_width});
      next(layout.gates, {layout.units, layout.state});
      next(layout.projects() ? 1 : 0, {layout.state, layout.units});
    }
    next(biases_, {layout.units});
  }

  CudnnRnnSpec spec_;
  int64_t weights_;
  int64_t biases_;
};

class ParamsToCanonical : public Conversion {
 public:
  using Conversion::Conversion;

  void Run(KernelContext& context) override {
    const CudnnRnnLayout layout = CheckedLayout(context);
    const Tensor& params = context.input(kFirstTensor);
    layout.RequireBlob(params);
    ForEachTensor(layout, [&](int index, const Shape& shape, int64_t offset) {
      context.SetOutput(index, ViewOf(params, shape, offset));
    });
  }
};

class CanonicalToParams : public Conversion {
 public:
  using Conversion::Conversion;

  void Run(KernelContext& context) override {
    const CudnnRnnLayout layout = CheckedLayout(context);
    // Only sizes count, because TensorFlow's savers pass flattened matrices. They pass the skipped ones too.
    ForEachTensor(layout, [&](int index, const Shape& shape, int64_t /*offset*/) {
      const Tensor& given = context.input(kFirstTensor + index);
      const int64_t size = shape.num_elements();
      if (given.size() == size || (size == 0 && given.size() == layout.units * layout.input_size)) return;
      Fail("{}[{}] has {} elements, but its shape {} needs {}", index < weights_ ? "weights" : "biases",
           index < weights_ ? index : index - weights_, given.size(), shape, size);
    });
    Tensor& params = context.Allocate(0, {layout.size()});
    ForEachTensor(layout, [&](int index, const Shape& shape, int64_t offset) {
      CopyElements(context.input(kFirstTensor + index), 0, params, offset, shape.num_elements());
    });
  }
};

}  // namespace

void RegisterCudnnRnnParamsKernels(KernelTable& kernels) {
  const KernelTraits traits = {.types = kFloatTypes + kHalfTypes};
  kernels.Add<ParamsSize>("CudnnRNNParamsSize", traits);
  kernels.Add<ParamsToCanonical>("CudnnRNNParamsToCanonical", traits);
  kernels.Add<ParamsToCanonical>("CudnnRNNParamsToCanonicalV2", traits);
  kernels.Add<CanonicalToParams>("CudnnRNNCanonicalToParams", traits);
  kernels.Add<CanonicalToParams>("CudnnRNNCanonicalToParamsV2", traits);
}

}  // namespace tfmini
