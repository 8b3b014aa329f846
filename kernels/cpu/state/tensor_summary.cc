#include "kernels/cpu/state/tensor_summary.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>

#include "core/tensors.h"

namespace tfmini {
namespace {

// With the digits that the type always keeps, or with all that it needs if those do not give the value back.
template <class T>
std::string FloatText(T value) {
  if (std::isnan(value)) return std::signbit(value) ? "-nan" : "nan";
  std::string text = fmt::format("{:.{}g}", static_cast<double>(value), std::numeric_limits<T>::digits10);
  T parsed = 0;
  std::from_chars(text.data(), text.data() + text.size(), parsed);
  if (parsed == value) return text;
  return fmt::format("{:.{}g}", static_cast<double>(value), std::numeric_limits<T>::max_digits10);
}

// C's escapes, but bytes beyond ASCII stay as they are.
std::string Escaped(const std::string& text) {
  constexpr std::string_view kSpecial = "\n\r\t\"'\\";
  constexpr std::string_view kLetters = "nrt\"'\\";
  std::string escaped;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (const size_t special = kSpecial.find(c); special != std::string_view::npos) {
      escaped += '\\';
      escaped += kLetters[special];
    } else if (byte < ' ' || byte == 0x7f) {
      escaped += fmt::format("\\{:03o}", byte);
    } else {
      escaped += c;
    }
  }
  return escaped;
}

std::string ElementText(const Tensor& tensor, int64_t index, bool quoted) {
  switch (tensor.dtype()) {
    case DType::kFloat8E4M3:
    case DType::kFloat8E5M2:
    case DType::kFloat16:
    case DType::kBFloat16:
    case DType::kFloat32:
      return FloatText(static_cast<float>(RealAt(tensor, index)));
    case DType::kFloat64:
      return FloatText(tensor.data<double>()[index]);
    case DType::kComplex64:
    case DType::kComplex128:
      return "?";  // All that TensorFlow shows.
    case DType::kBool:
      return tensor.data<bool>()[index] ? "1" : "0";
    case DType::kString:
      return fmt::format("{0}{1}{0}", quoted ? "\"" : "", Escaped(tensor.data<std::string>()[index]));
    default:
      return ElementToString(tensor, index);
  }
}

// The recursion is as deep as the rank, which is bounded.
struct Summary {
  void AppendHead(int axis, int64_t& next) {
    const bool innermost = axis == tensor.rank() - 1;
    int64_t i = 0;
    for (; i < tensor.dim(axis) && next < limit; ++i) {
      if (innermost) {
        if (i > 0) text += ' ';
        text += ElementText(tensor, next++, false);
      } else {
        text += '[';
        AppendHead(axis + 1, next);
        text += ']';
      }
    }
    if (innermost && axis > 0 && i < tensor.dim(axis)) text += "...";
  }

  void AppendSeparator(int axis) {
    const int inner_axes = tensor.rank() - axis - 1;
    text.append(inner_axes, '\n');
    text.append(inner_axes == 0 ? 1 : axis + 1, ' ');
  }

  // `position` counts the sub-tensors that have `axis` as their first.
  void AppendEnds(int axis, int64_t position) {
    if (axis == tensor.rank()) {
      text += ElementText(tensor, position, true);
      return;
    }
    const int64_t dim = tensor.dim(axis);
    text += '[';
    for (int64_t i = 0; i < dim;) {
      if (i > 0 || limit == 0) AppendSeparator(axis);
      if (i == limit && dim - limit > limit) {
        text += "...";
        i = dim - limit;
      } else {
        AppendEnds(axis + 1, position * dim + i++);
      }
    }
    text += ']';
  }

  const Tensor& tensor;
  int64_t limit;
  std::string text;
};

Summary Start(const Tensor& tensor, int64_t limit) {
  return {tensor, limit < 0 ? tensor.size() : std::min(limit, tensor.size()), {}};
}

}  // namespace

std::string SummarizeHead(const Tensor& tensor, int64_t limit) {
  const Tensor shown = tensor.rank() == 0 ? ViewOf(tensor, {1}) : tensor;
  Summary summary = Start(shown, limit);
  int64_t next = 0;
  summary.AppendHead(0, next);
  if (next < tensor.size()) summary.text += "...";
  return summary.text;
}

std::string SummarizeEnds(const Tensor& tensor, int64_t limit) {
  if (tensor.rank() == 0 && limit == 0) return "...";
  Summary summary = Start(tensor, limit);
  summary.AppendEnds(0, 0);
  return summary.text;
}

}  // namespace tfmini
