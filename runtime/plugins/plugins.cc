#include "runtime/plugins/plugins.h"

#include <algorithm>
#include <set>

#include "compiler/lower/support.h"
#include "registry/opdefs/complete_attrs.h"
#include "registry/ops/libraries.h"
#include "registry/ops/op_records.h"
#include "runtime/devices/built_in_kernels.h"
#include "runtime/devices/module.h"
#include "runtime/plugins/library.h"
#include "runtime/plugins/nvrtc/source_kernel.h"

namespace tfmini {
namespace {

void RequireServable(const PluginKernel& kernel, const OpDef& def) {
  if (OpNamed(def.name)->Has(kStructural | kInlined)) {
    Fail("op {} is part of the graph's structure, so no kernel can replace it", def.name);
  }
  for (const std::vector<ArgDef>* args : {&def.inputs, &def.outputs}) {
    for (const ArgDef& arg : *args) {
      if (arg.is_ref || (IsHandle(arg.type) && IsSupportedOp(def.name, BuiltInKernels()))) {
        Fail(ErrorCode::kUnsupported,
             "op {}: '{}' is a reference, or a resource or variant of a built-in op, which no plug-in can take",
             def.name, arg.name);
      }
    }
  }
  for (const AttrDef& limit : kernel.types) {
    const AttrDef* attr = def.FindAttr(limit.name);
    if (attr == nullptr || attr->kind != Attr::Kind::kType) {
      Fail("a kernel of op {} limits '{}', which is no type attr of the op", def.name, limit.name);
    }
  }
}

// A kernel for any type T does not expect one.
bool NamesHandles(const OpDef& def) {
  return std::ranges::any_of(def.inputs, IsHandle, &ArgDef::type) ||
         std::ranges::any_of(def.outputs, IsHandle, &ArgDef::type);
}

bool CanUseGpu(std::optional<Target> target) {
  return !target || *target == Target::kGpu || (*target == Target::kAuto && HasUsableGpu());
}

std::string WhyNoGpu(Target target) {
  if (target == Target::kCpu) return "this run is on the CPU; set SessionOptions::device to gpu or auto";
  try {
    LoadGpuBackend().Open(0);
    return "no GPU is usable";
  } catch (const Error& error) {
    return fmt::format("no GPU is usable: {}", error.what());
  }
}

}  // namespace

// A kernel, with the rule for which nodes it takes.
class Plugins::Offer : public KernelMaker {
 public:
  // `signature` is the OpDef that came with the kernel, if one did.
  Offer(PluginKernel kernel, std::optional<OpDef> signature, std::string name, bool takes_handles)
      : kernel_(std::move(kernel)),
        signature_(std::move(signature)),
        name_(std::move(name)),
        takes_handles_(takes_handles) {}

  const PluginKernel& kernel() const { return kernel_; }
  const std::optional<OpDef>& signature() const { return signature_; }
  const std::string& name() const { return name_; }

  // Why it does not take such a node. Empty if it does.
  std::string Refusal(AttrMap attrs, const std::vector<DType>& inputs, const std::vector<DType>& outputs) const try {
    const bool has_handles = std::ranges::any_of(inputs, IsHandle) || std::ranges::any_of(outputs, IsHandle);
    if (has_handles && !takes_handles_) return "it takes no handles";
    if (kernel_.on_device && !std::ranges::all_of(outputs, IsPlainData)) return "a GPU kernel cannot give strings";
    if (signature_) {
      CompleteAttrs(*signature_, inputs, attrs);
      if (ArgTypes(signature_->outputs, attrs) != outputs) return "its op has other outputs";
    }
    for (const AttrDef& limit : kernel_.types) {
      const Attr* given = attrs.Find(limit.name);
      if (given == nullptr) return fmt::format("the node has no attr '{}'", limit.name);
      for (const int64_t type : given->ints) {
        if (std::ranges::count(limit.allowed->ints, type) != 0) continue;
        return fmt::format("it does not take {} = {}", limit.name, static_cast<DType>(type));
      }
    }
    return {};
  } catch (const Error& error) {
    return error.what();
  }

  Prepared Make(const NodeView& node) const override {
    std::string refusal = Refusal(node.attrs, node.input_types, node.output_types);
    return refusal.empty() ? kernel_.maker->Make(node) : Prepared(std::move(refusal));
  }

 private:
  PluginKernel kernel_;
  std::optional<OpDef> signature_;
  std::string name_;
  bool takes_handles_;
};

void Plugins::Load(const LoadOptions& options, OpRegistry& ops) {
  for (size_t i = 0; i < options.ops.size(); ++i) {
    try {
      Add(RunEntryPoint(options.ops[i]), "in-process", ops);
    } catch (...) {
      RethrowWithContext(fmt::format("LoadOptions::ops[{}]", i));
    }
  }
  for (const std::filesystem::path& path : options.plugins) {
    try {
      Add(path.extension() == ".cu" ? LoadCudaSource(path) : LoadLibrary(path), path.filename().string(), ops);
    } catch (...) {
      RethrowWithContext(fmt::format("plug-in '{}'", path.string()));
    }
  }
}

std::vector<std::string> Plugins::LoadExtensions(const GraphDef& graph, OpRegistry& ops) {
  std::set<std::string_view> wanted;
  ForEachNode(graph, [&](const NodeDef& node, const std::string& /*prefix*/) {
    const std::string_view extension = ExtensionOf(node.op);
    if (!extension.empty() && !IsSupportedOp(node.op, kernels())) wanted.insert(extension);
  });
  std::vector<std::string> warnings;
  for (const std::string_view extension : wanted) {
    const std::filesystem::path path = InstalledModule(fmt::format("libtfmini_{}.so", extension));
    try {
      if (std::error_code ignored; !exists(path, ignored))
        Fail("it is not there; install the package tfmini-{}", extension);
      Add(LoadLibrary(path), std::string(extension), ops);
    } catch (const Error& error) {
      if (error.code() == ErrorCode::kCancelled || error.code() == ErrorCode::kResourceExhausted) throw;
      warnings.push_back(fmt::format("the model has ops of the extension '{}', but {}", path.string(), error.what()));
    }
  }
  return warnings;
}

void Plugins::Add(PluginContent content, const std::string& name, OpRegistry& ops) {
  for (const OpDef& def : content.ops) {
    const bool has_kernel = std::ranges::count(content.kernels, def.name, &PluginKernel::op) != 0;
    has_kernel ? ops.AddWithKernel(def) : ops.Add(def, OpSource::kUser);
  }
  for (PluginKernel& kernel : content.kernels) {
    const std::string op = kernel.op;
    if (ops.Variants(op).empty())
      Fail("it has a kernel for op {}, but no OpDef; declare the op, or use LoadOptions::op_lists", op);
    const auto own = std::ranges::find(content.ops, op, &OpDef::name);
    const std::optional<OpDef> signature = own != content.ops.end() ? std::optional(*own) : std::nullopt;
    const OpDef def = signature.value_or(ops.Variants(op)[0]);
    RequireServable(kernel, def);

    const auto offer = std::make_shared<const Offer>(std::move(kernel), signature, name, NamesHandles(def));
    const KernelTraits traits{.backend = Backend::kPlugin,
                              .name = offer->name(),
                              .on_device = offer->kernel().on_device,
                              .host_inputs = offer->kernel().host_inputs};
    if (!kernels_) kernels_ = BuiltInKernels();
    kernels_->AddOfPlugin(op, offer, traits);
    offers_[op].push_back(offer);
  }
}

const KernelTable& Plugins::kernels() const { return kernels_ ? *kernels_ : BuiltInKernels(); }

const Plugins::Offer* Plugins::FirstToTake(const Offers& offers, const Graph& graph, const Node& node, bool on_device) {
  const auto found = std::ranges::find_if(offers, [&](const auto& offer) {
    return offer->kernel().on_device == on_device &&
           offer->Refusal(node.attrs, graph.InputTypes(node), node.types).empty();
  });
  return found == offers.end() ? nullptr : found->get();
}

void Plugins::Claim(Graph& graph, const OpRegistry& ops, std::optional<Target> target) const {
  for (NodeId id = 0; id < graph.size() && !offers_.empty(); ++id) {
    Node& node = graph[id];
    const auto offers = offers_.find(node.op.name());
    if (node.op.is_plugin() || offers == offers_.end()) continue;
    const std::vector<DType> input_types = graph.InputTypes(node);
    // Adaptation brings such a node to the signature that the kernel was written for.
    if (ops.Match(node.op.name(), node.attrs, input_types).outdated) continue;
    const Offer* offer = FirstToTake(offers->second, graph, node, false);
    if (offer == nullptr) offer = FirstToTake(offers->second, graph, node, true);
    if (offer == nullptr || (offer->kernel().on_device && !CanUseGpu(target))) continue;
    if (offer->signature()) CompleteAttrs(*offer->signature(), input_types, node.attrs);
    node.op = Op(offers->first, offer->kernel().on_device ? Op::Owner::kGpuPlugin : Op::Owner::kPlugin);
    node.params = offer->kernel().rule;
  }
}

void Plugins::RequireClaimed(const Graph& graph, Target target) const {
  for (NodeId id = 0; id < graph.size() && !offers_.empty(); ++id) {
    const Node& node = graph[id];
    const auto offers = offers_.find(node.op.name());
    if (node.op.is_plugin() || offers == offers_.end() || IsSupportedOp(node.op.name(), BuiltInKernels())) continue;
    if (const Offer* offer = FirstToTake(offers->second, graph, node, true)) {
      Fail(ErrorCode::kUnsupported, "{}: plug-in {} has only a GPU kernel for it, and {}", node.Label(), offer->name(),
           WhyNoGpu(target));
    }
    std::string reasons;
    for (const auto& offer : offers->second) {
      reasons += fmt::format("; {} ({}): {}", offer->name(), offer->kernel().on_device ? "gpu" : "cpu",
                             offer->Refusal(node.attrs, graph.InputTypes(node), node.types));
    }
    Fail(ErrorCode::kUnsupported, "{}: no plug-in's kernel takes this node{}", node.Label(), reasons);
  }
}

}  // namespace tfmini
