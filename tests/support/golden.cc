#include "tests/support/golden.h"

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <set>

#include "core/cast.h"
#include "core/tensors.h"
#include "importers/import.h"
#include "registry/opdefs/op_registry.h"
#include "tfmini/tfmini.h"

namespace tfmini::test {
namespace {

std::string Differs(const Tensor& got, const Tensor& want, int64_t index) {
  return fmt::format("element {} is {}, expected {}", index, ElementToString(got, index).substr(0, 200),
                     ElementToString(want, index).substr(0, 200));
}

bool Agree(double got, double want, double allowed) {
  return std::isnan(want) ? std::isnan(got) : got == want || (std::isfinite(want) && std::abs(got - want) <= allowed);
}

// A complex number is compared by its parts, each against the number's magnitude.
std::string FloatMismatch(const Tensor& got, const Tensor& want, double tolerance) {
  const std::vector<Complex128> a = CastTensor(got, DType::kComplex128).ToVector<Complex128>();
  const std::vector<Complex128> b = CastTensor(want, DType::kComplex128).ToVector<Complex128>();
  const auto finite_size = [](Complex128 z) {
    return std::hypot(std::isfinite(z.real()) ? z.real() : 0, std::isfinite(z.imag()) ? z.imag() : 0);
  };
  double largest = 0;
  for (const Complex128 value : b) largest = std::max(largest, finite_size(value));
  for (size_t i = 0; i < b.size(); ++i) {
    const double allowed = tolerance * std::max(finite_size(b[i]), std::min(1.0, largest));
    if (!Agree(a[i].real(), b[i].real(), allowed) || !Agree(a[i].imag(), b[i].imag(), allowed))
      return Differs(got, want, static_cast<int64_t>(i));
  }
  return {};
}

// The plan alone would also count the steps of branches that are not taken.
void CountGpuOps(Call& call, const std::vector<Tensor>& feeds, OpCounts& counts) {
  const std::vector<StepEvent> events = call.Profile(feeds);
  const std::vector<StepInfo> steps = call.Explain();
  std::set<std::string> ops;
  for (const StepEvent& event : events) {
    if (steps[event.step].backend == "gpu") ops.insert(steps[event.step].op);
  }
  for (const std::string& op : ops) ++counts[op];
}

std::string CheckRuns(const AttrMap& attrs, const SessionOptions& options, int runs, OpCounts* on_gpu) {
  const std::string& bytes = attrs.String("graph");
  const std::vector<std::string>& fetches = attrs.Strings("fetches");
  std::vector<Tensor> feeds = Tensors(attrs, "feeds");
  for (Tensor& feed : feeds) feed = feed.Clone();
  const std::vector<Tensor> expected = Tensors(attrs, "expected");
  const std::vector<Tensor> allowed = Tensors(attrs, "allowed");
  const Model model = Model::FromBytes(bytes.data(), bytes.size());
  Call call = Session(model, options).Prepare(attrs.Strings("feed_names"), fetches);
  for (int run = 0; run < runs; ++run) {
    const std::vector<Tensor> results = call.Run(feeds);
    if (attrs.Bool("fails")) return "it ran, but TensorFlow refuses it";
    for (size_t i = 0; i < results.size(); ++i) {
      const std::string why = allowed.empty() ? Mismatch(results[i], expected.at(i), attrs.Float("tolerance"))
                                              : MismatchBeyond(results[i], expected.at(i), allowed.at(i));
      if (!why.empty()) return fmt::format("run {}, {}: {}", run + 1, fetches[i], why);
    }
  }
  if (on_gpu != nullptr) CountGpuOps(call, feeds, *on_gpu);
  const std::vector<Tensor> original = Tensors(attrs, "feeds");
  return std::ranges::equal(feeds, original, AreIdentical) ? "" : "a feed was overwritten";
}

}  // namespace

std::vector<GoldenSuite> GoldenSuites() {
  std::map<std::string, std::string> suites;
  for (const auto& entry : std::filesystem::directory_iterator(TFMINI_SOURCE_DIR "/tests/data/golden")) {
    suites[entry.path().stem().stem()] = entry.path();
  }
#ifndef TFMINI_HAS_CODECS
  std::erase_if(suites, [](const auto& suite) { return suite.first.ends_with("codecs"); });
#endif
#ifndef TFMINI_HAS_TEXT
  std::erase_if(suites, [](const auto& suite) { return suite.first.ends_with("tokenizers"); });
#endif
#ifndef TFMINI_HAS_TREES
  suites.erase("ensembles");
#endif
  return {suites.begin(), suites.end()};
}

std::vector<NodeDef> ReadSuite(const std::string& path) { return ImportPath(path, {}).graph.nodes; }

std::vector<Tensor> Tensors(const AttrMap& attrs, std::string_view name) {
  std::vector<Tensor> tensors;
  if (const Attr* attr = attrs.Find(name)) {
    for (const StoredTensor& stored : attr->tensors) tensors.push_back(stored.Expand());
  }
  return tensors;
}

bool HasState(const GraphDef& graph) {
  static const OpRegistry ops;
  const auto keeps_state = [](const NodeDef& node) {
    const std::vector<OpDef>& defs = ops.Variants(node.op);
    return !defs.empty() && defs[0].stateful && !node.op.starts_with("TensorArray");
  };
  return std::ranges::any_of(graph.nodes, keeps_state);
}

std::string Mismatch(const Tensor& got, const Tensor& want, double tolerance) {
  if (got.dtype() != want.dtype() || got.shape() != want.shape()) {
    return fmt::format("it is {} {}, expected {} {}", got.dtype(), got.shape(), want.dtype(), want.shape());
  }
  if (AreIdentical(got, want)) return {};
  if (IsFloat(want.dtype()) || IsComplex(want.dtype())) return FloatMismatch(got, want, tolerance);
  for (int64_t i = 0; i < want.size(); ++i) {
    if (!AreIdentical(ViewOf(got, {}, i), ViewOf(want, {}, i))) return Differs(got, want, i);
  }
  return {};
}

std::string MismatchBeyond(const Tensor& got, const Tensor& want, const Tensor& allowed) {
  if (got.dtype() != want.dtype() || got.shape() != want.shape()) return Mismatch(got, want, 0);
  if (allowed.shape() != want.shape()) return fmt::format("the allowed errors have shape {}", allowed.shape());
  const auto doubles = [](const Tensor& values) { return CastTensor(values, DType::kFloat64).ToVector<double>(); };
  const std::vector<double> a = doubles(got);
  const std::vector<double> b = doubles(want);
  const std::vector<double> bounds = doubles(allowed);
  for (int64_t i = 0; i < want.size(); ++i) {
    if (!Agree(a[i], b[i], bounds[i])) return fmt::format("{} within {:.2g}", Differs(got, want, i), bounds[i]);
  }
  return {};
}

std::string CheckCase(const NodeDef& test_case, const std::string& device, OpCounts* on_gpu) {
  const AttrMap& attrs = test_case.attrs;
  for (const bool optimized : {true, false}) {
    SessionOptions options{.device = device, .threads = optimized ? 2 : 1};
    if (!optimized) options.disable = {"all"};
    std::string why;
    try {
      const bool repeats = optimized && !HasState(ImportBytes(attrs.String("graph"), {}).graph);
      const int runs = device == "gpu" ? 4 : 2;  // A GPU replays from the third run on.
      why = CheckRuns(attrs, options, repeats ? runs : 1, repeats ? on_gpu : nullptr);
    } catch (const Error& error) {
      if (!attrs.Bool("fails") || error.code() == ErrorCode::kInternal) why = error.what();
    }
    if (!why.empty()) return fmt::format("{} ({})", why, optimized ? "optimised" : "plain");
  }
  return {};
}

}  // namespace tfmini::test
