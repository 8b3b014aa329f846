#include "ir/body.h"

namespace tfmini {

Attr PackParts(std::vector<Node> parts) {
  Attr packed;
  packed.kind = Attr::Kind::kFunction;
  for (Node& part : parts) {
    std::vector<int64_t> inputs;
    for (const Edge input : part.inputs) inputs.insert(inputs.end(), {input.node, input.port});
    part.attrs.Set("+inputs", Attr::Ints(std::move(inputs)));
    part.attrs.Set("+name", Attr::String(part.name));
    part.attrs.Set("+types", Attr::Types(part.types));
    if (part.is_const()) part.attrs.Set("+value", Attr::OfTensor(StoredTensor::Of(part.value)));
    packed.functions.push_back({part.op, std::make_shared<const AttrMap>(std::move(part.attrs))});
  }
  return packed;
}

std::vector<Node> UnpackParts(const std::vector<FunctionAttr>& packed) {
  std::vector<Node> parts;
  parts.reserve(packed.size());
  for (const auto& [op, attrs] : packed) {
    Node part{.name = attrs->String("+name"), .op = op, .attrs = *attrs, .types = attrs->Types("+types")};
    const std::vector<int64_t>& inputs = attrs->Ints("+inputs");
    for (size_t i = 0; i < inputs.size(); i += 2) {
      part.inputs.push_back({static_cast<NodeId>(inputs[i]), static_cast<int32_t>(inputs[i + 1])});
    }
    if (attrs->Has("+value")) part.value = attrs->GetTensor("+value").values;
    parts.push_back(std::move(part));
  }
  return parts;
}

}  // namespace tfmini
