// Reading and writing whole files.
#pragma once

#include <array>
#include <memory>
#include <string>
#include <string_view>

#include "core/function_ref.h"

namespace tfmini {

class MappedFile;

// A file's content. Nothing that happens to the file afterwards changes it.
struct FileBytes {
  std::string_view bytes;
  std::shared_ptr<const void> owner;
  const MappedFile* mapping = nullptr;  // The owner, if the bytes are mapped.
};

// These read a file or a pipe into memory. They throw Error with the path and the system's reason, and if the bytes
// change meanwhile.
std::string ReadContent(const std::string& path);
FileBytes ReadFile(const std::string& path);
// The same, but a large file becomes a MappedFile where it can.
FileBytes ReadWeightsFile(const std::string& path);

// Calls `write` with the descriptor of a new file beside `path`, which replaces `path` only once all went well.
// What is no regular file, such as a pipe, is written directly. Throws Error with the path and the system's reason.
void WriteFileAtomically(const std::string& path, FunctionRef<void(int descriptor)> write);
void WriteFileAtomically(const std::string& path, std::string_view bytes);

// Absolute, with links resolved as far as the path exists. Empty if the system cannot tell.
std::string RealPath(const std::string& path);

// Where large temporary files go, best first.
std::array<const char*, 2> TemporaryFolders();

// Throws Error with the system's reason.
void WriteAll(int descriptor, std::string_view bytes);

}  // namespace tfmini
