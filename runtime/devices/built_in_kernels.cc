#include "runtime/devices/built_in_kernels.h"

#include "importers/import.h"
#include "kernels/cpu/register.h"
#include "kernels/mkl/register.h"

namespace tfmini {

const KernelTable& BuiltInKernels() {
  static const KernelTable table = [] {
    KernelTable kernels;
    RegisterCpuKernels(kernels);
    RegisterImporterKernels(kernels);
#ifdef TFMINI_HAS_ONEDNN
    RegisterMklKernels(kernels);
#endif
    return kernels;
  }();
  return table;
}

NodeView ViewOfNode(const Graph& graph, const Node& node, const KernelTable& kernels, SharedCache* cache) {
  std::vector<const Tensor*> constants;
  constants.reserve(node.inputs.size());
  for (const Edge input : node.inputs) constants.push_back(graph.ConstantAt(input));
  return {node.name, node.op, node.attrs, graph.InputTypes(node), node.types, std::move(constants), kernels, cache};
}

}  // namespace tfmini
