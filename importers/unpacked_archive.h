#pragma once

#include <string>
#include <string_view>

namespace tfmini {

// A zip or tar archive's files, in a private temporary folder that lasts as long as this does. It holds nothing but
// folders and regular files, so no name in it leads outside.
class UnpackedArchive {
 public:
  // `name` is what messages call the archive. Throws Error if it is damaged or passes a limit.
  UnpackedArchive(std::string_view bytes, std::string name);
  UnpackedArchive(const UnpackedArchive&) = delete;
  UnpackedArchive& operator=(const UnpackedArchive&) = delete;
  ~UnpackedArchive();

  // The real path of a name in the archive. Throws Error if that would lie outside.
  std::string PathOf(const std::string& name) const;
  // The text with the archive's name in place of the folder.
  std::string Shown(std::string text) const;

 private:
  explicit UnpackedArchive(std::string name);
  void Unpack(std::string_view bytes) const;

  std::string name_;
  std::string folder_;
};

}  // namespace tfmini
