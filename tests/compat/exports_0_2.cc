// What release 0.2 added for signatures, reports and inputs.
#include <gmock/gmock.h>
#include <tfmini/tfmini.h>

namespace {

using namespace tfmini;
using testing::ElementsAre;

TEST(Signatures, TakeExamples) {
  const Model model = Model::Load(TFMINI_SOURCE_DIR "/tests/data/exports/nested");
  EXPECT_EQ(model.signatures().at(0).method, "tensorflow/serving/predict");
  EXPECT_EQ(model.example_features().at(1).name, "x");
  EXPECT_GT(model.tensors().size(), 3U);
  const Tensor example = Tensor::Scalar(EncodeExample({{"x", Tensor::From<float>({3}, {1, 10, 100})}}));
  const NamedTensors outputs = Session(model).RunSignature("parse", {{"examples", example.Reshaped({1})}});
  EXPECT_THAT(outputs.at(0).second.ToVector<float>(), ElementsAre(531.5, 641.5));
  const ModelReport report = model.Inspect();
  EXPECT_TRUE(report.runs) << report.problem;
  EXPECT_FALSE(report.other_missing_ops.empty());
}

TEST(Inputs, HaveFurtherForms) {
  EXPECT_THAT(DecodeLines("a\nb").ToVector<std::string>(), ElementsAre("a", "b"));
  EXPECT_THAT(ArrangePicture(Tensor::From<uint8_t>({1, 2, 1}, {1, 2}), 2, 2).ToVector<uint8_t>(),
              ElementsAre(2, 255, 1, 255));
  EXPECT_EQ(DetectDataFormat("GIF89a"), DataFormat::kGif);
  EXPECT_EQ(DetectDataFormat("BM"), DataFormat::kBmp);
  EXPECT_THAT(Tensor::Scalar(1.3F).As(DType::kFloat8E5M2).As(DType::kFloat32).ToVector<float>(), ElementsAre(1.25));
  EXPECT_THAT(Tensor::Scalar(1.4F).As(DType::kFloat8E4M3).As(DType::kFloat32).ToVector<float>(), ElementsAre(1.375));
  EXPECT_EQ(Error(ErrorCode::kOutOfRange, "").code(), ErrorCode::kOutOfRange);
}

}  // namespace
