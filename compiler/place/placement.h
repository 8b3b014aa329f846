// Which nodes run on the GPU, and the copies between them and the others.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "compiler/lower/request.h"
#include "core/work.h"
#include "ir/graph.h"
#include "registry/dispatch/kernel_table.h"

namespace tfmini {

// Where a node's inputs must be.
enum class Place : uint8_t { kHost, kDevice, kEither };

struct Regions {
  std::vector<bool> gives_device;         // By node: whether its tensor outputs are on the device.
  std::vector<std::vector<Place>> wants;  // By node and input.
  bool OnDevice(const Graph& graph, Edge edge) const;
};

// Calls `update` for each node in turn until none changes anything. Only a loop's back edge can call for another round.
template <class Update>
void UntilSettled(const Graph& graph, const Update& update) {
  for (bool changed = true; changed;) {
    CheckStop();
    changed = false;
    for (NodeId id = 0; id < graph.size(); ++id) changed |= update(id);
  }
}

// Sets Node::on_device for the steps that run on the GPU. The graph must be pruned.
Regions ChooseRegions(Graph& graph, const KernelTable& kernels, const KernelTable& gpu_kernels, Target target);

// Adds the copies, and the constants that lie on the device. Returns, for each feed, whether it may come on the device.
std::vector<bool> InsertCopies(Graph& graph, const Regions& regions, bool results_on_device);

// Renumbers the nodes of a graph with its copies so that the device's work lies together, between that of the host.
void OrderInStages(Graph& graph);

// Stores as `half` the tensors between layers that the device's kernels can write and read so, if `may_round` holds for
// all the nodes that do. Statistics stay float32.
void NarrowTensors(Graph& graph, const KernelTable& kernels, const KernelTable& gpu_kernels, DType half,
                   FunctionRef<bool(const Node&)> may_round);

}  // namespace tfmini
