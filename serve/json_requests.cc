#include "serve/json_requests.h"

#include <absl/strings/escaping.h>

#include <algorithm>
#include <cmath>
#include <span>

#include "serve/json_document.h"
#include "tfmini/io.h"

namespace tfmini::serve {
namespace {

using Value = rapidjson::Value;

std::string_view TextOf(const Value& text) { return {text.GetString(), text.GetStringLength()}; }
bool IsBinary(const Value& value) {
  return value.IsObject() && value.MemberCount() == 1 && TextOf(value.MemberBegin()->name) == "b64";
}
bool HasNames(const Value& value) { return value.IsObject() && !IsBinary(value); }

const Value* Member(const Value& object, std::string_view name) {
  const Value* found = nullptr;
  for (auto member = object.MemberBegin(); member != object.MemberEnd(); ++member) {
    if (TextOf(member->name) == name && std::exchange(found, &member->value) != nullptr)
      Fail("'{}' is given twice", name);
  }
  return found;
}

[[noreturn]] void FailType(const Value& value, std::string_view wanted) {
  constexpr const char* kKinds[] = {"null", "false", "true", "an object", "a list", "a string"};
  Fail("{} is given for {}", value.IsNumber() ? fmt::format("{}", value.GetDouble()) : kKinds[value.GetType()], wanted);
}

template <class T>
T ElementOf(const Value& value) {
  if constexpr (std::is_same_v<T, std::string>) {
    if (value.IsString()) return std::string(TextOf(value));
    if (!IsBinary(value) || !value.MemberBegin()->value.IsString()) FailType(value, "a string");
    const std::string_view encoded = TextOf(value.MemberBegin()->value);
    const absl::string_view view(encoded.data(), encoded.size());
    std::string bytes;
    if (!absl::Base64Unescape(view, &bytes) && !absl::WebSafeBase64Unescape(view, &bytes))
      Fail("a b64 value is no Base64");
    return bytes;
  } else if constexpr (std::is_same_v<T, bool>) {
    if (!value.IsBool()) FailType(value, "true or false");
    return value.GetBool();
  } else if constexpr (std::is_floating_point_v<T>) {
    if (!value.IsNumber()) FailType(value, "a number");
    return static_cast<T>(value.GetDouble());
  } else {
    if (value.Is<T>()) return value.Get<T>();
    // Such as 1.0, as far as a double tells whole numbers apart.
    const double number = value.IsDouble() ? value.GetDouble() : NAN;
    if (std::trunc(number) != number || std::abs(number) > 0x1p53 || (std::is_unsigned_v<T> && number < 0))
      FailType(value, "an integer");
    return static_cast<T>(number);
  }
}

// Checks the nesting, and calls visit(element) in order.
template <class Visit>
void ForEachElement(const Value& value, std::span<const int64_t> dims, const Visit& visit) {
  if (value.IsArray() ? dims.empty() || value.Size() != dims[0] : !dims.empty())
    Fail("its lists differ in length or depth");
  if (dims.empty()) return visit(value);
  for (const Value& item : value.GetArray()) ForEachElement(item, dims.subspan(1), visit);
}

template <class T>
Tensor Filled(std::span<const Value* const> parts, const Shape& shape, std::span<const int64_t> dims) {
  Tensor tensor(kDTypeOf<T>, shape);
  T* next = tensor.data<T>();
  for (const Value* part : parts)
    ForEachElement(*part, dims, [&](const Value& value) { *next++ = ElementOf<T>(value); });
  return tensor;
}

// With `stacks`, the parts lie along a new first axis; otherwise there is one.
Tensor TensorOf(std::span<const Value* const> parts, bool stacks, const std::string& name, DType dtype,
                Charge& charge) try {
  Shape shape;
  if (stacks) shape.push_back(std::ssize(parts));
  for (const Value* value = parts[0]; value != nullptr && value->IsArray();
       value = value->Empty() ? nullptr : value->Begin())
    shape.push_back(value->Size());
  const std::span<const int64_t> dims(shape.begin() + (stacks ? 1 : 0), shape.end());
  // Before anything is allocated, since the first elements alone gave the shape.
  for (const Value* part : parts) ForEachElement(*part, dims, [](const Value& /*value*/) {});
  charge.Add(shape.num_elements(), sizeof(int64_t) + DTypeSize(dtype));
  switch (dtype) {
    case DType::kString:
      return Filled<std::string>(parts, shape, dims);
    case DType::kBool:
      return Filled<bool>(parts, shape, dims);
    case DType::kFloat32:
      return Filled<float>(parts, shape, dims);
    case DType::kUInt64:
      return Filled<uint64_t>(parts, shape, dims);
    case DType::kFloat64:
    case DType::kFloat16:
    case DType::kBFloat16:
      return Filled<double>(parts, shape, dims).As(dtype);
    default:
      return Filled<int64_t>(parts, shape, dims).As(dtype);
  }
} catch (const std::runtime_error&) {
  const Status status = CaughtStatus();
  Fail(status.error_code(), "'{}' ({}): {}", name, DTypeName(dtype), status.error_message());
}

std::string SignatureKey(const Value& request) {
  const Value* key = Member(request, "signature_name");
  if (key != nullptr && !key->IsString()) Fail("'signature_name' must be a string");
  return key != nullptr ? std::string(TextOf(*key)) : "";
}

const TensorInfo& OnlyInput(const Signature& signature) {
  if (signature.inputs.size() == 1) return signature.inputs[0];
  if (std::ranges::count(signature.inputs, false, &TensorInfo::has_default) != 1) {
    Fail("the signature has {} inputs, so each value needs its name", signature.inputs.size());
  }
  return *std::ranges::find(signature.inputs, false, &TensorInfo::has_default);
}

// The objects are the rows, or without `stacks` there is one.
NamedTensors NamedInputs(std::span<const Value> objects, bool stacks, const Signature& signature, Charge& charge) {
  NamedTensors inputs;
  for (auto member = objects[0].MemberBegin(); member != objects[0].MemberEnd(); ++member) {
    const TensorInfo& input = FindTensor(signature.inputs, TextOf(member->name), "input");
    std::vector<const Value*> parts;
    for (const Value& object : objects) {
      const bool is_alike = object.IsObject() && object.MemberCount() == objects[0].MemberCount();
      if (!is_alike || parts.emplace_back(Member(object, input.name)) == nullptr)
        Fail("all instances must be objects with the same names");
    }
    inputs.emplace_back(input.name, TensorOf(parts, stacks, input.name, input.dtype, charge));
  }
  return inputs;
}

// The type that the graph parses, or else the one that the values have.
DType FeatureType(const Servable& model, const std::string& name, const Value& value) {
  if (const DType parsed = model.FeatureType(name); parsed != DType::kInvalid) return parsed;
  const std::span<const Value> values = value.IsArray() ? std::span(value.Begin(), value.End()) : std::span(&value, 1);
  if (!values.empty() && !values[0].IsNumber()) return DType::kString;
  return std::ranges::any_of(values, &Value::IsDouble) ? DType::kFloat32 : DType::kInt64;
}

std::string ExampleOf(const Value& object, const Servable& model, Charge& charge) {
  if (!object.IsObject()) FailType(object, "an object of features");
  charge.Add(object.MemberCount(), 2 * sizeof(NamedTensors::value_type));
  NamedTensors features;
  for (auto member = object.MemberBegin(); member != object.MemberEnd(); ++member) {
    const std::string name(TextOf(member->name));
    const Value* value = &member->value;
    features.emplace_back(name, TensorOf({&value, 1}, false, name, FeatureType(model, name, *value), charge));
  }
  return EncodeExample(features);
}

}  // namespace

JsonPredict DecodePredict(std::string& body, const Servable& model, Charge& charge) {
  rapidjson::Document request;
  ParseJson(body, charge, request);
  const Signature& signature = model.FindSignature(SignatureKey(request));
  const Value* rows = Member(request, "instances");
  const Value* columns = Member(request, "inputs");
  if ((rows == nullptr) == (columns == nullptr)) Fail("the request must have either 'instances' or 'inputs'");
  if (rows != nullptr && (!rows->IsArray() || rows->Empty())) Fail("'instances' must be a list that is not empty");
  if (rows != nullptr && HasNames(*rows->Begin()))
    return {&signature, NamedInputs({rows->Begin(), rows->End()}, true, signature, charge), true};
  if (columns != nullptr && HasNames(*columns))
    return {&signature, NamedInputs({columns, 1}, false, signature, charge), false};
  const TensorInfo& input = OnlyInput(signature);
  return {&signature,
          {{input.name, TensorOf({rows != nullptr ? &rows : &columns, 1}, false, input.name, input.dtype, charge)}},
          rows != nullptr};
}

pb::ExamplesRequest DecodeExamples(std::string& body, const Servable& model, Charge& charge) {
  rapidjson::Document json;
  ParseJson(body, charge, json);
  pb::ExamplesRequest request;
  request.mutable_model_spec()->set_signature_name(SignatureKey(json));
  pb::Input::Examples& input = *request.mutable_input()->mutable_example_list_with_context();
  if (const Value* context = Member(json, "context")) input.set_context(ExampleOf(*context, model, charge));
  const Value* examples = Member(json, "examples");
  if (examples == nullptr || !examples->IsArray()) Fail("the request must have a list 'examples'");
  for (const Value& example : examples->GetArray()) input.add_examples(ExampleOf(example, model, charge));
  return request;
}

}  // namespace tfmini::serve
