// The parts of RegisterImporterKernels.
#pragma once

namespace tfmini {

class KernelTable;

void RegisterRestoreKernels(KernelTable& kernels);

}  // namespace tfmini
