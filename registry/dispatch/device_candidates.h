#pragma once

#include "registry/dispatch/kernel_choice.h"

namespace tfmini {

// Whether a kernel with these traits finds input `i` on the device.
bool TakesOnDevice(const KernelTraits& traits, const NodeView& node, size_t i);

// The node's kernels on a device, from plug-ins and from `gpu`, that take their inputs where the first to accept it
// does.
std::vector<KernelChoice::Candidate> DeviceCandidates(const NodeView& node, const KernelTable& gpu,
                                                      bool is_narrow = false);

}  // namespace tfmini
