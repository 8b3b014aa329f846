// The tensors of the public API that need the GPU module: pinned, borrowed or adopted on a device, or copied to one.
#pragma once

#include "core/device.h"

namespace tfmini {

// The same elements as a tensor that `stream` does all copies of. It is never written to.
Tensor AttachedTo(Stream& stream, const Tensor& tensor);

}  // namespace tfmini
