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
    : imported_(std::move(imported)), index_(imported_.graph.nodes), strict_(strict) {
  for (const OpDef& def : imported_.op_defs) ops_.Add(def, OpSource::kModel);
  ChooseSignature(signature);
  for (const auto& [name, value] : imported_.assets) {
    const TensorName tensor = ParseTensorName(name);
    if (const std::optional<int32_t> node = index_.Find(tensor.node)) assets_[{*node, tensor.port}] = value;
  }
}

void Source::ChooseSignature(const std::string& key) {
  const std::vector<Signature>& signatures = imported_.signatures;
  const auto found = std::ranges::find(signatures, key.empty() ? "serving_default" : key, &Signature::key);
  if (found != signatures.end()) {
    signature_ = &*found;
  } else if (key.empty()) {
    if (signatures.size() == 1) signature_ = signatures.data();
  } else {
    std::string keys;
    for (const Signature& signature : signatures)
      keys += fmt::format("{}'{}'", keys.empty() ? "" : ", ", signature.key);
    Fail(ErrorCode::kNotFound, "the model has no signature '{}'; it has {}", key, keys.empty() ? "none" : keys);
  }
}

int32_t Source::FindNode(std::string_view name, std::string_view what) const {
  if (const std::optional<int32_t> position = index_.Find(name)) return *position;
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
  const TensorName parsed = ParseTensorName(keyed != nullptr ? keyed->tensor : name);
  const TensorRef tensor{FindNode(parsed.node, "tensor"), parsed.port};
  const NodeDef& node = graph().nodes[tensor.node];
  if (tensor.port < 0) Fail("'{}' names a node, not a tensor; run it as a target of Session::Run", name);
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
  for (const std::string& name : targets) request.targets.push_back(FindNode(ParseTensorName(name).node, "node"));
  return request;
}

bool Source::IsSignatureKey(const std::string& name) const {
  return signature_ != nullptr &&
         (FindKey(signature_->inputs, name) != nullptr || FindKey(signature_->outputs, name) != nullptr);
}

std::string Source::TensorNameOf(TensorRef tensor) const {
  return fmt::format("{}:{}", graph().nodes[tensor.node].name, tensor.port);
}

std::string Source::FeedName(const std::string& placeholder) const {
  if (signature_ == nullptr) return placeholder;
  for (const TensorInfo& input : signature_->inputs) {
    if (ParseTensorName(input.tensor).node == placeholder) return input.name;
  }
  return placeholder;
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
