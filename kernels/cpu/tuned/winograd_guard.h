// Winograd's transforms spread the rounding of a tile's largest terms over all its outputs. This finds the outputs
// whose own terms may be too small for that, by the rule in docs/accuracy.md.
#pragma once

#include "kernels/cpu/tuned/filter_profile.h"
#include "kernels/cpu/tuned/winograd.h"

namespace tfmini::tuned {

// The pixels of the output, numbered through the batch, that need the direct method: an ascending vector of int64. They
// include each tile that reads an infinity or a NaN. The profile must suit Winograd.
Tensor PixelsUnfitForWinograd(const KernelContext& context, const WindowGeometry& geometry, WinogradTile tile,
                              const FilterProfile& profile, std::span<const Source::Part> input);

}  // namespace tfmini::tuned
