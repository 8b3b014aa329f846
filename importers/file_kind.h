// Telling what a file is by its content. The first bytes are enough, so a file that is cut off is still recognised.
#pragma once

#include <string>
#include <string_view>

namespace tfmini {

enum class FileKind { kOther, kGraphDef, kMetaGraph, kSavedModel, kOpList, kCheckpointState, kArchive };

// Such as "GraphDef".
std::string_view KindName(FileKind kind);

FileKind BinaryKind(std::string_view bytes);
// For UTF-8 text.
FileKind TextKind(std::string_view text);

// What a file of no known kind is, and the way out, such as "it is a 7z archive; unpack it". Empty if unknown.
std::string_view DescribeForeign(std::string_view bytes);

// Whether the bytes start as text does.
bool LooksLikeText(std::string_view bytes);

}  // namespace tfmini
