// The object graph of a TensorFlow 2 SavedModel, which says what tf.saved_model.load makes of the file.
#pragma once

#include "importers/import.h"

namespace tfmini {
namespace pb {
class MetaGraphDef;
}  // namespace pb

// An object makes its anonymous table once, when it is loaded. So each becomes a table of its node's own.
void NameAnonymousTables(GraphDef& graph);

// Gives the nodes that stand for one variable the same name. If the model has no signature, it adds a call of each of
// the object's functions, and a signature for that. Throws Error if the object graph is damaged.
void ReadObjectGraph(const pb::MetaGraphDef& meta, ImportedModel& model);

}  // namespace tfmini
