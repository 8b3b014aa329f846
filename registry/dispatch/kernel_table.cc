#include "registry/dispatch/kernel_table.h"

#include <algorithm>

#include "core/cast.h"

namespace tfmini {
namespace {

class FunctionKernel : public Kernel {
 public:
  explicit FunctionKernel(KernelFunction function) : function_(function) {}
  void Run(KernelContext& context) override { function_(context); }

 private:
  KernelFunction function_;
};

DType Widened(DType type, Widen widen) {
  if (widen != Widen::kNone && IsHalf(type)) return DType::kFloat32;
  if (widen == Widen::kHalfAndNarrowInt && TypeSet(kNarrowIntTypes).contains(type)) return DType::kInt32;
  return type;
}

class WidenedKernel : public Kernel {
 public:
  WidenedKernel(std::unique_ptr<Kernel> inner, const NodeView& wide, std::vector<Tensor> constants)
      : inner_(std::move(inner)),
        input_types_(wide.input_types),
        output_types_(wide.output_types),
        constants_(std::move(constants)),
        values_(input_types_.size() + output_types_.size()),
        inputs_(input_types_.size()) {}

  void Run(KernelContext& context) override {
    try {
      RunWide(context);
    } catch (...) {
      std::ranges::for_each(values_, &Tensor::Reset);
      throw;
    }
    std::ranges::for_each(values_, &Tensor::Reset);
  }

  std::string Detail() const override { return inner_->Detail(); }

 private:
  void RunWide(KernelContext& context) {
    for (int i = 0; i < context.num_inputs(); ++i) {
      values_[i] =
          constants_[i].has_value() ? constants_[i] : CastTensor(context.input(i), input_types_[i], context.arena());
      inputs_[i] = {&values_[i], true};
    }
    KernelContext wide = context.Nested(inputs_, values_.data() + inputs_.size(), output_types_);
    if (const char* reason = inner_->Prepare(wide)) Fail(ErrorCode::kUnsupported, "{}", reason);
    inner_->Run(wide);
    for (int i = 0; i < context.num_outputs(); ++i) {
      context.SetOutput(i, CastTensor(wide.output(i), context.output_type(i), context.arena()));
    }
  }

  std::unique_ptr<Kernel> inner_;
  std::vector<DType> input_types_;
  std::vector<DType> output_types_;
  std::vector<Tensor> constants_;
  std::vector<Tensor> values_;  // The wide inputs, then the wide outputs.
  std::vector<KernelContext::Input> inputs_;
};

Prepared MakeAsItIs(const KernelTable::Entry& entry, const NodeView& node) {
  if (entry.maker) return entry.maker->Make(node);
  return entry.factory != nullptr ? entry.factory(node) : std::make_unique<FunctionKernel>(entry.function);
}

Prepared MakeWidened(const KernelTable::Entry& entry, const NodeView& node) {
  const Widen widen = entry.traits.widen;
  AttrMap attrs = node.attrs;
  for (auto& [name, attr] : attrs) {
    if (attr.kind != Attr::Kind::kType) continue;
    for (int64_t& type : attr.ints) type = static_cast<int64_t>(Widened(static_cast<DType>(type), widen));
  }
  NodeView wide = {node.name,      node.op,      attrs,      node.input_types, node.output_types,
                   node.constants, node.kernels, node.store, node.params,      node.body};
  for (DType& type : wide.input_types) type = Widened(type, widen);
  for (DType& type : wide.output_types) type = Widened(type, widen);
  std::vector<Tensor> constants(wide.constants.size());
  for (size_t i = 0; i < constants.size(); ++i) {
    if (wide.constants[i] == nullptr) continue;
    constants[i] = CastTensor(*wide.constants[i], wide.input_types[i]);
    wide.constants[i] = &constants[i];
  }
  Prepared inner = MakeAsItIs(entry, wide);
  if (!inner.kernel) return inner;
  return std::make_unique<WidenedKernel>(std::move(inner.kernel), wide, std::move(constants));
}

}  // namespace

std::string_view BackendName(Backend backend) {
  constexpr std::string_view kNames[] = {"plugin", "gpu", "cpu", "mkl", "cpu"};
  return kNames[static_cast<size_t>(backend)];
}

TypeSet KernelTable::Entry::AllTypes() const {
  TypeSet types = traits.types;
  if (traits.widen != Widen::kNone && types.contains(DType::kFloat32)) types = types | kHalfTypes;
  if (traits.widen == Widen::kHalfAndNarrowInt && types.contains(DType::kInt32)) types = types | kNarrowIntTypes;
  return types;
}

Prepared KernelTable::Entry::Make(const NodeView& node) const {
  const Attr* type = node.attrs.Find(traits.type_attr);
  if (type != nullptr && type->kind == Attr::Kind::kType) {
    for (const int64_t number : type->ints) {
      const auto dtype = static_cast<DType>(number);
      if (!AllTypes().contains(dtype)) return Decline("it does not take {} = {}", traits.type_attr, dtype);
    }
  }
  const auto widens = [this](DType dtype) { return Widened(dtype, traits.widen) != dtype; };
  const bool widened = std::ranges::any_of(node.input_types, widens) || std::ranges::any_of(node.output_types, widens);
  return widened ? MakeWidened(*this, node) : MakeAsItIs(*this, node);
}

void KernelTable::Add(std::string_view op, KernelFunction function, const KernelTraits& traits) {
  Insert(Op::Owner::kBuiltIn, op, {traits, function, nullptr});
}

void KernelTable::Add(std::string_view op, KernelFactory factory, const KernelTraits& traits) {
  Insert(Op::Owner::kBuiltIn, op, {traits, nullptr, factory});
}

void KernelTable::AddOfPlugin(std::string_view op, std::shared_ptr<const KernelMaker> maker,
                              const KernelTraits& traits) {
  const Entry entry = {traits, nullptr, nullptr, std::move(maker)};
  Insert(Op::Owner::kPlugin, op, entry);
  if (traits.on_device) Insert(Op::Owner::kGpuPlugin, op, entry);
}

void KernelTable::Insert(Op::Owner owner, std::string_view op, const Entry& entry) {
  std::vector<Entry>& entries = entries_[owner][std::string(op)];
  const auto is_slower = [&entry](const Entry& other) { return other.traits.backend > entry.traits.backend; };
  entries.insert(std::ranges::find_if(entries, is_slower), entry);
}

std::span<const KernelTable::Entry> KernelTable::Find(const Op& op) const {
  const auto owned = entries_.find(op.owner());
  if (owned == entries_.end()) return {};
  const auto found = owned->second.find(op.name());
  return found == owned->second.end() ? std::span<const Entry>() : found->second;
}

std::vector<std::string> KernelTable::Ops() const {
  std::vector<std::string> ops;
  for (const auto& [op, entries] : entries_.at(Op::Owner::kBuiltIn)) ops.push_back(op);
  return ops;
}

}  // namespace tfmini
