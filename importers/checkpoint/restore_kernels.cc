// The ops with which a saver reads its checkpoint. Each reads both formats.
#include "importers/checkpoint/checkpoint.h"
#include "importers/kernels.h"
#include "registry/kernel_table.h"

namespace tfmini {
namespace {

// RestoreV2 takes vectors of names and slices, RestoreSlice one of each, and Restore only a name.
void Restore(KernelContext& context) {
  const std::string& prefix = ScalarString(context.input(0), "the checkpoint's prefix");
  const int count = context.num_outputs();
  for (int i = 1; i < context.num_inputs(); ++i) {
    if (context.input(i).size() != count) {
      Fail("input {} has shape {}, but the node restores {} tensors", i, context.input(i).shape(), count);
    }
  }
  const std::unique_ptr<Checkpoint> checkpoint = Checkpoint::Open(prefix, context.state());
  for (int i = 0; i < count; ++i) {
    const std::string slice = context.num_inputs() > 2 ? context.input(2).data<std::string>()[i] : "";
    context.SetOutput(i, checkpoint->Read(context.input(1).data<std::string>()[i], context.output_type(i), slice));
  }
}

}  // namespace

void RegisterRestoreKernels(KernelTable& kernels) {
  for (const char* op : {"Restore", "RestoreSlice", "RestoreV2"}) {
    kernels.Add(op, Restore, {.limits = "reads only the model's own checkpoint; no variants"});
  }
}

}  // namespace tfmini
