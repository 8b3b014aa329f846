// Guesses at the interface of a graph that has no signature.
#pragma once

#include <vector>

#include "compiler/lower/names.h"
#include "tfmini/model.h"

namespace tfmini {

// The placeholders, but for those that only serve to load weights, and what a queue or an iterator supplies.
std::vector<TensorRef> LikelyInputs(const Model::Impl& model);

// What a queue or an iterator declares of such a tensor.
PartialShape SuppliedShape(const Model::Impl& model, const TensorRef& tensor);

// The results that nothing reads but saving, training and logging. Where some come from the inputs, only those; where
// an unfrozen graph has named some with an Identity, only those.
std::vector<TensorRef> LikelyOutputs(const Model::Impl& model);

}  // namespace tfmini
