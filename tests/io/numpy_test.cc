#include <numeric>

#include "core/tensors.h"
#include "tests/io/file_testing.h"

namespace tfmini {
namespace {

using testing::ElementsAre;
using NumpyTest = FolderTest;

Tensor Counting(DType dtype) {
  std::vector<int32_t> values(24);
  std::iota(values.begin(), values.end(), 0);
  return Tensor::From({2, 3, 4}, values).As(dtype);
}

std::string Npy(const std::string& dictionary, const std::string& body = "") {
  return std::string("\x93NUMPY\1\0", 8) + static_cast<char>(dictionary.size()) + '\0' + dictionary + body;
}

std::string Dictionary(const std::string& type, const std::string& shape) {
  return "{'descr': '" + type + "', 'fortran_order': False, 'shape': " + shape + "}";
}

TEST_F(NumpyTest, ReadsEveryVersion) {
  for (const char* name : {"version_1.npy", "version_2.npy", "version_3.npy"}) {
    EXPECT_TRUE(AreIdentical(ReadNpy(IoFixture(name)), Counting(DType::kFloat32))) << name;
  }
}

TEST_F(NumpyTest, ReadsEveryTypeInEveryLayout) {
  const NamedTensors arrays = ReadNpz(IoFixture("layouts.npz"));
  EXPECT_EQ(arrays.size(), 52);
  for (const auto& [key, array] : arrays) {
    EXPECT_EQ(DTypeName(array.dtype()), key.substr(0, key.find('/')));
    EXPECT_TRUE(AreIdentical(array, Counting(array.dtype()))) << key;
  }
}

TEST_F(NumpyTest, ReadsBothKindsOfString) {
  const NamedTensors arrays = ReadNpz(IoFixture("strings.npz"));
  EXPECT_EQ(arrays.size(), 3);
  for (const auto& [key, array] : arrays) {
    EXPECT_EQ(array.shape(), Shape({2, 2})) << key;
    EXPECT_THAT(array.ToVector<std::string>(), ElementsAre("", std::string("a\0b", 3), "żółw", "日本🙂")) << key;
  }
}

TEST_F(NumpyTest, ReadsZip64) {
  ASSERT_THAT(ReadBytes(IoFixture("zip64.npz")), testing::HasSubstr("PK\6\6"));
  const NamedTensors arrays = ReadNpz(IoFixture("zip64.npz"));
  ASSERT_THAT(arrays, ElementsAre(testing::Key("first"), testing::Key("second")));
  EXPECT_TRUE(AreIdentical(arrays[0].second, Counting(DType::kInt64)));
  EXPECT_THAT(arrays[1].second.ToVector<bool>(), ElementsAre(true, false));
}

TEST_F(NumpyTest, ReadsPython2HeadersAndLooseBools) {
  const Tensor array = DecodeNpy(Npy("{u'shape':(2L,),\"fortran_order\":True,'descr':'|b1'}", std::string("\7\0", 2)));
  EXPECT_TRUE(AreIdentical(array, Tensor::From<bool>({2}, {true, false})));
}

TEST_F(NumpyTest, WritesTheBytesThatNumpyWrites) {
  WriteNpy(Path("a.npy"), Counting(DType::kFloat32));
  EXPECT_EQ(ReadBytes(Path("a.npy")), ReadBytes(IoFixture("version_1.npy")));
}

TEST_F(NumpyTest, ArchivesKeepNamesOrderAndValues) {
  const NamedTensors arrays = {{"scope/x:0", Counting(DType::kFloat16)},
                               {"名前", Tensor::From<std::string>({3}, {"", "\xff", "longer"})},
                               {"scalar", Tensor::Scalar<int64_t>(-5)},
                               {"empty", Tensor(DType::kComplex64, {3, 0})},
                               {"no strings", Tensor(DType::kString, {0})}};
  WriteNpz(Path("a.npz"), arrays);
  const NamedTensors read = ReadNpz(Path("a.npz"));
  ASSERT_EQ(read.size(), arrays.size());
  for (size_t i = 0; i < read.size(); ++i) {
    EXPECT_EQ(read[i].first, arrays[i].first);
    EXPECT_TRUE(AreIdentical(read[i].second, arrays[i].second)) << read[i].first;
  }
  WriteNpz(Path("none.npz"), {});
  EXPECT_THAT(ReadNpz(Path("none.npz")), testing::IsEmpty());
}

TEST_F(NumpyTest, WritesTypesThatNumpyLacksAsTheirNearest) {
  WriteNpz(Path("a.npz"), {{"b", Counting(DType::kBFloat16)}, {"q", Counting(DType::kQInt8)}});
  const NamedTensors read = ReadNpz(Path("a.npz"));
  EXPECT_TRUE(AreIdentical(read[0].second, Counting(DType::kFloat32)));
  EXPECT_TRUE(AreIdentical(read[1].second, Counting(DType::kInt8)));
}

TEST_F(NumpyTest, AFailedWriteKeepsTheEarlierFile) {
  const std::string path = Write("a.npz", "earlier");
  const Tensor one = Tensor::Scalar(1);
  EXPECT_THAT([&] { WriteNpz(path, {{"x", one}, {"x", one}}); }, ThrowsErrorWith("array 'x': the key occurs twice"));
  EXPECT_THAT([&] { WriteNpz(path, {{"x", one}, {"y", Tensor()}}); }, ThrowsErrorWith("array 'y'"));
  EXPECT_THAT([&] { WriteNpy(path, MakeHandle(DType::kVariant, nullptr)); }, ThrowsErrorWith("variant"));
  EXPECT_EQ(ReadBytes(path), "earlier");
  EXPECT_EQ(FileCount(), 1);
}

TEST_F(NumpyTest, RefusalsNameTheFileAndTheCause) {
  EXPECT_THAT([] { ReadNpy(IoFixture("pickled.npy")); }, ThrowsErrorWith("pickled.npy': the array holds pickled"));
  EXPECT_THAT([] { ReadNpy(IoFixture("records.npy")); }, ThrowsErrorWith("records; save each field"));
  EXPECT_THAT([] { ReadNpy(IoFixture("rgb.png")); }, ThrowsErrorWith("not a .npy"));
  EXPECT_THAT([] { ReadNpz(IoFixture("version_1.npy")); }, ThrowsErrorWith("not an .npz"));
  EXPECT_THAT([] { ReadNpz(IoFixture("zip64.npz"), {.unpacked_bytes = 400}); },
              ThrowsErrorWith("unpacked_bytes of 400"));
}

TEST_F(NumpyTest, HeadersAreCheckedBeforeTheySizeAnything) {
  const auto expect_refusal = [](const std::string& bytes, const char* text) {
    EXPECT_THAT([&] { DecodeNpy(bytes); }, ThrowsErrorWith(text));
  };
  expect_refusal(Npy(Dictionary("<f4", "(1000000, 1000000)"), "1234"), "needs 4000000000000 bytes, but 4 are there");
  expect_refusal(Npy(Dictionary("<f8", "(4611686018427387904,)")), "overflow");
  expect_refusal(Npy(Dictionary("<f4", "(-1,)")), "malformed at \"-1,)");
  expect_refusal(Npy(Dictionary("|S0", "(4000000000,)")), "strings of no width");
  expect_refusal(Npy(Dictionary("<M8[s]", "()")), "'<M8[s]'");
  expect_refusal(Npy(Dictionary(">U1", "()"), std::string("\0\x11\0\0", 4)), "U+110000");
  expect_refusal(Npy("{'descr': '<f4'}"), "lacks the type or the shape");
}

TEST_F(NumpyTest, EveryCutOffFileIsRefused) {
  const std::string npy = ReadBytes(IoFixture("version_2.npy"));
  for (size_t size = 0; size < npy.size(); ++size) EXPECT_THROW(DecodeNpy(npy.substr(0, size)), Error) << size;
  const std::string npz = ReadBytes(IoFixture("strings.npz"));
  for (size_t size = 0; size < npz.size(); ++size) EXPECT_THROW(DecodeNpz(npz.substr(0, size)), Error) << size;
}

TEST_F(NumpyTest, AChangedElementFailsTheChecksum) {
  WriteNpz(Path("a.npz"), {{"text", Tensor::Scalar<std::string>("payload")}});
  std::string bytes = ReadBytes(Path("a.npz"));
  bytes[bytes.find("payload")] = 'P';
  EXPECT_THAT([&] { DecodeNpz(bytes); }, ThrowsErrorWith("member 'text.npy': the archive is cut off or damaged"));
}

}  // namespace
}  // namespace tfmini
