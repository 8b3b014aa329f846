#include "python/native/reports.h"

namespace tfmini::python {
namespace {

// The fields are given in their order.
template <class... Fields>
nb::object Make(const char* name, Fields&&... fields) {
  return nb::module_::import_("tfmini._reports").attr(name)(std::forward<Fields>(fields)...);
}

nb::tuple Texts(const std::vector<std::string>& texts) { return nb::tuple(ToPython(texts)); }

nb::object TextOrNone(const std::string& text) { return text.empty() ? nb::none() : ToPython(text); }

nb::object ShapeOrNone(const PartialShape& shape) {
  if (!shape) return nb::none();
  return nb::tuple(ToList(*shape, [](int64_t dim) { return dim < 0 ? nb::none() : nb::cast(dim); }));
}

nb::tuple Findings(const std::vector<Finding>& findings) {
  return nb::tuple(ToList(findings, [](const Finding& finding) {
    return Make("Finding", ToPython(finding.op), ToPython(finding.text), ToPython(finding.first_node), finding.nodes);
  }));
}

}  // namespace

nb::object Report(const TensorInfo& info) {
  return Make("TensorInfo", ToPython(info.name), ToPython(info.tensor),
              TextOrNone(info.dtype == DType::kInvalid ? "" : DTypeName(info.dtype)), ShapeOrNone(info.shape),
              info.has_default);
}

nb::object Report(const Signature& signature) {
  return Make("Signature", ToPython(signature.key), Reports(signature.inputs), Reports(signature.outputs));
}

nb::object Report(const ModelReport& model) {
  nb::dict op_counts;
  for (const auto& [op, count] : model.op_counts) op_counts[ToPython(op)] = count;
  return Make("ModelReport", ToPython(model.format), model.producer, model.nodes, model.functions,
              TextOrNone(model.oldest_release), TextOrNone(model.newest_release), Texts(model.release_evidence),
              Reports(model.inputs), Reports(model.outputs), Reports(model.signatures), op_counts,
              Findings(model.missing_ops), Findings(model.merges), Findings(model.adaptations),
              Findings(model.warnings), Findings(model.other_missing_ops), model.runs, TextOrNone(model.problem));
}

nb::object Report(const StepInfo& step) {
  return Make("StepInfo", ToPython(step.op), Texts(step.nodes), ToPython(step.backend), ToPython(step.kernel),
              Texts(step.declined), step.loop_depth, nb::tuple(ToList(step.reads, [](size_t read) { return read; })),
              Texts(step.feeds), Texts(step.fetches));
}

nb::object Report(const StepEvent& event) {
  return Make("StepEvent", event.step, event.start_us, event.duration_us, event.device_us);
}

nb::object Report(const DeviceReport& devices) {
  const nb::tuple gpus(ToList(devices.gpus, [](const GpuInfo& gpu) {
    return Make("GpuInfo", gpu.ordinal, ToPython(gpu.name), ToPython(gpu.architecture), gpu.total_bytes,
                gpu.free_bytes);
  }));
  return Make("DeviceReport", gpus, TextOrNone(devices.problem), TextOrNone(devices.driver), TextOrNone(devices.cuda),
              TextOrNone(devices.cudnn), TextOrNone(devices.cublas));
}

}  // namespace tfmini::python
