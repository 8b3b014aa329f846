#include "importers/example/batch.h"

#include <algorithm>
#include <climits>
#include <unordered_map>

#include "tfmini_example.pb.h"

namespace tfmini {
namespace {

DType TypeOf(const pb::Feature& feature) {
  if (feature.has_bytes_list()) return DType::kString;
  if (feature.has_float_list()) return DType::kFloat32;
  return feature.has_int64_list() ? DType::kInt64 : DType::kInvalid;
}

bool HasNoKind(const pb::Feature& feature) { return TypeOf(feature) == DType::kInvalid; }

// One feature of one example, or one step of a list.
struct Row {
  const pb::Feature* feature;
  int64_t example;
  int64_t step;
  int64_t size;

  void CopyTo(Tensor& tensor, int64_t offset) const {
    if (feature->has_float_list()) std::ranges::copy(feature->float_list().value(), tensor.data<float>() + offset);
    if (feature->has_int64_list()) std::ranges::copy(feature->int64_list().value(), tensor.data<int64_t>() + offset);
    if (!feature->has_bytes_list()) return;
    std::copy_n(feature->bytes_list().value().begin(), size, tensor.data<std::string>() + offset);
  }
};

// All that a batch holds under one key, in order.
struct Column {
  void Add(const std::string& key, const pb::Feature& feature, int64_t example, int64_t step) {
    if (!HasNoKind(feature) && TypeOf(feature) != dtype) {
      Fail("feature '{}' of example {} holds {} values, but the graph expects {}", key, example, TypeOf(feature),
           dtype);
    }
    const int64_t size =
        feature.bytes_list().value_size() + feature.float_list().value_size() + feature.int64_list().value_size();
    rows.push_back({&feature, example, step, size});
    total += size;
    widest = std::max(widest, size);
    longest = std::max(longest, step + 1);
  }

  Tensor Values() const {
    Tensor values = AllocateTensor(dtype, {total});
    int64_t offset = 0;
    for (const Row& row : rows) {
      row.CopyTo(values, offset);
      offset += row.size;
    }
    return values;
  }

  DType dtype;
  std::vector<Row> rows;
  int64_t total = 0;    // Values.
  int64_t widest = 0;   // In values.
  int64_t longest = 0;  // In steps.
};

// The values of all examples by key.
template <class Value>
class Index {
 public:
  using Hits = std::vector<std::pair<int64_t, const Value*>>;

  template <class Entries>
  void Add(int64_t example, const Entries& entries) {
    for (const auto& entry : entries) hits_[entry.key()].emplace_back(example, &entry.value());
  }

  // The examples that have the key, in order, each with its last value that is not `ignored`.
  Hits Find(const std::string& key, bool (*ignored)(const Value&) = nullptr) const {
    Hits last;
    const auto found = hits_.find(key);
    if (found == hits_.end()) return last;
    for (const auto& hit : found->second) {
      if (ignored != nullptr && ignored(*hit.second)) continue;
      if (!last.empty() && last.back().first == hit.first) last.pop_back();
      last.push_back(hit);
    }
    return last;
  }

 private:
  std::unordered_map<std::string_view, Hits> hits_;
};

Tensor Splits(DType split_type, const std::vector<int64_t>& sizes) {
  Tensor splits(split_type, {std::ssize(sizes) + 1});
  int64_t end = 0;
  for (int64_t i = 0; i < std::ssize(sizes); ++i) SetIntAt(splits, i + 1, end += sizes[i]);
  return splits;
}

void RequireFeatureType(const std::string& key, DType dtype) {
  if (dtype == DType::kFloat32 || dtype == DType::kInt64 || dtype == DType::kString) return;
  Fail("feature '{}' is to be read as {}, but an Example holds only float32, int64 and string", key, dtype);
}

}  // namespace

struct ExampleBatch::Parsed {
  Column Features(const std::string& key, DType dtype, bool dense) const {
    // Depending on the op, TensorFlow takes a feature of no kind as absent or as having no values.
    const bool kind_needed = !sequences && (dense || batch.rank() == 0);
    RequireFeatureType(key, dtype);
    Column column{dtype};
    for (const auto& [example, feature] : features.Find(key, kind_needed ? HasNoKind : nullptr)) {
      column.Add(key, *feature, example, 0);
    }
    return column;
  }

  Column Steps(const std::string& key, DType dtype) const {
    RequireFeatureType(key, dtype);
    Column column{dtype};
    for (const auto& [example, list] : lists.Find(key)) {
      for (int step = 0; step < list->feature_size(); ++step) column.Add(key, list->feature(step), example, step);
    }
    return column;
  }

  SparseFeature Sparse(const Column& column, bool has_steps) const {
    Shape shape = batch;
    if (has_steps) shape.push_back(column.longest);
    shape.push_back(column.widest);
    SparseFeature sparse{AllocateTensor(DType::kInt64, {column.total, shape.rank()}), column.Values(),
                         Tensor::From<int64_t>({shape.rank()}, {shape.begin(), shape.end()})};
    auto* index = sparse.indices.data<int64_t>();
    for (const Row& row : column.rows) {
      for (int64_t i = 0; i < row.size; ++i) {
        if (batch.rank() > 0) *index++ = row.example;
        if (has_steps) *index++ = row.step;
        *index++ = i;
      }
    }
    return sparse;
  }

  Tensor FixedDense(const std::string& key, const Shape& shape, const Tensor& fallback) const {
    const int64_t width = shape.num_elements();
    if (fallback.size() > 0 && fallback.shape() != shape) {
      Fail("feature '{}' has shape {}, but its default has {}", key, shape, fallback.shape());
    }
    const Column column = Features(key, fallback.dtype(), /*dense=*/true);
    Tensor dense = AllocateTensor(column.dtype, Concatenated(batch, shape));
    auto row = column.rows.begin();
    for (int64_t example = 0; example < count; ++example) {
      if (row == column.rows.end() || row->example != example) {
        if (fallback.size() == 0)
          Fail("feature '{}' ({}) is required, but example {} lacks it", key, column.dtype, example);
        CopyElements(fallback, 0, dense, example * width, width);
        continue;
      }
      if (row->size != width) {
        Fail("feature '{}' of example {} has {} values, but its shape {} needs {}", key, example, row->size, shape,
             width);
      }
      (row++)->CopyTo(dense, example * width);
    }
    return dense;
  }

  Tensor PaddedDense(const std::string& key, const Shape& block, const Tensor& padding) const {
    if (padding.size() != 1) {
      Fail("feature '{}' has a variable length, so its default must be one value, but has shape {}", key,
           padding.shape());
    }
    const Column column = Features(key, padding.dtype(), /*dense=*/true);
    const int64_t stride = block.num_elements();
    for (const Row& row : column.rows) {
      if (stride == 0 ? row.size != 0 : row.size % stride != 0) {
        Fail("feature '{}' of example {} has {} values, which is no multiple of its block shape {}", key, row.example,
             row.size, block);
      }
    }
    const int64_t blocks = stride == 0 ? 0 : column.widest / stride;
    Tensor dense = AllocateTensor(column.dtype, Concatenated(batch, WithAxisInserted(block, 0, blocks)));
    FillElements(padding, 0, dense, 0, dense.size());
    for (const Row& row : column.rows) row.CopyTo(dense, row.example * column.widest);
    return dense;
  }

  Tensor OuterSplits(DType split_type, const std::vector<int64_t>& sizes) const {
    return batch.rank() > 0 ? Splits(split_type, sizes) : Tensor(split_type, {0});
  }

  google::protobuf::Arena arena;
  bool sequences = false;
  Shape batch;
  int64_t count = 0;
  Index<pb::Feature> features;
  Index<pb::FeatureList> lists;
};

ExampleBatch::ExampleBatch(const Tensor& serialized, bool sequences) : parsed_(std::make_unique<Parsed>()) {
  if (serialized.rank() > 1)
    Fail("the serialized examples must be a scalar or a vector, but have shape {}", serialized.shape());
  parsed_->sequences = sequences;
  parsed_->batch = serialized.shape();
  parsed_->count = serialized.size();
  for (int64_t i = 0; i < serialized.size(); ++i) {
    const std::string& bytes = serialized.data<std::string>()[i];
    auto* example = google::protobuf::Arena::CreateMessage<pb::Example>(&parsed_->arena);
    if (bytes.size() > INT_MAX || !example->ParseFromString(bytes)) {
      Fail("example {}, of {} bytes, is not a serialized tf.Example; feed what its SerializeToString() gives", i,
           bytes.size());
    }
    parsed_->features.Add(i, example->features().feature());
    parsed_->lists.Add(i, example->feature_lists().feature_list());
  }
}

ExampleBatch::~ExampleBatch() = default;

Tensor ExampleBatch::Dense(const std::string& key, const PartialShape& shape, const Tensor& fallback) const {
  if (IsFullyKnown(shape)) return parsed_->FixedDense(key, *shape, fallback);
  const PartialShape block = shape ? PartialShape(SubShape(*shape, 1, shape->rank())) : std::nullopt;
  if (!IsFullyKnown(block)) {
    Fail("feature '{}' has shape {}, but only its first dimension may be unknown", key, ToString(shape));
  }
  return parsed_->PaddedDense(key, *block, fallback);
}

SparseFeature ExampleBatch::Sparse(const std::string& key, DType dtype) const {
  return parsed_->Sparse(parsed_->Features(key, dtype, /*dense=*/false), false);
}

RaggedFeature ExampleBatch::Ragged(const std::string& key, DType dtype, DType split_type) const {
  const Column column = parsed_->Features(key, dtype, /*dense=*/false);
  std::vector<int64_t> sizes(parsed_->count);
  for (const Row& row : column.rows) sizes[row.example] = row.size;
  return {column.Values(), parsed_->OuterSplits(split_type, sizes)};
}

DenseList ExampleBatch::DenseSteps(const std::string& key, DType dtype, const PartialShape& step_shape,
                                   bool may_be_missing) const {
  if (!step_shape || !IsFullyKnown(step_shape)) {
    Fail("feature list '{}' needs a known shape, but has {}", key, ToString(step_shape));
  }
  if (const int64_t lacking = parsed_->count - std::ssize(parsed_->lists.Find(key)); lacking > 0 && !may_be_missing) {
    Fail("feature list '{}' is required, but {} of {} examples lack it", key, lacking, parsed_->count);
  }
  const Column column = parsed_->Steps(key, dtype);
  const int64_t width = step_shape->num_elements();
  for (const Row& row : column.rows) {
    if (row.size == width) continue;
    Fail("step {} of feature list '{}' of example {} has {} values, but its shape {} needs {}", row.step, key,
         row.example, row.size, *step_shape, width);
  }
  DenseList list{Tensor(dtype, Concatenated(parsed_->batch, WithAxisInserted(*step_shape, 0, column.longest))),
                 Tensor(DType::kInt64, parsed_->batch)};
  for (const Row& row : column.rows) {
    row.CopyTo(list.values, (row.example * column.longest + row.step) * width);
    ++list.lengths.data<int64_t>()[row.example];
  }
  return list;
}

SparseFeature ExampleBatch::SparseSteps(const std::string& key, DType dtype) const {
  return parsed_->Sparse(parsed_->Steps(key, dtype), true);
}

RaggedFeature ExampleBatch::RaggedSteps(const std::string& key, DType dtype, DType split_type) const {
  const Column column = parsed_->Steps(key, dtype);
  std::vector<int64_t> steps(parsed_->count);
  std::vector<int64_t> sizes;
  for (const Row& row : column.rows) {
    ++steps[row.example];
    sizes.push_back(row.size);
  }
  return {column.Values(), parsed_->OuterSplits(split_type, steps), Splits(split_type, sizes)};
}

}  // namespace tfmini
