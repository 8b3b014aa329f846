#include "runtime/inspect/inspect.h"

#include "runtime/inspect/interface.h"
#include "runtime/model_impl.h"

namespace tfmini {

ModelReport InspectModel(const Model::Impl& model) {
  ModelReport report;
  report.format = model.imported().format;
  report.producer = model.graph().producer;
  report.nodes = std::ssize(model.graph().nodes);
  report.inputs = ModelInputs(model);
  report.outputs = ModelOutputs(model);
  return report;
}

}  // namespace tfmini
