#include "core/machine_memory.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <string>
#include <string_view>

namespace tfmini {
namespace {

// Empty if there is no such file. ReadFile cannot serve, as it asks for the limits.
std::string StartOfFile(const std::string& path) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return {};
  char text[4096];
  const ssize_t count = read(descriptor, text, sizeof text);
  close(descriptor);
  return {text, static_cast<size_t>(std::max<ssize_t>(count, 0))};
}

// `groups` has lines such as "0::/a/b", and `marker` is what comes before the path. Those above a group bind it too.
uint64_t GroupLimit(std::string_view groups, std::string_view marker, const std::string& root, const char* file) {
  uint64_t least = UINT64_MAX;
  const size_t found = groups.find(marker);
  if (found == std::string_view::npos) return least;
  const size_t start = found + marker.size();
  std::string group(groups.substr(start, groups.find('\n', start) - start));
  for (size_t end = group.size(); end != std::string::npos; end = group.rfind('/')) {
    group.resize(end);
    const std::string text = StartOfFile(std::string(root).append(group).append(file));
    uint64_t bytes = UINT64_MAX;  // It stays so for "max".
    std::from_chars(text.data(), text.data() + text.size(), bytes);
    least = std::min(least, bytes);
  }
  return least;
}

uint64_t InstalledOrGranted() {
  const std::string groups = StartOfFile("/proc/self/cgroup");
  return std::min({static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES)) * static_cast<uint64_t>(sysconf(_SC_PAGESIZE)),
                   GroupLimit(groups, "0::", "/sys/fs/cgroup", "/memory.max"),
                   GroupLimit(groups, ":memory:", "/sys/fs/cgroup/memory", "/memory.limit_in_bytes")});
}

}  // namespace

uint64_t MachineMemory() {
  static const uint64_t granted = InstalledOrGranted();
  uint64_t least = granted;
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
    if (rlimit limit{}; getrlimit(resource, &limit) == 0) least = std::min<uint64_t>(least, limit.rlim_cur);
  }
  return least;
}

}  // namespace tfmini
