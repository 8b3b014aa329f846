#include "importers/objects/arguments.h"

#include <algorithm>

#include "core/errors.h"
#include "importers/read_graph.h"
#include "importers/tensor_proto.h"

namespace tfmini {
namespace {

using Value = pb::StructuredValue;

const Value& At(const Value& sequence, int index) {
  const auto& values = (sequence.has_list_value() ? sequence.list_value() : sequence.tuple_value()).values();
  return index >= 0 && index < values.size() ? values[index] : Value::default_instance();
}

int LengthOf(const Value& sequence) {
  return sequence.list_value().values_size() + sequence.tuple_value().values_size();
}

// In the order in which TensorFlow flattens them.
std::vector<std::pair<std::string, const Value*>> EntriesOf(const Value& value) {
  std::map<std::string, const Value*> sorted;
  for (const Value::Entry& entry : value.dict_value().fields()) sorted[entry.key()] = &entry.value();
  std::vector<std::pair<std::string, const Value*>> entries(sorted.begin(), sorted.end());
  for (const Value::Entry& entry : value.named_tuple_value().values())
    entries.emplace_back(entry.key(), &entry.value());
  return entries;
}

const Value& Field(const Value& value, std::string_view key) {
  for (const auto& [name, field] : EntriesOf(value)) {
    if (name == key) return *field;
  }
  return Value::default_instance();
}

// A composite tensor becomes its parts, under the names that they have in a signature.
void AddLeaf(const Value& value, const std::string& name, std::vector<TensorInfo>& tensors) {
  if (value.has_tensor_spec_value() || value.has_bounded_tensor_spec_value()) {
    const Value::TensorSpec& spec =
        value.has_tensor_spec_value() ? value.tensor_spec_value() : value.bounded_tensor_spec_value();
    tensors.push_back({.name = name, .shape = ReadPartialShape(spec.shape())});
  } else if (const Value::TypeSpec& spec = value.type_spec_value();
             spec.type_spec_class() == Value::TypeSpec::SPARSE_TENSOR_SPEC) {
    for (const char* part : {"/indices", "/values", "/dense_shape"}) tensors.push_back({name + part});
  } else {
    const bool is_ragged = spec.type_spec_class() == Value::TypeSpec::RAGGED_TENSOR_SPEC;
    const int64_t parts = is_ragged ? std::min<int64_t>(At(spec.type_state(), 2).int64_value(), INT32_MAX) + 1
                                    : spec.num_flat_components();
    CheckNodeCount(tensors.size() + std::max<int64_t>(parts, 0));
    for (int64_t part = 0; part < parts; ++part) tensors.push_back({fmt::format("{}/{}", name, part)});
  }
}

// A dict's entries go by their keys, and a list's by their places.
void AddNested(const Value& value, const std::string& name, bool is_outermost, std::vector<TensorInfo>& tensors) {
  for (const auto& [key, entry] : EntriesOf(value))
    AddNested(*entry, is_outermost ? key : fmt::format("{}/{}", name, key), false, tensors);
  for (int i = 0; i < LengthOf(value); ++i) AddNested(At(value, i), fmt::format("{}_{}", name, i), false, tensors);
  AddLeaf(value, name, tensors);
}

// Numbers the tensors of a result that is no dict.
void AddNumbered(const Value& value, int& count, std::vector<TensorInfo>& tensors) {
  for (const auto& [key, entry] : EntriesOf(value)) AddNumbered(*entry, count, tensors);
  for (int i = 0; i < LengthOf(value); ++i) AddNumbered(At(value, i), count, tensors);
  const size_t before = tensors.size();
  AddLeaf(value, fmt::format("output_{}", count), tensors);
  if (tensors.size() > before) ++count;
}

void AddArgument(const std::string& name, const Value& value, const Value& usual, TraceInterface& interface) {
  const size_t before = interface.inputs.size();
  AddNested(value, name, true, interface.inputs);
  const bool is_training = name == "training" || name == "is_training";
  if (interface.inputs.size() > before) {
    interface.inputs.back().has_default = is_training && value.tensor_spec_value().dtype() == pb::DT_BOOL;
  } else if (is_training) {
    interface.trains = value.bool_value();
  } else if (usual.kind_case() != Value::KIND_NOT_SET) {
    interface.is_unusual |= value.SerializeAsString() != usual.SerializeAsString();
  }
}

void MakeDistinct(std::vector<TensorInfo>& tensors) {
  std::map<std::string, int> uses;
  for (TensorInfo& tensor : tensors) {
    while (const int earlier = uses[tensor.name]++) tensor.name += fmt::format("_{}", earlier);
  }
}

}  // namespace

TraceInterface InterfaceOf(const Objects::Trace& trace, const pb::FunctionSpec& spec) {
  TraceInterface interface;
  const Value& names = Field(spec.fullargspec(), "args");
  const Value& defaults = Field(spec.fullargspec(), "defaults");
  const Value& positional = At(trace.canonicalized_input_signature(), 0);
  for (int i = 0; i < LengthOf(positional); ++i) {
    const int place = i + (spec.is_method() ? 1 : 0);
    std::string name = At(names, place).string_value();
    if (name.empty()) name = At(positional, i).tensor_spec_value().name();
    AddArgument(name.empty() ? fmt::format("args_{}", i) : name, At(positional, i),
                At(defaults, place - LengthOf(names) + LengthOf(defaults)), interface);
  }
  for (const auto& [name, value] : EntriesOf(At(trace.canonicalized_input_signature(), 1))) {
    AddArgument(name, *value, Field(Field(spec.fullargspec(), "kwonlydefaults"), name), interface);
  }
  if (int count = 0; EntriesOf(trace.output_signature()).empty()) {
    AddNumbered(trace.output_signature(), count, interface.outputs);
  } else {
    AddNested(trace.output_signature(), "", true, interface.outputs);
  }
  MakeDistinct(interface.inputs);
  MakeDistinct(interface.outputs);
  return interface;
}

}  // namespace tfmini
