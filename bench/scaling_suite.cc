// How time and memory grow when one size of a model is ten times as large.
#include "bench/rows.h"
#include "bench/scratch.h"
#include "bench/suites.h"
#include "bench/worker.h"
#include "bench/workload.h"
#include "core/errors.h"

namespace tfmini::bench {
namespace {

constexpr int32_t kFactor = 10;

struct Growth {
  const char* name;
  int32_t size;
  SeededModel (*build)(int32_t size);
  double work_ratio = kFactor;
};

// The multiplications in one layer: attention grows with the square of the tokens.
constexpr double BertWork(double tokens) { return tokens * (12 * BertSizes().hidden + 2 * tokens); }

constexpr double CausalWork(double tokens) { return tokens * (12 * 256 + tokens); }

constexpr Growth kGrowths[] = {
    {"mobilenet_v2/batch", 1, [](int32_t size) { return MobileNetV2(size); }},
    {"ssd_mobilenet_v1/batch", 1, [](int32_t size) { return SsdMobileNetV1({.batch = size}); }},
    {"lstm_dynamic/batch", 4, [](int32_t size) { return Lstm(LstmForm::kTensorArrayLoop, {.batch = size}); }},
    {"lstm_dynamic/steps", 100, [](int32_t size) { return Lstm(LstmForm::kTensorArrayLoop, {.steps = size}); }},
    {"gru_bidi/steps", 100, [](int32_t size) { return BidirectionalGru({.steps = size}); }},
    {"bert_2_layers/tokens", 64, [](int32_t size) { return Bert({.tokens = size, .layers = 2, .vocabulary = 1000}); },
     BertWork(64 * kFactor) / BertWork(64)},
    {"causal_transformer/tokens", 1024, [](int32_t size) { return CausalTransformer(1, size); },
     CausalWork(1024 * kFactor) / CausalWork(1024)},
    {"narrow_mlp/nodes", 5000, [](int32_t size) { return TinyMlp(1, /*layers=*/size / 5, /*width=*/8); }},
};

// The row's time is that of the larger size.
Figures MeasureGrowth(const Growth& growth, const Setting& setting, int64_t runs, double seconds) {
  const auto measure = [&](int32_t size, int64_t count) {
    const Workload workload(growth.build(size), ScratchPath("scaled.pb"));
    Figures figures = MeasureInWorker(workload.MakeJob(workload.batch(), setting, count, seconds));
    figures["start_ms"] = figures["load_ms"] + figures["first_run_ms"];
    return figures;
  };
  Figures small = measure(growth.size, 0);
  Figures large = measure(growth.size * kFactor, runs);
  Figures figures = {{"work_ratio", growth.work_ratio}};
  for (const char* name : {"runs", "seconds", "p50_ms", "spread", "peak_rss_mb"}) figures[name] = large[name];
  for (const std::string name : {"p50_ms", "peak_rss_mb"}) figures[name + "_1x"] = small[name];
  figures["time_ratio"] = large["p50_ms"] / small["p50_ms"];
  figures["start_ratio"] = large["start_ms"] / small["start_ms"];
  figures["memory_ratio"] = large["peak_rss_mb"] / small["peak_rss_mb"];
  return figures;
}

}  // namespace

void AddScalingSuite(const Options& options) {
  for (const Growth& growth : kGrowths) {
    for (const Setting& setting : options.settings) {
      AddMeasuredRow(fmt::format("{}:{}-{}/{}", growth.name, growth.size, growth.size * kFactor, setting.Name()),
                     [&](int64_t runs) { return MeasureGrowth(growth, setting, runs, options.seconds); });
    }
  }
}

}  // namespace tfmini::bench
