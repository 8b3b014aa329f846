#include "kernels/cpu/nn/window.h"

#include <cstring>

namespace tfmini {

Window::Window(const WindowGeometry& geometry, int64_t output_pixel) : geometry_(geometry), image_(output_pixel) {
  for (int i = 2; i >= 0; --i) {
    position_[i] = image_ % geometry.axes[i].output;
    image_ /= geometry.axes[i].output;
    taps_[i] = geometry.axes[i].Taps(position_[i]);
  }
}

void Window::Next() {
  for (int i = 2; i >= 0; --i) {
    if (++position_[i] == geometry_.axes[i].output) position_[i] = 0;
    taps_[i] = geometry_.axes[i].Taps(position_[i]);
    if (position_[i] != 0) return;
  }
  ++image_;
}

void GatherPatches(const WindowGeometry& geometry, int64_t group, int64_t begin, int64_t end, size_t element_size,
                   const void* input, void* patches) {
  const size_t pixel_bytes = geometry.in_channels * element_size;
  const size_t tap_bytes = pixel_bytes / geometry.groups;
  const size_t patch_bytes = geometry.taps() * tap_bytes;
  const bool rows_are_dense = geometry.groups == 1 && geometry.axes[2].dilation == 1;
  ForEachWindow(geometry, begin, end, [&](int64_t output_pixel, const Window& window) {
    char* patch = static_cast<char*>(patches) + (output_pixel - begin) * patch_bytes;
    if (window.size() != geometry.taps()) std::memset(patch, 0, patch_bytes);
    const auto copy = [&](int64_t tap, int64_t pixel, int64_t count = 1) {
      const char* source = static_cast<const char*>(input) + pixel * pixel_bytes + group * tap_bytes;
      std::memcpy(patch + tap * tap_bytes, source, count * tap_bytes);
    };
    if (rows_are_dense) {
      window.ForEachRow(copy);
    } else {
      window.ForEachTap(copy);
    }
  });
}

}  // namespace tfmini
