#include "tfmini/model.h"

#include "core/errors.h"
#include "core/files.h"
#include "runtime/freeze.h"
#include "runtime/inspect/inspect.h"
#include "runtime/inspect/interface.h"
#include "runtime/model_impl.h"

namespace tfmini {
namespace {

ImportOptions ImportOptionsOf(const LoadOptions& options) { return {options.tags, options.checkpoint.string()}; }

}  // namespace

Model Model::Load(const std::filesystem::path& path, const LoadOptions& options) {
  return Model(std::make_shared<const Impl>(ImportPath(path.string(), ImportOptionsOf(options)), options));
}

Model Model::FromBytes(const void* data, size_t size, const LoadOptions& options) {
  const std::string_view bytes(static_cast<const char*>(data), size);
  return Model(std::make_shared<const Impl>(ImportBytes(bytes, ImportOptionsOf(options)), options));
}

std::vector<TensorInfo> Model::inputs() const { return ModelInputs(*impl_); }

std::vector<TensorInfo> Model::outputs() const { return ModelOutputs(*impl_); }

TensorInfo Model::Describe(const std::string& name) const { return DescribeTensor(*impl_, name); }

ModelReport Model::Inspect() const { return InspectModel(*impl_); }

void Model::Freeze(const std::filesystem::path& path, const std::vector<std::string>& inputs,
                   const std::vector<std::string>& outputs) const {
  WriteFileAtomically(path.string(), ExportGraphDef(FreezeModel(*impl_, inputs, outputs)));
}

}  // namespace tfmini
