// CTCLoss by the forward-backward algorithm, in double precision. The last class is the blank.
#include <vector>

#include "core/cast.h"
#include "kernels/cpu/sequence/ctc.h"
#include "kernels/cpu/sequence/register.h"

namespace tfmini {
namespace {

// The values of a sparse matrix, by row.
std::vector<std::vector<int32_t>> ReadLabels(const Tensor& indices, const Tensor& values, int64_t rows) {
  RequireRank(values, 1, "labels_values");
  if (indices.shape() != Shape{values.size(), 2}) {
    Fail("labels_indices has shape {}, but {} labels need [{},2]", indices.shape(), values.size(), values.size());
  }
  std::vector<std::vector<int32_t>> labels(rows);
  const int64_t* index = indices.data<int64_t>();
  for (int64_t i = 0; i < values.size(); ++i, index += 2) {
    const bool in_order = i == 0 || std::pair(index[-2], index[-1]) < std::pair(index[0], index[1]);
    if (index[0] < 0 || index[0] >= rows || index[1] < 0 || !in_order) {
      Fail("labels_indices[{}] = [{},{}] is out of order, or outside a batch of {}", i, index[0], index[1], rows);
    }
    labels[index[0]].push_back(values.data<int32_t>()[i]);
  }
  return labels;
}

class CtcLoss : public Kernel {
 public:
  explicit CtcLoss(const NodeView& node)
      : collapse_labels_(node.attrs.Bool("preprocess_collapse_repeated")),
        merge_repeated_(node.attrs.Bool("ctc_merge_repeated")),
        ignore_longer_(node.attrs.Bool("ignore_longer_outputs_than_inputs")) {}

  void Run(KernelContext& context) override {
    const CtcBatch batch(context.input(0), context.input(3));
    const auto labels = ReadLabels(context.input(1), context.input(2), batch.size);
    const Tensor logits = CastTensor(context.input(0), DType::kFloat64, context.arena());
    Tensor loss(DType::kFloat64, {batch.size});
    Tensor gradient(DType::kFloat64, logits.shape());
    for (int64_t item = 0; item < batch.size; ++item) {
      const int64_t steps = batch.lengths[item];
      const int64_t count = std::ssize(labels[item]);
      if (steps < 0 || count == 0 || (count > steps && !ignore_longer_)) {
        Fail("sequence {} has {} labels and {} steps, but needs a label or more, and a step for each", item, count,
             steps);
      }
      const std::vector<int32_t> states = States(labels[item], static_cast<int32_t>(batch.classes - 1), item);
      if (count > steps) continue;
      loss.data<double>()[item] = Align(batch, item, states, logits.data<double>(), gradient.data<double>());
    }
    context.SetOutput(0, CastTensor(loss, context.output_type(0), context.arena()));
    context.SetOutput(1, CastTensor(gradient, context.output_type(1), context.arena()));
  }

 private:
  // The labels with a blank around each. Labels from the blank on are padding.
  std::vector<int32_t> States(const std::vector<int32_t>& labels, int32_t blank, int64_t item) const {
    std::vector<int32_t> states = {blank};
    for (size_t i = 0; i < labels.size(); ++i) {
      if (labels[i] >= blank || (collapse_labels_ && i > 0 && labels[i] == labels[i - 1])) continue;
      if (labels[i] < 0 || (i > 0 && labels[i - 1] >= blank)) {
        Fail("label {} of sequence {} is {}: it is negative, or follows one of {} or more", i, item, labels[i], blank);
      }
      states.push_back(labels[i]);
      states.push_back(blank);
    }
    return states;
  }

  // Whether an alignment may go from state `from` to the one `jump` (0, 1 or 2) after it.
  bool MayMove(const std::vector<int32_t>& states, int64_t from, int64_t jump) const {
    if (from < 0 || from + jump >= std::ssize(states)) return false;
    const bool is_blank = from % 2 == 0;
    if (jump == 0) return is_blank || merge_repeated_;
    return jump == 1 || (!is_blank && !(merge_repeated_ && states[from] == states[from + 2]));
  }

  // Returns the item's loss, and sets its rows of the gradient.
  double Align(const CtcBatch& batch, int64_t item, const std::vector<int32_t>& states, const double* logits,
               double* gradient) const {
    const int64_t steps = batch.lengths[item];
    const int64_t count = std::ssize(states);
    Tensor tables = AllocateTensor(DType::kFloat64, {2, steps, count});
    double* emitted = tables.data<double>();
    double* forward = emitted + steps * count;  // Includes the step's own emission; `backward` does not.
    for (int64_t t = 0; t < steps; ++t) {
      const int64_t at = batch.Offset(t, item);
      const double normalizer = LogNormalizer(logits + at, batch.classes);
      for (int64_t k = at; k < at + batch.classes; ++k) gradient[k] = std::exp(logits[k] - normalizer);
      for (int64_t s = 0; s < count; ++s) {
        double sum = t == 0 && s < 2 ? 0 : kLogZero<double>;
        for (int64_t jump = 0; jump <= 2 && t > 0; ++jump) {
          if (MayMove(states, s - jump, jump)) sum = LogAdd(sum, forward[(t - 1) * count + s - jump]);
        }
        emitted[t * count + s] = logits[at + states[s]] - normalizer;
        forward[t * count + s] = sum + emitted[t * count + s];
      }
    }
    std::vector<double> backward(count, kLogZero<double>);
    double total = kLogZero<double>;
    for (int64_t s = std::max<int64_t>(count - 2, 0); s < count; ++s) {
      backward[s] = 0;
      total = LogAdd(total, forward[(steps - 1) * count + s]);
    }
    for (int64_t t = steps - 1; t >= 0 && total != kLogZero<double>; --t) {
      for (int64_t s = 0; s < count; ++s) {
        gradient[batch.Offset(t, item) + states[s]] -= std::exp(forward[t * count + s] + backward[s] - total);
        double sum = kLogZero<double>;
        for (int64_t jump = 0; jump <= 2; ++jump) {
          if (MayMove(states, s, jump)) sum = LogAdd(sum, backward[s + jump] + emitted[t * count + s + jump]);
        }
        backward[s] = sum;
      }
    }
    return -total;
  }

  bool collapse_labels_;
  bool merge_repeated_;
  bool ignore_longer_;
};

}  // namespace

void RegisterCtcLossKernels(KernelTable& kernels) { kernels.Add<CtcLoss>("CTCLoss", {.types = kFloatTypes}); }

}  // namespace tfmini
