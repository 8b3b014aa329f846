#include "compiler/lower/support.h"

#include <algorithm>

#include "compiler/lower/inline.h"
#include "importers/xla/tensorflow_ops.h"
#include "registry/adapt/adapt.h"
#include "registry/adapt/references.h"
#include "registry/ops/libraries.h"
#include "registry/ops/op_records.h"

namespace tfmini {

bool IsSupportedOp(std::string_view op, const KernelTable& kernels) {
  const auto runs = [&kernels](std::string_view name) {
    const Op canonical = OpNamed(name);
    return canonical->Has(kStructural | kInlined) || !kernels.Find(canonical).empty() ||
           !kernels.Find(Op(std::string(name), Op::Owner::kPlugin)).empty();
  };
  const std::vector<std::string_view> targets = AdaptsTo(op);
  return runs(op) || xla::HasFormula(op) || runs(ReferenceOpBecomes(op)) ||
         (!targets.empty() && std::ranges::all_of(targets, runs));
}

std::set<std::string> MissingOps(const Source& source, const Request& request, const KernelTable& kernels) {
  std::set<std::string> missing;
  std::set<std::string> seen;
  std::vector<std::string> functions;
  const auto visit = [&](std::string_view op, const AttrMap& attrs) {
    if (source.graph().functions.contains(op)) {
      functions.emplace_back(op);
    } else if (!IsSupportedOp(op, kernels)) {
      missing.emplace(op);
    }
    for (const auto& [name, attr] : attrs) {
      for (const FunctionAttr& function : attr.functions) functions.push_back(function.name);
    }
  };
  Notes unheard;
  const Graph graph = Inlined(source, request, unheard);
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (!IsStructural(graph[id]) && !graph[id].op->Has(kPlaceholder)) visit(graph[id].op.name(), graph[id].attrs);
  }
  while (!functions.empty()) {
    const auto function = source.graph().functions.find(functions.back());
    functions.pop_back();
    if (function == source.graph().functions.end() || !seen.insert(function->first).second) continue;
    for (const NodeDef& node : function->second.nodes) visit(node.op, node.attrs);
  }
  return missing;
}

void RethrowWithMissingOps(const Error& error, const Source& source, const Request& request,
                           const KernelTable& kernels) {
  std::map<std::string_view, std::string> by_library;
  try {
    for (const std::string& op :
         error.code() == ErrorCode::kUnsupported ? MissingOps(source, request, kernels) : std::set<std::string>()) {
      std::string& ops = by_library[LibraryOf(op)];
      ops += (ops.empty() ? "" : ", ") + op;
    }
  } catch (const Error&) {
    by_library.clear();  // Inlining is what has failed.
  }
  std::string text;
  for (const auto& [library, ops] : by_library)
    text += fmt::format("{}{} from {}", text.empty() ? ". The run lacks " : "; ", ops, library);
  throw Error(error.code(), error.what() + text);
}

}  // namespace tfmini
