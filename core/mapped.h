// Constants whose elements stay in the model's file, which is mapped.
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

// A copy on the heap of a mapped tensor, and any other tensor itself. Throws Error if the file has changed.
Tensor Aligned(Tensor tensor);

// Throws Error if the tensor is mapped and its file has been written to since it was opened.
void RequireUnchanged(const Tensor& tensor);

}  // namespace tfmini
