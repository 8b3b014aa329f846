// A file that holds one message, in any of the ways in which it can be saved.
#pragma once

#include <string>
#include <vector>

#include "core/files.h"
#include "importers/file_kind.h"
#include "importers/large_contents.h"

namespace google::protobuf {
class Message;
}  // namespace google::protobuf

namespace tfmini {

class MessageFile {
 public:
  // Unpacks and decodes as far as that can lead to a message. Throws Error if the packing is damaged.
  explicit MessageFile(FileBytes file);

  FileKind kind() const { return kind_; }
  std::string_view bytes() const { return file_.bytes; }
  // Such as "text GraphDef, gzipped".
  std::string Format() const;

  // Adds a warning for each field in a text that TensorFlow does not have. Throws Error with the place of a fault.
  // The result refers to this file.
  LargeContents Parse(google::protobuf::Message& message, std::vector<std::string>& warnings) const;

  // Throws the Error for a file that is not `wanted`, such as "a TensorFlow model", saying what it is instead.
  [[noreturn]] void Refuse(std::string_view wanted) const;

 private:
  void Unpack();
  LargeContents ParseBinary(google::protobuf::Message& message) const;
  void ParseText(google::protobuf::Message& message, std::vector<std::string>& warnings) const;

  FileBytes file_;
  FileKind kind_ = FileKind::kOther;
  bool gzipped_ = false;
  bool text_ = false;
};

}  // namespace tfmini
