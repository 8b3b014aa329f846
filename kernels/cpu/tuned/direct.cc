#include "kernels/cpu/tuned/direct.h"

#include "core/threads.h"
#include "kernels/cpu/tuned/gathered_product.h"

namespace tfmini::tuned {
namespace {

// From this many channels on, one tap is a long enough run for the product, and no padded copy is needed.
constexpr int64_t kLongRun = 128;

// Finds the input pixel under one tap of each window.
struct TapLocator {
  void operator()(int64_t first, int64_t count, int64_t part, const float** starts) const {
    const auto& [slices, rows, columns] = axes;
    const int64_t tap = part * taps_per_part;
    const int64_t deep = tap / columns.filter / rows.filter * slices.dilation;
    const int64_t down = tap / columns.filter % rows.filter * rows.dilation;
    const int64_t across = tap % columns.filter * columns.dilation;
    const int64_t step = columns.stride * channels;
    // The windows for which the tap lies inside a row.
    const int64_t inside_begin = CeilDiv(std::max<int64_t>(columns.pad_before - across, 0), columns.stride);
    const int64_t inside_end =
        CeilDiv(std::max<int64_t>(columns.input + columns.pad_before - across, 0), columns.stride);
    int64_t x = first % columns.output;
    int64_t row = first / columns.output % rows.output;
    int64_t slice = first / columns.output / rows.output % slices.output;
    int64_t image = first / columns.output / rows.output / slices.output;
    for (; count > 0; x = 0) {
      const int64_t z = slices.Start(slice) + deep;
      const int64_t y = rows.Start(row) + down;
      const int64_t end = std::min(columns.output, x + count);
      count -= end - x;
      if (z >= 0 && z < slices.input && y >= 0 && y < rows.input) {
        for (; x < std::min(inside_begin, end); ++x) *starts++ = zeros;
        int64_t at =
            (((image * slices.input + z) * rows.input + y) * columns.input + columns.Start(x) + across) * channels;
        for (const int64_t stop = std::min(inside_end, end); x < stop; ++x, at += step) *starts++ = input + at;
      }
      for (; x < end; ++x) *starts++ = zeros;
      if (++row < rows.output) continue;
      row = 0;
      if (++slice < slices.output) continue;
      slice = 0;
      ++image;
    }
  }

  std::array<WindowAxis, 3> axes;
  const float* input;
  int64_t channels;
  const float* zeros = nullptr;
  int64_t taps_per_part = 1;  // A part is found by its first.
};

bool IsPadded(const WindowAxis& axis) { return axis.pad_before + axis.pad_after > 0; }

}  // namespace

Tensor Padded(const KernelContext& context, const float* images, int64_t batch, int64_t channels,
              std::array<WindowAxis, 3>& axes) {
  constexpr int64_t kLongestRun = 16 << 10;
  const std::array<WindowAxis, 3> bare = axes;
  for (WindowAxis& axis : axes) axis.input += std::exchange(axis.pad_before, 0) + std::exchange(axis.pad_after, 0);
  const int64_t length = axes[2].input * channels;
  Tensor padded = context.Scratch(DType::kFloat32, {batch, axes[0].input, axes[1].input, length});
  auto* const to = padded.data<float>();
  const int64_t before = bare[2].pad_before * channels;
  const int64_t inside = bare[2].input * channels;
  const int64_t runs = CeilDiv(length, kLongestRun);
  const auto copy_run = [&](int64_t line, Span run) {
    const int64_t slice = line / axes[1].input;
    const int64_t y = line % axes[1].input - bare[1].pad_before;
    const int64_t z = slice % axes[0].input - bare[0].pad_before;
    const bool is_inside = y >= 0 && y < bare[1].input && z >= 0 && z < bare[0].input;
    const int64_t begin = std::clamp(before, run.begin, run.end);
    const int64_t end = is_inside ? std::clamp(before + inside, run.begin, run.end) : begin;
    float* const target = to + line * length;
    const int64_t source = ((slice / axes[0].input * bare[0].input + z) * bare[1].input + y) * inside;
    std::fill(target + run.begin, target + begin, 0.0F);
    if (begin < end) std::copy_n(images + source + begin - before, end - begin, target + begin);
    std::fill(target + end, target + run.end, 0.0F);
  };
  ParallelFor(padded.size() / length * runs, static_cast<double>(length) / static_cast<double>(2 * runs) + 50,
              [&](int64_t begin, int64_t end) {
                for (int64_t i = begin; i < end; ++i) copy_run(i / runs, PartOf(length, i % runs, runs));
              });
  return padded;
}

bool IsPointwise(const WindowGeometry& geometry) {
  return geometry.taps() == 1 && std::ranges::none_of(geometry.axes, IsPadded) &&
         geometry.input_pixels() == geometry.output_pixels();
}

void ConvolveDirectly(const KernelContext& context, const WindowGeometry& geometry, const float* input,
                      PackedMatrix filter, float* output, const Finish& finish) {
  const int64_t pixels = geometry.batch * geometry.output_pixels();
  if (IsPointwise(geometry)) {
    return MultiplyInParallel(pixels, input, geometry.in_channels, filter, output, geometry.out_channels, finish);
  }
  TapLocator locator{geometry.axes, input, geometry.in_channels};
  const auto& [slices, rows, columns] = locator.axes;
  const int64_t depth = geometry.in_channels / geometry.groups;
  const bool is_padded = std::ranges::any_of(geometry.axes, IsPadded);
  const auto is_narrow = [](const WindowAxis& axis) {
    return std::max(axis.pad_before, axis.pad_after) <= std::max<int64_t>(axis.input / 2, 1);
  };
  // Rounding copies each window anyway, and a line of taps is short if it is the only one.
  const bool has_short_runs =
      depth * (filter.type == DType::kFloat32 ? 1 : 4) < kLongRun && (depth < kLongRun / 4 || geometry.taps() > 2);
  const bool is_worth_copying = geometry.groups == 1 && has_short_runs && std::ranges::all_of(geometry.axes, is_narrow);
  Tensor scratch;
  GatheredRows layout{.depth = depth, .parts = geometry.taps()};
  if (is_padded && !is_worth_copying) {
    scratch = context.Scratch(DType::kFloat32, {depth});
    ZeroElements(scratch);
    locator.zeros = scratch.data<float>();
  } else {
    if (is_padded) {
      scratch = Padded(context, input, geometry.batch, depth, locator.axes);
      locator.input = scratch.data<float>();
    }
    if (geometry.groups == 1 && (columns.dilation == 1 || columns.filter == 1)) {
      // Each row of a window is one run.
      layout = {columns.filter * depth, rows.filter, rows.filter > 1 ? rows.dilation * columns.input * depth : 0,
                slices.filter};
    } else {
      layout = {depth, columns.filter, columns.dilation * geometry.in_channels, slices.filter * rows.filter};
    }
    locator.taps_per_part = geometry.taps() / layout.parts;
  }
  MultiplyGathered(pixels, layout, locator, filter, output, geometry.out_channels, finish);
}

void ConvolvePixels(const KernelContext& context, const WindowGeometry& geometry, std::span<const int64_t> pixels,
                    const float* input, PackedMatrix filter, float* output, const Finish& finish) {
  const int64_t n = geometry.out_channels;
  Tensor zeros = context.Scratch(DType::kFloat32, {geometry.in_channels});
  ZeroElements(zeros);
  const TapLocator locator{geometry.axes, input, geometry.in_channels, zeros.data<float>()};
  const auto locate = [&](int64_t first, int64_t count, int64_t tap, const float** starts) {
    for (int64_t i = 0, run = 0; i < count; i += run) {
      const int64_t pixel = pixels[first + i];
      for (run = 1; i + run < count && pixels[first + i + run] == pixel + run;) ++run;
      locator(pixel, run, tap, starts + i);
    }
  };
  Tensor scratch = context.Scratch(DType::kFloat32, {std::ssize(pixels), n});
  auto* const rows = scratch.data<float>();
  const auto for_each_row = [&](auto copy) {
    ParallelFor(std::ssize(pixels), static_cast<double>(n) / 2, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) copy(pixels[i], rows + i * n);
    });
  };
  Finish in_rows = finish;
  if (finish.addend != nullptr) {
    for_each_row([&](int64_t pixel, float* row) { std::copy_n(finish.From(pixel, 0).addend, n, row); });
    in_rows.addend = rows;
    in_rows.addend_stride = n;
  }
  MultiplyGathered(std::ssize(pixels), {.depth = geometry.in_channels, .parts = geometry.taps()}, locate, filter, rows,
                   n, in_rows);
  for_each_row([&](int64_t pixel, const float* row) { std::copy_n(row, n, output + pixel * n); });
}

}  // namespace tfmini::tuned
