// In fp32, an output's error depends on its own terms alone, and is none where float32 has none.
#include <algorithm>
#include <cmath>
#include <limits>
#include <span>

#include "tests/gpu/gpu_testing.h"

namespace tfmini::test {
namespace {

constexpr int kChannels = 64;

class GpuExactness : public GpuTest {
 protected:
  Tensor Integers(const Shape& shape, int32_t low, int32_t high) {
    Tensor values(DType::kFloat32, shape);
    std::generate_n(values.data<float>(), values.size(),
                    [&] { return low + static_cast<int32_t>(random_() % (high - low)); });
    return values;
  }

  static Tensor Permutation(float one = 1) {
    Tensor matrix(DType::kFloat32, {kChannels, kChannels});
    for (int i = 0; i < kChannels; ++i) matrix.data<float>()[i * kChannels + (5 * i + 3) % kChannels] = one;
    return matrix;
  }

  // A convolution or a matmul, by the rank.
  static Tensor Product(const Tensor& x, const Tensor& weights, const SessionOptions& options,
                        bool feeds_weights = false) {
    GraphBuilder graph;
    NamedTensors feeds = {{graph.Input("x", x.dtype()), x}};
    if (feeds_weights) feeds.emplace_back("w", weights);
    feeds_weights ? graph.Input("w", x.dtype()) : graph.Const(weights, "w");
    const AttrMap same = {{"strides", Attr::Ints({1, 1, 1, 1})}, {"padding", Attr::String("SAME")}};
    x.rank() == 2 ? graph.Add("y", "MatMul", {"x", "w"}) : graph.Add("y", "Conv2D", {"x", "w"}, same);
    const Ran ran = graph.Run(feeds, {"y"}, options);
    EXPECT_EQ(ran.StepOf("y").backend, options.device);
    return ran.outputs[0].As(DType::kFloat64);
  }

  static Tensor InFloat64(const Tensor& x, const Tensor& weights) {
    return Product(x.As(DType::kFloat64), weights.As(DType::kFloat64), {.device = "cpu", .disable = {"all"}});
  }

  // By rule, by timing, and from the library.
  static std::vector<Tensor> OnTheCard(const Tensor& x, const Tensor& weights) {
    return {Product(x, weights, {.device = "gpu", .deterministic = true}), Product(x, weights, OnGpu()),
            Product(x, weights, OnGpu(), /*feeds_weights=*/true)};
  }

  static void ExpectExact(const Tensor& x, const Tensor& weights) {
    const Tensor expected = InFloat64(x, weights);
    for (const Tensor& got : OnTheCard(x, weights)) EXPECT_EQ(Mismatch(got, expected, 0), "");
  }

  static void ExpectWithinItsOwnTerms(const Tensor& x, const Tensor& weights) {
    const auto magnitudes = [](const Tensor& values) {
      Tensor copy = values.Clone();
      for (float& value : std::span(copy.data<float>(), copy.size())) value = std::abs(value);
      return copy;
    };
    const std::vector<double> expected = InFloat64(x, weights).ToVector<double>();
    const std::vector<double> terms = InFloat64(magnitudes(x), magnitudes(weights)).ToVector<double>();
    const double multiple = 64 + static_cast<double>(weights.size()) / kChannels / 32;
    for (const Tensor& got : OnTheCard(x, weights)) {
      for (size_t i = 0; i < expected.size(); ++i) {
        ASSERT_LE(std::abs(got.data<double>()[i] - expected[i]), multiple * 0x1p-24 * terms[i]) << "element " << i;
      }
    }
  }

  std::mt19937 random_{1};
};

TEST_F(GpuExactness, APermutationMovesEveryBit) {
  Tensor wide = Integers({kChannels, kChannels}, 1 << 23, 1 << 24);
  ExpectExact(Permutation(), wide);
  ExpectExact(wide.Reshaped({1, 8, 8, kChannels}), Permutation().Reshaped({1, 1, kChannels, kChannels}));
  std::fill_n(wide.data<float>(), kChannels, 0.375F);  // Now no column is all integers.
  ExpectExact(Permutation(), wide);
  wide.data<float>()[7] = std::numeric_limits<float>::lowest();
  for (const float one : {1.0F, -0.25F}) ExpectExact(wide, Permutation(one));
}

TEST_F(GpuExactness, IntegersStayExact) {
  ExpectExact(Integers({99, 1}, 2049, 4096), Integers({1, kChannels}, 2049, 4096));
  ExpectExact(Integers({99, 16}, 0, 1 << 19), Integers({16, kChannels}, -2, 3));
  ExpectExact(Integers({4, 56, 56, kChannels}, 0, 256), Integers({3, 3, kChannels, kChannels}, -100, 100));
}

TEST_F(GpuExactness, AWindowKnowsNothingOfItsNeighbours) {
  Tensor x = RandomFloats({2, 56, 56, kChannels}, random_);
  // Segments of 9 rows are black, faint, ordinary and huge.
  constexpr float kScales[] = {0, 1e-12F, 1, 1e9F};
  for (int64_t i = 0; i < x.size(); ++i) x.data<float>()[i] *= kScales[i / (9 * 56 * kChannels) % 4];
  ExpectWithinItsOwnTerms(x, RandomFloats({3, 3, kChannels, kChannels}, random_));
}

TEST_F(GpuExactness, TheLargestFloatsKeepTheirAccuracy) {
  Tensor x = RandomFloats({9, 40}, random_);
  x.data<float>()[3] = std::numeric_limits<float>::lowest();
  x.data<float>()[77] = 0x1.ffe9aap127F;
  ExpectWithinItsOwnTerms(x, RandomFloats({40, kChannels}, random_));
}

}  // namespace
}  // namespace tfmini::test
