#include "importers/checkpoint/record_file.h"

#include <google/protobuf/message.h>

#include <climits>

#include "core/errors.h"
#include "importers/checkpoint/checkpoint.h"
#include "importers/file_kind.h"
#include "importers/gzip.h"

namespace tfmini {
namespace {

SortedTable OpenTable(const std::string& path) {
  FileBytes file = ReadCheckpointFile(path);
  try {
    if (!SortedTable::IsTable(file.bytes) && IsGzip(file.bytes)) file = Gunzip(file.bytes);
    if (file.bytes.empty() || LooksLikeText(file.bytes)) {
      const std::string_view what = DescribeForeign(file.bytes);
      if (!what.empty()) Fail(ErrorCode::kInvalidModel, "not a checkpoint: {}", what);
    }
    return SortedTable(std::move(file));
  } catch (...) {
    RethrowWithContext(fmt::format("'{}'", path));
  }
}

}  // namespace

RecordFile::RecordFile(const std::string& path) : path_(path), table_(OpenTable(path)) {}

bool RecordFile::Find(std::string_view key, google::protobuf::Message& record) try {
  const std::optional<std::string_view> value = table_.Find(key);
  if (value && (value->size() > INT_MAX || !record.ParseFromArray(value->data(), static_cast<int>(value->size())))) {
    Fail(ErrorCode::kInvalidModel, "a record of {} bytes is malformed", value->size());
  }
  return value.has_value();
} catch (...) {
  RethrowWithContext(fmt::format("'{}'", path_));
}

void RecordFile::ReadHeader(google::protobuf::Message& record) {
  if (!Find("", record)) Fail(ErrorCode::kInvalidModel, "'{}' is a table, but lacks a checkpoint's header", path_);
}

}  // namespace tfmini
