#include "serve/inference.h"

#include <set>

#include "cli/text.h"
#include "serve/tensors.h"

namespace tfmini::serve {
namespace {

// Runs a signature whose input is serialised examples, for those of `wanted` that it has.
std::map<std::string, Tensor> RunOnExamples(Servable& model, const pb::ModelSpec& spec, const pb::Input& input,
                                            const std::set<std::string>& wanted, const RequestScope& scope,
                                            pb::ModelSpec& served, int64_t& count) {
  const Signature& signature = model.FindSignature(spec.signature_name());
  served = SpecOf(model, signature.key);
  std::vector<std::string> filter;
  for (const TensorInfo& output : signature.outputs) {
    if (wanted.contains(output.name)) filter.push_back(output.name);
  }
  if (signature.inputs.size() != 1 || signature.inputs[0].name != "inputs" || filter.empty()) {
    Fail("the signature '{}' does not suit this call, which needs the one input 'inputs' and the output '{}'",
         signature.key, fmt::join(wanted, "' or '"));
  }
  const pb::Input::Examples& given =
      input.has_example_list() ? input.example_list() : input.example_list_with_context();
  count = given.examples_size();
  if (count == 0) Fail("the request has no examples");
  scope.charge.Add(count, sizeof(std::string) + given.context().size());
  Tensor examples(DType::kString, {count});
  // Messages in a row parse as their merger.
  for (int i = 0; i < count; ++i) examples.data<std::string>()[i] = given.context() + given.examples(i);
  const NamedTensors outputs = model.Run(signature, {{"inputs", examples}}, filter, scope.caller);
  return {outputs.begin(), outputs.end()};
}

void Require(bool fits, const std::string& key, const Tensor& output, std::string_view wanted) {
  if (!fits)
    Fail("the output '{}' must be {}, but is {} {}", key, wanted, DTypeName(output.dtype()), output.shape().ToString());
}

pb::ClassificationResult Classes(Servable& model, const pb::ModelSpec& spec, const pb::Input& input,
                                 const RequestScope& scope, pb::ModelSpec& served) {
  int64_t count = 0;
  std::map<std::string, Tensor> outputs =
      RunOnExamples(model, spec, input, {"classes", "scores"}, scope, served, count);
  const Shape shape = outputs.begin()->second.shape();
  for (const auto& [key, output] : outputs) {
    const DType dtype = key == "classes" ? DType::kString : DType::kFloat32;
    Require(output.dtype() == dtype && output.shape() == shape && shape.rank() == 2 && shape[0] == count, key, output,
            DTypeName(dtype) + " [examples,classes]");
  }
  const Tensor labels = outputs["classes"];
  const Tensor scores = outputs["scores"];
  pb::ClassificationResult result;
  for (int64_t row = 0; row < count; ++row) {
    pb::ClassificationResult::Classes& classes = *result.add_classifications();
    for (int64_t i = row * shape[1]; i < (row + 1) * shape[1]; ++i) {
      pb::ClassificationResult::Class& each = *classes.add_classes();
      if (labels.has_value()) each.set_label(labels.data<std::string>()[i]);
      if (scores.has_value()) each.set_score(scores.data<float>()[i]);
    }
  }
  return result;
}

pb::RegressionResult Regressions(Servable& model, const pb::ModelSpec& spec, const pb::Input& input,
                                 const RequestScope& scope, pb::ModelSpec& served) {
  int64_t count = 0;
  const Tensor values = RunOnExamples(model, spec, input, {"outputs"}, scope, served, count)["outputs"];
  Require(values.dtype() == DType::kFloat32 && (values.shape() == Shape{count} || values.shape() == Shape{count, 1}),
          "outputs", values, "float32 [examples]");
  pb::RegressionResult result;
  for (int64_t i = 0; i < count; ++i) result.add_regressions()->set_value(values.data<float>()[i]);
  return result;
}

}  // namespace

pb::ModelSpec SpecOf(const Servable& model, const std::string& signature) {
  pb::ModelSpec spec;
  spec.set_name(model.name());
  spec.mutable_version()->set_value(model.version());
  spec.set_signature_name(cli::Escaped(signature));
  return spec;
}

pb::PredictResponse Predict(Servable& model, const pb::PredictRequest& request, bool as_content,
                            const RequestScope& scope) {
  const Signature& signature = model.FindSignature(request.model_spec().signature_name(), Status::FAILED_PRECONDITION);
  NamedTensors inputs;
  for (const auto& [key, proto] : request.inputs()) {
    FindTensor(signature.inputs, key, "input");
    try {
      inputs.emplace_back(key, FromProto(proto, scope.charge));
    } catch (const Refusal& refusal) {
      Fail(refusal.code, "input '{}': {}", key, refusal.what());
    }
  }
  pb::PredictResponse response;
  *response.mutable_model_spec() = SpecOf(model, signature.key);
  for (const auto& [key, output] :
       model.Run(signature, inputs, {request.output_filter().begin(), request.output_filter().end()}, scope.caller)) {
    ToProto(output, as_content, (*response.mutable_outputs())[key]);
  }
  return response;
}

pb::ClassificationResponse Classify(Servable& model, const pb::ExamplesRequest& request, const RequestScope& scope) {
  pb::ClassificationResponse response;
  *response.mutable_result() =
      Classes(model, request.model_spec(), request.input(), scope, *response.mutable_model_spec());
  return response;
}

pb::RegressionResponse Regress(Servable& model, const pb::ExamplesRequest& request, const RequestScope& scope) {
  pb::RegressionResponse response;
  *response.mutable_result() =
      Regressions(model, request.model_spec(), request.input(), scope, *response.mutable_model_spec());
  return response;
}

pb::MultiInferenceResponse Infer(Servable& model, const pb::MultiInferenceRequest& request, const RequestScope& scope) {
  pb::MultiInferenceResponse response;
  std::set<const Signature*> seen;
  for (const pb::MultiInferenceRequest::Task& task : request.tasks()) {
    const pb::ModelSpec& spec = task.model_spec();
    if (spec.name() != request.tasks(0).model_spec().name()) Fail("all tasks must name the same model");
    if (!seen.insert(&model.FindSignature(spec.signature_name())).second)
      Fail("two tasks name the signature '{}'", spec.signature_name());
    pb::MultiInferenceResponse::Result& result = *response.add_results();
    if (task.method_name() == "tensorflow/serving/classify") {
      *result.mutable_classification_result() =
          Classes(model, spec, request.input(), scope, *result.mutable_model_spec());
    } else if (task.method_name() == "tensorflow/serving/regress") {
      *result.mutable_regression_result() =
          Regressions(model, spec, request.input(), scope, *result.mutable_model_spec());
    } else {
      Fail(Status::UNIMPLEMENTED, "the method '{}' is neither tensorflow/serving/classify nor .../regress",
           task.method_name());
    }
  }
  return response;
}

// The texts are escaped, since a message takes only UTF-8.
pb::SignatureDefMap SignatureDefs(const Servable& model) {
  pb::SignatureDefMap defs;
  const auto describe = [](const std::vector<TensorInfo>& tensors, auto& infos) {
    for (const TensorInfo& tensor : tensors) {
      pb::SignatureDef::TensorInfo& info = infos[cli::Escaped(tensor.name)];
      info.set_name(cli::Escaped(tensor.tensor));
      info.set_dtype(static_cast<pb::DataType>(tensor.dtype));
      ToProto(tensor.shape, *info.mutable_tensor_shape());
    }
  };
  for (const Signature& signature : model.signatures()) {
    pb::SignatureDef& def = (*defs.mutable_signature_def())[cli::Escaped(signature.key)];
    describe(signature.inputs, *def.mutable_inputs());
    describe(signature.outputs, *def.mutable_outputs());
    def.set_method_name(cli::Escaped(signature.method));
  }
  return defs;
}

}  // namespace tfmini::serve
