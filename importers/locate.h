// From whatever part of a model a user names to the file that holds its graph.
#pragma once

#include <string>

#include "importers/message_file.h"

namespace tfmini {

struct LocatedModel {
  std::string path;
  MessageFile file;
  std::string checkpoint;  // The prefix, if it was a checkpoint that led here.
  std::string inside;      // The rest of a path that goes on into an archive.
};

// The file need not be a model, if nothing better is found. Throws Error, saying which file to name, where several
// or none can be meant.
LocatedModel LocateModel(const std::string& path);

// The same for the root of an archive, where the model may lie below folders that hold nothing else.
LocatedModel LocateInArchive(std::string folder);

}  // namespace tfmini
