// A C++17 program of release 0.2 that uses what that release adds to tfmini/custom_op.h.
#include <gmock/gmock.h>
#include <tfmini/custom_op.h>
#include <tfmini/tfmini.h>

namespace {

using testing::ElementsAre;
using tfmini::plugin::Context;
using tfmini::plugin::Op;

struct Text {
  static const char* kind() { return "a text"; }
  std::string bytes;
};

void Load(Context& context) {
  size_t size = 0;
  const char* bytes = context.ReadFile(TFMINI_SOURCE_DIR "/tests/data/models/table/words.txt", size);
  context.CountMemory(size);
  context.SetObject(context.OutputResource(0, "words"), std::make_unique<Text>(Text{{bytes, size}}), size);
}

// For each key, its value in the table and the length of the text.
void Find(Context& context) {
  const auto* values = context.TableValues(1).data<int64_t>();
  auto* found = context.Allocate(0, {context.input(2).size(), 2}).data<int64_t>();
  for (int64_t i = 0; i < context.input(2).size(); ++i) {
    context.ThrowIfStopped();
    size_t size = 0;
    const char* key = context.GetString(context.input(2), i, size);
    const int64_t row = context.TableFind(1, key, size);
    found[2 * i] = row < 0 ? -1 : values[row];
    found[2 * i + 1] = static_cast<int64_t>(context.GetObject<Text>(context.input(0))->bytes.size());
  }
}

void InferFind(Context& context) {
  tfmini::plugin::Dims keys;
  if (context.InputShape(2, keys)) context.SetOutputShape(0, {keys.at(0), 2});
}

TEST(CustomOp, UsesAResourceATableAndAFile) {
  const std::string graph = R"(
    node { name: 'keys' op: 'Placeholder' attr { key: 'dtype' value { type: DT_STRING } }
           attr { key: 'shape' value { shape { dim { size: 2 } } } } }
    node { name: 'key' op: 'Const' attr { key: 'dtype' value { type: DT_STRING } }
           attr { key: 'value' value { tensor { dtype: DT_STRING tensor_shape { dim { size: 1 } } string_val: 'a' } } } }
    node { name: 'value' op: 'Const' attr { key: 'dtype' value { type: DT_INT64 } }
           attr { key: 'value' value { tensor { dtype: DT_INT64 tensor_shape { dim { size: 1 } } int64_val: 7 } } } }
    node { name: 'table' op: 'HashTableV2' attr { key: 'key_dtype' value { type: DT_STRING } }
           attr { key: 'value_dtype' value { type: DT_INT64 } } }
    node { name: 'init_all_tables' op: 'LookupTableImportV2' input: ['table', 'key', 'value'] }
    node { name: 'text' op: 'LoadText' }
    node { name: 'y' op: 'Find' input: ['text', 'table', 'keys'] })";
  tfmini::LoadOptions load;
  load.allow_read = {TFMINI_SOURCE_DIR "/tests/data/models/table"};
  load.ops.emplace_back(Op("LoadText").Output("text: resource").Stateful().Cpu(Load));
  load.ops.emplace_back(Op("Find")
                            .Input("text: resource")
                            .Input("table: resource")
                            .Input("keys: string")
                            .Output("found: int64")
                            .Infer(InferFind)
                            .Cpu(Find));
  const tfmini::Model model = tfmini::Model::FromBytes(graph.data(), graph.size(), load);
  EXPECT_EQ(model.Describe("y").shape, (tfmini::Shape{2, 2}));
  const auto size = static_cast<int64_t>(std::filesystem::file_size(load.allow_read[0] / "words.txt"));
  EXPECT_THAT(tfmini::Session(model)
                  .Run({{"keys", tfmini::Tensor::From<std::string>({2}, {"b", "a"})}}, {"y"})[0]
                  .ToVector<int64_t>(),
              ElementsAre(-1, size, 7, size));
}

}  // namespace
