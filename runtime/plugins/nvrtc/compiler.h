// NVRTC, which is loaded on first use and needs no GPU.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace tfmini {

struct CudaImage {
  std::string bytes;  // A cubin, or PTX for a card that is newer than NVRTC.
  bool from_cache = false;
};

// `architecture` is such as 90. An empty `cache` keeps nothing.
// Throws Error with the compiler's messages, or with kUnsupported if there is no NVRTC for this card.
CudaImage CompileCuda(const std::string& unit, const std::string& path, std::vector<std::string> options,
                      int architecture, const std::filesystem::path& cache);

}  // namespace tfmini
