// Weights that stay in a copy of the model's file: which do, that answers agree, and that the file may change.
#include "core/mapped.h"

#include <fcntl.h>
#include <sys/resource.h>

#include <cmath>
#include <fstream>
#include <numeric>
#include <thread>

#include "core/files.h"
#include "core/variable.h"
#include "core/weight_store.h"
#include "importers/checkpoint/crc32c.h"
#include "registry/dispatch/kernel_choice.h"
#include "registry/ops/epilogue.h"
#include "registry/ops/op_records.h"
#include "runtime/model/model_impl.h"
#include "tests/runtime/runtime_testing.h"
#include "tests/support/golden.h"

namespace tfmini::test {
namespace {

std::string Varint(uint64_t value) {
  return value < 0x80 ? std::string(1, static_cast<char>(value)) : static_cast<char>(value | 0x80) + Varint(value >> 7);
}
std::string Fixed32(uint32_t value) { return {reinterpret_cast<const char*>(&value), 4}; }
std::string Number(int field, uint64_t value) { return Varint(field << 3) + Varint(value); }
std::string Nested(int field, const std::string& bytes) {
  return Varint(field << 3 | 2) + Varint(bytes.size()) + bytes;
}
std::string BytesOf(const Tensor& tensor) { return {static_cast<const char*>(tensor.raw_data()), tensor.byte_size()}; }

// The fields that a TensorProto and a checkpoint's entry start with.
std::string FloatMatrix(const Shape& shape) {
  return Number(1, 1) + Nested(2, Nested(2, Number(1, shape[0])) + Nested(2, Number(1, shape[1])));
}

// The index of a checkpoint whose one tensor, "v", lies at `offset`.
std::string CheckpointIndex(const Tensor& value, size_t offset) {
  const auto entry = [](const std::string& key, const std::string& record) {
    return Varint(0) + Varint(key.size()) + Varint(record.size()) + key + record;
  };
  const auto block = [](std::string entries) {
    entries += Fixed32(0) + Fixed32(1) + '\0';
    return entries + Fixed32(MaskCrc(Crc32c(entries)));
  };
  const std::string place = FloatMatrix(value.shape()) + Number(4, offset) + Number(5, value.byte_size()) +
                            Varint(6 << 3 | 5) + Fixed32(MaskCrc(Crc32c(BytesOf(value))));
  const std::string data = block(entry("", Number(1, 1)) + entry("v", place));
  const std::string index = block(entry("v", Varint(0) + Varint(data.size() - 5)));
  std::string footer = Varint(0) + Varint(0) + Varint(data.size()) + Varint(index.size() - 5);
  footer.resize(40);
  return data + index + footer + "\x57\xfb\x80\x8b\x24\x75\x47\xdb";
}

class Mapped : public FolderTest {
 protected:
  Mapped() {
    graph_.Const(table_, "table");
    graph_.Const(RandomFloats({64, 32}, random_), "w");
    graph_.Input("x", kFloat);
    graph_.Input("at", DType::kInt32);
    graph_.Add("rows", "GatherV2", {"table", "at", graph_.Const(Tensor::Scalar(0))});
    graph_.Add("product", "MatMul", {"x", "w"});
  }

  // An unknown field in front shifts every tensor.
  std::string Save(size_t shift = 0) const {
    return Write("graph.pb", Nested(15, std::string(shift, '\0')) + ExportGraphDef(graph_.def));
  }

  // The constants that a plan leaves in the file.
  Names LeftInFile(const Names& fetches, const Names& disable = {}) const {
    const Model::Impl model(ImportPath(Save(), {}), {});
    const Plan plan =
        MakePlan(model.environment(), {model.FindAll({"x", "at"}, fetches, {}), OptimizationSet::Without(disable)});
    Names names;
    for (const NodeId id : plan.program.constants) {
      if (IsMapped(plan.graph[id].value)) names.push_back(plan.graph[id].name);
    }
    return names;
  }

  void ExpectAnswersAtEveryOffset(const Names& fetches) const {
    const Ran plain = graph_.Run(feeds_, fetches, {.device = "cpu", .disable = {"all"}});
    for (size_t shift = 0; shift < 4; ++shift) {
      const Model model = Model::Load(Save(shift));
      for (const Names& disable : {Names(), Names{"tuned"}, Names{"tuned", "mkl"}, Names{"all"}}) {
        const Ran ran = RunModel(model, feeds_, fetches, {.device = "cpu", .disable = disable});
        for (size_t i = 0; i < fetches.size(); ++i) {
          EXPECT_EQ(Mismatch(ran.outputs[i], plain.outputs[i], 1e-5), "") << fetches[i] << " at " << shift;
        }
      }
    }
  }

  std::mt19937 random_{3};
  GraphBuilder graph_;
  Tensor table_ = RandomFloats({4096, 64}, random_);
  NamedTensors feeds_ = {{"x", RandomFloats({5, 64}, random_)}, {"at", Ints({4095})}};
};

TEST_F(Mapped, OnlyTablesAndTunedWeightsStayInTheFile) {
  EXPECT_THAT(LeftInFile({"rows"}), ElementsAre("table"));
  EXPECT_THAT(LeftInFile({"rows"}, {"all"}), ElementsAre("table"));
  EXPECT_THAT(LeftInFile({"product"}), ElementsAre("w"));
  EXPECT_THAT(LeftInFile({"product"}, {"tuned"}), ElementsAre());
  EXPECT_THAT(LeftInFile({"rows", graph_.Add("same", "Identity", {"table"})}, {"all"}), ElementsAre());
  graph_.Add("left", "MatMul", {"w", "x"}, {{"transpose_a", Attr::Bool(true)}, {"transpose_b", Attr::Bool(true)}});
  EXPECT_THAT(LeftInFile({"product", "left"}), ElementsAre());
  graph_.Add("flat", "Reshape", {"table", graph_.Const(Ints({64, -1}))});
  EXPECT_THAT(LeftInFile({graph_.Add("wide", "MatMul", {"x", "flat"})}), ElementsAre("flat"));
  ExpectAnswersAtEveryOffset({"rows", "product", "wide"});
  ExpectAnswersAtEveryOffset({"rows", "same", "product", "left"});
}

TEST_F(Mapped, AGatheredRowIsACopy) {
  graph_.Add("y", "Softmax", {"rows"});
  ExpectAnswersAtEveryOffset({"y"});
}

TEST_F(Mapped, ScalesApplyOnceToEachReaderOfAWeight) {
  graph_.Add("scaled", "Mul", {"product", graph_.Const(RandomFloats({32}, random_))});
  graph_.Add("other", "Mul", {graph_.Add("again", "MatMul", {"rows", "w"}), graph_.Const(Tensor::Scalar(3.0F))});
  graph_.Add("bare", "MatMul", {graph_.Add("neg", "Neg", {"x"}), "w"});
  ExpectAnswersAtEveryOffset({"scaled", "other", "bare"});
}

TEST_F(Mapped, WeightsPassIntoLoopsAndThroughFolding) {
  graph_.Const(RandomFloats({64, 64}, random_, -0.2, 0.2), "square");
  const std::string looped = Repeat(graph_, "loop", graph_.Const(Tensor::Scalar(2)), "x", [&](const std::string& x) {
    graph_.Add("step", "MatMul", {x, Enter(graph_, "loop", "square", true)});
    return graph_.Add("half", "Mul", {"step", Enter(graph_, "loop", graph_.Const(Tensor::Scalar(0.5F)), true)});
  });
  EXPECT_THAT(LeftInFile({looped}), ElementsAre("square"));
  graph_.Add("turned", "Transpose", {graph_.Add("minus", "Neg", {"w"}), graph_.Const(Ints({1, 0}))});
  graph_.Add("back", "MatMul", {"product", "turned"});
  ExpectAnswersAtEveryOffset({looped, "back", "minus"});
}

TEST_F(Mapped, AScaleThatNoTunedKernelTakesIsAppliedByTheBody) {
  const AttrMap attrs{
      {"T", Attr::Type(kFloat)}, {"transpose_a", Attr::Bool(false)}, {"transpose_b", Attr::Bool(false)}};
  Node node{"product", OpNamed("MatMul"), {{}, {}}, {}, attrs, {kFloat}};
  SetEpilogue(node, {.scale = {2}});
  WeightStore store;
  KernelChoice kernel({node.name,
                       node.op,
                       attrs,
                       {kFloat, kFloat},
                       {kFloat},
                       {nullptr, nullptr},
                       BuiltInKernels(),
                       &store,
                       node.params,
                       node.body},
                      {.mkl = true});
  const Tensor three = Tensor::From<float>({1, 1}, {3});
  EXPECT_THAT(Values(kernel.RunNested({{}, nullptr, {}, nullptr, nullptr}, {three, three})[0]), ElementsAre(18));
}

TEST_F(Mapped, BytesAreNotNeededAfterLoading) {
  std::string bytes = ExportGraphDef(graph_.def);
  const Model model = Model::FromBytes(bytes.data(), bytes.size());
  std::ranges::fill(bytes, '\0');
  EXPECT_TRUE(AreIdentical(RunModel(model, {}, {"table"}).outputs[0], table_));
}

TEST_F(Mapped, AFileMayBeReplacedOrRemoved) {
  const Model model = Model::Load(Save());
  Write("graph.pb", "something else");
  std::filesystem::remove(Path("graph.pb"));
  EXPECT_TRUE(AreIdentical(RunModel(model, {}, {"table"}).outputs[0], table_));
}

TEST_F(Mapped, AFileMayBeWrittenInPlace) {
  graph_.Add("conv", "Conv2D", {"x", graph_.Const(RandomFloats({3, 3, 64, 64}, random_))},
             {{"strides", Attr::Ints({1, 1, 1, 1})}, {"padding", Attr::String("SAME")}});
  const NamedTensors small = {{"x", RandomFloats({1, 2, 2, 64}, random_)}};
  const NamedTensors large = {{"x", RandomFloats({1, 24, 24, 64}, random_)}};  // Its weights are packed another way.
  const Tensor expected = OneThread(Model::Load(Save())).Run(large, {"conv"})[0];
  const Tensor product = OneThread(Model::Load(Save())).Run(feeds_, {"product"})[0];
  for (const bool truncate : {true, false}) {
    const std::string path = Save();
    const Model model = Model::Load(path);
    Session session = OneThread(model);
    session.Run(small, {"conv"});
    const Tensor rows = session.Run(feeds_, {"rows"})[0];
    const std::string other(truncate ? 0 : std::filesystem::file_size(path), '\1');
    std::ofstream(path, truncate ? std::ios::trunc : std::ios::in) << other;
    EXPECT_TRUE(AreIdentical(session.Run(large, {"conv"})[0], expected));
    EXPECT_TRUE(AreIdentical(session.Run(feeds_, {"rows"})[0], rows));
    EXPECT_TRUE(AreIdentical(OneThread(model).Run(feeds_, {"product"})[0], product));
    model.Freeze(Path("frozen.pb"), {}, {"table"});
    EXPECT_TRUE(AreIdentical(RunModel(Model::Load(Path("frozen.pb")), {}, {"table"}).outputs[0], table_));
  }
}

TEST_F(Mapped, LoadingWhileTheFileIsRewrittenGivesOneVersionOrAnError) {
  const std::string versions[] = {std::string(3 << 20, 'a'), std::string(3 << 20, 'b')};
  const std::string path = Write("file", versions[0]);
  const std::jthread writer([&](const std::stop_token& stop) {
    for (int i = 0; !stop.stop_requested(); ++i) std::ofstream(path) << versions[i % 2];
  });
  for (int i = 0; i < 100; ++i) {
    FileBytes file;
    EXPECT_THAT(ErrorOf([&] { file = ReadWeightsFile(path); }), testing::AnyOf("no error", Says("was written to")));
    EXPECT_TRUE(versions[0].starts_with(file.bytes) || versions[1].starts_with(file.bytes));
  }
}

TEST_F(Mapped, TouchingAFileWhileItLoadsChangesNothing) {
  const std::string path = Save();
  const std::jthread toucher([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) utimensat(AT_FDCWD, path.c_str(), nullptr, 0);
  });
  for (int i = 0; i < 10; ++i) EXPECT_TRUE(AreIdentical(OneThread(Model::Load(path)).Run({}, {"table"})[0], table_));
}

TEST_F(Mapped, WithoutRoomForACopyTheFileIsReadIntoMemory) {
  const std::string path = Save();
  rlimit usual{};
  ASSERT_EQ(getrlimit(RLIMIT_FSIZE, &usual), 0);
  const rlimit low{1 << 19, usual.rlim_max};
  ASSERT_EQ(setrlimit(RLIMIT_FSIZE, &low), 0);
  const FileBytes file = ReadWeightsFile(path);
  ASSERT_EQ(setrlimit(RLIMIT_FSIZE, &usual), 0);
  EXPECT_EQ(file.mapping, nullptr);
  EXPECT_TRUE(file.bytes == ReadWeightsFile(path).bytes);
}

TEST_F(Mapped, ContentsFollowTheRulesOfTheFormat) {
  const auto value_of = [&](const std::string& tensor) {
    const std::string attr = Nested(1, "value") + Nested(2, Nested(8, tensor));
    const std::string graph = Nested(1, Nested(1, "c") + Nested(2, "Const") + Nested(5, attr));
    return RunModel(Model::Load(Write("saved_model.pb", Nested(2, Nested(2, graph)))), {}, {"c"}).outputs[0];
  };
  const std::string large = Nested(4, BytesOf(table_));
  const Tensor one = Tensor::From<float>({1, 1}, {7});
  EXPECT_TRUE(AreIdentical(value_of(Nested(4, "early") + large + FloatMatrix(table_.shape())), table_));
  EXPECT_TRUE(AreIdentical(value_of(FloatMatrix({1, 1}) + large + Nested(4, BytesOf(one))), one));
  EXPECT_THAT(Values(value_of(FloatMatrix({1, 1}) + Number(100000, 9))), ElementsAre(0));
  EXPECT_THAT(ErrorOf([&] { value_of(FloatMatrix({4097, 64}) + large); }), Says("needs 1048832 bytes"));
  EXPECT_THAT(ErrorOf([&] { value_of(FloatMatrix({4096, 64}) + large.substr(0, 9000)); }), Says("damaged"));
  EXPECT_THAT(Refusal(Write("cut.pb", ExportGraphDef(graph_.def).substr(0, 9000))), Says("cut off", "too early"));
}

TEST_F(Mapped, AlignedVariablesStayInTheCheckpoint) {
  const auto text = [&](const std::string& value) { return graph_.Const(Tensor::From<std::string>({1}, {value})); };
  graph_.Add("saved", "RestoreV2", {graph_.Const(Tensor::Scalar(Path("ckpt"))), text("v"), text("")},
             {{"dtypes", Attr::Types({kFloat})}});
  graph_.Add("v", "VariableV2", {}, {{"dtype", Attr::Type(kFloat)}, {"shape", Attr::OfShape(table_.shape())}});
  graph_.Add("v/init", "Assign", {"v", "saved"});
  InitializeOnLoad(graph_, "v");
  graph_.Add("doubled", "AssignAdd", {"v", "table"});
  for (const size_t offset : {3, 4}) {
    Write("ckpt.index", CheckpointIndex(table_, offset));
    Write("ckpt.data-00000-of-00001", std::string(offset, '\0') + BytesOf(table_));
    const Model::Impl loaded(ImportPath(Save(), {}), {});
    EXPECT_EQ(IsMapped(dynamic_cast<const Variable&>(*loaded.initial_state().FindResource("v")).value), offset == 4);
    const Model model = Model::Load(Save());
    std::filesystem::resize_file(Path("ckpt.data-00000-of-00001"), 0);
    EXPECT_EQ(Values(RunModel(model, {}, {"doubled"}).outputs[0]).back(), 2 * Values(table_).back());
    EXPECT_TRUE(AreIdentical(RunModel(model, {}, {"v"}).outputs[0], table_));
    Write("ckpt.data-00000-of-00001", std::string(offset + table_.byte_size(), '\0'));
    EXPECT_THAT(Warnings(Model::Load(Save())), Says("checksum does not match"));
  }
}

TEST_F(Mapped, EachRunThatRestoresReadsTheCheckpointAsItIsThen) {
  const auto text = [&](const std::string& value) { return graph_.Const(Tensor::From<std::string>({1}, {value})); };
  graph_.Add("saved", "RestoreV2", {graph_.Const(Tensor::Scalar(Path("ckpt"))), text("v"), text("")},
             {{"dtypes", Attr::Types({kFloat})}});
  Session session = OneThread(Model::Load(Save(), {.allow_read = {Path("")}}));
  for (const Tensor& value : {table_, RandomFloats(table_.shape(), random_)}) {
    Write("ckpt.index", CheckpointIndex(value, 0));
    Write("ckpt.data-00000-of-00001", BytesOf(value));
    EXPECT_TRUE(AreIdentical(session.Run({}, {"saved"})[0], value));
  }
}

TEST_F(Mapped, ATableThatIsGatheredWholeIsACopy) {
  std::vector<int32_t> all(table_.dim(0));
  std::iota(all.begin(), all.end(), 0);
  feeds_[1].second = Tensor::From<int32_t>({table_.dim(0)}, all);
  ExpectAnswersAtEveryOffset({graph_.Add("y", "Softmax", {"rows"})});
}

TEST_F(Mapped, AChainOfFoldedConstantsKeepsItsChecksInLinearSpace) {
  constexpr int kLength = 200;
  std::string value = "w";
  for (int i = 0; i < kLength; ++i) {
    const std::string number = std::to_string(i);
    graph_.Add("check" + number, "CheckNumerics", {i == 0 ? "x" : "rows"},
               {{"message", Attr::String("check " + number)}});
    value = graph_.Add("neg" + number, "Neg", {value, "^check" + number});
  }
  const Model::Impl model(ImportPath(Save(), {}), {});
  const Plan plan = MakePlan(model.environment(), {model.FindAll({"x", "at"}, {value}, {})});
  for (NodeId id = 0; id < plan.graph.size(); ++id) EXPECT_LT(plan.graph[id].after.size(), 20);
  EXPECT_EQ(plan.program.steps.size(), kLength + 1);
  ExpectAnswersAtEveryOffset({value});
  feeds_[0].second = Floats({NAN});
  EXPECT_THAT(RunError(graph_, feeds_, {value}), Says("check 0"));
}

}  // namespace
}  // namespace tfmini::test
