#include "extensions/common/kernels.h"

#include <algorithm>

namespace tfmini::extension {

Op& Declare(Ops& ops, const std::string& name, const std::string& inputs, const std::string& outputs,
            const std::string& attrs, const std::vector<int>& shapes) {
  Op& op = ops.emplace_back(name).Input(inputs).Output(outputs).Attr(attrs);
  if (shapes.empty()) return op;
  return op.Infer([shapes](Context& context) {
    for (int64_t output = 0; output < std::ssize(shapes); ++output) {
      Dims shape(shapes[output] == kVector ? 1 : 0, -1);
      if (shapes[output] < 0 || context.InputShape(shapes[output], shape)) context.SetOutputShape(output, shape);
    }
  });
}

InputTensor SingleInput(const Context& context, int64_t input) {
  const InputTensor tensor = context.input(input);
  if (tensor.size() != 1) Fail("input {} must be a scalar, but has shape {}", input, tensor.ShapeText());
  return tensor;
}

std::string TextOf(const Context& context, int64_t input) { return context.GetString(SingleInput(context, input), 0); }

Texts TextsOf(const Context& context, int64_t input) {
  const InputTensor tensor = context.input(input);
  Texts texts(tensor.size());
  for (int64_t i = 0; i < tensor.size(); ++i) {
    size_t size = 0;
    const char* text = context.GetString(tensor, i, size);
    if (size > INT32_MAX / 2) Fail("string {} of input {} has {} bytes, which is too long", i, input, size);
    texts[i] = {text, size};
  }
  return texts;
}

Integers IntegersOf(const Context& context, int64_t input) {
  const auto copy = [](auto values) { return Integers(values.begin(), values.end()); };
  return context.input(input).dtype() == TFMINI_INT32 ? copy(ValuesOf<int32_t>(context, input))
                                                      : copy(ValuesOf<int64_t>(context, input));
}

Integers RowSplitsOf(const Context& context, int64_t input, size_t size) {
  Integers splits = IntegersOf(context, input);
  if (splits.empty() || splits[0] != 0 || !std::ranges::is_sorted(splits) ||
      static_cast<size_t>(splits.back()) > size) {
    Fail("the row splits in input {} must rise from 0 to at most {}, the number of values", input, size);
  }
  return splits;
}

void PutIntegers(Context& context, int64_t output, const Integers& values) {
  PutIntegers(context, output, values, {std::ssize(values)});
}

void PutIntegers(Context& context, int64_t output, const Integers& values, const Dims& shape) {
  const OutputTensor tensor = context.Allocate(output, shape);
  const auto fill = [&values]<class T>(T* out) {
    std::ranges::transform(values, out, [](int64_t value) { return static_cast<T>(value); });
  };
  if (tensor.dtype() == TFMINI_UINT8) return fill(tensor.data<uint8_t>());
  tensor.dtype() == TFMINI_INT32 ? fill(tensor.data<int32_t>()) : fill(tensor.data<int64_t>());
}

void PutTexts(Context& context, int64_t output, const std::vector<std::string>& values) {
  PutTexts(context, output, values, {std::ssize(values)});
}

void PutTexts(Context& context, int64_t output, const std::vector<std::string>& values, const Dims& shape) {
  const OutputTensor tensor = context.Allocate(output, shape);
  for (int64_t i = 0; i < std::ssize(values); ++i) context.SetString(tensor, i, values[i]);
}

InputTensor OutputNamedResource(Context& context, std::string_view kind) {
  const std::string shared = context.String("shared_name");
  return context.OutputResource(
      0, fmt::format("{} {}/{}", kind, context.String("container"), shared.empty() ? context.node_name() : shared));
}

}  // namespace tfmini::extension
