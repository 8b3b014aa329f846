#include "tfmini/model.h"

#include "core/errors.h"
#include "core/files.h"
#include "core/threads.h"
#include "core/work.h"
#include "runtime/freeze.h"
#include "runtime/inspect/inspect.h"
#include "runtime/inspect/interface.h"
#include "runtime/model_impl.h"

namespace tfmini {
namespace {

std::shared_ptr<const Model::Impl> LoadWith(const LoadOptions& options,
                                            FunctionRef<ImportedModel(const ImportOptions&)> import) {
  const StopRule rule = StopRule::Of(options.timeout_seconds, options.cancellation);
  const auto budget = std::make_shared<Budget>(options.limits);
  const Work work(*budget, &rule);
  const ScopedThreads one_thread(1);
  return std::make_shared<const Model::Impl>(import({options.tags, options.checkpoint.string()}), options, budget);
}

// A model has no threads of its own; only sessions do.
class ModelWork {
 public:
  explicit ModelWork(const Model::Impl& model) : work_(model.budget()) {}

 private:
  Work work_;
  ScopedThreads one_thread_{1};
};

}  // namespace

Model Model::Load(const std::filesystem::path& path, const LoadOptions& options) {
  return Model(LoadWith(options, [&](const ImportOptions& how) { return ImportPath(path.string(), how); }));
}

Model Model::FromBytes(const void* data, size_t size, const LoadOptions& options) {
  const std::string_view bytes(static_cast<const char*>(data), size);
  return Model(LoadWith(options, [&](const ImportOptions& how) { return ImportBytes(bytes, how); }));
}

std::vector<TensorInfo> Model::inputs() const {
  const ModelWork work(*impl_);
  return ModelInputs(*impl_);
}

std::vector<TensorInfo> Model::outputs() const {
  const ModelWork work(*impl_);
  return ModelOutputs(*impl_);
}

TensorInfo Model::Describe(const std::string& name) const {
  const ModelWork work(*impl_);
  return DescribeTensor(*impl_, name);
}

ModelReport Model::Inspect() const {
  const ModelWork work(*impl_);
  return InspectModel(*impl_);
}

void Model::Freeze(const std::filesystem::path& path, const std::vector<std::string>& inputs,
                   const std::vector<std::string>& outputs) const {
  const ModelWork work(*impl_);
  WriteFileAtomically(path.string(), ExportGraphDef(FreezeModel(*impl_, inputs, outputs)));
}

}  // namespace tfmini
