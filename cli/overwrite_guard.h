#pragma once

#include <map>
#include <string>

namespace tfmini::cli {

// Keeps a command from writing over a file that it reads, or writing one twice, under whatever names and links.
// Pipes and devices, such as /dev/null, hold nothing to lose and are left alone.
class OverwriteGuard {
 public:
  // All that is read must be given before anything that is written. `role` is such as "an input".
  void Reads(const std::string& path, const std::string& role);
  // Throws UsageError if the file is spoken for.
  void Writes(const std::string& path, const std::string& option);

 private:
  std::map<std::string, std::string> uses_;  // By the file's identity.
};

}  // namespace tfmini::cli
