// What a plug-in's kernel reaches beyond its tensors: resources, tables, files and the run's limits.
#include "core/session_state.h"
#include "kernels/cpu/lookup/table.h"
#include "runtime/plugins/node_context.h"

namespace tfmini {
namespace {

struct Content {
  std::string kind;
  std::shared_ptr<void> value;
  MemoryCharge charge;
};

struct PluginObject final : Object {
  static constexpr std::string_view kKind = "a plug-in's resource";
  std::string_view kind() const override { return content ? content->kind : kKind; }
  Handle Clone() const override { return std::make_shared<PluginObject>(*this); }

  std::shared_ptr<const Content> content;
};

PluginObject& AsPluginObject(const Handle& handle) {
  auto* object = dynamic_cast<PluginObject*>(handle.get());
  if (object == nullptr)
    Fail("the handle must be {}, but is {}", PluginObject::kKind, handle ? handle->kind() : "null");
  return *object;
}

}  // namespace

void NodeContext::RequireRun(std::string_view function) const {
  if (phase_ != Phase::kCreate) RequirePhase(Phase::kCompute, function);
}

void NodeContext::ThrowIfStopped() {
  RequireRun("stopped");
  if (stop_rule_ != nullptr && Work::Current() != nullptr) Work::Current()->CheckStop(*stop_rule_);
}

void NodeContext::CountMemory(uint64_t bytes) {
  RequireRun("count_memory");
  const std::scoped_lock lock(counted_mutex_);
  counted_.Resize(counted_.bytes() + std::min<uint64_t>(bytes, INT64_MAX));
}

const char* NodeContext::ReadAsset(const char* path, size_t* size) {
  RequireRun("read_file");
  if (path == nullptr || size == nullptr) Fail("the plug-in calls read_file with NULL");
  const FileBytes file = run_->state().Read(path);
  kept_.push_back(file.owner);
  *size = file.bytes.size();
  return file.bytes.empty() ? "" : file.bytes.data();
}

const TfminiTensor* NodeContext::OutputResource(int64_t index, const char* name) {
  RequirePhase(Phase::kCompute, "output_resource");
  Lent& output = UnsetOutput(index, {});
  if (name == nullptr || run_->output_type(static_cast<int>(index)) != DType::kResource) {
    Fail("output_resource needs a name, and an output of type resource");
  }
  const auto create = [] { return std::make_shared<PluginObject>(); };
  return output.Hold(MakeHandle(DType::kResource, run_->state().Resource(std::string("plug-in ") + name, create)));
}

NodeContext::Lent& NodeContext::HandlesOf(const TfminiTensor* view, int64_t index) {
  Lent& lent = LentAs(view);
  if (!IsHandle(lent.tensor.dtype())) Fail("the plug-in uses a tensor of type {} as handles", lent.tensor.dtype());
  CheckedIndex(index, lent.tensor.size(), "handle");
  return lent;
}

void* NodeContext::GetObject(const TfminiTensor* handles, int64_t index, const char* kind) {
  RequirePhase(Phase::kCompute, "get_object");
  const Handle& handle = Handles(HandlesOf(handles, index).tensor)[index];
  const std::shared_ptr<const Content> content = handle ? AsPluginObject(handle).content : nullptr;
  if (!content) return nullptr;
  const std::string_view wanted = kind != nullptr ? kind : "";
  if (content->kind != wanted) Fail("the handle must be {}, but is {}", wanted, content->kind);
  kept_.push_back(content);
  return content->value.get();
}

void NodeContext::SetObject(const TfminiTensor* handles, int64_t index, const TfminiObject* given) {
  if (given == nullptr || given->struct_size != sizeof *given)
    Fail("the TfminiObject is NULL or has a wrong struct_size");
  std::shared_ptr<void> value(
      given->value, given->release != nullptr ? given->release : [](void* /*value*/) {});
  RequirePhase(Phase::kCompute, "set_object");
  if (given->kind == nullptr) Fail("the plug-in gives an object without a kind");
  Lent& lent = HandlesOf(handles, index);
  Handle& handle = Handles(lent.tensor)[index];
  if (lent.writable) {
    handle = std::make_shared<PluginObject>();
  } else if (lent.tensor.dtype() == DType::kVariant) {
    Fail("the plug-in writes to a variant that it did not allocate");
  }
  AsPluginObject(handle).content =
      std::make_shared<const Content>(Content{given->kind, std::move(value), MemoryCharge(given->bytes)});
}

const TfminiTensor* NodeContext::TableValues(int64_t input) {
  RequirePhase(Phase::kCompute, "table_values");
  Input(input);
  Lent& handle = inputs_[input];
  handle.table = &ObjectOf<Table>(handle.tensor).Readable();
  return other_tensors_.emplace_back().Hold(handle.table->values());
}

int64_t NodeContext::TableFind(int64_t input, const void* key, size_t size) {
  const KeyedRows* table = inputs_[CheckedIndex(input, inputs_.size(), "input")].table;
  if (table == nullptr) Fail("the plug-in calls table_find before table_values");
  if (key == nullptr && size != 0) Fail("the plug-in gives NULL for a key of {} bytes", size);
  return table->Find(std::string_view(static_cast<const char*>(key), size));
}

}  // namespace tfmini
