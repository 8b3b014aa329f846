// The rules of FFT, IFFT, RFFT and IRFFT over one or more axes, for the kernels of all devices.
#pragma once

#include "registry/kernel.h"

namespace tfmini {

enum class Transform : uint8_t { kForward, kInverse, kForwardReal, kInverseReal };

// The op is a transform of each axis in turn.
class FftSpec {
 public:
  struct Passes {
    int size() const { return axes.rank(); }

    Shape axes;
    Shape lengths;
    Shape result;
  };

  // Its input is cut or padded to fit the length.
  struct Pass {
    int axis;
    int64_t length;
    Transform transform;
    int64_t size;  // Of the axis in its result.
    DType type;    // Of its result.
  };

  // Both throw Error.
  explicit FftSpec(const NodeView& node);
  Passes Resolve(const KernelContext& context) const;

  Pass PassAt(const Passes& passes, int turn) const;

 private:
  Transform TransformOf(bool is_last_axis) const;
  Shape Axes(const KernelContext& context) const;
  Shape Lengths(const KernelContext& context, const Shape& axes) const;

  bool inverse_;
  bool real_;
  int rank_;  // 0 where an input gives the axes.
  DType complex_type_;
  DType real_type_;
};

}  // namespace tfmini
