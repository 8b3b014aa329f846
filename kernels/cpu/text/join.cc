// Kernels that join strings.
#include <algorithm>

#include "kernels/cpu/array/strided_copy.h"
#include "kernels/cpu/sparse/rows.h"
#include "kernels/cpu/text/register.h"
#include "kernels/cpu/text/strings.h"

namespace tfmini {
namespace {

class Joiner : public Kernel {
 public:
  explicit Joiner(const NodeView& node) : separator_(node.attrs.String("separator")) {}

 protected:
  // `part(i)` gives each of the `count` strings.
  template <class Part>
  std::string Join(int64_t count, const Part& part) const {
    size_t bytes = 0;
    for (int64_t i = 0; i < count; ++i) bytes += (i > 0 ? separator_.size() : 0) + part(i).size();
    ExpectText(bytes);
    std::string text;
    text.reserve(bytes);
    for (int64_t i = 0; i < count; ++i) {
      if (i > 0) text += separator_;
      text += part(i);
    }
    return text;
  }

  std::string separator_;
};

class StringJoin : public Joiner {
 public:
  using Joiner::Joiner;

  void Run(KernelContext& context) override {
    Shape shape;
    for (int i = 0; i < context.num_inputs(); ++i) {
      const Shape& other = context.input(i).shape();
      if (shape.rank() == 0) shape = other;
      if (other.rank() != 0 && other != shape)
        Fail("input {} has shape {}, but an earlier one has {}", i, other, shape);
    }
    Tensor& out = context.Allocate(0, shape);
    for (int64_t element = 0; element < out.size(); ++element) {
      out.data<std::string>()[element] = Join(context.num_inputs(), [&](int64_t i) -> const std::string& {
        const Tensor& in = context.input(static_cast<int>(i));
        return Strings(in)[in.rank() == 0 ? 0 : element];
      });
    }
  }
};

class ReduceJoin : public Joiner {
 public:
  explicit ReduceJoin(const NodeView& node) : Joiner(node), keep_dims_(node.attrs.Bool("keep_dims")) {}

  void Run(KernelContext& context) override {
    const Tensor& in = context.input(0);
    const Tensor& axes = context.input(1);
    Shape joined;  // The axis that is named first varies fastest.
    for (int64_t i = axes.size() - 1; i >= 0; --i) {
      const int axis = NormalizeAxis(IntAt(axes, i), in.rank());
      if (std::ranges::count(joined, axis) != 0) Fail("axis {} is named twice", axis);
      joined.push_back(axis);
    }
    Shape kept;
    Shape shape;
    for (int axis = 0; axis < in.rank(); ++axis) {
      const bool is_kept = std::ranges::count(joined, axis) == 0;
      if (is_kept) kept.push_back(axis);
      if (is_kept || keep_dims_) shape.push_back(is_kept ? in.dim(axis) : 1);
    }
    const Tensor rows = Transposed(in, Concatenated(kept, joined), context.arena());
    const int64_t count = DimProduct(rows.shape(), kept.rank(), rows.rank());
    Tensor& out = context.Allocate(0, shape);
    for (int64_t row = 0; row < out.size(); ++row) {
      const std::string* parts = rows.data<std::string>() + row * count;
      out.data<std::string>()[row] = Join(count, [parts](int64_t i) -> const std::string& { return parts[i]; });
    }
  }

 private:
  bool keep_dims_;
};

class UnsortedSegmentJoin : public Joiner {
 public:
  using Joiner::Joiner;

  void Run(KernelContext& context) override {
    const Tensor& in = context.input(0);
    const Tensor& ids = context.input(1);
    const int64_t segments = ScalarInt(context.input(2), "num_segments");
    if (ids.rank() > in.rank() || ids.shape() != SubShape(in.shape(), 0, ids.rank())) {
      Fail("the shape {} of segment_ids is no prefix of the input's shape {}", ids.shape(), in.shape());
    }
    const Shape inner = SubShape(in.shape(), ids.rank(), in.rank());
    const int64_t width = inner.num_elements();
    std::string* out = context.Allocate(0, Concatenated({segments}, inner)).data<std::string>();
    for (int64_t i = 0; i < ids.size(); ++i) {
      const int64_t id = IntAt(ids, i);
      if (id < 0 || id >= segments) Fail("segment id {} is outside [0, {})", id, segments);
      for (int64_t j = 0; j < width; ++j) {
        // As in TensorFlow, empty strings at the start of a segment get no separator.
        std::string& text = out[id * width + j];
        ExpectText(separator_.size() + Strings(in)[i * width + j].size());
        if (!text.empty()) text += separator_;
        text += Strings(in)[i * width + j];
      }
    }
  }
};

class StringNGrams : public Joiner {
 public:
  explicit StringNGrams(const NodeView& node)
      : Joiner(node),
        widths_(node.attrs.Ints("ngram_widths")),
        left_(node.attrs.String("left_pad")),
        right_(node.attrs.String("right_pad")),
        pad_width_(node.attrs.Int("pad_width")),
        keep_short_(node.attrs.Bool("preserve_short_sequences")) {
    constexpr int64_t kMaxWidth = 1 << 12;
    for (const int64_t width : widths_) {
      if (width < 1 || width > kMaxWidth) Fail("n-gram width {} is outside [1, {}]", width, kMaxWidth);
    }
    if (pad_width_ > kMaxWidth) Fail("pad_width {} is above {}", pad_width_, kMaxWidth);
  }

  void Run(KernelContext& context) override {
    RequireRank(context.input(0), 1, "data");
    const auto words = Strings(context.input(0));
    const Integers splits = RowSplits(context.input(1), std::ssize(words));
    std::vector<std::string> grams;
    Integers gram_splits = {0};
    for (size_t row = 0; row + 1 < splits.size(); ++row) {
      const auto sequence = words.subspan(splits[row], splits[row + 1] - splits[row]);
      // A batch without any word gives no n-grams, not even of padding.
      if (!words.empty()) AppendRow(sequence, grams);
      gram_splits.push_back(std::ssize(grams));
    }
    std::ranges::move(grams, context.Allocate(0, {std::ssize(grams)}).data<std::string>());
    SetIntegers(context, 1, gram_splits);
  }

 private:
  void AppendRow(std::span<const std::string> words, std::vector<std::string>& grams) const {
    const size_t before = grams.size();
    for (const int64_t width : widths_) {
      AppendWindows(words, width, pad_width_ < 0 ? width - 1 : std::min(pad_width_, width - 1), grams);
    }
    if (!keep_short_ || words.empty() || grams.size() > before) return;
    if (pad_width_ < 0) Fail("preserve_short_sequences needs a pad_width of 0 or more, not {}", pad_width_);
    AppendWindows(words, std::ssize(words) + 2 * pad_width_, pad_width_, grams);
  }

  void AppendWindows(std::span<const std::string> words, int64_t width, int64_t padding,
                     std::vector<std::string>& grams) const {
    for (int64_t first = -padding; first + width <= std::ssize(words) + padding; ++first) {
      grams.push_back(Join(width, [&](int64_t i) -> const std::string& {
        return first + i < 0 ? left_ : first + i < std::ssize(words) ? words[first + i] : right_;
      }));
    }
  }

  Integers widths_;
  std::string left_;
  std::string right_;
  int64_t pad_width_;
  bool keep_short_;
};

}  // namespace

void RegisterJoinKernels(KernelTable& kernels) {
  kernels.Add<StringJoin>("StringJoin");
  kernels.Add<ReduceJoin>("ReduceJoin");
  kernels.Add<UnsortedSegmentJoin>("UnsortedSegmentJoin");
  kernels.Add<StringNGrams>("StringNGrams");
}

}  // namespace tfmini
