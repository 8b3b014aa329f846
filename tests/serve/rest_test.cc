// Requests and responses, as JSON and as messages.
#include "serve/tensors.h"
#include "tests/serve/serve_testing.h"

namespace tfmini::test {
namespace {

using Rest = ServeTest;

TEST_F(Rest, AnswersEachFormOfRequest) {
  Update("", kExamplesModel);
  EXPECT_EQ(Ask("m:predict", R"({"instances": [[1], [2.0]]})"), R"(200 {"predictions":[[3.5],[4.0]]})");
  EXPECT_EQ(Ask("m/versions/1:predict", R"({"instances": [{"x": [1]}]})"), R"(200 {"predictions":[[3.5]]})");
  EXPECT_EQ(Ask("m:predict", "\xef\xbb\xbf{\"inputs\": {\"x\": [[NaN], [-Infinity]]}}\r\n"),
            R"(200 {"outputs":[[NaN],[-Infinity]]})");
  EXPECT_EQ(Ask("m:predict", R"({"instances": [1, 2]})"), R"(200 {"predictions":[3.5,4.0]})");
  EXPECT_EQ(
      Ask("m:regress", R"({"signature_name": "regress", "context": {"tag": {"b64": "/wA="}}, "examples": [{"x": 1}]})"),
      R"(200 {"results":[5.5]})");
  EXPECT_EQ(Ask("m:classify", R"({"examples": [{"x": [2.0]}], "signature_name": "classify"})"),
            R"(200 {"results":[[["low",-4.0],["high",4.0]]]})");
  EXPECT_THAT(Ask("m/metadata"), testing::HasSubstr(R"("method_name": "tensorflow/serving/regress")"));
}

TEST_F(Rest, NamesWhatIsWrong) {
  options_.max_pending_bytes = 1 << 20;
  Update("", kExamplesModel);
  EXPECT_THAT(Ask("other:predict", "{}"), Refuses(404, "no model 'other'"));
  EXPECT_THAT(Ask("m/versions/2:predict", "{}"), Refuses(404, "no version 2"));
  EXPECT_THAT(Ask("m/labels/new"), Refuses(400, "no label 'new'"));
  EXPECT_THAT(Ask("m:predict"), Refuses(400, "POST"));
  EXPECT_THAT(Ask("m:predict", R"({"inputs": 1, "instances": [1]})"), Refuses(400, "either"));
  EXPECT_THAT(Ask("m:predict", R"({"inputs": 1, "signature_name": "\u001b\""})"),
              Refuses(400, R"(no signature '\\x1b\"')"));
  EXPECT_THAT(Ask("m:predict", R"({"instances": [{"x": [1]}, {"z": [1]}]})"), Refuses(400, "same names"));
  EXPECT_THAT(Ask("m:regress", R"({"examples": [{"x": 1}]})"), Refuses(400, "does not suit"));
  EXPECT_THAT(Predict("[1,"), Refuses(400, "no JSON, at byte 14"));
  EXPECT_THAT(Predict("[[1], [2, 3]]"), Refuses(400, "differ in length"));
  EXPECT_THAT(Predict(R"([["1"]])"), Refuses(400, "a string is given for a number"));
  EXPECT_THAT(Predict(R"({"z": 1})"), Refuses(400, "no input 'z'; it has [x]"));
  EXPECT_THAT(Predict("{}"), Refuses(400, "lacks the input 'x'"));
  EXPECT_THAT(Predict(std::string(100000, '[')), Refuses(400, "nested"));
  EXPECT_THAT(Predict(fmt::format("[{}]", fmt::join(std::vector(100000, 0), ","))),
              Refuses(429, "--max_pending_bytes"));
  EXPECT_THAT(Predict("[[1]]"), testing::StartsWith("200"));
}

TEST_F(Rest, KeepsEachTypesValues) {
  const std::pair<DType, std::string> samples[] = {{DType::kFloat32, "[0.1,1e-45,3.4028235e+38,-0.0]"},
                                                   {DType::kFloat64, "[0.1,5e-324,0.30000000000000004]"},
                                                   {DType::kFloat16, "[0.5,Infinity]"},
                                                   {DType::kInt64, "[9007199254740993,-9223372036854775808]"},
                                                   {DType::kUInt64, "18446744073709551615"},
                                                   {DType::kUInt8, "[[],[]]"},
                                                   {DType::kBool, "[true,false]"},
                                                   {DType::kString, R"(["\"é\u0000",{"b64":"/w=="}])"}};
  for (const auto& [dtype, json] : samples) {
    Serve(OneOp("Identity", dtype));
    EXPECT_EQ(Predict(json), "200 {\"outputs\":" + json + "}");
  }
  Serve(OneOp("Identity", DType::kUInt8));
  EXPECT_THAT(Predict("300"), Refuses(400, "300"));
  EXPECT_THAT(Predict("1.5"), Refuses(400, "1.5 is given for an integer"));
}

TEST_F(Rest, CountsOnlyConfiguredModels) {
  options_.metrics_path = "/metrics";
  Update("", kExamplesModel);
  Predict("[[1]]");
  Ask("stranger");
  EXPECT_THAT(
      Ask("/metrics"),
      testing::AllOf(
          testing::HasSubstr(":request_count{model_name=\"m\",status=\"OK\"} 1\n"),
          testing::HasSubstr(":request_latency_count{model_name=\"m\",API=\"predict\",entrypoint=\"REST\"} 1\n"),
          testing::HasSubstr("tfmini_queue_length{model_name=\"m\"} 0"), testing::Not(testing::HasSubstr("stranger"))));
}

TEST(TensorMessages, RepeatTheirLastElementAndAreBounded) {
  serve::RequestMemory memory(1 << 20);
  serve::Charge charge(memory);
  const auto read = [&](const std::string& text) {
    return serve::FromProto(FromText<wire::TensorProto>(text), charge).Clone();
  };
  const std::string three = "tensor_shape { dim { size: 3 } } ";
  EXPECT_THAT(read(three + "dtype: DT_INT8 int_val: [1, -2]").ToVector<int8_t>(), testing::ElementsAre(1, -2, -2));
  EXPECT_EQ(read(three + "dtype: DT_COMPLEX64 scomplex_val: [1, 2]").data<std::complex<float>>()[2],
            std::complex<float>(1, 2));
  EXPECT_THROW(read(three + "dtype: DT_INT8 int_val: [1, 2, 3, 4]"), serve::Refusal);
  EXPECT_THROW(read(three + "dtype: DT_FLOAT tensor_content: 'abcd'"), serve::Refusal);
  EXPECT_THROW(read("tensor_shape { dim { size: 1000000000 } } dtype: DT_FLOAT float_val: 1"), serve::Refusal);
  wire::TensorProto written;
  serve::ToProto(read(three + "dtype: DT_STRING string_val: ['a', 'b']"), true, written);
  EXPECT_THAT(written.string_val(), testing::ElementsAre("a", "b", "b"));
}

}  // namespace
}  // namespace tfmini::test
