// The op of bilinear_sample.cc as a source for --plugin, with one thread for each point.
// clang-format off
#pragma tfmini op BilinearSample
#pragma tfmini attr T: {float, double}
#pragma tfmini attr padding: {'zeros', 'border'} = 'zeros'
#pragma tfmini attr normalized: bool = false
#pragma tfmini input image: T [batch, height, width, channels]
#pragma tfmini input points: T [batch, ..., 2]
#pragma tfmini output output: T [batch, ..., channels]
#pragma tfmini threads points_size / 2
// clang-format on

TFMINI_KERNEL(point) {
  const auto in_pixels = [&](T coordinate, T last) {
    if (normalized) coordinate = (coordinate + 1) / 2 * last;
    return padding == "zeros" || isnan(coordinate) ? coordinate : fmin(fmax(coordinate, T(0)), last);
  };
  const T x = in_pixels(points[2 * point], width - 1);
  const T y = in_pixels(points[2 * point + 1], height - 1);
  if (!(x > -1 && x < width && y > -1 && y < height)) return;  // The output starts as zeros.
  const long long picture = point / (points_size / 2 / batch);
  for (int corner = 0; corner < 4; ++corner) {
    const long long row = static_cast<long long>(floor(y)) + corner / 2;
    const long long column = static_cast<long long>(floor(x)) + corner % 2;
    if (row < 0 || row >= height || column < 0 || column >= width) continue;
    const T weight = (1 - fabs(y - row)) * (1 - fabs(x - column));
    const T* pixel = image + ((picture * height + row) * width + column) * channels;
    for (long long c = 0; c < channels; ++c) output[point * channels + c] += weight * pixel[c];
  }
}
