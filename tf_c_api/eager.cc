// Single ops. Each op with its attrs is a model of one node, which the context keeps.
#include "tf_c_api/eager.h"

#include <algorithm>
#include <atomic>
#include <unordered_map>

#include "tensorflow/c/c_api_experimental.h"
#include "tf_c_api/config.h"
#include "tf_c_api/graph.h"
#include "tf_c_api/runner.h"

using namespace tfmini::c_api;

struct TFE_ContextOptions {
  pb::ConfigProto config;
  TFE_ContextDevicePlacementPolicy policy = TFE_DEVICE_PLACEMENT_SILENT;
};

struct TFE_Context {
  struct Compiled {
    Compiled(const tfmini::Model& model, const tfmini::SessionOptions& options) : runner(model, options) {}
    Runner runner;
    Runner::Names names;
    bool is_stateful = false;
  };

  pb::ConfigProto config;
  tfmini::SessionOptions options;
  std::atomic<TFE_ContextDevicePlacementPolicy> policy;
  std::mutex mutex;
  std::unordered_map<std::string, std::shared_ptr<Compiled>> cache;  // By the node and its input types.
};

struct TFE_TensorDebugInfo {
  tfmini::Shape shape;
};

namespace {

std::shared_ptr<TFE_Context::Compiled> Compile(const TFE_Op& op) {
  CheckNode(*op.op, op.def, op.input_types);
  const Types outputs = TypesOf(op.op->output_arg(), AttrsOf(*op.op, op.def));
  if (std::ranges::any_of(
          outputs, [](int32_t type) { return type == TF_RESOURCE || type == TF_VARIANT || type > kReference; })) {
    Fail(TF_UNIMPLEMENTED, "op {} gives a resource, a variant or a reference, which tfmini has only inside graphs",
         op.def.op());
  }
  pb::GraphDef graph;
  graph.mutable_versions()->set_producer(TF_Graph::kNewestProducer);
  pb::NodeDef& node = *graph.add_node() = op.def;
  Runner::Names names;
  for (const int32_t type : op.input_types) {
    pb::NodeDef& input = *graph.add_node();
    input.set_name(names.feeds.emplace_back(fmt::format("input_{}", names.feeds.size())));
    input.set_op("Placeholder");
    AddAttr(input, "dtype").set_type(type);
    node.add_input(input.name());
  }
  for (size_t i = 0; i < outputs.size(); ++i) names.fetches.push_back(fmt::format("{}:{}", node.name(), i));
  if (outputs.empty()) names.targets = {node.name()};
  tfmini::SessionOptions options = op.context->options;
  if (op.def.device().find("CPU") != std::string::npos) options.device = "cpu";
  const std::string bytes = graph.SerializeAsString();
  auto compiled = std::make_shared<TFE_Context::Compiled>(
      tfmini::Model::FromBytes(bytes.data(), bytes.size(), DefaultLoadOptions()), options);
  compiled->names = std::move(names);
  compiled->is_stateful = op.op->is_stateful();
  return compiled;
}

std::shared_ptr<TFE_Context::Compiled> CompiledFor(const TFE_Op& op) {
  constexpr size_t kMostOps = 1024;
  std::string key = fmt::format("{};", fmt::join(op.input_types, ","));
  op.def.AppendToString(&key);
  TFE_Context& context = *op.context;
  std::unique_lock lock(context.mutex);
  if (const auto found = context.cache.find(key); found != context.cache.end()) return found->second;
  lock.unlock();
  const std::shared_ptr<TFE_Context::Compiled> compiled = Compile(op);
  lock.lock();
  // A seeded random op would start its stream again.
  if (context.cache.size() >= kMostOps)
    std::erase_if(context.cache, [](const auto& entry) { return !entry.second->is_stateful; });
  return context.cache.emplace(std::move(key), compiled).first->second;
}

const TF_Tensor& TensorOf(const TFE_TensorHandle* handle) {
  if (handle == nullptr) Fail(TF_INVALID_ARGUMENT, "the handle is NULL");
  return handle->tensor;
}

void AddInputs(TFE_Op* op, TFE_TensorHandle* const* inputs, int count, bool as_list) {
  Types types;
  for (int i = 0; i < count; ++i) types.push_back(TensorOf(inputs[i]).dtype);
  for (int i = 0; i < count; ++i) op->inputs.push_back(*inputs[i]);
  op->AddInputs(types, as_list);
}

// Guard, with -1 after an exception.
template <class Body>
auto Count(TF_Status* status, const Body& body) {
  decltype(body()) count = -1;
  Guard(status, [&] { count = body(); });
  return count;
}

TF_AttrType AttrType(const pb::OpDef& op, const char* name, unsigned char* is_list) {
  bool list = false;
  const TF_AttrType type = AttrTypeOf(op, name, list);
  *is_list = list ? 1 : 0;
  return type;
}

}  // namespace

TFE_ContextOptions* TFE_NewContextOptions() { return new (std::nothrow) TFE_ContextOptions; }
void TFE_DeleteContextOptions(TFE_ContextOptions* options) { delete options; }
void TFE_ContextOptionsSetDevicePlacementPolicy(TFE_ContextOptions* options, TFE_ContextDevicePlacementPolicy policy) {
  options->policy = policy;
}

void TFE_ContextOptionsSetConfig(TFE_ContextOptions* options, const void* proto, size_t proto_len, TF_Status* status) {
  Guard(status, [&] { options->config = Parse<pb::ConfigProto>(proto, proto_len, "ConfigProto"); });
}

TFE_Context* TFE_NewContext(const TFE_ContextOptions* opts, TF_Status* status) {
  return Guard(status, [&] {
    return new TFE_Context{opts->config, SessionOptionsOf(opts->config), opts->policy, {}, {}};
  });
}

void TFE_DeleteContext(TFE_Context* ctx) { delete ctx; }
void TFE_ContextSetThreadLocalDevicePlacementPolicy(TFE_Context* ctx, TFE_ContextDevicePlacementPolicy policy) {
  ctx->policy = policy;
}
TFE_ContextDevicePlacementPolicy TFE_ContextGetDevicePlacementPolicy(TFE_Context* ctx) { return ctx->policy; }

TF_DeviceList* TFE_ContextListDevices(TFE_Context* ctx, TF_Status* status) {
  return Guard(status, [&] { return NewDeviceList(ctx->config); });
}

void TFE_ContextClearCaches(TFE_Context* ctx) {
  const std::scoped_lock lock(ctx->mutex);
  ctx->cache.clear();
}

TFE_TensorHandle* TFE_NewTensorHandle(const TF_Tensor* t, TF_Status* status) {
  return Guard(status, [&] {
    // A string may be a view, or be freed by the program, so strings are copied.
    const tfmini::Tensor checked = ToFeed(t);
    return new TFE_TensorHandle{t->dtype == TF_STRING ? FromResult(checked) : *t};
  });
}

TFE_TensorHandle* TFE_NewTensorHandleFromScalar(TF_DataType data_type, void* data, size_t len, TF_Status* status) {
  return Guard(status, [&] {
    const TF_Tensor borrowed = {data_type, {}, {std::shared_ptr<void>(), data}, len};
    return new TFE_TensorHandle{FromResult(ToFeed(&borrowed).Clone())};
  });
}

void TFE_DeleteTensorHandle(TFE_TensorHandle* h) { delete h; }
TF_DataType TFE_TensorHandleDataType(TFE_TensorHandle* h) { return h->tensor.dtype; }

int TFE_TensorHandleNumDims(TFE_TensorHandle* h, TF_Status* status) {
  return Count(status, [&] { return TensorOf(h).shape.rank(); });
}
int64_t TFE_TensorHandleNumElements(TFE_TensorHandle* h, TF_Status* status) {
  return Count(status, [&] { return TensorOf(h).shape.num_elements(); });
}
int64_t TFE_TensorHandleDim(TFE_TensorHandle* h, int dim_index, TF_Status* status) {
  return Count(status, [&] {
    const int64_t size = TF_Dim(&TensorOf(h), dim_index);
    if (size < 0)
      Fail(TF_INVALID_ARGUMENT, "a tensor of shape {} has no dimension {}", h->tensor.shape.ToString(), dim_index);
    return size;
  });
}

// Handles are always in the host's memory.
const char* TFE_TensorHandleDeviceName(TFE_TensorHandle* h, TF_Status* status) {
  return Guard(status, [&] {
    TensorOf(h);
    return &kCpuName[0];
  });
}
const char* TFE_TensorHandleBackingDeviceName(TFE_TensorHandle* h, TF_Status* status) {
  return TFE_TensorHandleDeviceName(h, status);
}
TFE_TensorHandle* TFE_TensorHandleCopyToDevice(TFE_TensorHandle* h, TFE_Context* /*ctx*/, const char* /*device_name*/,
                                               TF_Status* status) {
  return TFE_TensorHandleCopySharingTensor(h, status);
}
TFE_TensorHandle* TFE_TensorHandleCopySharingTensor(TFE_TensorHandle* h, TF_Status* status) {
  return Guard(status, [&] { return new TFE_TensorHandle{TensorOf(h)}; });
}
TF_Tensor* TFE_TensorHandleResolve(TFE_TensorHandle* h, TF_Status* status) {
  return Guard(status, [&] { return new TF_Tensor(TensorOf(h)); });
}

TFE_TensorDebugInfo* TFE_TensorHandleTensorDebugInfo(TFE_TensorHandle* h, TF_Status* status) {
  return Guard(status, [&] { return new TFE_TensorDebugInfo{TensorOf(h).shape}; });
}
void TFE_DeleteTensorDebugInfo(TFE_TensorDebugInfo* debug_info) { delete debug_info; }
int TFE_TensorDebugInfoOnDeviceNumDims(TFE_TensorDebugInfo* debug_info) { return debug_info->shape.rank(); }
int64_t TFE_TensorDebugInfoOnDeviceDim(TFE_TensorDebugInfo* debug_info, int dim_index) {
  return debug_info->shape[dim_index];
}

TFE_Op* TFE_NewOp(TFE_Context* ctx, const char* op_or_function_name, TF_Status* status) {
  return Guard(status, [&] {
    auto op = std::make_unique<TFE_Op>();
    op->op = &BuiltInOp(op_or_function_name);
    op->def.set_name(op_or_function_name);
    op->def.set_op(op_or_function_name);
    op->keeps_first = true;
    op->context = ctx;
    return op.release();
  });
}

void TFE_DeleteOp(TFE_Op* op) { delete op; }

const char* TFE_OpGetName(const TFE_Op* op, TF_Status* status) {
  return Guard(status, [&] { return op->def.op().c_str(); });
}
TFE_Context* TFE_OpGetContext(const TFE_Op* op, TF_Status* status) {
  return Guard(status, [&] { return op->context; });
}
void TFE_OpSetDevice(TFE_Op* op, const char* device_name, TF_Status* status) {
  Guard(status, [&] { op->def.set_device(device_name); });
}
const char* TFE_OpGetDevice(const TFE_Op* op, TF_Status* status) {
  return Guard(status, [&] { return op->def.device().c_str(); });
}
void TFE_OpAddInput(TFE_Op* op, TFE_TensorHandle* input, TF_Status* status) {
  Guard(status, [&] { AddInputs(op, &input, 1, false); });
}
void TFE_OpAddInputList(TFE_Op* op, TFE_TensorHandle** inputs, int num_inputs, TF_Status* status) {
  Guard(status, [&] { AddInputs(op, inputs, num_inputs, true); });
}
int TFE_OpGetFlatInputCount(const TFE_Op* op, TF_Status* status) {
  return Count(status, [&] { return static_cast<int>(op->inputs.size()); });
}
TFE_TensorHandle* TFE_OpGetFlatInput(const TFE_Op* op, int index, TF_Status* status) {
  return Guard(status, [&] {
    if (index < 0 || index >= std::ssize(op->inputs)) Fail(TF_INVALID_ARGUMENT, "the op has no input {}", index);
    return const_cast<TFE_TensorHandle*>(&op->inputs[index]);
  });
}
int TFE_OpGetInputLength(TFE_Op* op, const char* input_name, TF_Status* status) {
  return Count(status, [&] { return LengthOf(op->op->input_arg(), input_name, AttrsOf(*op->op, op->def)); });
}
int TFE_OpGetOutputLength(TFE_Op* op, const char* output_name, TF_Status* status) {
  return Count(status, [&] { return LengthOf(op->op->output_arg(), output_name, AttrsOf(*op->op, op->def)); });
}
TF_AttrType TFE_OpGetAttrType(TFE_Op* op, const char* attr_name, unsigned char* is_list, TF_Status* status) {
  return Guard(status, [&] { return AttrType(*op->op, attr_name, is_list); });
}
TF_AttrType TFE_OpNameGetAttrType(TFE_Context* /*ctx*/, const char* op_or_function_name, const char* attr_name,
                                  unsigned char* is_list, TF_Status* status) {
  return Guard(status, [&] { return AttrType(BuiltInOp(op_or_function_name), attr_name, is_list); });
}

void TFE_Execute(TFE_Op* op, TFE_TensorHandle** retvals, int* num_retvals, TF_Status* status) {
  Guard(status, [&] {
    ThrowUnlessOk(op->status);
    const std::shared_ptr<TFE_Context::Compiled> compiled = CompiledFor(*op);
    const Runner::Names& names = compiled->names;
    if (*num_retvals < std::ssize(names.fetches)) {
      Fail(TF_INVALID_ARGUMENT, "op {} has {} outputs, but there is room for {}", op->def.op(), names.fetches.size(),
           *num_retvals);
    }
    std::vector<tfmini::Tensor> feeds;
    feeds.reserve(op->inputs.size());
    for (const TFE_TensorHandle& input : op->inputs) feeds.push_back(ToFeed(&input.tensor));
    std::vector<std::unique_ptr<TFE_TensorHandle>> results;
    for (tfmini::Tensor& result : compiled->runner.Run({{}, [&names] { return names; }, feeds, 0, {}})) {
      results.push_back(std::make_unique<TFE_TensorHandle>(TFE_TensorHandle{FromResult(std::move(result))}));
    }
    *num_retvals = static_cast<int>(results.size());
    for (std::unique_ptr<TFE_TensorHandle>& result : results) *retvals++ = result.release();
    // As in TensorFlow, the op can take new inputs.
    op->inputs.clear();
    op->input_types.clear();
    op->next_arg = 0;
  });
}
