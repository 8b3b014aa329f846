// The attrs, the shape rules and the parameter layout of the CudnnRNN ops, for every back end.
#pragma once

#include <cstdint>

#include "registry/kernel.h"

namespace tfmini {

// The gates of an LSTM lie in the order i, f, c, o, and those of a GRU in the order r, z, n.
enum class RnnCell : uint8_t { kRelu, kTanh, kLstm, kGru };

// Where the parameters of one direction of one layer start in the blob, in elements. Matrices are row-major.
struct RnnPass {
  int64_t input_width = 0;
  bool skips_input = false;       // There are no input weights: the input itself is added to every gate.
  int64_t input_weights = 0;      // [gates * units, input_width]
  int64_t recurrent_weights = 0;  // [gates * units, state]
  int64_t projection = 0;         // [state, units], if the layout projects
  int64_t input_bias = 0;         // [gates * units]
  int64_t recurrent_bias = 0;     // [gates * units]
};

// cuDNN's opaque blob: the weights of every pass, then their biases, with no padding.
// Pass `layer * directions + 1` is a layer's backward direction.
struct CudnnRnnLayout {
  RnnCell cell = RnnCell::kLstm;
  int64_t layers = 0;
  int64_t directions = 0;
  int64_t gates = 0;
  int64_t units = 0;
  int64_t state = 0;  // The width of h: less than `units` with a projection.
  int64_t input_size = 0;
  bool skip_input = false;

  int64_t passes() const { return layers * directions; }
  bool projects() const { return state != units; }
  int64_t size() const;
  RnnPass Pass(int64_t index) const;
  // Throws Error, with both sizes, unless the blob fits.
  void RequireBlob(const Tensor& params) const;

  bool operator==(const CudnnRnnLayout&) const = default;
};

// One run of CudnnRNN. States are [passes, batch, width] in memory, whatever their shape says.
struct CudnnRnnGeometry {
  CudnnRnnLayout layout;
  int64_t steps = 0;
  int64_t batch = 0;
  int64_t longest = 0;  // The greatest length.
  bool time_major = true;
  const int32_t* lengths = nullptr;  // Null if every sequence has `steps`. Lives as long as the inputs.

  int64_t Length(int64_t item) const { return lengths != nullptr ? lengths[item] : steps; }
  // The row of the input and of the output that a pass visits at `step`, which is below the item's length.
  int64_t Row(int64_t pass, int64_t step, int64_t item) const {
    const int64_t time = pass % layout.directions == 1 ? Length(item) - 1 - step : step;
    return time_major ? time * batch + item : item * steps + time;
  }
};

// Everything here throws Error for a wrong attr, size or shape.
class CudnnRnnSpec {
 public:
  enum Input : uint8_t { kInput, kInputH, kInputC, kParams, kLengths };
  enum Output : uint8_t { kOutput, kOutputH, kOutputC };

  // For any op of the family.
  explicit CudnnRnnSpec(const AttrMap& attrs);

  CudnnRnnLayout Layout(int64_t layers, int64_t units, int64_t input_size) const;
  // Checks the inputs of CudnnRNN, CudnnRNNV2 or CudnnRNNV3.
  CudnnRnnGeometry Geometry(const KernelContext& context) const;

  // The share of each layer's output that is dropped before the next layer: 0 unless the node is training.
  float dropout() const { return dropout_; }

 private:
  enum class InputMode : uint8_t { kLinear, kSkip, kAuto };

  RnnCell cell_;
  InputMode input_mode_;
  int64_t directions_;
  int64_t num_proj_;
  bool time_major_;
  float dropout_ = 0;
};

// Memory for the output of one layer, in the order of the input's rows. Rows past a length are zero.
Tensor AllocateLayerOutput(const CudnnRnnGeometry& geometry, const KernelContext& context);

// Allocates the final states, and sets what only gradients read to a scalar 0. Returns the last state's output.
int AllocateStateOutputs(const CudnnRnnGeometry& geometry, KernelContext& context);
// The same, with the states set to copies of the initial ones.
void StartStateOutputs(const CudnnRnnGeometry& geometry, KernelContext& context);

}  // namespace tfmini
