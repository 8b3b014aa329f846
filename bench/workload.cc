#include "bench/workload.h"

#include <algorithm>
#include <fstream>
#include <numeric>

#include "bench/models/completion.h"
#include "bench/scratch.h"
#include "cli/errors.h"
#include "cli/feeds.h"
#include "core/errors.h"
#include "core/tensors.h"
#include "importers/import.h"
#include "tfmini/io.h"

namespace tfmini::bench {
namespace {

Arguments OutputArguments(const std::vector<std::string>& fetches) {
  Arguments arguments;
  for (const std::string& fetch : fetches) arguments.push_back("--output=" + fetch);
  return arguments;
}

Tensor Rebatched(const Tensor& feed, int64_t batch) {
  Shape shape = feed.shape();
  shape[0] = batch;
  Tensor result(feed.dtype(), shape);
  for (int64_t done = 0; done < result.size(); done += feed.size()) {
    CopyElements(feed, 0, result, done, std::min(feed.size(), result.size() - done));
  }
  return result;
}

NamedTensors WeightsOf(const GraphDef& graph) {
  NamedTensors weights;
  for (const NodeDef& node : graph.nodes) {
    if (node.op != "Const") continue;
    const Tensor value = node.attrs.GetTensor("value").Expand();
    if (value.dtype() == DType::kFloat32 && value.rank() > 0) weights.emplace_back(node.name, value);
  }
  return weights;
}

}  // namespace

Workload::Workload(const SeededModel& model, const std::filesystem::path& path)
    : arguments_(Arguments{absolute(path)} + OutputArguments(model.fetches)),
      feeds_(model.feeds),
      batched_(feeds_.size()) {
  std::iota(batched_.begin(), batched_.end(), 0);
  // WriteBytes would wait for the disk.
  std::ofstream file(path, std::ios::binary);
  if (!(file << ExportGraphDef(WithAllAttrs(model.graph.def)) << std::flush)) {
    Fail(ErrorCode::kIo, "cannot write '{}'", path.string());
  }
}

Workload::Workload(const Arguments& arguments) : arguments_(arguments) {
  const cli::Options options = ParseRunOptions(arguments);
  const Model model = Model::Load(options.model, options.load);
  const cli::Feeds feeds = cli::ReadFeeds(model, options);
  if (feeds.folder) cli::Refuse("a benchmark takes one input, and '{}' is a folder", feeds.folder->path);
  for (size_t i = 0; i < feeds.names.size(); ++i) {
    const Tensor& value = feeds.values[i];
    const PartialShape declared = model.Describe(feeds.names[i]).shape;
    const bool may_vary = !declared || (declared->rank() > 0 && (*declared)[0] < 0);
    if (may_vary && value.rank() > 0 && value.size() > 0) batched_.push_back(i);
    feeds_.emplace_back(feeds.names[i], value);
  }
  if (!options.outputs.empty()) return;
  std::vector<std::string> fetches;
  for (const TensorInfo& output : model.outputs()) fetches.push_back(output.name);
  if (fetches.empty()) Fail("the model has no likely output; name one with --output");
  arguments_ = arguments_ + OutputArguments(fetches);
}

int64_t Workload::batch() const { return batched_.empty() ? 1 : feeds_[batched_[0]].second.dim(0); }

NamedTensors Workload::Feeds(int64_t batch) const {
  NamedTensors feeds = feeds_;
  if (batch == this->batch()) return feeds;
  if (batched_.empty()) Fail("the batch cannot be {}: the model fixes the first axis of every input", batch);
  for (const size_t i : batched_) {
    if (feeds[i].second.dim(0) == this->batch()) feeds[i].second = Rebatched(feeds[i].second, batch);
  }
  return feeds;
}

Job Workload::MakeJob(int64_t batch, const Setting& setting, int64_t runs, double seconds) const {
  Job job = {arguments_ + setting.ToArguments(), ScratchPath("feeds.npz"), seconds};
  if (runs > 0) job.arguments.push_back(fmt::format("--benchmark={}", runs));
  WriteNpz(job.feeds, Feeds(batch));
  return job;
}

const std::vector<Tensor>& Workload::Reference(int64_t batch) {
  if (!references_.contains(batch)) {
    const NamedTensors feeds = Feeds(batch);
    const cli::Options options = ParseRunOptions(arguments_ + Arguments{"--device=cpu", "--disable=all"});
    references_.emplace(batch, LoadCall(options, feeds).Run(ValuesOf(feeds)));
  }
  return references_[batch];
}

void Export(const SeededModel& model, const std::filesystem::path& folder) {
  std::error_code error;
  create_directories(folder, error);
  if (error) Fail(ErrorCode::kIo, "cannot make '{}': {}", folder.string(), error.message());
  Workload workload(model, folder / "graph.pb");
  NamedTensors expected;
  for (const Tensor& output : workload.Reference(workload.batch())) {
    expected.emplace_back(model.fetches[expected.size()], output);
  }
  WriteNpz(folder / "inputs.npz", model.feeds);
  WriteNpz(folder / "expected.npz", expected);
  WriteNpz(folder / "weights.npz", WeightsOf(model.graph.def));
}

}  // namespace tfmini::bench
