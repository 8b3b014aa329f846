#pragma once

#include <string>
#include <string_view>

#include "importers/checkpoint/sorted_table.h"

namespace google::protobuf {
class Message;
}  // namespace google::protobuf

namespace tfmini {

// A table whose values are messages. Its errors name the file.
class RecordFile {
 public:
  explicit RecordFile(const std::string& path);

  // False if there is no such key.
  bool Find(std::string_view key, google::protobuf::Message& record);
  // The record under the empty key, which describes the file.
  void ReadHeader(google::protobuf::Message& record);

 private:
  std::string path_;
  SortedTable table_;
};

}  // namespace tfmini
