#pragma once

#include <memory>
#include <string>
#include <vector>

#include "registry/dispatch/kernel_table.h"
#include "tfmini/report.h"

namespace tfmini {

// The kernels that can serve one node, fastest first. Each run goes to the first that accepts its inputs.
class KernelChoice {
 public:
  // Considers the host's kernels: plug-ins', those of `backends` and the plain ones.
  // Throws Error, with every reason, if none takes the node.
  explicit KernelChoice(const NodeView& node, HostBackends backends = {});

  // A kernel that the caller made, with those to fall back on.
  struct Candidate {
    const KernelTraits* traits;
    std::unique_ptr<Kernel> kernel;  // Null if it declined the node itself.
    std::string declined;
  };
  KernelChoice(std::vector<Candidate> candidates, std::vector<DType> output_types);

  void Run(KernelContext& context) {
    if (only_ != nullptr) return only_->Run(context);
    Choose(context).Run(context);
  }

  // Runs inside another kernel, which lends its arena and its session. `inputs` are given up.
  std::vector<Tensor> RunNested(const KernelContext& outer, std::vector<Tensor> inputs);

  // Fills in the back end, the kernel and the reasons of those that declined.
  void Describe(StepInfo& info) const;

 private:
  Kernel& Choose(const KernelContext& context);

  std::vector<Candidate> candidates_;
  std::vector<DType> output_types_;
  Kernel* only_ = nullptr;
  size_t chosen_ = 0;
};

// The kernels of another op, for use inside the one that is being made for `outer`. `attrs` must be complete.
KernelChoice NestedKernel(const NodeView& outer, OpId op, const AttrMap& attrs, std::vector<DType> input_types,
                          std::vector<DType> output_types, HostBackends backends = {});

}  // namespace tfmini
