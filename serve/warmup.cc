#include "serve/warmup.h"

#include <algorithm>
#include <cstring>

#include "serve/inference.h"
#include "tfmini/io.h"

namespace tfmini::serve {
namespace {

void RunRecord(Servable& model, const pb::PredictionLog& log, Shared& shared) {
  const Caller caller = {.deadline = Clock::now() + std::chrono::minutes(10)};
  Charge charge(shared.memory);
  const RequestScope scope = {caller, charge};
  switch (log.log_type_case()) {
    case pb::PredictionLog::kPredictLog:
      return void(Predict(model, log.predict_log().request(), true, scope));
    case pb::PredictionLog::kClassifyLog:
      return void(Classify(model, log.classify_log().request(), scope));
    case pb::PredictionLog::kRegressLog:
      return void(Regress(model, log.regress_log().request(), scope));
    case pb::PredictionLog::kMultiInferenceLog:
      return void(Infer(model, log.multi_inference_log().request(), scope));
    default:
      Fail(Status::UNIMPLEMENTED, "it is of a kind that is not supported");
  }
}

// A TFRecord is a length of 8 bytes, a checksum of 4, the data and another checksum.
void RunRecords(Servable& model, std::string_view file, Shared& shared) {
  constexpr size_t kHeader = 12;
  constexpr size_t kFrame = 16;
  for (int number = 1; !file.empty(); ++number) {
    try {
      uint64_t length = 0;
      std::memcpy(&length, file.data(), std::min(sizeof length, file.size()));
      pb::PredictionLog log;
      if (file.size() < kFrame || length > std::min<size_t>(file.size() - kFrame, INT32_MAX) ||
          !log.ParseFromArray(&file[kHeader], static_cast<int>(length))) {
        Fail(Status::DATA_LOSS, "it is cut off, compressed or damaged");
      }
      file.remove_prefix(kFrame + length);
      for (int i = 0; i < std::max(shared.options.warmup_iterations, 1); ++i) RunRecord(model, log, shared);
    } catch (const std::exception&) {
      const Status status = CaughtStatus();
      Fail(status.error_code(), "request {} of tf_serving_warmup_requests: {}", number, status.error_message());
    }
  }
}

// Zeros need not suit the model, so a failure means nothing.
void TryZeros(Servable& model, const Signature& signature) try {
  NamedTensors inputs;
  for (const TensorInfo& input : signature.inputs) {
    if (input.has_default) continue;
    if (!input.shape) return;
    Shape shape = *input.shape;
    std::ranges::replace_if(
        shape, [](int64_t size) { return size < 0; }, 1);
    if (shape.num_elements() > 1 << 26) return;
    inputs.emplace_back(input.name, Tensor(input.dtype, shape));
  }
  model.Run(signature, inputs, {}, {.deadline = Clock::now() + std::chrono::seconds(10)});
} catch (const std::exception&) {
}

}  // namespace

void WarmUp(Servable& model, const std::filesystem::path& folder, Shared& shared) {
  const std::filesystem::path requests = folder / "assets.extra/tf_serving_warmup_requests";
  if (std::error_code ignored; exists(requests, ignored)) return RunRecords(model, ReadBytes(requests), shared);
  if (model.has_state()) return;
  for (const Signature& signature : model.signatures()) TryZeros(model, signature);
}

}  // namespace tfmini::serve
