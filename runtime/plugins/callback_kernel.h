// Runs a plug-in's C functions as a kernel.
#pragma once

#include <memory>

#include "registry/dispatch/kernel_table.h"
#include "tfmini/plugin.h"

namespace tfmini {

struct ShapeCallback {
  decltype(TfminiOp::shape) function = nullptr;
  decltype(TfminiOp::infer) infer = nullptr;
  std::shared_ptr<void> user_data;
};

struct KernelCallbacks {
  decltype(TfminiKernel::create) create = nullptr;
  decltype(TfminiKernel::compute) compute = nullptr;
  decltype(TfminiKernel::destroy) destroy = nullptr;
  std::shared_ptr<void> user_data;
};

// Making a kernel calls nothing of the plug-in's; the first run does.
std::shared_ptr<const KernelMaker> CallbackKernelMaker(KernelCallbacks kernel, ShapeCallback shape);

// What a node carries so that the compiler calls `infer`. Null if there is no such function.
std::shared_ptr<const Params> CallbackRule(ShapeCallback shape);

}  // namespace tfmini
