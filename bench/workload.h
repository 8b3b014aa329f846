// A model in a file, with what to feed and fetch.
#pragma once

#include <filesystem>
#include <map>
#include <vector>

#include "bench/measure.h"
#include "bench/models/models.h"

namespace tfmini::bench {

// Everything here throws Error.
class Workload {
 public:
  // Writes the model to `path`.
  Workload(const SeededModel& model, const std::filesystem::path& path);
  // The user's model, from arguments for tfmini-run.
  explicit Workload(const Arguments& arguments);

  // The first axis of the first feed that the model lets vary there, or 1.
  int64_t batch() const;
  // The feeds with such an axis are cut to `batch` items, or repeated up to it.
  NamedTensors Feeds(int64_t batch) const;
  // It makes `runs` timed runs or, for 0, as many as fill `seconds`. Its feeds are valid until the next job is made.
  Job MakeJob(int64_t batch, const Setting& setting, int64_t runs, double seconds) const;
  // The outputs on the CPU with no optimisation.
  const std::vector<Tensor>& Reference(int64_t batch);

 private:
  Arguments arguments_;
  NamedTensors feeds_;
  std::vector<size_t> batched_;
  std::map<int64_t, std::vector<Tensor>> references_;
};

// Writes graph.pb, inputs.npz, the reference outputs as expected.npz, and for runtimes that read no graph the float
// constants but scalars, in order, as weights.npz.
void Export(const SeededModel& model, const std::filesystem::path& folder);

}  // namespace tfmini::bench
