// The bytes of strings lie outside their tensors. A tensor is charged for them when the step that made it ends; until
// then, the kernels that can make much text of little say so as they go. All of these throw Error past memory_bytes.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "tfmini/tensor.h"

namespace tfmini {

// The running step makes so many more bytes of strings. Safe for threads.
void ExpectText(uint64_t bytes);

// `owner` is the tensor that `to` lies in, if that is known. It is charged at once, since it may outlast the step.
void CopyStrings(const std::string* from, std::string* to, int64_t count, const Tensor* owner);

// At the end of a step: charges those of its outputs that nothing else holds.
void SettleText(std::span<const Tensor> outputs);

}  // namespace tfmini
