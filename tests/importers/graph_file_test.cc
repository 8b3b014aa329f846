// Single files: GraphDefs in every form, OpLists, and what is no model.
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "importers/import.h"
#include "tests/importers/model_testing.h"

namespace tfmini {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;
using testing::IsEmpty;

using GraphFile = ModelFolderTest;

Model FromText(const std::string& text) { return Model::FromBytes(text.data(), text.size()); }

Tensor Constant(const std::string& dtype, const std::string& fields) {
  const std::string text = "node { name: 'c' op: 'Const' attr { key: 'dtype' value { type: " + dtype +
                           " } } attr { key: 'value' value { tensor { dtype: " + dtype + " " + fields + " } } } }";
  return OneThread(FromText(text)).Run({}, {"c"})[0];
}

std::string Utf16(const std::string& ascii, bool big_endian) {
  std::string wide;
  for (const char c : ascii) wide += big_endian ? std::string{'\0', c} : std::string{c, '\0'};
  return wide;
}

uint32_t Crc32(const std::string& bytes) {
  uint32_t crc = ~0U;
  for (const char byte : bytes) {
    crc ^= static_cast<uint8_t>(byte);
    for (int bit = 0; bit < 8; ++bit) crc = crc >> 1 ^ (crc & 1) * 0xedb88320U;
  }
  return ~crc;
}

// One gzip member with one stored block, which holds under 64 KiB.
std::string Gzip(const std::string& bytes) {
  const auto fixed = [](size_t value, size_t width) { return std::string(reinterpret_cast<char*>(&value), width); };
  return "\x1f\x8b\x08\0\0\0\0\0\0\x03\x01"s + fixed(bytes.size(), 2) + fixed(~bytes.size(), 2) + bytes +
         fixed(Crc32(bytes), 4) + fixed(bytes.size(), 4);
}

TEST_F(GraphFile, EveryFormIsToldByContent) {
  for (const auto& [name, format] : {std::pair{"frozen.pb", "GraphDef"},
                                     {"frozen.pbtxt", "text GraphDef"},
                                     {"frozen.pb.gz", "GraphDef, gzipped"},
                                     {"functions.pb", "GraphDef"},
                                     {"functions.pbtxt", "text GraphDef"}}) {
    SCOPED_TRACE(name);
    const std::string bytes = ReadBytes(TestModel(name));
    const Model model = Model::Load(Write("model.bytes", bytes));
    EXPECT_THAT(Affine(model), IsAffine());
    EXPECT_EQ(model.Inspect().format, format);
    EXPECT_EQ(Warnings(model), "");
    EXPECT_THAT(Affine(FromText(bytes)), IsAffine());
  }
}

TEST_F(GraphFile, TextAsEditorsSaveIt) {
  const std::string text = Replaced("# A comment.\n\n" + ReadBytes(TestModel("frozen.pbtxt")), "\n", "\r\n");
  for (const std::string& saved : {text, "\xef\xbb\xbf" + text, "\xff\xfe" + Utf16(text, false),
                                   "\xfe\xff" + Utf16(text, true), Utf16(text, false), Gzip(Utf16(text, true))}) {
    EXPECT_THAT(Affine(FromText(saved)), IsAffine());
  }
}

TEST_F(GraphFile, Utf16KeepsOtherScripts) {
  const std::string text =
      "\xff\xfe" + Utf16("node { op: 'NoOp' name: '", false) + "\xe9\0\xe5\x65\x3d\xd8\0\xde"s + Utf16("' }", false);
  EXPECT_EQ(ImportBytes(text, {}).graph.nodes[0].name, "é日😀");
  EXPECT_THAT(Refusal(Write("odd.pbtxt", text + "x")), Says("UTF-16", "cut off"));
}

TEST_F(GraphFile, UnknownFieldsAreSkipped) {
  const Model text = FromText(ReadBytes(TestModel("frozen.pbtxt")) + "\nlater { list: [1, 2] inner { text: 'a' } }");
  EXPECT_THAT(Affine(text), IsAffine());
  EXPECT_THAT(Warnings(text), Says("\"GraphDef\" has no field named \"later\"", "line "));
  EXPECT_THAT(Affine(FromText(ReadBytes(TestModel("frozen.pb")) + "\x7a\x03new")), IsAffine());
}

TEST_F(GraphFile, SyntaxErrorHasItsLine) {
  EXPECT_THAT(Refusal(Write("a.pbtxt", "node {\n  name: 'a'\n  op 'NoOp'\n}")), Says("a.pbtxt", "line 3"));
  EXPECT_THAT(Refusal(Write("b.pbtxt", "node {\n  name: 'a'\n")), Says("cut off", "line 3"));
}

TEST_F(GraphFile, DeepNestingIsRefused) {
  std::string text = "node { ";
  for (int i = 0; i < 100'000; ++i) text += "attr { value { func { ";
  EXPECT_THAT(Refusal(Write("known.pbtxt", text)), Says("too deep"));
  EXPECT_THAT(Refusal(Write("unknown.pbtxt", Replaced(text, "attr", "other"))), Says("too deep"));
}

TEST_F(GraphFile, NothingIsLogged) {
  testing::internal::CaptureStderr();
  EXPECT_EQ(ImportBytes("\x0a\x0a\x0a\x02\xff\xfe\x12\x04NoOp", {}).graph.nodes[0].name, "\xff\xfe");
  EXPECT_THROW(ImportBytes("node { other: 1 name: }", {}), Error);
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
}

TEST_F(GraphFile, LaterConsumerIsRefused) {
  const std::string graph = "node { name: 'a' op: 'NoOp' } versions { producer: 9999 min_consumer: ";
  EXPECT_EQ(FromText(graph + "2129 }").Inspect().producer, 9999);
  EXPECT_THAT(Refusal(Write("later.pbtxt", graph + "2130 }")), Says("min_consumer is 2130", "2129"));
}

TEST_F(GraphFile, GzipMembersAndLayers) {
  const std::string graph = ReadBytes(TestModel("frozen.pb"));
  EXPECT_THAT(Affine(FromText(Gzip(graph.substr(0, 99)) + Gzip(graph.substr(99)))), IsAffine());
  EXPECT_THAT(Affine(FromText(Gzip(Gzip(graph)))), IsAffine());
}

TEST_F(GraphFile, DamagedGzipIsRefused) {
  std::string packed = ReadBytes(TestModel("frozen.pb.gz"));
  EXPECT_THAT(Refusal(Write("short.gz", packed.substr(0, 200))), Says("short.gz", "gzip", "cut off"));
  packed[packed.size() - 6] ^= 1;
  EXPECT_THAT(Refusal(Write("flipped.gz", packed)), Says("gzip", "damaged"));
}

TEST_F(GraphFile, LargeArchiveIsRefusedByItsHead) {
  // Unpacking all of it would end in a complaint about the last member.
  const std::string zeros = Gzip(std::string(60'000, '\0'));
  EXPECT_THAT(Refusal(Write("zeros.gz", zeros + zeros + zeros.substr(0, 50))), Says("gunzipped", "zeros"));
}

TEST_F(GraphFile, CutOffDownloadIsCalledSo) {
  for (const char* name : {"frozen.pb", "v2/model.ckpt-7.meta", "saved_v2/saved_model.pb"}) {
    const std::string bytes = ReadBytes(TestModel(name));
    for (const size_t size : {size_t{5}, bytes.size() / 3, bytes.size() - 1}) {
      EXPECT_THAT(Refusal(Write("part.pb", bytes.substr(0, size))), Says("part.pb", "cut off")) << name << size;
    }
  }
}

TEST_F(GraphFile, OtherFilesAreCalledWhatTheyAre) {
  const std::string tar = "model.pb" + std::string(249, '\0') + "ustar  " + std::string(300, '\0');
  const std::pair<std::string, const char*> files[] = {
      {"", "empty (0 bytes)"},
      {" \r\n", "empty"},
      {"versions { producer: 27 }", "no nodes"},
      {"version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12345\n", "git lfs pull"},
      {"\n\n<!DOCTYPE html>\n<html>", "HTML"},
      {"<?xml version='1.0'?><Error>", "XML"},
      {R"({"modelTopology": {}})", "JSON"},
      {"item { id: 1 name: 'cat' }", "it is text"},
      {"PK\x03\x04\x14", "zip or tar archive"},
      {tar, "zip or tar archive"},
      {Gzip(tar), "zip or tar archive"},
      {"\x89HDF\r\n\x1a\n\0\0"s, "HDF5"},
      {"\x1c\0\0\0TFL3\0\0"s, "TensorFlow Lite"},
      {"\x08\x07\x12\x02tf\x3a\x08\x0a\x06\x22\x04Relu", "ONNX"},
      {"\x80\x04\x95\x10", "pickle"},
      {"\x89PNG\r\n\x1a\n", "as feeds"},
      {ReadBytes(TestModel("ops.pb")), "LoadOptions::op_lists"},
      {"\x07\x01\x02\x03", "its 4 bytes"},
  };
  for (const auto& [bytes, words] : files) EXPECT_THAT(Refusal(Write("graph.pb", bytes)), Says("graph.pb", words));
  EXPECT_THAT(Refusal(Path("absent.pb")), Says("absent.pb", "No such file"));
}

TEST_F(GraphFile, DescriptorPathOpensNoFolder) {
  const int descriptor = open(TestModel("frozen.pb").c_str(), O_RDONLY);
  const ImportedModel model = ImportPath("/dev/fd/" + std::to_string(descriptor), {});
  close(descriptor);
  EXPECT_EQ(model.graph.nodes.back().name, "y");
  EXPECT_THAT(model.readable, IsEmpty());
}

TEST_F(GraphFile, ChangedBytesImportOrAreRefused) {
  std::mt19937 random(1);
  for (const char* name : {"constants.pb", "functions.pb", "frozen.pbtxt", "frozen.pb.gz", "bundle/export.meta"}) {
    const std::string whole = ReadBytes(TestModel(name));
    int refused = 0;
    for (int round = 0; round < 200; ++round) {
      std::string bytes = whole;
      for (int change = 0; change <= round % 3; ++change) bytes[random() % bytes.size()] = static_cast<char>(random());
      try {
        EXPECT_FALSE(ImportBytes(bytes, {}).graph.nodes.empty());
      } catch (const Error& error) {
        EXPECT_NE(error.code(), ErrorCode::kInternal) << error.what();
        ++refused;
      }
    }
    EXPECT_GT(refused, 0) << name;
  }
}

TEST(Constants, EveryEncodingOfEveryType) { ExpectAnswers(Model::Load(TestModel("constants.pb")), "constants.npz"); }

TEST(Constants, BoolsAreZeroOrOne) {
  const Tensor bools = Constant("DT_BOOL", R"(tensor_shape { dim { size: 3 } } tensor_content: '\000\002\377')");
  EXPECT_EQ(std::string(static_cast<const char*>(bools.raw_data()), 3), "\0\1\1"s);
}

TEST(Constants, SurplusValuesAreDropped) {
  EXPECT_THAT(Constant("DT_INT32", "tensor_shape { dim { size: 2 } } int_val: [1, 2, 3]").ToVector<int32_t>(),
              ElementsAre(1, 2));
}

TEST(Constants, FaultsAreStated) {
  const std::string two = "tensor_shape { dim { size: 2 } } ";
  EXPECT_THAT([&] { Constant("DT_FLOAT", two + "tensor_content: 'abcd'"); },
              ThrowsErrorWith("needs 8 bytes, but has 4"));
  EXPECT_THAT([&] { Constant("DT_STRING", two + R"(tensor_content: '\001\177ab')"); }, ThrowsErrorWith("its 4 bytes"));
  EXPECT_THAT([&] { Constant("DT_FLOAT", "tensor_shape { dim { size: -3 } }"); }, ThrowsErrorWith("node 'c'"));
}

TEST(Constants, FaultOutsideTheRunIsHarmless) {
  const std::string unused =
      "node { name: 'c' op: 'Const' attr { key: 'value' value { tensor { tensor_content: 'a' }}}}";
  EXPECT_THAT(Affine(FromText(ReadBytes(TestModel("frozen.pbtxt")) + unused)), IsAffine());
}

TEST(Attrs, ReferenceTypesBecomeTheirBase) {
  const ImportedModel model = ImportBytes(
      "node { name: 'a' op: 'A' attr { key: 'T' value { type: DT_FLOAT_REF } }"
      "       attr { key: 'L' value { list { type: [DT_INT64_REF, DT_BOOL] } } } attr { key: 'none' value {} } }",
      {});
  const AttrMap& attrs = model.graph.nodes[0].attrs;
  EXPECT_EQ(attrs.Type("T"), DType::kFloat32);
  EXPECT_THAT(attrs.Types("L"), ElementsAre(DType::kInt64, DType::kBool));
  EXPECT_THAT(attrs.Ints("none"), IsEmpty());
}

void ExpectSameNodes(const std::vector<NodeDef>& got, const std::vector<NodeDef>& wanted) {
  ASSERT_EQ(got.size(), wanted.size());
  for (size_t i = 0; i < got.size(); ++i) {
    const auto fields = [](const NodeDef& node) {
      return std::tie(node.name, node.op, node.inputs, node.device, node.attrs);
    };
    EXPECT_TRUE(fields(got[i]) == fields(wanted[i])) << wanted[i].name;
  }
}

TEST(Export, ReadsBackTheSame) {
  for (const char* name : {"constants.pb", "functions.pb", "saved_v2", "types/v2.meta"}) {
    SCOPED_TRACE(name);
    const GraphDef graph = ImportPath(TestModel(name), {}).graph;
    const GraphDef again = ImportBytes(ExportGraphDef(graph), {}).graph;
    EXPECT_EQ(again.producer, graph.producer);
    ExpectSameNodes(again.nodes, graph.nodes);
    ASSERT_EQ(again.functions.size(), graph.functions.size());
    for (const auto& [function_name, function] : graph.functions) {
      const FunctionDef& copy = again.functions.at(function_name);
      EXPECT_TRUE(copy.signature == function.signature);
      EXPECT_EQ(copy.results, function.results);
      EXPECT_EQ(copy.control_results, function.control_results);
      ExpectSameNodes(copy.nodes, function.nodes);
    }
  }
}

TEST_F(GraphFile, OpListsInEveryForm) {
  const std::vector<OpDef> defs = ImportOpList(TestModel("ops.pb"));
  const auto matmul = std::ranges::find(defs, "MatMul", &OpDef::name);
  ASSERT_NE(matmul, defs.end());
  EXPECT_EQ(matmul->inputs[1].type_attr, "T");
  EXPECT_TRUE(matmul->FindAttr("transpose_a")->default_value == Attr::Bool(false));
  EXPECT_EQ(matmul->FindAttr("T")->kind, Attr::Kind::kType);
  const std::string text = ReadBytes(TestModel("ops.pbtxt"));
  for (const std::string& saved : {text, "\xff\xfe" + Utf16(text, false), Gzip(text)}) {
    EXPECT_TRUE(ImportOpList(Write("ops", saved)) == defs);
  }
  EXPECT_THAT([] { ImportOpList(TestModel("frozen.pb")); }, ThrowsErrorWith("not an OpList: it is a GraphDef"));
}

TEST_F(GraphFile, TablesInitialiseThemselves) {
  const Model model = Model::Load(Copy("table") + "/frozen.pb");
  EXPECT_THAT(LookUp(model), IsLookedUp());
  EXPECT_EQ(Warnings(model), "");
}

TEST_F(GraphFile, VocabularyOfAnotherMachineIsFoundBeside) {
  const std::string graph = ReadBytes(Copy("table") + "/frozen.pb");
  const Model model = Model::Load(Write("table/moved.pb", Replaced(graph, "words.txt", "C:\\d\\list")));
  EXPECT_THAT(Warnings(model), Says("init_all_tables"));
  EXPECT_THROW(LookUp(model), Error);
  std::filesystem::rename(Path("table/words.txt"), Path("table/list"));
  const Model relocated = Model::Load(Path("table/moved.pb"));
  EXPECT_THAT(LookUp(relocated), IsLookedUp());
  EXPECT_THAT(Warnings(relocated), Says("C:\\d\\list", "table/list"));
}

TEST_F(GraphFile, VocabularyOutsideTheFolderIsNotRead) {
  const std::string graph = ReadBytes(Copy("table") + "/frozen.pb");
  Write("secret", "cherry\n");
  const Model model = Model::Load(Write("table/frozen.pb", Replaced(graph, "words.txt", "../secret")));
  EXPECT_THAT(Warnings(model), Says("may read only"));
  EXPECT_THROW(LookUp(model), Error);
}

}  // namespace
}  // namespace tfmini
