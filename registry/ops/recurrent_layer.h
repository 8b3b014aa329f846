// One layer of recurrent cells and one run of it, as every back end sees them. nvcc reads this too.
#pragma once

#include <cstdint>

namespace tfmini {

inline constexpr int kMostGates = 4;
inline constexpr int kMostDirections = 2;

// Each gate has an input part, x * W + b, and a recurrent part, h * R + b'. The gates lie in cuDNN's order.
enum class CellKind : uint8_t {
  kSimple,         // h = act(sum)
  kLstm,           // Gates i, f, g, o: c = f * c + i * act(g), h = o * act(c)
  kGru,            // Gates r, z, n: h = z * h + (1 - z) * act(n's input part + r * n's recurrent part)
  kGruResetFirst,  // The same, but n's recurrent part is (r * h) * R + b', and is added as it is.
};

enum class CellActivation : uint8_t { kTanh, kRelu, kNone };

struct RecurrentCell {
  CellKind kind = CellKind::kSimple;
  CellActivation activation = CellActivation::kTanh;
  bool hard_gates = false;  // Gates are clamped to [0, 1] in place of the sigmoid.
  bool peepholes = false;   // An LSTM's i and f see the old c, and o the new one.
  float clip = 0;           // If positive, the bound on an LSTM's c.
  int64_t features = 0;
  int64_t units = 0;
};

constexpr int GateCount(CellKind kind) { return kind == CellKind::kSimple ? 1 : kind == CellKind::kLstm ? 4 : 3; }
// The gates whose recurrent part is a product with h itself. They come first.
constexpr int DirectGateCount(CellKind kind) { return kind == CellKind::kGruResetFirst ? 2 : GateCount(kind); }

// What a sequence puts out at a step that it sits out. Its state stays as it is.
enum class IdleOutput : uint8_t {
  kZeros,
  kPrevious,  // Its last output, and zeros before the first.
  kState,
};

struct StateRun {
  const float* first = nullptr;
  int64_t first_stride = 0;  // 0 if one row serves the whole batch.
  float* last = nullptr;     // [batch, units]
};

// A sequence takes a step at each time that is below its length and that its mask allows.
struct DirectionRun {
  bool backward = false;
  StateRun h;
  StateRun c;                        // Of an LSTM.
  const int32_t* lengths = nullptr;  // [batch], or null.
  bool checks_lengths = false;       // A length outside [0, steps] is an error.
  const bool* mask = nullptr;        // [steps, batch], or null.
};

// The memory is all on the host, or all on the device.
struct LayerRun {
  int64_t steps = 0;
  int64_t batch = 0;
  const float* x = nullptr;
  float* y = nullptr;  // A row holds the directions' outputs side by side.
  // The distances in rows. With a `y_time_stride` of 0, each step's output replaces the one before.
  int64_t x_time_stride = 0;
  int64_t x_item_stride = 0;
  int64_t y_time_stride = 0;
  int64_t y_item_stride = 0;
  IdleOutput idle = IdleOutput::kZeros;
  int directions = 1;
  DirectionRun direction[kMostDirections];
};

}  // namespace tfmini
