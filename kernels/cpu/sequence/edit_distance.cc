// The Levenshtein distance between the sequences that lie along the last axis of two sparse tensors.
#include <algorithm>
#include <numeric>
#include <vector>

#include "core/cast.h"
#include "kernels/cpu/sequence/register.h"

namespace tfmini {
namespace {

// Inputs `first` to `first + 2` are the indices, the values and the shape.
Shape CheckedDenseShape(const KernelContext& context, int first, std::string_view what) {
  const Tensor& indices = context.input(first);
  const Tensor& values = context.input(first + 1);
  const Tensor& shape = context.input(first + 2);
  if (values.rank() != 1 || shape.rank() != 1 || shape.size() < 2 ||
      indices.shape() != Shape{values.size(), shape.size()}) {
    Fail("the {} is no sparse tensor of rank 2 or more: its indices, values and shape have the shapes {}, {} and {}",
         what, indices.shape(), values.shape(), shape.shape());
  }
  return ShapeFromTensor(shape, what);
}

// Sequence i has the entries from starts[i] to starts[i + 1].
Tensor SequenceStarts(const Tensor& indices, const Shape& sequences, std::string_view what) {
  Tensor table(DType::kInt64, {CheckedAdd(sequences.num_elements(), 1)});
  int64_t* starts = table.data<int64_t>();
  int64_t previous = 0;
  for (int64_t entry = 0; entry < indices.dim(0); ++entry) {
    int64_t sequence = 0;
    for (int axis = 0; axis < sequences.rank(); ++axis) {
      const int64_t index = indices.data<int64_t>()[entry * indices.dim(1) + axis];
      if (index < 0 || index >= sequences[axis]) {
        Fail("{}_indices[{},{}] is {}, outside [0, {})", what, entry, axis, index, sequences[axis]);
      }
      sequence = sequence * sequences[axis] + index;
    }
    if (sequence < previous) Fail("{}_indices[{}] is out of order", what, entry);
    previous = sequence;
    ++starts[sequence + 1];
  }
  std::partial_sum(starts, starts + table.size(), starts);
  return table;
}

// In one of three types that keep equal values equal, and others apart.
Tensor Comparable(const Tensor& values) {
  const DType dtype = values.dtype();
  if (dtype == DType::kString) return values;
  return CastTensor(values, IsFloat(dtype) || IsComplex(dtype) ? DType::kComplex128 : DType::kInt64);
}

template <class T>
int64_t Levenshtein(const T* a, int64_t a_size, const T* b, int64_t b_size, std::vector<int64_t>& row) {
  row.resize(b_size + 1);
  std::iota(row.begin(), row.end(), 0);
  for (int64_t i = 0; i < a_size; ++i) {
    int64_t diagonal = std::exchange(row[0], i + 1);
    for (int64_t j = 0; j < b_size; ++j) {
      const int64_t best = std::min({diagonal + (a[i] == b[j] ? 0 : 1), row[j] + 1, row[j + 1] + 1});
      diagonal = std::exchange(row[j + 1], best);
    }
  }
  return row[b_size];
}

class EditDistance : public Kernel {
 public:
  explicit EditDistance(const NodeView& node) : normalize_(node.attrs.Bool("normalize")) {}

  void Run(KernelContext& context) override {
    const Shape a_shape = CheckedDenseShape(context, 0, "hypothesis");
    const Shape b_shape = CheckedDenseShape(context, 3, "truth");
    if (a_shape.rank() != b_shape.rank()) Fail("the hypothesis {} and the truth {} differ in rank", a_shape, b_shape);
    Shape shape;
    for (int axis = 0; axis + 1 < a_shape.rank(); ++axis) shape.push_back(std::max(a_shape[axis], b_shape[axis]));
    Tensor& output = context.Allocate(0, shape);
    const Tensor a_starts = SequenceStarts(context.input(0), shape, "hypothesis");
    const Tensor b_starts = SequenceStarts(context.input(3), shape, "truth");
    const Tensor a_values = Comparable(context.input(1));
    const Tensor b_values = Comparable(context.input(4));
    std::vector<int64_t> row;
    Dispatch(TypeList<int64_t, Complex128, std::string>(), a_values.dtype(), [&]<class T>() {
      const int64_t* a = a_starts.data<int64_t>();
      const int64_t* b = b_starts.data<int64_t>();
      for (int64_t i = 0; i < output.size(); ++i) {
        const int64_t b_size = b[i + 1] - b[i];
        const auto edits = static_cast<float>(
            Levenshtein(a_values.data<T>() + a[i], a[i + 1] - a[i], b_values.data<T>() + b[i], b_size, row));
        output.data<float>()[i] = normalize_ && edits > 0 ? edits / static_cast<float>(b_size) : edits;
      }
    });
  }

 private:
  bool normalize_;
};

}  // namespace

void RegisterEditDistanceKernels(KernelTable& kernels) {
  kernels.Add<EditDistance>("EditDistance", {.types = kNumberTypes + kHalfTypes + TypeList<bool, std::string>()});
}

}  // namespace tfmini
