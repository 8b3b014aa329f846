// What one plug-in provides, whichever form it came in.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "registry/dispatch/kernel_table.h"
#include "registry/opdefs/op_def.h"

namespace tfmini {

struct PluginKernel {
  std::string op;
  std::vector<AttrDef> types;  // Type attrs, each with the values that the kernel takes.
  bool on_device = false;
  uint64_t host_inputs = 0;
  std::shared_ptr<const KernelMaker> maker;
  std::shared_ptr<const Params> rule;  // May be null.
};

struct PluginContent {
  std::vector<OpDef> ops;
  std::vector<PluginKernel> kernels;
};

}  // namespace tfmini
