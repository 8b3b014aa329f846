#include <functional>

#include "kernels/cpu/array/strided_copy.h"
#include "kernels/cpu/math/elementwise.h"
#include "kernels/cpu/math/register.h"

namespace tfmini {
namespace {

constexpr auto kEqualityTypes = kNumberTypes + TypeList<bool>();

// Equal, or with kEqual false NotEqual.
template <bool kEqual>
class Equality : public Kernel {
 public:
  explicit Equality(const NodeView& node) : shapes_must_fit_(node.attrs.Bool("incompatible_shape_error")) {
    using Compare = std::conditional_t<kEqual, std::equal_to<>, std::not_equal_to<>>;
    if (node.input_types[0] != DType::kString) rows_ = RowsOf<Compare>(kEqualityTypes, node.input_types[0]);
  }

  void Run(KernelContext& context) override {
    if (!shapes_must_fit_ && !CanBroadcast(context.input(0).shape(), context.input(1).shape())) {
      *context.Allocate(0, {}).data<bool>() = !kEqual;
    } else if (rows_.vectors != nullptr) {
      RunBinary(rows_, context);
    } else {
      CompareStrings(context);
    }
  }

 private:
  static void CompareStrings(KernelContext& context) {
    Tensor& y = context.Allocate(0, BroadcastShapes(context.input(0).shape(), context.input(1).shape()));
    const Tensor a = Broadcasted(context.input(0), y.shape(), context.arena());
    const Tensor b = Broadcasted(context.input(1), y.shape(), context.arena());
    for (int64_t i = 0; i < y.size(); ++i) {
      y.data<bool>()[i] = (a.data<std::string>()[i] == b.data<std::string>()[i]) == kEqual;
    }
  }

  bool shapes_must_fit_;
  BinaryRows rows_;
};

class ApproximateEqual : public Kernel {
 public:
  explicit ApproximateEqual(const NodeView& node) : tolerance_(node.attrs.Float("tolerance")) {}

  void Run(KernelContext& context) override {
    RequireSameShape(context, 0, 1);
    const Tensor& a = context.input(0);
    bool* y = context.Allocate(0, a.shape()).data<bool>();
    Dispatch(kFloatTypes, a.dtype(), [&]<class T>() {
      const T* left = a.data<T>();
      const T* right = context.input(1).data<T>();
      for (int64_t i = 0; i < a.size(); ++i) y[i] = std::abs(left[i] - right[i]) <= tolerance_;
    });
  }

 private:
  float tolerance_;
};

}  // namespace

void RegisterComparisonKernels(KernelTable& kernels) {
  const KernelTraits equality = ElementwiseTraits(kQuantizedTypes | (kEqualityTypes + TypeList<std::string>()));
  kernels.Add<Equality<true>>("Equal", equality);
  kernels.Add<Equality<false>>("NotEqual", equality);
  kernels.Add<ApproximateEqual>("ApproximateEqual", ElementwiseTraits(kFloatTypes));
  AddBinary(kernels, "Less", kWideRealTypes, std::less<>());
  AddBinary(kernels, "LessEqual", kWideRealTypes, std::less_equal<>());
  AddBinary(kernels, "Greater", kWideRealTypes, std::greater<>());
  AddBinary(kernels, "GreaterEqual", kWideRealTypes, std::greater_equal<>());
}

}  // namespace tfmini
