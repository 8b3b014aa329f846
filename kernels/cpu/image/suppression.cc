// The non-max suppression ops.
#include <algorithm>
#include <limits>

#include "core/threads.h"
#include "kernels/cpu/image/box_selection.h"
#include "kernels/cpu/image/register.h"
#include "kernels/cpu/image/scalar_input.h"
#include "registry/ops/ids.h"

namespace tfmini {
namespace {

int64_t CountInput(const KernelContext& context, int input, std::string_view what, int64_t least) {
  RequireRank(context.input(input), 0, what);
  const int32_t count = *context.input(input).data<int32_t>();
  if (count < least) Fail("{} is {}, but must be at least {}", what, count, least);
  return count;
}

void RequireIouThreshold(float threshold) {
  if (!(threshold >= 0 && threshold <= 1)) Fail("iou_threshold is {}, which is not in [0, 1]", threshold);
}

void RequireIndexable(int64_t boxes) {
  if (boxes > std::numeric_limits<int32_t>::max()) Fail("{} boxes are too many for int32 indices", boxes);
}

// The scores, which must be as many as the rows of a [n, columns] matrix.
std::span<const float> ScoresOfRows(const KernelContext& context, int64_t columns, std::string_view what) {
  const Tensor& scores = context.input(1);
  RequireRank(scores, 1, "scores");
  if (context.input(0).shape() != Shape{scores.size(), columns}) {
    Fail("{} has shape {}, but {} scores need [{},{}]", what, context.input(0).shape(), scores.size(), scores.size(),
         columns);
  }
  RequireIndexable(scores.size());
  return {scores.data<float>(), static_cast<size_t>(scores.size())};
}

// One field of each box, followed by zeros up to `size`.
template <class T>
void WriteField(KernelContext& context, int output, std::span<const ScoredBox> boxes, T ScoredBox::*field,
                int64_t size) {
  T* target = context.Allocate(output, {size}).template data<T>();
  for (const ScoredBox& box : boxes) *target++ = box.*field;
  std::fill_n(target, size - std::ssize(boxes), T{});
}

// Each version adds to the one before: 2 takes the IoU threshold as an input, 3 a score threshold, 4 pads and counts,
// and 5 suppresses softly and returns the scores.
int VersionOf(const Op& op) {
  constexpr OpId kVersions[] = {op::kNonMaxSuppression, op::kNonMaxSuppressionV2, op::kNonMaxSuppressionV3,
                                op::kNonMaxSuppressionV4, op::kNonMaxSuppressionV5};
  return static_cast<int>(std::ranges::find_if(kVersions, [&](OpId id) { return op == id; }) - kVersions) + 1;
}

class NonMaxSuppression : public Kernel {
 public:
  explicit NonMaxSuppression(const NodeView& node, float lowest_score = std::numeric_limits<float>::lowest())
      : version_(VersionOf(node.op)),
        iou_attr_(version_ == 1 ? node.attrs.Float("iou_threshold") : 0),
        lowest_score_(lowest_score),
        pad_(version_ >= 4 && node.attrs.Bool("pad_to_max_output_size")) {}

  void Run(KernelContext& context) override {
    const std::span<const float> scores = ScoresOfRows(context, 4, "boxes");
    const auto* boxes = context.input(0).data<float>();
    const SelectionLimits limits{CountInput(context, 2, "max_output_size", 0),
                                 version_ >= 2 ? FloatInput(context, 3, "iou_threshold") : iou_attr_,
                                 version_ >= 3 ? FloatInput(context, 4, "score_threshold") : lowest_score_};
    RequireIouThreshold(limits.overlap);
    const float sigma = version_ >= 5 ? FloatInput(context, 5, "soft_nms_sigma") : 0;
    if (!(sigma >= 0)) Fail("soft_nms_sigma is {}, but must not be negative", sigma);

    selected_.clear();
    if (sigma > 0) {
      SelectSoftly(boxes, scores, limits, sigma, selected_);
    } else {
      Select(boxes, scores, limits);
    }
    const int64_t size = pad_ ? limits.count : std::ssize(selected_);
    WriteField(context, 0, selected_, &ScoredBox::index, size);
    if (version_ >= 5) WriteField(context, 1, selected_, &ScoredBox::score, size);
    if (version_ >= 4) {
      *context.Allocate(context.num_outputs() - 1, {}).data<int32_t>() = static_cast<int32_t>(selected_.size());
    }
  }

 private:
  void Select(const float* boxes, std::span<const float> scores, const SelectionLimits& limits) {
    ranking_.Reset(scores, limits.score);
    kept_.Clear();
    while (kept_.size() < limits.count && !ranking_.empty()) {
      const int32_t index = ranking_.Pop();
      if (kept_.AddUnlessOverlapping(Box::FromCorners(boxes + int64_t{4} * index), limits.overlap)) {
        selected_.push_back({index, scores[index]});
      }
    }
  }

  int version_;
  float iou_attr_;
  float lowest_score_;  // The score threshold of the versions without one: the lowest value of the type.
  bool pad_;
  Ranking ranking_;
  KeptBoxes kept_;
  std::vector<ScoredBox> selected_;
};

Prepared MakeHalfSuppression(const NodeView& node) { return std::make_unique<NonMaxSuppression>(node, -65504.0F); }

void SuppressWithOverlaps(KernelContext& context) {
  const std::span<const float> scores = ScoresOfRows(context, context.input(1).size(), "overlaps");
  const SelectionLimits limits{CountInput(context, 2, "max_output_size", 0),
                               FloatInput(context, 3, "overlap_threshold"), FloatInput(context, 4, "score_threshold")};
  Ranking ranking;
  ranking.Reset(scores, limits.score);
  std::vector<ScoredBox> selected;
  while (std::ssize(selected) < limits.count && !ranking.empty()) {
    const int32_t index = ranking.Pop();
    const float* overlaps = context.input(0).data<float>() + index * scores.size();
    const auto suppresses = [&](const ScoredBox& kept) { return overlaps[kept.index] > limits.overlap; };
    if (std::ranges::none_of(selected, suppresses)) selected.push_back({index, scores[index]});
  }
  WriteField(context, 0, selected, &ScoredBox::index, std::ssize(selected));
}

// Suppresses within each class, then keeps the best of all classes. TensorFlow leaves the order of equal scores to
// the standard library's heap and sort. The same calls on the same sequences give the same order.
class CombinedSuppression : public Kernel {
 public:
  explicit CombinedSuppression(const NodeView& node)
      : pad_per_class_(node.attrs.Bool("pad_per_class")), clip_boxes_(node.attrs.Bool("clip_boxes")) {}

  void Run(KernelContext& context) override {
    const Tensor& boxes = context.input(0);
    const Tensor& scores = context.input(1);
    RequireRank(scores, 3, "scores");
    const int64_t batch = scores.dim(0);
    const int64_t count = scores.dim(1);
    const int64_t classes = scores.dim(2);
    if (boxes.shape() != Shape{batch, count, 1, 4} && boxes.shape() != Shape{batch, count, classes, 4}) {
      Fail("boxes has shape {}, but scores {} needs [{},{},1 or {},4]", boxes.shape(), scores.shape(), batch, count,
           classes);
    }
    RequireIndexable(count);
    const int64_t per_class = CountInput(context, 2, "max_output_size_per_class", 1);
    int64_t total = CountInput(context, 3, "max_total_size", 1);
    if (pad_per_class_) total = std::min(total, CheckedMul(per_class, classes));
    const SelectionLimits limits{std::min(per_class, count), FloatInput(context, 4, "iou_threshold"),
                                 FloatInput(context, 5, "score_threshold")};
    RequireIouThreshold(limits.overlap);

    ZeroElements(context.Allocate(0, {batch, total, 4}));
    ZeroElements(context.Allocate(1, {batch, total}));
    ZeroElements(context.Allocate(2, {batch, total}));
    ZeroElements(context.Allocate(3, {batch}));
    if (scores.size() == 0) return;
    for (int64_t image = 0; image < batch; ++image) {
      detections_.assign(classes * limits.count, {});
      ParallelFor(classes, 20.0 * count,
                  [&](int64_t begin, int64_t end) { SelectInClasses(boxes, scores, image, begin, end, limits); });
      std::sort(detections_.begin(), detections_.end(),
                [](const Detection& a, const Detection& b) { return a.score > b.score; });
      WriteDetections(context, image, total);
    }
  }

 private:
  // A slot that its class leaves unused has no corners, and sorts last.
  struct Detection {
    const float* corners = nullptr;
    float score = -std::numeric_limits<float>::infinity();
    float label = 0;
  };

  void SelectInClasses(const Tensor& boxes, const Tensor& scores, int64_t image, int64_t begin, int64_t end,
                       const SelectionLimits& limits) {
    const auto is_worse = [](const ScoredBox& a, const ScoredBox& b) { return a.score < b.score; };
    const int64_t count = scores.dim(1);
    const int64_t classes = scores.dim(2);
    const int64_t boxes_per_row = boxes.dim(2);
    const float* image_scores = scores.data<float>() + image * count * classes;
    std::vector<ScoredBox> heap;
    KeptBoxes kept;
    for (int64_t label = begin; label < end; ++label) {
      heap.clear();
      kept.Clear();
      for (int32_t i = 0; i < count; ++i) {
        if (!(image_scores[i * classes + label] > limits.score)) continue;
        heap.push_back({i, image_scores[i * classes + label]});
        std::push_heap(heap.begin(), heap.end(), is_worse);
      }
      for (; kept.size() < limits.count && !heap.empty(); heap.pop_back()) {
        std::pop_heap(heap.begin(), heap.end(), is_worse);
        const int64_t box = (image * count + heap.back().index) * boxes_per_row + label % boxes_per_row;
        const float* corners = boxes.data<float>() + 4 * box;
        if (!kept.AddUnlessOverlapping(Box::FromCorners(corners), limits.overlap)) continue;
        detections_[label * limits.count + kept.size() - 1] = {corners, heap.back().score, static_cast<float>(label)};
      }
    }
  }

  void WriteDetections(KernelContext& context, int64_t image, int64_t total) const {
    int32_t& valid = context.output(3).data<int32_t>()[image];
    for (const Detection& detection : detections_) {
      if (valid == total || detection.corners == nullptr) break;
      const int64_t slot = image * total + valid++;
      for (int i = 0; i < 4; ++i) {
        const float corner = detection.corners[i];
        context.output(0).data<float>()[4 * slot + i] = clip_boxes_ ? std::clamp(corner, 0.0F, 1.0F) : corner;
      }
      context.output(1).data<float>()[slot] = detection.score;
      context.output(2).data<float>()[slot] = detection.label;
    }
  }

  bool pad_per_class_;
  bool clip_boxes_;
  std::vector<Detection> detections_;
};

}  // namespace

void RegisterSuppressionKernels(KernelTable& kernels) {
  kernels.Add("NonMaxSuppressionV2", MakeHalfSuppression, {.types = {DType::kFloat16}, .widen = Widen::kHalf});
  for (const char* op : {"NonMaxSuppression", "NonMaxSuppressionV2", "NonMaxSuppressionV3", "NonMaxSuppressionV4",
                         "NonMaxSuppressionV5"}) {
    kernels.Add<NonMaxSuppression>(op, {.types = {DType::kFloat32}, .widen = Widen::kHalf});
  }
  kernels.Add("NonMaxSuppressionWithOverlaps", SuppressWithOverlaps);
  kernels.Add<CombinedSuppression>("CombinedNonMaxSuppression");
}

}  // namespace tfmini
