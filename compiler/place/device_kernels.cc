#include "compiler/place/device_kernels.h"

#include <algorithm>
#include <optional>

#include "compiler/place/op_roles.h"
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
    if (to_device_) {
      context.SetOutput(0, OnDevice(std::move(input), stream));
    } else {
      context.SetOutput(
          0, stream.postpones_downloads ? std::move(input) : OnHost(std::move(input), &stream, context.arena()));
    }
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

bool TakeInputsAlike(const KernelTraits& a, const KernelTraits& b, const NodeView& node) {
  for (size_t i = 0; i < node.input_types.size(); ++i) {
    if (TakesOnDevice(a, node, i) != TakesOnDevice(b, node, i)) return false;
  }
  return true;
}

}  // namespace

bool TakesOnDevice(const KernelTraits& traits, const NodeView& node, size_t i) {
  const uint64_t bit = i < 64 ? uint64_t{1} << i : 0;
  if ((traits.host_inputs & bit) != 0 || (traits.host_last_input && i + 1 == node.input_types.size())) return false;
  return IsPlainData(node.input_types[i]) && ((traits.packed_inputs & bit) == 0 || node.constants[i] == nullptr);
}

std::vector<KernelChoice::Candidate> DeviceCandidates(const NodeView& node) {
  std::vector<KernelChoice::Candidate> candidates;
  if (!std::ranges::all_of(node.output_types, IsPlainData)) return candidates;
  const KernelTraits* first = nullptr;
  for (const KernelTable* table : {&node.kernels, &LoadGpuBackend().kernels()}) {
    for (const KernelTable::Entry& entry : table->Find(node.op)) {
      if (!entry.traits.on_device || (first != nullptr && !TakeInputsAlike(*first, entry.traits, node))) continue;
      Prepared prepared = entry.Make(node);
      if (prepared.kernel && first == nullptr) first = &entry.traits;
      candidates.push_back({&entry.traits, std::move(prepared.kernel), std::move(prepared.declined)});
    }
  }
  return candidates;
}

KernelChoice MakeDeviceStep(const NodeView& node, HostBackends on_host) {
  std::vector<KernelChoice::Candidate> candidates;
  if (node.op == kCopyToDeviceOp || node.op == kCopyToHostOp) {
    candidates.push_back({&kCopyTraits, std::make_unique<Copy>(node.op == kCopyToDeviceOp)});
  } else if (const ContainerOp* container = FindContainerOp(node.op)) {
    candidates.push_back({&kContainerTraits, std::make_unique<ContainerStep>(node, container->value_output)});
  } else {
    candidates = DeviceCandidates(node);
    try {
      candidates.push_back({&kDetourTraits, std::make_unique<Detour>(node, on_host)});
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kUnsupported) throw;  // A plug-in may serve the device alone.
    }
  }
  return {std::move(candidates), node.output_types};
}

}  // namespace tfmini
