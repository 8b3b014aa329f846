#include "kernels/gpu/rnn/unit.cuh"

namespace tfmini::gpu {
namespace {

constexpr int kThreads = 128;

template <CellKind kKind>
__global__ void StepUnits(const __grid_constant__ LayerLaunch layer, const StepLaunch launch) {
  const int64_t units = layer.cell.units;
  const int64_t index = int64_t{blockIdx.x} * kThreads + threadIdx.x;
  if (index >= layer.run.batch * units) return;
  const int64_t item = index / units;
  const int64_t column = index % units;
  Unit<kKind> unit(layer, launch.direction, item, column);
  if (launch.stage == StepLaunch::Stage::kStart) {
    unit.Start();
    return unit.Store();
  }

  const bool backward = layer.run.direction[launch.direction].backward;
  const int64_t time = backward ? layer.run.steps - 1 - launch.step : launch.step;
  unit.Resume(launch.step == 0 ? -1 : backward ? time + 1 : time - 1);
  const StepInput input = unit.Read(time);
  constexpr int kDirect = Unit<kKind>::kDirectGates;
  GateSums sums = {};
#pragma unroll
  for (int g = 0; g < kDirect; ++g) sums.gate[g] = launch.sums[(item * kDirect + g) * units + column];
  if constexpr (kKind == CellKind::kGruResetFirst) {
    if (launch.stage == StepLaunch::Stage::kReset) {
      launch.reset_state[index] = unit.ResetState(input, sums);
      return;
    }
    sums.gate[2] = launch.candidate_sums[index];
  }
  unit.Step(time, input, sums);
  unit.Put(time);
  unit.Store();
}

}  // namespace

cudaError_t LaunchStep(cudaStream_t stream, const LayerLaunch& layer, const StepLaunch& step) {
  // In the order of CellKind.
  constexpr decltype(&StepUnits<CellKind::kLstm>) kKernels[] = {StepUnits<CellKind::kSimple>,
                                                                StepUnits<CellKind::kLstm>, StepUnits<CellKind::kGru>,
                                                                StepUnits<CellKind::kGruResetFirst>};
  const auto blocks = static_cast<unsigned>((layer.run.batch * layer.cell.units + kThreads - 1) / kThreads);
  kKernels[static_cast<size_t>(layer.cell.kind)]<<<blocks, kThreads, 0, stream>>>(layer, step);
  return cudaGetLastError();
}

}  // namespace tfmini::gpu
