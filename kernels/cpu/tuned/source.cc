#include "kernels/cpu/tuned/source.h"

#include "core/shapes.h"
#include "core/threads.h"
#include "kernels/cpu/tuned/gathered_product.h"
#include "kernels/cpu/tuned/tiles.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/tuned/source.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/cpu/tuned/registers-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tfmini::HWY_NAMESPACE {
namespace {

using tuned::Source;
using tuned::Span;

// Stores function(load, row) for each vector of each row, where load(x) gives that vector's lanes of any row x.
template <class Function>
HWY_INLINE void MapBlock(const float* from, int64_t from_stride, int64_t rows, int64_t width, float* to, int64_t stride,
                         Function function) {
  for (; rows > 0; --rows, from += from_stride, to += stride) {
    if (width < kMaxLanes) {
      StoreFirst(function([&](const float* x) HWY_ATTR { return LoadFirst(x, width); }, from), to, width);
      continue;
    }
    // The last vector may overlap the one before.
    for (int64_t next = 0; next < width; next += kMaxLanes) {
      const int64_t c = HWY_MIN(next, width - kMaxLanes);
      StoreAll(function([c](const float* x) HWY_ATTR { return LoadAll(x + c); }, from), to + c);
    }
  }
}

}  // namespace

// For pixels that share their gains. It applies no activation but a clamp.
void ReadSource(const Source& source, const float* gains, Span pixels, Span channels, float* to, int64_t stride) {
  const Activation activation = source.prologue != nullptr ? source.prologue->activation : Activation::kNone;
  const Floats low = LowerBound(activation);
  const Floats high = UpperBound(activation);
  int64_t start = 0;
  for (const Source::Part& part : source.parts) {
    const int64_t first = std::max(start, channels.begin);
    const int64_t width = std::min(start + part.channels, channels.end) - first;
    const int64_t skipped = first - std::exchange(start, start + part.channels);
    if (width <= 0) continue;
    const auto map = [&](auto function) HWY_ATTR {
      MapBlock(part.data + pixels.begin * part.channels + skipped, part.channels, pixels.size(), width,
               to + first - channels.begin, stride, function);
    };
    if (gains == nullptr) {
      map([=](auto load, const float* x) HWY_ATTR { return Clamped(load(x), low, high); });
      continue;
    }
    map([=, mean = &source.prologue->mean[first], gain = gains + first, offset = &source.prologue->offset[first]](
            auto load, const float* x) HWY_ATTR {
      return Clamped(hn::MulAdd(hn::Sub(load(x), load(mean)), load(gain), load(offset)), low, high);
    });
  }
}

}  // namespace tfmini::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tfmini {

HWY_EXPORT(ReadSource);

namespace tuned {

void Source::Read(Span pixels, Span channels, float* to, int64_t stride) const {
  const float* gains = prologue != nullptr && !prologue->gain.empty() ? prologue->gain.data() : nullptr;
  for (Span some = {pixels.begin, pixels.begin}; (some.begin = some.end) < pixels.end;) {
    some.end = pixels.end;
    if (gate != nullptr) {
      const int64_t image = some.begin / gate_pixels;
      gains = gate + image * shape.end()[-1];
      some.end = std::min(pixels.end, (image + 1) * gate_pixels);
    }
    HWY_DYNAMIC_DISPATCH(ReadSource)(*this, gains, some, channels, to + (some.begin - pixels.begin) * stride, stride);
  }
  if (prologue == nullptr || IsClampOrNone(prologue->activation)) return;
  Tiles().activate(to, pixels.size(), stride, channels.size(), prologue->activation, prologue->alpha);
}

const float* Source::Whole(const KernelContext& context, Tensor& holder) const {
  constexpr int64_t kBlockFloats = 4096;  // The parts take turns at a block while it is in the cache.
  if (is_plain()) return parts[0].data;
  if (holder.has_value()) return holder.data<float>();
  holder = context.Scratch(DType::kFloat32, shape);
  auto* const whole = holder.data<float>();
  const int64_t channels = shape.end()[-1];
  const int64_t block = CeilDiv(kBlockFloats, channels);
  ParallelFor(holder.size() / channels, static_cast<double>(channels) / 2, [&](int64_t begin, int64_t end) {
    for (; begin < end; begin += block) {
      Read({begin, std::min(begin + block, end)}, {0, channels}, whole + begin * channels, channels);
    }
  });
  return whole;
}

void Source::Multiply(int64_t pixels, PackedMatrix b, float* c, const Finish& finish) const {
  if (is_plain()) return MultiplyInParallel(pixels, parts[0].data, b.k, b, c, b.n, finish);
  const auto make = [this](Span rows, Span columns, float* to, int64_t stride) { Read(rows, columns, to, stride); };
  MultiplyMade(pixels, make, b, c, b.n, finish);
}

}  // namespace tuned
}  // namespace tfmini
#endif
