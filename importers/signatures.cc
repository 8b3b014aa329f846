#include "importers/signatures.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "core/errors.h"
#include "importers/tensor_proto.h"
#include "tfmini_model.pb.h"

namespace tfmini {
namespace {

constexpr std::string_view kInternalPrefix = "__saved_model_";
constexpr std::string_view kInitSignature = "__saved_model_init_op";

// Where there is no such key, the empty message.
template <class Entries>
const auto& Lookup(const Entries& entries, std::string_view key) {
  const auto found =
      std::find_if(entries.rbegin(), entries.rend(), [&](const auto& entry) { return entry.key() == key; });
  return (found != entries.rend() ? *found : Entries::value_type::default_instance()).value();
}

// `spelt_out` is the field that holds the value when a text file wrote it out.
template <class Message>
Message Unpack(const pb::Any& any, const Message& spelt_out) {
  Message message = spelt_out;
  if (!any.value().empty() && !message.ParseFromString(any.value())) {
    Fail(ErrorCode::kInvalidModel, "an entry of the MetaGraph's assets or signatures is malformed");
  }
  return message;
}

std::string TensorName(const std::string& name) { return name.find(':') == std::string::npos ? name + ":0" : name; }

void AddTensors(const std::string& key, const pb::TensorInfo& info, std::vector<TensorInfo>& tensors) {
  const DType dtype = ReadType(info.dtype());
  if (info.has_coo_sparse()) {
    const auto& sparse = info.coo_sparse();
    tensors.push_back({key + "/indices", TensorName(sparse.indices_tensor_name()), DType::kInt64, Shape{-1, -1}});
    tensors.push_back({key + "/values", TensorName(sparse.values_tensor_name()), dtype, Shape{-1}});
    tensors.push_back({key + "/dense_shape", TensorName(sparse.dense_shape_tensor_name()), DType::kInt64, Shape{-1}});
  } else if (info.has_composite_tensor()) {
    int number = 0;
    for (const pb::TensorInfo& part : info.composite_tensor().components()) {
      AddTensors(fmt::format("{}/{}", key, number++), part, tensors);
    }
  } else if (!info.name().empty()) {
    const PartialShape shape = info.has_tensor_shape() ? ReadPartialShape(info.tensor_shape()) : std::nullopt;
    tensors.push_back({key, TensorName(info.name()), dtype, shape});
  }
}

std::vector<TensorInfo> ReadTensors(const google::protobuf::RepeatedPtrField<pb::SignatureDef::Entry>& entries) {
  std::map<std::string, const pb::TensorInfo*> sorted;
  for (const auto& entry : entries) sorted[entry.key()] = &entry.value();
  std::vector<TensorInfo> tensors;
  for (const auto& [key, info] : sorted) AddTensors(key, *info, tensors);
  return tensors;
}

void ReadDefaults(pb::SignatureDef& proto, Signature& signature, NamedTensors& assets) {
  for (auto& entry : *proto.mutable_defaults()) {
    const auto input = std::ranges::find(signature.inputs, entry.key(), &TensorInfo::name);
    if (input == signature.inputs.end()) continue;
    try {
      assets.emplace_back(input->tensor, ReadTensor(*entry.mutable_value()).Expand());
    } catch (...) {
      RethrowWithContext(fmt::format("the default of input '{}' of signature '{}'", input->name, signature.key));
    }
    input->has_default = true;
  }
}

void AddBinding(const std::string& key, const pb::TensorBinding& binding, std::vector<TensorInfo>& tensors) {
  if (!binding.tensor_name().empty()) tensors.push_back({key, TensorName(binding.tensor_name())});
}

// The keys are those that TensorFlow Serving gives when it serves a session bundle.
Signature FromBundle(const std::string& key, const pb::BundleSignature& proto) {
  Signature signature{key};
  AddBinding("inputs", proto.regression_signature().input(), signature.inputs);
  AddBinding("outputs", proto.regression_signature().output(), signature.outputs);
  AddBinding("inputs", proto.classification_signature().input(), signature.inputs);
  AddBinding("classes", proto.classification_signature().classes(), signature.outputs);
  AddBinding("scores", proto.classification_signature().scores(), signature.outputs);
  return signature;
}

std::vector<Signature> FromBundle(const pb::BundleSignatures& proto) {
  Signature named{"serving_default"};
  for (const auto& [key, tensors] : {std::pair{"inputs", &named.inputs}, std::pair{"outputs", &named.outputs}}) {
    for (const auto& entry : Lookup(proto.named_signatures(), key).generic_signature().map()) {
      AddBinding(entry.key(), entry.value(), *tensors);
    }
    std::ranges::sort(*tensors, {}, &TensorInfo::name);
  }
  std::vector<Signature> signatures = {
      named, FromBundle(named.outputs.empty() ? named.key : "default", proto.default_signature())};
  for (const auto& entry : proto.named_signatures()) signatures.push_back(FromBundle(entry.key(), entry.value()));
  std::erase_if(signatures, [](const Signature& signature) { return signature.outputs.empty(); });
  return signatures;
}

}  // namespace

void ReadSignatures(pb::MetaGraphDef& meta, ImportedModel& model) {
  std::map<std::string, Signature> signatures;
  for (const pb::Any& any : Lookup(meta.collection_def(), "serving_signatures").any_list().value()) {
    for (const Signature& signature : FromBundle(Unpack(any, any.tensorflow_serving_signatures()))) {
      signatures[signature.key] = signature;
    }
  }
  for (auto& entry : *meta.mutable_signature_def()) {
    if (entry.key().starts_with(kInternalPrefix)) continue;
    Signature& signature = signatures[entry.key()];
    signature = {entry.key(), ReadTensors(entry.value().inputs()), ReadTensors(entry.value().outputs()),
                 entry.value().method_name()};
    ReadDefaults(*entry.mutable_value(), signature, model.assets);
  }
  for (auto& [key, signature] : signatures) model.signatures.push_back(std::move(signature));
}

std::vector<AssetFile> ReadAssetFiles(const pb::MetaGraphDef& meta) {
  std::vector<AssetFile> files;
  const auto add = [&](const pb::AssetFileDef& def) {
    files.push_back({TensorName(def.tensor_info().name()), def.filename()});
  };
  for (const pb::AssetFileDef& def : meta.asset_file_def()) add(def);
  if (!files.empty()) return files;  // Some releases wrote both forms.
  for (const pb::Any& any : Lookup(meta.collection_def(), "saved_model_assets").any_list().value()) {
    add(Unpack(any, any.tensorflow_assetfiledef()));
  }
  for (const pb::Any& any : Lookup(meta.collection_def(), "serving_assets").any_list().value()) {
    const pb::BundleAsset asset = Unpack(any, any.tensorflow_serving_assetfile());
    files.push_back({TensorName(asset.tensor_binding().tensor_name()), asset.filename()});
  }
  return files;
}

std::vector<std::string> ReadInitializers(const pb::MetaGraphDef& meta) {
  const std::string& init = Lookup(Lookup(meta.signature_def(), kInitSignature).outputs(), kInitSignature).name();
  if (!init.empty()) return {NodeOfTensor(init)};
  std::vector<std::string> nodes;
  for (const char* key : {"saved_model_main_op", "legacy_init_op", "serving_init_op", "table_initializer"}) {
    for (const std::string& name : Lookup(meta.collection_def(), key).node_list().value()) {
      nodes.push_back(NodeOfTensor(name));
    }
    if (!nodes.empty()) break;
  }
  return nodes;
}

std::map<std::string, VariableSlice> ReadVariableSlices(const pb::MetaGraphDef& meta) {
  std::map<std::string, VariableSlice> slices;
  for (const std::string& bytes : Lookup(meta.collection_def(), "variables").bytes_list().value()) {
    pb::VariableDef variable;
    if (!variable.ParseFromString(bytes) || !variable.has_save_slice_info_def()) continue;
    const pb::VariableDef::Slice& slice = variable.save_slice_info_def();
    std::string spec = fmt::format("{} ", fmt::join(slice.full_shape(), " "));
    for (int axis = 0; axis < std::min(slice.var_offset_size(), slice.var_shape_size()); ++axis) {
      spec += fmt::format("{}{},{}", axis > 0 ? ":" : "", slice.var_offset(axis), slice.var_shape(axis));
    }
    slices[NodeOfTensor(variable.variable_name())] = {slice.full_name(), spec};
  }
  return slices;
}

std::string NodeOfTensor(const std::string& name) { return name.substr(0, name.rfind(':')); }

}  // namespace tfmini
