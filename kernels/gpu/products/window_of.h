#pragma once

#include <optional>

#include "kernels/gpu/products/window.h"
#include "registry/kernel.h"
#include "registry/ops/matmul_spec.h"
#include "registry/ops/window_spec.h"

namespace tfmini::gpu {

// These give nothing, for the reason kNoWindow, where a Window cannot describe the shapes.
std::optional<Window> WindowOf(const WindowGeometry& geometry);  // With two spatial dimensions.
std::optional<Window> WindowOf(const MatMulDims& dims);          // With one matrix b.
inline constexpr char kNoWindow[] = "a tensor is empty, or too large for 32-bit positions";

inline constexpr char kNoPlainSums[] = "the bias or the residual does not have the result's shape";

// Why the kernels cannot take the 16-bit tensors of a narrow node, or null.
const char* UnfitHalves(const KernelContext& context, const Window& window);

// The same product. Where windows lie side by side, a row of one is a single pixel, whose channels may be whole quads.
Window WithPatchesJoined(Window window);

}  // namespace tfmini::gpu
