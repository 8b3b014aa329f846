// Models of several files: MetaGraphs with their checkpoints, SavedModels and session bundles.
#include "importers/checkpoint/crc32c.h"
#include "importers/checkpoint/slice.h"
#include "importers/checkpoint/sorted_table.h"
#include "importers/import.h"
#include "tests/importers/model_testing.h"

namespace tfmini {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;
using testing::ElementsAre;
using testing::Field;

using Container = ModelFolderTest;

const std::string kMeta = "v2/model.ckpt-7.meta";
const std::string kIndex = "v2/model.ckpt-7.index";
const std::string kData = "v2/model.ckpt-7.data-00000-of-00001";

std::string Fixed32(uint32_t value) { return {reinterpret_cast<const char*>(&value), 4}; }

// Renews the checksum of a table's first block, which has `size` bytes.
std::string Resealed(std::string table, size_t size) {
  return table.replace(size + 1, 4, Fixed32(MaskCrc(Crc32c(table.substr(0, size + 1)))));
}

size_t FirstBlockSize(const std::string& table) {
  size_t size = 0;
  while (Resealed(table, size) != table) ++size;
  return size;
}

TEST_F(Container, CheckpointsOfEveryLayout) {
  for (const std::string folder : {"v2", "v2_sharded", "v1", "v1_sharded"}) {
    const Model model = Model::Load(Copy(folder) + "/model.ckpt-7.meta");
    EXPECT_THAT(Affine(model), IsAffine()) << folder;
    EXPECT_EQ(model.Inspect().format, "MetaGraph");
    EXPECT_EQ(Warnings(model), "");
  }
}

TEST_F(Container, EveryTypeAndAnyPartition) {
  for (const char* meta : {"types/v2.meta", "types/repartitioned.meta"}) {
    for (const char* checkpoint : {"types/v1", "types/v2"}) {
      SCOPED_TRACE(meta + " from "s + checkpoint);
      ExpectAnswers(Model::Load(TestModel(meta), {.checkpoint = TestModel(checkpoint)}), "types/answers.npz");
    }
  }
}

TEST_F(Container, CheckpointOptionTakesAnyOfItsNames) {
  for (const char* name : {"doubled", "doubled/model.ckpt", "doubled/model.ckpt.index", "doubled/model.ckpt.meta",
                           "doubled/model.ckpt.data-00000-of-00001"}) {
    EXPECT_THAT(Affine(Model::Load(TestModel(kMeta), {.checkpoint = TestModel(name)})), IsAffine(2)) << name;
  }
}

TEST_F(Container, OtherGraphsTakeACheckpoint) {
  const LoadOptions options{.checkpoint = TestModel("v2/checkpoint")};
  for (const char* name : {"text.meta.pbtxt", "without_saver.meta", "unfrozen.pb"}) {
    const std::string bytes = ReadBytes(TestModel(name));
    const Model model = Model::FromBytes(bytes.data(), bytes.size(), options);
    EXPECT_THAT(Affine(model), IsAffine()) << name;
    EXPECT_EQ(Warnings(model), "") << name;
  }
  EXPECT_THAT(Warnings(Model::Load(TestModel("frozen.pb"), options)), Says("no variables"));
}

TEST_F(Container, WeightsOutliveTheirFiles) {
  const Model model = Model::Load(Copy("v2"));
  fs::resize_file(Path(kData), 0);
  EXPECT_THAT(Affine(model), IsAffine());
}

TEST_F(Container, MetaGraphWithoutWeightsCanBeInspected) {
  Copy("v2");
  fs::rename(Path(kIndex), Path("v2/other.index"));
  EXPECT_EQ(Model::Load(Path(kMeta), {.restore = false}).inputs()[0].tensor, "x:0");
  const Model model = Model::Load(Path(kMeta));
  EXPECT_THAT(Warnings(model), Says("model.ckpt-7.index", "LoadOptions::checkpoint", "v2/other"));
  EXPECT_THROW(Affine(model), Error);
}

TEST_F(Container, GraphWrittenOnceMeetsItsLatestStep) {
  Copy("v2");
  fs::rename(Path(kMeta), Path("v2/model.ckpt.meta"));
  const Model model = Model::Load(Path("v2/model.ckpt.meta"));
  EXPECT_THAT(Affine(model), IsAffine());
  EXPECT_THAT(Warnings(model), Says("model.ckpt-7"));
  EXPECT_THAT(Affine(Model::Load(Path(kIndex))), IsAffine());
}

TEST_F(Container, AnyFileOfACheckpointLeadsToIt) {
  for (const std::string& name :
       {"v2"s, "v2/"s, "v2/checkpoint"s, "v2/model.ckpt-7"s, kIndex, kData, "v2_sharded"s, "v1"s, "v1/model.ckpt-7"s,
        "v1_sharded/model.ckpt-7"s, "v1_sharded/model.ckpt-7-00001-of-00002"s, "bundle"s}) {
    EXPECT_THAT(Affine(Model::Load(TestModel(name))), IsAffine()) << name;
  }
}

TEST_F(Container, AnyFileOfASavedModelLeadsToIt) {
  for (const std::string name : {"saved_model.pb", "fingerprint.pb", "variables", "variables/", "variables/variables",
                                 "variables/variables.index", "variables/variables.data-00000-of-00001", "assets"}) {
    EXPECT_THAT(Affine(Model::Load(TestModel("saved_v2/" + name))), IsAffine()) << name;
  }
}

TEST_F(Container, CheckpointFileFromAnotherMachine) {
  Copy("v2");
  fs::copy(TestModel("doubled"), Path("v2"));
  for (const std::string path : {R"(C:\\Users\\me\\model.ckpt)", R"(C:\new\model.ckpt)", "/data/run/model.ckpt"}) {
    Write("v2/checkpoint", "model_checkpoint_path: \"" + path + "\"\r\nall_model_checkpoint_paths: \"x\"\r\n");
    EXPECT_THAT(Affine(Model::Load(Path("v2"))), IsAffine(2)) << path;
  }
  EXPECT_THAT(Refusal(Write("v2/checkpoint", "model_checkpoint_path: 'gone'")), Says("gone", ".meta"));
  EXPECT_THAT(Refusal(Path("v2")), Says("several", "model.ckpt-7.meta", "model.ckpt.meta"));
}

TEST_F(Container, WhatCannotBeFoundIsNamed) {
  EXPECT_THAT(Refusal(Path("")), Says("holds no model"));
  Copy("v2");
  fs::remove(Path(kMeta));
  for (const std::string& name : {"v2"s, kIndex, kData}) {
    EXPECT_THAT(Refusal(Path(name)), Says("weights and no graph", "model.ckpt-7.meta", "LoadOptions::checkpoint"))
        << name;
  }
}

TEST_F(Container, ServingFolderWithVersions) {
  fs::rename(Copy("saved_v2"), Path("1"));
  EXPECT_THAT(Affine(Model::Load(Path(""))), IsAffine());
  fs::rename(Path("1"), Path("one"));
  fs::rename(Copy("saved_v2"), Path("two"));
  EXPECT_THAT(Refusal(Path("")), Says("several", "/one'", "/two'"));
}

TEST_F(Container, DamagedDataIsRefused) {
  Copy("v2");
  std::string data = ReadBytes(Path(kData));
  Write(kData, data.substr(0, 20));
  EXPECT_THAT(Refusal(Path(kMeta)), Says("variable 'w'", "cut off", "20 bytes"));
  data[12] ^= 1;
  Write(kData, data);
  EXPECT_THAT(Refusal(Path(kMeta)), Says("variable 'w'", "checksum", kData));
  Write(kData, "version https://git-lfs.github.com/spec/v1\n");
  EXPECT_THAT(Refusal(Path(kMeta)), Says(kData, "LFS"));
  fs::remove(Path(kData));
  EXPECT_THAT(Refusal(Path(kMeta)), Says(kData, "missing"));
}

TEST_F(Container, DamagedStringsAreRefused) {
  const std::string data = Copy("types") + "/v2.data-00000-of-00001";
  WriteBytes(data, Replaced(ReadBytes(data), "two words", "two w0rds"));
  EXPECT_THAT(Refusal(Path("types/v2.meta")), Says("variables/string", "checksum"));
}

TEST_F(Container, DamagedTablesAreRefused) {
  for (const auto& [folder, name] : {std::pair{"v2", kIndex}, {"v1", "v1/model.ckpt-7"}}) {
    const std::string meta = Copy(folder) + "/model.ckpt-7.meta";
    std::string table = ReadBytes(Path(name));
    Write(name, table.substr(0, 100));
    EXPECT_THAT(Refusal(meta), Says(name, "cut off"));
    Write(name, "");
    EXPECT_THAT(Refusal(meta), Says(name, "empty"));
    table[20] ^= 1;
    Write(name, table);
    EXPECT_THAT(Refusal(meta), Says(name, "checksum"));
  }
}

TEST_F(Container, MissingShardIsNamed) {
  fs::remove(Copy("v1_sharded") + "/model.ckpt-7-00000-of-00002");
  EXPECT_THAT(Refusal(Path("v1_sharded/model.ckpt-7.meta")), Says("model.ckpt-7-00000-of-00002", "missing"));
}

TEST_F(Container, CheckpointOfAnotherGraphIsRefused) {
  EXPECT_THAT(Refusal(TestModel(kMeta), {.checkpoint = TestModel("types/v2")}), Says("variable 'b'", "not found"));
  const std::string text = ReadBytes(TestModel("text.meta.pbtxt"));
  const LoadOptions options{.checkpoint = TestModel("v2")};
  EXPECT_THAT(Refusal(Write("a.meta", Replaced(text, "DT_FLOAT", "DT_DOUBLE")), options),
              Says("as float32", "float64"));
  EXPECT_THAT(Refusal(Write("b.meta", Replaced(text, "size: 3", "size: 4")), options), Says("[3,2]", "[4,2]"));
}

// With the block's checksum renewed, each changed byte reaches the code that reads the index's numbers.
TEST_F(Container, EveryNumberOfAnIndexIsChecked) {
  const std::string index = ReadBytes(Copy("v2") + "/model.ckpt-7.index");
  const size_t size = FirstBlockSize(index);
  int refused = 0;
  for (size_t at = 0; at < size; ++at) {
    for (const char value : {'\x00', '\x7f', '\xff'}) {
      Write(kIndex, Resealed(std::string(index).replace(at, 1, 1, value), size));
      try {
        EXPECT_THAT(Affine(Model::Load(Path(kMeta))), IsAffine()) << at;
      } catch (const Error& error) {
        EXPECT_NE(error.code(), ErrorCode::kInternal) << error.what();
        ++refused;
      }
    }
  }
  EXPECT_GT(refused, size);
}

TEST_F(Container, GraphCannotRestoreFromElsewhere) {
  const Model model = Model::Load(TestModel(kMeta));
  const NamedTensors feeds = {{"save/Const", Tensor::Scalar(TestModel("doubled/model.ckpt"))}};
  EXPECT_THAT([&] { OneThread(model).Run(feeds, {}, {"save/restore_all"}); }, ThrowsErrorWith("may read only"));
}

TEST_F(Container, SavedModelV1) {
  const std::string path = Copy("saved_v1");
  const Model model = Model::Load(path);
  EXPECT_THAT(Affine(model, "features", "scores"), IsAffine());
  EXPECT_EQ(model.inputs()[0].tensor, "x:0");
  EXPECT_EQ(model.inputs()[0].dtype, DType::kFloat32);
  EXPECT_EQ(model.inputs()[0].shape, (Shape{-1, 3}));
  EXPECT_THAT(LookUp(Model::Load(path, {.signature = "lookup"}), "text", "numbers"), IsLookedUp());
  EXPECT_THAT(Model::Load(path, {.signature = "sparse"}).outputs(),
              ElementsAre(Field(&TensorInfo::name, "nonzero/indices"), Field(&TensorInfo::name, "nonzero/values"),
                          Field(&TensorInfo::name, "nonzero/dense_shape")));
}

TEST_F(Container, TagsChooseTheGraph) {
  const std::string path = TestModel("saved_v1");
  EXPECT_THAT(Affine(Model::Load(path, {.tags = {"train", "gpu"}}), "features", "scores"), IsAffine(10));
  EXPECT_THAT(Affine(Model::Load(path, {.tags = {"gpu", "train"}}), "features", "scores"), IsAffine(10));
  EXPECT_THAT(Refusal(path, {.tags = {"train"}}), Says("'train'", "'serve', 'gpu,train'", "LoadOptions::tags"));
}

TEST_F(Container, TextSavedModelWithAssets) {
  fs::remove(Copy("saved_v1") + "/saved_model.pb");
  fs::copy(TestModel("saved_v1.pbtxt.gz"), Path("saved_v1/saved_model.pbtxt.gz"));
  const Model model = Model::Load(Path("saved_v1"));
  EXPECT_EQ(model.Inspect().format, "text SavedModel, gzipped");
  EXPECT_EQ(Warnings(model), "");
  EXPECT_THAT(Affine(model), IsAffine());
  EXPECT_THAT(LookUp(model), IsLookedUp());
}

TEST_F(Container, SavedModelV2) {
  const std::string path = Copy("saved_v2");
  EXPECT_THAT(ImportPath(path, {}).signatures,
              ElementsAre(Field(&Signature::key, "count"), Field(&Signature::key, "lookup"),
                          Field(&Signature::key, "serving_default")));
  EXPECT_THAT(LookUp(Model::Load(path, {.signature = "lookup"}), "text", "numbers"), IsLookedUp());
  fs::remove(path + "/assets/words.txt");
  EXPECT_THAT(Refusal(path), Says("assets/words.txt"));
}

TEST_F(Container, WrittenVariablesBelongToTheSession) {
  const Model model = Model::Load(TestModel("saved_v2"), {.signature = "count"});
  Session session = OneThread(model);
  const NamedTensors step = {{"step", Tensor::Scalar(5)}};
  EXPECT_THAT(session.Run(step, {"calls"})[0].ToVector<int32_t>(), ElementsAre(45));
  EXPECT_THAT(session.Run(step, {"calls"})[0].ToVector<int32_t>(), ElementsAre(50));
  // The signature gives the step a default of 2.
  EXPECT_THAT(OneThread(model).Run({}, {"calls"})[0].ToVector<int32_t>(), ElementsAre(42));
}

TEST_F(Container, SessionBundle) {
  const Model model = Model::Load(TestModel("bundle/export.meta"));
  EXPECT_THAT(Affine(model, "features", "scores"), IsAffine());
  EXPECT_THAT(LookUp(model), IsLookedUp());
}

TEST(Crc32c, BothWaysGiveTheStandardValue) {
  EXPECT_EQ(Crc32c("123456789"), 0xe3069283);
  EXPECT_EQ(PortableCrc32c("123456789"), 0xe3069283);
  const std::string bytes = ReadBytes(TestModel("constants.pb"));
  EXPECT_EQ(Crc32c(bytes.substr(77), Crc32c(bytes.substr(0, 77))), PortableCrc32c(bytes));
}

// Early releases compressed their tables; TensorFlow 2 cannot write such a file.
TEST(CheckpointTable, SnappyBlock) {
  const auto sealed = [](const std::string& block) { return block + Fixed32(MaskCrc(Crc32c(block))); };
  const std::string restarts = Fixed32(0) + Fixed32(1);
  // 20 bytes: a literal of 5, a copy of 7 from 1 back, and a literal of 8.
  const std::string data = "\x14\x10\0\1\x08kv\x0d\x01\x1c"s + restarts;
  const std::string index = "\0\1\2l\0"s + static_cast<char>(data.size()) + restarts;
  std::string footer = {0, 0, static_cast<char>(data.size() + 5), static_cast<char>(index.size())};
  footer.resize(40);
  const std::string file = sealed(data + '\1') + sealed(index + '\0') + footer + "\x57\xfb\x80\x8b\x24\x75\x47\xdb";
  SortedTable table({file, nullptr});
  EXPECT_EQ(table.Find("k"), "vvvvvvvv");
  EXPECT_EQ(table.Find("j"), std::nullopt);
  EXPECT_EQ(table.Find("m"), std::nullopt);
}

TEST(CheckpointSlice, MalformedRequestsAreRefused) {
  const SliceRequest request = ParseSliceRequest("10 4 2,5:-");
  EXPECT_EQ(request.slice.Within(request.shape), (Slice{{2, 0}, {5, 4}}));
  for (const char* text : {"10 ", "10 2", "10 2,", "-1 -", "10 1,-2", "10 -x", "99999999999999999999 -"}) {
    EXPECT_THAT([&] { ParseSliceRequest(text); }, ThrowsErrorWith(text));
  }
  for (const char* text : {"10 6,5", "10 4 -", "10 9223372036854775807,9223372036854775807"}) {
    const SliceRequest outside = ParseSliceRequest(text);
    EXPECT_THAT([&] { outside.slice.Within(outside.shape); }, ThrowsErrorWith("does not fit"));
  }
}

}  // namespace
}  // namespace tfmini
