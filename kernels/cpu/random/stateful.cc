// Random ops whose stream goes on from run to run of a session.
#include <numeric>
#include <random>

#include "core/session_state.h"
#include "kernels/cpu/random/distributions.h"
#include "kernels/cpu/random/register.h"

namespace tfmini {
namespace {

// TensorFlow sets aside this many counter values for each element, whatever it uses.
constexpr uint64_t kCountersForEachElement = 256;

struct StreamPosition : Object {
  std::string_view kind() const override { return "a random stream"; }
  Handle Clone() const override { return std::make_shared<StreamPosition>(*this); }

  uint64_t spent = 0;
};

// With both seeds 0, the stream is a different one each time.
Philox SeededStream(const AttrMap& attrs) {
  const auto seed = static_cast<uint64_t>(attrs.Int("seed"));
  const auto seed2 = static_cast<uint64_t>(attrs.Int("seed2"));
  if (seed != 0 || seed2 != 0) return {seed, 0, seed2};
  std::random_device entropy;
  std::uniform_int_distribution<uint64_t> any;
  return {any(entropy), 0, any(entropy)};
}

class RandomKernel : public Kernel {
 public:
  explicit RandomKernel(const NodeView& node) : key_("random stream/" + node.name), start_(SeededStream(node.attrs)) {}

 protected:
  // The node's stream from where the session left it. The next call starts `counters` further on.
  Philox Reserve(const KernelContext& context, uint64_t counters) const {
    const Handle& object =
        context.state().Resource(key_, []() -> Handle { return std::make_shared<StreamPosition>(); });
    auto* position = dynamic_cast<StreamPosition*>(object.get());
    if (position == nullptr) Fail("the resource '{}' is not a random stream", key_);
    return start_.Skipped(std::exchange(position->spent, position->spent + counters));
  }

 private:
  std::string key_;
  Philox start_;
};

template <void (*kFill)(const Philox&, Tensor&)>
class RandomFloats : public RandomKernel {
 public:
  using RandomKernel::RandomKernel;

  void Run(KernelContext& context) override {
    Tensor& y = context.Allocate(0, ShapeFromTensor(context.input(0), "shape"));
    kFill(Reserve(context, y.size() * kCountersForEachElement), y);
  }
};

class RandomUniformInt : public RandomKernel {
 public:
  using RandomKernel::RandomKernel;

  void Run(KernelContext& context) override {
    Tensor& y = context.Allocate(0, ShapeFromTensor(context.input(0), "shape"));
    FillUniformInt(Reserve(context, y.size() * kCountersForEachElement), context.input(1), context.input(2), y);
  }
};

class Multinomial : public RandomKernel {
 public:
  using RandomKernel::RandomKernel;

  void Run(KernelContext& context) override {
    Tensor& y = context.Allocate(0, MultinomialShape(context.input(0), context.input(1)));
    const uint64_t words = y.dim(0) * CeilDiv(y.dim(1), 4) * 8;
    FillMultinomial(Reserve(context, words * kCountersForEachElement), context.input(0), y);
  }
};

class RandomShuffle : public RandomKernel {
 public:
  using RandomKernel::RandomKernel;

  void Run(KernelContext& context) override {
    const Tensor& x = context.input(0);
    if (x.size() <= 1 || x.dim(0) == 1) {
      context.SetOutput(0, context.TakeInput(0));
      return;
    }
    const int64_t rows = x.dim(0);
    Philox stream = Reserve(context, CeilDiv(rows - 1, 4));
    Tensor permutation = context.Scratch(DType::kInt64, {rows});
    int64_t* order = permutation.data<int64_t>();
    std::iota(order, order + rows, int64_t{0});
    for (int64_t i = 0; i + 1 < rows; ++i) std::swap(order[i], order[i + stream.Next() % (rows - i)]);
    Tensor& y = context.Allocate(0, x.shape());
    const int64_t width = x.size() / rows;
    for (int64_t i = 0; i < rows; ++i) CopyElements(x, order[i] * width, y, i * width, width);
  }
};

}  // namespace

void RegisterStatefulRandomKernels(KernelTable& kernels) {
  const KernelTraits floats{.types = kFloatTypes + kHalfTypes, .type_attr = "dtype"};
  kernels.Add<RandomFloats<FillUniform>>("RandomUniform", floats);
  kernels.Add<RandomFloats<FillNormal>>("RandomStandardNormal", floats);
  kernels.Add<RandomFloats<FillTruncatedNormal>>("TruncatedNormal", floats);
  kernels.Add<RandomUniformInt>("RandomUniformInt", {.types = kIndexTypes, .type_attr = "Tout"});
  kernels.Add<Multinomial>("Multinomial", {.types = kFloatTypes + kHalfTypes});
  kernels.Add<RandomShuffle>("RandomShuffle");
}

}  // namespace tfmini
