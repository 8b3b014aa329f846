#include "tests/support/recurrent_loops.h"

#include <algorithm>
#include <cmath>

#include "bench/models/layers.h"
#include "registry/ops/ids.h"
#include "registry/ops/recurrent_spec.h"
#include "tests/support/golden.h"

namespace tfmini::test {
namespace {

// The nodes that tests change have names of their own.
class LoopWriter {
 public:
  LoopWriter(const CellLoop& loop, GraphBuilder& graph) : loop_(loop), graph_(graph), net_(graph) {}

  void Write() {
    const std::string x = graph_.Input("x", DType::kFloat32);
    const std::string steps = graph_.Add("steps", "Identity", {net_.Item(net_.Op("Shape", {x}), 0)});
    const std::string counter = Merge("time", graph_.Const(Tensor::Scalar(0), "start"));
    graph_.Add(
        "go_on", "LoopCond",
        {net_.Op("Less",
                 {counter, Enter(graph_.Add("bound", "Identity", {steps}, {{"T", Attr::Type(DType::kInt32)}}))})});
    const std::string time = Current("time");
    Next("time", net_.Op("AddV2", {time, Enter(graph_.Const(Tensor::Scalar(1), "stride"))}));
    if (loop_.limit == CellLoop::Limit::kLengths) {
      condition_ = net_.Op("Less", {time, Enter(graph_.Input("lengths", DType::kInt32))});
    } else if (loop_.limit == CellLoop::Limit::kMask) {
      const std::string row = Read(graph_.Input("mask", DType::kBool), DType::kBool);
      condition_ = net_.Op("Tile", {row, Enter(net_.Vector({1, static_cast<int32_t>(loop_.units)}))});
    }
    x_ = Read(x, DType::kFloat32);
    const std::string h = State("h");
    const std::string new_h = graph_.Add("new_h", "Identity", {Cell(h)}, {{"T", Attr::Type(DType::kFloat32)}});
    Finish("h", new_h);

    const AttrMap floats = {{"element_dtype", Attr::Type(DType::kFloat32)}};
    Merge("list", net_.Op("TensorListReserve", {net_.Int(-1), steps}, floats));
    const std::string output = graph_.Add("output", "Identity", {Chosen(new_h, net_.Op("ZerosLike", {new_h}))});
    Next("list", net_.Op("TensorListSetItem", {Current("list"), time, output}));
    graph_.Add("y", "TensorListStack", {graph_.Add("last_list", "Exit", {"list/switch"}), net_.Int(-1)}, floats);
  }

 private:
  std::string Enter(const std::string& x, bool is_constant = true) {
    return net_.Op("Enter", {x}, {{"frame_name", Attr::String("rnn")}, {"is_constant", Attr::Bool(is_constant)}});
  }
  std::string Merge(const std::string& name, const std::string& first) {
    return graph_.Add(name + "/merge", "Merge", {Enter(first, false), name + "/next"});
  }
  std::string Current(const std::string& name) {
    return graph_.Add(name + "/now", "Identity",
                      {graph_.Add(name + "/switch", "Switch", {name + "/merge", "go_on"}) + ":1"});
  }
  void Next(const std::string& name, const std::string& value) { graph_.Add(name + "/next", "NextIteration", {value}); }

  std::string Read(const std::string& sequence, DType dtype) {
    const std::string list = net_.Op("TensorListFromTensor", {sequence, net_.Int(-1)});
    return net_.Op("TensorListGetItem", {Enter(list), "time/now", Enter(net_.Int(-1))},
                   {{"element_dtype", Attr::Type(dtype)}});
  }
  std::string Chosen(const std::string& value, const std::string& idle) {
    return condition_.empty() ? value : net_.Op("Select", {condition_, value, idle});
  }
  std::string State(const std::string& name) {
    Merge(name, graph_.Input(name, DType::kFloat32));
    return Current(name);
  }
  void Finish(const std::string& name, const std::string& value) {
    Next(name, Chosen(value, name + "/now"));
    graph_.Add("last_" + name, "Exit", {name + "/switch"});
  }

  std::string Weights(const Tensor& values) {
    const std::string name = fmt::format("weights_{}", weights_++);
    graph_.Const(values, name);
    if (!loop_.weights_go_round) return Enter(name);
    Merge(name, name);
    Next(name, name + "/now");
    return Current(name);
  }
  std::string Dense(const std::string& x, int64_t rows) {
    const Tensor weights = net_.Weights({rows, loop_.units}, 1 / static_cast<double>(rows));
    return net_.Op("BiasAdd", {net_.Op("MatMul", {x, Weights(weights)}), Weights(net_.Random({loop_.units}, -1, 1))});
  }
  std::string Sum(const std::string& h) { return net_.Op("AddV2", {Dense(x_, loop_.features), Dense(h, loop_.units)}); }
  std::string Gated(const std::string& h, const std::string& value) {
    return net_.Op("Mul", {net_.Op("Sigmoid", {Sum(h)}), value});
  }

  std::string Cell(const std::string& h) {
    if (loop_.kind == CellKind::kSimple) return net_.Op("Tanh", {Sum(h)});
    if (loop_.kind == CellKind::kLstm) {
      const std::string c = net_.Op("AddV2", {Gated(h, State("c")), Gated(h, net_.Op("Tanh", {Sum(h)}))});
      Finish("c", c);
      return Gated(h, net_.Op("Tanh", {c}));
    }
    const bool resets_first = loop_.kind == CellKind::kGruResetFirst;
    const std::string sum = resets_first
                                ? Sum(Gated(h, h))
                                : net_.Op("AddV2", {Dense(x_, loop_.features), Gated(h, Dense(h, loop_.units))});
    // The update gate lets the candidate in, which is the opposite of TensorFlow's.
    return net_.Op("AddV2", {h, Gated(h, net_.Op("Sub", {net_.Op("Tanh", {sum}), h}))});
  }

  const CellLoop& loop_;
  GraphBuilder& graph_;
  bench::Layers net_;
  std::string x_;
  std::string condition_;
  int weights_ = 0;
};

}  // namespace

GraphBuilder CellLoop::Write() const {
  GraphBuilder graph;
  LoopWriter(*this, graph).Write();
  return graph;
}

std::vector<std::string> CellLoop::Fetches() const {
  std::vector<std::string> fetches = {"y", "last_h"};
  if (kind == CellKind::kLstm) fetches.emplace_back("last_c");
  return fetches;
}

NamedTensors CellLoop::Feeds(int64_t steps, int64_t batch) const {
  std::mt19937 random(steps + batch);
  Tensor x = RandomFloats({steps, batch, features}, random);
  Tensor lengths(DType::kInt32, {batch});
  Tensor mask(DType::kBool, {steps, batch, 1});
  for (int64_t item = 0; item < batch && limit != Limit::kNone; ++item) {
    const auto length = lengths.data<int32_t>()[item] = static_cast<int32_t>(random() % (steps + 3)) - 1;
    for (int64_t row = item; row < steps * batch; row += batch) {
      mask.data<bool>()[row] = limit == Limit::kLengths ? row / batch < length : random() % 3 != 0;
      if (!mask.data<bool>()[row]) std::fill_n(x.data<float>() + row * features, features, NAN);
    }
  }
  NamedTensors feeds = {{"x", x}, {"h", RandomFloats({batch, units}, random)}};
  if (kind == CellKind::kLstm) feeds.emplace_back("c", RandomFloats({batch, units}, random));
  if (limit == Limit::kLengths) feeds.emplace_back("lengths", lengths);
  if (limit == Limit::kMask) feeds.emplace_back("mask", mask);
  return feeds;
}

std::vector<CellLoop> CellLoops(int64_t features, int64_t units) {
  std::vector<CellLoop> loops;
  for (const CellKind kind : {CellKind::kSimple, CellKind::kLstm, CellKind::kGru, CellKind::kGruResetFirst}) {
    for (const CellLoop::Limit limit : {CellLoop::Limit::kNone, CellLoop::Limit::kLengths, CellLoop::Limit::kMask}) {
      loops.push_back({kind, features, units, limit});
    }
  }
  return loops;
}

int64_t CountLayers(const Ran& ran) { return std::ranges::count(ran.steps, op::kRecurrent.name, &StepInfo::op); }

std::string DifferenceFromLoops(const Model& model, const NamedTensors& feeds, const std::vector<std::string>& fetches,
                                const SessionOptions& options, Ran* ran) {
  Ran got;
  Ran want;
  const std::string error = ErrorOf([&] { got = RunModel(model, feeds, fetches, options); });
  const std::string loop_error = ErrorOf(
      [&] { want = RunModel(model, feeds, fetches, {.device = "cpu", .threads = 1, .disable = {"recurrent"}}); });
  if (ran != nullptr) *ran = got;
  if (got.outputs.size() != want.outputs.size()) return fmt::format("{}, but as a loop: {}", error, loop_error);
  for (size_t i = 0; i < want.outputs.size(); ++i) {
    const std::string why = Mismatch(got.outputs[i], want.outputs[i], 1e-4);
    if (!why.empty()) return fmt::format("{}: {}", fetches[i], why);
  }
  return CountLayers(want) == 0 ? "" : "the loops were replaced all the same";
}

}  // namespace tfmini::test
