// The ops with which a saver reads its checkpoint. Each reads both formats.
#include <algorithm>

#include "core/session_state.h"
#include "importers/checkpoint/checkpoint.h"
#include "importers/folders.h"
#include "importers/kernels.h"
#include "registry/dispatch/kernel_table.h"

namespace tfmini {
namespace {

// An old saver has a node for each variable. They share one reading, so that all get the same version of the files.
Checkpoint& CheckpointOfRun(const std::string& prefix, SessionState& state) {
  return state.ForThisRun<Checkpoint>("checkpoint " + JoinPath(RealPath(FolderOf(prefix)), NameOf(prefix)),
                                      [&] { return Checkpoint::Open(prefix, state); });
}

// RestoreV2 takes vectors of names and slices, RestoreSlice one of each, and Restore only a name.
void Restore(KernelContext& context) {
  const std::string& prefix = ScalarString(context.input(0), "the checkpoint's prefix");
  const int count = context.num_outputs();
  for (int i = 1; i < context.num_inputs(); ++i) {
    if (context.input(i).size() != count) {
      Fail("input {} has shape {}, but the node restores {} tensors", i, context.input(i).shape(), count);
    }
  }
  Checkpoint& checkpoint = CheckpointOfRun(prefix, context.state());
  for (int i = 0; i < count; ++i) {
    const std::string slice = context.num_inputs() > 2 ? context.input(2).data<std::string>()[i] : "";
    context.SetOutput(i, checkpoint.Read(context.input(1).data<std::string>()[i], context.output_type(i), slice));
  }
}

class RestoreKernel : public Kernel {
 public:
  explicit RestoreKernel(const NodeView& node) {
    if (std::ranges::any_of(node.output_types, IsHandle)) Fail(ErrorCode::kUnsupported, "a variant cannot be restored");
  }
  void Run(KernelContext& context) override { Restore(context); }
};

}  // namespace

void RegisterRestoreKernels(KernelTable& kernels) {
  for (const char* op : {"Restore", "RestoreSlice", "RestoreV2"}) {
    kernels.Add<RestoreKernel>(op, {.limits = "reads only the model's own checkpoint; no variants"});
  }
}

}  // namespace tfmini
