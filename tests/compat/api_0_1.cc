// A C++17 program of release 0.1 that uses all of tfmini/tfmini.h.
#include <gmock/gmock.h>
#include <tfmini/tfmini.h>
#include <unistd.h>

namespace {

using namespace tfmini;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using Names = std::vector<std::string>;

const std::filesystem::path kModels = TFMINI_SOURCE_DIR "/tests/data/models";

Tensor Row() { return Tensor::From<float>({1, 3}, {1, 10, 100}); }
auto IsAffine() { return ElementsAre(531.5F, 641.5F); }
std::vector<float> Affine(const Model& model) { return Session(model).Run({{"x", Row()}}, {"y"})[0].ToVector<float>(); }

template <class Action>
std::optional<ErrorCode> CodeOf(const Action& action) try {
  action();
  return std::nullopt;
} catch (const Error& error) {
  return error.code();
}

class Files : public testing::Test {
 protected:
  void TearDown() override { std::filesystem::remove(path_); }
  const std::filesystem::path path_ = testing::TempDir() + "tfmini_compat_" + std::to_string(getpid());
};

TEST(Types, KeepTheirNumbersAndNames) {
  const DType types[] = {DType::kInvalid,  DType::kFloat32, DType::kFloat64, DType::kInt32,      DType::kUInt8,
                         DType::kInt16,    DType::kInt8,    DType::kString,  DType::kComplex64,  DType::kInt64,
                         DType::kBool,     DType::kQInt8,   DType::kQUInt8,  DType::kQInt32,     DType::kBFloat16,
                         DType::kQInt16,   DType::kQUInt16, DType::kUInt16,  DType::kComplex128, DType::kFloat16,
                         DType::kResource, DType::kVariant, DType::kUInt32,  DType::kUInt64};
  for (int i = 0; i < 24; ++i) EXPECT_EQ(static_cast<int>(types[i]), i);
  static_assert(kDTypeOf<std::complex<float>> == DType::kComplex64 && StorageType(DType::kQInt8) == DType::kInt8);
  EXPECT_EQ(DTypeName(DType::kFloat32), "float32");
  EXPECT_EQ(DTypeSize(DType::kInt16), 2U);
  EXPECT_EQ(Tensor::Scalar(1.0F).As(DType::kFloat16).data<Float16>()->bits, 0x3c00);
  EXPECT_EQ(Tensor::Scalar(1.0F).As(DType::kBFloat16).data<BFloat16>()->bits, 0x3f80);
  EXPECT_THAT(Version(), HasSubstr("."));
}

TEST(Errors, AreRuntimeErrorsWithACode) {
  for (const ErrorCode code :
       {ErrorCode::kInvalidArgument, ErrorCode::kInvalidModel, ErrorCode::kNotFound, ErrorCode::kUnsupported,
        ErrorCode::kResourceExhausted, ErrorCode::kIo, ErrorCode::kInternal, ErrorCode::kCancelled}) {
    EXPECT_EQ(CodeOf([&] { throw Error(code, "text"); }), code);
  }
  EXPECT_THROW(Model::Load(kModels / "absent"), std::runtime_error);
}

TEST(Shapes, AreListsOfDimensions) {
  Shape shape = std::vector<int64_t>{2, 3};
  shape.push_back(1);
  shape[2] = 4;
  EXPECT_TRUE(shape == Shape({2, 3, 4}) && shape == Shape(shape.begin(), shape.end()) && shape != Shape());
  EXPECT_EQ(shape.rank(), 3);
  EXPECT_EQ(shape.num_elements(), 24);
  EXPECT_EQ(PartialShape(Shape{-1, 3})->ToString(), "[?,3]");
}

TEST(Tensors, OwnOrBorrow) {
  Tensor zeros(DType::kInt32, {2, 3});
  EXPECT_TRUE(zeros.has_value() && zeros.dtype() == DType::kInt32 && zeros.shape() == Shape({2, 3}));
  EXPECT_TRUE(zeros.rank() == 2 && zeros.dim(1) == 3 && zeros.size() == 6 && zeros.byte_size() == 24);
  const Tensor copy = zeros.Clone();
  zeros.Reshaped({6}).data<int32_t>()[5] = 7;
  EXPECT_THAT(zeros.ToVector<int32_t>(), ElementsAre(0, 0, 0, 0, 0, 7));
  EXPECT_EQ(copy.data<int32_t>()[5], 0);
  zeros.Reset();
  EXPECT_FALSE(zeros.has_value() || Tensor().has_value());

  float values[] = {1, 2};
  const float* read_only = values;
  EXPECT_EQ(Tensor::Borrow(DType::kFloat32, {2}, values).raw_data(), values);
  EXPECT_EQ(Tensor::Borrow({2}, read_only).raw_data(), values);
  EXPECT_THAT(Tensor::Scalar("text").ToVector<std::string>(), ElementsAre("text"));
  EXPECT_THAT(PinnedTensor(DType::kFloat32, {2}).ToHost().ToVector<float>(), ElementsAre(0, 0));
  EXPECT_TRUE(!copy.on_device() && copy.device() == -1);
}

TEST(Devices, AreListedOrExplained) {
  const DeviceReport report = ListDevices();
  EXPECT_NE(report.gpus.empty(), report.problem.empty());
  EXPECT_TRUE(CodeOf([] { Row().ToDevice(99); }).has_value());
  EXPECT_TRUE(CodeOf([] { Tensor::BorrowDevice(DType::kFloat32, {1}, Row().raw_data(), 99); }).has_value());
  for (const GpuInfo& gpu : report.gpus) {
    EXPECT_FALSE(report.driver.empty() || report.cuda.empty() || report.cudnn.empty() || report.cublas.empty());
    EXPECT_TRUE(!gpu.name.empty() && !gpu.architecture.empty() && gpu.free_bytes <= gpu.total_bytes);
    SessionOptions options;
    options.device = "gpu:" + std::to_string(gpu.ordinal);
    options.results_on_device = true;
    Session session(Model::Load(kModels / "frozen.pb"), options);
    Tensor x = Row().ToDevice(gpu.ordinal);
    const Tensor y =
        session.Run({{"x", Tensor::BorrowDevice(x.dtype(), x.shape(), x.raw_data(), x.device())}}, {"y"})[0];
    EXPECT_TRUE(y.on_device());
    EXPECT_THAT(y.ToHost().ToVector<float>(), IsAffine());
  }
}

TEST(Models, TakeEveryOption) {
  Cancellation cancellation;
  LoadOptions options;
  options.op_lists = {kModels / "ops.pb"};
  options.strict = false;
  options.tags = {"serve"};
  options.signature = "serving_default";
  options.restore = true;
  options.plugins = {TFMINI_BINARY_DIR "/libadd_one.so"};
  options.allow_read = {kModels};
  options.timeout_seconds = 600;
  options.cancellation = &cancellation;
  Limits& limits = options.limits;
  limits.file_bytes = limits.unpacked_bytes = limits.tensor_bytes = limits.memory_bytes = 1 << 30;
  limits.nodes = limits.nesting = limits.call_depth = 1000;
  Session session(Model::Load(kModels / "saved_v1", options));
  EXPECT_THAT(session.Run({{"features", Row()}}, {"scores"})[0].ToVector<float>(), IsAffine());

  for (const NamedLimit& limit : kNamedLimits) {
    if (limit.name == std::string("nodes")) limits.*limit.value = 1;
  }
  EXPECT_EQ(CodeOf([&] { Model::Load(kModels / "saved_v1", options); }), ErrorCode::kResourceExhausted);

  LoadOptions other;
  other.checkpoint = kModels / "doubled/model.ckpt";
  EXPECT_THAT(Affine(Model::Load(kModels / "v2/model.ckpt-7.meta", other)), ElementsAre(1063, 1283));
}

TEST(Models, DescribeThemselves) {
  const std::string bytes = ReadBytes(kModels / "frozen.pb");
  const Model model = Model::FromBytes(bytes.data(), bytes.size());
  const TensorInfo input = model.inputs().at(0);
  EXPECT_TRUE(input.name == "x:0" && input.tensor == "x:0" && input.dtype == DType::kFloat32 && !input.has_default);
  EXPECT_EQ(input.shape, Shape({-1, 3}));
  EXPECT_EQ(model.outputs().at(0).tensor, model.Describe("y").tensor);

  const ModelReport report = model.Inspect();
  EXPECT_TRUE(report.format == "GraphDef" && report.producer >= 0 && report.nodes > 0 && report.functions == 0);
  EXPECT_EQ(report.release_evidence.empty(), report.oldest_release.empty() && report.newest_release.empty());
  EXPECT_TRUE(report.inputs.size() == 1 && report.outputs.size() == 1 && report.op_counts.at("MatMul") == 1);
  EXPECT_TRUE(report.merges.empty() && report.warnings.empty() && report.adaptations.size() < 10);

  const Signature signature = Model::Load(kModels / "saved_v1").Inspect().signatures.at(0);
  EXPECT_FALSE(signature.key.empty() || signature.inputs.empty() || signature.outputs.empty());
  const Finding missing = Model::Load(TFMINI_SOURCE_DIR "/examples/add_one/graph.pbtxt").Inspect().missing_ops.at(0);
  EXPECT_TRUE(missing.op == "AddOne" && missing.first_node == "y" && missing.nodes == 1 && !missing.text.empty());
}

TEST_F(Files, AModelFreezes) {
  Model::Load(kModels / "v2/model.ckpt-7.meta").Freeze(path_, {"x"}, {"y"});
  EXPECT_THAT(Affine(Model::Load(path_)), IsAffine());
}

TEST(Sessions, TakeEveryOption) {
  Cancellation cancellation;
  SessionOptions options;
  options.device = "cpu";
  options.threads = 1;
  options.disable = Optimizations();
  options.stream = nullptr;
  options.deterministic = true;
  options.timeout_seconds = 600;
  options.cancellation = &cancellation;
  EXPECT_THAT(options.disable, Contains("fold"));
  for (const Precision precision : {Precision::kFp32, Precision::kTf32, Precision::kFp16}) {
    options.precision = precision;
    Session session(Model::Load(kModels / "frozen.pb"), options);
    const NamedTensors feeds = {{"x", Row()}};
    cancellation.Cancel();
    EXPECT_TRUE(cancellation.cancelled());
    EXPECT_EQ(CodeOf([&] { session.Run(feeds, {"y"}); }), ErrorCode::kCancelled);
    cancellation.Reset();
    Session moved = std::move(session);
    EXPECT_THAT(moved.Run(feeds, {"y:0"})[0].ToVector<float>(), IsAffine());
  }
}

TEST(Sessions, RunTargetsAndGiveMessages) {
  const std::string text = R"(
      node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_STRING } } }
      node { name: "say" op: "PrintV2" input: "x" attr { key: "novel" value { i: 1 } } })";
  Session session(Model::FromBytes(text.data(), text.size(), LoadOptions()));
  EXPECT_TRUE(session.Run({{"x", Tensor::Scalar("hello")}}, {}, {"say"}).empty());
  const std::vector<Message> messages = session.TakeMessages();
  ASSERT_EQ(messages.size(), 2U);
  EXPECT_TRUE(messages[0].kind == Message::Kind::kWarning && messages[1].kind == Message::Kind::kPrint);
  EXPECT_THAT(messages[1].text, HasSubstr("hello"));
  EXPECT_FALSE(session.Prepare({"x"}, {}, {"say"}).ChangesState());
  EXPECT_TRUE(Session(Model::Load(kModels / "v2/model.ckpt-7.meta")).Prepare({}, {}, {"w/Assign"}).ChangesState());
}

TEST(Calls, RunExplainAndProfile) {
  SessionOptions options;
  options.device = "cpu";
  Call call = Session(Model::Load(kModels / "frozen.pb"), options).Prepare({"x"}, {"y"});
  EXPECT_THAT(call.Run({Row()})[0].ToVector<float>(), IsAffine());
  float own[2] = {};
  std::vector<Tensor> results = {Tensor::Borrow({1, 2}, own)};
  call.Run({Row()}, results);
  EXPECT_THAT(own, IsAffine());

  const std::vector<StepInfo> steps = call.Explain();
  const StepInfo& first = steps.at(0);
  EXPECT_FALSE(first.op.empty() || first.nodes.empty() || first.backend.empty() || first.kernel.empty());
  EXPECT_TRUE(first.loop_depth == 0 && first.reads.empty() && first.declined.size() < 10);
  EXPECT_TRUE(first.feeds == Names{"x"} && steps.back().fetches == Names{"y"});
  const StepEvent event = call.Profile({Row()}).at(0);
  EXPECT_TRUE(event.step == 0 && event.start_us >= 0 && event.duration_us >= 0 && event.device_us == 0);
}

TEST_F(Files, ArraysGoBothWays) {
  WriteNpy(path_, Row());
  EXPECT_EQ(DetectDataFormat(ReadBytes(path_, Limits())), DataFormat::kNpy);
  EXPECT_EQ(ReadNpy(path_).ToVector<float>(), DecodeNpy(ReadBytes(path_), Limits()).ToVector<float>());
  WriteNpz(path_, {{"x", Row()}});
  EXPECT_EQ(DetectDataFormat(ReadBytes(path_)), DataFormat::kNpz);
  EXPECT_EQ(ReadNpz(path_, Limits()).at(0).first, "x");
  EXPECT_THAT(DecodeNpz(ReadBytes(path_)).at(0).second.ToVector<float>(), ElementsAre(1, 10, 100));
  WriteBytes(path_, "text");
  EXPECT_EQ(DetectDataFormat(ReadBytes(path_)), DataFormat::kUnknown);
  EXPECT_EQ(DetectDataFormat("\xff\xd8\xff"), DataFormat::kJpeg);
}

#ifdef TFMINI_HAS_CODECS
TEST_F(Files, PicturesGoBothWays) {
  WritePng(path_, ResizePicture(Tensor::From<uint8_t>({1, 1, 3}, {1, 2, 3}), 1, 2));
  EXPECT_EQ(DetectDataFormat(ReadBytes(path_)), DataFormat::kPng);
  EXPECT_THAT(ReadPicture(path_).ToVector<uint8_t>(), ElementsAre(1, 2, 3, 1, 2, 3));
  EXPECT_EQ(DecodePicture(ReadBytes(path_), 4, Limits()).shape(), Shape({1, 2, 4}));
}
#endif

}  // namespace
