#include "kernels/gpu/products/tiling_rule.h"

#include <algorithm>

#include "kernels/gpu/gpu.h"

namespace tfmini::gpu {
namespace {

constexpr size_t kMostTilings = 8;
constexpr double kWorstRatio = 1.5;  // To the best estimate.
constexpr int kStaticSharedBytes = 128;

// In microseconds, fitted to the layers of image and text models on an H100. Blocks that share a multiprocessor
// overlap their waits, but not their work.
double Estimate(const TileCard& card, Precision precision, const Window& window, const Tiling& tiling) {
  const TileShape shape = TileShapeAt(precision, tiling.shape);
  const bool splits = tiling.split > 1;
  const int64_t blocks =
      int64_t{PiecesOf(window.rows(), shape.rows)} * PiecesOf(window.out_channels, shape.columns) * tiling.split;
  // A cluster lies within one group of multiprocessors, so larger ones leave some idle.
  const int usable = card.multiprocessors - (tiling.split > 2 ? card.multiprocessors / 11 : 0);
  const int64_t each = CeilDiv(blocks, usable);
  const int slices = PiecesOf(PiecesOf(window.depth(), kSliceDepth), tiling.split);
  const double area = shape.rows * shape.columns / 4096.0;
  const double products = precision == Precision::kFp32 ? 3 : 1;

  const double waits = 0.66 + 0.19 * slices;
  const double work = slices * (0.096 * area * products + 0.0012 * shape.rows) + 0.49 * area;
  return (splits ? 1.66 : 1.21) + static_cast<double>(CeilDiv(each, shape.blocks)) * waits +
         static_cast<double>(each) * work;
}

}  // namespace

TileCard TileCard::Of(int ordinal, Precision precision) {
  TileCard card = {};
  constexpr char kWhat[] = "asking for the card's properties";
  Check(GetTileArchitecture(&card.architecture), kWhat);
  Check(cudaDeviceGetAttribute(&card.multiprocessors, cudaDevAttrMultiProcessorCount, ordinal), kWhat);
  int shared_bytes = 0;
  Check(cudaDeviceGetAttribute(&shared_bytes, cudaDevAttrMaxSharedMemoryPerBlockOptin, ordinal), kWhat);
  for (int index = 0; index < kTileShapes && card.architecture >= 80; ++index) {
    const TileShape shape = TileShapeAt(precision, index);
    if (shape.SharedBytes(precision, shape.stages) + kStaticSharedBytes > shared_bytes) continue;
    // A share of a card, as under MIG or MPS, may have room for smaller clusters, or for none.
    int split = 1;
    if (card.architecture >= 90 && GetMostSplit(precision, index, &split) != cudaSuccess) cudaGetLastError();
    card.most_split[index] = std::max(split, 1);
  }
  return card;
}

std::vector<Tiling> PromisingTilings(const TileCard& card, Precision precision, const Window& window) {
  std::vector<Tiling> tilings;
  for (int index = 0; index < kTileShapes; ++index) {
    const int most_split = std::min(card.most_split[index], PiecesOf(window.depth(), kSliceDepth));
    for (const int split : {1, 2, 3, 4, 6, kMostSplit}) {
      if (split <= most_split) tilings.push_back({index, split});
    }
  }
  const auto estimate = [&](const Tiling& tiling) { return Estimate(card, precision, window, tiling); };
  std::ranges::stable_sort(tilings, {}, estimate);
  while (tilings.size() > kMostTilings ||
         (!tilings.empty() && estimate(tilings.back()) > kWorstRatio * estimate(tilings.front()))) {
    tilings.pop_back();
  }
  return tilings;
}

}  // namespace tfmini::gpu
