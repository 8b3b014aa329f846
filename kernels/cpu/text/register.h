#pragma once

#include "registry/dispatch/kernel_table.h"

namespace tfmini {

void RegisterByteKernels(KernelTable& kernels);
void RegisterFormatKernels(KernelTable& kernels);
void RegisterHashKernels(KernelTable& kernels);
void RegisterJoinKernels(KernelTable& kernels);
void RegisterParseKernels(KernelTable& kernels);
void RegisterRegexKernels(KernelTable& kernels);
void RegisterScriptKernels(KernelTable& kernels);
void RegisterSubstringKernels(KernelTable& kernels);
void RegisterUnicodeKernels(KernelTable& kernels);

inline void RegisterTextKernels(KernelTable& kernels) {
  RegisterByteKernels(kernels);
  RegisterFormatKernels(kernels);
  RegisterHashKernels(kernels);
  RegisterJoinKernels(kernels);
  RegisterParseKernels(kernels);
  RegisterRegexKernels(kernels);
  RegisterScriptKernels(kernels);
  RegisterSubstringKernels(kernels);
  RegisterUnicodeKernels(kernels);
}

}  // namespace tfmini
