// The calls of PredictionService, on one version. All of them throw.
#pragma once

#include "serve/servable.h"

namespace tfmini::serve {

struct RequestScope {
  const Caller& caller;
  Charge& charge;
};

pb::PredictResponse Predict(Servable& model, const pb::PredictRequest& request, bool as_content,
                            const RequestScope& scope);
pb::ClassificationResponse Classify(Servable& model, const pb::ExamplesRequest& request, const RequestScope& scope);
pb::RegressionResponse Regress(Servable& model, const pb::ExamplesRequest& request, const RequestScope& scope);
pb::MultiInferenceResponse Infer(Servable& model, const pb::MultiInferenceRequest& request, const RequestScope& scope);

pb::ModelSpec SpecOf(const Servable& model, const std::string& signature = "");
pb::SignatureDefMap SignatureDefs(const Servable& model);

}  // namespace tfmini::serve
