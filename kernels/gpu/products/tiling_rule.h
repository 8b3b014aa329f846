// Which tilings suit a product, without running any.
#pragma once

#include <array>
#include <vector>

#include "kernels/gpu/products/tiles.h"

namespace tfmini::gpu {

struct TileCard {
  int architecture;  // Of the code that it runs.
  int multiprocessors;
  std::array<int, kTileShapes> most_split;  // By shape; 0 for one that the card cannot run.

  // It must be the current one.
  static TileCard Of(int ordinal, Precision precision);
};

// The few that are worth timing, the most promising first. None if the card cannot run any.
std::vector<Tiling> PromisingTilings(const TileCard& card, Precision precision, const Window& window);

}  // namespace tfmini::gpu
