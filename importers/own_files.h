// Which files a model may read. An archive can hold links, and a graph can name any path, so a name proves nothing.
#pragma once

#include <string>
#include <vector>

namespace tfmini {

// The real paths of those `wanted` files and folders that belong to the model whose graph is the file `model_path`.
// One does if it lies under the graph's folder, with no link and no hidden name on the way. So does a link to a file
// beside the graph, or beside the file that the graph's own name links to, which is how download caches are laid out,
// and a link to the same name there, as in a Kubernetes volume.
std::vector<std::string> OwnFiles(const std::string& model_path, std::vector<std::string> wanted);

}  // namespace tfmini
