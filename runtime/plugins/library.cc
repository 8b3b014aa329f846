#include "runtime/plugins/library.h"

#include <dlfcn.h>
#include <link.h>

#include <cstring>
#include <mutex>

#include "core/files.h"
#include "runtime/plugins/api.h"
#include "runtime/plugins/registration.h"

namespace tfmini {
namespace {

// dlopen maps segments without comparing them with the file's size, and then dies of SIGBUS.
void RequireWholeLibrary(std::string_view bytes) {
  ElfW(Ehdr) header;
  if (bytes.size() < sizeof header || !bytes.starts_with(ELFMAG)) {
    Fail("it is no shared library, and its name does not end in .cu");
  }
  std::memcpy(&header, bytes.data(), sizeof header);
  const auto require_inside = [&bytes](size_t offset, size_t size) {
    if (offset > bytes.size() || size > bytes.size() - offset) Fail("the library is cut off at {} bytes", bytes.size());
  };
  ElfW(Phdr) segment;
  if (header.e_phentsize != sizeof segment) return;  // For another machine, as dlopen will say.
  require_inside(header.e_phoff, header.e_phnum * sizeof segment);
  for (size_t i = 0; i < header.e_phnum; ++i) {
    std::memcpy(&segment, bytes.data() + header.e_phoff + i * sizeof segment, sizeof segment);
    if (segment.p_type == PT_LOAD) require_inside(segment.p_offset, segment.p_filesz);
  }
}

}  // namespace

PluginContent RunEntryPoint(const std::function<void(const TfminiApi*, TfminiContext*)>& entry_point) {
  if (!entry_point) Fail("the function is empty");
  static std::recursive_mutex one_at_a_time;
  const std::scoped_lock lock(one_at_a_time);
  Registration registration;
  registration.Call([&] { entry_point(&PluginApi(), &registration); });
  return registration.Finish();
}

PluginContent LoadLibrary(const std::filesystem::path& path) {
  RequireWholeLibrary(ReadFile(path.string()).bytes);
  // Absolute, or dlopen would search the system's folders for a bare name.
  void* library = dlopen(absolute(path).c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) Fail("the library does not load: {}", dlerror());
  const auto abi = reinterpret_cast<decltype(&tfmini_plugin_abi)>(dlsym(library, "tfmini_plugin_abi"));
  const auto init = reinterpret_cast<decltype(&tfmini_plugin_init)>(dlsym(library, "tfmini_plugin_init"));
  if (abi == nullptr || init == nullptr) {
    Fail("the library is no tfmini plug-in: it does not export {}, which TFMINI_PLUGIN of tfmini/plugin.h defines",
         abi == nullptr ? "tfmini_plugin_abi" : "tfmini_plugin_init");
  }
  if (const int64_t version = abi(); version < 1 || version > TFMINI_PLUGIN_ABI) {
    Fail(ErrorCode::kUnsupported,
         "it was built for plug-in ABI {}, but this tfmini has ABI {}; update tfmini, or rebuild the plug-in against "
         "this tfmini's header",
         version, TFMINI_PLUGIN_ABI);
  }
  return RunEntryPoint(init);
}

}  // namespace tfmini
