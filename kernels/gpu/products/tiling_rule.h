// Which tilings suit a product, without running any.
#pragma once

#include <vector>

#include "kernels/gpu/products/tiles.h"

namespace tfmini::gpu {

struct TileCard {
  int architecture;  // Of the code that it runs.
  int multiprocessors;
  int shared_bytes;  // The most for one block.

  // It must be the current one.
  static TileCard Of(int ordinal);
};

// The few that are worth timing, the most promising first. None if the card cannot run any.
std::vector<Tiling> PromisingTilings(const TileCard& card, Precision precision, const Window& window);

}  // namespace tfmini::gpu
