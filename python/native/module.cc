// tfmini._native, on which the package's classes are built. tfmini/_native.pyi describes it.
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <optional>

#include "python/native/arrays.h"
#include "python/native/interrupt.h"
#include "python/native/reports.h"
#include "tfmini/tfmini.h"

namespace tfmini::python {
namespace {

using Paths = std::vector<std::filesystem::path>;

template <class Work>
auto WithoutGil(const Work& work) {
  const nb::gil_scoped_release released;
  return work();
}

// If `interruptible`, Ctrl-C cancels the work and raises KeyboardInterrupt.
template <class Work>
auto WithoutGil(Cancellation& cancellation, bool interruptible, const Work& work) try {
  std::optional<CancelOnInterrupt> interrupt;
  if (interruptible) interrupt.emplace(cancellation);
  return WithoutGil(work);
} catch (const Error&) {
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
  throw;
}

Limits ToLimits(const nb::dict& values) {
  Limits limits;
  for (const auto [name, value] : values) {
    const auto* limit = std::ranges::find(kNamedLimits, ToText(name), &NamedLimit::name);
    if (limit == std::end(kNamedLimits)) throw nb::key_error(ToText(name).c_str());
    limits.*limit->value = nb::cast<uint64_t>(value);
  }
  return limits;
}

Model Load(nb::handle source, nb::handle signature, nb::handle tags, const std::filesystem::path& checkpoint,
           const Paths& op_lists, const Paths& plugins, bool strict, bool restore, const nb::dict& limits,
           const Paths& allow_read, double timeout, bool interruptible) {
  Cancellation cancellation;
  const LoadOptions options{.op_lists = op_lists,
                            .strict = strict,
                            .tags = ToTexts(tags),
                            .signature = ToText(signature),
                            .checkpoint = checkpoint,
                            .restore = restore,
                            .plugins = plugins,
                            .limits = ToLimits(limits),
                            .allow_read = allow_read,
                            .timeout_seconds = timeout,
                            .cancellation = &cancellation};
  if (nb::isinstance<nb::bytes>(source)) {
    const auto bytes = nb::borrow<nb::bytes>(source);
    const std::string_view content(bytes.c_str(), bytes.size());
    return WithoutGil(cancellation, interruptible,
                      [&] { return Model::FromBytes(content.data(), content.size(), options); });
  }
  const auto path = nb::cast<std::filesystem::path>(source);
  return WithoutGil(cancellation, interruptible, [&] { return Model::Load(path, options); });
}

void DefineModel(nb::module_& module) {
  module.def("load", Load);
  nb::class_<Model>(module, "Model")
      .def("inputs", [](const Model& model) { return Reports(WithoutGil([&] { return model.inputs(); })); })
      .def("outputs", [](const Model& model) { return Reports(WithoutGil([&] { return model.outputs(); })); })
      .def("signatures", [](const Model& model) { return Reports(model.signatures()); })
      .def("tensors", [](const Model& model) { return Reports(WithoutGil([&] { return model.tensors(); })); })
      .def("files", &Model::files)
      .def("describe",
           [](const Model& model, nb::handle name) {
             return Report(WithoutGil([&, text = ToText(name)] { return model.Describe(text); }));
           })
      .def("inspect", [](const Model& model) { return Report(WithoutGil([&] { return model.Inspect(); })); })
      .def("freeze", [](const Model& model, const std::filesystem::path& path, nb::handle inputs, nb::handle outputs,
                        nb::handle names, nb::handle values) {
        const Feeds feeds(names, values);
        NamedTensors fixed;
        for (const std::string& name : feeds.names()) fixed.emplace_back(name, feeds.tensors()[fixed.size()]);
        WithoutGil([&, from = ToTexts(inputs), to = ToTexts(outputs)] { model.Freeze(path, from, to, fixed); });
      });
}

// The caller lets one thread at a time use it, but for Cancel.
class NativeSession {
 public:
  NativeSession(const Model& model, nb::handle device, int threads, nb::handle disable, int precision, uintptr_t stream,
                bool results_on_device, bool deterministic, double timeout)
      : session_(WithoutGil(
            [&, options = SessionOptions{.device = ToText(device),
                                         .threads = threads,
                                         .disable = ToTexts(disable),
                                         .precision = static_cast<Precision>(precision),
                                         .stream = reinterpret_cast<void*>(stream),
                                         .results_on_device = results_on_device,
                                         .deterministic = deterministic,
                                         .timeout_seconds = timeout,
                                         .cancellation = &cancellation_}] { return Session(model, options); })) {}

  nb::list Run(nb::handle names, nb::handle values, nb::handle fetches, nb::handle targets, bool interruptible) {
    const auto run = [](Call& call, const std::vector<Tensor>& feeds) { return call.Run(feeds); };
    return ToList(WithCall(names, values, fetches, targets, interruptible, run), ToArray);
  }

  nb::tuple Profile(nb::handle names, nb::handle values, nb::handle fetches, nb::handle targets, bool interruptible) {
    const auto profile = [](Call& call, const std::vector<Tensor>& feeds) {
      std::vector<StepEvent> events = call.Profile(feeds);
      return std::pair(call.Explain(), std::move(events));
    };
    const auto [steps, events] = WithCall(names, values, fetches, targets, interruptible, profile);
    return nb::make_tuple(Reports(steps), Reports(events));
  }

  nb::list TakeMessages() {
    return ToList(session_.TakeMessages(), [](const Message& message) {
      return nb::make_tuple(message.kind == Message::Kind::kWarning, ToPython(message.text));
    });
  }

  void Cancel() { cancellation_.Cancel(); }

 private:
  template <class Use>
  std::invoke_result_t<Use, Call&, const std::vector<Tensor>&> WithCall(nb::handle names, nb::handle values,
                                                                        nb::handle fetches, nb::handle targets,
                                                                        bool interruptible, const Use& use) {
    cancellation_.Reset();
    const Feeds feeds(names, values);
    return WithoutGil(cancellation_, interruptible, [&, fetched = ToTexts(fetches), run = ToTexts(targets)] {
      Call call = session_.Prepare(feeds.names(), fetched, run);
      return use(call, feeds.tensors());
    });
  }

  Cancellation cancellation_;
  Session session_;
};

void DefineSession(nb::module_& module) {
  nb::class_<NativeSession>(module, "Session")
      .def(nb::init<const Model&, nb::handle, int, nb::handle, int, uintptr_t, bool, bool, double>())
      .def("run", &NativeSession::Run)
      .def("profile", &NativeSession::Profile)
      .def("take_messages", &NativeSession::TakeMessages)
      .def("cancel", &NativeSession::Cancel);
}

void Translate(const std::exception_ptr& thrown, void*) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    const nb::object raised = nb::module_::import_("tfmini._messages")
                                  .attr("native_error")(ToPython(error.what()), static_cast<int>(error.code()));
    PyErr_SetObject(raised.type().ptr(), raised.ptr());
  }
}

}  // namespace
}  // namespace tfmini::python

NB_MODULE(_native, module) {
  using namespace tfmini;
  using namespace tfmini::python;
  // A daemon thread may rightly hold a session at exit.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(Translate);
  DefineDeviceArray(module);
  DefineModel(module);
  DefineSession(module);
  module.attr("version") = Version();
  module.attr("limit_names") = ToList(kNamedLimits, [](const NamedLimit& limit) { return limit.name; });
  module.def("optimizations", [] { return ToPython(Optimizations()); });
  module.def("list_devices", [] { return Report(WithoutGil(ListDevices)); });
}
