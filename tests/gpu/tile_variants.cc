// Every tiling of the tile kernels, and not only those that a session would choose, against sums in float64.
#include <cmath>
#include <limits>

#include "core/device.h"
#include "core/tensors.h"
#include "core/types.h"
#include "kernels/gpu/products/tiles.h"
#include "tests/gpu/gpu_testing.h"

namespace tfmini::test {
namespace {

using gpu::Slide;
using gpu::Tiling;
using gpu::Window;

constexpr float kInfinity = std::numeric_limits<float>::infinity();

Slide SlideOf(int input, int filter, int stride, int dilation, int before, int after) {
  return {input, (input + before + after - (filter - 1) * dilation - 1) / stride + 1, filter, stride, dilation, before};
}

// A copy on the card that starts `offset` elements past an aligned address.
Tensor OnCard(const std::vector<float>& values, int offset, DType type = DType::kFloat32) {
  std::vector<float> longer(offset);
  longer.insert(longer.end(), values.begin(), values.end());
  return ViewOf(Tensor::From({std::ssize(longer)}, longer).As(type).ToDevice(), {std::ssize(values)}, offset);
}

// The product plus a bias and a residual. The weights lie as [depth, columns].
struct Problem {
  explicit Problem(const Window& given) : window(given) {
    std::mt19937 random(1);
    const auto draw = [&](int count) { return RandomFloats({count}, random, -1, 1).ToVector<float>(); };
    input = draw(window.batch * window.y.input * window.x.input * window.in_channels);
    weights = draw(window.depth() * window.out_channels);
    bias = draw(window.out_channels);
    residual = draw(window.rows() * window.out_channels);
  }

  template <class Sum>
  std::vector<double> Expected() const {
    const auto& [batch, channels, columns, y, x] = window;
    std::vector<Sum> sums(residual.size());
    for (int row = 0; row < window.rows(); ++row) {
      Sum* to = &sums[row * columns];
      for (int k = 0; k < window.depth(); ++k) {
        const int down = row / x.output % y.output * y.stride - y.pad + k / channels / x.filter * y.dilation;
        const int right = row % x.output * x.stride - x.pad + k / channels % x.filter * x.dilation;
        if (down < 0 || down >= y.input || right < 0 || right >= x.input) continue;
        const Sum value =
            input[((row / x.output / y.output * y.input + down) * x.input + right) * channels + k % channels];
        const float* factors = &weights[k * columns];
        for (int c = 0; c < columns; ++c) to[c] += value * factors[c];
      }
      for (int c = 0; c < columns; ++c) to[c] = to[c] + bias[c] + residual[row * columns + c];
    }
    return {sums.begin(), sums.end()};
  }

  // Calls `check` with the result of each tiling that the card can run.
  void ForEachResult(Precision precision, int offset, FunctionRef<void(const std::vector<float>&)> check) const {
    int architecture = 0;
    int shared_bytes = 0;
    ASSERT_EQ(gpu::GetTileArchitecture(&architecture), cudaSuccess);
    ASSERT_EQ(cudaDeviceGetAttribute(&shared_bytes, cudaDevAttrMaxSharedMemoryPerBlockOptin, 0), cudaSuccess);
    if (architecture < 80) GTEST_SKIP() << "the tile kernels need sm_80";

    const DType type = IsHalf(HalfOf(precision)) ? HalfOf(precision) : DType::kFloat32;
    Window in_words = window;
    in_words.in_channels /= gpu::ElementsInWord(precision);
    Tensor on_card[] = {OnCard(input, offset, type), OnCard(weights, offset), OnCard(bias, offset),
                        OnCard(residual, offset)};
    const gpu::WeightMatrix matrix = {FloatsOf(on_card[1]), window.depth(), window.out_channels, false};
    Tensor packed = Tensor(DType::kInt8, {matrix.PackedBytes(precision)}).ToDevice();
    Tensor unfit = Tensor::Scalar(0).ToDevice();
    ASSERT_EQ(LaunchPackWeights(nullptr, precision, matrix, packed.raw_data(), static_cast<int32_t*>(unfit.raw_data())),
              cudaSuccess);
    ASSERT_EQ(cudaDeviceSynchronize(), cudaSuccess);
    ASSERT_EQ(unfit.ToHost().ToVector<int32_t>()[0], 0);

    const int most_split = architecture < 90 ? 1 : std::min(gpu::kMostSplit, gpu::PiecesOf(in_words.depth(), 32));
    for (Tiling tiling; tiling.shape < gpu::kTileShapes; ++tiling.shape) {
      const gpu::TileShape shape = gpu::TileShapeAt(precision, tiling.shape);
      if (shape.SharedBytes(precision, shape.stages) >= shared_bytes) continue;
      for (tiling.split = 1; tiling.split <= most_split; ++tiling.split) {
        SCOPED_TRACE(fmt::format("tile shape {}, split {}, offset {}", tiling.shape, tiling.split, offset));
        Tensor output = OnCard(std::vector<float>(residual.size(), 1e30F), offset);
        const gpu::Finish finish = {{output.raw_data()}, FloatsOf(on_card[2]), {on_card[3].raw_data()}};
        ASSERT_EQ(LaunchTiles(nullptr, precision, tiling, {in_words, on_card[0].raw_data(), packed.raw_data(), finish}),
                  cudaSuccess);
        ASSERT_EQ(cudaDeviceSynchronize(), cudaSuccess);
        check(output.ToHost().ToVector<float>());
      }
    }
  }

  Window window;
  std::vector<float> input;
  std::vector<float> weights;
  std::vector<float> bias;
  std::vector<float> residual;
};

// The norm of the error over that of the values. It is NaN or infinite unless the same ones are not finite in both.
template <class T>
double RelativeError(const std::vector<T>& got, const std::vector<double>& want) {
  double errors = 0;
  double values = 0;
  for (size_t i = 0; i < want.size(); ++i) {
    if (std::isnan(want[i]) ? std::isnan(got[i]) : std::isinf(want[i]) && got[i] == want[i]) continue;
    errors += (got[i] - want[i]) * (got[i] - want[i]);
    values += want[i] * want[i];
  }
  return std::sqrt(errors / values);
}

class GpuTiles : public GpuTest, public testing::WithParamInterface<Precision> {
 protected:
  // Halves come in whole vectors.
  static Problem ProblemOf(Window window) {
    if (IsHalf(HalfOf(GetParam()))) window.in_channels = 8 * gpu::PiecesOf(window.in_channels, 8);
    return Problem(window);
  }

  static void ExpectRight(const Problem& problem) {
    const std::vector<double> expected = problem.Expected<double>();
    const double tolerance = GetParam() == Precision::kFp32 ? 4e-7 : GetParam() == Precision::kBf16 ? 8 * 6e-4 : 6e-4;
    for (int offset = 0; offset < 2 / gpu::ElementsInWord(GetParam()); ++offset) {
      problem.ForEachResult(GetParam(), offset,
                            [&](const std::vector<float>& got) { EXPECT_LT(RelativeError(got, expected), tolerance); });
    }
  }
};

TEST_P(GpuTiles, MultiplyMatrices) {
  for (const Window& window : {Window{3, 1, 5}, {1, 700, 33}, {131, 260, 136}, {67, 35, 1}, {129, 32, 129}}) {
    SCOPED_TRACE(fmt::format("{} by {} by {}", window.batch, window.in_channels, window.out_channels));
    ExpectRight(ProblemOf(window));
  }
}

TEST_P(GpuTiles, Convolve) {
  for (const Window& window : {
           Window{2, 3, 20, SlideOf(21, 7, 2, 1, 3, 3), SlideOf(17, 7, 2, 1, 2, 3)},
           {2, 36, 40, SlideOf(9, 3, 1, 1, 1, 1), SlideOf(11, 3, 1, 1, 1, 1)},
           {3, 8, 7, SlideOf(12, 3, 1, 2, 0, 5), SlideOf(13, 2, 3, 3, 6, 0)},
           {1, 64, 72, SlideOf(15, 1, 2, 1, 0, 0), SlideOf(15, 1, 2, 1, 0, 0)},
           {5, 13, 4, SlideOf(1, 5, 1, 1, 2, 2), SlideOf(2, 5, 1, 1, 2, 2)},
       }) {
    SCOPED_TRACE(fmt::format("{} to {} channels", window.in_channels, window.out_channels));
    ExpectRight(ProblemOf(window));
  }
}

TEST_P(GpuTiles, KeepInfinitiesAndNans) {
  Problem problem = ProblemOf({9, 100, 12});
  problem.input[5] = kInfinity;
  problem.input[170] = -kInfinity;
  problem.input[299] = std::nanf("");
  problem.input[300] = problem.input[399] = kInfinity;
  problem.weights[5 * 12] = 0;
  problem.weights[5 * 12 + 1] = 0.5F;  // Its low part is 0.
  ExpectRight(problem);
}

INSTANTIATE_TEST_SUITE_P(, GpuTiles,
                         testing::Values(Precision::kFp32, Precision::kTf32, Precision::kFp16, Precision::kBf16));

using GpuSplitFactors = GpuTest;

TEST_F(GpuSplitFactors, KeepInfinitiesBesideLargeAndTinyWeights) {
  Problem problem({9, 100, 12});
  problem.input[5] = kInfinity;
  problem.input[105] = -kInfinity;
  const float weights[] = {5000.3F, 5003.3F, -4000100.5F, 1e-42F, -1e-44F};
  std::ranges::copy(weights, &problem.weights[5 * 12]);
  const std::vector<double> expected = problem.Expected<double>();
  problem.ForEachResult(Precision::kFp32, 0,
                        [&](const std::vector<float>& got) { EXPECT_LT(RelativeError(got, expected), 4e-7); });
}

// Terms of one sign show the bias of a sum that is rounded towards zero.
TEST_F(GpuSplitFactors, AreNoLessAccurateThanFloat32) {
  for (const float scale : {1e-25F, 1.0F, 1e30F}) {
    Problem problem({16, 4096, 16});
    for (float& value : problem.input) value = std::abs(value) * scale;
    for (float& value : problem.weights) value = std::abs(value);
    for (float& value : problem.bias) value *= scale;
    for (float& value : problem.residual) value *= scale;
    const std::vector<double> expected = problem.Expected<double>();
    const double of_float32 = RelativeError(problem.Expected<float>(), expected);
    problem.ForEachResult(Precision::kFp32, 0,
                          [&](const std::vector<float>& got) { EXPECT_LT(RelativeError(got, expected), of_float32); });
  }
}

}  // namespace
}  // namespace tfmini::test

int tfmini::test::CodeArchitecture() {
  int architecture = 0;
  return gpu::GetTileArchitecture(&architecture) == cudaSuccess ? architecture : 0;
}
