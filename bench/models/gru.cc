#include <algorithm>

#include "bench/models/while_loop.h"

namespace tfmini::bench {
namespace {

struct Sequence {
  std::string outputs;  // [batch, steps, width]
  std::string state;
  int64_t width = 0;
};

class GruWriter {
 public:
  GruWriter(Layers& net, int32_t units, std::string lengths) : net_(net), units_(units), lengths_(std::move(lengths)) {}

  Sequence BothWays(const Sequence& x) {
    const Sequence forward = OneWay(x.outputs, x.width);
    const Sequence backward = OneWay(Reversed(x.outputs), x.width);
    return {net_.Concat({forward.outputs, Reversed(backward.outputs)}, 2),
            net_.Concat({forward.state, backward.state}, 1), 2 * forward.width};
  }

 private:
  std::string Reversed(const std::string& x) {
    return net_.Op("ReverseSequence", {x, lengths_}, {{"seq_dim", Attr::Int(1)}, {"batch_dim", Attr::Int(0)}});
  }

  std::string CheckedLengths(const std::string& batch) {
    const std::string fits = net_.Op("Equal", {net_.Op("Shape", {lengths_}), net_.Op("Pack", {batch})});
    const std::string text = net_.Const(Tensor::Scalar(std::string("there must be one length for each item")));
    const std::string check = net_.Op("Assert", {net_.Op("All", {fits, net_.Vector({0})}), text});
    return net_.Op("Identity", {lengths_, "^" + check});
  }

  // dynamic_rnn: past its length, an item gives zeros and keeps its state.
  Sequence OneWay(const std::string& input, int64_t width) {
    const std::string x = net_.Transpose(input, {1, 0, 2});
    const std::string shape = net_.Op("Shape", {x});
    const std::string steps = net_.Item(shape, 0);
    const std::string batch = net_.Item(shape, 1);
    const std::string lengths = CheckedLengths(batch);
    const std::string dims = net_.Concat({net_.Op("ExpandDims", {batch, net_.Int(0)}), net_.Vector({units_})}, 0);
    const std::string zeros = net_.Op("Fill", {dims, net_.Float(0)});
    const std::string longest = net_.Op("Max", {lengths, net_.Vector({0})});
    const Affine gates = NewAffine(width + units_, 2 * units_, 1);
    const Affine candidate = NewAffine(width + units_, units_, 0);

    WhileLoop loop(net_, steps, net_.Op("Minimum", {steps, net_.Op("Maximum", {net_.Int(1), longest})}));
    const WhileLoop::Variable h = loop.Carry(zeros);
    const std::string item = loop.Read(x);
    const auto apply = [&](const Affine& affine, const std::string& state) {
      const std::string y = net_.Op("MatMul", {net_.Concat({item, state}, 1), loop.Invariant(affine.kernel)});
      return net_.Op("BiasAdd", {y, loop.Invariant(affine.bias)});
    };
    const std::string reset =
        net_.Op("Split", {net_.Int(1), net_.Op("Sigmoid", {apply(gates, h.value)})}, {{"num_split", Attr::Int(2)}});
    const std::string update = reset + ":1";
    const std::string c = net_.Op("Tanh", {apply(candidate, net_.Op("Mul", {reset, h.value}))});
    const std::string new_h = net_.Op(
        "Add", {net_.Op("Mul", {update, h.value}), net_.Op("Mul", {net_.Op("Sub", {net_.Float(1), update}), c})});
    const auto once_ended = [&](const std::string& value) {
      return net_.Op("Select", {net_.Op("GreaterEqual", {loop.index(), loop.Invariant(lengths)}), value, new_h});
    };
    const std::string outputs = loop.Collect(once_ended(loop.Invariant(zeros)));
    const std::string state = loop.Update(h, once_ended(h.value));
    loop.Leave();
    return {net_.Transpose(outputs, {1, 0, 2}), state, units_};
  }

  struct Affine {
    std::string kernel;
    std::string bias;
  };

  // Frozen variables keep the Identity that read them.
  Affine NewAffine(int64_t from, int64_t to, float bias) {
    return {net_.Op("Identity", {net_.Const(net_.Weights({from, to}, 1 / static_cast<double>(from)))}),
            net_.Op("Identity", {net_.Uniform({to}, bias - 0.1F, bias + 0.1F)})};
  }

  Layers& net_;
  int32_t units_;
  std::string lengths_;
};

}  // namespace

SeededModel BidirectionalGru(const GruSizes& sizes) {
  SeededModel model;
  GraphWriter& graph = model.graph;
  Layers net(graph);
  Sequence x = {graph.Input("input", DType::kFloat32, Shape{-1, -1, sizes.features}), "", sizes.features};
  GruWriter writer(net, sizes.units, graph.Input("lengths", DType::kInt32, Shape{-1}));
  for (int layer = 0; layer < sizes.layers; ++layer) x = writer.BothWays(x);
  model.fetches = {graph.Add("sequence", "Identity", {x.outputs}), graph.Add("state", "Identity", {x.state})};

  std::vector<int32_t> lengths(sizes.batch);
  for (int32_t item = 0; item < sizes.batch; ++item) lengths[item] = std::max(sizes.steps - item, 1);
  model.feeds = {{"input", net.Random({sizes.batch, sizes.steps, sizes.features}, -2, 2)}, {"lengths", Ints(lengths)}};
  return model;
}

}  // namespace tfmini::bench
