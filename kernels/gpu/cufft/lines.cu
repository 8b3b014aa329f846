#include "kernels/gpu/cuda/elements.cuh"
#include "kernels/gpu/cufft/lines.h"

namespace tfmini::gpu {
namespace {

template <class T>
__global__ void RowsFromLines(AxisView view, bool is_real, bool is_mirrored, const T* lines, uint32_t length, T* rows) {
  const uint32_t i = ThreadNumber();
  const uint32_t line = i / length;
  if (line >= view.outer * view.inner) return;
  const bool is_reflection = is_mirrored && i % length > length / 2;
  const uint32_t k = is_reflection ? length - i % length : i % length;
  const uint32_t at = (line / view.inner * view.length + k) * view.inner + line % view.inner;
  rows[2 * i] = k < view.length ? lines[is_real ? at : 2 * at] : 0;
  rows[2 * i + 1] = k < view.length && !is_real ? (is_reflection ? -1 : 1) * lines[2 * at + 1] : 0;
}

template <class T>
__global__ void LinesFromRows(const T* rows, uint32_t length, T scale, AxisView view, bool is_real, T* lines) {
  const uint32_t i = ThreadNumber();
  const uint32_t outer = i / view.inner / view.length;
  if (outer >= view.outer) return;
  const T* const value = rows + 2 * ((outer * view.inner + i % view.inner) * length + i / view.inner % view.length);
  lines[is_real ? i : 2 * i] = value[0] * scale;
  if (!is_real) lines[2 * i + 1] = value[1] * scale;
}

Element PartOf(const FourierRows& rows) { return rows.is_double ? Element::kFloat64 : Element::kFloat32; }

}  // namespace

cudaError_t LaunchRowsFromLines(cudaStream_t stream, AxisView view, bool is_real, bool is_mirrored, const void* lines,
                                const FourierRows& rows) {
  return WithFloatType(PartOf(rows), [&](auto zero) {
    using T = decltype(zero);
    RowsFromLines<<<BlocksFor(view.outer * view.inner * rows.length), kBlockThreads, 0, stream>>>(
        view, is_real, is_mirrored, static_cast<const T*>(lines), rows.length, static_cast<T*>(rows.data));
  });
}

cudaError_t LaunchLinesFromRows(cudaStream_t stream, const FourierRows& rows, double scale, AxisView view, bool is_real,
                                void* lines) {
  return WithFloatType(PartOf(rows), [&](auto zero) {
    using T = decltype(zero);
    LinesFromRows<<<BlocksFor(view.outer * view.length * view.inner), kBlockThreads, 0, stream>>>(
        static_cast<const T*>(rows.data), rows.length, static_cast<T>(scale), view, is_real, static_cast<T*>(lines));
  });
}

}  // namespace tfmini::gpu
