// What the golden files cannot show of the text, table, sparse and picture kernels: files, sessions and messages.
#include "core/session_state.h"
#include "io/codecs.h"
#include "kernels/cpu/lookup/register.h"
#include "kernels/cpu/lookup/table.h"
#include "kernels/cpu/sparse/register.h"
#include "kernels/cpu/text/register.h"
#include "registry/dispatch/kernel_choice.h"
#include "registry/ops/op_records.h"
#include "tests/io/file_testing.h"

namespace tfmini {
namespace {

using namespace std::string_view_literals;
using testing::ElementsAre;

Tensor Words(const std::vector<std::string>& words) { return Tensor::From({std::ssize(words)}, words); }
Tensor Longs(const std::vector<int64_t>& values) { return Tensor::From({std::ssize(values)}, values); }

class TextKernels : public FolderTest {
 protected:
  TextKernels() {
    RegisterLookupKernels(kernels_);
    RegisterSparseKernels(kernels_);
    RegisterTextKernels(kernels_);
  }

  std::vector<Tensor> Call(SessionState& state, const std::string& op, std::vector<Tensor> inputs,
                           std::vector<DType> output_types = {}, const AttrMap& attrs = {}) const {
    const std::string name = "node";
    NodeView node{name,    OpNamed(op), attrs, {}, std::move(output_types), std::vector<const Tensor*>(inputs.size()),
                  kernels_};
    for (const Tensor& input : inputs) node.input_types.push_back(input.dtype());
    return KernelChoice(node).RunNested({{}, nullptr, {}, nullptr, &state}, std::move(inputs));
  }

  Tensor WordTable(SessionState& state, const std::string& op = "HashTableV2") const {
    return Call(state, op, {}, {DType::kResource},
                {{"container", Attr::String("")},
                 {"shared_name", Attr::String("")},
                 {"use_node_name_sharing", Attr::Bool(true)},
                 {"key_dtype", Attr::Type(DType::kString)},
                 {"value_dtype", Attr::Type(DType::kInt64)}})[0];
  }

  std::vector<int64_t> Find(SessionState& state, const Tensor& table, const std::vector<std::string>& words) const {
    return Call(state, "LookupTableFindV2", {table, Words(words), Tensor::Scalar<int64_t>(-1)}, {DType::kInt64})[0]
        .ToVector<int64_t>();
  }

  void Load(SessionState& state, const std::string& path, int64_t key = -2, int64_t value = -1, int64_t lines = -1,
            int64_t offset = 0) const {
    Call(state, "InitializeTableFromTextFileV2", {WordTable(state), Tensor::Scalar(path)}, {},
         {{"key_index", Attr::Int(key)},
          {"value_index", Attr::Int(value)},
          {"vocab_size", Attr::Int(lines)},
          {"offset", Attr::Int(offset)},
          {"delimiter", Attr::String("\t")}});
  }

  // The values of "a", "b" and "c".
  template <class... Settings>
  std::vector<int64_t> Vocabulary(std::string_view file, Settings... settings) const {
    SessionState state;
    state.AllowReading(Path(""));
    Load(state, Write("words.txt", file), settings...);
    return Find(state, WordTable(state), {"a", "b", "c"});
  }

  KernelTable kernels_;
};

TEST_F(TextKernels, VocabularyIsTheSameHoweverItWasSaved) {
  for (const std::string_view file : {"b\na\n"sv, "b\na"sv, "b\r\na\r\n"sv, "b\ra\r"sv, "b\r\na\r\n\r\n\r\n"sv,
                                      "\357\273\277b\na\n"sv, "\377\376b\0\r\0\n\0a\0"sv, "\376\377\0b\0\n\0a"sv}) {
    EXPECT_THAT(Vocabulary(file), ElementsAre(1, 0, -1)) << file;
  }
}

TEST_F(TextKernels, VocabularyTakesColumnsALimitAndAnOffset) {
  EXPECT_THAT(Vocabulary("7\ta\tx\n-9\tc\n", 1, 0), ElementsAre(7, -1, -9));
  EXPECT_THAT(Vocabulary("a\nb\nc\n", -2, -1, 2, 10), ElementsAre(10, 11, -1));
}

TEST_F(TextKernels, FaultyVocabularyIsRefusedByLine) {
  EXPECT_THAT([&] { Vocabulary("a\n\nb\n"); }, ThrowsErrorWith("words.txt': line 2 is empty"));
  EXPECT_THAT([&] { Vocabulary("a\t1\nb\n", 0, 1); }, ThrowsErrorWith("line 2: 'b' has no column 1"));
  EXPECT_THAT([&] { Vocabulary("a\tone\n", 0, 1); }, ThrowsErrorWith("line 1: 'one' is not a valid int64"));
  EXPECT_THAT([&] { Vocabulary("a\n", -2, -1, 5); }, ThrowsErrorWith("vocab_size is 5, but the file has 1 lines"));
  EXPECT_THAT([&] { Vocabulary("a\n", -1, -1); }, ThrowsErrorWith("line numbers need a table of int64, not of string"));
  EXPECT_THAT([&] { Vocabulary("a\na\n"); }, ThrowsErrorWith("the key 'a' has two values, '0' and '1'"));
}

TEST_F(TextKernels, ReadsOnlyAllowedFiles) {
  const std::string path = Write("words.txt", "a\n");
  SessionState state;
  const auto read = [&] { return Call(state, "ReadFile", {Tensor::Scalar(path)}, {DType::kString})[0]; };
  state.AllowReading(Path("assets"));
  EXPECT_THAT(read, ThrowsErrorWith("may read only"));
  EXPECT_THAT([&] { Load(state, Path("assets/../words.txt")); }, ThrowsErrorWith("may read only"));
  state.AllowReading(Path(""));
  EXPECT_THAT(read().ToVector<std::string>(), ElementsAre("a\n"));
}

TEST_F(TextKernels, SessionMayInitialiseTheModelsTableAgain) {
  SessionState model;
  model.AllowReading(Path(""));
  Load(model, Write("words.txt", "a\nb\n"));
  SessionState session(&model);
  Load(session, Path("words.txt"));
  Call(session, "InitializeTableV2", {WordTable(session), Words({"a", "b"}), Longs({0, 1})});
  EXPECT_THAT(Find(session, WordTable(session), {"b"}), ElementsAre(1));
  const auto other_content = [&] {
    Call(session, "InitializeTableV2", {WordTable(session), Words({"a"}), Longs({5})});
  };
  EXPECT_THAT(other_content, ThrowsErrorWith("initialised with 2 entries"));
}

TEST_F(TextKernels, WritesStayInTheirSession) {
  const auto table = [&](SessionState& state) { return WordTable(state, "MutableHashTableV2"); };
  SessionState model;
  Call(model, "LookupTableImportV2", {table(model), Words({"a", "b"}), Longs({1, 2})});
  SessionState writer(&model);
  SessionState reader(&model);
  EXPECT_THAT(Find(reader, table(reader), {"a", "b", "c"}), ElementsAre(1, 2, -1));
  Call(writer, "LookupTableInsertV2", {table(writer), Words({"a", "c"}), Longs({7, 8})});
  Call(writer, "LookupTableRemoveV2", {table(writer), Words({"b"})});
  EXPECT_THAT(Find(writer, table(writer), {"a", "b", "c"}), ElementsAre(7, -1, 8));
  EXPECT_THAT(Find(reader, table(reader), {"a", "b", "c"}), ElementsAre(1, 2, -1));
  EXPECT_THAT(Find(model, table(model), {"a", "b", "c"}), ElementsAre(1, 2, -1));
}

TEST_F(TextKernels, DenseTableImportsACheckpointsBuckets) {
  SessionState state;
  const Tensor table = MakeHandle(
      DType::kResource, std::make_shared<Table>(TableSpec{
                            .kind = TableSpec::Kind::kDense,
                            .key_type = DType::kString,
                            .value_type = DType::kInt64,
                            .reserved_keys = {Tensor::Scalar<std::string>(""), Tensor::Scalar<std::string>("gone")}}));
  Call(state, "LookupTableImportV2",
       {table, Words({"", "b", "gone", "a"}).Reshaped({4, 1}), Longs({0, 2, 9, 1}).Reshaped({4, 1})});
  EXPECT_EQ(ObjectOf<Table>(table).size(), 2);
  EXPECT_THAT(Find(state, table, {"a", "b", "c"}), ElementsAre(1, 2, -1));
}

TEST(KeyedRows, StaysSmallUnderChurn) {
  KeyedRows rows(DType::kInt64, 1, DType::kInt64, 1);
  for (int64_t i = 0; i < 1000; ++i) {
    rows.Set(Longs({i}), Longs({-i}), 0);
    rows.Remove(Longs({i - 3}), 0);
  }
  EXPECT_EQ(rows.size(), 3);
  EXPECT_LT(rows.keys().dim(0), 20);
  EXPECT_EQ(rows.Find(Longs({996}), 0), kAbsent);
  EXPECT_EQ(IntAt(rows.values(), rows.Find(Longs({997}), 0)), -997);
}

TEST_F(TextKernels, BadIndicesAndSplitsAreRefusedWithTheirValues) {
  SessionState state;
  const auto to_dense = [&](const Tensor& indices, int64_t size) {
    Call(state, "SparseToDense", {indices, Longs({size}), Tensor::Scalar(1), Tensor::Scalar(0)}, {DType::kInt32},
         {{"validate_indices", Attr::Bool(true)}});
  };
  EXPECT_THAT([&] { to_dense(Longs({0, -4}), 3); }, ThrowsErrorWith("indices[1] = [-4] is outside the shape [3]"));
  EXPECT_THAT([&] { to_dense(Longs({2, 2}), 3); }, ThrowsErrorWith("indices[1] = [2] is repeated"));
  EXPECT_THAT([&] { to_dense(Longs({0}), int64_t{1} << 60); }, ThrowsErrorWith("tensor_bytes"));
  const auto to_sparse = [&](const Tensor& splits) {
    Call(state, "RaggedTensorToSparse", {splits, Longs({1, 2})}, std::vector(3, DType::kInt64));
  };
  EXPECT_THAT([&] { to_sparse(Longs({0, 5, 2})); }, ThrowsErrorWith("row splits fall from 5 to 2"));
  EXPECT_THAT([&] { to_sparse(Longs({0, 9})); }, ThrowsErrorWith("run from 0 to 9, but must run from 0 to 2"));
}

TEST_F(TextKernels, ARaggedRankAtTheLimitOfInt64IsRefused) {
  SessionState state;
  const Tensor rows = Call(state, "RaggedTensorToVariant", {Longs({0, 1, 2}), Longs({5, 6})}, {DType::kVariant},
                           {{"batched_input", Attr::Bool(true)}})[0];
  const AttrMap attrs = {{"input_ragged_rank", Attr::Int(INT64_MAX)}};
  EXPECT_THAT([&] { Call(state, "RaggedTensorFromVariant", {rows}, std::vector(2, DType::kInt64), attrs); },
              ThrowsErrorWith("ragged rank 9223372036854775807 do not give ragged rank 1"));
}

TEST(Bmp, EveryCutIsRefused) {
  std::string file(58, '\0');
  file[10] = 54;
  file[18] = file[22] = 1;
  file[28] = 24;
  file.replace(54, 3, "\1\2\3");
  EXPECT_THAT(DecodeBmp(file).ToVector<uint8_t>(), ElementsAre(3, 2, 1));
  for (size_t size = 0; size < file.size(); ++size) {
    EXPECT_THAT([&] { DecodeBmp(file.substr(0, size)); }, ThrowsErrorWith("cannot decode the BMP")) << size;
  }
}

#ifdef TFMINI_HAS_CODECS
TEST(Gif, CutsAndHugeFramesAreRefused) {
  std::string file("GIF89a\1\0\1\0\200\0\0\1\2\3\4\5\6,\0\0\0\0\1\0\1\0\0\7\3\200\1\201\0"sv);
  EXPECT_THAT(DecodeGif(file).ToVector<uint8_t>(), ElementsAre(4, 5, 6));
  for (size_t size = 0; size < file.size(); ++size) {
    EXPECT_THAT([&] { DecodeGif(file.substr(0, size)); }, ThrowsErrorWith("cannot decode the GIF")) << size;
  }
  file.replace(24, 4, 4, '\377');
  EXPECT_THAT([&] { DecodeGif(file); }, ThrowsErrorWith("65535"));
}
#endif

}  // namespace
}  // namespace tfmini
