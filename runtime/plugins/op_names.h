// A node that a plug-in serves gets a prefix on its op. No adaptation, pass or placement rule knows the result, so none
// can bypass a kernel that replaces a built-in one.
#pragma once

#include <string>
#include <string_view>

namespace tfmini {

inline constexpr std::string_view kPluginPrefix = "plugin:";
// For a node that only a GPU kernel takes.
inline constexpr std::string_view kGpuPluginPrefix = "gpu-plugin:";

inline std::string PluginOp(std::string_view op) { return std::string(kPluginPrefix).append(op); }
inline std::string GpuPluginOp(std::string_view op) { return std::string(kGpuPluginPrefix).append(op); }

inline bool IsPluginOp(std::string_view op) {
  return op.starts_with(kPluginPrefix) || op.starts_with(kGpuPluginPrefix);
}

// The op as a file names it.
inline std::string_view WithoutPluginPrefix(std::string_view op) {
  return IsPluginOp(op) ? op.substr(op.find(':') + 1) : op;
}

}  // namespace tfmini
