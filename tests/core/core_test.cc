#include <sys/stat.h>

#include <cmath>

#include "core/arena.h"
#include "core/files.h"
#include "core/tensors.h"
#include "tests/io/file_testing.h"
#include "tests/support/graph_builder.h"

namespace tfmini::test {
namespace {

using testing::ElementsAre;

TEST(Shape, GrowsCopiesAndMovesBeyondItsInlineRank) {
  Shape shape = {1, 2, 3, 4, 5, 6};
  shape.push_back(-1);
  Shape copy = shape;
  copy[0] = 9;
  EXPECT_EQ(shape.ToString(), "[1,2,3,4,5,6,?]");
  shape = std::move(copy);
  EXPECT_EQ(shape.ToString(), "[9,2,3,4,5,6,?]");
  const Shape small = {7};
  shape = small;
  EXPECT_TRUE(shape == small);
  EXPECT_THAT([] { FilledShape(255, 1); }, ThrowsErrorWith("254"));
}

TEST(Shape, CountsElementsWithoutOverflow) {
  EXPECT_EQ(Shape().num_elements(), 1);
  EXPECT_EQ(Shape({3, 0, 2}).num_elements(), 0);
  EXPECT_THAT([] { Shape({2, -1}).num_elements(); }, ThrowsErrorWith("negative"));
  EXPECT_THAT([] { Shape({0, INT64_MAX, 2}).num_elements(); }, ThrowsErrorWith("too many"));
}

TEST(Shape, BroadcastsAndMerges) {
  EXPECT_EQ(BroadcastShapes({5, 1, 0}, {4, 1}).ToString(), "[5,4,0]");
  EXPECT_THAT([] { BroadcastShapes({2}, {0}); }, ThrowsErrorWith("[2] and [0]"));
  EXPECT_EQ(ToString(MergeShapes(Shape{-1, 3}, Shape{0, -1})), "[0,3]");
  EXPECT_FALSE(AreCompatible(Shape{-1}, Shape{-1, -1}));
  EXPECT_EQ(NormalizeAxis(-3, 3), 0);
  EXPECT_THAT([] { NormalizeAxis(3, 3); }, ThrowsErrorWith("[-3, 3)"));
}

TEST(Tensor, CopiesShareAndClonesDoNot) {
  Tensor tensor(DType::kString, {2});
  const Tensor reshaped = tensor.Reshaped({1, 2});
  const Tensor clone = tensor.Clone();
  tensor.data<std::string>()[1] = "text";
  EXPECT_FALSE(IsExclusive(tensor));
  tensor.Reset();
  EXPECT_TRUE(IsExclusive(reshaped));
  EXPECT_THAT(reshaped.ToVector<std::string>(), ElementsAre("", "text"));
  EXPECT_THAT(clone.ToVector<std::string>(), ElementsAre("", ""));
}

TEST(Tensor, RefusesMisuse) {
  EXPECT_THAT([] { Floats({1}).data<int32_t>(); }, ThrowsErrorWith("float32"));
  EXPECT_THAT([] { Floats({1, 2}).Reshaped({3}); }, ThrowsErrorWith("[3]"));
  EXPECT_THAT([] { Tensor::From<float>({3}, {1}); }, ThrowsErrorWith("[3]"));
  EXPECT_THAT([] { Tensor(DType::kFloat32, {int64_t{1} << 50}); }, ThrowsErrorWith("memory"));
  EXPECT_THAT([] { Tensor::Borrow(DType::kFloat32, {1}, nullptr); }, ThrowsErrorWith("needs memory"));
  EXPECT_THAT([] { ViewOf(Floats({1, 2}), {2}, 1); }, ThrowsErrorWith("passes the end"));
}

TEST(Tensor, ConvertsOnlyValuesThatFit) {
  EXPECT_THAT(Floats({0, 255}).As(DType::kUInt8).ToVector<uint8_t>(), ElementsAre(0, 255));
  EXPECT_THAT(Ints({0, 1}).As(DType::kBool).ToVector<bool>(), ElementsAre(false, true));
  EXPECT_EQ(Tensor::Scalar(0.1).As(DType::kFloat32).data<float>()[0], 0.1F);
  EXPECT_TRUE(std::isinf(Tensor::Scalar(HUGE_VAL).As(DType::kFloat32).data<float>()[0]));
  const std::pair<Tensor, DType> misfits[] = {
      {Ints({1, 300}), DType::kUInt8},
      {Ints({-1}), DType::kUInt64},
      {Ints({2}), DType::kBool},
      {Ints({70000}), DType::kFloat16},
      {Floats({0.5}), DType::kInt32},
      {Floats({NAN}), DType::kInt64},
      {Floats({0x1p31}), DType::kInt32},
      {Tensor::Scalar(1e60), DType::kFloat32},
      {Tensor::Scalar(UINT64_MAX), DType::kInt64},
      {Tensor::Scalar(Complex64(1, 1)), DType::kFloat32},
  };
  for (const auto& misfit : misfits) {
    EXPECT_THAT([&] { misfit.first.As(misfit.second); }, ThrowsErrorWith("does not fit " + DTypeName(misfit.second)));
  }
  EXPECT_THAT([] { Floats({1}).As(DType::kString); }, ThrowsErrorWith("cannot be converted"));
}

TEST(Tensor, PersistCopiesOnlyWhatWouldNotLast) {
  Arena arena;
  float memory = 1;
  const Tensor heap = Floats({1});
  const Tensor borrowed = Tensor::Borrow(DType::kFloat32, {}, &memory);
  const Tensor temporary = AllocateTensor(DType::kFloat32, {}, &arena);
  EXPECT_EQ(Persist(heap).raw_data(), heap.raw_data());
  EXPECT_NE(Persist(borrowed).raw_data(), borrowed.raw_data());
  EXPECT_NE(Persist(temporary).raw_data(), temporary.raw_data());
  EXPECT_FALSE(IsExclusive(borrowed));
}

// Replaces tensors at random. Each is filled with its own number, which an overlap would spoil.
void Churn(Arena& arena) {
  std::mt19937 random(3);
  std::vector<Tensor> live(16);
  for (int step = 0; step < 400; ++step) {
    const auto number = static_cast<uint8_t>(random() % live.size());
    Tensor& tensor = live[number];
    const std::string_view bytes(static_cast<const char*>(tensor.raw_data()), tensor.size());
    ASSERT_EQ(bytes.find_first_not_of(static_cast<char>(number)), std::string_view::npos);
    const auto size = static_cast<int64_t>(1 + random() % (step % 2 == 0 ? 5000 : 400'000));
    tensor = AllocateTensor(DType::kUInt8, {size}, &arena);
    ASSERT_EQ(reinterpret_cast<uintptr_t>(tensor.raw_data()) % Arena::kAlignment, 0);
    std::memset(tensor.raw_data(), number, size);
  }
}

TEST(Arena, KeepsBlocksApartAndStopsGrowing) {
  Arena arena;
  std::vector<size_t> capacities;
  for (int run = 0; run < 4; ++run) {
    Churn(arena);
    arena.Consolidate();
    capacities.push_back(arena.capacity());
  }
  EXPECT_EQ(capacities[3], capacities[1]);
}

TEST(Arena, JoinsNeighbouringGaps) {
  Arena arena;
  std::vector<Tensor> thirds(3);
  for (Tensor& third : thirds) third = AllocateTensor(DType::kUInt8, {300'000}, &arena);
  const void* start = thirds[0].raw_data();
  for (const int i : {0, 2, 1}) thirds[i].Reset();
  EXPECT_EQ(AllocateTensor(DType::kUInt8, {1'000'000}, &arena).raw_data(), start);
}

using Files = FolderTest;

TEST_F(Files, AreReadWholeOrNamedInTheError) {
  EXPECT_EQ(ReadFile(Write("empty", "")).bytes, "");
  EXPECT_EQ(ReadFile(Write("text", "abc")).bytes, "abc");
  EXPECT_THAT([&] { ReadFile(Path("absent")); }, ThrowsErrorWith("absent': No such file"));
  EXPECT_THAT([&] { ReadFile(Path("")); }, ThrowsErrorWith("directory"));
}

TEST_F(Files, StayAsTheyWereIfWritingFails) {
  const std::string path = Write("file", "old");
  const auto half = [](int descriptor) {
    WriteAll(descriptor, "ne");
    Fail("no more");
  };
  EXPECT_THAT([&] { WriteFileAtomically(path, half); }, ThrowsErrorWith("no more"));
  EXPECT_EQ(ReadFile(path).bytes, "old");
  EXPECT_EQ(FileCount(), 1);
}

TEST_F(Files, KeepTheirLinksAndPermissionsWhenReplaced) {
  const std::string path = Write("file", "old");
  ASSERT_EQ(chmod(path.c_str(), 0600), 0);
  std::filesystem::create_symlink(path, Path("link"));
  WriteFileAtomically(Path("link"), "new");
  EXPECT_EQ(ReadFile(path).bytes, "new");
  EXPECT_EQ(static_cast<int>(std::filesystem::status(path).permissions()), 0600);
}

TEST_F(Files, MayHaveNamesOfTheGreatestLength) {
  const std::string path = Path(std::string(255, 'n'));
  WriteFileAtomically(path, "text");
  EXPECT_EQ(ReadFile(path).bytes, "text");
}

}  // namespace
}  // namespace tfmini::test
