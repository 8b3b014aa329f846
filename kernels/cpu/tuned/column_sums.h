// A convolution whose product leaves the taps of a filter's row apart: for each pixel of a line, it gives a vector for
// each of them, and a target pixel is then a sum of such vectors. That makes the product as many times wider, which
// suits a convolution to very few channels. And it meets no zeros between the pixels of a transposed one.
#pragma once

#include <vector>

#include "kernels/cpu/tuned/pieces.h"
#include "kernels/cpu/tuned/weights.h"
#include "registry/ops/window_spec.h"

namespace tfmini::tuned {

class ColumnSums {
 public:
  // Whether a convolution that is not transposed gains by it.
  static bool Pays(const WindowGeometry& geometry);

  // The geometry has no groups and no empty tensor.
  ColumnSums(const WindowGeometry& geometry, bool transposed, const RawWeights& weights, DType type);

  // `finish` has no addend.
  void Run(const KernelContext& context, const float* source, float* target, const Finish& finish) const;

 private:
  // The positions along one axis of the target that meet the same taps. Under tap j, the i-th of them has position
  // `i * source_step + offset + j * tap_step` of the source.
  struct Phase {
    int64_t first;
    int64_t step;
    int64_t count;
    std::vector<int64_t> taps;
    int64_t source_step;
    int64_t offset;
    int64_t tap_step;
  };
  // The lines that have one phase in depth and one in height.
  struct Lines {
    Phase slices;
    Phase rows;
    std::shared_ptr<const PackedFloats> packed;  // Null if they meet no tap.
    PackedMatrix weights;
  };
  struct Memory;

  std::vector<Phase> PhasesOf(int axis);
  void ListColumns();
  void PackWeights(const RawWeights& weights, DType type, Lines& lines) const;
  void RunLines(const Memory& memory, const Lines& lines, Span some, float* products) const;

  WindowGeometry geometry_;
  bool transposed_;
  int64_t k_;
  int64_t n_;
  int64_t product_stride_;
  std::array<WindowAxis, 3> source_;  // Its size, and the zeros that the taps need around it.
  std::array<int64_t, 3> target_;
  std::vector<Lines> lines_;
  // For each pixel of a target line, where its vectors lie among the line's products, and where its list of them ends.
  std::vector<int64_t> offsets_;
  std::vector<int64_t> ends_;
};

}  // namespace tfmini::tuned
