#include "importers/import.h"

#include "core/errors.h"
#include "core/files.h"
#include "importers/read_graph.h"
#include "tfmini_graph.pb.h"

namespace tfmini {

ImportedModel ImportBytes(std::string_view bytes, const ImportOptions& /*options*/) {
  pb::GraphDef proto;
  if (!proto.ParseFromArray(bytes.data(), bytes.size())) Fail(ErrorCode::kInvalidModel, "not a binary GraphDef");
  return {.format = "GraphDef", .graph = ReadGraph(proto)};
}

ImportedModel ImportPath(const std::string& path, const ImportOptions& options) {
  return ImportBytes(ReadFile(path).bytes, options);
}

std::vector<OpDef> ImportOpList(const std::string& path) {
  const FileBytes file = ReadFile(path);
  pb::OpList proto;
  if (!proto.ParseFromArray(file.bytes.data(), file.bytes.size())) Fail(ErrorCode::kInvalidModel, "not an OpList");
  return ReadOpList(proto);
}

void RegisterImporterKernels(KernelTable& /*kernels*/) {}

}  // namespace tfmini
