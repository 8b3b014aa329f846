// Which nodes run on the GPU, and the copies between them and the others.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/graph.h"
#include "registry/kernel_table.h"

namespace tfmini {

enum class Target : uint8_t { kCpu, kAuto, kGpu };

// Where a node's inputs must be.
enum class Place : uint8_t { kHost, kDevice, kEither };

struct Regions {
  std::vector<bool> gives_device;         // By node: whether its tensor outputs are on the device.
  std::vector<std::vector<Place>> wants;  // By node and input.
  bool OnDevice(const Graph& graph, Edge edge) const;
};

// Sets Node::on_device for the steps that run on the GPU, whose module must be loaded. The graph must be pruned.
Regions ChooseRegions(Graph& graph, const KernelTable& kernels, Target target);

// Adds the copies, and the constants that lie on the device. Returns, for each feed, whether it may come on the device.
std::vector<bool> InsertCopies(Graph& graph, const Regions& regions, bool results_on_device);

// Whether `auto` should look for a GPU: the graph has enough heavy work, or an op that runs nowhere else.
bool WantsGpu(const Graph& graph, const KernelTable& kernels);

}  // namespace tfmini
