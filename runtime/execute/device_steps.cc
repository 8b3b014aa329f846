#include "runtime/execute/device_steps.h"

#include <algorithm>
#include <optional>

#include "core/types.h"
#include "ir/op_info.h"
#include "registry/dispatch/device_candidates.h"
#include "registry/ops/ids.h"
#include "registry/ops/op_records.h"
#include "runtime/devices/module.h"

namespace tfmini {
namespace {

constexpr KernelTraits kCopyTraits{.backend = Backend::kGpu, .name = "copy"};
constexpr KernelTraits kContainerTraits{.backend = Backend::kGpu, .name = "elements on the device"};
constexpr KernelTraits kDetourTraits{.backend = Backend::kCpu, .name = "by way of the host"};

constexpr KernelTraits kWideTraits{.backend = Backend::kGpu, .name = "as float32,"};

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

NodeView AsFloat32(NodeView node) {
  std::ranges::replace_if(node.input_types, IsHalf, DType::kFloat32);
  std::ranges::replace_if(node.output_types, IsHalf, DType::kFloat32);
  return node;
}

KernelChoice MakeCast(const NodeView& outer, DType from, DType to, HostBackends on_host) {
  const AttrMap attrs = {{"SrcT", Attr::Type(from)}, {"DstT", Attr::Type(to)}, {"Truncate", Attr::Bool(false)}};
  return MakeDeviceStep({outer.name, OpOf(op::kCast), attrs, {from}, {to}, {nullptr}, outer.kernels, outer.store},
                        on_host);
}

// A narrow node by its definition, for the inputs that the kernels for halves decline.
class BetweenCasts : public Kernel {
 public:
  BetweenCasts(const NodeView& node, DType half, HostBackends on_host)
      : wide_(MakeDeviceStep(AsFloat32(node), on_host)),
        widen_(MakeCast(node, half, DType::kFloat32, on_host)),
        narrow_(MakeCast(node, DType::kFloat32, half, on_host)) {}

  void Run(KernelContext& context) override {
    std::vector<Tensor> inputs;
    inputs.reserve(context.num_inputs());
    for (int i = 0; i < context.num_inputs(); ++i) {
      const Tensor& input = context.input(i);
      inputs.push_back(IsHalf(input.dtype()) ? widen_.RunNested(context, {input})[0] : input);
    }
    std::vector<Tensor> result = wide_.RunNested(context, std::move(inputs));
    if (IsHalf(context.output_type(0))) result = narrow_.RunNested(context, std::move(result));
    context.SetOutput(0, std::move(result[0]));
  }

  std::string Detail() const override {
    StepInfo info;
    wide_.Describe(info);
    return info.kernel;
  }

 private:
  KernelChoice wide_;
  KernelChoice widen_;
  KernelChoice narrow_;
};

}  // namespace

KernelChoice MakeNarrowStep(const NodeView& node, HostBackends on_host) {
  const auto input = std::ranges::find_if(node.input_types, IsHalf);
  const DType half = input != node.input_types.end() ? *input : node.output_types[0];
  std::vector<KernelChoice::Candidate> candidates =
      DeviceCandidates(node, LoadGpuBackend().kernels(), /*is_narrow=*/true);
  candidates.push_back({&kWideTraits, std::make_unique<BetweenCasts>(node, half, on_host)});
  return {std::move(candidates), node.output_types};
}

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
