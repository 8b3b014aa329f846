#include "serve/rest.h"

#include <re2/re2.h>

#include "cli/text.h"
#include "serve/json_requests.h"
#include "serve/json_responses.h"

namespace tfmini::serve {
namespace {

struct Route {
  pb::ModelSpec spec;
  std::string_view api;
};

Route RouteOf(std::string_view method, std::string_view path) {
  static const RE2 pattern(
      R"((?i)/v1/models/([^/:]+)(?:/versions/(\d+)|/labels/([^/:]+))?(?::(predict)|:(classify)|:(regress)|/(metadata))?)");
  std::string name, version, label;
  re2::StringPiece predict, classify, regress, metadata;
  const bool is_known = RE2::FullMatch({path.data(), path.size()}, pattern, &name, &version, &label, &predict,
                                       &classify, &regress, &metadata);
  const std::string_view call = !predict.empty()    ? "predict"
                                : !classify.empty() ? "classify"
                                : !regress.empty()  ? "regress"
                                                    : "";
  if (!is_known && !path.starts_with("/v1/"))
    Fail(Status::NOT_FOUND, "there is no '{}'; paths start with /v1/models/", path);
  if (!is_known || method != (call.empty() ? "GET" : "POST")) {
    Fail("{} {} is malformed; GET /v1/models/NAME or its /metadata, or POST to its :predict, :classify or :regress",
         method, path);
  }
  Route route = {{}, !call.empty() ? call : metadata.empty() ? "status" : "metadata"};
  route.spec.set_name(name);
  if (!label.empty()) route.spec.set_version_label(label);
  if (!version.empty()) {
    const std::optional<int64_t> number = cli::ParseNumber<int64_t>(version);
    if (!number) Fail("the version {} is too large", version);
    route.spec.mutable_version()->set_value(*number);
  }
  return route;
}

std::string Answer(const Route& route, const Models& models, std::string& body, const RequestScope& scope) {
  if (route.api == "status") return EncodeMessage(models.StatusOf(route.spec));
  const std::shared_ptr<Servable> model = models.Find(route.spec);
  if (route.api == "metadata") {
    return fmt::format("{{\n\"model_spec\": {},\n\"metadata\": {{\"signature_def\": {}}}\n}}\n",
                       EncodeMessage(SpecOf(*model)), EncodeMessage(SignatureDefs(*model)));
  }
  if (route.api == "predict") {
    const JsonPredict request = DecodePredict(body, *model, scope.charge);
    return EncodeOutputs(model->Run(*request.signature, request.inputs, {}, scope.caller), request.has_rows,
                         scope.charge);
  }
  const pb::ExamplesRequest request = DecodeExamples(body, *model, scope.charge);
  return route.api == "classify" ? EncodeResults(Classify(*model, request, scope).result())
                                 : EncodeResults(Regress(*model, request, scope).result());
}

}  // namespace

RestResponse ErrorResponse(const Status& status) {
  // In the order of the codes.
  constexpr unsigned kHttpCodes[] = {200, 499, 500, 400, 504, 404, 409, 403, 429, 400, 409, 400, 501, 500, 503, 500};
  return {kHttpCodes[status.error_code()], EncodeError(status)};
}

RestResponse AnswerRest(Shared& shared, const Models& models, std::string_view method, std::string_view path,
                        std::string& body, const RequestScope& scope) {
  if (method == "GET" && !shared.options.metrics_path.empty() && path == shared.options.metrics_path) {
    return {200, shared.metrics.Text(models.QueueLengths()), "text/plain; version=0.0.4; charset=utf-8"};
  }
  const Clock::time_point start = Clock::now();
  Route route;
  RestResponse response;
  Status status;
  try {
    route = RouteOf(method, path);
    response.body = Answer(route, models, body, scope);
  } catch (const std::exception&) {
    status = CaughtStatus();
    response = ErrorResponse(status);
  }
  shared.metrics.CountRequest(models.Has(route.spec.name()) ? route.spec.name() : "", route.api, "REST",
                              status.error_code(), Clock::now() - start);
  return response;
}

}  // namespace tfmini::serve
