#include "cli/picture_layout.h"

namespace tfmini::cli {

std::optional<PictureLayout> LayoutOf(const PartialShape& declared) {
  if (!declared) return PictureLayout{};
  const Shape& shape = *declared;
  const int rank = shape.rank();
  if (rank == 3 || rank == 4) {
    const int64_t* dims = shape.end() - 3;
    const auto could_be_channels = [](int64_t dim) { return dim >= 1 && dim <= 4; };
    if (could_be_channels(dims[2])) return PictureLayout{rank, dims[0], dims[1], static_cast<int>(dims[2])};
    if (could_be_channels(dims[0])) return PictureLayout{rank, dims[1], dims[2], static_cast<int>(dims[0]), true};
    if (dims[2] < 0) return PictureLayout{rank, dims[0], dims[1]};
    if (rank == 3 && dims[0] < 0) return PictureLayout{rank, dims[1], dims[2], 1, true};  // A batch of grey pictures.
  }
  // Shapes such as [?,784] and [1,784] are batches of vectors, which tell no height and width.
  if (rank == 2 && (shape[0] > 1 || shape[1] < 0)) return PictureLayout{rank, shape[0], shape[1], 1};
  return std::nullopt;
}

}  // namespace tfmini::cli
