#include "core/machine.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <vector>

#include "core/cgroup.h"

// Null in a process without OpenMP.
extern "C" {
__attribute__((weak, visibility("default"))) int omp_get_num_places();
__attribute__((weak, visibility("default"))) int omp_get_place_num_procs(int place);
__attribute__((weak, visibility("default"))) void omp_get_place_proc_ids(int place, int* processors);
}

namespace tfmini {

uint64_t MachineMemory() {
  static const uint64_t granted =
      std::min(static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES)) * static_cast<uint64_t>(sysconf(_SC_PAGESIZE)),
               Cgroups().MemoryBytes());
  uint64_t least = granted;
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
    if (rlimit limit{}; getrlimit(resource, &limit) == 0) least = std::min<uint64_t>(least, limit.rlim_cur);
  }
  return least;
}

cpu_set_t UsableProcessors() {
  cpu_set_t usable;
  CPU_ZERO(&usable);
  if (sched_getaffinity(0, sizeof usable, &usable) != 0) {
    for (int processor = 0; processor < sysconf(_SC_NPROCESSORS_ONLN); ++processor) CPU_SET(processor, &usable);
  }
  // Under OMP_PROC_BIND, merely loading oneDNN pins the main thread to the first of OpenMP's places.
  for (int place = 0; omp_get_num_places != nullptr && place < omp_get_num_places(); ++place) {
    std::vector<int> processors(omp_get_place_num_procs(place));
    omp_get_place_proc_ids(place, processors.data());
    for (const int processor : processors) CPU_SET(processor, &usable);
  }
  return usable;
}

int AvailableProcessors() {
  static const uint64_t quota = Cgroups().Processors();
  const cpu_set_t usable = UsableProcessors();
  return static_cast<int>(std::min<uint64_t>(CPU_COUNT(&usable), quota));
}

}  // namespace tfmini
