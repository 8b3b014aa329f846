// Kernels that treat strings as Unicode text.
#include <utf8proc.h>

#include <algorithm>

#include "core/code_points.h"
#include "kernels/cpu/sparse/rows.h"
#include "kernels/cpu/text/register.h"
#include "kernels/cpu/text/strings.h"
#include "registry/ops/ids.h"

namespace tfmini {
namespace {

// Holds the attrs that the decoding and encoding ops share.
class UnicodeKernel : public Kernel {
 public:
  explicit UnicodeKernel(const NodeView& node)
      : errors_(static_cast<Errors>(node.attrs.Choice("errors", {"strict", "replace", "ignore"}))),
        replace_controls_(node.attrs.Has("replace_control_characters") &&
                          node.attrs.Bool("replace_control_characters")),
        refuse_controls_(replace_controls_ && node.op == op::kUnicodeTranscode) {
    const int64_t replacement = node.attrs.Int("replacement_char");
    if (replacement < 0 || replacement > kLastCodePoint) Fail("replacement_char {} is no code point", replacement);
    replacement_ = static_cast<int32_t>(replacement);
    if (node.attrs.Has("input_encoding")) from_ = EncodingNamed(node.attrs.String("input_encoding"));
    if (node.attrs.Has("output_encoding")) {
      to_ = static_cast<Encoding>(node.attrs.Choice("output_encoding", {"UTF-8", "UTF-16-BE", "UTF-32-BE"}));
    }
  }

 protected:
  enum class Errors : uint8_t { kStrict, kReplace, kIgnore };

  // Calls visit(code point, offset of its first byte). A byte order mark counts as part of the first.
  template <class Visit>
  void Decode(std::string_view text, const Visit& visit) const {
    CodePointReader reader(text, from_);
    for (size_t start = 0; !reader.done(); start = reader.offset()) {
      const int32_t code = reader.Next();
      const bool refused = code == kMalformed || (refuse_controls_ && code < ' ');
      if (refused && errors_ == Errors::kStrict)
        Fail("{} has {} at byte {}", Excerpt(text), code == kMalformed ? "no valid character" : "a control character",
             start);
      const bool unwanted = code == kMalformed || (replace_controls_ && code < ' ');
      if (!unwanted || errors_ != Errors::kIgnore) visit(unwanted ? replacement_ : code, start);
    }
  }

  Errors errors_;
  bool replace_controls_;
  bool refuse_controls_;  // When strict. The decoding ops replace them even then.
  int32_t replacement_;
  Encoding from_ = Encoding::kUtf8;
  Encoding to_ = Encoding::kUtf8;
};

class UnicodeDecode : public UnicodeKernel {
 public:
  using UnicodeKernel::UnicodeKernel;

  void Run(KernelContext& context) override {
    const bool with_offsets = context.num_outputs() > 2;
    splits_.assign(1, 0);
    codes_.clear();
    offsets_.clear();
    for (const std::string& text : Strings(context.input(0))) {
      Decode(text, [&](int32_t code, size_t offset) {
        codes_.push_back(code);
        if (with_offsets) offsets_.push_back(static_cast<int64_t>(offset));
      });
      splits_.push_back(std::ssize(codes_));
    }
    SetIntegers(context, 0, splits_);
    SetIntegers(context, 1, codes_);
    if (with_offsets) SetIntegers(context, 2, offsets_);
  }

 private:
  Integers splits_;
  Integers codes_;
  Integers offsets_;
};

class UnicodeTranscode : public UnicodeKernel {
 public:
  using UnicodeKernel::UnicodeKernel;

  void Run(KernelContext& context) override {
    MapStrings<std::string>(context, [this](const std::string& text) {
      std::string bytes;
      Decode(text, [&](int32_t code, size_t /*offset*/) { AppendCodePoint(code, to_, bytes); });
      return bytes;
    });
  }
};

class UnicodeEncode : public UnicodeKernel {
 public:
  using UnicodeKernel::UnicodeKernel;

  void Run(KernelContext& context) override {
    RequireRank(context.input(0), 1, "input_values");
    const int32_t* codes = context.input(0).data<int32_t>();
    const Integers splits = RowSplits(context.input(1), context.input(0).size());
    Tensor& out = context.Allocate(0, {std::ssize(splits) - 1});
    for (int64_t row = 0; row < out.size(); ++row) {
      for (int64_t i = splits[row]; i < splits[row + 1]; ++i) Append(codes[i], out.data<std::string>()[row]);
    }
  }

 private:
  void Append(int32_t code, std::string& bytes) const {
    const bool in_range = code >= 0 && code <= kLastCodePoint;
    const bool noncharacter = (code >= 0xFDD0 && code <= 0xFDEF) || (code & 0xFFFE) == 0xFFFE;
    const bool valid = in_range && !IsSurrogate(code) && !noncharacter;
    if (!valid && errors_ == Errors::kStrict) Fail("{} is no Unicode character", code);
    if (!valid && errors_ == Errors::kReplace) return AppendCodePoint(replacement_, to_, bytes);
    if (in_range) AppendCodePoint(code, to_, bytes);
  }
};

bool IsCased(int32_t code) {
  const utf8proc_category_t category = utf8proc_category(code);
  return category == UTF8PROC_CATEGORY_LU || category == UTF8PROC_CATEGORY_LL || category == UTF8PROC_CATEGORY_LT ||
         utf8proc_tolower(code) != code || utf8proc_toupper(code) != code;
}

// Marks, modifiers and the punctuation that may stand inside a word.
bool IsCaseIgnorable(int32_t code) {
  constexpr std::u32string_view kInsideWords = U"'.:\u00B7\u0387\u2018\u2019\u2024\u2027";
  const utf8proc_category_t category = utf8proc_category(code);
  return category == UTF8PROC_CATEGORY_MN || category == UTF8PROC_CATEGORY_ME || category == UTF8PROC_CATEGORY_CF ||
         category == UTF8PROC_CATEGORY_LM || category == UTF8PROC_CATEGORY_SK ||
         kInsideWords.find(static_cast<char32_t>(code)) != std::u32string_view::npos;
}

bool ContinuesWord(CodePointReader reader) {
  while (!reader.done()) {
    const int32_t code = reader.Next();
    if (!IsCaseIgnorable(code)) return IsCased(code);
  }
  return false;
}

std::string UnicodeLower(std::string_view text) {
  constexpr int32_t kCapitalSigma = 0x3A3;
  constexpr int32_t kDottedCapitalI = 0x130;
  std::string lower;
  bool in_word = false;
  for (CodePointReader reader(text, Encoding::kUtf8); !reader.done();) {
    const int32_t code = reader.Next();
    if (code == kCapitalSigma && in_word && !ContinuesWord(reader)) {
      lower += "\u03C2";
    } else if (code == kDottedCapitalI) {
      lower += "i\u0307";
    } else {
      AppendCodePoint(utf8proc_tolower(code), Encoding::kUtf8, lower);
    }
    if (!IsCaseIgnorable(code)) in_word = IsCased(code);
  }
  return lower;
}

// A letter whose capital is several letters, such as a ligature, folds to the small forms of those.
std::string UnicodeUpper(std::string_view text) {
  std::string upper;
  for (CodePointReader reader(text, Encoding::kUtf8); !reader.done();) {
    const int32_t code = reader.Next();
    int32_t folded[4] = {};
    const bool may_expand = code > 127 && utf8proc_category(code) != UTF8PROC_CATEGORY_LU;
    const auto count = may_expand ? utf8proc_decompose_char(code, folded, 4, UTF8PROC_CASEFOLD, nullptr) : 1;
    for (const int32_t letter :
         count > 1 && count <= 4 ? std::span<const int32_t>(folded, count) : std::span(&code, 1)) {
      AppendCodePoint(utf8proc_toupper(letter), Encoding::kUtf8, upper);
    }
  }
  return upper;
}

class ChangeCase : public Kernel {
 public:
  explicit ChangeCase(const NodeView& node)
      : upper_(node.op == op::kStringUpper), unicode_(node.attrs.Choice("encoding", {"", "utf-8"}) == 1) {}

  void Run(KernelContext& context) override {
    if (unicode_) return MapStrings<std::string>(context, upper_ ? UnicodeUpper : UnicodeLower);
    MapStrings<std::string>(context, [first = upper_ ? 'a' : 'A'](std::string text) {
      for (char& letter : text) letter ^= letter >= first && letter < first + 26 ? 'a' ^ 'A' : 0;
      return text;
    });
  }

 private:
  bool upper_;
  bool unicode_;
};

}  // namespace

void RegisterUnicodeKernels(KernelTable& kernels) {
  const KernelTraits decoding = {.limits = "reads UTF-8, UTF-16, UTF-32, ISO-8859-1 and ASCII"};
  kernels.Add<UnicodeDecode>("UnicodeDecode", decoding);
  kernels.Add<UnicodeDecode>("UnicodeDecodeWithOffsets", decoding);
  kernels.Add<UnicodeTranscode>("UnicodeTranscode", decoding);
  kernels.Add<UnicodeEncode>("UnicodeEncode");
  for (const char* op : {"StringLower", "StringUpper"}) {
    kernels.Add<ChangeCase>(op,
                            {.limits = "letters added since Unicode 13 follow the version of the system's utf8proc"});
  }
}

}  // namespace tfmini
