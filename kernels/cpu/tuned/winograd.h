// Convolutions by Winograd's minimal filtering: tiles of the input and the filter are transformed, multiplied point by
// point, and transformed back.
#pragma once

#include <compare>
#include <memory>
#include <optional>

#include "kernels/cpu/tuned/weights.h"
#include "registry/ops/window_spec.h"

namespace tfmini::tuned {

// The size of a tile of the input.
struct WinogradTile {
  int rows;
  int columns;
  auto operator<=>(const WinogradTile&) const = default;
};

// The quickest by an estimate, or nothing if the direct method is. It depends on the shapes and the SIMD width alone.
std::optional<WinogradTile> ChooseWinogradTile(const WindowGeometry& geometry);

// One packed [in_channels, out_channels] matrix for each point of the tile.
std::shared_ptr<const PackedFloats> WinogradFilter(const RawWeights& weights, WinogradTile tile,
                                                   const WindowGeometry& geometry);

// The output must not be the addend. The pixels that winograd_guard.h finds unfit may get any value.
void ConvolveByWinograd(const KernelContext& context, const WindowGeometry& geometry, WinogradTile tile,
                        const float* input, const PackedFloats& filter, float* output, const Finish& finish);

}  // namespace tfmini::tuned
