#include "compiler/lower/source.h"

#include <algorithm>

#include "compiler/lower/instantiate.h"
#include "registry/adapt/adapt.h"
#include "registry/ops/op_records.h"

namespace tfmini {
namespace {

const TensorInfo* FindKey(const std::vector<TensorInfo>& tensors, const std::string& key) {
  const auto found = std::ranges::find(tensors, key, &TensorInfo::name);
  return found == tensors.end() ? nullptr : &*found;
}

}  // namespace

Source::Source(ImportedModel imported, const std::string& signature, bool strict)
    : imported_(std::move(imported)), index_(imported_.graph.nodes), functions_(imported_.graph), strict_(strict) {
  for (const OpDef& def : imported_.op_defs) ops_.Add(def, OpSource::kModel);
  ChooseSignature(signature);
  for (const auto& [name, value] : imported_.assets) {
    const TensorName tensor = ParseTensorName(name);
    if (const std::optional<int32_t> node = index_.Find(tensor.node)) assets_[{*node, tensor.port}] = value;
  }
}

void Source::ChooseSignature(const std::string& key) {
  const std::vector<Signature>& signatures = imported_.signatures;
  if (!key.empty()) {
    signature_ = &FindSignature(key);
    return;
  }
  for (const char* usual : {"__call__", "default", "serving_default"}) {
    const auto found = std::ranges::find(signatures, usual, &Signature::key);
    if (found != signatures.end()) signature_ = &*found;
  }
  if (signatures.size() == 1) signature_ = signatures.data();
}

const Signature& Source::FindSignature(const std::string& key) const {
  std::string keys;
  for (const Signature& signature : imported_.signatures) {
    if (signature.key == key) return signature;
    keys += fmt::format("{}'{}'", keys.empty() ? "" : ", ", signature.key);
  }
  Fail(ErrorCode::kNotFound, "the model has no signature '{}'; it has {}", key, keys.empty() ? "none" : keys);
}

TensorRef Source::Find(TensorName tensor, std::string_view what) const {
  const std::string_view name = tensor.node;
  if (const std::optional<int32_t> position = index_.Find(name)) return {*position, tensor.port};
  for (size_t end = name.rfind('/'); end != 0 && end != std::string_view::npos; end = name.rfind('/', end - 1)) {
    const std::optional<int32_t> caller = index_.Find(name.substr(0, end));
    if (!caller) continue;
    const std::string& op = graph().nodes[*caller].op;
    if (OpNamed(op)->Has(kInlined) || graph().functions.contains(op)) return {*caller, tensor.port, std::string(name)};
  }
  std::vector<std::string_view> known;
  for (const NodeDef& node : graph().nodes) known.emplace_back(node.name);
  if (signature_ != nullptr) {
    for (const TensorInfo& input : signature_->inputs) known.emplace_back(input.name);
    for (const TensorInfo& output : signature_->outputs) known.emplace_back(output.name);
  }
  const std::string hint = SuggestNames(name, known);
  Fail(ErrorCode::kNotFound, "the model has no {} '{}'{}", what, name,
       hint.empty() ? "; Model::Inspect lists its inputs and outputs" : hint);
}

TensorRef Source::FindTensor(const std::string& name, bool as_feed) const {
  const TensorInfo* keyed = nullptr;
  if (signature_ != nullptr) {
    keyed = FindKey(as_feed ? signature_->inputs : signature_->outputs, name);
    if (keyed == nullptr) keyed = FindKey(as_feed ? signature_->outputs : signature_->inputs, name);
  }
  TensorRef tensor = Find(ParseTensorName(keyed != nullptr ? keyed->tensor : name), "tensor");
  if (tensor.port < 0) Fail("'{}' names a node, not a tensor; run it as a target of Session::Run", name);
  if (!tensor.inner.empty()) return tensor;
  const NodeDef& node = graph().nodes[tensor.node];
  const std::optional<std::vector<DType>> types = DeclaredTypes(node);
  if (types && types->empty()) {
    Fail(ErrorCode::kNotFound, "{} has no outputs; run it as a target of Session::Run", NodeLabel(node.name, node.op));
  }
  if (types && tensor.port >= std::ssize(*types)) {
    Fail(ErrorCode::kNotFound, "there is no tensor '{}': the last output of {} is '{}:{}'", name,
         NodeLabel(node.name, node.op), node.name, types->size() - 1);
  }
  return tensor;
}

Request Source::FindAll(const std::vector<std::string>& feeds, const std::vector<std::string>& fetches,
                        const std::vector<std::string>& targets) const {
  Request request;
  for (const std::string& name : feeds) request.feeds.push_back(FindTensor(name, true));
  for (const std::string& name : fetches) request.fetches.push_back(FindTensor(name, false));
  for (const std::string& name : targets) {
    request.targets.push_back(Find({ParseTensorName(name).node, Edge::kNodeItself}, "node"));
  }
  return request;
}

bool Source::IsSignatureKey(const std::string& name) const {
  return signature_ != nullptr &&
         (FindKey(signature_->inputs, name) != nullptr || FindKey(signature_->outputs, name) != nullptr);
}

std::string Source::TensorNameOf(const TensorRef& tensor) const {
  return fmt::format("{}:{}", tensor.inner.empty() ? graph().nodes[tensor.node].name : tensor.inner, tensor.port);
}

std::string Source::FeedName(const std::string& placeholder) const {
  if (signature_ == nullptr) return placeholder;
  for (const TensorInfo& input : signature_->inputs) {
    if (ParseTensorName(input.tensor).node == placeholder) return input.name;
  }
  return placeholder;
}

TensorInfo Source::Declared(const TensorRef& tensor) const {
  if (tensor.inner.empty()) return Declared(graph().nodes[tensor.node], tensor.port);
  TensorInfo info;
  info.name = info.tensor = TensorNameOf(tensor);
  return info;
}

std::optional<std::vector<DType>> Source::DeclaredTypes(const NodeDef& node) const {
  const OpDef* def = SignatureOf(graph(), ops_, node);
  if (def == nullptr) return std::nullopt;
  try {
    return ArgTypes(def->outputs, WithDefaults(node.attrs, *def));
  } catch (const Error&) {
    return std::nullopt;  // Checking the node will tell what is wrong, or infer what is missing.
  }
}

TensorInfo Source::Declared(const NodeDef& node, int32_t port) const try {
  TensorInfo info;
  info.name = info.tensor = fmt::format("{}:{}", node.name, port);
  const std::optional<std::vector<DType>> types = DeclaredTypes(node);
  if (types && port < std::ssize(*types)) info.dtype = (*types)[port];
  const Op op = OpNamed(node.op);
  info.has_default = op == op::kPlaceholderWithDefault;
  if (op->Has(kPlaceholder)) {
    info.shape = DeclaredShape(node, graph().producer);
  }
  return info;
} catch (...) {
  RethrowWithContext(NodeLabel(node.name, node.op));
}

}  // namespace tfmini
