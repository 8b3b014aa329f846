// Constants whose elements stay in a mapped copy of the model's file (core/mapped_file.h).
//
// They lie at any byte offset, so they are read with memcpy or unaligned loads, never as T*. Once constants are
// folded, only the float32 weights (input 1) of Conv2D and MatMul and the tables of GatherV2 can be such tensors.
#pragma once

#include "tfmini/tensor.h"

namespace tfmini {

bool IsMapped(const Tensor& tensor);

// Gives the system back the memory that reading a mapped tensor, or a view of one, has taken. The values stay readable.
// Does nothing to any other tensor.
void ReleasePages(const Tensor& tensor);

// A copy on the heap of a mapped tensor, and any other tensor itself.
Tensor Aligned(Tensor tensor);

}  // namespace tfmini
