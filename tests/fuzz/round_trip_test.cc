#include "importers/import.h"
#include "tests/fuzz/graph_case.h"
#include "tests/fuzz/mutators.h"
#include "tests/io/file_testing.h"
#include "tests/support/golden.h"

namespace tfmini::fuzz {
namespace {

using RoundTrip = FolderTest;

constexpr DType kNumpyTypes[] = {DType::kFloat16,    DType::kFloat32, DType::kFloat64, DType::kInt8,
                                 DType::kInt16,      DType::kInt32,   DType::kInt64,   DType::kUInt8,
                                 DType::kUInt16,     DType::kUInt32,  DType::kUInt64,  DType::kComplex64,
                                 DType::kComplex128, DType::kBool,    DType::kString};

// NumPy cannot keep a zero at the end.
std::string RandomString(Random& random) {
  std::string text;
  for (int64_t i = random.Below(6); i > 0; --i) MutateBytes(text, random);
  return text.substr(0, text.find_last_not_of('\0') + 1);
}

Tensor RandomArray(Random& random) {
  Shape shape;
  for (int64_t rank = random.Below(9); rank > 0; --rank) shape.push_back(random.OneIn(20) ? 0 : random.Below(3) + 1);
  Tensor array(random.Among(kNumpyTypes), shape);
  if (array.dtype() == DType::kString) {
    std::generate_n(array.data<std::string>(), array.size(), [&] { return RandomString(random); });
  } else {
    const int values = array.dtype() == DType::kBool ? 2 : 256;
    std::generate_n(static_cast<uint8_t*>(array.raw_data()), array.byte_size(), [&] { return random.Below(values); });
  }
  return array;
}

TEST_F(RoundTrip, ArraysKeepEveryBit) {
  Random random(1);
  NamedTensors arrays;
  for (int i = 0; i < 100; ++i) {
    const Tensor& array = arrays.emplace_back("scope/名前:" + std::to_string(i), RandomArray(random)).second;
    WriteNpy(Path("a.npy"), array);
    EXPECT_EQ(test::Mismatch(ReadNpy(Path("a.npy")), array, 0), "") << i;
  }
  WriteNpz(Path("a.npz"), arrays);
  const NamedTensors read = ReadNpz(Path("a.npz"));
  ASSERT_EQ(read.size(), arrays.size());
  for (size_t i = 0; i < read.size(); ++i) {
    EXPECT_EQ(read[i].first, arrays[i].first);
    EXPECT_EQ(test::Mismatch(read[i].second, arrays[i].second, 0), "") << i;
  }
}

TEST_F(RoundTrip, FrozenGraphsGiveTensorFlowsAnswers) {
  Random random(1);
  for (int frozen = 0; frozen < 200;) {
    NodeDef golden = random.Among(GoldenCases());
    const std::string bytes = golden.attrs.String("graph");
    if (golden.attrs.Bool("fails") || test::HasState(ImportBytes(bytes, {}).graph)) continue;
    // Any other port gets a placeholder with a new name.
    const auto is_first_port = [](const std::string& name) { return name.ends_with(":0"); };
    if (!std::ranges::all_of(golden.attrs.Strings("feed_names"), is_first_port)) continue;
    SCOPED_TRACE(golden.name);
    Model::FromBytes(bytes.data(), bytes.size())
        .Freeze(Path("frozen.pb"), golden.attrs.Strings("feed_names"), golden.attrs.Strings("fetches"));
    golden.attrs.Set("graph", Attr::String(ReadBytes(Path("frozen.pb"))));
    EXPECT_EQ(test::CheckCase(golden, "cpu"), "");
    ++frozen;
  }
}

}  // namespace
}  // namespace tfmini::fuzz
