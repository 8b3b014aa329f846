#include "kernels/cpu/tuned/direct.h"

#include "core/threads.h"
#include "kernels/cpu/tuned/gathered_product.h"

namespace tfmini::tuned {
namespace {

// From this many channels on, one tap is a long enough run for the product, and no padded copy is needed.
constexpr int64_t kLongRun = 128;

// Finds the input pixel under one tap of each window.
struct TapLocator {
  void operator()(int64_t first, int64_t count, int64_t tap, const float** starts) const {
    const int64_t down = tap / columns.filter * rows.dilation;
    const int64_t across = tap % columns.filter * columns.dilation;
    int64_t x = first % columns.output;
    for (int64_t line = first / columns.output; count > 0; ++line, x = 0) {
      const int64_t y = rows.Start(line % rows.output) + down;
      const bool is_inside = y >= 0 && y < rows.input;
      const float* row = is_inside ? input + (line / rows.output * rows.input + y) * columns.input * channels : nullptr;
      for (; x < columns.output && count > 0; ++x, --count) {
        const int64_t at = columns.Start(x) + across;
        *starts++ = is_inside && at >= 0 && at < columns.input ? row + at * channels : zeros;
      }
    }
  }

  WindowAxis rows;
  WindowAxis columns;
  const float* input;
  int64_t channels;
  const float* zeros;
};

WindowAxis WithPaddingInside(WindowAxis axis) {
  axis.input += axis.pad_before + axis.pad_after;
  axis.pad_before = axis.pad_after = 0;
  return axis;
}

Tensor Padded(const KernelContext& context, int64_t batch, const TapLocator& source) {
  const int64_t height = WithPaddingInside(source.rows).input;
  const int64_t length = WithPaddingInside(source.columns).input * source.channels;
  Tensor padded = context.Scratch(DType::kFloat32, {batch, height, length});
  auto* const to = padded.data<float>();
  const int64_t before = source.columns.pad_before * source.channels;
  const int64_t inside = source.columns.input * source.channels;
  ParallelFor(batch * height, static_cast<double>(length) / 2, [&](int64_t begin, int64_t end) {
    for (int64_t line = begin; line < end; ++line) {
      const int64_t y = line % height - source.rows.pad_before;
      float* at = to + line * length;
      if (y >= 0 && y < source.rows.input) {
        at = std::copy_n(source.input + (line / height * source.rows.input + y) * inside, inside,
                         std::fill_n(at, before, 0.0F));
      }
      std::fill(at, to + (line + 1) * length, 0.0F);
    }
  });
  return padded;
}

}  // namespace

void ConvolveDirectly(const KernelContext& context, const WindowGeometry& geometry, const float* input,
                      PackedMatrix filter, float* output, const Finish& finish) {
  TapLocator locator{geometry.axes[1], geometry.axes[2], input, geometry.in_channels, nullptr};
  const WindowAxis& rows = locator.rows;
  const WindowAxis& columns = locator.columns;
  const int64_t pixels = geometry.batch * geometry.output_pixels();
  const int64_t depth = geometry.in_channels / geometry.groups;
  const int64_t padding = std::max({rows.pad_before, rows.pad_after, columns.pad_before, columns.pad_after});
  if (geometry.taps() == 1 && padding == 0 && geometry.input_pixels() == geometry.output_pixels()) {
    return MultiplyInParallel(pixels, input, geometry.in_channels, filter, output, geometry.out_channels, finish);
  }
  Tensor scratch;
  GatheredRows layout{.depth = depth, .parts = geometry.taps()};
  const bool is_worth_copying = depth < kLongRun && padding < std::max(rows.filter, columns.filter) &&
                                padding <= std::min(rows.input, columns.input);
  if (geometry.groups == 1 && columns.dilation == 1 && (padding == 0 || is_worth_copying)) {
    // Each row of a window is then one run.
    if (padding > 0) {
      scratch = Padded(context, geometry.batch, locator);
      locator = {WithPaddingInside(rows), WithPaddingInside(columns), scratch.data<float>(), depth, nullptr};
    }
    layout = {columns.filter * depth, rows.filter, rows.filter > 1 ? rows.dilation * columns.input * depth : 0};
  } else {
    scratch = context.Scratch(DType::kFloat32, {depth});
    ZeroElements(scratch);
    locator.zeros = scratch.data<float>();
  }
  MultiplyGathered(pixels, layout, locator, filter, output, geometry.out_channels, finish);
}

void ConvolvePixels(const KernelContext& context, const WindowGeometry& geometry, std::span<const int64_t> pixels,
                    const float* input, PackedMatrix filter, float* output, const Finish& finish) {
  const int64_t n = geometry.out_channels;
  Tensor zeros = context.Scratch(DType::kFloat32, {geometry.in_channels});
  ZeroElements(zeros);
  const TapLocator locator{geometry.axes[1], geometry.axes[2], input, geometry.in_channels, zeros.data<float>()};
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
