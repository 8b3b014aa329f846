// Regular expressions.
#include <re2/re2.h>

#include <algorithm>

#include "core/work.h"
#include "kernels/cpu/text/register.h"
#include "kernels/cpu/text/strings.h"

namespace tfmini {
namespace {

// The static ops have as attrs what the others have as inputs. The last pattern stays compiled.
class RegexKernel : public Kernel {
 public:
  explicit RegexKernel(const NodeView& node) {
    if (node.attrs.Has("pattern")) Compile(node.attrs.String("pattern"));
  }

 protected:
  const RE2& Regex(const KernelContext& context) {
    if (context.num_inputs() > 1) {
      RequireRank(context.input(1), 0, "pattern");
      const std::string& pattern = Strings(context.input(1))[0];
      if (!regex_ || regex_->pattern() != pattern) Compile(pattern);
    }
    return *regex_;
  }

 private:
  void Compile(const std::string& pattern) {
    auto regex = std::make_unique<RE2>(pattern, RE2::Quiet);
    if (!regex->ok()) Fail("the pattern {} is invalid: {}", Excerpt(pattern), regex->error());
    regex_ = std::move(regex);
  }

  std::unique_ptr<RE2> regex_;
};

class RegexFullMatch : public RegexKernel {
 public:
  using RegexKernel::RegexKernel;

  void Run(KernelContext& context) override {
    const RE2& regex = Regex(context);
    MapStrings<bool>(context, [&regex](const std::string& text) { return RE2::FullMatch(text, regex); });
  }
};

class RegexReplace : public RegexKernel {
 public:
  explicit RegexReplace(const NodeView& node) : RegexKernel(node), global_(node.attrs.Bool("replace_global")) {
    if (node.attrs.Has("rewrite")) rewrite_ = node.attrs.String("rewrite");
  }

  void Run(KernelContext& context) override {
    const RE2& regex = Regex(context);
    if (context.num_inputs() > 2) {
      RequireRank(context.input(2), 0, "rewrite");
      rewrite_ = Strings(context.input(2))[0];
    }
    MapStrings<std::string>(context, [&](std::string text) {
      RequireRoomFor(text, regex);
      if (global_) {
        RE2::GlobalReplace(&text, regex, rewrite_);
      } else {
        RE2::Replace(&text, regex, rewrite_);
      }
      return text;
    });
  }

 private:
  // The result can be as long as the product of the two strings.
  void RequireRoomFor(const std::string& text, const RE2& regex) const {
    constexpr size_t kHarmless = size_t{1} << 24;
    if (text.size() * rewrite_.size() <= kHarmless) return;
    std::string rest = text;
    const size_t matches = global_ ? RE2::GlobalReplace(&rest, regex, "") : RE2::Replace(&rest, regex, "");
    const size_t quotes = std::ranges::count(rewrite_, '\\');
    CurrentBudget().RequireRoom(rest.size() + matches * rewrite_.size() + quotes * (text.size() - rest.size()));
  }

  bool global_;
  std::string rewrite_;
};

}  // namespace

void RegisterRegexKernels(KernelTable& kernels) {
  for (const char* op : {"RegexFullMatch", "StaticRegexFullMatch"}) kernels.Add<RegexFullMatch>(op);
  for (const char* op : {"RegexReplace", "StaticRegexReplace"}) kernels.Add<RegexReplace>(op);
}

}  // namespace tfmini
