// What the golden files cannot show: accuracy, each SIMD target, sizes beyond one block, and state across runs.
#include <gmock/gmock.h>
#include <hwy/targets.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>

#include "kernels/cpu/image/box_selection.h"
#include "kernels/cpu/math/gemm.h"
#include "kernels/cpu/math/ranged_functions.h"
#include "kernels/cpu/math/rows.h"
#include "kernels/cpu/math/vector_math.h"
#include "kernels/cpu/nn/channel_math.h"
#include "tests/support/graph_builder.h"

namespace tfmini::test {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::FloatNear;
using ::testing::HasSubstr;

constexpr float kInfinity = std::numeric_limits<float>::infinity();

class EveryTarget : public ::testing::TestWithParam<int64_t> {
  void SetUp() override { hwy::SetSupportedTargetsForTest(GetParam()); }
  void TearDown() override { hwy::SetSupportedTargetsForTest(0); }
};

INSTANTIATE_TEST_SUITE_P(Simd, EveryTarget, ::testing::ValuesIn(hwy::SupportedAndGeneratedTargets()),
                         [](const auto& target) { return hwy::TargetName(target.param); });

// In units of the last place of the exact value. Infinite where a NaN or an infinity is out of place.
double UlpError(float got, double exact) {
  const auto rounded = static_cast<float>(exact);
  if (got == rounded || (std::isnan(got) && std::isnan(rounded))) return 0;
  if (!std::isfinite(got) || !std::isfinite(rounded)) return kInfinity;
  return std::abs(got - exact) / std::ldexp(1.0, std::max(std::ilogb(rounded), -126) - 23);
}

template <class Function>
void ExpectAccuracy(Function function, double (*exact)(double), double ulps) {
  std::vector<float> x = {kInfinity, -kInfinity, -0.0F, 1, -1, std::numeric_limits<float>::max(), 0x1p-149F};
  for (uint64_t bits = 0; bits >> 32 == 0; bits += 40009) x.push_back(std::bit_cast<float>(uint32_t(bits)));
  std::vector<float> y(x.size());
  if constexpr (std::is_same_v<Function, SimdFunction>) {
    SimdRow(function)(x.data(), y.data(), std::ssize(x));
  } else {
    RangedRow(function, DType::kFloat32)(x.data(), y.data(), std::ssize(x));
  }
  double worst = 0;
  float worst_x = 0;
  for (size_t i = 0; i < x.size(); ++i) {
    const double error = UlpError(y[i], exact(x[i]));
    if (error > worst) std::tie(worst, worst_x) = std::pair(error, x[i]);
  }
  EXPECT_LE(worst, ulps) << "function " << static_cast<int>(function) << " at " << worst_x;
}

TEST_P(EveryTarget, FunctionsAreAccurateOverTheWholeRange) {
  using enum SimdFunction;
  ExpectAccuracy(kExp, std::exp, 2);
  ExpectAccuracy(kLog, std::log, 2);
  ExpectAccuracy(kLog1p, std::log1p, 3);
  ExpectAccuracy(kTanh, std::tanh, 3);
  ExpectAccuracy(kErf, std::erf, 6);
  ExpectAccuracy(kErfc, std::erfc, 6);
  ExpectAccuracy(kFloor, std::floor, 0);
  ExpectAccuracy(kSqrt, std::sqrt, 0);
  const auto sigmoid = [](double x) { return 1 / (1 + std::exp(-x)); };
  const auto softplus = [](double x) { return x > 50 ? x : std::log1p(std::exp(x)); };
  const auto elu = [](double x) { return x < 0 ? std::expm1(x) : x; };
  ExpectAccuracy(kSigmoid, sigmoid, 3);
  ExpectAccuracy(kSoftplus, softplus, 3);
  ExpectAccuracy(kElu, elu, 2);
}

TEST_P(EveryTarget, RangedFunctionsAreAccurateInAndOutOfTheirRanges) {
  if (RangedRow(RangedFunction::kSin, DType::kFloat32) == nullptr) GTEST_SKIP() << "<cmath> serves these instructions";
  using enum RangedFunction;
  const std::pair<RangedFunction, double (*)(double)> functions[] = {
      {kAcos, std::acos},   {kAcosh, std::acosh}, {kAsin, std::asin}, {kAsinh, std::asinh},
      {kAtan, std::atan},   {kAtanh, std::atanh}, {kCos, std::cos},   {kCosh, std::cosh},
      {kExpm1, std::expm1}, {kSin, std::sin},     {kSinh, std::sinh}, {kTan, std::tan}};
  for (const auto& [function, exact] : functions) ExpectAccuracy(function, exact, 6);
}

TEST_P(EveryTarget, Atan2AndPowAreAccurateForEveryKindOfOperand) {
  if (RangedRow(RangedFunction::kSin, DType::kFloat32) == nullptr) GTEST_SKIP() << "<cmath> serves these instructions";
  std::vector<float> values = {0.0F, -0.0F, 1, -1, 2, -3, 0.5, kInfinity, -kInfinity};
  for (uint64_t bits = 0; bits >> 32 == 0; bits += 16'000'057) values.push_back(std::bit_cast<float>(uint32_t(bits)));
  std::ranges::replace_if(
      values, [](float x) { return std::isnan(x); }, NAN);  // To pow, a signalling one differs.
  for (const RangedOperator op : {RangedOperator::kAtan2, RangedOperator::kPow}) {
    double worst = 0;
    for (const float a : values) {
      std::vector<float> y(values.size());
      RangedRow(op, DType::kFloat32)(std::vector(values.size(), a).data(), values.data(), y.data(), std::ssize(y));
      for (size_t i = 0; i < y.size(); ++i) {
        const double b = values[i];
        worst = std::max(worst, UlpError(y[i], op == RangedOperator::kPow ? std::pow(a, b) : std::atan2(a, b)));
      }
    }
    EXPECT_LE(worst, 6) << static_cast<int>(op);
  }
}

TEST_P(EveryTarget, ExpSumStopsAtTheEndOfEveryLength) {
  for (int n = 0; n < 70; ++n) {
    std::vector<float> x(n + 1, 3);
    EXPECT_EQ(VectorExpSum(x.data(), 3, x.data(), n), n);
    EXPECT_EQ(std::ranges::count(x, 1), n);
    EXPECT_EQ(x.back(), 3);
  }
}

TEST_P(EveryTarget, MaximumFindsAValueOrANanAtEveryPosition) {
  EXPECT_EQ(VectorMax(nullptr, 0), -kInfinity);
  for (int at = 0; at < 150; ++at) {
    std::vector<float> x(150, -2);
    x[at] = -1;
    EXPECT_EQ(VectorMax(x.data(), 150), -1);
    x[at] = std::nanf("");
    EXPECT_TRUE(std::isnan(VectorMax(x.data(), 150))) << at;
  }
}

TEST_P(EveryTarget, OperatorsAndSumsMeetEachElementOnceAtEveryLength) {
  for (int n = 1; n < 90; ++n) {
    std::vector<float> x(n + 1, 1);
    SimdRows(SimdOperator::kAdd).vectors(x.data(), x.data(), x.data(), n);
    EXPECT_EQ(std::ranges::count(x, 2), n);
    std::iota(x.begin(), x.end(), 1);
    EXPECT_EQ(VectorSum(x.data(), n), n * (n + 1) / 2);
  }
}

TEST_P(EveryTarget, NormalizationsCoverEveryChannel) {
  constexpr int kChannels = 37;
  std::mt19937 random(3);
  const std::vector<float> x = RandomFloats({2, kChannels}, random).ToVector<float>();
  const float* second = &x[kChannels];
  std::vector<float> y(x.size());
  SumSquaredDeviations(x.data(), second, 2, kChannels, y.data());
  for (int c = 0; c < kChannels; ++c) EXPECT_NEAR(y[c], std::pow(x[c] - second[c], 2), 1e-6);
  NormalizeChannels(x.data(), {second, x.data(), second}, 2, kChannels, y.data());
  for (int i = 0; i < 2 * kChannels; ++i) {
    EXPECT_NEAR(y[i], (x[i] - second[i % kChannels]) * x[i % kChannels] + second[i % kChannels], 1e-6);
  }
  std::vector<float> scratch(LocalResponseScratch(kChannels, 2));
  for (const auto& [bias, beta] : {std::pair(2.0F, 0.5F), {2, 0.75F}, {2, 1}, {2, 1.3F}, {-9, 2}}) {
    y = x;
    NormalizeLocally(y.data(), {2, bias, 0.5F, beta}, 2, kChannels, scratch.data(), y.data());
    for (int c = 0; c < kChannels; ++c) {
      double sum = 0;
      for (int k = std::max(c - 2, 0); k <= std::min(c + 2, kChannels - 1); ++k) sum += second[k] * second[k];
      EXPECT_NEAR(y[kChannels + c], second[c] / std::pow(bias + 0.5 * sum, beta), 1e-6) << beta;
    }
  }
}

TEST_P(EveryTarget, EachKeptBoxSuppressesThoseThatOverlapIt) {
  const auto box_at = [](float top) { return Box::FromCorners(std::array<float, 4>{top, 0, top + 1, 1}.data()); };
  KeptBoxes kept;
  for (const int count : {70, 3}) {
    kept.Clear();
    for (int i = count - 1; i >= 0; --i) EXPECT_TRUE(kept.AddUnlessOverlapping(box_at(2.0F * i), 0.5F));
    for (int i = 0; i < count; ++i) EXPECT_FALSE(kept.AddUnlessOverlapping(box_at(2.0F * i + 0.25F), 0.5F));
    EXPECT_TRUE(kept.AddUnlessOverlapping(box_at(0.5F), 0.5F));
    EXPECT_TRUE(kept.AddUnlessOverlapping(box_at(120), 0.5F) == (count == 3));
  }
}

// Small integers make every order of summation exact.
template <class T>
void ExpectGemm(int64_t m, int64_t n, int64_t k, bool transpose_a, bool transpose_b, bool accumulate) {
  const int64_t stride = std::max({m, n, k}) + 3;
  std::vector<T> values(stride * stride + 1);
  for (size_t i = 0; i < values.size(); ++i) values[i] = static_cast<T>(i * i % 7) - 2;
  const MatrixRef<T> a{values.data(), stride, transpose_a};
  const MatrixRef<T> b{values.data() + 1, stride, transpose_b};
  std::vector<T> c(m * stride, 5);
  std::vector<T> want = c;
  for (int64_t i = 0; i < m * n; ++i) {
    T sum = accumulate ? 5 : 0;
    for (int64_t p = 0; p < k; ++p) sum += a(i / n, p) * b(p, i % n);
    want[i / n * stride + i % n] = sum;
  }
  Gemm(m, n, k, a, b, c.data(), stride, accumulate);
  EXPECT_TRUE(c == want) << m << "x" << n << "x" << k << " " << transpose_a << transpose_b << accumulate;
}

TEST_P(EveryTarget, GemmCoversBlocksAndEdges) {
  constexpr int64_t kSizes[][3] = {{1, 203, 37}, {7, 1, 70}, {2, 3, 0}, {7, 35, 200}, {195, 131, 2}};
  for (const auto& [m, n, k] : kSizes) {
    for (int flags = 0; flags < 8; ++flags) {
      ExpectGemm<float>(m, n, k, (flags & 1) != 0, (flags & 2) != 0, (flags & 4) != 0);
    }
    ExpectGemm<double>(m, n, k, true, false, true);
  }
}

Tensor RunOp(const std::string& op, const std::vector<Tensor>& inputs, const AttrMap& attrs = {}) {
  GraphBuilder graph;
  NamedTensors feeds;
  std::vector<std::string> names;
  for (const Tensor& input : inputs) {
    names.push_back(graph.Input("x" + std::to_string(names.size()), input.dtype()));
    feeds.emplace_back(names.back(), input);
  }
  return graph.Run(feeds, {graph.Add("y", op, names, attrs)}).outputs[0];
}

TEST(Softmax, OfManyShortRowsKeepsEachRowApart) {
  std::mt19937 random(9);
  GraphBuilder graph;
  graph.Add("y", "Softmax", {graph.Input("x", DType::kFloat32)});
  for (const int classes : {1, 2, 5, 21, 32}) {
    Tensor logits = RandomFloats({259, classes}, random, -9, 9);
    auto* x = logits.data<float>();
    x[classes - 1] = std::nanf("");
    const std::vector<float> y = graph.Run({{"x", logits}}, {"y"}).outputs[0].ToVector<float>();
    EXPECT_TRUE(std::isnan(y[0]));
    for (int first = classes; first < logits.size(); first += classes) {
      double sum = 0;
      for (int i = first; i < first + classes; ++i) sum += std::exp(x[i]);
      for (int i = first; i < first + classes; ++i) ASSERT_NEAR(y[i], std::exp(x[i]) / sum, 1e-6) << classes;
    }
  }
}

TEST(Reductions, StayAccurateAlongLongAxes) {
  const std::vector<float> tenths(1 << 22, 0.1F);
  EXPECT_THAT(RunOp("Mean", {Floats(tenths), Ints({0})}).ToVector<float>(), ElementsAre(FloatNear(0.1F, 5e-7F)));
  EXPECT_THAT(RunOp("Mean", {Tensor::From({1 << 21, 2}, tenths), Ints({0})}).ToVector<float>(),
              Each(FloatNear(0.1F, 5e-7F)));
}

TEST(Reductions, TakeRepeatedAxesAsTensorFlow1Does) {
  EXPECT_THAT(RunOp("Sum", {Ints({1, 2, 3, 4}).Reshaped({2, 2}), Ints({1, -1, 1})}).ToVector<int32_t>(),
              ElementsAre(3, 7));
}

TEST(Division, OfTheLowestIntegerByMinusOneWraps) {
  constexpr int32_t kLowest = std::numeric_limits<int32_t>::min();
  for (const char* op : {"Div", "FloorDiv", "TruncateDiv"}) {
    EXPECT_THAT(RunOp(op, {Ints({kLowest}), Ints({-1})}).ToVector<int32_t>(), ElementsAre(kLowest)) << op;
  }
  for (const char* op : {"Mod", "FloorMod", "TruncateMod"}) {
    EXPECT_THAT(RunOp(op, {Ints({kLowest}), Ints({-1})}).ToVector<int32_t>(), ElementsAre(0)) << op;
  }
}

// TensorFlow has no CPU kernels for these.
TEST(SegmentsV2, GiveEmptySegmentsTheIdentity) {
  const std::vector<Tensor> inputs = {Ints({2, 3, 4}), Ints({0, 0, 2}), Tensor::Scalar<int32_t>(4)};
  constexpr int32_t kMax = std::numeric_limits<int32_t>::max();
  EXPECT_THAT(RunOp("SegmentSumV2", inputs).ToVector<int32_t>(), ElementsAre(5, 0, 4, 0));
  EXPECT_THAT(RunOp("SegmentProdV2", inputs).ToVector<int32_t>(), ElementsAre(6, 1, 4, 1));
  EXPECT_THAT(RunOp("SegmentMinV2", inputs).ToVector<int32_t>(), ElementsAre(2, kMax, 4, kMax));
  EXPECT_THAT(RunOp("SegmentMaxV2", inputs).ToVector<int32_t>(), ElementsAre(3, -kMax - 1, 4, -kMax - 1));
}

TEST(Zeta, RefusesAnArgumentThatWouldTakeForever) {
  const std::vector<Tensor> inputs = {Tensor::Scalar(2.0), Tensor::Scalar(-1e14 - 0.5)};
  EXPECT_THAT(ErrorOf([&] { RunOp("Zeta", inputs); }), HasSubstr("is below"));
}

TEST(Zeta, TakesAnOrderBeyondEveryIntegerAtAPole) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  for (const char* op : {"Zeta", "Polygamma"}) {
    for (const double order : {3e38, kInfinity}) {
      EXPECT_THAT(RunOp(op, {Tensor::Scalar(order), Tensor::Scalar(-2.0)}).ToVector<double>(), ElementsAre(kInfinity));
    }
  }
}

Model UniformModel(int64_t seed, int64_t seed2) {
  GraphBuilder graph;
  graph.Add("y", "RandomUniform", {graph.Const(Ints({2}))},
            {{"dtype", Attr::Type(DType::kFloat32)}, {"seed", Attr::Int(seed)}, {"seed2", Attr::Int(seed2)}});
  graph.Add("copy", "Identity", {"y"});
  return graph.Load();
}

std::vector<float> NextValues(Session& session, const std::string& fetch = "y") {
  return session.Run({}, {fetch})[0].ToVector<float>();
}

// The values are those of three runs in TensorFlow 2.19.
TEST(RandomStream, GoesOnAcrossRunsAndPlansAndRestartsInANewSession) {
  const Model model = UniformModel(1, 2);
  for (int i = 0; i < 2; ++i) {
    Session session(model);
    EXPECT_THAT(NextValues(session), ElementsAre(0.40639675F, 0.8575996F));
    EXPECT_THAT(NextValues(session), ElementsAre(0.6038654F, 0.52610815F));
    EXPECT_THAT(NextValues(session, "copy"), ElementsAre(0.00496614F, 0.6021979F));
  }
}

TEST(RandomStream, WithoutASeedDiffersBetweenRunsAndSessions) {
  const Model model = UniformModel(0, 0);
  Session one(model);
  Session other(model);
  const std::vector<float> first = NextValues(one);
  EXPECT_NE(NextValues(one), first);
  EXPECT_NE(NextValues(other), first);
}

}  // namespace
}  // namespace tfmini::test
