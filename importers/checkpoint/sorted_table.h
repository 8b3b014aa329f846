// The sorted table, in LevelDB's format, that is a V1 checkpoint or the index of a V2 one.
#pragma once

#include <optional>
#include <string_view>

#include "core/files.h"

namespace tfmini {

// Checks each block's checksum as it reads it. All methods throw Error for a damaged file.
class SortedTable {
 public:
  static bool IsTable(std::string_view bytes);

  explicit SortedTable(FileBytes file);

  // The value stays valid until the next call.
  std::optional<std::string_view> Find(std::string_view key);

 private:
  // Takes the block's offset and size from the front of `handle`.
  FileBytes ReadBlock(std::string_view handle) const;

  FileBytes file_;
  FileBytes index_;
  std::string_view block_handle_;  // Of `block_`, inside `index_`.
  FileBytes block_;
};

}  // namespace tfmini
