#include "core/cgroup.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>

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

// Removes and returns what comes before the separator.
std::string_view TakeUntil(std::string_view& text, char separator) {
  const std::string_view taken = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(taken.size() + 1, text.size()));
  return taken;
}

// "max", "-1" and nothing all mean no limit.
uint64_t Number(std::string_view text) {
  uint64_t number = UINT64_MAX;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

uint64_t QuotaInProcessors(uint64_t quota, uint64_t period) {
  return quota == UINT64_MAX || period == UINT64_MAX || period == 0 ? UINT64_MAX
                                                                    : std::max<uint64_t>(quota / period, 1);
}

}  // namespace

Cgroups::Cgroups(std::string root) : root_(std::move(root)), memberships_(StartOfFile(root_ + "/proc/self/cgroup")) {}

uint64_t Cgroups::Least(std::string_view controller, FunctionRef<uint64_t(const std::string&)> limit_in) const {
  uint64_t least = UINT64_MAX;
  for (std::string_view lines = memberships_; !lines.empty();) {
    std::string_view group = TakeUntil(lines, '\n');  // Such as "0::/a/b" or "4:cpu,cpuacct:/a/b".
    TakeUntil(group, ':');
    if (fmt::format(",{},", TakeUntil(group, ':')).find(fmt::format(",{},", controller)) == std::string::npos) continue;
    for (size_t end = group.size(); end != std::string_view::npos; end = group.rfind('/')) {
      group = group.substr(0, end);
      least = std::min(least, limit_in(fmt::format("{}/sys/fs/cgroup/{}{}/", root_, controller, group)));
    }
  }
  return least;
}

uint64_t Cgroups::MemoryBytes() const {
  return std::min(
      Least("", [](const std::string& folder) { return Number(StartOfFile(folder + "memory.max")); }),
      Least("memory", [](const std::string& folder) { return Number(StartOfFile(folder + "memory.limit_in_bytes")); }));
}

uint64_t Cgroups::Processors() const {
  const auto version_1 = [](const std::string& folder) {
    return QuotaInProcessors(Number(StartOfFile(folder + "cpu.cfs_quota_us")),
                             Number(StartOfFile(folder + "cpu.cfs_period_us")));
  };
  const auto version_2 = [](const std::string& folder) {
    const std::string text = StartOfFile(folder + "cpu.max");
    std::string_view period = text;
    const std::string_view quota = TakeUntil(period, ' ');
    return QuotaInProcessors(Number(quota), Number(period));
  };
  return std::min(Least("cpu", version_1), Least("", version_2));
}

}  // namespace tfmini
