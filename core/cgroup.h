#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "core/function_ref.h"

namespace tfmini {

// The limits of this process's control groups, of either version. The groups above its own bind it too.
// Each function gives UINT64_MAX where there is no limit.
class Cgroups {
 public:
  // `root` stands before /proc and /sys.
  explicit Cgroups(std::string root = {});

  uint64_t MemoryBytes() const;
  // The whole processors that the CPU quota amounts to, and at least one.
  uint64_t Processors() const;

 private:
  // Over the folders of the process's group and those above it. Version 2's one hierarchy has the controller "".
  uint64_t Least(std::string_view controller, FunctionRef<uint64_t(const std::string& folder)> limit_in) const;

  std::string root_;
  std::string memberships_;
};

}  // namespace tfmini
