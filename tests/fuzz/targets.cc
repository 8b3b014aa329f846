#include "tests/fuzz/targets.h"

#include <cstdlib>
#include <fstream>

#include "core/errors.h"
#include "tfmini/io.h"

namespace tfmini::fuzz {

bool Succeeds(FunctionRef<void()> action) {
  try {
    action();
    return true;
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kInternal) throw;
    return false;
  }
}

bool Target::Takes(std::string_view input) const {
  return Succeeds([&] { run(input); });
}

size_t Target::FixedSize(std::string_view input) const { return form == Form::kLabelled ? input.find('\n') + 1 : 0; }

Labelled Labelled::Of(std::string_view input) {
  const size_t end = input.find('\n');
  if (end == std::string_view::npos) Fail("the input has no label");
  return {std::string(input.substr(0, end)), input.substr(end + 1)};
}

const std::filesystem::path& ScratchModels() {
  struct Folder {
    Folder() {
      std::string name = std::filesystem::temp_directory_path() / "tfmini-fuzz-XXXXXX";
      if (mkdtemp(name.data()) == nullptr) Fail(ErrorCode::kInternal, "cannot make the folder {}", name);
      path = name;
      std::filesystem::copy(TFMINI_SOURCE_DIR "/tests/data/models", path, std::filesystem::copy_options::recursive);
    }
    ~Folder() {
      std::error_code ignored;
      std::filesystem::remove_all(path, ignored);
    }
    std::filesystem::path path;
  };
  static const Folder folder;
  return folder.path;
}

void WithFile(const std::string& name, std::string_view bytes, FunctionRef<void()> action) {
  struct Restorer {
    ~Restorer() { WriteQuickly(path, original); }
    std::filesystem::path path;
    std::string original = ReadBytes(path);
  };
  const Restorer file{ScratchModels() / name};
  WriteQuickly(file.path, bytes);
  action();
}

void WriteQuickly(const std::filesystem::path& path, std::string_view bytes) {
  // Some file systems flush a file that is truncated and written again.
  std::error_code ignored;
  std::filesystem::remove(path, ignored);
  std::ofstream(path, std::ios::binary) << bytes;
}

}  // namespace tfmini::fuzz
