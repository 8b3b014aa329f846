#include "core/cast.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "core/threads.h"
#include "kernels/cpu/math/register.h"

namespace tfmini {
namespace {

// The bits of precision of a floating or complex type, and 0 for any other.
int Precision(DType dtype) {
  switch (dtype) {
    case DType::kFloat64:
    case DType::kComplex128:
      return std::numeric_limits<double>::digits;
    case DType::kFloat32:
    case DType::kComplex64:
      return std::numeric_limits<float>::digits;
    case DType::kFloat16:
      return 11;
    case DType::kBFloat16:
      return 8;
    case DType::kFloat8E4M3:
      return 4;
    case DType::kFloat8E5M2:
      return 3;
    default:
      return 0;
  }
}

template <class T, class Bits>
void ClearLowBits(Tensor& tensor, int bits) {
  auto* x = static_cast<T*>(tensor.raw_data());
  std::transform(x, x + tensor.byte_size() / sizeof(T), x, [bits](T value) {
    return std::isnan(value) ? value : std::bit_cast<T>(std::bit_cast<Bits>(value) >> bits << bits);
  });
}

class Cast : public Kernel {
 public:
  explicit Cast(const NodeView& node) {
    const int from = Precision(node.input_types[0]);
    const int to = Precision(node.output_types[0]);
    // TensorFlow rounds to bfloat16, whatever the attr says, from all types but float32.
    const bool rounds = node.output_types[0] == DType::kBFloat16 && node.input_types[0] != DType::kFloat32;
    if (node.attrs.Bool("Truncate") && !rounds && to != 0 && from > std::max(to, Precision(DType::kFloat16))) {
      dropped_bits_ = from - to;
    }
  }

  void Run(KernelContext& context) override {
    const Tensor& x = context.input(0);
    if (x.dtype() == context.output_type(0)) {
      context.SetOutput(0, context.TakeInput(0));
    } else if (dropped_bits_ == 0) {
      Convert(x, context.Allocate(0, x.shape()));
    } else {
      Convert(Truncated(x), context.Allocate(0, x.shape()));
    }
  }

 private:
  Tensor Truncated(const Tensor& x) const {
    Tensor copy = x.Clone();
    if (Precision(x.dtype()) == Precision(DType::kFloat64)) {
      ClearLowBits<double, uint64_t>(copy, dropped_bits_);
    } else {
      ClearLowBits<float, uint32_t>(copy, dropped_bits_);
    }
    return copy;
  }

  static void Convert(const Tensor& x, Tensor& y) {
    ParallelFor(x.size(), 0.5, [&](int64_t begin, int64_t end) {
      CastElements(x.dtype(), static_cast<const char*>(x.raw_data()) + begin * DTypeSize(x.dtype()), y.dtype(),
                   static_cast<char*>(y.raw_data()) + begin * DTypeSize(y.dtype()), end - begin);
    });
  }

  int dropped_bits_ = 0;
};

Prepared MakeCast(const NodeView& node) {
  const DType from = node.input_types[0];
  const DType to = node.output_types[0];
  if (from != to && (!IsPlainData(from) || !IsPlainData(to))) return Decline("it cannot cast {} to {}", from, to);
  return std::make_unique<Cast>(node);
}

}  // namespace

void RegisterCastKernels(KernelTable& kernels) { kernels.Add("Cast", MakeCast, {.type_attr = "SrcT"}); }

}  // namespace tfmini
