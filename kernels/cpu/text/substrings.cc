// Kernels that measure, cut and split strings.
#include <algorithm>

#include "kernels/cpu/array/strided_copy.h"
#include "kernels/cpu/sparse/rows.h"
#include "kernels/cpu/text/register.h"
#include "kernels/cpu/text/strings.h"

namespace tfmini {
namespace {

constexpr size_t kNowhere = std::string_view::npos;

using Tokens = std::vector<std::string_view>;

bool CountsCharacters(const NodeView& node) { return node.attrs.Choice("unit", {"BYTE", "UTF8_CHAR"}) == 1; }
bool StartsCharacter(char byte) { return (byte & 0xC0) != 0x80; }

void StringStrip(KernelContext& context) { MapStrings<std::string>(context, Stripped); }

class StringLength : public Kernel {
 public:
  explicit StringLength(const NodeView& node) : characters_(CountsCharacters(node)) {}

  void Run(KernelContext& context) override {
    MapStrings<int32_t>(context, [this](const std::string& text) {
      return static_cast<int32_t>(characters_ ? std::ranges::count_if(text, StartsCharacter) : std::ssize(text));
    });
  }

 private:
  bool characters_;
};

class Substr : public Kernel {
 public:
  explicit Substr(const NodeView& node) : characters_(CountsCharacters(node)) {}

  void Run(KernelContext& context) override {
    if (context.input(1).shape() != context.input(2).shape()) {
      Fail("pos has shape {}, but len has {}", context.input(1).shape(), context.input(2).shape());
    }
    const Shape shape = BroadcastShapes(context.input(0).shape(), context.input(1).shape());
    const Tensor texts = Broadcasted(context.input(0), shape, context.arena());
    const Tensor positions = Broadcasted(context.input(1), shape, context.arena());
    const Tensor lengths = Broadcasted(context.input(2), shape, context.arena());
    std::string* out = context.Allocate(0, shape).data<std::string>();
    for (int64_t i = 0; i < texts.size(); ++i) out[i] = Cut(Strings(texts)[i], IntAt(positions, i), IntAt(lengths, i));
  }

 private:
  std::string_view Cut(std::string_view text, int64_t position, int64_t length) {
    starts_.clear();
    for (size_t i = 0; characters_ && i <= text.size(); ++i) {
      if (i == 0 || i == text.size() || StartsCharacter(text[i])) starts_.push_back(static_cast<int64_t>(i));
    }
    const int64_t size = characters_ ? std::ssize(starts_) - 1 : std::ssize(text);
    if (position < -size || position > size) Fail("pos {} is outside {}, of length {}", position, Excerpt(text), size);
    const int64_t first = position < 0 ? position + size : position;
    // A negative length takes all the remaining bytes, but no characters.
    if (!characters_) return text.substr(first, static_cast<size_t>(length));
    if (position < 0 && length < 0) Fail("pos {} and len {} cannot both be negative for UTF8_CHAR", position, length);
    const int64_t last = first + std::clamp<int64_t>(length, 0, size - first);
    return text.substr(starts_[first], starts_[last] - starts_[first]);
  }

  bool characters_;
  Integers starts_;
};

// Gives the tokens of a vector of strings as a sparse matrix.
class Splitter : public Kernel {
 public:
  void Run(KernelContext& context) override {
    const Tensor& in = context.input(0);
    RequireRank(in, 1, "the input");
    RequireRank(context.input(1), 0, "the separator");
    tokens_.clear();
    splits_.assign(1, 0);
    for (const std::string& text : Strings(in)) {
      Split(text, Strings(context.input(1))[0], tokens_);
      splits_.push_back(std::ssize(tokens_));
    }
    std::ranges::copy(tokens_, context.Allocate(1, {std::ssize(tokens_)}).data<std::string>());
    SetSparseRows(context, splits_);
  }

 private:
  virtual void Split(std::string_view text, std::string_view separator, Tokens& tokens) const = 0;

  Tokens tokens_;
  Integers splits_;
};

// Splits at each of a set of bytes, or with none into bytes.
class StringSplit : public Splitter {
 public:
  explicit StringSplit(const NodeView& node) : skip_empty_(node.attrs.Bool("skip_empty")) {}

 private:
  void Split(std::string_view text, std::string_view separator, Tokens& tokens) const override {
    if (separator.empty() || text.empty()) {
      for (const char& byte : text) tokens.emplace_back(&byte, 1);
      return;
    }
    for (size_t start = 0; start <= text.size();) {
      const size_t end = std::min(text.find_first_of(separator, start), text.size());
      if (end > start || !skip_empty_) tokens.push_back(text.substr(start, end - start));
      start = end + 1;
    }
  }

  bool skip_empty_;
};

// Splits at a string, or with none at runs of whitespace.
class StringSplitV2 : public Splitter {
 public:
  explicit StringSplitV2(const NodeView& node) : max_splits_(node.attrs.Int("maxsplit")) {}

 private:
  void Split(std::string_view text, std::string_view separator, Tokens& tokens) const override {
    const bool at_space = separator.empty();
    if (at_space && max_splits_ != 0) text = WithoutLeadingSpace(text);
    for (int64_t splits = 0; splits != max_splits_; ++splits) {
      if (at_space && text.empty()) return;
      const size_t end = at_space ? std::min(text.find_first_of(kWhitespace), text.size()) : text.find(separator);
      if (end == kNowhere) break;
      tokens.push_back(text.substr(0, end));
      text = at_space ? WithoutLeadingSpace(text.substr(end)) : text.substr(end + separator.size());
    }
    tokens.push_back(text);
  }

  int64_t max_splits_;
};

}  // namespace

void RegisterSubstringKernels(KernelTable& kernels) {
  kernels.Add("StringStrip", StringStrip);
  kernels.Add<StringLength>("StringLength");
  kernels.Add<Substr>("Substr", {.types = kIndexTypes});
  kernels.Add<StringSplit>("StringSplit");
  kernels.Add<StringSplitV2>("StringSplitV2");
}

}  // namespace tfmini
