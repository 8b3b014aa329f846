#pragma once

#include "core/files.h"
#include "kernels/cpu/lookup/table.h"

namespace tfmini {

// How the lines of a text file become keys and values.
struct VocabularyFormat {
  static constexpr int64_t kWholeLine = -2;
  static constexpr int64_t kLineNumber = -1;

  int64_t key_column = kWholeLine;
  int64_t value_column = kLineNumber;
  int64_t lines = -1;  // How many to read, or -1 for all.
  int64_t first_number = 0;
  char delimiter = '\t';
};

// A byte order mark, UTF-16 and carriage returns make no difference. Throws Error with the faulty line's number.
void ImportVocabulary(const FileBytes& file, const VocabularyFormat& format, Table& table);

}  // namespace tfmini
