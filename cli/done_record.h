// What --skip-done goes by: a hidden file in each folder of results, which says what each result was made from.
#pragma once

#include <chrono>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "cli/feeds.h"
#include "cli/folder_files.h"

namespace tfmini::cli {

// A digest of all that decides the results of a folder's files, but for those files themselves: the model's files,
// the options and the other feeds. The model was read no earlier than `loading_began`.
std::string RecipeOf(const Model& model, const Options& options, const Feeds& shared,
                     const std::vector<std::string>& fetches, const std::vector<Destination>& destinations,
                     std::chrono::system_clock::time_point loading_began);

class DoneRecord {
 public:
  // Reads the records in these folders, and notes the state of `files`, which must outlive it and be read after this.
  DoneRecord(std::string recipe, const std::vector<Destination>& folders, const std::vector<FolderFile>& files);

  static std::string PathIn(const std::string& folder);

  // Whether the file's results were made by this recipe from the file as it is, and have not been touched since.
  bool IsDone(size_t index) const;
  // For when the file's results have been written. Throws Error.
  void MarkDone(size_t index) const;

 private:
  using Entries = std::map<std::string, std::string>;  // Digests of a result's name, and of its making.
  Entries::value_type EntryOf(size_t index, size_t destination) const;

  std::string recipe_;
  std::vector<Destination> folders_;
  const std::vector<FolderFile>& files_;
  std::vector<std::string> input_states_;
  std::vector<Entries> earlier_;  // For each folder.
};

}  // namespace tfmini::cli
