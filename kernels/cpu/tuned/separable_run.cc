#include "kernels/cpu/tuned/separable_run.h"

#include "core/threads.h"
#include "kernels/cpu/tuned/thread_memory.h"
#include "kernels/cpu/tuned/tiles.h"

namespace tfmini::tuned {
namespace {

// With an odd number of cache lines in a pixel, neighbours do not meet in one set of the cache.
int64_t PixelStride(int64_t channels) { return (CeilDiv(channels, kLineFloats) | 1) * kLineFloats; }

class BlockRun {
 public:
  BlockRun(const KernelContext& context, const WindowGeometry& geometry, const Depthwise& depthwise,
           const Pointwise& expand, const Pointwise& project, const float* input, float* output)
      : context_(context),
        geometry_(geometry),
        rows_(geometry.axes[1]),
        columns_(geometry.axes[2]),
        depthwise_(depthwise),
        expand_(expand),
        project_(project),
        input_(input),
        output_(output) {}

  void Run() {
    constexpr int64_t kLeastPixelsPerThread = 150;
    const int64_t pixels = geometry_.batch * geometry_.output_pixels();
    cycles_ = depthwise_.cycles() + Cycles(expand_, geometry_.batch * geometry_.input_pixels());
    const double all_cycles = cycles_ + Cycles(project_, pixels);
    const int64_t threads = ThreadsFor(all_cycles);
    // What a thread expands depends on the pieces that it took before, which must not change the order of any sum.
    if (threads == 1 || (pixels >= threads * kLeastPixelsPerThread && columns_.input > Tiles().tile_rows)) {
      return RunByRows(all_cycles);
    }
    if (!projects()) return RunByChannels(output_, geometry_.in_channels);
    const int64_t stride = PixelStride(geometry_.in_channels);
    Tensor filtered = context_.Scratch(DType::kFloat32, {pixels, stride});
    expands() ? RunByChannels(filtered.data<float>(), stride) : depthwise_.Run(input_, filtered.data<float>(), stride);
    MultiplyInParallel(pixels, filtered.data<float>(), stride, project_.weights, output_, project_.weights.n,
                       project_.finish);
  }

 private:
  // The last expanded rows of one thread, which lie before row `next` of `image`.
  struct alignas(64) Ring {
    int64_t image;
    int64_t first;
    int64_t next;
  };

  static double Cycles(const Pointwise& stage, int64_t pixels) {
    return static_cast<double>(stage.weights.k * stage.weights.n) * static_cast<double>(pixels) / 16;
  }
  bool expands() const { return expand_.weights.data != nullptr; }
  bool projects() const { return project_.weights.data != nullptr; }

  // A band must be long enough to pay for reading the weights, if those do not stay in the cache.
  void ChooseBand(int64_t weights, int64_t least_pixels) {
    constexpr int64_t kResidentFloats = 48 << 10;
    constexpr int64_t kLongBand = 190;
    band_ = std::min(rows_.output, CeilDiv(weights > kResidentFloats ? kLongBand : least_pixels, columns_.output));
    ring_rows_ =
        expands() ? std::min(rows_.input, (band_ - 1) * rows_.stride + (rows_.filter - 1) * rows_.dilation + 1) : 0;
  }

  // Rows `band` of the depthwise result.
  void Filter(int64_t image, Span band, Span channels, Ring& ring, float* expanded, float* to,
              int64_t to_stride) const {
    const int64_t depth = expands() ? expand_.weights.k : geometry_.in_channels;
    const float* source = input_ + image * geometry_.input_pixels() * depth;
    Depthwise::Rows from{source, depth, rows_.input};
    if (expands()) {
      from = {expanded, PixelStride(channels.size()), ring_rows_};
      const int64_t begin = std::max<int64_t>(rows_.Start(band.begin), 0);
      const int64_t end = std::min(rows_.Start(band.end - 1) + (rows_.filter - 1) * rows_.dilation + 1, rows_.input);
      const bool goes_on =
          ring.image == image && begin >= std::max(ring.first, ring.next - ring_rows_) && begin <= ring.next;
      if (!goes_on) ring = {image, begin, begin};
      while (ring.next < end) {
        const int64_t place = ring.next % ring_rows_;
        const int64_t count = std::min(end - ring.next, ring_rows_ - place);
        Multiply(count * columns_.input, source + ring.next * columns_.input * depth, depth,
                 expand_.weights.Columns(channels.begin, channels.size()),
                 expanded + place * columns_.input * from.pixel_stride, from.pixel_stride,
                 expand_.finish.From(0, channels.begin));
        ring.next += count;
      }
    }
    depthwise_.Band(band, from, channels, to, to_stride);
  }

  // Calls body(image, band) for rows that are numbered through the batch.
  template <class Body>
  void ForEachBand(Span lines, Body body) const {
    for (int64_t line = lines.begin; line < lines.end;) {
      const int64_t y = line % rows_.output;
      const int64_t left = std::min(lines.end - line, rows_.output - y);
      const int64_t count = CeilDiv(left, CeilDiv(left, band_));
      body(line / rows_.output, Span{y, y + count});
      line += count;
    }
  }

  int64_t PixelOf(int64_t image, Span band) const { return (image * rows_.output + band.begin) * columns_.output; }

  void RunByRows(double cycles) {
    constexpr int64_t kShortBand = 96;
    const int64_t channels = geometry_.in_channels;
    ChooseBand(channels * (expand_.weights.k + project_.weights.n), kShortBand);
    const int64_t stride = PixelStride(channels);
    const int64_t expanded_size = ring_rows_ * columns_.input * stride;
    const int64_t size = expanded_size + (projects() ? band_ * columns_.output * stride : 0);
    const int64_t threads = ThreadsFor(cycles);
    const ThreadScratch scratch(context_, threads, size);
    Tensor ring_memory = context_.Scratch(DType::kUInt8, {threads, sizeof(Ring)});
    auto* const rings = static_cast<Ring*>(ring_memory.raw_data());
    std::uninitialized_fill_n(rings, threads, Ring{-1, 0, 0});
    // Where filtering a row twice costs little, the threads' shares meet inside one, and so come out equal.
    const int64_t width = columns_.output;
    const int64_t lines = geometry_.batch * rows_.output;
    const auto share_of = [&](int64_t part) {
      const Span whole = PartOf(lines, part, threads);
      return expands() ? Span{whole.begin * width, whole.end * width} : PartOf(lines * width, part, threads);
    };
    ForEachPiece(threads, std::max<int64_t>(band_ / 2, 2) * width, share_of, [&](int64_t part, Span piece) {
      const Span share = share_of(part);
      const auto snapped = [&](int64_t pixel) {
        return pixel == share.begin ? pixel : std::min(RoundUp(pixel, width), share.end);
      };
      float* const expanded = scratch.Own();
      RunPixels({snapped(piece.begin), snapped(piece.end)}, rings[ThreadIndex()], expanded, expanded + expanded_size);
    });
  }

  // Without a projection, the pixels are whole rows.
  void RunPixels(Span pixels, Ring& ring, float* expanded, float* filtered) const {
    const int64_t channels = geometry_.in_channels;
    const int64_t stride = PixelStride(channels);
    const int64_t n = project_.weights.n;
    if (pixels.size() == 0) return;
    ForEachBand({pixels.begin / columns_.output, CeilDiv(pixels.end, columns_.output)}, [&](int64_t image, Span band) {
      const int64_t start = PixelOf(image, band);
      if (!projects()) return Filter(image, band, {0, channels}, ring, expanded, output_ + start * channels, channels);
      Filter(image, band, {0, channels}, ring, expanded, filtered, stride);
      const int64_t first = std::max(start, pixels.begin);
      const int64_t end = std::min(start + band.size() * columns_.output, pixels.end);
      Multiply(end - first, filtered + (first - start) * stride, stride, project_.weights, output_ + first * n, n,
               project_.finish.From(first, 0));
    });
  }

  // Small maps are cut by channels: no row is expanded twice, and each thread reads only its own weights.
  void RunByChannels(float* to, int64_t to_stride) {
    constexpr int64_t kChunkFloats = 12 << 10;
    constexpr int64_t kLeastChannels = 32;
    constexpr int64_t kBandPixels = 256;
    const int64_t channels = geometry_.in_channels;
    const int64_t panel = PanelWidth();
    // What is left over joins the last panel, unless it fills a vector.
    const int64_t panels = CeilDiv(channels - VectorWidth() + 1, panel);
    ChooseBand(0, kBandPixels);
    const int64_t chunk = std::clamp<int64_t>(kChunkFloats / (ring_rows_ * columns_.input * panel), 1, panels);
    const int64_t size = ring_rows_ * columns_.input * PixelStride((chunk + 1) * panel);
    const ThreadScratch scratch(context_, ThreadsFor(cycles_), size);
    ForEachPiece(panels, cycles_, CeilDiv(kLeastChannels, panel), [&](Span piece) {
      const int64_t chunks = CeilDiv(piece.size(), chunk);
      for (int64_t i = 0; i < chunks; ++i) {
        const Span part = PartOf(piece.size(), i, chunks);
        const int64_t end = piece.begin + part.end;
        const Span some{(piece.begin + part.begin) * panel, end == panels ? channels : end * panel};
        Ring ring{-1, 0, 0};
        ForEachBand({0, geometry_.batch * rows_.output}, [&](int64_t image, Span band) {
          Filter(image, band, some, ring, scratch.Own(), to + PixelOf(image, band) * to_stride + some.begin, to_stride);
        });
      }
    });
  }

  const KernelContext& context_;
  const WindowGeometry& geometry_;
  const WindowAxis& rows_;
  const WindowAxis& columns_;
  const Depthwise& depthwise_;
  const Pointwise& expand_;
  const Pointwise& project_;
  const float* input_;
  float* output_;
  double cycles_ = 0;  // Of all but the projection.
  int64_t band_ = 0;   // In rows of the output.
  int64_t ring_rows_ = 0;
};

}  // namespace

void RunSeparable(const KernelContext& context, const WindowGeometry& geometry, const Pointwise& expand,
                  const Depthwise& depthwise, const Pointwise& project, const float* input, float* output) {
  BlockRun(context, geometry, depthwise, expand, project, input, output).Run();
}

}  // namespace tfmini::tuned
