#include "kernels/gpu/device/faults.h"

#include "kernels/gpu/gpu.h"

namespace tfmini::gpu {

FaultSink Faults::SinkFor(const std::string& label, const char* message) {
  if (!record_) {
    claim_ = AllocateDevice(sizeof(int32_t));
    record_ = AllocatePinned(sizeof(FaultRecord));
    Clear();
  }
  FaultSink sink{static_cast<int32_t*>(claim_.get()), record(), 0};
  for (auto [entry, end] = ids_.equal_range(label); entry != end; ++entry) {
    if (sites_[entry->second - 1].message == message) sink.id = entry->second;
  }
  if (sink.id == 0) {
    sites_.push_back({label, message});
    sink.id = static_cast<int32_t>(sites_.size());
    ids_.emplace(label, sink.id);
  }
  return sink;
}

void Faults::ThrowIfReported() {
  if (!record_ || record()->id == 0) return;
  const FaultRecord fault = *record();
  Clear();
  const Site& site = sites_.at(fault.id - 1);
  Fail("{}: {}", site.label, fmt::vformat(site.message, fmt::make_format_args(fault.values[0], fault.values[1])));
}

void Faults::Clear() {
  *record() = {};
  Check(cudaMemsetAsync(claim_.get(), 0, sizeof(int32_t), stream_), "clearing the fault record");
}

}  // namespace tfmini::gpu
