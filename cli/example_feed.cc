#include "cli/example_feed.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "cli/errors.h"
#include "cli/text.h"

namespace tfmini::cli {
namespace {

using Json = nlohmann::json;

// A value, or all that nested lists hold.
std::vector<const Json*> LeavesOf(const Json& value) {
  std::vector<const Json*> leaves;
  for (std::vector<const Json*> open = {&value}; !open.empty();) {
    const Json* next = open.back();
    open.pop_back();
    if (next->is_array()) {
      std::transform(next->rbegin(), next->rend(), std::back_inserter(open), [](const Json& item) { return &item; });
    } else {
      leaves.push_back(next);
    }
  }
  return leaves;
}

template <class T, class Read>
Tensor ListOf(const std::vector<const Json*>& leaves, const Read& read) {
  Tensor list(kDTypeOf<T>, {std::ssize(leaves)});
  std::ranges::transform(leaves, list.data<T>(), [&](const Json* leaf) { return read(*leaf); });
  return list;
}

int64_t IntegerOf(const Json& leaf) {
  if (leaf.is_boolean()) return leaf.get<bool>() ? 1 : 0;
  const Tensor number = leaf.is_number_float()      ? Tensor::Scalar(leaf.get<double>())
                        : leaf.is_number_unsigned() ? Tensor::Scalar(leaf.get<uint64_t>())
                                                    : Tensor::Scalar(leaf.get<int64_t>());
  return *number.As(DType::kInt64).data<int64_t>();
}

Tensor FeatureOf(const Json& value, DType dtype) {
  const std::vector<const Json*> leaves = LeavesOf(value);
  if (dtype == DType::kInvalid) {
    dtype = std::ranges::any_of(leaves, &Json::is_string)         ? DType::kString
            : std::ranges::any_of(leaves, &Json::is_number_float) ? DType::kFloat32
                                                                  : DType::kInt64;
  }
  for (const Json* leaf : leaves) {
    if (dtype == DType::kString ? !leaf->is_string() : !leaf->is_number() && !leaf->is_boolean())
      Refuse("it takes {}, not a JSON {}", DTypeName(dtype), leaf->type_name());
  }
  if (dtype == DType::kString)
    return ListOf<std::string>(leaves, [](const Json& leaf) { return leaf.get<std::string>(); });
  if (dtype == DType::kInt64) return ListOf<int64_t>(leaves, IntegerOf);
  return ListOf<float>(leaves, [](const Json& leaf) { return leaf.get<float>(); });
}

std::string ExampleOf(const std::string& line, const std::vector<TensorInfo>& features, std::set<std::string>& unread) {
  const Json object = Json::parse(line);
  if (!object.is_object()) Refuse("it holds a JSON {}, not an object of features", object.type_name());
  NamedTensors values;
  for (const auto& item : object.items()) {
    const auto feature = std::ranges::find(features, item.key(), &TensorInfo::name);
    if (feature == features.end() && !features.empty()) unread.insert(item.key());
    if (item.value().is_null()) continue;
    try {
      values.emplace_back(item.key(),
                          FeatureOf(item.value(), feature != features.end() ? feature->dtype : DType::kInvalid));
    } catch (const Error& error) {
      Refuse("feature '{}': {}", item.key(), error.what());
    }
  }
  return EncodeExample(values);
}

}  // namespace

Tensor ExamplesOf(const Tensor& lines, const std::vector<TensorInfo>& features, std::vector<std::string>& warnings) {
  std::vector<std::string> examples;
  std::set<std::string> unread;
  for (int64_t i = 0; i < lines.size(); ++i) {
    const std::string& line = lines.data<std::string>()[i];
    if (line.find_first_not_of(" \t") == std::string::npos) continue;
    try {
      examples.push_back(ExampleOf(line, features, unread));
    } catch (const std::exception& error) {
      Refuse("line {}: {}", i + 1, error.what());
    }
  }
  if (!unread.empty())
    warnings.push_back("the model reads no feature named " + Joined({unread.begin(), unread.end()}, ", "));
  return Tensor::From({std::ssize(examples)}, examples);
}

}  // namespace tfmini::cli
