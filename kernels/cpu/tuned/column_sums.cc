#include "kernels/cpu/tuned/column_sums.h"

#include <fmt/ranges.h>

#include <cstring>

#include "core/shapes.h"
#include "core/threads.h"
#include "kernels/cpu/tuned/direct.h"
#include "kernels/cpu/tuned/flush.h"
#include "kernels/cpu/tuned/gathered_product.h"
#include "kernels/cpu/tuned/thread_memory.h"
#include "kernels/cpu/tuned/tiles.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/tuned/column_sums.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/cpu/tuned/registers-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tfmini::HWY_NAMESPACE {

// Sets some pixels of a line, and applies a clamp. It reads `products` and `bias` to the end of a vector, and what it
// writes past one pixel is overwritten by the next.
void SumColumns(const float* products, const int64_t* offsets, const int64_t* ends, tuned::Span pixels,
                int64_t channels, const float* bias, Activation activation, float* line) {
  const Floats low = LowerBound(activation);
  const Floats high = UpperBound(activation);
  const float* const line_end = line + pixels.end * channels;
  for (int64_t x = pixels.begin; x < pixels.end; ++x) {
    for (int64_t c = 0; c < channels; c += kMaxLanes) {
      Floats sum = Splat(0);
      for (int64_t i = ends[x]; i < ends[x + 1]; ++i) sum = hn::Add(sum, LoadAll(products + offsets[i] + c));
      sum = Clamped(hn::Add(sum, LoadAll(bias + c)), low, high);
      float* const to = line + x * channels + c;
      line_end - to >= kMaxLanes ? StoreAll(sum, to) : StoreFirst(sum, to, line_end - to);
    }
  }
}

}  // namespace tfmini::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tfmini {

HWY_EXPORT(SumColumns);

namespace tuned {

struct ColumnSums::Memory {
  std::array<WindowAxis, 3> axes;  // Of the source, with its zeros inside.
  const float* source;
  float* target;
  Finish finish;
};

bool ColumnSums::Pays(const WindowGeometry& geometry) {
  const WindowAxis& columns = geometry.axes[2];
  const int64_t n = geometry.out_channels;
  const auto is_narrow = [](const WindowAxis& axis) { return std::max(axis.pad_before, axis.pad_after) <= axis.input; };
  if (geometry.groups != 1 || n >= VectorWidth() || !std::ranges::all_of(geometry.axes, is_narrow)) return false;
  // In multiplications of vectors. Adding a vector costs about as much as four.
  const auto depth = static_cast<double>(geometry.axes[0].filter * geometry.axes[1].filter * geometry.in_channels);
  const double wide = depth * static_cast<double>(columns.input * CeilDiv(columns.filter * n, VectorWidth()));
  const auto taps = static_cast<double>(columns.output * columns.filter);
  return wide + 4 * taps < 0.8 * depth * taps;
}

ColumnSums::ColumnSums(const WindowGeometry& geometry, bool transposed, const RawWeights& weights, DType type)
    : geometry_(geometry),
      transposed_(transposed),
      k_(transposed ? geometry.out_channels : geometry.in_channels),
      n_(transposed ? geometry.in_channels : geometry.out_channels),
      product_stride_(RoundUp(geometry.axes[2].filter * n_, VectorWidth())) {
  for (int i = 0; i < 3; ++i) {
    source_[i].input = transposed ? geometry.axes[i].output : geometry.axes[i].input;
    target_[i] = transposed ? geometry.axes[i].input : geometry.axes[i].output;
  }
  const std::vector<Phase> all_rows = PhasesOf(1);
  for (const Phase& slices : PhasesOf(0)) {
    for (const Phase& rows : all_rows) PackWeights(weights, type, lines_.emplace_back(Lines{slices, rows}));
  }
  ListColumns();
}

// It also notes the zeros that they need.
std::vector<ColumnSums::Phase> ColumnSums::PhasesOf(int axis) {
  const WindowAxis& window = geometry_.axes[axis];
  const int64_t step = transposed_ ? window.stride : 1;
  std::vector<Phase> phases;
  for (int64_t first = 0; first < std::min(step, target_[axis]); ++first) {
    Phase& phase = phases.emplace_back(Phase{first, step, CeilDiv(target_[axis] - first, step)});
    phase.source_step = transposed_ ? 1 : window.stride;
    for (int64_t tap = 0; tap < window.filter; ++tap) {
      const int64_t distance = first + window.pad_before - tap * window.dilation;
      if (distance % step != 0) continue;
      const int64_t position = transposed_ ? distance / step : -distance;
      if (phase.taps.empty()) phase.offset = position;
      if (phase.taps.size() == 1) phase.tap_step = position - phase.offset;
      phase.taps.push_back(tap);
      WindowAxis& source = source_[axis];
      source.pad_before = std::max(source.pad_before, -position);
      source.pad_after =
          std::max(source.pad_after, position + (phase.count - 1) * phase.source_step + 1 - source.input);
    }
  }
  return phases;
}

void ColumnSums::ListColumns() {
  const WindowAxis& window = geometry_.axes[2];
  ends_ = {0};
  for (int64_t x = 0; x < target_[2]; ++x) {
    for (int64_t tap = 0; tap < window.filter; ++tap) {
      const int64_t distance = x + window.pad_before - tap * window.dilation;
      if (transposed_ && distance % window.stride != 0) continue;
      const int64_t source = transposed_ ? distance / window.stride : window.Start(x) + tap * window.dilation;
      if (source >= 0 && source < source_[2].input) offsets_.push_back(source * product_stride_ + tap * n_);
    }
    ends_.push_back(std::ssize(offsets_));
  }
}

void ColumnSums::PackWeights(const RawWeights& weights, DType type, Lines& lines) const {
  const int64_t k = std::ssize(lines.slices.taps) * std::ssize(lines.rows.taps) * k_;
  if (k == 0) return;
  const int64_t width = geometry_.axes[2].filter;
  const auto pack = [&](float* to) {
    // The transpose, with whole vectors of columns so that no store of a product is ragged.
    Tensor matrix(DType::kFloat32, {product_stride_, k});
    const auto* const bytes = reinterpret_cast<const char*>(weights.data());
    float* block = matrix.data<float>();
    for (const int64_t z : lines.slices.taps) {
      for (const int64_t y : lines.rows.taps) {
        for (int64_t column = 0; column < width * n_; ++column) {
          const int64_t start = ((z * geometry_.axes[1].filter + y) * width + column / n_) * k_ * n_;
          const int64_t o = column % n_;
          float* const row = block + column * k;
          for (int64_t c = 0; c < k_; ++c) {
            std::memcpy(row + c, bytes + (start + (transposed_ ? o * k_ + c : c * n_ + o)) * sizeof(float),
                        sizeof(float));
            if (weights.scale() != nullptr) row[c] *= weights.scale()[o];
          }
        }
        block += k_;
      }
    }
    Pack(k, product_stride_, {matrix.data<float>(), k, true}, to, nullptr, type);
  };
  const std::string form =
      fmt::format("{} columns of {} for {} by {}, {}", width, type, lines.slices.taps, lines.rows.taps,
                  transposed_ ? -geometry_.axes[1].filter : geometry_.axes[1].filter);
  lines.packed = weights.Packed(form, PackedSize(k, product_stride_, type), pack);
  lines.weights = {lines.packed->data(), k, product_stride_, type, PackedHeight(k, type)};
}

// `some` numbers the lines through the batch.
void ColumnSums::RunLines(const Memory& memory, const Lines& lines, Span some, float* products) const {
  constexpr int64_t kLongestRun = 512;
  const Phase& slices = lines.slices;
  const Phase& rows = lines.rows;
  const int64_t width = source_[2].input;
  const auto locate = [&](int64_t first, int64_t count, int64_t part, const float** starts) {
    for (int64_t line = some.begin + first / width, x = first % width; count > 0; ++line, x = 0) {
      const int64_t slice = line / rows.count;
      const int64_t z =
          slice % slices.count * slices.source_step + slices.offset + part * slices.tap_step + source_[0].pad_before;
      const int64_t y = line % rows.count * rows.source_step + rows.offset + source_[1].pad_before;
      const float* const row =
          memory.source + ((slice / slices.count * memory.axes[0].input + z) * memory.axes[1].input + y) * width * k_;
      for (; x < width && count > 0; ++x, --count) *starts++ = row + x * k_;
    }
  };
  if (lines.packed) {
    const GatheredRows layout = {k_, std::ssize(rows.taps), rows.tap_step * width * k_, std::ssize(slices.taps)};
    MultiplyGathered(some.size() * width, layout, locate, lines.weights, products, product_stride_, {});
  } else {
    std::fill_n(products, some.size() * width * product_stride_, 0.0F);
  }
  const int64_t runs = CeilDiv(target_[2], kLongestRun);
  const double cost = static_cast<double>(width * product_stride_ + target_[2] * n_) / static_cast<double>(4 * runs);
  ParallelFor(some.size() * runs, cost, [&](int64_t begin, int64_t end) {
    const ScopedFlush flush;
    const Finish& finish = memory.finish;
    for (int64_t i = begin; i < end; ++i) {
      const int64_t line = some.begin + i / runs;
      const int64_t slice = line / rows.count;
      const int64_t z = slice / slices.count * target_[0] + slices.first + slice % slices.count * slices.step;
      float* const to = memory.target + (z * target_[1] + rows.first + line % rows.count * rows.step) * target_[2] * n_;
      const Span run = PartOf(target_[2], i % runs, runs);
      HWY_DYNAMIC_DISPATCH(SumColumns)
      (products + i / runs * width * product_stride_, offsets_.data(), ends_.data(), run, n_, finish.bias,
       finish.activation, to);
      if (IsClampOrNone(finish.activation)) continue;
      Tiles().activate(to + run.begin * n_, 1, 0, run.size() * n_, finish.activation, finish.alpha);
    }
  });
}

void ColumnSums::Run(const KernelContext& context, const float* source, float* target, const Finish& finish) const {
  constexpr int64_t kBandPixels = 128;
  Memory memory = {source_, source, target, finish};
  Tensor padded;
  if (std::ranges::any_of(source_, [](const WindowAxis& axis) { return axis.pad_before + axis.pad_after > 0; })) {
    padded = Padded(context, source, geometry_.batch, k_, memory.axes);
    memory.source = padded.data<float>();
  }
  Tensor bias = context.Scratch(DType::kFloat32, {n_ + VectorWidth()});
  ZeroElements(bias);
  if (finish.bias != nullptr) std::copy_n(finish.bias, n_, bias.data<float>());
  memory.finish.bias = bias.data<float>();

  const auto count_of = [this](const Lines& lines) { return geometry_.batch * lines.slices.count * lines.rows.count; };
  const int64_t width = source_[2].input;
  const int64_t most = count_of(lines_.front());
  double cycles = 0;
  for (const Lines& lines : lines_) {
    cycles += static_cast<double>(count_of(lines) * width) *
              static_cast<double>((lines.weights.k + 8) * product_stride_) / 16;
  }
  // With few lines, the threads share out each product, and so each reads only a part of the weights.
  const int64_t threads = ThreadsFor(cycles);
  const int64_t band = CeilDiv(kBandPixels, width);
  const bool is_banded = most >= 2 * threads * band;
  const int64_t size = (is_banded ? band : most) * width * product_stride_ + VectorWidth();
  if (!is_banded) {
    Tensor products = context.Scratch(DType::kFloat32, {size});
    for (const Lines& lines : lines_) RunLines(memory, lines, {0, count_of(lines)}, products.data<float>());
    return;
  }
  const ThreadScratch scratch(context, threads, size);
  ForEachPiece(most, cycles, band, [&](Span piece) {
    float* const own = scratch.Own();
    const ScopedThreads alone(1);
    const int64_t bands = CeilDiv(piece.size(), band);
    for (int64_t i = 0; i < bands; ++i) {
      const Span part = PartOf(piece.size(), i, bands);
      for (const Lines& lines : lines_) {
        const Span some = {piece.begin + part.begin, std::min(piece.begin + part.end, count_of(lines))};
        if (some.size() > 0) RunLines(memory, lines, some, own);
      }
    }
  });
}

}  // namespace tuned
}  // namespace tfmini
#endif
