#include "kernels/cpu/tuned/rounded_lines.h"

#include <cstring>

#include "core/shapes.h"
#include "core/threads.h"
#include "kernels/cpu/tuned/bfloat16.h"
#include "kernels/cpu/tuned/flush.h"
#include "kernels/cpu/tuned/product_blocks.h"
#include "kernels/cpu/tuned/thread_memory.h"

namespace tfmini::tuned {
namespace {

constexpr int64_t kLongestRun = 256;  // Of a line's outputs.
constexpr int64_t kBandFloats = 64 << 10;

// An even number, with which a row of the filter takes the fewest steps.
int64_t PaddedChannels(const WindowGeometry& geometry) {
  const int64_t least = RoundUp(geometry.axes[0].filter * geometry.in_channels, 2);
  const auto steps = [&](int64_t channels) {
    const int64_t words = geometry.axes[2].filter * channels / 2;
    return words / WordsPerStep(words);
  };
  int64_t best = least;
  for (int64_t channels = least; BFloat16KernelsOfProcessor()->has_amx && channels < least + 32; channels += 2) {
    if (steps(channels) < steps(best)) best = channels;
  }
  return best;
}

// How much of the input so many outputs read.
int64_t Extent(const WindowAxis& axis, int64_t outputs) {
  return (outputs - 1) * axis.stride + (axis.filter - 1) * axis.dilation + 1;
}

}  // namespace

bool RoundedLines::Suits(const WindowGeometry& geometry) {
  constexpr int64_t kShortestLine = 24;
  constexpr int64_t kMostWeights = 384 << 10;
  constexpr int64_t kWidestStep = 4;
  const auto& [slices, rows, columns] = geometry.axes;
  return geometry.groups == 1 && geometry.taps() > 1 && columns.output >= kShortestLine && columns.dilation == 1 &&
         std::max({rows.stride, rows.dilation, columns.stride}) <= kWidestStep &&
         geometry.taps() * geometry.in_channels * geometry.out_channels <= kMostWeights;
}

RoundedLines::RoundedLines(const WindowGeometry& geometry, const RawWeights& weights)
    : geometry_(geometry), channels_(PaddedChannels(geometry)) {
  const int64_t area = geometry.axes[1].filter * geometry.axes[2].filter;
  const int64_t k = area * channels_;
  const int64_t n = geometry.out_channels;
  const int64_t tap_size = geometry.in_channels * n;
  const auto pack = [&](float* to) {
    Tensor matrix(DType::kFloat32, {k, n});
    for (int64_t tap = 0; tap < geometry.taps(); ++tap) {
      std::memcpy(matrix.data<float>() + tap % area * channels_ * n + tap / area * tap_size,
                  reinterpret_cast<const char*>(weights.data()) + tap * tap_size * sizeof(float),
                  tap_size * sizeof(float));
    }
    Pack(k, n, {matrix.data<float>(), n}, to, weights.scale(), DType::kBFloat16);
  };
  packed_ = weights.Packed(fmt::format("{} taps of {} rounded channels", area, channels_),
                           PackedSize(k, n, DType::kBFloat16), pack);
  weights_ = {packed_->data(), k, n, DType::kBFloat16, PackedHeight(k, DType::kBFloat16)};
}

// For the windows of one slice of the output, which is numbered through the batch. The place may lie in the padding.
void RoundedLines::RoundLine(std::span<const Source::Part> input, int64_t slice, int64_t y, Span columns,
                             uint16_t* to) const {
  const auto& [slices, rows, across] = geometry_.axes;
  const TapRange taps = slices.Taps(slice % slices.output);
  const int64_t first = std::clamp<int64_t>(0, columns.begin, columns.end);
  const int64_t end = y >= 0 && y < rows.input ? std::clamp(across.input, first, columns.end) : first;
  const auto at = [&](int64_t x) { return to + (x - columns.begin) * channels_; };
  const bool has_gaps = taps.size() * geometry_.in_channels < channels_;
  std::fill(to, at(has_gaps ? end : first), 0);
  std::fill(at(end), at(columns.end), 0);
  for (int64_t tap = taps.begin; tap < taps.end && first < end; ++tap) {
    const int64_t z =
        slice / slices.output * slices.input + slices.Start(slice % slices.output) + tap * slices.dilation;
    const int64_t pixel = (z * rows.input + y) * across.input + first;
    uint16_t* target = at(first) + tap * geometry_.in_channels;
    for (const Source::Part& part : input) {
      BFloat16KernelsOfProcessor()->round_exactly(part.data + pixel * part.channels, part.channels, end - first,
                                                  part.channels, target, channels_);
      target += part.channels;
    }
  }
}

void RoundedLines::Run(const KernelContext& context, std::span<const Source::Part> input, float* output,
                       const Finish& finish) const {
  const WindowAxis& rows = geometry_.axes[1];
  const WindowAxis& columns = geometry_.axes[2];
  const int64_t words = channels_ / 2;
  const int64_t runs = CeilDiv(columns.output, kLongestRun);
  const int64_t run = RoundUp(CeilDiv(columns.output, runs), BFloat16Kernels::kTileRows);
  const int64_t line_words = RoundUp(Extent(columns, run) * words, kLineFloats);
  const int64_t band =
      std::clamp<int64_t>((kBandFloats / line_words - Extent(rows, 1)) / rows.stride + 1, 1, rows.output);
  const GatheredRows layout = {columns.filter * words, rows.filter, rows.dilation * line_words};
  // The lines of one run follow each other.
  const int64_t lines = geometry_.batch * geometry_.axes[0].output * runs * rows.output;
  const double cycles = static_cast<double>(lines * run) * static_cast<double>(weights_.k * (weights_.n + 16)) / 64;
  const ThreadScratch scratch(context, ThreadsFor(cycles), Extent(rows, band) * line_words);
  ForEachPiece(lines, cycles, std::min<int64_t>(band, 4), [&](Span piece) {
    const ScopedFlush flush;
    const ScopedTileRegisters registers(BFloat16KernelsOfProcessor(), layout.depth);
    float* const rounded = scratch.Own();
    for (int64_t line = piece.begin; line < piece.end;) {
      const int64_t top = line % rows.output;
      const int64_t left = line / rows.output % runs * run;
      const int64_t slice = line / rows.output / runs;
      const int64_t height = std::min({band, rows.output - top, piece.end - line});
      const int64_t width = std::min(run, columns.output - left);
      line += height;
      for (int64_t i = 0, done = 0; i < height && width > 0; ++i) {
        for (; done < Extent(rows, i + 1); ++done) {
          RoundLine(input, slice, rows.Start(top) + done,
                    {columns.Start(left), columns.Start(left) + Extent(columns, width)},
                    reinterpret_cast<uint16_t*>(rounded + done * line_words));
        }
        const int64_t pixel = (slice * rows.output + top + i) * columns.output + left;
        MultiplyRounded(width, rounded + i * rows.stride * line_words, columns.stride * words, layout, weights_,
                        output + pixel * weights_.n, finish.From(pixel, 0));
      }
    }
  });
}

}  // namespace tfmini::tuned
