#include "tfmini/model.h"

#include "core/boundary.h"
#include "core/errors.h"
#include "core/files.h"
#include "core/fork.h"
#include "core/work.h"
#include "runtime/inspect/features.h"
#include "runtime/inspect/freeze.h"
#include "runtime/inspect/inspect.h"
#include "runtime/inspect/interface.h"
#include "runtime/model/model_impl.h"

namespace tfmini {
namespace {

std::shared_ptr<const Model::Impl> LoadWith(const LoadOptions& options,
                                            FunctionRef<ImportedModel(const ImportOptions&)> import) {
  const StopRule rule = StopRule::Of(options.timeout_seconds, options.cancellation);
  const auto budget = std::make_shared<Budget>(options.limits);
  const Work work(*budget, &rule);
  const ScopedNoFork whole;
  return std::make_shared<const Model::Impl>(import({options.tags, options.checkpoint.string()}), options, budget);
}

class ModelWork {
 public:
  explicit ModelWork(const Model::Impl& model) : work_(model.budget()) {}

 private:
  Work work_;
  ScopedNoFork whole_;
};

}  // namespace

Model Model::Load(const std::filesystem::path& path, const LoadOptions& options) try {
  return Model(LoadWith(options, [&](const ImportOptions& how) { return ImportPath(path.string(), how); }));
} catch (...) {
  RethrowAsError("loading the model");
}

Model Model::FromBytes(const void* data, size_t size, const LoadOptions& options) try {
  const std::string_view bytes(static_cast<const char*>(data), size);
  return Model(LoadWith(options, [&](const ImportOptions& how) { return ImportBytes(bytes, how); }));
} catch (...) {
  RethrowAsError("loading the model");
}

std::vector<std::filesystem::path> Model::files() const try {
  const std::vector<std::string>& files = impl_->imported().files;
  return {files.begin(), files.end()};
} catch (...) {
  RethrowAsError("listing the files");
}

std::vector<TensorInfo> Model::inputs() const try {
  const ModelWork work(*impl_);
  return ModelInputs(*impl_);
} catch (...) {
  RethrowAsError("listing the inputs");
}

std::vector<TensorInfo> Model::outputs() const try {
  const ModelWork work(*impl_);
  return ModelOutputs(*impl_);
} catch (...) {
  RethrowAsError("listing the outputs");
}

const std::vector<Signature>& Model::signatures() const { return impl_->imported().signatures; }

std::vector<TensorInfo> Model::tensors() const try {
  const ModelWork work(*impl_);
  return ModelTensors(*impl_);
} catch (...) {
  RethrowAsError("listing the tensors");
}

std::vector<TensorInfo> Model::example_features() const try {
  const ModelWork work(*impl_);
  return ExampleFeatures(*impl_);
} catch (...) {
  RethrowAsError("listing the features");
}

TensorInfo Model::Describe(const std::string& name) const try {
  const ModelWork work(*impl_);
  return DescribeTensor(*impl_, name);
} catch (...) {
  RethrowAsError("describing a tensor");
}

ModelReport Model::Inspect() const try {
  const ModelWork work(*impl_);
  return InspectModel(*impl_);
} catch (...) {
  RethrowAsError("inspecting the model");
}

void Model::Freeze(const std::filesystem::path& path, const std::vector<std::string>& inputs,
                   const std::vector<std::string>& outputs, const NamedTensors& fixed) const try {
  const ModelWork work(*impl_);
  WriteFileAtomically(path.string(), ExportGraphDef(FreezeModel(*impl_, inputs, outputs, fixed)));
} catch (...) {
  RethrowAsError("freezing the model");
}

Model Model::Extended(const void* data, size_t size) const try {
  const ModelWork work(*impl_);
  const ImportedModel more = ImportBytes({static_cast<const char*>(data), size}, {});
  return Model(std::make_shared<const Impl>(*impl_, more.graph, impl_->initial_state()));
} catch (...) {
  RethrowAsError("extending the model");
}

std::string BuiltInOpList() try { return ExportBuiltInOps(); } catch (...) {
  RethrowAsError("listing the ops");
}

}  // namespace tfmini
