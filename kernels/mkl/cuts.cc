#include "kernels/mkl/cuts.h"

#include <numeric>
#include <optional>
#include <utility>

#include "core/threads.h"
#include "kernels/mkl/window.h"

namespace tfmini::mkl {
namespace {

// With this many items for each thread, one more or less hardly matters.
constexpr int64_t kEvenEnough = 4;

// Reads input [first_input, end_input) and writes output [first_output, end_output) along one axis.
struct Rows {
  int64_t first_input;
  int64_t end_input;
  int64_t first_output;
  int64_t end_output;
};

int64_t EndOfWindow(const WindowAxis& axis, int64_t output) {
  return axis.Start(output) + (axis.filter - 1) * axis.dilation + 1;
}

Rows RowsForOutputs(const WindowAxis& axis, int64_t first, int64_t end) {
  return {std::max<int64_t>(axis.Start(first), 0), std::min(EndOfWindow(axis, end - 1), axis.input), first, end};
}

Rows RowsForInputs(const WindowAxis& axis, int64_t first, int64_t end) {
  const int64_t missed = std::max<int64_t>(first + 1 - EndOfWindow(axis, 0), 0);
  return {first, end, CeilDiv(missed, axis.stride), std::min(CeilDiv(end + axis.pad_before, axis.stride), axis.output)};
}

// False if the rows are no problem that oneDNN takes.
bool Narrow(Band& band, int place, const Rows& rows) {
  WindowGeometry& geometry = band.geometry;
  WindowAxis& axis = geometry.axes[place];
  const int dimension = place + geometry.spatial_rank - 2;
  band.input_offset += rows.first_input * DimProduct(geometry.input_shape, dimension + 1, geometry.spatial_rank + 2);
  band.output_offset += rows.first_output * DimProduct(geometry.output_shape, dimension + 1, geometry.spatial_rank + 2);
  const int64_t before = rows.first_input - axis.Start(rows.first_output);
  const int64_t after = EndOfWindow(axis, rows.end_output - 1) - rows.end_input;
  geometry.input_shape[dimension] = axis.input = rows.end_input - rows.first_input;
  geometry.output_shape[dimension] = axis.output = rows.end_output - rows.first_output;
  axis.pad_before = before;
  axis.pad_after = std::max<int64_t>(after, 0);
  return axis.input > 0 && axis.output > 0 && before >= 0 && after > -axis.stride && Window(geometry).always_overlaps;
}

Band ImagesOf(const WindowGeometry& whole, const Box& box) {
  Band band = {whole, box.begin[0] * whole.input_pixels() * whole.in_channels,
               box.begin[0] * whole.output_pixels() * whole.out_channels};
  band.geometry.batch = band.geometry.input_shape[0] = band.geometry.output_shape[0] = box.size[0];
  return band;
}

// Along the outermost axis that has a length, so that each band is contiguous.
std::optional<std::vector<Band>> CutImagesToo(const WindowGeometry& geometry, double cycles, bool transposed) {
  int place = 3 - geometry.spatial_rank;
  while (place < 2 && geometry.axes[place].input == 1 && geometry.axes[place].output == 1) ++place;
  const WindowAxis& axis = geometry.axes[place];
  const int64_t length = transposed ? CeilDiv(axis.input, axis.stride) : axis.output;
  std::vector<Band> bands;
  for (const Box& box : CutIntoBoxes({geometry.batch, length}, cycles)) {
    Band& band = bands.emplace_back(ImagesOf(geometry, box));
    if (box.size[1] == length) continue;
    const int64_t first = box.begin[1];
    const int64_t end = first + box.size[1];
    const Rows rows = transposed ? RowsForInputs(axis, first * axis.stride, std::min(end * axis.stride, axis.input))
                                 : RowsForOutputs(axis, first, end);
    if (!Narrow(band, place, rows)) return std::nullopt;
  }
  return bands;
}

}  // namespace

std::vector<Box> CutIntoBoxes(const Shape& extents, double cycles) {
  std::vector<Box> boxes = {{FilledShape(extents.rank(), 0), extents}};
  int64_t wanted = ThreadsFor(cycles);
  for (int axis = 0; axis < extents.rank() && wanted > 1; ++axis) {
    const int64_t extent = extents[axis];
    const bool is_enough = extent % wanted == 0 || extent >= kEvenEnough * wanted || axis + 1 == extents.rank();
    const int64_t slices = is_enough ? std::min(wanted, extent) : extent;
    wanted = is_enough ? 1 : std::min(wanted / std::gcd(wanted, extent), CeilDiv(kEvenEnough * wanted, extent));
    for (const Box& box : std::exchange(boxes, {})) {
      for (int64_t i = 0; i < slices; ++i) {
        Box& slice = boxes.emplace_back(box);
        slice.begin[axis] = extent * i / slices;
        slice.size[axis] = extent * (i + 1) / slices - slice.begin[axis];
      }
    }
  }
  return boxes;
}

std::vector<Band> CutIntoBands(const WindowGeometry& geometry, double cycles, bool transposed) {
  if (std::optional<std::vector<Band>> bands = CutImagesToo(geometry, cycles, transposed)) return std::move(*bands);
  std::vector<Band> bands;
  for (const Box& box : CutIntoBoxes({geometry.batch}, cycles)) bands.push_back(ImagesOf(geometry, box));
  return bands;
}

}  // namespace tfmini::mkl
