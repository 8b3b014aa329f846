#include "runtime/plugins/registration.h"

#include <cstring>

#include "registry/opdefs/op_spec.h"

namespace tfmini {
namespace {

// A struct of any version up to ours, with zeros for the fields that it lacks. Each first ended with `release`.
template <class Struct>
Struct Current(const Struct* given, std::string_view name) {
  constexpr size_t kFirstSize = offsetof(Struct, release) + sizeof(Struct::release);
  if (given == nullptr) Fail("the {} is NULL", name);
  if (given->struct_size < kFirstSize || given->struct_size > sizeof(Struct)) {
    Fail("the struct_size of a {0} is {1}; it must be sizeof({0}), which is {2} here", name, given->struct_size,
         sizeof(Struct));
  }
  Struct current{};
  std::memcpy(&current, given, given->struct_size);
  return current;
}

std::shared_ptr<void> Owned(void* user_data, void (*release)(void*)) {
  return {user_data, release != nullptr ? release : [](void* /*user_data*/) {}};
}

std::string_view TextOf(const char* text) { return text != nullptr ? text : ""; }

// Cuts at each semicolon outside quotes, and leaves out blank pieces.
std::vector<std::string_view> SpecsOf(const char* joined) {
  const std::string_view text = TextOf(joined);
  std::vector<std::string_view> specs;
  for (size_t start = 0; (start = text.find_first_not_of("; \t\n", start)) != std::string_view::npos;) {
    size_t end = start;
    for (char quote = 0; end < text.size() && (quote != 0 || text[end] != ';'); ++end) {
      if (quote == 0 && (text[end] == '\'' || text[end] == '"')) {
        quote = text[end];
      } else if (text[end] == quote) {
        quote = 0;
      } else if (text[end] == '\\') {
        ++end;
      }
    }
    specs.push_back(text.substr(start, end - start));
    start = end;
  }
  return specs;
}

}  // namespace

void Registration::AddOp(const TfminiOp* given) {
  const TfminiOp op = Current(given, "TfminiOp");
  ShapeCallback shape{op.shape, op.infer, Owned(op.user_data, op.release)};
  OpDef def = ParseOpDef({TextOf(op.name), SpecsOf(op.inputs), SpecsOf(op.outputs), SpecsOf(op.attrs),
                          (op.flags & TFMINI_OP_STATEFUL) != 0});
  if ((op.flags & ~uint64_t{TFMINI_OP_STATEFUL}) != 0) Fail("op {} has unknown flags: {:#x}", def.name, op.flags);
  if (!shapes_.emplace(def.name, std::move(shape)).second) Fail("op {} is declared twice", def.name);
  const bool gives_shape_only =
      (op.shape != nullptr || op.infer != nullptr) && def.inputs.empty() && def.outputs.empty();
  if (!gives_shape_only) content_.ops.push_back(std::move(def));
}

void Registration::AddKernel(const TfminiKernel* given) {
  const TfminiKernel kernel = Current(given, "TfminiKernel");
  KernelCallbacks callbacks{kernel.create, kernel.compute, kernel.destroy, Owned(kernel.user_data, kernel.release)};
  OpDef limits = ParseOpDef({.name = TextOf(kernel.op), .attrs = SpecsOf(kernel.types)});
  if (kernel.compute == nullptr) Fail("a kernel of op {} has no compute function", limits.name);
  if (kernel.device != TFMINI_CPU && kernel.device != TFMINI_GPU) {
    Fail("a kernel of op {} is for device {}, which is neither TFMINI_CPU nor TFMINI_GPU", limits.name, kernel.device);
  }
  for (const AttrDef& limit : limits.attrs) {
    if (limit.kind == Attr::Kind::kType && limit.allowed) continue;
    Fail("a kernel of op {0} must limit '{1}' to a set of types, as in \"{1}: {{float}}\"", limits.name, limit.name);
  }
  content_.kernels.push_back({limits.name, std::move(limits.attrs), kernel.device == TFMINI_GPU, kernel.host_inputs});
  callbacks_.push_back(std::move(callbacks));
}

PluginContent Registration::Finish() {
  for (size_t i = 0; i < callbacks_.size(); ++i) {
    PluginKernel& kernel = content_.kernels[i];
    kernel.maker = CallbackKernelMaker(std::move(callbacks_[i]), shapes_[kernel.op]);
    kernel.rule = CallbackRule(shapes_[kernel.op]);
  }
  return std::move(content_);
}

}  // namespace tfmini
