#include "cli/json_output.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "cli/plan_dot.h"
#include "cli/values.h"

namespace tfmini::cli {
namespace {

using Json = nlohmann::ordered_json;

constexpr int64_t kMaxValues = 100;

std::string Dumped(const Json& json) { return json.dump(-1, ' ', true, Json::error_handler_t::replace); }

template <class Items, class Convert>
Json ListJson(const Items& items, Convert convert) {
  Json list = Json::array();
  for (const auto& item : items) list.push_back(convert(item));
  return list;
}

// An unknown dimension is -1, and an unknown rank null.
Json ShapeJson(const PartialShape& shape) {
  return shape ? Json(std::vector<int64_t>(shape->begin(), shape->end())) : Json();
}

// JSON has no numbers for these.
Json RealJson(double value) {
  if (std::isnan(value)) return "nan";
  if (std::isinf(value)) return value > 0 ? "inf" : "-inf";
  return value;
}

Json ElementJson(const Tensor& tensor, int64_t index) {
  return std::visit(
      []<class T>(const T& value) -> Json {
        if constexpr (std::is_same_v<T, double>) {
          return RealJson(value);
        } else if constexpr (std::is_same_v<T, std::complex<double>>) {
          return Json::array({RealJson(value.real()), RealJson(value.imag())});
        } else {
          return value;
        }
      },
      ValueAt(tensor, index));
}

Json OutputJson(const std::pair<std::string, Tensor>& output) {
  const Tensor& tensor = output.second;
  Json json = {{"name", output.first}, {"dtype", DTypeName(tensor.dtype())}, {"shape", ShapeJson(tensor.shape())}};
  if (const std::optional<Statistics> statistics = StatisticsOf(tensor)) {
    json["min"] = ElementJson(tensor, statistics->min_index);
    json["max"] = ElementJson(tensor, statistics->max_index);
    json["mean"] = RealJson(statistics->mean);
    json["nans"] = statistics->nans;
  }
  if (tensor.size() <= kMaxValues) {
    Json& values = json["values"] = Json::array();
    for (int64_t i = 0; i < tensor.size(); ++i) values.push_back(ElementJson(tensor, i));
  }
  return json;
}

Json InfoJson(const TensorInfo& info) {
  return {{"name", info.name},
          {"tensor", info.tensor},
          {"dtype", info.dtype == DType::kInvalid ? Json() : Json(DTypeName(info.dtype))},
          {"shape", ShapeJson(info.shape)},
          {"has_default", info.has_default}};
}

Json SignatureJson(const Signature& signature) {
  return {{"key", signature.key},
          {"inputs", ListJson(signature.inputs, InfoJson)},
          {"outputs", ListJson(signature.outputs, InfoJson)}};
}

Json FindingJson(const Finding& finding) {
  return {{"op", finding.op}, {"text", finding.text}, {"first_node", finding.first_node}, {"nodes", finding.nodes}};
}

Json GpuJson(const GpuInfo& gpu) {
  return {{"ordinal", gpu.ordinal},
          {"name", gpu.name},
          {"architecture", gpu.architecture},
          {"total_bytes", gpu.total_bytes},
          {"free_bytes", gpu.free_bytes}};
}

Json DevicesJson(const DeviceReport& report) {
  return {{"gpus", ListJson(report.gpus, GpuJson)},
          {"problem", report.problem},
          {"driver", report.driver},
          {"cuda", report.cuda},
          {"cudnn", report.cudnn},
          {"cublas", report.cublas}};
}

Json ModelJson(const ModelReport& model) {
  const auto or_null = [](const std::string& name) { return name.empty() ? Json() : Json(name); };
  return {{"format", model.format},
          {"producer", model.producer},
          {"nodes", model.nodes},
          {"functions", model.functions},
          {"oldest_release", or_null(model.oldest_release)},
          {"newest_release", or_null(model.newest_release)},
          {"release_evidence", model.release_evidence},
          {"inputs", ListJson(model.inputs, InfoJson)},
          {"likely_outputs", ListJson(model.outputs, InfoJson)},
          {"signatures", ListJson(model.signatures, SignatureJson)},
          {"op_counts", model.op_counts},
          {"missing_ops", ListJson(model.missing_ops, FindingJson)},
          {"other_missing_ops", ListJson(model.other_missing_ops, FindingJson)},
          {"runs", model.runs},
          {"problem", or_null(model.problem)},
          {"merges", ListJson(model.merges, FindingJson)},
          {"adaptations", ListJson(model.adaptations, FindingJson)},
          {"warnings", ListJson(model.warnings, FindingJson)}};
}

Json StepJson(const StepInfo& step) {
  return {{"op", step.op},         {"nodes", step.nodes},       {"backend", step.backend},
          {"kernel", step.kernel}, {"declined", step.declined}, {"loop_depth", step.loop_depth},
          {"reads", step.reads},   {"feeds", step.feeds},       {"fetches", step.fetches}};
}

Json BenchmarkJson(const Benchmark& timed) {
  return {{"runs", timed.runs},           {"load_ms", timed.load_ms}, {"first_run_ms", timed.first_run_ms},
          {"median_ms", timed.median_ms}, {"min_ms", timed.min_ms},   {"peak_rss_mb", timed.peak_rss_mb}};
}

Json OpTimeJson(const OpTime& time) {
  return {{"op", time.op},
          {"backend", time.backend},
          {"calls", time.calls},
          {"total_ms", time.total_ms},
          {"device_ms", time.device_ms}};
}

Json MessageJson(const Message& message) {
  return {{"kind", message.kind == Message::Kind::kWarning ? "warning" : "print"}, {"text", message.text}};
}

const char* CodeName(ErrorCode code) {
  switch (code) {
    case ErrorCode::kInvalidArgument:
      return "invalid_argument";
    case ErrorCode::kInvalidModel:
      return "invalid_model";
    case ErrorCode::kNotFound:
      return "not_found";
    case ErrorCode::kUnsupported:
      return "unsupported";
    case ErrorCode::kResourceExhausted:
      return "resource_exhausted";
    case ErrorCode::kIo:
      return "io";
    case ErrorCode::kCancelled:
      return "cancelled";
    case ErrorCode::kOutOfRange:
      return "out_of_range";
    case ErrorCode::kInternal:
      break;
  }
  return "internal";
}

Json FailureJson(const Failure& failure) {
  return {{"code", failure.code ? CodeName(*failure.code) : "usage"}, {"message", failure.message}};
}

Json RankingJson(const Ranking& ranking) {
  const auto class_json = [](const RankedClass& entry) {
    Json json = {{"index", entry.index}, {"score", RealJson(entry.score)}};
    if (!entry.label.empty()) json["label"] = entry.label;
    return json;
  };
  return {{"name", ranking.name},
          {"rows", ListJson(ranking.rows, [&](const auto& row) { return ListJson(row, class_json); })}};
}

Json ComparisonJson(const Comparison& comparison) {
  Json json = {{"name", comparison.name},
               {"error", RealJson(comparison.error)},
               {"tolerance", RealJson(comparison.tolerance)},
               {"agrees", comparison.agrees()}};
  if (!comparison.mismatch.empty()) json["mismatch"] = comparison.mismatch;
  return json;
}

Json FileJson(const FileReport& file) {
  constexpr const char* kStatusNames[] = {"done", "skipped", "failed"};
  Json json = {{"input", file.input}, {"status", kStatusNames[static_cast<int>(file.status)]}};
  if (!file.saved.empty()) json["saved"] = file.saved;
  if (!file.rankings.empty()) json["top"] = ListJson(file.rankings, RankingJson);
  if (!file.messages.empty()) json["messages"] = ListJson(file.messages, MessageJson);
  if (file.failure) json["error"] = FailureJson(*file.failure);
  return json;
}

}  // namespace

std::string OutcomeJson(const Outcome& outcome) {
  Json json = outcome.model ? ModelJson(*outcome.model) : Json::object();
  if (outcome.devices) json["devices"] = DevicesJson(*outcome.devices);
  if (outcome.tensors) json["tensors"] = ListJson(*outcome.tensors, InfoJson);
  if (!outcome.frozen.empty()) json["frozen"] = outcome.frozen;
  if (outcome.steps) json["steps"] = ListJson(*outcome.steps, StepJson);
  if (outcome.steps && outcome.draws_plan) json["dot"] = PlanDot(*outcome.steps);
  if (!outcome.dump.empty()) json["dump"] = outcome.dump;
  if (outcome.files) json["files"] = ListJson(*outcome.files, FileJson);
  if (outcome.outputs) json["outputs"] = ListJson(*outcome.outputs, OutputJson);
  if (!outcome.rankings.empty()) json["top"] = ListJson(outcome.rankings, RankingJson);
  if (!outcome.comparisons.empty()) json["comparison"] = ListJson(outcome.comparisons, ComparisonJson);
  if (outcome.benchmark) json["benchmark"] = BenchmarkJson(*outcome.benchmark);
  if (!outcome.trace.empty()) {
    json["profile"] = ListJson(outcome.profile, OpTimeJson);
    json["trace"] = outcome.trace;
  }
  if (!outcome.saved.empty()) json["saved"] = outcome.saved;
  if (!outcome.pictures.empty()) json["pictures"] = outcome.pictures;
  if (!outcome.messages.empty()) json["messages"] = ListJson(outcome.messages, MessageJson);
  if (outcome.failure) json["error"] = FailureJson(*outcome.failure);
  return Dumped(json) + '\n';
}

std::string TraceJson(const std::vector<StepInfo>& steps, const std::vector<StepEvent>& events) {
  // Loops give very many events, so each becomes text at once.
  std::string text = R"({"traceEvents":[)";
  for (const StepEvent& event : events) {
    const StepInfo& step = steps.at(event.step);
    text += &event == events.data() ? "\n" : ",\n";
    text += Dumped({{"name", step.op},
                    {"cat", step.backend},
                    {"ph", "X"},
                    {"pid", 1},
                    {"tid", 1},
                    {"ts", event.start_us},
                    {"dur", event.duration_us},
                    {"args", {{"nodes", step.nodes}, {"kernel", step.kernel}, {"device_us", event.device_us}}}});
  }
  return text + "\n]}\n";
}

}  // namespace tfmini::cli
