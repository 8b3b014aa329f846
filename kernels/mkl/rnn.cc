// CudnnRNN, V2 and V3, one direction of one layer at a time: oneDNN's own stacks do not join the directions between
// layers. Sequences are copied into the order in which a pass visits them, which costs little beside the matmuls and
// serves backward passes, lengths and batch-major inputs alike.
#include <algorithm>
#include <cmath>
#include <list>
#include <optional>

#include "core/fork.h"
#include "core/threads.h"
#include "core/weight_store.h"
#include "kernels/mkl/cuts.h"
#include "kernels/mkl/register.h"
#include "kernels/mkl/rnn_pass.h"

namespace tfmini::mkl {
namespace {

using AllWeights = std::vector<RnnPassWeights>;

AllWeights ArrangeWeights(const CudnnRnnGeometry& geometry, const Tensor& params) {
  AllWeights weights;
  for (int64_t index = 0; index < geometry.layout.passes(); ++index) weights.emplace_back(geometry, index, params);
  return weights;
}

// oneDNN's sigmoid and tanh turn NaN into numbers. Sums of products of such values cannot overflow and so make one.
bool AreModerate(const float* values, int64_t count) {
  int extreme = 0;
  for (int64_t i = 0; i < count; ++i) extreme |= std::abs(values[i]) < 1e12F ? 0 : 1;
  return extreme == 0;
}

// The memory of one pass over some of the sequences, in one run.
class PassRun {
 public:
  PassRun(const CudnnRnnGeometry& geometry, int64_t index, const Box& items, const Tensor& x, Tensor& y,
          KernelContext& context)
      : geometry_(geometry),
        index_(index),
        first_(items.begin[0]),
        count_(items.size[0]),
        x_(x.data<float>()),
        y_(y.data<float>()),
        features_(x.dim(2)) {
    const CudnnRnnLayout& layout = geometry.layout;
    const int64_t rows = geometry.longest * count_;
    const bool in_order = geometry.lengths == nullptr && count_ == geometry.batch && index % layout.directions == 0 &&
                          (geometry.time_major || geometry.batch == 1);
    if (!in_order) steps_in_ = context.Scratch(DType::kFloat32, {rows, features_ + (MarksPadding(geometry) ? 1 : 0)});
    if (!in_order || layout.directions > 1) steps_out_ = context.Scratch(DType::kFloat32, {rows, layout.state});
    const int64_t h_offset = (index * geometry.batch + first_) * layout.state;
    const int64_t c_offset = (index * geometry.batch + first_) * layout.units;
    const bool is_lstm = layout.cell == RnnCell::kLstm;
    data_ = {.x = steps_in_.has_value() ? steps_in_.data<float>() : x_,
             .h = context.input(CudnnRnnSpec::kInputH).data<float>() + h_offset,
             .c = is_lstm ? context.input(CudnnRnnSpec::kInputC).data<float>() + c_offset : nullptr,
             .y = steps_out_.has_value() ? steps_out_.data<float>() : y_,
             .last_h = context.output(CudnnRnnSpec::kOutputH).data<float>() + h_offset,
             .last_c = is_lstm ? context.output(CudnnRnnSpec::kOutputC).data<float>() + c_offset : nullptr};
  }

  void Run(RnnPassPrimitive& primitive, const RnnPassWeights& weights, Arena* arena) {
    const RnnPassPrimitive::Packed packed = primitive.BindWeights(weights, arena);
    if (steps_in_.has_value()) Gather();
    primitive.Run(data_, arena);
    if (steps_out_.has_value()) Scatter();
  }

 private:
  void Gather() {
    const int64_t width = steps_in_.dim(1);
    float* row = steps_in_.data<float>();
    for (int64_t step = 0; step < geometry_.longest; ++step) {
      for (int64_t item = first_; item < first_ + count_; ++item, row += width) {
        const bool is_padding = step >= geometry_.Length(item);
        if (is_padding) {
          std::fill_n(row, features_, 0);
        } else {
          std::copy_n(x_ + geometry_.Row(index_, step, item) * features_, features_, row);
        }
        if (width > features_) row[features_] = is_padding ? 1 : 0;
      }
    }
  }

  void Scatter() const {
    const int64_t state = geometry_.layout.state;
    const int64_t directions = geometry_.layout.directions;
    for (int64_t i = 0, item = first_; i < count_; ++i, ++item) {
      const float* h = data_.h + i * state;
      for (int64_t step = 0; step < geometry_.Length(item); ++step) {
        h = data_.y + (step * count_ + i) * state;
        std::copy_n(h, state, y_ + (geometry_.Row(index_, step, item) * directions + index_ % directions) * state);
      }
      std::copy_n(h, state, data_.last_h + i * state);
    }
  }

  const CudnnRnnGeometry& geometry_;
  int64_t index_;
  int64_t first_;
  int64_t count_;
  const float* x_;
  float* y_;
  int64_t features_;
  Tensor steps_in_;   // Unset if the primitive reads x itself.
  Tensor steps_out_;  // Unset if it writes y itself.
  RnnPassPrimitive::Data data_;
};

// It is no ShapedKernel, because of all the lengths only the greatest matters to a primitive.
class Rnn : public Kernel {
 public:
  Rnn(const NodeView& node, const CudnnRnnSpec& spec) : spec_(spec), store_(*node.store) {
    if (const Tensor* params = node.constants[CudnnRnnSpec::kParams]) constant_params_ = *params;
  }

  const char* Prepare(const KernelContext& context) override {
    geometry_ = spec_.Geometry(context);
    const CudnnRnnLayout& layout = geometry_.layout;
    if (geometry_.longest == 0) return "there is no step to run";
    if (layout.skip_input) return "oneDNN has no skip_input";
    // oneDNN counts elements in 32 bits in places.
    const double widest = 1.0 * std::max(4 * layout.units, layout.input_size) * geometry_.longest * geometry_.batch;
    if (widest > 0x1p29 || layout.size() > 1 << 29) return "an input is too large";
    if (layout.cell == RnnCell::kRelu) return "oneDNN's Relu changes NaNs and infinities";
    if (!HasModerateValues(context)) return "an input is huge or no number";
    const Key key = {layout, geometry_.longest, geometry_.batch};
    const auto hit = std::ranges::find(plans_, key, &Plan::key);
    if (hit != plans_.end()) {
      plans_.splice(plans_.begin(), plans_, hit);
    } else {
      plans_.push_front(MakePlan(key));
      if (plans_.size() > kMostPlans) plans_.pop_back();
    }
    return plans_.front().declined.empty() ? nullptr : plans_.front().declined.c_str();
  }

  void Run(KernelContext& context) override {
    Plan& plan = plans_.front();
    const AllWeights fresh =
        plan.weights ? AllWeights() : ArrangeWeights(geometry_, context.input(CudnnRnnSpec::kParams));
    StartStateOutputs(geometry_, context);
    Tensor x = context.input(CudnnRnnSpec::kInput);
    for (int64_t layer = 0; layer < geometry_.layout.layers; ++layer) {
      x = RunLayer(plan, plan.weights ? *plan.weights : fresh, layer, x, context);
    }
    context.SetOutput(CudnnRnnSpec::kOutput, std::move(x));
  }

  std::string Detail() const override {
    return plans_.empty() || plans_.front().passes.empty() ? "" : plans_.front().passes[0].name();
  }

 private:
  static constexpr size_t kMostPlans = 32;

  struct Key {
    CudnnRnnLayout layout;
    int64_t steps;
    int64_t batch;
    bool operator==(const Key&) const = default;
  };

  struct Plan {
    Key key;
    std::vector<Box> parts;                     // Of the batch. Threads take one direction of one part at a time.
    std::shared_ptr<const AllWeights> weights;  // Null unless they are constant.
    std::vector<RnnPassPrimitive> passes;       // For each pass, for each part.
    std::string declined;
  };

  bool HasModerateValues(const KernelContext& context) {
    const auto is_moderate = [&](int i) { return AreModerate(FloatsOf(context.input(i)), context.input(i).size()); };
    if (!are_params_moderate_ || !constant_params_.has_value())
      are_params_moderate_ = is_moderate(CudnnRnnSpec::kParams);
    const int64_t features = geometry_.layout.input_size;
    for (int64_t item = 0; item < geometry_.batch; ++item) {
      for (int64_t step = 0; step < geometry_.Length(item); ++step) {
        const float* row = FloatsOf(context.input(CudnnRnnSpec::kInput)) + geometry_.Row(0, step, item) * features;
        if (!AreModerate(row, features)) return false;
      }
    }
    return *are_params_moderate_ && is_moderate(CudnnRnnSpec::kInputH) &&
           (geometry_.layout.cell != RnnCell::kLstm || is_moderate(CudnnRnnSpec::kInputC));
  }

  double CyclesPerPass() const {
    return 0.125 * geometry_.longest * geometry_.batch * geometry_.layout.size() / geometry_.layout.passes();
  }

  Plan MakePlan(const Key& key) {
    const CudnnRnnLayout& layout = key.layout;
    const ScopedThreads for_direction(std::max<int>(MaxThreads() / layout.directions, 1));
    const ScopedNoFork whole;
    const ScopedSerial serial;
    Plan plan = {key, CutIntoBoxes({key.batch}, CyclesPerPass())};
    if (constant_params_.has_value()) {
      const std::string form =
          fmt::format("rnn {} {} {} {} {} {} {}", static_cast<int>(layout.cell), layout.layers, layout.directions,
                      layout.units, layout.state, layout.input_size, MarksPadding(geometry_));
      plan.weights =
          store_.Get<AllWeights>(constant_params_, form, [&] { return ArrangeWeights(geometry_, constant_params_); });
    }
    const auto similar = std::ranges::find_if(plans_, [&](const Plan& other) {
      return other.key == Key{layout, other.key.steps, key.batch} && other.declined.empty();
    });
    plan.passes.reserve(layout.passes() * plan.parts.size());
    try {
      for (int64_t i = 0; i < layout.passes(); ++i) {
        const RnnPassPrimitive* before =
            similar != plans_.end() ? &similar->passes[i * similar->parts.size()] : nullptr;
        for (const Box& part : plan.parts) {
          before = &plan.passes.emplace_back(geometry_, i, part.size[0], plan.weights ? &(*plan.weights)[i] : nullptr,
                                             before, store_);
        }
      }
    } catch (const dnnl::error& error) {
      plan.declined = fmt::format("oneDNN {}", error.what());
      plan.passes.clear();
    }
    return plan;
  }

  Tensor RunLayer(Plan& plan, const AllWeights& weights, int64_t layer, const Tensor& x, KernelContext& context) const {
    const int64_t parts = std::ssize(plan.parts);
    const int64_t tasks = geometry_.layout.directions * parts;
    const int64_t first = layer * tasks;
    Tensor y = AllocateLayerOutput(geometry_, context);
    std::vector<PassRun> runs;
    runs.reserve(tasks);
    for (int64_t i = first; i < first + tasks; ++i)
      runs.emplace_back(geometry_, i / parts, plan.parts[i % parts], x, y, context);
    ParallelFor(tasks, CyclesPerPass() / parts, [&](int64_t begin, int64_t end) {
      Arena* const arena = end - begin == tasks ? context.arena() : nullptr;  // Only this thread may use it.
      for (int64_t i = begin; i < end; ++i) runs[i].Run(plan.passes[first + i], weights[(first + i) / parts], arena);
    });
    return y;
  }

  CudnnRnnSpec spec_;
  WeightStore& store_;
  Tensor constant_params_;
  std::optional<bool> are_params_moderate_;
  CudnnRnnGeometry geometry_;  // Of the last Prepare.
  std::list<Plan> plans_;      // The most recently used first.
};

Prepared MakeRnn(const NodeView& node) {
  const CudnnRnnSpec spec(node.attrs);
  if (spec.dropout() > 0) return Decline("it is training with dropout");
  return std::make_unique<Rnn>(node, spec);
}

}  // namespace
}  // namespace tfmini::mkl

namespace tfmini {

void RegisterMklRnn(KernelTable& kernels) {
  for (const char* op : {"CudnnRNN", "CudnnRNNV2", "CudnnRNNV3"}) kernels.Add(op, mkl::MakeRnn, mkl::Traits("rnn"));
}

}  // namespace tfmini
