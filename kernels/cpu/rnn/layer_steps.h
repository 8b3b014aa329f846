#pragma once

#include <span>

#include "kernels/cpu/rnn/packed_cell.h"

namespace tfmini {

// Runs one layer, with a packed cell for each direction. Throws Error for a length that a direction checks.
void RunLayer(const RecurrentCell& cell, std::span<const PackedCell> weights, const LayerRun& run,
              const KernelContext& context);

}  // namespace tfmini
