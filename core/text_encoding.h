// Text files as editors and shells save them.
#pragma once

#include "core/files.h"

namespace tfmini {

// The same text as UTF-8 without a byte order mark. UTF-16 is told by its mark, or by starting with two ASCII
// characters; anything else is left as it is. Line ends stay. Throws Error if marked UTF-16 is malformed.
FileBytes DecodeText(FileBytes file);

}  // namespace tfmini
