// Ops that watch a run: checks, messages and the clock.
#include <algorithm>
#include <chrono>
#include <cmath>

#include "core/session_state.h"
#include "kernels/cpu/state/register.h"
#include "kernels/cpu/state/tensor_summary.h"
#include "registry/ops/ids.h"

namespace tfmini {
namespace {

// Every input but the first, each in brackets.
std::string SummarizeData(const KernelContext& context, int64_t limit, std::string_view separator) {
  std::string text;
  for (int i = 1; i < context.num_inputs(); ++i) {
    text += fmt::format("{}[{}]", i > 1 ? separator : "", SummarizeHead(context.input(i), limit));
  }
  return text;
}

class Assert : public Kernel {
 public:
  explicit Assert(const NodeView& node) : limit_(node.attrs.Int("summarize")) {}

  void Run(KernelContext& context) override {
    if (ScalarInt(context.input(0), "the condition") != 0) return;
    Fail("assertion failed: {}", SummarizeData(context, limit_, " "));
  }

 private:
  int64_t limit_;
};

class Print : public Kernel {
 public:
  explicit Print(const NodeView& node)
      : message_(node.attrs.String("message")), limit_(node.attrs.Int("summarize")), left_(node.attrs.Int("first_n")) {}

  void Run(KernelContext& context) override {
    if (left_ != 0) context.state().Print(message_ + SummarizeData(context, limit_, ""));
    if (left_ > 0) --left_;
    context.SetOutput(0, context.TakeInput(0));
  }

 private:
  std::string message_;
  int64_t limit_;
  int64_t left_;  // Negative for no bound.
};

class PrintV2 : public Kernel {
 public:
  explicit PrintV2(const NodeView& node) : end_(node.attrs.String("end")) {
    if (end_.ends_with('\n')) end_.pop_back();  // A message is a line already.
  }

  void Run(KernelContext& context) override {
    context.state().Print(ScalarString(context.input(0), "the text") + end_);
  }

 private:
  std::string end_;
};

template <class T>
bool AllFinite(std::span<const T> values) {
  int others = 0;
  for (const T value : values) others |= std::isfinite(value) ? 0 : 1;
  return others == 0;
}

class CheckNumerics : public Kernel {
 public:
  explicit CheckNumerics(const NodeView& node)
      : message_(node.attrs.String("message")), tells_signs_(node.op == op::kCheckNumericsV2) {}

  void Run(KernelContext& context) override {
    const Tensor& input = context.input(0);
    Dispatch(kFloatTypes, input.dtype(), [&]<class T>() {
      if (!AllFinite<T>({input.data<T>(), static_cast<size_t>(input.size())})) Report(input);
    });
    context.SetOutput(0, context.TakeInput(0));
  }

 private:
  [[noreturn]] void Report(const Tensor& input) const {
    bool negative = false;
    bool positive = false;
    bool nan = false;
    for (int64_t i = 0; i < input.size(); ++i) {
      const double value = RealAt(input, i);
      nan |= std::isnan(value);
      if (std::isinf(value)) (value < 0 ? negative : positive) = true;
    }
    std::string found;
    const auto mention = [&found](bool seen, std::string_view name) {
      if (seen) found += fmt::format("{}{}", found.empty() ? "" : " and ", name);
    };
    mention(tells_signs_ && negative, "-Inf");
    mention(tells_signs_ && positive, "+Inf");
    mention(!tells_signs_ && (negative || positive), "Inf");
    mention(nan, "NaN");
    Fail("{}: the tensor of shape {} has {} values", message_, input.shape(), found);
  }

  std::string message_;
  bool tells_signs_;
};

void Timestamp(KernelContext& context) {
  const std::chrono::duration<double> seconds = std::chrono::system_clock::now().time_since_epoch();
  *context.Allocate(0, {}).data<double>() = seconds.count();
}

}  // namespace

void RegisterDebuggingKernels(KernelTable& kernels) {
  kernels.Add<Assert>("Assert");
  kernels.Add<Print>("Print", {.limits = "the text goes to the caller as a message"});
  kernels.Add<PrintV2>("PrintV2", {.limits = "the text goes to the caller as a message, whatever output_stream says"});
  kernels.Add<CheckNumerics>("CheckNumerics", {.types = kFloatTypes, .widen = Widen::kHalf});
  kernels.Add<CheckNumerics>("CheckNumericsV2", {.types = kFloatTypes, .widen = Widen::kHalf});
  kernels.Add("Timestamp", Timestamp);
}

}  // namespace tfmini
