// Kernels that treat strings as bytes.
#include <algorithm>
#include <array>

#include "core/inflate.h"
#include "core/session_state.h"
#include "core/work.h"
#include "kernels/cpu/text/register.h"
#include "kernels/cpu/text/strings.h"

namespace tfmini {
namespace {

// DecodePaddedRaw cuts or pads each string to a given length; for DecodeRaw they must be of one length.
class DecodeRaw : public Kernel {
 public:
  explicit DecodeRaw(const NodeView& node) : swaps_(!node.attrs.Bool("little_endian")) {}

  void Run(KernelContext& context) override {
    const auto texts = Strings(context.input(0));
    const DType dtype = context.output_type(0);
    const auto element = static_cast<int64_t>(DTypeSize(dtype));
    const int64_t length = Length(context);
    if (length % element != 0) Fail("{} bytes are no whole number of {} values", length, dtype);
    Tensor& out = context.Allocate(0, Concatenated(context.input(0).shape(), {length / element}));
    const std::span<char> bytes(static_cast<char*>(out.raw_data()), out.byte_size());
    for (size_t i = 0; i < texts.size(); ++i) {
      char* row = bytes.data() + i * length;
      std::fill(row + texts[i].copy(row, length), row + length, 0);
    }
    const int64_t word = IsComplex(dtype) ? element / 2 : element;
    for (auto at = bytes.begin(); swaps_ && at != bytes.end(); at += word) std::reverse(at, at + word);
    if (dtype != DType::kBool) return;
    for (char& byte : bytes) byte = byte != 0 ? 1 : 0;
  }

 private:
  static int64_t Length(const KernelContext& context) {
    if (context.num_inputs() > 1) {
      RequireRank(context.input(1), 0, "fixed_length");
      const int64_t length = IntAt(context.input(1), 0);
      if (length <= 0) Fail("fixed_length must be positive, not {}", length);
      return length;
    }
    const auto texts = Strings(context.input(0));
    for (const std::string& text : texts) {
      if (text.size() != texts[0].size()) Fail("one string has {} bytes, and another {}", texts[0].size(), text.size());
    }
    return texts.empty() ? 0 : std::ssize(texts[0]);
  }

  bool swaps_;
};

class DecodeCompressed : public Kernel {
 public:
  explicit DecodeCompressed(const NodeView& node)
      : method_(static_cast<Method>(node.attrs.Choice("compression_type", {"", "ZLIB", "GZIP"}))) {}

  void Run(KernelContext& context) override {
    size_t budget = CurrentLimits().unpacked_bytes;
    MapStrings<std::string>(context, [&](const std::string& packed) {
      return method_ == Method::kNone || packed.empty() ? packed : Unpacked(packed, budget);
    });
  }

 private:
  enum class Method : uint8_t { kNone, kZlib, kGzip };

  std::string Unpacked(const std::string& packed, size_t& budget) const {
    const Inflated result = Inflate(packed, method_ == Method::kGzip ? Packing::kGzip : Packing::kZlib, budget + 1);
    if (!result.fault.empty()) Fail("the compressed data is {}", result.fault);
    if (result.data.bytes.size() > budget) FailPastLimit(&Limits::unpacked_bytes, "what the data unpacks to");
    if (!result.unread.empty()) Fail("{} other bytes follow the compressed data", result.unread.size());
    budget -= result.data.bytes.size();
    CurrentBudget().RequireRoom(result.data.bytes.size());
    return std::string(result.data.bytes);
  }

  Method method_;
};

constexpr std::string_view kBase64Digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";

class EncodeBase64 : public Kernel {
 public:
  explicit EncodeBase64(const NodeView& node) : pads_(node.attrs.Bool("pad")) {}

  void Run(KernelContext& context) override {
    MapStrings<std::string>(context, [this](const std::string& bytes) {
      std::string text;
      uint32_t bits = 0;
      int count = 0;
      for (const char byte : bytes) {
        bits = bits << 8 | static_cast<uint8_t>(byte);
        for (count += 8; count >= 6; count -= 6) text += kBase64Digits[bits >> (count - 6) & 63];
      }
      if (count > 0) text += kBase64Digits[bits << (6 - count) & 63];
      while (pads_ && text.size() % 4 != 0) text += '=';
      return text;
    });
  }

 private:
  bool pads_;
};

std::string FromBase64(std::string_view text) {
  static constexpr auto kValues = [] {
    std::array<uint8_t, 256> values{};
    values.fill(64);
    for (uint8_t value = 0; value < 64; ++value) values[kBase64Digits[value]] = value;
    return values;
  }();
  if (text.size() % 4 == 0) text.remove_suffix(text.ends_with("==") ? 2 : text.ends_with('=') ? 1 : 0);
  if (text.size() % 4 == 1) Fail("base64 text cannot have {} digits", text.size());
  std::string bytes;
  bytes.reserve(text.size() / 4 * 3 + 2);
  uint32_t bits = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    const uint8_t value = kValues[static_cast<uint8_t>(text[i])];
    if (value == 64)
      Fail("byte {} of {} is no digit of web-safe base64, which has - and _ for + and /", i, Excerpt(text));
    bits = bits << 6 | value;
    if (i % 4 != 0) bytes += static_cast<char>(bits >> (6 - i % 4 * 2));
  }
  return bytes;
}

void DecodeBase64(KernelContext& context) { MapStrings<std::string>(context, FromBase64); }

void ReadWholeFile(KernelContext& context) {
  RequireRank(context.input(0), 0, "filename");
  MapStrings<std::string>(context, [&context](const std::string& path) {
    const FileBytes file = context.state().Read(path);
    CurrentBudget().RequireRoom(file.bytes.size());
    return std::string(file.bytes);
  });
}

}  // namespace

void RegisterByteKernels(KernelTable& kernels) {
  for (const char* op : {"DecodeRaw", "DecodePaddedRaw"}) {
    kernels.Add<DecodeRaw>(op, {.types = kNumberTypes + kHalfTypes + TypeList<bool>(), .type_attr = "out_type"});
  }
  kernels.Add<DecodeCompressed>("DecodeCompressed");
  kernels.Add<EncodeBase64>("EncodeBase64");
  kernels.Add("DecodeBase64", DecodeBase64);
  kernels.Add("ReadFile", ReadWholeFile, {.limits = "reads only the model's own files"});
}

}  // namespace tfmini
