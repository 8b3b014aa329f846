#include "runtime/plugins/api.h"

#include <utility>

#include "core/errors.h"
#include "runtime/plugins/node_context.h"
#include "runtime/plugins/registration.h"

void TfminiContext::Call(tfmini::FunctionRef<void()> callback) {
  try {
    callback();
  } catch (const std::exception&) {
    KeepFailure();
  } catch (...) {
    tfmini::PluginApi().fail(this, "the plug-in let an exception escape");
  }
  if (failed_.exchange(false)) std::rethrow_exception(std::exchange(failure_, nullptr));
}

namespace tfmini {
namespace {

// Thunk<&Class::Method>::Call is the C function for a method of one kind of context.
template <auto kMethod>
struct Thunk;

template <class Result, class Class, class... Args, Result (Class::*kMethod)(Args...)>
struct Thunk<kMethod> {
  static Result Call(TfminiContext* context, Args... args) noexcept {
    try {
      if (auto* self = dynamic_cast<Class*>(context)) return (self->*kMethod)(args...);
      Fail("the plug-in called a function that is only for {}", Class::kCallers);
    } catch (...) {
      if (context != nullptr) context->KeepFailure();
      return Result();
    }
  }
};

void FailCallback(TfminiContext* context, const char* message) noexcept {
  try {
    Fail("{}", message != nullptr && *message != '\0' ? message : "the plug-in failed, and gave no reason");
  } catch (...) {
    if (context != nullptr) context->KeepFailure();
  }
}

int32_t HasFailed(TfminiContext* context) noexcept { return context == nullptr || context->failed() ? 1 : 0; }

int32_t IsStopped(TfminiContext* context) noexcept {
  Thunk<&NodeContext::ThrowIfStopped>::Call(context);
  return HasFailed(context);
}

}  // namespace

const TfminiApi& PluginApi() {
  static constexpr TfminiApi kApi{
      .struct_size = sizeof(TfminiApi),
      .abi = TFMINI_PLUGIN_ABI,
      .fail = FailCallback,
      .failed = HasFailed,
      .add_op = Thunk<&Registration::AddOp>::Call,
      .add_kernel = Thunk<&Registration::AddKernel>::Call,
      .node_name = Thunk<&NodeContext::NodeName>::Call,
      .input_count = Thunk<&NodeContext::InputCount>::Call,
      .output_count = Thunk<&NodeContext::OutputCount>::Call,
      .attr_count = Thunk<&NodeContext::AttrCount>::Call,
      .attr_int = Thunk<&NodeContext::AttrInt>::Call,
      .attr_float = Thunk<&NodeContext::AttrFloat>::Call,
      .attr_string = Thunk<&NodeContext::AttrString>::Call,
      .attr_shape = Thunk<&NodeContext::AttrShape>::Call,
      .attr_tensor = Thunk<&NodeContext::AttrTensor>::Call,
      .get_string = Thunk<&NodeContext::GetString>::Call,
      .input = Thunk<&NodeContext::Input>::Call,
      .set_output_shape = Thunk<&NodeContext::SetOutputShape>::Call,
      .output = Thunk<&NodeContext::Output>::Call,
      .allocate_output = Thunk<&NodeContext::AllocateOutput>::Call,
      .forward_input = Thunk<&NodeContext::ForwardInput>::Call,
      .set_string = Thunk<&NodeContext::SetString>::Call,
      .scratch = Thunk<&NodeContext::Scratch>::Call,
      .stream = Thunk<&NodeContext::StreamHandle>::Call,
      .parallel_for = Thunk<&NodeContext::RunInParallel>::Call,
      .warn = Thunk<&NodeContext::Warn>::Call,
      .input_shape = Thunk<&NodeContext::InputShape>::Call,
      .stopped = IsStopped,
      .count_memory = Thunk<&NodeContext::CountMemory>::Call,
      .read_file = Thunk<&NodeContext::ReadAsset>::Call,
      .output_resource = Thunk<&NodeContext::OutputResource>::Call,
      .get_object = Thunk<&NodeContext::GetObject>::Call,
      .set_object = Thunk<&NodeContext::SetObject>::Call,
      .table_values = Thunk<&NodeContext::TableValues>::Call,
      .table_find = Thunk<&NodeContext::TableFind>::Call,
  };
  return kApi;
}

}  // namespace tfmini
