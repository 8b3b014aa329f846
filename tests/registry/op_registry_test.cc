#include "registry/opdefs/op_registry.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <random>

#include "registry/opdefs/check_node.h"
#include "registry/opdefs/op_spec.h"
#include "registry/opdefs/op_table.h"
#include "registry/opdefs/releases.h"
#include "registry/ops/op_records.h"

namespace tfmini {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::ThrowsMessage;

constexpr DType kFloat = DType::kFloat32;
constexpr DType kInt = DType::kInt32;

AttrDef ParseAttr(std::string_view spec) { return ParseOpDef({.name = "Op", .attrs = {spec}}).attrs[0]; }

// The built-in OpDef with one attr added or replaced.
OpDef With(std::string_view op, std::string_view attr_spec) {
  OpDef def = ReadTableOp(op).at(0).def;
  const AttrDef attr = ParseAttr(attr_spec);
  std::erase_if(def.attrs, [&](const AttrDef& old) { return old.name == attr.name; });
  def.attrs.push_back(attr);
  return def;
}

TEST(OpSpec, ReadsArguments) {
  const OpDef def = ParseOpDef({"Op",
                                {"a: float", "b: N * T", "c: Ref(T)", "d: Ts"},
                                {"e: Ref(N*int64)"},
                                {"T: type", "N: int", "Ts: list(type) >= 0"}});
  EXPECT_THAT(def.inputs, ElementsAre(ArgDef{"a", kFloat}, ArgDef{.name = "b", .type_attr = "T", .number_attr = "N"},
                                      ArgDef{.name = "c", .type_attr = "T", .is_ref = true},
                                      ArgDef{.name = "d", .type_list_attr = "Ts"}));
  EXPECT_THAT(def.outputs, ElementsAre(ArgDef{"e", DType::kInt64, "", "N", "", true}));
  EXPECT_EQ(def.FindAttr("N")->minimum, 1);
  EXPECT_EQ(def.FindAttr("Ts")->minimum, 0);
}

TEST(OpSpec, ReadsDefaultsAsTensorFlowWritesThem) {
  const auto default_of = [](std::string_view spec) { return ParseAttr(spec).default_value.value_or(Attr()); };
  EXPECT_EQ(default_of("T: {half, float} = DT_HALF"), Attr::Type(DType::kFloat16));
  EXPECT_EQ(default_of("T: type = int64"), Attr::Type(DType::kInt64));
  EXPECT_EQ(default_of("n: int >= -2 = -1"), Attr::Int(-1));
  EXPECT_EQ(default_of("x: float = 1e-4"), Attr::Float(1e-4F));
  EXPECT_EQ(default_of("b: bool = True"), Attr::Bool(true));
  EXPECT_EQ(default_of(R"(s: string = 'a\x3b\n\101\'')"), Attr::String("a;\nA'"));
  EXPECT_EQ(default_of("l: list(int) >= 2 = [1, 2]"), Attr::Ints({1, 2}));
  EXPECT_EQ(default_of("l: list({'a', \"b\"}) = ['b']"), Attr::Strings({"b"}));
  EXPECT_EQ(default_of("s: shape = { dim { size: 2 } dim { size: -1 } }"), Attr::OfShape(Shape{2, -1}));
  EXPECT_EQ(default_of("s: shape = { unknown_rank: true }"), Attr::OfShape(std::nullopt));
  EXPECT_THAT(default_of("t: tensor = { dtype: DT_INT32 int_val: 5 }").tensors.at(0).Expand().ToVector<int32_t>(),
              ElementsAre(5));
}

TEST(OpSpec, ExpandsTypeClasses) {
  const auto count = [](std::string_view spec) { return ParseAttr(spec).allowed.value_or(Attr()).size(); };
  EXPECT_EQ(count("T: quantizedtype"), 5);
  EXPECT_EQ(count("T: realnumbertype"), 12);
  EXPECT_EQ(count("T: numbertype"), 19);
  EXPECT_EQ(count("T: list({numbertype, bool, float})"), 20);
}

TEST(OpSpec, QuotesABadSpec) {
  for (const char* attr : {"", "T", "T: floot", "T: int32", "T: {}", "T: {float", "T: {float} = int32", "n: int = x",
                           "n: int >= 2 = 1", "s: string = 'open", "s: string = '\\", "x: float >= 1", "n: int junk"}) {
    EXPECT_THAT([&] { ParseAttr(attr); }, ThrowsMessage<Error>(HasSubstr(std::string("spec \"") + attr))) << attr;
  }
  for (const char* input : {"x", "x: U", "x: T * T", "x: N", "x: N * Ts", "x: Ref(T"}) {
    const OpSpec spec = {"Op", {input}, {}, {"T: type", "N: int", "Ts: list(type)"}};
    EXPECT_THAT([&] { ParseOpDef(spec); }, ThrowsMessage<Error>(HasSubstr(input))) << input;
  }
}

TEST(OpTable, EveryOpIsFoundAndParses) {
  const std::vector<std::string_view> names = TableOpNames();
  EXPECT_GT(names.size(), 1900);
  EXPECT_TRUE(std::ranges::is_sorted(names));
  for (const std::string_view name : names) ASSERT_EQ(ReadTableOp(name).at(0).def.name, name);
  for (const char* name : {"", "A", "Conv2", "Conv2D ", "zzz"}) EXPECT_THAT(ReadTableOp(name), IsEmpty()) << name;
}

TEST(OpTable, AddingItAgainChangesNothing) {
  const OpRegistry plain;
  OpRegistry doubled;
  for (const std::string_view name : TableOpNames()) {
    for (const TableOp& row : ReadTableOp(name)) doubled.Add(row.def, OpSource::kUser);
    ASSERT_TRUE(doubled.Variants(name) == plain.Variants(name)) << name;
  }
  EXPECT_THAT(doubled.Merges("Conv2D"), IsEmpty());
}

using Addition = std::pair<OpDef, OpSource>;

// Signatures close to Relu's, so that some merge, some do not, and merging is not transitive among them.
Addition RandomAddition(std::string_view name, std::mt19937& random) {
  const auto pick = [&random](std::vector<std::string_view> options) { return options[random() % options.size()]; };
  OpSpec spec = {name, {pick({"x: T", "features: T", "x: float", "x: int32"})}, {pick({"y: T", "z: T", "y: float"})}};
  if (random() % 5 == 0) spec.inputs.emplace_back("more: int32");
  spec.attrs = {pick({"T: type", "T: {float}", "T: {half, float} = half", "T: {double, string}"})};
  for (const std::string_view attr :
       {pick({"", "m: {'a', 'b'} = 'a'", "m: {'c', 'b'} = 'b'", "m: string", "m: int = 1"}),
        pick({"", "n: int >= 2 = 3", "n: int >= 0 = 3", "n: int = 4"})}) {
    if (!attr.empty()) spec.attrs.push_back(attr);
  }
  std::ranges::shuffle(spec.attrs, random);
  spec.stateful = random() % 4 == 0;
  return {ParseOpDef(spec), random() % 3 == 0 ? OpSource::kModel : OpSource::kUser};
}

using Outcome = std::pair<std::vector<OpDef>, std::vector<std::string>>;

Outcome OutcomeOf(const OpRegistry& ops, std::string_view op) {
  Outcome outcome = {ops.Variants(op), {}};
  for (const Finding& finding : ops.Merges(op)) outcome.second.push_back(finding.text);
  return outcome;
}

// The registry is read after every `group` additions, which makes it merge what it has so far.
Outcome Merged(std::string_view op, const std::vector<Addition>& additions, size_t group) {
  OpRegistry ops;
  for (size_t i = 0; i < additions.size(); ++i) {
    ops.Add(additions[i].first, additions[i].second);
    if ((i + 1) % group == 0) ops.Variants(op);
  }
  return OutcomeOf(ops, op);
}

TEST(Merging, IsCommutativeAssociativeAndIdempotent) {
  for (unsigned seed = 0; seed < 400; ++seed) {
    std::mt19937 random(seed);
    const std::string_view op = seed % 2 == 0 ? "Relu" : "Custom";
    std::vector<Addition> additions(2 + random() % 5);
    std::ranges::generate(additions, [&] { return RandomAddition(op, random); });
    const Outcome expected = Merged(op, additions, additions.size());

    ASSERT_TRUE(Merged(op, additions, 1 + random() % 3) == expected) << "grouping, seed " << seed;
    std::ranges::shuffle(additions, random);
    ASSERT_TRUE(Merged(op, additions, additions.size()) == expected) << "order, seed " << seed;
    Addition again = additions[random() % additions.size()];
    std::ranges::reverse(again.first.attrs);
    additions.push_back(again);
    ASSERT_TRUE(Merged(op, additions, additions.size()) == expected) << "repetition, seed " << seed;
  }
}

TEST(Merging, TakesTheWiderOfEverything) {
  OpRegistry ops;
  ops.Add(ParseOpDef({"Op", {"x: int32"}, {}, {"m: {'a'}", "n: int >= 2", "old: bool = true"}, true}), OpSource::kUser);
  ops.Add(ParseOpDef({"Op", {"x: T"}, {}, {"m: {'b'}", "n: int >= 1", "T: {float}"}}), OpSource::kUser);
  ASSERT_EQ(ops.Variants("Op").size(), 1);
  const OpDef& def = ops.Variants("Op")[0];
  EXPECT_EQ(def.inputs[0].type_attr, "T");
  EXPECT_EQ(def.FindAttr("T")->allowed, Attr::Types({kFloat, kInt}));
  EXPECT_EQ(def.FindAttr("m")->allowed, Attr::Strings({"a", "b"}));
  EXPECT_EQ(def.FindAttr("n")->minimum, 1);
  EXPECT_NE(def.FindAttr("old"), nullptr);
  EXPECT_TRUE(def.stateful);
}

TEST(Merging, ChoosesAVariantByTheNode) {
  const OpRegistry ops;
  const AttrMap attrs = {{"element_dtype", Attr::Type(kFloat)}};
  EXPECT_EQ(ops.Find("TensorListStack", attrs, {DType::kVariant, kInt})->inputs.size(), 2);
  EXPECT_EQ(ops.Find("TensorListStack", attrs, {DType::kVariant})->inputs.size(), 1);
  EXPECT_EQ(ops.Find("NoSuchOp", attrs, {}), nullptr);
}

class Checking : public testing::Test {
 protected:
  Node Check(const std::string& op, const std::vector<DType>& inputs, const AttrMap& attrs = {}) {
    Node node{.name = "n", .op = OpNamed(op), .attrs = attrs};
    CheckNode(node, inputs, ops_, notes_);
    return node;
  }
  std::string Refusal(const std::string& op, const std::vector<DType>& inputs, const AttrMap& attrs = {}) {
    try {
      Check(op, inputs, attrs);
    } catch (const Error& error) {
      return error.what();
    }
    return "no error";
  }
  std::string InputMode(DType dtype = kFloat) {
    return Check("CudnnRNN", {dtype, dtype, dtype, dtype}).attrs.String("input_mode");
  }

  static OpDef OldCudnnRnn() {
    OpDef def = With("CudnnRNN", "input_mode: {'linear_input', 'skip_input', 'auto_select'} = 'auto_select'");
    *std::ranges::find(def.attrs, "T", &AttrDef::name) = ParseAttr("T: {float}");
    return def;
  }
  static OpDef NewCudnnRnn() { return ReadTableOp("CudnnRNN").at(0).def; }

  OpRegistry ops_;
  Notes notes_;
};

TEST_F(Checking, EachCudnnRnnGraphGetsItsWritersDefault) {
  for (const bool model_first : {false, true}) {
    for (const bool model_is_old : {false, true}) {
      ops_ = OpRegistry();
      std::vector<Addition> additions = {{model_is_old ? NewCudnnRnn() : OldCudnnRnn(), OpSource::kUser},
                                         {model_is_old ? OldCudnnRnn() : NewCudnnRnn(), OpSource::kModel}};
      if (model_first) std::ranges::reverse(additions);
      for (const auto& [def, source] : additions) ops_.Add(def, source);
      EXPECT_EQ(InputMode(DType::kFloat64), model_is_old ? "auto_select" : "linear_input");
      EXPECT_THAT(ops_.Merges("CudnnRNN"), Contains(Field(&Finding::text, HasSubstr("'input_mode' has different"))));
    }
  }
}

TEST_F(Checking, UserListsGiveADefaultOnlyWhereTheyAgree) {
  ops_.Add(OldCudnnRnn(), OpSource::kUser);
  EXPECT_EQ(InputMode(), "auto_select");
  ops_.Add(NewCudnnRnn(), OpSource::kUser);
  EXPECT_EQ(InputMode(), "linear_input");
}

TEST_F(Checking, OneRegistryNeverAffectsAnother) {
  OpRegistry other;
  other.Add(OldCudnnRnn(), OpSource::kModel);
  other.Add(ParseOpDef({"Private"}), OpSource::kModel);
  ASSERT_EQ(other.Variants("CudnnRNN")[0].FindAttr("input_mode")->default_value, Attr::String("auto_select"));
  EXPECT_EQ(InputMode(), "linear_input");
  EXPECT_THAT(ops_.Variants("Private"), IsEmpty());
}

TEST_F(Checking, PlaceholdersOldDefaultMeansAnyShape) {
  ops_.Add(With("Placeholder", "shape: shape = {}"), OpSource::kModel);
  EXPECT_EQ(Check("Placeholder", {}, {{"dtype", Attr::Type(kFloat)}}).attrs.GetShape("shape"), std::nullopt);
}

TEST_F(Checking, InfersTypesAndLengthsAndFillsDefaults) {
  const Node concat = Check("ConcatV2", {DType::kInvalid, kFloat, kFloat, DType::kInt64});
  EXPECT_EQ(concat.attrs,
            (AttrMap{{"N", Attr::Int(3)}, {"T", Attr::Type(kFloat)}, {"Tidx", Attr::Type(DType::kInt64)}}));
  EXPECT_THAT(Check("IdentityN", {kFloat, kInt}).types, ElementsAre(kFloat, kInt));
  EXPECT_EQ(Check("DynamicStitch", {kInt, kInt, kFloat, kFloat}).attrs.Int("N"), 2);
  EXPECT_THAT(Check("ArgMax", {kFloat, kInt}).types, ElementsAre(DType::kInt64));
  const Node fused = Check("_FusedConv2D", {kFloat, kFloat, kFloat},
                           {{"num_args", Attr::Int(1)}, {"strides", Attr()}, {"padding", Attr::String("SAME")}});
  EXPECT_THAT(fused.attrs.Types("TArgs"), ElementsAre(kFloat));
  EXPECT_THAT(notes_.warnings(), IsEmpty());
}

TEST_F(Checking, StatesWhatIsWrong) {
  EXPECT_THAT(Refusal("Vendor", {}), AllOf(HasSubstr("Vendor"), HasSubstr("feed"), HasSubstr("LoadOptions::plugins")));
  EXPECT_EQ(Refusal("Relu", {kFloat, kFloat}), "the op takes 1 input, but the node has 2");
  EXPECT_EQ(Refusal("Mul", {kFloat, kInt}), "input 1 ('y') has type int32, but attr 'T' asks for float32");
  EXPECT_THAT(Refusal("Relu", {DType::kString}), HasSubstr("attr 'T' is string, but must be one of"));
  EXPECT_THAT(Refusal("MirrorPad", {kFloat, kInt}, {{"mode", Attr::String("WRAP")}}), HasSubstr("'mode' is 'WRAP'"));
  EXPECT_EQ(Refusal("MirrorPad", {kFloat, kInt}), "attr 'mode' is missing, and has no default");
  EXPECT_THAT(Refusal("LeakyRelu", {kFloat}, {{"alpha", Attr::Int(1)}}), HasSubstr("'alpha' must be float"));
  EXPECT_THAT(Refusal("Unpack", {kFloat}, {{"num", Attr::Int(int64_t{1} << 40)}}), HasSubstr("'num' is 1099511627776"));
  const Attr value = Attr::OfTensor(StoredTensor::Of(Tensor::Scalar(1)));
  EXPECT_THAT(Refusal("Const", {}, {{"dtype", Attr::Type(kFloat)}, {"value", value}}), HasSubstr("has type int32"));
}

TEST_F(Checking, WarnsOnceOfAnUnknownAttr) {
  for (int node = 0; node < 3; ++node) {
    EXPECT_EQ(Check("Relu", {kFloat}, {{"hint", Attr::Int(node)}, {"_class", Attr::Strings({"gone"})}}).attrs.size(),
              1);
  }
  EXPECT_THAT(notes_.warnings(),
              ElementsAre(AllOf(Field(&Finding::text, HasSubstr("'hint'")), Field(&Finding::nodes, 3))));
  notes_ = Notes(true);
  EXPECT_THAT(Refusal("Relu", {kFloat}, {{"hint", Attr::Int(0)}}), HasSubstr("strict"));
}

TEST_F(Checking, AnAttrThatOnlyAnOpListKnowsIsSilentOnlyAtItsDefault) {
  ops_.Add(With("Relu", "slope: float = 0"), OpSource::kModel);
  Check("Relu", {kFloat});
  Check("Relu", {kFloat}, {{"slope", Attr::Float(0)}});
  EXPECT_THAT(notes_.warnings(), IsEmpty());
  EXPECT_FALSE(Check("Relu", {kFloat}, {{"slope", Attr::Float(0.5F)}}).attrs.Has("slope"));
  EXPECT_THAT(notes_.warnings(), ElementsAre(Field(&Finding::text, HasSubstr("'slope'"))));
}

TEST_F(Checking, AnOpListCannotWidenWhatKernelsSee) {
  ops_.Add(With("MirrorPad", "mode: {'WRAP'} = 'WRAP'"), OpSource::kModel);
  EXPECT_THAT(Refusal("MirrorPad", {kFloat, kInt}, {{"mode", Attr::String("WRAP")}}), HasSubstr("'mode' is 'WRAP'"));
  EXPECT_THAT(Refusal("MirrorPad", {kFloat, kInt}), HasSubstr("'mode' is 'WRAP'"));

  ops_.Add(With("AddN", "N: int >= 0"), OpSource::kModel);
  EXPECT_THAT(Refusal("AddN", {}, {{"T", Attr::Type(kFloat)}}), HasSubstr("at least 1"));

  ops_.Add(ParseOpDef({"Mul", {"x: T"}, {"z: T"}, {"T: type"}}), OpSource::kModel);
  EXPECT_THAT(Refusal("Mul", {kFloat}), HasSubstr("only an op list"));

  ops_.Add(ParseOpDef({"Rank", {"x: T"}, {"y: out"}, {"T: type", "out: {int32, int64} = int64"}}), OpSource::kModel);
  EXPECT_THAT(Check("Rank", {kFloat}, {{"out", Attr::Type(kInt)}}).types, ElementsAre(kInt));
  EXPECT_THAT(Refusal("Rank", {kFloat}, {{"out", Attr::Type(DType::kInt64)}}), HasSubstr("'out' is int64"));
  EXPECT_THAT(Refusal("Rank", {kFloat}), HasSubstr("'out' is int64"));
}

TEST_F(Checking, AnOpDefWithAKernelKeepsItsAttrs) {
  ops_.AddWithKernel(With("Relu", "slope: float = 0"));
  ops_.Add(ParseOpDef({"Custom", {"x: float"}, {"y: float"}, {"k: int = 2"}}), OpSource::kUser);
  EXPECT_EQ(Check("Relu", {kFloat}, {{"slope", Attr::Float(0.5F)}}).attrs.Float("slope"), 0.5F);
  EXPECT_EQ(Check("Custom", {kFloat}).attrs.Int("k"), 2);
  EXPECT_THAT(notes_.warnings(), IsEmpty());
}

TEST_F(Checking, AddedNodesTakeTheBuiltInDefaults) {
  ops_.Add(With("MatMul", "transpose_a: bool = true"), OpSource::kModel);
  EXPECT_TRUE(Check("MatMul", {kFloat, kFloat}).attrs.Bool("transpose_a"));
  Node own = {.name = "y", .op = OpNamed("MatMul"), .inputs = {{}, {}}};
  CheckOwnNode(own, {kFloat, kFloat}, ops_);
  EXPECT_FALSE(own.attrs.Bool("transpose_a"));
}

TEST(Releases, AreJudgedByOpsAttrsAndSignatures) {
  GraphDef graph;
  graph.nodes = {{"a", "Relu"}, {"b", "Vendor"}};
  EXPECT_THAT(JudgeReleases(graph), AllOf(Field(&ReleaseRange::oldest, ""), Field(&ReleaseRange::newest, "")));

  graph.functions["f"].nodes = {{"c", "TensorArrayV3", {"n"}, {{"identical_element_shapes", Attr::Bool(true)}}}};
  EXPECT_EQ(JudgeReleases(graph).oldest, "1.4");
  EXPECT_THAT(JudgeReleases(graph).evidence, ElementsAre(HasSubstr("'identical_element_shapes'")));

  graph.nodes.push_back({"d", "TensorListStack", {"list", "^a"}, {{"element_dtype", Attr::Type(kFloat)}}});
  EXPECT_THAT(JudgeReleases(graph), AllOf(Field(&ReleaseRange::oldest, "1.6"), Field(&ReleaseRange::newest, "1.13")));

  graph.nodes.push_back({"e", "BatchMatMulV3"});
  EXPECT_THAT(JudgeReleases(graph), AllOf(Field(&ReleaseRange::oldest, "1.15"), Field(&ReleaseRange::newest, "")));
}

TEST(Releases, AMissingAttrCountsOnlyWhereDefaultsAreSpeltOut) {
  GraphDef graph;
  graph.nodes = {{"conv", "Conv2D", {}, {{"padding", Attr::String("SAME")}}}};
  EXPECT_EQ(JudgeReleases(graph).newest, "");
  graph.nodes[0].attrs.Set("data_format", Attr::String("NHWC"));
  EXPECT_EQ(JudgeReleases(graph).newest, "1.4");
  graph.nodes.push_back({"product", "BatchMatMulV2"});
  EXPECT_THAT(JudgeReleases(graph), AllOf(Field(&ReleaseRange::oldest, "1.11"), Field(&ReleaseRange::newest, "")));
}

TEST(Releases, DifferencesAreReportedOnlyWhereTheyMatter) {
  GraphDef graph;
  graph.nodes = {{"a", "ResizeNearestNeighbor", {}, {{"align_corners", Attr::Bool(false)}}},
                 {"b", "ResizeNearestNeighbor", {}, {{"align_corners", Attr::Bool(true)}}},
                 {"c", "DepthwiseConv2dNative", {}, {{"dilations", Attr::Ints({1, 1, 1, 1})}}},
                 {"d", "DepthwiseConv2dNative", {}, {{"dilations", Attr::Ints({1, 2, 2, 1})}}}};
  EXPECT_THAT(ReleaseDifferences(graph),
              ElementsAre(Field(&Finding::first_node, "b"), Field(&Finding::first_node, "d")));
}

}  // namespace
}  // namespace tfmini
