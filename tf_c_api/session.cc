#include <algorithm>
#include <set>

#include "tf_c_api/config.h"
#include "tf_c_api/graph.h"
#include "tf_c_api/runner.h"
#include "tf_c_api/tensor.h"
#include "tfmini/io.h"

using namespace tfmini::c_api;

struct TF_Session {
  TF_Session(TF_Graph* graph, const TF_SessionOptions* given) : graph(graph) {
    if (given != nullptr && !given->target.empty())
      Fail(TF_UNIMPLEMENTED, "tfmini has no remote sessions, such as '{}'", given->target);
    if (given != nullptr) config = given->config;
    options = SessionOptionsOf(config);
    options.cancellation = &closed;
    ++graph->references;
  }
  TF_Session(const TF_Session&) = delete;
  TF_Session& operator=(const TF_Session&) = delete;
  ~TF_Session() { TF_DeleteGraph(graph); }

  // Makes sure that the runner knows the graph's first `count` operations.
  void CatchUp(size_t count) {
    if (count <= known.load()) return;
    const std::scoped_lock one(catching_up);
    std::unique_lock lock(graph->mutex);
    if (count <= known.load()) return;
    const std::string bytes = graph->Serialize(known);
    const size_t all = graph->operations.size();
    lock.unlock();
    if (runner) {
      runner->Extend(bytes);
    } else {
      runner.emplace(tfmini::Model::FromBytes(bytes.data(), bytes.size(), DefaultLoadOptions()), options);
    }
    known = all;
  }

  TF_Graph* graph;
  pb::ConfigProto config;
  tfmini::Cancellation closed;
  tfmini::SessionOptions options;
  std::mutex catching_up;
  std::atomic<size_t> known = 0;
  std::optional<Runner> runner;
};

namespace {

struct RunArguments {
  std::span<const TF_Output> inputs;
  std::span<const TF_Output> outputs;
  std::span<const TF_Operation* const> targets;

  Runner::Names names(bool any_shapes) const {
    Runner::Names names;
    names.any_shapes = any_shapes;
    for (const TF_Output input : inputs) names.feeds.push_back(NameOf(input, true));
    for (const TF_Output output : outputs) names.fetches.push_back(NameOf(output, true));
    for (const TF_Operation* target : targets) names.targets.push_back(target->def.name());
    return names;
  }
};

// TensorFlow's C API does not hold a feed to its placeholder's shape, and programs rely on that.
bool Contradicts(const TF_Operation& fed, const tfmini::Shape& shape) {
  const auto declared = fed.attrs.find("shape");
  if (declared == fed.attrs.end() || !fed.def.op().starts_with("Placeholder") ||
      declared->second->shape().unknown_rank())
    return false;
  const auto& dims = declared->second->shape().dim();
  return !std::equal(
      dims.begin(), dims.end(), shape.begin(), shape.end(),
      [](const pb::TensorShape::Dim& dim, int64_t size) { return dim.size() < 0 || dim.size() == size; });
}

// Checks the operations, and makes the session catch up with them.
std::string KeyOf(TF_Session& session, const RunArguments& run) {
  std::string key;
  size_t needed = 0;
  const auto add = [&](const TF_Operation& operation, int index) {
    const int32_t numbers[] = {static_cast<int32_t>(operation.index), index};
    key.append(reinterpret_cast<const char*>(numbers), sizeof numbers);
    needed = std::max(needed, operation.index + 1);
  };
  for (const TF_Output input : run.inputs) {
    session.graph->Require(input);
    add(*input.oper, -2 - input.index);
  }
  for (const TF_Output output : run.outputs) {
    session.graph->Require(output);
    add(*output.oper, output.index);
  }
  for (const TF_Operation* target : run.targets) {
    if (target == nullptr || target->graph != session.graph)
      Fail(TF_INVALID_ARGUMENT, "a target is not in the session's graph");
    add(*target, -1);
  }
  if (run.outputs.empty() && run.targets.empty()) Fail(TF_INVALID_ARGUMENT, "a run needs an output or a target");
  session.CatchUp(needed);
  return key;
}

std::vector<tfmini::Tensor> Run(TF_Session& session, const RunArguments& run, TF_Tensor* const* values,
                                double timeout) try {
  if (session.closed.cancelled()) Fail(TF_CANCELLED, "the session has been closed");
  if (const char* change = session.graph->refused_change)
    Fail(TF_UNIMPLEMENTED, "the program has called {}, but tfmini cannot change an operation", change);
  std::string key = KeyOf(session, run);
  bool any_shapes = false;
  std::vector<tfmini::Tensor> feeds;
  feeds.reserve(run.inputs.size());
  for (const TF_Output input : run.inputs) {
    const auto given = static_cast<int32_t>(feeds.emplace_back(ToFeed(*values++)).dtype());
    const int32_t wanted = ValueType(TF_OperationOutputType(input));
    if (wanted != 0 && wanted != given)
      Fail(TF_INVALID_ARGUMENT, "'{}' must be fed {}, not {}", NameOf(input), TypeName(wanted), TypeName(given));
    any_shapes |= Contradicts(*input.oper, feeds.back().shape());
  }
  if (any_shapes) key += '?';
  const auto own_texts = [&session] {
    const std::scoped_lock lock(session.graph->mutex);
    return session.graph->own_texts;
  };
  return session.runner->Run({key, [&] { return run.names(any_shapes); }, feeds, timeout, own_texts});
} catch (const tfmini::Error& error) {
  if (error.code() == tfmini::ErrorCode::kCancelled && session.closed.cancelled())
    Fail(TF_CANCELLED, "the session has been closed");
  // The names have been checked, so it is a variable or a table.
  if (error.code() == tfmini::ErrorCode::kNotFound) throw StatusError(TF_FAILED_PRECONDITION, error.what());
  throw;
}

pb::MetaGraphDef ReadMetaGraph(const std::filesystem::path& folder, const std::vector<std::string>& tags) {
  if (std::error_code ignored;
      !exists(folder / "saved_model.pb", ignored) && exists(folder / "saved_model.pbtxt", ignored)) {
    Fail(TF_UNIMPLEMENTED, "'{}' holds a SavedModel as text, but the C API reads only saved_model.pb", folder.string());
  }
  const std::string bytes = tfmini::ReadBytes(folder / "saved_model.pb");
  auto saved = Parse<pb::SavedModel>(bytes.data(), bytes.size(), "SavedModel");
  for (pb::MetaGraphDef& meta : *saved.mutable_meta_graphs()) {
    const auto& own = meta.meta_info_def().tags();
    if (std::set(own.begin(), own.end()) == std::set(tags.begin(), tags.end())) return std::move(meta);
  }
  Fail(TF_NOT_FOUND, "the SavedModel '{}' has no graph with the tags {{{}}}", folder.string(), fmt::join(tags, ", "));
}

}  // namespace

TF_Session* TF_NewSession(TF_Graph* graph, const TF_SessionOptions* opts, TF_Status* status) {
  return Guard(status, [&] { return new TF_Session(graph, opts); });
}

TF_Session* TF_LoadSessionFromSavedModel(const TF_SessionOptions* session_options, const TF_Buffer* /*run_options*/,
                                         const char* export_dir, const char* const* tags, int tags_len, TF_Graph* graph,
                                         TF_Buffer* meta_graph_def, TF_Status* status) {
  return Guard(status, [&] {
    auto session = std::make_unique<TF_Session>(graph, session_options);
    const std::scoped_lock lock(graph->mutex);
    if (!graph->operations.empty()) Fail(TF_INVALID_ARGUMENT, "a SavedModel needs an empty graph");
    tfmini::LoadOptions options = DefaultLoadOptions();
    options.tags.assign(tags, tags + tags_len);
    pb::MetaGraphDef meta = ReadMetaGraph(export_dir, options.tags);
    session->runner.emplace(tfmini::Model::Load(export_dir, options), session->options);
    if (meta_graph_def != nullptr) Fill(meta_graph_def, meta.SerializeAsString());
    for (const pb::OpDef& op : meta.meta_info_def().stripped_op_list().op()) {
      if (Guard(nullptr, [&] { return &BuiltInOp(op.name()); }) == nullptr) graph->own_ops.emplace(op.name(), op);
    }
    Import(*graph, std::move(*meta.mutable_graph_def()));
    session->known = graph->operations.size();
    return session.release();
  });
}

void TF_CloseSession(TF_Session* session, TF_Status* status) {
  Guard(status, [&] { session->closed.Cancel(); });
}

void TF_DeleteSession(TF_Session* session, TF_Status* status) {
  Guard(status, [&] { delete session; });
}

// Each run takes the operations that it needs.
void TF_ExtendSession(TF_Session* /*session*/, TF_Status* status) { TF_SetStatus(status, TF_OK, ""); }

TF_DeviceList* TF_SessionListDevices(TF_Session* session, TF_Status* status) {
  return Guard(status, [&] { return NewDeviceList(session->config); });
}

void TF_SessionRun(TF_Session* session, const TF_Buffer* run_options, const TF_Output* inputs,
                   TF_Tensor* const* input_values, int ninputs, const TF_Output* outputs, TF_Tensor** output_values,
                   int noutputs, const TF_Operation* const* target_opers, int ntargets, TF_Buffer* /*run_metadata*/,
                   TF_Status* status) {
  std::fill_n(output_values, noutputs, nullptr);
  Guard(status, [&] {
    if (session == nullptr || std::min({ninputs, noutputs, ntargets}) < 0)
      Fail(TF_INVALID_ARGUMENT, "the session is NULL, or a count is negative");
    double timeout = session->options.timeout_seconds;
    if (run_options != nullptr) {
      const int64_t given = Parse<pb::RunOptions>(run_options->data, run_options->length, "RunOptions").timeout_in_ms();
      if (given > 0) timeout = static_cast<double>(given) / 1000;
    }
    const RunArguments run = {
        {inputs, inputs + ninputs}, {outputs, outputs + noutputs}, {target_opers, target_opers + ntargets}};
    std::vector<std::unique_ptr<TF_Tensor>> results;
    for (tfmini::Tensor& result : Run(*session, run, input_values, timeout)) {
      results.push_back(std::make_unique<TF_Tensor>(FromResult(std::move(result))));
    }
    for (std::unique_ptr<TF_Tensor>& result : results) *output_values++ = result.release();
  });
}
