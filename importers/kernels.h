// The parts of RegisterImporterKernels.
#pragma once

namespace tfmini {

class KernelTable;

void RegisterRestoreKernels(KernelTable& kernels);
void RegisterExampleKernels(KernelTable& kernels);
void RegisterTensorProtoKernels(KernelTable& kernels);

}  // namespace tfmini
