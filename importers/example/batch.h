// The features of parsed Examples, as dense, sparse and ragged tensors.
#pragma once

#include <memory>
#include <string>

#include "core/tensors.h"

namespace tfmini {

struct SparseFeature {
  Tensor indices;
  Tensor values;
  Tensor shape;
};

struct RaggedFeature {
  Tensor values;
  Tensor outer_splits;  // Of the values by example; for a list, of the steps. Empty for a scalar input.
  Tensor inner_splits;  // Only for a list: of the values by step.
};

struct DenseList {
  Tensor values;   // Padded with zeros to the longest list.
  Tensor lengths;  // In steps.
};

// Results have a leading axis of examples, unless the input is a scalar. All methods throw Error, naming the feature
// and the example, for values of the wrong type or number.
class ExampleBatch {
 public:
  // Takes a scalar or a vector of Examples or SequenceExamples.
  ExampleBatch(const Tensor& serialized, bool sequences);
  ~ExampleBatch();

  // An empty `fallback` makes the feature required. If the first dimension of `shape` is unknown, `fallback` is the
  // one value that pads the shorter examples.
  Tensor Dense(const std::string& key, const PartialShape& shape, const Tensor& fallback) const;
  SparseFeature Sparse(const std::string& key, DType dtype) const;
  RaggedFeature Ragged(const std::string& key, DType dtype, DType split_type) const;

  // The same for feature lists, which have a further axis of steps.
  DenseList DenseSteps(const std::string& key, DType dtype, const PartialShape& step_shape, bool may_be_missing) const;
  SparseFeature SparseSteps(const std::string& key, DType dtype) const;
  RaggedFeature RaggedSteps(const std::string& key, DType dtype, DType split_type) const;

 private:
  struct Parsed;
  std::unique_ptr<Parsed> parsed_;
};

}  // namespace tfmini
