// Where NVRTC and the headers that go with it lie in the toolkit, in NVIDIA's wheels and in Debian's packages.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace tfmini {

// Names for dlopen, best first. None is of a later major release than the driver, which could not load its code.
// `driver_major` is 0 if there is no driver, and `own_folder` holds the library.
std::vector<std::string> NvrtcPlaces(int driver_major, const std::filesystem::path& own_folder);

// The folder of cuda_fp16.h, or an empty path.
std::filesystem::path CudaHeadersFor(const std::filesystem::path& nvrtc_file);

}  // namespace tfmini
