#pragma once

#include <array>
#include <optional>

#include "core/function_ref.h"
#include "core/lru_cache.h"
#include "kernels/gpu/gpu.h"
#include "kernels/gpu/products/tiling_rule.h"

namespace tfmini::gpu {

struct TileChoice {
  Tiling tiling;
  const char* declined = nullptr;  // Why the library's kernel should run instead.
  bool timed = false;
};

// One node's choices among the tilings and the library's kernel.
//
// A node's first few shapes are timed, within a budget, and the process remembers the results for equal products.
// A rule chooses for further shapes, and for all those of a deterministic session.
class TileChooser {
 public:
  // How to queue the node's work, with its present inputs, into memory that nothing reads. False is a refusal.
  struct Trials {
    FunctionRef<bool(const Tiling&)> tiles;
    FunctionRef<bool()> library;
  };

  // `variant` tells apart the nodes whose speed differs for one window.
  explicit TileChooser(int variant) : variant_(variant) {}

  // `precision` is the same in each call.
  TileChoice Choose(const KernelContext& context, Precision precision, const Window& window, const Trials& trials);

 private:
  using WindowKey = std::array<int, sizeof(Window) / sizeof(int)>;
  static constexpr size_t kMostShapes = 64;

  TileChoice ChooseAnew(const KernelContext& context, Precision precision, const Window& window, const Trials& trials);

  int variant_;
  int timed_shapes_ = 0;
  std::optional<TileCard> card_;
  LruCache<WindowKey, TileChoice> choices_{kMostShapes};
};

}  // namespace tfmini::gpu
