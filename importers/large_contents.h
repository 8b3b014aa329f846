// Keeps the bytes of large tensors away from the parser, which would copy them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/files.h"
#include "importers/file_kind.h"

namespace tfmini {

// The tensor_content fields that were taken out of a message.
struct LargeContents {
  std::vector<std::string_view> parts;
  const MappedFile* mapping = nullptr;  // The file that they lie in, if it is mapped.
};

// The binary message with a large_content field in place of each large tensor_content of a node's attr. What is
// malformed is passed on as it is, for the parser to refuse. `contents` refers to the file.
std::string WithoutLargeContents(const FileBytes& file, FileKind kind, LargeContents& contents);

}  // namespace tfmini
