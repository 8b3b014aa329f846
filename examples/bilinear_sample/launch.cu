#include <stdexcept>

#include "sample.h"

template <class T>
__global__ void SampleAll(Sampling<T> job) {
  const int64_t step = int64_t{gridDim.x} * blockDim.x;
  for (int64_t i = int64_t{blockIdx.x} * blockDim.x + threadIdx.x; i < job.count; i += step) job.output[i] = job.At(i);
}

template <class T>
void LaunchSampling(const Sampling<T>& job, void* stream) {
  const int64_t wanted = (job.count + 127) / 128;
  SampleAll<<<(wanted < 65536 ? wanted : 65536), 128, 0, static_cast<cudaStream_t>(stream)>>>(job);
  if (const cudaError_t error = cudaGetLastError()) throw std::runtime_error(cudaGetErrorString(error));
}

template void LaunchSampling(const Sampling<float>&, void*);
template void LaunchSampling(const Sampling<double>&, void*);
