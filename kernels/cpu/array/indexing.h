// Gathering and scattering by index tensors, for plain tensors and variables alike.
// A row is a run of elements that one index selects. Lists of rows are int64 tensors.
#pragma once

#include "ir/attr.h"
#include "kernels/cpu/array/combine.h"

namespace tfmini {

// What an index outside the tensor does in the N-dimensional gathers and scatters.
enum class BadIndices : uint8_t { kFail, kSkip };
BadIndices BadIndicesPolicy(const AttrMap& attrs);

// The indices as rows. Throws Error unless all lie in [0, limit).
Tensor CheckedRows(const Tensor& indices, int64_t limit, Arena* arena);

// Fills `to` with the listed rows of `from`, each of `width` elements.
void GatherRows(const Tensor& from, std::span<const int64_t> rows, int64_t width, Tensor& to);

// Combines the rows of `updates`, in order, into the listed rows of `target`. Negative rows are left out.
void ScatterRows(Combine how, const Tensor& rows, const Tensor& updates, Tensor& target);

// These have the meaning of GatherV2, GatherNd, ResourceScatter* and TensorScatter*. A gather may share its input's
// memory. A scatter that throws has changed nothing.
Tensor Gathered(const Tensor& params, const Tensor& indices, int64_t axis, int64_t batch_dims, Arena* arena);
Tensor GatheredNd(const Tensor& params, const Tensor& indices, BadIndices policy, Arena* arena);
void Scatter(Combine how, const Tensor& indices, const Tensor& updates, Tensor& target, Arena* arena);
void ScatterNd(Combine how, const Tensor& indices, const Tensor& updates, BadIndices policy, Tensor& target,
               Arena* arena);

}  // namespace tfmini
