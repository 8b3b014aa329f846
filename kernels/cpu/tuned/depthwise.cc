#include "kernels/cpu/tuned/depthwise.h"

#include "core/threads.h"
#include "kernels/cpu/tuned/finisher.h"
#include "kernels/cpu/tuned/flush.h"
#include "kernels/cpu/tuned/register.h"
#include "kernels/cpu/tuned/tiles.h"

namespace tfmini::tuned {
namespace {

constexpr int64_t kMostTaps = 1024;
constexpr int64_t kRowsPerTable = 16;
constexpr int64_t kPointersInALine = 8;

class DepthwiseOp : public Kernel {
 public:
  explicit DepthwiseOp(const NodeView& node) : spec_(node.attrs, 2), finisher_(node) {}

  const char* Prepare(const KernelContext& context) override {
    geometry_ = spec_.Depthwise(context.input(0).shape(), context.input(1).shape());
    return Depthwise::Unfit(geometry_);
  }

  void Run(KernelContext& context) override {
    const Finish finish = finisher_.Begin(context, geometry_.output_shape, Finisher::Residual::kLeft);
    Depthwise(context, geometry_, context.input(1).data<float>(), finish)
        .Run(context.input(0).data<float>(), context.output(0).data<float>(), geometry_.out_channels);
    finisher_.Complete(context);
  }

 private:
  WindowSpec spec_;
  Finisher finisher_;
  WindowGeometry geometry_;
};

}  // namespace

const char* Depthwise::Unfit(const WindowGeometry& geometry) {
  if (geometry.out_channels != geometry.in_channels) return "the depth multiplier is not 1";
  if (geometry.in_channels < VectorWidth()) return "the channels do not fill a vector";
  if (geometry.taps() > kMostTaps) return "the filter is very large";
  if (geometry.input_shape.num_elements() == 0 || geometry.output_shape.num_elements() == 0) return "a tensor is empty";
  return nullptr;
}

Depthwise::Depthwise(const KernelContext& context, const WindowGeometry& geometry, const float* filter,
                     const Finish& finish)
    : geometry_(geometry), filter_(filter), finish_(finish) {
  const WindowAxis& columns = geometry.axes[2];
  kernel_ = DepthwiseKernelFor(columns.dilation == 1 ? columns.filter : 1, columns.stride, columns.output);
  lines_ = geometry.taps() / kernel_.taps;
  line_length_ = (RoundUp(columns.output, kernel_.block) - 1) * kernel_.stride + kernel_.taps;
  const WindowAxis& rows = geometry.axes[1];
  const bool shares_lines = lines_ == rows.filter && rows.dilation == 1 && rows.stride < rows.filter;
  rows_per_table_ = shares_lines ? kRowsPerTable : 1;
  table_size_ = RoundUp(CheckedMul(lines_ + (rows_per_table_ - 1) * rows.stride, line_length_), kPointersInALine);
  tables_ = context.Scratch(DType::kUInt64, {MaxThreads(), table_size_});
  zeros_ = context.Scratch(DType::kFloat32, {geometry.in_channels});
  ZeroElements(zeros_);
}

double Depthwise::cycles() const {
  return static_cast<double>(geometry_.output_shape.num_elements()) * static_cast<double>(geometry_.taps() + 6) / 16;
}

void Depthwise::FillLine(const Rows& input, int64_t y, int64_t start, const float** line) const {
  const WindowAxis& columns = geometry_.axes[2];
  const auto* zeros = zeros_.data<float>();
  // A kernel for one tap gets a line for each tap, which holds only the pixels under it.
  const int64_t step = kernel_.taps == 1 ? columns.stride : 1;
  const auto before = [&](int64_t x) {
    return x <= start ? 0 : std::min(line_length_, step == 1 ? x - start : CeilDiv(x - start, step));
  };
  const int64_t first = before(0);
  const int64_t end = y >= 0 && y < geometry_.axes[1].input ? before(columns.input) : first;
  const int64_t stride = step * input.pixel_stride;
  const float* const data = input.data;
  int64_t at = ((y < input.count ? y : y % input.count) * columns.input + start) * input.pixel_stride + first * stride;
  std::fill(line, line + first, zeros);
  for (int64_t x = first; x < end; ++x, at += stride) line[x] = data + at;
  std::fill(line + end, line + line_length_, zeros);
}

void Depthwise::Band(Span band, const Rows& input, Span channels, float* output, int64_t output_stride) const {
  const WindowAxis& rows = geometry_.axes[1];
  const WindowAxis& columns = geometry_.axes[2];
  const auto** const table =
      static_cast<const float**>(const_cast<void*>(tables_.raw_data())) + ThreadIndex() * table_size_;
  const int64_t lines_per_row = kernel_.taps == 1 ? columns.filter : 1;
  DepthwiseTask task{table,
                     lines_,
                     line_length_,
                     channels.size(),
                     filter_ + channels.begin,
                     geometry_.in_channels,
                     finish_.From(0, channels.begin).bias,
                     finish_.activation,
                     output,
                     output_stride,
                     columns.output};
  const ScopedFlush flush;
  for (int64_t y = band.begin; y < band.end; y += rows_per_table_) {
    const int64_t count = std::min(rows_per_table_, band.end - y);
    for (int64_t i = 0; i < rows.filter + (count - 1) * rows.stride; ++i) {
      for (int64_t j = 0; j < lines_per_row; ++j) {
        FillLine(input, rows.Start(y) + i * rows.dilation, j * columns.dilation - columns.pad_before,
                 table + (i * lines_per_row + j) * line_length_);
      }
    }
    for (int64_t i = 0; i < count; ++i, task.output += columns.output * output_stride) {
      task.pixels = table + i * rows.stride * line_length_;
      kernel_.run(task);
      if (IsClampOrNone(finish_.activation)) continue;
      Tiles().activate(task.output, columns.output, output_stride, channels.size(), finish_.activation, finish_.alpha);
    }
  }
}

void Depthwise::Run(const float* input, float* output, int64_t output_stride) const {
  const WindowAxis& rows = geometry_.axes[1];
  const int64_t channels = geometry_.in_channels;
  ForEachPiece(geometry_.batch * rows.output, cycles(), 1, [&](Span piece) {
    for (int64_t line = piece.begin; line < piece.end;) {
      const int64_t y = line % rows.output;
      const Span band{y, std::min(rows.output, y + piece.end - line)};
      Band(band, {input + line / rows.output * geometry_.input_pixels() * channels, channels, rows.input},
           {0, channels}, output + line * geometry_.axes[2].output * output_stride, output_stride);
      line += band.size();
    }
  });
}

void RegisterDepthwise(KernelTable& kernels) { kernels.Add<DepthwiseOp>("DepthwiseConv2dNative", Traits("rows")); }

}  // namespace tfmini::tuned
