#include "kernels/gpu/cuda/elements.cuh"
#include "kernels/gpu/cuda/indexing.h"

namespace tfmini::gpu {
namespace {

template <class Word>
__global__ void Gather(const __grid_constant__ GatherLayout layout, uint32_t count, const Word* x, Source indices,
                       Word* y, FaultSink faults) {
  const uint32_t i = ThreadNumber();
  if (i >= count) return;
  const uint32_t width = layout.cell_bytes / sizeof(Word);
  const uint32_t cell = i / width;
  uint32_t row = cell / layout.picks;
  const uint32_t tuple = row / layout.outer * layout.picks + cell % layout.picks;
#pragma unroll 1
  for (int k = 0; k < layout.depth; ++k) {
    const int64_t index = Load<int64_t>(indices, tuple * layout.depth + k);
    if (index < 0 || index >= layout.limits[k]) {
      if (!layout.skips_bad_indices) faults.Report(index, layout.limits[k]);
      y[i] = Word{};
      return;
    }
    row = row * layout.limits[k] + static_cast<uint32_t>(index);
  }
  y[i] = x[row * width + i % width];
}

template <class Word>
__global__ void OneHot(AxisView view, Source indices, const Word* on, const Word* off, Word* y) {
  const uint32_t i = ThreadNumber();
  const uint32_t row = i / view.inner;
  if (row >= view.outer * view.length) return;
  y[i] = Load<int64_t>(indices, row / view.length * view.inner + i % view.inner) == row % view.length ? *on : *off;
}

template <class Word>
__global__ void ReverseSequence(AxisView batch, AxisView time, const Word* x, Source lengths, Word* y,
                                FaultSink faults) {
  const uint32_t i = ThreadNumber();
  if (i >= time.outer * time.length * time.inner) return;
  int64_t length = Load<int64_t>(lengths, i / batch.inner % batch.length);
  if (length < 0 || length > time.length) {
    faults.Report(length, time.length);
    length = 0;
  }
  const int64_t step = i / time.inner % time.length;
  y[i] = x[step < length ? i + (length - 1 - 2 * step) * time.inner : i];
}

template <class Word>
__global__ void Band(AxisView rows, int64_t below, int64_t above, const Word* x, Word* y) {
  const uint32_t i = ThreadNumber();
  if (i >= rows.outer * rows.length * rows.inner) return;
  const int64_t distance = int64_t{i % rows.inner} - i / rows.inner % rows.length;
  y[i] = distance >= -below && distance <= above ? x[i] : Word{};
}

}  // namespace

cudaError_t LaunchBand(cudaStream_t stream, size_t element_size, AxisView rows, int64_t below, int64_t above,
                       const void* x, void* y) {
  return WithWord(element_size, [&](auto word) {
    using Word = decltype(word);
    Band<<<BlocksFor(rows.outer * rows.length * rows.inner), kBlockThreads, 0, stream>>>(
        rows, below, above, static_cast<const Word*>(x), static_cast<Word*>(y));
  });
}

cudaError_t LaunchGather(cudaStream_t stream, const GatherLayout& layout, const void* x, Source indices, void* y,
                         FaultSink faults) {
  return WithWord(AddressOf(x) | AddressOf(y) | layout.cell_bytes, [&](auto word) {
    using Word = decltype(word);
    const uint32_t count = layout.cell_bytes / sizeof(Word) * layout.batches * layout.outer * layout.picks;
    Gather<<<BlocksFor(count), kBlockThreads, 0, stream>>>(layout, count, static_cast<const Word*>(x), indices,
                                                           static_cast<Word*>(y), faults);
  });
}

cudaError_t LaunchOneHot(cudaStream_t stream, size_t element_size, AxisView view, Source indices, const void* on,
                         const void* off, void* y) {
  return WithWord(element_size, [&](auto word) {
    using Word = decltype(word);
    OneHot<<<BlocksFor(view.outer * view.length * view.inner), kBlockThreads, 0, stream>>>(
        view, indices, static_cast<const Word*>(on), static_cast<const Word*>(off), static_cast<Word*>(y));
  });
}

cudaError_t LaunchReverseSequence(cudaStream_t stream, size_t element_size, AxisView batch, AxisView time,
                                  const void* x, Source lengths, void* y, FaultSink faults) {
  return WithWord(element_size, [&](auto word) {
    using Word = decltype(word);
    ReverseSequence<<<BlocksFor(time.outer * time.length * time.inner), kBlockThreads, 0, stream>>>(
        batch, time, static_cast<const Word*>(x), lengths, static_cast<Word*>(y), faults);
  });
}

}  // namespace tfmini::gpu
