#include "cli/random_feed.h"

#include <algorithm>
#include <random>

#include "cli/errors.h"
#include "cli/text.h"

namespace tfmini::cli {
namespace {

constexpr std::string_view kWithShape = "random:";
constexpr int64_t kChunk = 4096;

Shape ParseDims(std::string_view text) {
  Shape shape;
  for (size_t start = 0; !text.empty() && start <= text.size();) {
    const size_t end = std::min(text.find('x', start), text.size());
    const auto dim = ParseNumber<int64_t>(text.substr(start, end - start));
    if (!dim || *dim < 0) throw UsageError(fmt::format("random: takes a shape such as 1x300x300x3, not '{}'", text));
    shape.push_back(*dim);
    start = end + 1;
  }
  return shape;
}

Shape DefaultShape(const PartialShape& declared) {
  if (!declared) Refuse("the model does not tell its shape; give one, such as random:1x224x224x3");
  Shape shape = *declared;
  for (int64_t& dim : shape) dim = dim < 0 ? 1 : dim;
  return shape;
}

// Maps 24 random bits to an element. Wide integers are often indexes or lengths, so they stay small.
float RandomValue(uint32_t bits, DType dtype) {
  switch (StorageType(dtype)) {
    case DType::kUInt8:
      return static_cast<float>(bits % 256);
    case DType::kInt8:
      return static_cast<float>(bits % 256) - 128;
    case DType::kFloat16:
    case DType::kBFloat16:
    case DType::kFloat32:
    case DType::kFloat64:
    case DType::kComplex64:
    case DType::kComplex128:
      return static_cast<float>(bits) / (1 << 24);
    default:
      return static_cast<float>(bits % 2);
  }
}

}  // namespace

bool AsksForRandom(std::string_view value) { return value == "random" || value.starts_with(kWithShape); }

Tensor RandomFeed(std::string_view value, const TensorInfo& input, uint32_t seed) {
  if (input.dtype == DType::kString) Refuse("a string cannot be random; give a file, or text in quotes");
  const DType dtype = input.dtype == DType::kInvalid ? DType::kFloat32 : input.dtype;
  const bool has_shape = value.starts_with(kWithShape);
  Tensor feed(dtype, has_shape ? ParseDims(value.substr(kWithShape.size())) : DefaultShape(input.shape));
  std::mt19937 generator(seed);
  auto* target = static_cast<char*>(feed.raw_data());
  // In chunks, so that the floats do not add to the peak memory that --benchmark reports.
  for (int64_t done = 0; done < feed.size(); done += kChunk) {
    Tensor floats(DType::kFloat32, {std::min(kChunk, feed.size() - done)});
    std::generate_n(floats.data<float>(), floats.size(), [&] { return RandomValue(generator() >> 8, dtype); });
    const Tensor chunk = floats.As(dtype);
    target = std::copy_n(static_cast<const char*>(chunk.raw_data()), chunk.byte_size(), target);
  }
  return feed;
}

}  // namespace tfmini::cli
