#include "serve/curl_line.h"

#include <absl/strings/str_replace.h>

#include <algorithm>
#include <cctype>

#include "cli/text.h"
#include "serve/grpc_server.h"
#include "serve/json_responses.h"

namespace tfmini::serve {
namespace {

constexpr int64_t kMostTyped = 256;
constexpr int64_t kMostGenerated = 1 << 21;

std::string Quoted(const std::string& text) { return "'" + absl::StrReplaceAll(text, {{"'", "'\\''"}}) + "'"; }

std::string PercentEncoded(const std::string& text) {
  std::string encoded;
  for (const unsigned char c : text)
    encoded += std::isalnum(c) != 0 || c == '_' || c == '-' || c == '.' ? std::string(1, static_cast<char>(c))
                                                                        : fmt::format("%{:02X}", c);
  return encoded;
}

// A JSON string in ASCII, which Python reads too.
std::string Literal(const std::string& name) {
  if (std::ranges::any_of(name, [](char c) { return c < ' ' || c > '~'; })) Fail("the name is not plain");
  return '"' + absl::StrReplaceAll(name, {{"\\", "\\\\"}, {"\"", "\\\""}}) + '"';
}

// Zeros as JSON, or as an expression of Python.
std::string Zeros(const Tensor& tensor, bool in_python) {
  std::string text = tensor.dtype() == DType::kString ? "\"\""
                     : tensor.dtype() != DType::kBool ? "0"
                     : in_python                      ? "False"
                                                      : "false";
  for (int axis = tensor.rank() - 1; axis >= 0; --axis) {
    text = in_python ? fmt::format("[{}] * {}", text, tensor.dim(axis))
                     : "[" + cli::Joined(std::vector(tensor.dim(axis), text), ", ") + "]";
  }
  return text;
}

// Unknown sizes other than the first are `size`. Throws unless the model takes it.
std::string PredictLine(Shared& shared, Servable& model, const std::string& url, int64_t size) {
  const Signature& signature = model.FindSignature("");
  NamedTensors inputs;
  int64_t elements = 0;
  for (const TensorInfo& input : signature.inputs) {
    if (input.has_default) continue;
    Shape shape = input.shape.value_or(Shape{1});
    for (int axis = 0; axis < shape.rank(); ++axis) shape[axis] = shape[axis] >= 0 ? shape[axis] : axis == 0 ? 1 : size;
    if (shape.num_elements() == 0 || shape.num_elements() > kMostGenerated - elements) Fail("the input is too large");
    elements += inputs.emplace_back(input.name, Tensor(input.dtype, shape)).second.size();
  }
  Charge charge(shared.memory);
  // A trial would change a model's state.
  if (!model.has_state())
    EncodeOutputs(model.Run(signature, inputs, {}, {.deadline = Clock::now() + std::chrono::seconds(10)}), false,
                  charge);
  const bool in_python = elements > kMostTyped;
  std::vector<std::string> members;
  for (const auto& [name, tensor] : inputs) members.push_back(Literal(name) + ": " + Zeros(tensor, in_python));
  const std::string body = fmt::format("{{\"inputs\": {{{}}}}}", fmt::join(members, ", "));
  if (!in_python) return fmt::format("curl -d {} {}", Quoted(body), Quoted(url + ":predict"));
  return fmt::format("python3 -c {} | curl -d @- {}", Quoted("import json; print(json.dumps(" + body + "))"),
                     Quoted(url + ":predict"));
}

}  // namespace

std::string CurlLine(Shared& shared, Servable& model) {
  const std::string& bind = shared.options.bind;
  const std::string host = bind == "0.0.0.0" || bind == "::" ? "127.0.0.1" : bind;
  const std::string url =
      fmt::format("http://{}/v1/models/{}", Address(host, shared.options.rest_port), PercentEncoded(model.name()));
  for (const int64_t size : {1, 224}) {
    try {
      return PredictLine(shared, model, url, size);
    } catch (const std::runtime_error&) {
      continue;
    }
  }
  return "curl " + Quoted(url + "/metadata");
}

}  // namespace tfmini::serve
