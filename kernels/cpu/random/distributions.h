// Fills tensors with random values. Each function spends the stream's words as TensorFlow's CPU kernel does, so the
// same stream gives the same values.
#pragma once

#include "core/tensors.h"
#include "kernels/cpu/random/philox.h"

namespace tfmini {

// For every float type.
void FillUniform(const Philox& stream, Tensor& y);
void FillNormal(const Philox& stream, Tensor& y);
void FillTruncatedNormal(const Philox& stream, Tensor& y);

// For integers of 32 and 64 bits. The bounds are scalars; throws Error unless low < high or y is empty.
void FillUniformInt(const Philox& stream, const Tensor& low, const Tensor& high, Tensor& y);
void FillBits(const Philox& stream, Tensor& y);

// The shape of the samples that are drawn from [batch, classes] logits. Throws Error for wrong arguments.
Shape MultinomialShape(const Tensor& logits, const Tensor& num_samples);
// Logits that are not finite are never drawn. A row with no other gives the number of classes.
void FillMultinomial(Philox stream, const Tensor& logits, Tensor& y);

void Shuffle(Philox stream, std::span<int64_t> values);
// Fills y, which has the shape of x, with the rows of x.
void ShuffleRows(const Philox& stream, const Tensor& x, Tensor& y);

}  // namespace tfmini
