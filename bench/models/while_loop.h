// A counted loop over TensorArrays, as tf.while_loop wrote it in TensorFlow 1.x for map_fn and dynamic_rnn, or over
// TensorLists.
#pragma once

#include "bench/models/layers.h"

namespace tfmini::bench {

// Between construction and Leave, the nodes that `net` adds belong to the body. Loops do not nest.
class WhileLoop {
 public:
  struct Variable {
    std::string merge;
    std::string branches;
    std::string value;  // In this iteration.
  };

  // `size` is the length of the arrays. The loop stops there, or at `bound` if that comes first.
  WhileLoop(Layers& net, std::string size, const std::string& bound, bool lists = false);

  const std::string& index() const { return index_.value; }
  // A tensor from outside, for use in the body.
  std::string Invariant(const std::string& x) { return Enter(x, true); }
  // This iteration's item of `x`, which is from outside.
  std::string Read(const std::string& x);

  Variable Carry(const std::string& start);
  // Sets the value for the next iteration, and returns the final one.
  std::string Update(const Variable& variable, const std::string& next);
  // Returns the stack of each iteration's `y`, for use after the loop.
  std::string Collect(const std::string& y);

  void Leave() { net_.pivot_.clear(); }

 private:
  std::string Enter(const std::string& x, bool is_constant);
  std::string Merge(const std::string& start);
  Variable Branch(const std::string& merge);
  std::string NewArray();

  Layers& net_;
  std::string frame_;
  std::string size_;
  bool lists_;
  std::string zero_;
  std::string one_;
  std::string any_shape_;
  std::string go_on_;
  Variable index_;
};

}  // namespace tfmini::bench
