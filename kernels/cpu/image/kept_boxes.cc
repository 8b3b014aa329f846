// The test of one box against all that a suppression has kept.
#include "kernels/cpu/image/box_selection.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/image/kept_boxes.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/cpu/math/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tfmini::HWY_NAMESPACE {
namespace {

// A NaN in `a` is kept and one in `b` is not, on every processor.
HWY_INLINE Floats Lesser(Floats a, Floats b) { return hn::IfThenElse(hn::Lt(b, a), b, a); }
HWY_INLINE Floats Greater(Floats a, Floats b) { return hn::IfThenElse(hn::Lt(a, b), b, a); }

HWY_INLINE Floats SharedLength(float low, float high, const float* lows, const float* highs) {
  return Greater(hn::Sub(Lesser(Splat(high), LoadAll(highs)), Greater(Splat(low), LoadAll(lows))), Splat(0));
}

}  // namespace

bool OverlapsAny(const Box& box, const KeptBoxes::Block* blocks, int64_t count, float threshold) {
  // Overlapping boxes tend to have like scores, so the latest are the likeliest to suppress this one.
  for (int64_t end = count; end > 0;) {
    const int64_t first = (end - 1) / KeptBoxes::kLanes * KeptBoxes::kLanes;
    const KeptBoxes::Block& block = blocks[first / KeptBoxes::kLanes];
    auto overlapping = hn::FirstN(kFloats, 0);
    for (int64_t k = 0; k < end - first; k += LaneCount()) {
      const Floats intersection = hn::Mul(SharedLength(box.top, box.bottom, &block.top[k], &block.bottom[k]),
                                          SharedLength(box.left, box.right, &block.left[k], &block.right[k]));
      const Floats both = hn::Sub(hn::Add(Splat(box.area), LoadAll(&block.area[k])), intersection);
      overlapping = hn::Or(overlapping, hn::Gt(hn::Div(intersection, both), Splat(threshold)));
    }
    if (!hn::AllFalse(kFloats, overlapping)) return true;
    end = first;
  }
  return false;
}

}  // namespace tfmini::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tfmini {

HWY_EXPORT(OverlapsAny);

bool KeptBoxes::AddUnlessOverlapping(const Box& box, float threshold) {
  if (HWY_DYNAMIC_DISPATCH(OverlapsAny)(box, blocks_.data(), size_, threshold)) return false;
  const int64_t lane = size_ % kLanes;
  if (size_ == std::ssize(blocks_) * kLanes) blocks_.emplace_back();
  Block& block = blocks_[size_++ / kLanes];
  if (lane == 0) block = {};
  block.top[lane] = box.top;
  block.left[lane] = box.left;
  block.bottom[lane] = box.bottom;
  block.right[lane] = box.right;
  block.area[lane] = box.area;
  return true;
}

}  // namespace tfmini
#endif
