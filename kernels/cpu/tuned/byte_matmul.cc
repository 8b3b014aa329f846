// A quantised dense layer: int8 values times constant int8 weights, as int32.
#include <algorithm>

#include "core/shapes.h"
#include "core/threads.h"
#include "core/weight_store.h"
#include "kernels/cpu/tuned/byte_product.h"
#include "kernels/cpu/tuned/register.h"
#include "registry/dispatch/final_kernel.h"
#include "registry/ops/matmul_spec.h"

namespace tfmini::tuned {
namespace {

// Where a's bytes must be unsigned, this is added to them, and its products are taken off the sums ahead.
constexpr int kShift = 128;

class ByteMatMul : public FinalKernel {
 public:
  ByteMatMul(const NodeView& node, const ByteKernel& kernel)
      : spec_(MatMulSpec::Parse(node)),
        kernel_(kernel),
        weights_(*node.constants[1]),
        store_(*node.store),
        k_(weights_.dim(spec_.transpose_b ? 1 : 0)),
        n_(weights_.size() / k_),
        depth_(CeilDiv(k_, kernel.group)) {}

  void Run(KernelContext& context) override {
    constexpr int64_t kBlockRows = 96;
    constexpr int64_t kPieceWords = 6 << 10;  // Of a panel, which stay in the first-level cache.
    const Tensor& a = context.input(0);
    Tensor& output = context.Allocate(0, spec_.Dims(a.shape(), weights_.shape()).output);
    if (!packed_.has_value()) {
      packed_ = store_.Derive(weights_, fmt::format("{} {} {}", kernel_.name, kernel_.panel_width, spec_.transpose_b),
                              [this] { return Pack(); });
    }
    const int64_t m = output.size() / n_;
    const int64_t stride = (CeilDiv(depth_, 16) | 1) * 16;
    Tensor scratch = context.Scratch(DType::kUInt32, {m, stride});
    auto* const words = scratch.data<uint32_t>();
    ParallelFor(m, static_cast<double>(k_) / 8, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) Stage(a.data<int8_t>() + i * k_, words + i * stride);
    });
    const int64_t width = kernel_.panel_width;
    const int64_t panels = packed_.dim(0);
    const double cost = static_cast<double>((std::min(m, kBlockRows) + 4) * depth_ * width) / 16;
    ParallelFor(CeilDiv(m, kBlockRows) * panels, cost, [&](int64_t begin, int64_t end) {
      for (int64_t task = begin; task < end; ++task) {
        const int64_t row = task / panels * kBlockRows;
        const int64_t column = task % panels * width;
        const int64_t rows = std::min(kBlockRows, m - row);
        const int64_t columns = std::min(width, n_ - column);
        const uint32_t* const panel = std::as_const(packed_).data<uint32_t>() + column * (depth_ + 1);
        uint32_t* const c = static_cast<uint32_t*>(output.raw_data()) + row * n_ + column;
        for (int64_t i = 0; i < rows; ++i) std::copy_n(panel, columns, c + i * n_);
        for (int64_t p = 0; p < depth_; p += kPieceWords / width) {
          kernel_.add(rows, columns, std::min(kPieceWords / width, depth_ - p), words + row * stride + p, stride,
                      panel + (p + 1) * width, c, n_);
        }
      }
    });
  }

  std::string Detail() const override { return kernel_.name; }

 private:
  // Each panel starts with a row of what its sums start from.
  Tensor Pack() const {
    const int64_t width = kernel_.panel_width;
    const int bits = static_cast<int>(32 / kernel_.group);
    Tensor packed(DType::kUInt32, {CeilDiv(n_, width), depth_ + 1, width});
    const auto* const b = weights_.data<int8_t>();
    const int64_t step = spec_.transpose_b ? k_ : 1;
    ParallelFor(packed.dim(0), static_cast<double>(k_ * width),
                [&, all = packed.data<uint32_t>()](int64_t begin, int64_t end) {
                  for (int64_t first = begin * width; first < end * width; first += width) {
                    uint32_t* const panel = all + first * (depth_ + 1);
                    const int64_t columns = std::min(width, n_ - first);
                    for (int64_t p = 0; p < k_; ++p) {
                      const int8_t* const row = b + (spec_.transpose_b ? p : p * n_) + first * step;
                      uint32_t* const words = panel + (p / kernel_.group + 1) * width;
                      const auto place = static_cast<int>(p % kernel_.group) * bits;
                      const uint32_t shift = kernel_.group == 4 ? kShift : 0;
                      for (int64_t j = 0; j < columns; ++j) {
                        const auto weight = static_cast<uint32_t>(int32_t{row[j * step]});
                        words[j] |= (weight & ((1U << bits) - 1)) << place;
                        panel[j] -= shift * weight;
                      }
                    }
                  }
                });
    return packed;
  }

  void Stage(const int8_t* row, uint32_t* words) const {
    words[depth_ - 1] = 0;
    if (kernel_.group == 4) {
      std::transform(row, row + k_, reinterpret_cast<uint8_t*>(words), [](int8_t x) { return x + kShift; });
    } else {
      using Half [[gnu::may_alias]] = int16_t;
      auto* const halves = reinterpret_cast<Half*>(words);
      for (int64_t i = 0, count = k_; i < count; ++i) halves[i] = int16_t{row[i]};
    }
  }

  MatMulSpec spec_;
  const ByteKernel& kernel_;
  Tensor weights_;
  WeightStore& store_;
  int64_t k_;
  int64_t n_;
  int64_t depth_;  // In words.
  Tensor packed_;
};

Prepared Make(const NodeView& node) {
  const ByteKernel* const kernel = ByteKernelOfProcessor();
  if (kernel == nullptr) return Decline("it needs AVX2");
  if (node.input_types != std::vector(2, DType::kInt8) || node.attrs.Bool("adj_x"))
    return Decline("the factors are not int8, or the first is transposed");
  if (const char* reason = UnfitWeights(node, 2)) return Decline("{}", reason);
  return std::make_unique<ByteMatMul>(node, *kernel);
}

}  // namespace

void RegisterByteMatMul(KernelTable& kernels) {
  kernels.Add("BatchMatMulV3", Make,
              {.types = {DType::kInt32}, .type_attr = "Tout", .backend = Backend::kTuned, .name = "packed"});
}

}  // namespace tfmini::tuned
