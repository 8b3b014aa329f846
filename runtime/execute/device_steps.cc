#include "runtime/execute/device_steps.h"

#include <algorithm>
#include <optional>

#include "ir/op_info.h"
#include "registry/dispatch/device_candidates.h"
#include "registry/ops/ids.h"
#include "runtime/devices/module.h"

namespace tfmini {
namespace {

constexpr KernelTraits kCopyTraits{.backend = Backend::kGpu, .name = "copy"};
constexpr KernelTraits kContainerTraits{.backend = Backend::kGpu, .name = "elements on the device"};
constexpr KernelTraits kDetourTraits{.backend = Backend::kCpu, .name = "by way of the host"};

class Copy : public Kernel {
 public:
  explicit Copy(bool to_device) : to_device_(to_device) {}

  void Run(KernelContext& context) override {
    Tensor input = context.TakeInput(0);
    Stream& stream = *context.stream();
    context.SetOutput(
        0, to_device_ ? OnDevice(std::move(input), stream) : OnHost(std::move(input), &stream, context.arena()));
  }

 private:
  bool to_device_;
};

// The host's kernel, which never looks at the elements. Zeros that it makes up for unwritten ones are sent after them.
class ContainerStep : public Kernel {
 public:
  ContainerStep(const NodeView& node, int value_output) : host_(node), value_output_(value_output) {}

  void Run(KernelContext& context) override {
    KernelContext host = context.NestedOnHost(context.inputs(), &context.output(0));
    host_.Run(host);
    if (value_output_ < 0) return;
    context.SetOutput(value_output_, OnDevice(std::move(context.output(value_output_)), *context.stream()));
  }

 private:
  KernelChoice host_;
  int value_output_;
};

class Detour : public Kernel {
 public:
  Detour(const NodeView& node, HostBackends backends) : host_(node, backends) {}

  void Run(KernelContext& context) override {
    std::vector<Tensor> inputs;
    inputs.reserve(context.num_inputs());
    for (int i = 0; i < context.num_inputs(); ++i) {
      inputs.push_back(OnHost(context.input(i), context.stream(), context.arena()));
    }
    std::vector<Tensor> outputs = host_.RunNested(context.NestedOnHost({}, nullptr), std::move(inputs));
    for (int i = 0; i < context.num_outputs(); ++i) {
      context.SetOutput(i, OnDevice(std::move(outputs[i]), *context.stream()));
    }
  }

 private:
  KernelChoice host_;
};

}  // namespace

KernelChoice MakeDeviceStep(const NodeView& node, HostBackends on_host) {
  std::vector<KernelChoice::Candidate> candidates;
  if (node.op == op::kCopyToDevice || node.op == op::kCopyToHost) {
    candidates.push_back({&kCopyTraits, std::make_unique<Copy>(node.op == op::kCopyToDevice)});
  } else if (node.op->Has(kMovesElements)) {
    candidates.push_back({&kContainerTraits, std::make_unique<ContainerStep>(node, node.op->value_output)});
  } else {
    candidates = DeviceCandidates(node, LoadGpuBackend().kernels());
    try {
      candidates.push_back({&kDetourTraits, std::make_unique<Detour>(node, on_host)});
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kUnsupported) throw;  // A plug-in may serve the device alone.
    }
  }
  return {std::move(candidates), node.output_types};
}

}  // namespace tfmini
