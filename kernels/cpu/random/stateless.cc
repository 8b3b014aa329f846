// Random ops that take their stream as an input: a pair of seeds, or in the V2 forms a key and a counter.
#include "kernels/cpu/random/distributions.h"
#include "kernels/cpu/random/register.h"
#include "kernels/cpu/random/rejection.h"
#include "kernels/cpu/random/streams.h"

namespace tfmini {
namespace {

struct ScrambledSeed {
  uint64_t key;
  uint64_t counter_high;
};

// One block under a fixed key, so that neighbouring seeds give unrelated streams.
ScrambledSeed Scramble(const Tensor& seed) {
  if (seed.shape() != Shape{2}) Fail("the seed has shape {}, but must have shape [2]", seed.shape());
  Philox mixer(0x02461e293ec8f720, static_cast<uint64_t>(IntAt(seed, 0)), static_cast<uint64_t>(IntAt(seed, 1)));
  return {mixer.Next64(), mixer.Next64()};
}

Philox StreamOfSeed(const Tensor& seed) {
  const ScrambledSeed scrambled = Scramble(seed);
  return {scrambled.key, 0, scrambled.counter_high};
}

Philox SeedStream(const KernelContext& context) { return StreamOfSeed(context.input(1)); }

Philox KeyStream(const KernelContext& context) {
  const Tensor& key = context.input(1);
  const Tensor& counter = context.input(2);
  RequirePhilox(context.input(3));
  if (key.shape() != Shape{1} || counter.rank() != 1 || counter.size() < 2) {
    Fail("the key has shape {} and the counter {}, but Philox needs [1] and [2]", key.shape(), counter.shape());
  }
  return {*key.data<uint64_t>(), counter.data<uint64_t>()[0], counter.data<uint64_t>()[1]};
}

using StreamReader = Philox (*)(const KernelContext&);

template <StreamReader kStream, void (*kFill)(const Philox&, Tensor&)>
void Draw(KernelContext& context) {
  kFill(kStream(context), context.Allocate(0, ShapeFromTensor(context.input(0), "shape")));
}

template <StreamReader kStream>
void DrawIntegers(KernelContext& context) {
  const int last = context.num_inputs() - 1;
  FillUniformInt(kStream(context), context.input(last - 1), context.input(last),
                 context.Allocate(0, ShapeFromTensor(context.input(0), "shape")));
}

// The parameters are the last input.
template <StreamReader kStream, void (*kFill)(const Philox&, const Tensor&, Tensor&)>
void DrawSamples(KernelContext& context) {
  kFill(kStream(context), context.input(context.num_inputs() - 1),
        context.Allocate(0, ShapeFromTensor(context.input(0), "shape")));
}

void StatelessShuffle(KernelContext& context) {
  ShuffleRows(KeyStream(context), context.input(0), context.Allocate(0, context.input(0).shape()));
}

void Multinomial(KernelContext& context) {
  FillMultinomial(StreamOfSeed(context.input(2)), context.input(0),
                  context.Allocate(0, MultinomialShape(context.input(0), context.input(1))));
}

// The algorithm is the last output.
void GetAlgorithm(KernelContext& context) {
  *context.Allocate(context.num_outputs() - 1, {}).data<int32_t>() = kPhilox;
}

void GetKeyCounter(KernelContext& context) {
  const ScrambledSeed scrambled = Scramble(context.input(0));
  *context.Allocate(0, {1}).data<uint64_t>() = scrambled.key;
  uint64_t* counter = context.Allocate(1, {2}).data<uint64_t>();
  counter[0] = 0;
  counter[1] = scrambled.counter_high;
  if (context.num_outputs() == 3) GetAlgorithm(context);
}

template <StreamReader kStream>
void RegisterForm(KernelTable& kernels, const std::string& suffix) {
  const KernelTraits floats{.types = kFloatTypes + kHalfTypes, .type_attr = "dtype"};
  kernels.Add("StatelessRandomUniform" + suffix, Draw<kStream, FillUniform>, floats);
  kernels.Add("StatelessRandomNormal" + suffix, Draw<kStream, FillNormal>, floats);
  kernels.Add("StatelessTruncatedNormal" + suffix, Draw<kStream, FillTruncatedNormal>, floats);
  kernels.Add("StatelessRandomUniformInt" + suffix, DrawIntegers<kStream>,
              {.types = kIndexTypes, .type_attr = "dtype"});
  kernels.Add("StatelessRandomUniformFullInt" + suffix, Draw<kStream, FillBits>,
              {.types = kWideIntTypes, .type_attr = "dtype"});
}

}  // namespace

void RegisterStatelessRandomKernels(KernelTable& kernels) {
  RegisterForm<SeedStream>(kernels, "");
  RegisterForm<KeyStream>(kernels, "V2");
  kernels.Add("StatelessMultinomial", Multinomial, {.types = kFloatTypes + kHalfTypes});
  const KernelTraits floats{.types = kFloatTypes + kHalfTypes, .type_attr = "dtype"};
  kernels.Add("StatelessRandomGammaV2", DrawSamples<SeedStream, FillGamma>, floats);
  kernels.Add("StatelessRandomGammaV3", DrawSamples<KeyStream, FillGamma>, floats);
  kernels.Add("StatelessRandomPoisson", DrawSamples<SeedStream, FillPoisson>,
              {.types = kFloatTypes + kHalfTypes + kIndexTypes, .type_attr = "dtype"});
  kernels.Add("StatelessShuffle", StatelessShuffle);
  kernels.Add("StatelessRandomGetAlg", GetAlgorithm);
  kernels.Add("StatelessRandomGetKeyCounter", GetKeyCounter);
  kernels.Add("StatelessRandomGetKeyCounterAlg", GetKeyCounter);
}

}  // namespace tfmini
