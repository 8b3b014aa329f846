#pragma once

#include "registry/dispatch/kernel_choice.h"

namespace tfmini {

// For a copy, a container op or a node with device kernels. Inputs that all of those decline make a trip to the host.
KernelChoice MakeDeviceStep(const NodeView& node, HostBackends on_host);

// The same for a node with Node::is_narrow.
KernelChoice MakeNarrowStep(const NodeView& node, HostBackends on_host);

}  // namespace tfmini
