// The target for tfmini-serve's decoders. The label is a call of the REST API, or one of gRPC in capitals.
#include <google/protobuf/text_format.h>

#include "serve/config.h"
#include "serve/rest.h"
#include "tests/fuzz/targets.h"

namespace tfmini::fuzz {
namespace {

namespace wire = serve::pb;

template <class Message>
std::string Serialized(const std::string& text) {
  Message message;
  google::protobuf::TextFormat::ParseFromString(text, &message);
  return message.SerializeAsString();
}

Seeds RequestSeeds() {
  const std::string example =
      R"(input { example_list { examples: '\n\x0f\n\r\n\x01x\x12\x08\x12\x06\n\x04\0\0\x80?' } })";
  const std::string predict_json = "predict\n";
  const std::string predict = "PREDICT\n";
  return {predict_json + R"({"instances": [[1.5e3], [NaN], [-Infinity]]})",
          predict_json + R"({"instances": [{"x": [1]}, {"x": [2]}]})",
          predict_json + R"({"signature_name": "classify", "inputs": [{"b64": "Cg8KDQoBeBIIEgYKBAAAgD8="}]})",
          Labelled{"regress", R"({"signature_name": "regress", "context": {"tag": "\u00e9"}, "examples": [{"x": 1}]})"}
              .Joined(),
          Labelled{"classify", R"({"signature_name": "classify", "examples": [{"x": [2.5], "n": [1, 2]}]})"}.Joined(),
          predict + Serialized<wire::PredictRequest>("inputs { key: 'x' value { dtype: DT_FLOAT tensor_shape { dim { "
                                                     "size: 2 } dim { size: 1 } } float_val: 1 } } output_filter: 'y'"),
          predict +
              Serialized<wire::PredictRequest>("inputs { key: 'x' value { dtype: DT_FLOAT tensor_content: 'abcd' } }"),
          "MULTI\n" + Serialized<wire::MultiInferenceRequest>(example + R"(
          tasks { model_spec { signature_name: 'classify' } method_name: 'tensorflow/serving/classify' }
          tasks { model_spec { signature_name: 'regress' } method_name: 'tensorflow/serving/regress' })")};
}

struct Service {
  Service() { models.Update(serve::ReadModelConfig(shared.options)); }

  serve::Shared shared{{.model = TFMINI_SOURCE_DIR "/tests/data/models/examples",
                        .max_pending_bytes = 4 << 20,
                        .load = {.limits = kLimits},
                        .session = {.device = "cpu", .threads = 1}}};
  serve::Models models{shared};
};

template <class Message>
Message Parsed(const std::string& bytes) {
  const google::protobuf::LogSilencer silence;
  Message message;
  if (!message.ParseFromString(bytes)) serve::Fail("it does not parse");
  return message;
}

void AnswerRequest(std::string_view input) try {
  static Service service;
  const Labelled request = Labelled::Of(input);
  std::string body(request.bytes);
  serve::Charge charge(service.shared.memory);
  const serve::Caller caller;
  wire::ModelSpec spec;
  spec.set_name("examples");
  serve::Servable& model = *service.models.Find(spec);
  if (request.label == "PREDICT")
    return void(Predict(model, Parsed<wire::PredictRequest>(body), false, {caller, charge}));
  if (request.label == "MULTI") return void(Infer(model, Parsed<wire::MultiInferenceRequest>(body), {caller, charge}));
  const serve::RestResponse response = AnswerRest(service.shared, service.models, "POST",
                                                  "/v1/models/examples:" + request.label, body, {caller, charge});
  if (response.code != 200)
    throw Error(response.code == 500 ? ErrorCode::kInternal : ErrorCode::kInvalidArgument, response.body);
} catch (const serve::Refusal& refusal) {
  throw Error(refusal.code == serve::Status::INTERNAL ? ErrorCode::kInternal : ErrorCode::kInvalidArgument,
              refusal.what());
}

}  // namespace

const Target kRequests = {"requests", Target::Form::kLabelled, RequestSeeds, AnswerRequest};

}  // namespace tfmini::fuzz
