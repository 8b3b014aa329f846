// The kernels of the steps that placement has put on a device.
#pragma once

#include <vector>

#include "registry/dispatch/kernel_choice.h"

namespace tfmini {

// The device kernels for a node in the order in which they are tried: plug-ins' first, and the GPU module's unless a
// plug-in has replaced the op. Those after the first that accepts the node take their inputs in the same places.
std::vector<KernelChoice::Candidate> DeviceCandidates(const NodeView& node);

// Whether a kernel with these traits wants input `i` of the node on the device.
bool TakesOnDevice(const KernelTraits& traits, const NodeView& node, size_t i);

// For a copy, a container op or a node with device kernels. Inputs that all of those decline make a trip to the host.
KernelChoice MakeDeviceStep(const NodeView& node, HostBackends on_host);

}  // namespace tfmini
