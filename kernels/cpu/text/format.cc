// Kernels that write values as text.
#include <algorithm>

#include "core/cast.h"
#include "core/text_memory.h"
#include "kernels/cpu/state/tensor_summary.h"
#include "kernels/cpu/text/numbers.h"
#include "kernels/cpu/text/register.h"
#include "kernels/cpu/text/strings.h"

namespace tfmini {
namespace {

constexpr TypeSet kUnsignedTypes = {DType::kUInt8, DType::kUInt16, DType::kUInt32, DType::kUInt64};

class AsString : public Kernel {
 public:
  explicit AsString(const NodeView& node) : width_(node.attrs.Int("width")) {
    constexpr int64_t kMaxDigits = 1 << 16;
    const DType dtype = node.input_types[0];
    if (dtype == DType::kString && width_ <= 0) return;
    const int64_t precision = node.attrs.Int("precision");
    const bool scientific = node.attrs.Bool("scientific");
    const bool shortest = node.attrs.Bool("shortest");
    const bool fractional = IsFloat(dtype) || IsComplex(dtype);
    if (!fractional && dtype != DType::kString && (scientific || shortest || precision >= 0)) {
      Fail("scientific, shortest and precision do not apply to {}", dtype);
    }
    if (scientific && shortest) Fail("scientific and shortest exclude each other");
    if (std::max(width_, precision) > kMaxDigits) {
      Fail("width {} and precision {} may be at most {}", width_, precision, kMaxDigits);
    }
    node.attrs.Choice("fill", {"", " ", "0", "+", "-", "#"});
    format_ = "%" + node.attrs.String("fill");
    if (width_ > 0) format_ += std::to_string(width_);
    if (precision >= 0) format_ += fmt::format(".{}", precision);
    if (fractional) {
      format_ += shortest ? 'g' : scientific ? 'e' : 'f';
    } else {
      format_ += dtype == DType::kString ? "s" : kUnsignedTypes.contains(dtype) ? "llu" : "lld";
    }
    if (IsComplex(dtype)) format_ = fmt::format("({0},{0})", format_);
  }

  void Run(KernelContext& context) override {
    const Tensor& in = context.input(0);
    const Tensor values = IsComplex(in.dtype()) ? CastTensor(in, DType::kComplex128, context.arena()) : in;
    std::string* out = context.Allocate(0, in.shape()).data<std::string>();
    for (int64_t i = 0; i < in.size(); ++i) {
      out[i] = Text(values, i);
      ExpectText(out[i].size());
    }
  }

 private:
  std::string Text(const Tensor& values, int64_t i) const {
    const DType dtype = values.dtype();
    const char* format = format_.c_str();
    if (IsInteger(dtype)) {
      const long long value = IntAt(values, i);
      return format_ == "%lld" ? std::to_string(value) : Printf(format, value);
    }
    if (IsFloat(dtype)) return Printf(format, RealAt(values, i));
    if (IsComplex(dtype))
      return Printf(format, values.data<Complex128>()[i].real(), values.data<Complex128>()[i].imag());
    if (dtype == DType::kString && width_ > 0) return Printf(format, Strings(values)[i].c_str());
    return ElementToString(values, i);
  }

  int64_t width_;
  std::string format_;
};

class StringFormat : public Kernel {
 public:
  explicit StringFormat(const NodeView& node) : ends_(node.attrs.Int("summarize")) {
    std::string_view rest = node.attrs.String("template");
    const std::string& placeholder = node.attrs.String("placeholder");
    if (placeholder.empty()) Fail("the placeholder is empty");
    for (size_t at = rest.find(placeholder); at != std::string_view::npos; at = rest.find(placeholder)) {
      pieces_.emplace_back(rest.substr(0, at));
      rest.remove_prefix(at + placeholder.size());
    }
    if (pieces_.size() != node.input_types.size()) {
      Fail("the template has {} placeholders for {} inputs", pieces_.size(), node.input_types.size());
    }
    pieces_.emplace_back(rest);
  }

  void Run(KernelContext& context) override {
    std::string& text = *context.Allocate(0, {}).data<std::string>() = pieces_[0];
    for (int i = 0; i < context.num_inputs(); ++i) {
      const std::string summary = SummarizeEnds(context.input(i), ends_);
      ExpectText(summary.size());
      text += summary;
      text += pieces_[i + 1];
    }
  }

 private:
  int64_t ends_;
  std::vector<std::string> pieces_;
};

void ShardedFilename(KernelContext& context) {
  const std::string& base = ScalarString(context.input(0), "basename");
  const int64_t shard = ScalarInt(context.input(1), "shard");
  const int64_t count = ScalarInt(context.input(2), "num_shards");
  *context.Allocate(0, {}).data<std::string>() = fmt::format("{}-{:05}-of-{:05}", base, shard, count);
}

void ShardedFilespec(KernelContext& context) {
  const std::string& base = ScalarString(context.input(0), "basename");
  const int64_t count = ScalarInt(context.input(1), "num_shards");
  *context.Allocate(0, {}).data<std::string>() = fmt::format("{}-{:?<5}-of-{:05}", base, "", count);
}

}  // namespace

void RegisterFormatKernels(KernelTable& kernels) {
  kernels.Add<AsString>("AsString",
                        {.types = TypeSet(kNumberTypes + kHalfTypes) | TypeSet{DType::kBool, DType::kString}});
  kernels.Add<StringFormat>("StringFormat");
  kernels.Add("ShardedFilename", ShardedFilename);
  kernels.Add("ShardedFilespec", ShardedFilespec);
}

}  // namespace tfmini
