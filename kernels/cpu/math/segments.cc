// Reductions of the rows that share a segment id.
#include <algorithm>
#include <cmath>
#include <cstring>

#include "core/cast.h"
#include "kernels/cpu/math/broadcast.h"
#include "kernels/cpu/math/elementwise.h"
#include "kernels/cpu/math/reduce.h"
#include "kernels/cpu/math/register.h"
#include "registry/ops/finite_limit.h"

namespace tfmini {
namespace {

enum class Combiner : uint8_t { kSum, kMean, kSqrtN, kProduct, kMin, kMax };

// The inputs after the data.
enum class Form : uint8_t {
  kSorted,    // Sorted ids, and optionally the number of segments.
  kUnsorted,  // Ids of any rank, of which negative ones are skipped, and the number of segments.
  kSparse,    // The rows to take, their sorted ids, and optionally the number of segments.
};

BinaryRows CombinerRows(Combiner combiner, DType dtype) {
  if (combiner == Combiner::kProduct) return MultiplyRows(dtype);
  if (combiner == Combiner::kMin) return MinimumRows(dtype);
  return combiner == Combiner::kMax ? MaximumRows(dtype) : AddRows(dtype);
}

// What a segment without rows holds. The forms that are told the number of segments give a minimum or a maximum the
// limit of the type.
Tensor EmptyValue(Combiner combiner, DType dtype, bool counted) {
  if (counted && (combiner == Combiner::kMin || combiner == Combiner::kMax)) {
    return FiniteLimit(dtype, combiner == Combiner::kMin);
  }
  return Tensor::Scalar<int32_t>(combiner == Combiner::kProduct ? 1 : 0).As(dtype);
}

std::span<const int64_t> Int64s(const Tensor& tensor) {
  return {tensor.data<int64_t>(), static_cast<size_t>(tensor.size())};
}

class SegmentReduction : public Kernel {
 public:
  SegmentReduction(const NodeView& node, Form form, Combiner combiner)
      : form_(form),
        combiner_(combiner),
        ids_input_(form == Form::kSparse ? 2 : 1),
        counted_(std::ssize(node.input_types) > ids_input_ + 1),
        type_(IsHalf(node.input_types[0]) ? DType::kFloat32 : node.input_types[0]),
        combine_(CombinerRows(combiner, type_).vectors),
        empty_(EmptyValue(combiner, node.input_types[0], counted_).As(type_)) {}

  void Run(KernelContext& context) override {
    const Tensor data = CastTensor(context.input(0), type_, context.arena());
    const Tensor ids = CastTensor(context.input(ids_input_), DType::kInt64, context.arena());
    const Tensor rows =
        form_ == Form::kSparse ? CastTensor(context.input(1), DType::kInt64, context.arena()) : Tensor();
    CheckRows(data, rows, ids);
    const int64_t segments = CountSegments(context, Int64s(ids));
    Tensor y = context.Scratch(type_, Concatenated({segments}, SubShape(data.shape(), ids.rank(), data.rank())));
    if (y.size() != 0) {
      Combine(data, rows.has_value() ? rows.data<int64_t>() : nullptr, Int64s(ids), y);
      if (combiner_ == Combiner::kMean || combiner_ == Combiner::kSqrtN) Normalize(context, Int64s(ids), y);
    }
    context.SetOutput(0, CastTensor(y, context.output_type(0), context.arena()));
  }

 private:
  void CheckRows(const Tensor& data, const Tensor& rows, const Tensor& ids) const {
    if (form_ != Form::kUnsorted) RequireRank(ids, 1, "segment_ids");
    if (form_ != Form::kSparse) {
      if (ids.rank() <= data.rank() && ids.shape() == SubShape(data.shape(), 0, ids.rank())) return;
      Fail("segment_ids has shape {}, which is not the start of the data's shape {}", ids.shape(), data.shape());
    }
    RequireMinRank(data, 1, "the data");
    if (rows.shape() != ids.shape()) Fail("indices has shape {}, but segment_ids has {}", rows.shape(), ids.shape());
    for (const int64_t row : Int64s(rows)) {
      if (row < 0 || row >= data.dim(0)) Fail("index {} is not in [0, {})", row, data.dim(0));
    }
  }

  int64_t CountSegments(const KernelContext& context, std::span<const int64_t> ids) const {
    if (form_ != Form::kUnsorted && !ids.empty()) {
      const auto drop = std::ranges::is_sorted_until(ids);
      if (drop != ids.end()) Fail("segment ids must be sorted, but {} follows {}", drop[0], drop[-1]);
      if (ids.front() < 0) Fail("segment id {} is negative", ids.front());
    }
    if (!counted_) return ids.empty() ? 0 : CheckedAdd(ids.back(), 1);
    const int64_t segments = ScalarInt(context.input(ids_input_ + 1), "num_segments");
    if (segments < 0) Fail("num_segments is {}, but must not be negative", segments);
    for (const int64_t id : ids) {
      if (id >= segments) Fail("segment id {} is not in [0, {})", id, segments);
    }
    return segments;
  }

  void Combine(const Tensor& data, const int64_t* rows, std::span<const int64_t> ids, Tensor& y) const {
    FillElements(empty_, 0, y, 0, y.size());
    const int64_t width = y.size() / y.dim(0);
    const size_t row_bytes = width * DTypeSize(type_);
    for (int64_t i = 0; i < std::ssize(ids); ++i) {
      if (ids[i] < 0) continue;
      const char* source = static_cast<const char*>(data.raw_data()) + (rows != nullptr ? rows[i] : i) * row_bytes;
      char* target = static_cast<char*>(y.raw_data()) + ids[i] * row_bytes;
      if (form_ != Form::kUnsorted && (i == 0 || ids[i] != ids[i - 1])) {
        std::memcpy(target, source, row_bytes);
      } else {
        combine_(target, source, target, width);
      }
    }
  }

  void Normalize(const KernelContext& context, std::span<const int64_t> ids, Tensor& y) const {
    Tensor divisors = context.Scratch(DType::kFloat64, Concatenated({y.dim(0)}, FilledShape(y.rank() - 1, 1)));
    ZeroElements(divisors);
    const std::span<double> counts(divisors.data<double>(), divisors.size());
    for (const int64_t id : ids) ++counts[id];
    for (double& count : counts) count = std::max(combiner_ == Combiner::kSqrtN ? std::sqrt(count) : count, 1.0);
    ApplyBinary(DivideRows(type_), y, CastTensor(divisors, type_, context.arena()), y);
  }

  Form form_;
  Combiner combiner_;
  int ids_input_;
  bool counted_;
  DType type_;  // Of the arithmetic.
  BinaryRow combine_;
  Tensor empty_;
};

template <Form kForm, Combiner kCombiner>
Prepared Make(const NodeView& node) {
  return std::make_unique<SegmentReduction>(node, kForm, kCombiner);
}

template <Combiner kCombiner>
void AddDense(KernelTable& kernels, const std::string& name, TypeSet types) {
  kernels.Add("Segment" + name, Make<Form::kSorted, kCombiner>, {.types = types});
  if (kCombiner == Combiner::kMean) return;
  kernels.Add("Segment" + name + "V2", Make<Form::kSorted, kCombiner>, {.types = types});
  kernels.Add("UnsortedSegment" + name, Make<Form::kUnsorted, kCombiner>, {.types = types});
}

template <Combiner kCombiner>
void AddSparse(KernelTable& kernels, const std::string& name, TypeSet types) {
  kernels.Add("SparseSegment" + name, Make<Form::kSparse, kCombiner>, {.types = types});
  kernels.Add("SparseSegment" + name + "WithNumSegments", Make<Form::kSparse, kCombiner>, {.types = types});
}

}  // namespace

void RegisterSegmentKernels(KernelTable& kernels) {
  using enum Combiner;
  AddDense<kSum>(kernels, "Sum", kNumberTypes + kHalfTypes);
  AddDense<kMean>(kernels, "Mean", kNumberTypes + kHalfTypes);
  AddDense<kProduct>(kernels, "Prod", kNumberTypes + kHalfTypes);
  AddDense<kMin>(kernels, "Min", kRealTypes + kHalfTypes);
  AddDense<kMax>(kernels, "Max", kRealTypes + kHalfTypes);
  AddSparse<kSum>(kernels, "Sum", kRealTypes + kHalfTypes);
  AddSparse<kMean>(kernels, "Mean", kFloatTypes + kHalfTypes);
  AddSparse<kSqrtN>(kernels, "SqrtN", kFloatTypes + kHalfTypes);
}

}  // namespace tfmini
