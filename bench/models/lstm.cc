#include "bench/models/layers.h"
#include "bench/models/while_loop.h"
#include "registry/ops/cudnn_rnn_spec.h"

namespace tfmini::bench {
namespace {

constexpr float kForgetBias = 1;

// One layer as LSTMCell holds it, with the gates in the order i, c, f, o.
struct Cell {
  Tensor kernel;  // [inputs + units, 4 * units]
  Tensor bias;
};

Tensor CudnnParams(const std::vector<Cell>& cells, const LstmSizes& sizes, const AttrMap& attrs) {
  constexpr int64_t kCellGate[] = {0, 2, 1, 3};
  const int64_t units = sizes.units;
  const CudnnRnnLayout layout = CudnnRnnSpec(attrs).Layout(sizes.layers, units, sizes.features);
  Tensor params(DType::kFloat32, {layout.size()});
  auto* blob = params.data<float>();
  for (int layer = 0; layer < sizes.layers; ++layer) {
    const RnnPass pass = layout.Pass(layer);
    const auto* kernel = cells[layer].kernel.data<float>();
    for (int64_t row = 0; row < 4 * units; ++row) {
      const int64_t column = kCellGate[row / units] * units + row % units;
      for (int64_t i = 0; i < pass.input_width; ++i) {
        blob[pass.input_weights + row * pass.input_width + i] = kernel[i * 4 * units + column];
      }
      for (int64_t i = 0; i < units; ++i) {
        blob[pass.recurrent_weights + row * units + i] = kernel[(pass.input_width + i) * 4 * units + column];
      }
      blob[pass.input_bias + row] = cells[layer].bias.data<float>()[column];
      blob[pass.recurrent_bias + row] = row / units == 1 ? kForgetBias : 0;
    }
  }
  return params;
}

// Both forms take and give [steps, batch, width].
class LstmWriter {
 public:
  LstmWriter(GraphWriter& graph, Layers& net, const LstmSizes& sizes, std::string x)
      : graph_(graph), net_(net), sizes_(sizes), x_(std::move(x)), shape_(net.Op("Shape", {x_})) {
    const int64_t gates = int64_t{4} * sizes.units;
    for (int layer = 0; layer < sizes.layers; ++layer) {
      const int64_t rows = (layer == 0 ? sizes.features : sizes.units) + sizes.units;
      cells_.push_back({net.Weights({rows, gates}, 1 / static_cast<double>(rows)), net.Random({gates}, -0.1F, 0.1F)});
    }
  }

  std::string AsOneOp() {
    const AttrMap attrs = {{"rnn_mode", Attr::String("lstm")},
                           {"input_mode", Attr::String("linear_input")},
                           {"direction", Attr::String("unidirectional")},
                           {"is_training", Attr::Bool(false)}};
    const std::string zeros = Zeros({net_.Int(sizes_.layers), net_.Item(shape_, 1), net_.Int(sizes_.units)});
    return net_.Op("CudnnRNN", {x_, zeros, zeros, graph_.Const(CudnnParams(cells_, sizes_, attrs))}, attrs);
  }

  // dynamic_rnn's loop.
  std::string AsLoop(bool lists) {
    const std::string steps = net_.Item(shape_, 0);
    const std::string zeros = Zeros({net_.Item(shape_, 1), net_.Int(sizes_.units)});
    std::vector<std::pair<std::string, std::string>> weights;
    weights.reserve(cells_.size());
    for (const Cell& cell : cells_) weights.emplace_back(graph_.Const(cell.kernel), graph_.Const(cell.bias));
    WhileLoop loop(net_, steps, steps, lists);
    std::string y = loop.Read(x_);
    for (const auto& [kernel, bias] : weights) y = Step(loop, kernel, bias, y, zeros);
    y = loop.Collect(y);
    loop.Leave();
    return y;
  }

 private:
  std::string Zeros(const std::vector<std::string>& dims) {
    return net_.Op("Fill", {net_.Op("Pack", dims), net_.Float(0)});
  }

  std::string Step(WhileLoop& loop, const std::string& kernel, const std::string& bias, const std::string& x,
                   const std::string& zeros) {
    const WhileLoop::Variable c = loop.Carry(zeros);
    const WhileLoop::Variable h = loop.Carry(zeros);
    std::string y = net_.Op("MatMul", {net_.Op("ConcatV2", {x, h.value, net_.Int(1)}), loop.Invariant(kernel)});
    y = net_.Op("BiasAdd", {y, loop.Invariant(bias)});
    const std::string gates = net_.Op("Split", {net_.Int(1), y}, {{"num_split", Attr::Int(4)}});
    const std::string keep = net_.Op("Sigmoid", {net_.Op("Add", {gates + ":2", net_.Float(kForgetBias)})});
    const std::string fresh = net_.Op("Mul", {net_.Op("Sigmoid", {gates}), net_.Op("Tanh", {gates + ":1"})});
    const std::string new_c = net_.Op("Add", {net_.Op("Mul", {keep, c.value}), fresh});
    y = net_.Op("Mul", {net_.Op("Sigmoid", {gates + ":3"}), net_.Op("Tanh", {new_c})});
    loop.Update(c, new_c);
    loop.Update(h, y);
    return y;
  }

  GraphWriter& graph_;
  Layers& net_;
  LstmSizes sizes_;
  std::string x_;
  std::string shape_;
  std::vector<Cell> cells_;
};

}  // namespace

SeededModel Lstm(LstmForm form, const LstmSizes& sizes) {
  SeededModel model;
  GraphWriter& graph = model.graph;
  Layers net(graph);
  const std::string input = graph.Input("input", DType::kFloat32, Shape{-1, -1, sizes.features});
  LstmWriter writer(graph, net, sizes, net.Transpose(input, {1, 0, 2}));
  const std::string y =
      form == LstmForm::kCudnnRnn ? writer.AsOneOp() : writer.AsLoop(form == LstmForm::kTensorListLoop);
  model.fetches = {graph.Add("last", "Identity", {net.Item(y, -1)}),
                   graph.Add("sequence", "Identity", {net.Transpose(y, {1, 0, 2})})};
  model.feeds = {{input, net.Random({sizes.batch, sizes.steps, sizes.features}, -2, 2)}};
  return model;
}

}  // namespace tfmini::bench
