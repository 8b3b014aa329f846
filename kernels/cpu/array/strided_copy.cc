#include "kernels/cpu/array/strided_copy.h"

#include <algorithm>
#include <cstdlib>

#include "core/threads.h"
#include "kernels/cpu/array/cell_copy.h"

namespace tfmini {
namespace {

// No tensor has more axes of two or more elements, since its size fits 63 bits.
constexpr int kMaxAxes = 64;
constexpr int64_t kTileBytes = 16384;
constexpr int64_t kCacheLine = 64;

// A box as a plane of cells, which is cut into tiles, and the outer axes that repeat the plane.
class TiledBox {
 public:
  TiledBox(const Shape& extent, const Shape& from_strides, const Shape& to_strides, DType dtype)
      : cell_{dtype, static_cast<int64_t>(DTypeSize(dtype))} {
    Collapse(extent, from_strides, to_strides);
    if (rank_ > 0 && from_[rank_ - 1] == cell_.bytes && to_[rank_ - 1] == cell_.bytes) {
      cell_.bytes *= Remove(rank_ - 1).count;
    }
    if (rank_ > 0) columns_ = Remove(rank_ - 1);
    if (rank_ > 0) rows_ = Remove(ChooseRowAxis());
  }

  bool IsOneCell() const { return columns_.count == 1; }

  void Copy(const char* from, char* to) {
    const int64_t plane_cells = rows_.count * columns_.count;
    if (rank_ == 0 && plane_cells * cell_.bytes <= kTileBytes) return CopyPlane(cell_, from, to, rows_, columns_);
    CutIntoTiles();
    int64_t tiles = 1;
    for (int axis = 0; axis < rank_; ++axis) tiles *= count_[axis];
    const double cost = 10 + static_cast<double>(tile_rows_ * tile_columns_) * CellCost(cell_.bytes);
    ParallelFor(tiles, cost, [&](int64_t begin, int64_t end) { CopyTiles(from, to, begin, end); });
  }

 private:
  void Append(CellAxis axis) {
    count_[rank_] = axis.count;
    from_[rank_] = axis.from;
    to_[rank_++] = axis.to;
  }

  CellAxis Remove(int axis) {
    const CellAxis removed = {count_[axis], from_[axis], to_[axis]};
    for (--rank_; axis < rank_; ++axis) {
      count_[axis] = count_[axis + 1];
      from_[axis] = from_[axis + 1];
      to_[axis] = to_[axis + 1];
    }
    return removed;
  }

  void Collapse(const Shape& extent, const Shape& from_strides, const Shape& to_strides) {
    for (int i = 0; i < extent.rank(); ++i) {
      if (extent[i] == 1) continue;
      CellAxis axis = {extent[i], from_strides[i] * cell_.bytes, to_strides[i] * cell_.bytes};
      if (rank_ > 0 && from_[rank_ - 1] == axis.from * axis.count && to_[rank_ - 1] == axis.to * axis.count) {
        axis.count *= Remove(rank_ - 1).count;
      }
      Append(axis);
    }
  }

  // Where the columns leap through the source, the rows should run along it, so that each line read is used up.
  int ChooseRowAxis() {
    if (cell_.bytes < kCacheLine && std::abs(columns_.from) > cell_.bytes) {
      for (int axis = rank_ - 1; axis >= 0; --axis) {
        transposes_ = std::abs(from_[axis]) == cell_.bytes;
        if (transposes_) return axis;
      }
    }
    return rank_ - 1;
  }

  void CutIntoTiles() {
    constexpr int64_t kTransposedRows = 128;
    const int64_t cells = std::max<int64_t>(kTileBytes / cell_.bytes, 1);
    const int64_t least_rows = transposes_ ? std::min(rows_.count, kTransposedRows) : 1;
    tile_columns_ = std::min(columns_.count, std::max<int64_t>(cells / least_rows, 1));
    tile_rows_ = std::min(rows_.count, cells / tile_columns_);
    Append({CeilDiv(rows_.count, tile_rows_), rows_.from * tile_rows_, rows_.to * tile_rows_});
    Append({CeilDiv(columns_.count, tile_columns_), columns_.from * tile_columns_, columns_.to * tile_columns_});
  }

  void CopyTiles(const char* from, char* to, int64_t begin, int64_t end) const {
    int64_t index[kMaxAxes + 2];
    int64_t source = 0;
    int64_t target = 0;
    int64_t rest = begin;
    for (int axis = rank_ - 1; axis >= 0; --axis) {
      index[axis] = rest % count_[axis];
      rest /= count_[axis];
      source += index[axis] * from_[axis];
      target += index[axis] * to_[axis];
    }
    CellAxis rows = rows_;
    CellAxis columns = columns_;
    for (int64_t tile = begin; tile < end; ++tile) {
      rows.count = std::min(tile_rows_, rows_.count - index[rank_ - 2] * tile_rows_);
      columns.count = std::min(tile_columns_, columns_.count - index[rank_ - 1] * tile_columns_);
      CopyPlane(cell_, from + source, to + target, rows, columns);
      for (int axis = rank_ - 1; axis >= 0; --axis) {
        const int64_t move = index[axis] + 1 < count_[axis] ? 1 : -index[axis];
        index[axis] += move;
        source += move * from_[axis];
        target += move * to_[axis];
        if (move == 1) break;
      }
    }
  }

  AnyCell cell_;
  CellAxis rows_;
  CellAxis columns_;
  bool transposes_ = false;
  int64_t tile_rows_ = 1;
  int64_t tile_columns_ = 1;
  // The outer axes, and after them the two that count tiles. Plain arrays, since clearing them would cost time.
  int rank_ = 0;
  int64_t count_[kMaxAxes + 2];
  int64_t from_[kMaxAxes + 2];
  int64_t to_[kMaxAxes + 2];
};

Tensor Materialized(const Tensor& input, const Shape& shape, const Shape& strides, Arena* arena) {
  Tensor output = AllocateTensor(input.dtype(), shape, arena);
  StridedCopy(shape, input, {0, strides}, output, {0, RowMajorStrides(shape)});
  return output;
}

}  // namespace

void StridedCopy(const Shape& extent, const Tensor& from, const StridedLayout& from_layout, Tensor& to,
                 const StridedLayout& to_layout) {
  if (from.dtype() != to.dtype()) Fail("expected elements of type {}, found {}", to.dtype(), from.dtype());
  const int64_t count = extent.num_elements();
  if (count == 0) return;
  TiledBox box(extent, from_layout.strides, to_layout.strides, to.dtype());
  if (box.IsOneCell()) return CopyRange(from, from_layout.offset, to, to_layout.offset, count);
  const int64_t element = ElementBytes(to);
  box.Copy(BytesOf(from) + from_layout.offset * element, BytesOf(to) + to_layout.offset * element);
}

Tensor Transposed(const Tensor& input, const Shape& permutation, Arena* arena) {
  const Shape input_strides = RowMajorStrides(input.shape());
  Shape shape;
  Shape strides;
  bool keeps_order = true;
  int64_t previous = -1;
  for (const int64_t axis : permutation) {
    shape.push_back(input.dim(axis));
    strides.push_back(input_strides[axis]);
    if (input.dim(axis) != 1) keeps_order &= std::exchange(previous, axis) < axis;
  }
  return keeps_order ? ViewOf(input, shape) : Materialized(input, shape, strides, arena);
}

Tensor Broadcasted(const Tensor& input, const Shape& shape, Arena* arena) {
  const int added = shape.rank() - input.rank();
  Shape strides = FilledShape(shape.rank(), 0);
  int64_t stride = 1;
  for (int axis = input.rank() - 1; axis >= 0; --axis) {
    if (added < 0 || (input.dim(axis) != 1 && input.dim(axis) != shape[added + axis])) {
      Fail("shape {} does not broadcast to {}", input.shape(), shape);
    }
    if (input.dim(axis) != 1) strides[added + axis] = stride;
    stride *= input.dim(axis);
  }
  return shape.num_elements() == input.size() ? ViewOf(input, shape) : Materialized(input, shape, strides, arena);
}

}  // namespace tfmini
