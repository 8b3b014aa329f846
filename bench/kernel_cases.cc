#include "bench/kernel_cases.h"

#include <fmt/core.h>

#include "bench/models/conv_net.h"
#include "registry/ops/cudnn_rnn_spec.h"

namespace tfmini::bench {
namespace {

// The op takes the feeds, then constant weights, then `parameter` if it has a value.
struct Operands {
  std::vector<Shape> feeds;
  std::vector<Shape> weights;
  Tensor parameter;
};

KernelCase OneOp(std::string name, const char* op, const Operands& operands, const AttrMap& attrs = {},
                 int64_t multiplications = 0) {
  const auto build = [=] {
    SeededModel model;
    Layers net(model.graph);
    std::vector<std::string> inputs;
    for (const Shape& shape : operands.feeds) {
      inputs.push_back(model.graph.Input(fmt::format("x{}", inputs.size()), DType::kFloat32, shape));
      model.feeds.emplace_back(inputs.back(), net.Random(shape, -1, 1));
    }
    for (const Shape& shape : operands.weights) inputs.push_back(net.Uniform(shape, -0.1F, 0.1F));
    if (operands.parameter.has_value()) inputs.push_back(net.Const(operands.parameter));
    model.fetches = {model.graph.Add("y", op, inputs, attrs)};
    return model;
  };
  return {std::move(name), build, 2 * static_cast<double>(multiplications)};
}

// Strides divide the sides.
KernelCase Conv(int64_t size, int64_t stride, int64_t side, int64_t from, int64_t to) {
  return OneOp(fmt::format("conv{0}x{0}/{1}x{1}x{2}-{3}/stride:{4}", size, side, from, to, stride), "Conv2D",
               {{{1, side, side, from}}, {{size, size, from, to}}}, Window(stride, "SAME"),
               side * side / (stride * stride) * size * size * from * to);
}

KernelCase Depthwise(int64_t size, int64_t stride, int64_t side, int64_t channels) {
  return OneOp(fmt::format("depthwise{0}x{0}/{1}x{1}x{2}/stride:{3}", size, side, channels, stride),
               "DepthwiseConv2dNative", {{{1, side, side, channels}}, {{size, size, channels, 1}}},
               Window(stride, "SAME"), side * side / (stride * stride) * size * size * channels);
}

KernelCase Dense(int64_t rows, int64_t from, int64_t to) {
  return OneOp(fmt::format("matmul/{}x{}-{}", rows, from, to), "MatMul", {{{rows, from}}, {{from, to}}}, {},
               rows * from * to);
}

KernelCase Product(int64_t batch, int64_t rows, int64_t depth, int64_t columns) {
  return OneOp(fmt::format("batch_matmul/{}x{}x{}-{}", batch, rows, depth, columns), "BatchMatMulV2",
               {{{batch, rows, depth}, {batch, depth, columns}}}, {}, batch * rows * depth * columns);
}

KernelCase Pool(const char* name, const char* op, int64_t size, int64_t stride, int64_t side, int64_t channels) {
  return OneOp(fmt::format("{0}{1}x{1}/{2}x{2}x{3}/stride:{4}", name, size, side, channels, stride), op,
               {{{1, side, side, channels}}}, PoolWindow(size, stride));
}

KernelCase Rnn(const char* cell, int64_t batch) {
  constexpr int64_t kSteps = 100;
  constexpr int64_t kUnits = 256;
  const AttrMap attrs = {{"rnn_mode", Attr::String(cell)},
                         {"input_mode", Attr::String("linear_input")},
                         {"direction", Attr::String("unidirectional")},
                         {"is_training", Attr::Bool(false)}};
  const CudnnRnnLayout layout = CudnnRnnSpec(attrs).Layout(1, kUnits, kUnits);
  const Shape state = {1, batch, kUnits};
  return OneOp(fmt::format("{}/{}x{}x{}", cell, kSteps, batch, kUnits), "CudnnRNN",
               {{{kSteps, batch, kUnits}, state, state}, {{layout.size()}}}, attrs,
               kSteps * batch * layout.gates * kUnits * 2 * kUnits);
}

}  // namespace

std::vector<KernelCase> KernelCases() {
  const Shape map = {1, 56, 56, 256};
  return {
      Conv(1, 1, 56, 64, 256),
      Conv(1, 1, 14, 1024, 256),
      Conv(1, 2, 28, 512, 1024),
      Conv(3, 2, 224, 3, 32),
      Conv(3, 1, 56, 64, 64),
      Conv(3, 1, 7, 512, 512),
      Conv(3, 2, 28, 256, 256),
      Conv(7, 2, 224, 3, 64),
      Conv(7, 1, 23, 128, 128),
      Depthwise(3, 1, 56, 144),
      Depthwise(3, 2, 112, 96),
      Depthwise(5, 1, 14, 672),
      Dense(1, 2048, 1000),
      Dense(128, 768, 3072),
      Dense(1024, 1024, 1024),
      Product(12, 128, 64, 128),
      Pool("max_pool", "MaxPool", 3, 2, 112, 64),
      Pool("avg_pool", "AvgPool", 3, 1, 35, 256),
      OneOp("mean/56x56x256", "Mean", {{map}, {}, Ints({1, 2})}),
      OneOp("softmax/1536x128", "Softmax", {{{1536, 128}}}),
      OneOp("softmax/8x30522", "Softmax", {{{8, 30522}}}),
      OneOp("concat/46x46x38+19+128", "ConcatV2",
            {{{1, 46, 46, 38}, {1, 46, 46, 19}, {1, 46, 46, 128}}, {}, Tensor::Scalar(3)}),
      OneOp("transpose/56x56x256/channels_first", "Transpose", {{map}, {}, Ints({0, 3, 1, 2})}),
      OneOp("transpose/8x128x12x64/heads_first", "Transpose", {{{8, 128, 12, 64}}, {}, Ints({0, 2, 1, 3})}),
      OneOp("add/56x56x256", "AddV2", {{map, map}}),
      OneOp("mul/56x56x256/by_channel", "Mul", {{map, {256}}}),
      OneOp("relu/56x56x256", "Relu", {{map}}),
      OneOp("tanh/56x56x256", "Tanh", {{map}}),
      Rnn("lstm", 1),
      Rnn("lstm", 16),
      Rnn("gru", 1),
  };
}

}  // namespace tfmini::bench
