// Convolutions by Winograd's minimal filtering: tiles of the input and the filter are transformed, multiplied point by
// point, and transformed back. Tiles span height and width; the taps in depth count as further input channels.
#pragma once

#include <compare>
#include <memory>
#include <optional>

#include "kernels/cpu/tuned/source.h"
#include "kernels/cpu/tuned/weights.h"
#include "registry/ops/window_spec.h"

namespace tfmini::tuned {

// The size of a tile of the input.
struct WinogradTile {
  int rows;
  int columns;
  auto operator<=>(const WinogradTile&) const = default;
};

// An axis as tiles cover it. Under a dilation they interleave, and each takes every so many positions.
struct TiledAxis : WindowAxis {
  TiledAxis(const WindowAxis& axis, int64_t points) : WindowAxis(axis), points(points), outputs(points - filter + 1) {
    if (filter == 1) dilation = 1;
    const int64_t span = outputs * dilation;
    tiles = output / span * dilation + std::min(dilation, output % span);
  }

  // A tile's first output, and how many of those from there on exist.
  int64_t First(int64_t tile) const {
    return dilation == 1 ? tile * outputs : tile / dilation * outputs * dilation + tile % dilation;
  }
  int64_t Kept(int64_t first) const {
    return std::min(outputs, dilation == 1 ? output - first : CeilDiv(output - first, dilation));
  }

  int64_t points;
  int64_t outputs;  // Of a tile.
  int64_t tiles;
};

// The input may be so many tensors side by side, each with at least a vector of channels.
inline constexpr size_t kMostWinogradParts = 4;

// The quickest by an estimate, or nothing if the direct method is. It depends on the shapes and the SIMD width alone.
std::optional<WinogradTile> ChooseWinogradTile(const WindowGeometry& geometry);

// One packed [taps in depth * in_channels, out_channels] matrix for each point of the tile.
std::shared_ptr<const PackedFloats> WinogradFilter(const RawWeights& weights, WinogradTile tile,
                                                   const WindowGeometry& geometry);

// The output must not be the addend. The pixels that winograd_guard.h finds unfit may get any value.
void ConvolveByWinograd(const KernelContext& context, const WindowGeometry& geometry, WinogradTile tile,
                        std::span<const Source::Part> input, const PackedFloats& filter, float* output,
                        const Finish& finish);

}  // namespace tfmini::tuned
