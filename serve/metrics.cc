#include "serve/metrics.h"

#include <absl/strings/str_replace.h>

#include <bit>

#include "cli/text.h"

namespace tfmini::serve {
namespace {

std::string ModelLabel(const std::string& model) {
  return fmt::format("model_name=\"{}\"", absl::StrReplaceAll(cli::Escaped(model), {{"\\", "\\\\"}, {"\"", "\\\""}}));
}

}  // namespace

void Metrics::Histogram::Add(int64_t value, size_t buckets) {
  counts.resize(buckets);
  ++counts[std::min<size_t>(std::bit_width(static_cast<uint64_t>(std::max<int64_t>(value - 1, 0))), buckets - 1)];
  sum += value;
}

void Metrics::Histogram::Write(std::string_view name, const std::string& labels, std::string& text) const {
  uint64_t total = 0;
  for (size_t i = 0; i < counts.size(); ++i) {
    total += counts[i];
    text += fmt::format("{}_bucket{{{},le=\"{}\"}} {}\n", name, labels,
                        i + 1 < counts.size() ? std::to_string(1 << i) : "+Inf", total);
  }
  text += fmt::format("{0}_sum{{{1}}} {2}\n{0}_count{{{1}}} {3}\n", name, labels, sum, total);
}

void Metrics::CountRequest(const std::string& model, std::string_view api, std::string_view entrypoint,
                           Status::Code code, Clock::duration time) {
  const std::scoped_lock lock(mutex_);
  ++requests_[{model, code}];
  if (code == Status::OK) latencies_[{model, api, entrypoint}].Add(time / std::chrono::microseconds(1), 27);
}

void Metrics::CountBatch(const std::string& model, int64_t rows) {
  const std::scoped_lock lock(mutex_);
  batches_[model].Add(rows, 13);
}

std::string Metrics::Text(const std::map<std::string, int64_t>& queue_lengths) const {
  const std::scoped_lock lock(mutex_);
  std::string text = "# TYPE :tensorflow:serving:request_count counter\n";
  for (const auto& [key, count] : requests_) {
    text += fmt::format(":tensorflow:serving:request_count{{{},status=\"{}\"}} {}\n", ModelLabel(key.first),
                        Status::Code_Name(key.second), count);
  }
  text += "# TYPE :tensorflow:serving:request_latency histogram\n";
  for (const auto& [key, histogram] : latencies_) {
    const auto& [model, api, entrypoint] = key;
    histogram.Write(":tensorflow:serving:request_latency",
                    fmt::format("{},API=\"{}\",entrypoint=\"{}\"", ModelLabel(model), api, entrypoint), text);
  }
  text += "# TYPE tfmini_batch_size histogram\n";
  for (const auto& [model, histogram] : batches_) histogram.Write("tfmini_batch_size", ModelLabel(model), text);
  text += "# TYPE tfmini_queue_length gauge\n";
  for (const auto& [model, length] : queue_lengths)
    text += fmt::format("tfmini_queue_length{{{}}} {}\n", ModelLabel(model), length);
  return text;
}

}  // namespace tfmini::serve
