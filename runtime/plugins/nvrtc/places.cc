#include "runtime/plugins/nvrtc/places.h"

#include <cstdlib>

namespace tfmini {

std::vector<std::string> NvrtcPlaces(int driver_major, const std::filesystem::path& own_folder) {
  if (const char* chosen = secure_getenv("TFMINI_NVRTC")) return {chosen};
  const std::filesystem::path wheels = own_folder.parent_path().parent_path() / "nvidia";
  std::vector<std::filesystem::path> folders = {"", wheels / "cu13/lib", wheels / "cuda_nvrtc/lib"};
  if (const char* home = secure_getenv("CUDA_HOME")) folders.push_back(std::filesystem::path(home) / "lib64");
  folders.emplace_back("/usr/local/cuda/lib64");
  std::vector<std::string> places;
  for (int major = driver_major == 12 ? 12 : 13; major >= 12; --major) {
    for (const std::filesystem::path& folder : folders)
      places.push_back(folder / ("libnvrtc.so." + std::to_string(major)));
  }
  return places;
}

std::filesystem::path CudaHeadersFor(const std::filesystem::path& nvrtc_file) {
  const std::filesystem::path root = nvrtc_file.parent_path().parent_path();
  // The toolkit and CUDA 13's wheels; CUDA 12's wheels; and Debian, whose libraries lie one folder deeper.
  for (const std::filesystem::path& folder :
       {root / "include", root.parent_path() / "cuda_runtime/include", root.parent_path() / "include"}) {
    if (std::error_code ignored; exists(folder / "cuda_fp16.h", ignored)) return folder;
  }
  return {};
}

}  // namespace tfmini
