// One direction of one layer of CudnnRNN as a oneDNN primitive that runs forward over dense, time-major steps.
#pragma once

#include <array>

#include "kernels/mkl/dnnl.h"
#include "registry/ops/cudnn_rnn_spec.h"

namespace tfmini::mkl {

// oneDNN knows no sequence lengths. So that an LSTM's cell state lasts to the end all the same, its input gets one more
// feature, which is 1 in the steps past a length. The weights of that feature shut the input gate and open the forget
// gate. All other final states can be read from the output.
inline bool MarksPadding(const CudnnRnnGeometry& geometry) {
  return geometry.lengths != nullptr && geometry.layout.cell == RnnCell::kLstm;
}

// The parameters of a pass with their gates in oneDNN's order, before packing.
struct RnnPassWeights {
  enum Matrix : uint8_t { kInput, kRecurrent, kProjection, kMatrices };

  RnnPassWeights(const CudnnRnnGeometry& geometry, int64_t index, const Tensor& params);

  std::array<Tensor, kMatrices> matrices;  // Views of the blob where that will do.
  Tensor bias;
};

class RnnPassPrimitive {
 public:
  // The states are [batch, width]. Only an LSTM has c.
  struct Data {
    const float* x;
    const float* h;
    const float* c;
    float* y;
    float* last_h;
    float* last_c;
  };
  using Packed = std::array<Tensor, RnnPassWeights::kMatrices>;

  // For geometry.longest steps of `batch` sequences. `constant` is null for weights that may change, and otherwise
  // outlives this. Shares the packed weights of `similar`, the same pass at other shapes, where it can. Throws
  // dnnl::error.
  RnnPassPrimitive(const CudnnRnnGeometry& geometry, int64_t index, int64_t batch, const RnnPassWeights* constant,
                   const RnnPassPrimitive* similar, WeightStore& store);

  // Before each Run. `weights` and the result must live until that ends.
  Packed BindWeights(const RnnPassWeights& weights, Arena* arena);
  void Run(const Data& data, Arena* arena);

  const std::string& name() const { return primitive_.name(); }

 private:
  bool is_lstm_;
  size_t matrices_;
  Primitive primitive_;
  std::array<Layout, RnnPassWeights::kMatrices> layouts_;
  std::array<Weights, RnnPassWeights::kMatrices> weights_;
};

}  // namespace tfmini::mkl
