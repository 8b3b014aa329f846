// What the extensions' kernels share: checked access to inputs, and outputs from containers.
#pragma once

#include <fmt/format.h>

#include <span>
#include <string_view>

#include "tfmini/custom_op.h"

namespace tfmini::extension {

using plugin::Context;
using plugin::Dims;
using plugin::InputTensor;
using plugin::Op;
using plugin::OutputTensor;
using Integers = std::vector<int64_t>;
using Texts = std::vector<std::string_view>;
using Ops = std::vector<Op>;

template <class... Args>
[[noreturn]] void Fail(fmt::format_string<Args...> format, Args&&... args) {
  throw std::invalid_argument(fmt::format(format, std::forward<Args>(args)...));
}

// The shape of an output: that of the input with this number, or one of these.
inline constexpr int kScalar = -1;
inline constexpr int kVector = -2;

// Adds an op. The specs have ";" between them, and `shapes` are those of the first outputs.
Op& Declare(Ops& ops, const std::string& name, const std::string& inputs, const std::string& outputs,
            const std::string& attrs = "", const std::vector<int>& shapes = {});

template <class T>
std::span<const T> ValuesOf(const Context& context, int64_t input) {
  const InputTensor tensor = context.input(input);
  return {tensor.data<T>(), static_cast<size_t>(tensor.size())};
}

// These throw unless the input has one element.
InputTensor SingleInput(const Context& context, int64_t input);
template <class T>
T ScalarOf(const Context& context, int64_t input) {
  return *SingleInput(context, input).data<T>();
}
std::string TextOf(const Context& context, int64_t input);

Texts TextsOf(const Context& context, int64_t input);
// Of int32 or int64.
Integers IntegersOf(const Context& context, int64_t input);
// Throws unless they rise from 0 to at most `size`.
Integers RowSplitsOf(const Context& context, int64_t input, size_t size);

// A vector of the output's integer type, unless there is a shape.
void PutIntegers(Context& context, int64_t output, const Integers& values);
void PutIntegers(Context& context, int64_t output, const Integers& values, const Dims& shape);
void PutTexts(Context& context, int64_t output, const std::vector<std::string>& values);
void PutTexts(Context& context, int64_t output, const std::vector<std::string>& values, const Dims& shape);

// Sets output 0 to the resource that the attrs `container` and `shared_name`, or else the node, name.
InputTensor OutputNamedResource(Context& context, std::string_view kind);

// Throws if the resource is empty.
template <class T>
const T& ResourceOf(const Context& context, int64_t input) {
  const T* object = context.GetObject<T>(SingleInput(context, input));
  if (object == nullptr) Fail("input {} must be {}, but nothing has been loaded into it", input, T::kind());
  return *object;
}

// Counts what a growing buffer holds against the memory limit, in ever larger steps.
class Growth {
 public:
  explicit Growth(const Context& context) : context_(&context) {}
  void Add(size_t bytes) {
    used_ += bytes;
    if (used_ <= counted_) return;
    context_->CountMemory(2 * used_ - counted_);
    counted_ = 2 * used_;
    context_->ThrowIfStopped();
  }

 private:
  const Context* context_;
  size_t used_ = 0;
  size_t counted_ = 1 << 14;
};

// Parses a protocol buffer. Throws, naming `what`.
template <class Message>
void Parse(const Context& context, std::string_view bytes, std::string_view what, Message& message) {
  constexpr size_t kMostGrowth = 48;  // An empty submessage takes two bytes.
  if (bytes.size() > 4096) context.CountMemory(bytes.size() * kMostGrowth);
  if (bytes.size() > INT32_MAX || !message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) {
    Fail("{} is damaged: it does not parse", what);
  }
}

}  // namespace tfmini::extension
