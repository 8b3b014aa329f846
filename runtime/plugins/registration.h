#pragma once

#include <map>
#include <string>
#include <vector>

#include "runtime/plugins/api.h"
#include "runtime/plugins/callback_kernel.h"
#include "runtime/plugins/content.h"

namespace tfmini {

// The context of a plug-in's entry point. Its functions throw Error.
class Registration : public TfminiContext {
 public:
  static constexpr char kCallers[] = "its entry point";

  void AddOp(const TfminiOp* given);
  void AddKernel(const TfminiKernel* given);

  // Gives each kernel its op's shape function.
  PluginContent Finish();

 private:
  PluginContent content_;
  std::vector<KernelCallbacks> callbacks_;  // For each of the kernels.
  std::map<std::string, ShapeCallback> shapes_;
};

}  // namespace tfmini
