// The ops of TensorFlow Decision Forests, and of the Estimators' boosted trees.
#include "extensions/trees/ops.h"

TFMINI_PLUGIN(api, context) {
  using namespace tfmini::extension;
  Context(api, context).Guard([&] {
    Ops ops;
    AddDecisionForests(ops);
    for (Op& op : ops) op.Stateful();
    AddBoostedTrees(ops);
    for (const Op& op : ops) op(api, context);
  });
}
