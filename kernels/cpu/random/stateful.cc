// Random ops whose stream goes on from run to run of a session.
#include "core/session_state.h"
#include "kernels/cpu/random/distributions.h"
#include "kernels/cpu/random/register.h"
#include "kernels/cpu/random/rejection.h"
#include "kernels/cpu/random/streams.h"

namespace tfmini {
namespace {

struct StreamPosition : Object {
  std::string_view kind() const override { return "a random stream"; }
  Handle Clone() const override { return std::make_shared<StreamPosition>(*this); }

  uint64_t spent = 0;
};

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
    ShuffleRows(Reserve(context, x.size() > 1 ? CeilDiv(x.dim(0) - 1, 4) : 0), x, context.Allocate(0, x.shape()));
  }
};

// Samples of the given shape for each of the parameters in input 1.
template <void (*kFill)(const Philox&, const Tensor&, Tensor&)>
class RandomSamples : public RandomKernel {
 public:
  using RandomKernel::RandomKernel;

  void Run(KernelContext& context) override {
    RequireRank(context.input(0), 1, "shape");
    const Tensor& parameters = context.input(1);
    Tensor& y = context.Allocate(0, Concatenated(ShapeFromTensor(context.input(0), "shape"), parameters.shape()));
    kFill(Reserve(context, y.size() * kCountersForEachElement), parameters, y);
  }
};

class ParameterizedTruncatedNormal : public RandomKernel {
 public:
  using RandomKernel::RandomKernel;

  void Run(KernelContext& context) override {
    Tensor& y = context.Allocate(0, ShapeFromTensor(context.input(0), "shape"));
    const Tensor parameters[] = {context.input(1), context.input(2), context.input(3), context.input(4)};
    FillBoundedNormal(Reserve(context, y.size() * kCountersForEachElement), parameters, y);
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
  kernels.Add<RandomSamples<FillGamma>>("RandomGamma", {.types = kFloatTypes + kHalfTypes});
  kernels.Add<RandomSamples<FillPoisson>>("RandomPoissonV2",
                                          {.types = kFloatTypes + kHalfTypes + kIndexTypes, .type_attr = "dtype"});
  kernels.Add<ParameterizedTruncatedNormal>("ParameterizedTruncatedNormal", floats);
}

}  // namespace tfmini
