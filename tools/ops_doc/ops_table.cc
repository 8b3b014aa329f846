// tfmini-ops-table GPU_MODULE: prints the table of docs/ops.md from the registry and the kernel tables.
// tfmini-ops-table --names: prints the ops that run, one a line.
#include <dlfcn.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstdio>

#include "compiler/lower/support.h"
#include "registry/adapt/references.h"
#include "registry/dispatch/gpu_backend.h"
#include "registry/opdefs/op_table.h"
#include "registry/ops/op_records.h"
#include "runtime/devices/built_in_kernels.h"
#include "tfmini/tfmini.h"

namespace tfmini {
namespace {

// Opened directly, since listing its kernels needs no driver.
const KernelTable& GpuKernels(const char* path) {
  void* library = dlopen(path, RTLD_NOW);
  void* entry = library != nullptr ? dlsym(library, kGpuEntryPoint) : nullptr;
  GpuBackend* backend = entry != nullptr
                            ? reinterpret_cast<GpuBackend* (*)(const char*, const GpuHost*)>(entry)(Version(), nullptr)
                            : nullptr;
  if (backend == nullptr) Fail("'{}' is not this build's GPU module", path);
  return backend->kernels();
}

// The types that some kernel takes and the OpDef allows, with whole families under one word.
std::string TypesText(std::span<const KernelTable::Entry> entries, Backend backend, const OpDef& def) {
  constexpr std::pair<std::string_view, TypeSet> kFamilies[] = {{"floats", kFloatTypes + kHalfTypes},
                                                                {"integers", kIntTypes},
                                                                {"complex", kComplexTypes},
                                                                {"quantised", kQuantizedTypes}};
  TypeSet served;
  const AttrDef* attr = nullptr;
  for (const KernelTable::Entry& entry : entries) {
    if (entry.traits.backend != backend) continue;
    served = served | entry.AllTypes();
    attr = def.FindAttr(entry.traits.type_attr);
  }
  if (served.empty()) return "";
  if (attr == nullptr || attr->kind != Attr::Kind::kType) return "yes";
  if (served == TypeSet::All() && !attr->allowed) return "any";
  TypeSet types;
  for (int number = 1; number <= static_cast<int>(DType::kUInt64); ++number) {
    const bool allowed = !attr->allowed || std::ranges::count(attr->allowed->ints, number) != 0;
    if (allowed) types = types | (served & TypeSet{static_cast<DType>(number)});
  }
  std::vector<std::string> words;
  TypeSet named;
  for (const auto& [word, family] : kFamilies) {
    if ((types & family) != family) continue;
    words.emplace_back(word);
    named = named | family;
  }
  for (int number = 1; number <= static_cast<int>(DType::kUInt64); ++number) {
    const auto dtype = static_cast<DType>(number);
    if (types.contains(dtype) && !named.contains(dtype)) words.push_back(DTypeName(dtype));
  }
  return fmt::format("{}", fmt::join(words, ", "));
}

std::string Remarks(std::string_view op, std::span<const KernelTable::Entry> entries) {
  std::vector<std::string> remarks;
  std::vector<std::string_view> targets = AdaptsTo(op);
  const std::string resource_form = ReferenceOpBecomes(op);
  if (!resource_form.empty()) targets = {resource_form};
  if (!targets.empty()) remarks.push_back(fmt::format("runs as {}", fmt::join(targets, ", ")));
  if (targets.empty() && entries.empty()) remarks.emplace_back("carried out by the runtime, for any type and device");
  for (const KernelTable::Entry& entry : entries) {
    const std::string limits(entry.traits.limits);
    if (!limits.empty() && std::ranges::count(remarks, limits) == 0) remarks.push_back(limits);
  }
  return fmt::format("{}", fmt::join(remarks, "; "));
}

void Main(const std::string& argument) {
  std::vector<std::string_view> ops = TableOpNames();
  std::erase_if(ops, [](std::string_view op) { return !IsSupportedOp(op, BuiltInKernels()); });
  if (argument == "--names") return fmt::print("{}\n", fmt::join(ops, "\n"));
  const KernelTable& gpu = GpuKernels(argument.c_str());
  const OpRegistry registry;
  fmt::print("{} ops run.\n\n| op | plain CPU | oneDNN | GPU | remarks and limits |\n| --- | --- | --- | --- | --- |\n",
             ops.size());
  for (const std::string_view op : ops) {
    const OpDef& def = registry.Variants(op).front();
    const std::span<const KernelTable::Entry> entries = BuiltInKernels().Find(OpNamed(op));
    fmt::print("| `{}` | {} | {} | {} | {} |\n", op, TypesText(entries, Backend::kCpu, def),
               TypesText(entries, Backend::kMkl, def), TypesText(gpu.Find(OpNamed(op)), Backend::kGpu, def),
               Remarks(op, entries));
  }
}

}  // namespace
}  // namespace tfmini

int main(int argc, char** argv) try {
  if (argc != 2) tfmini::Fail("usage: tfmini-ops-table GPU_MODULE | --names");
  tfmini::Main(argv[1]);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
