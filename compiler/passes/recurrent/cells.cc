#include "compiler/passes/recurrent/cells.h"

#include <algorithm>

#include "compiler/passes/recurrent/edges.h"
#include "compiler/passes/recurrent/formulas.h"
#include "registry/ops/ids.h"

namespace tfmini::recurrent {
namespace {

// Takes a cell's gates in their order. Each must weigh the same input, and the state.
class CellBuilder {
 public:
  CellBuilder(CellKind kind, CellActivation activation, StateUpdate h, std::optional<StateUpdate> c = {})
      : found_{.cell = {.kind = kind, .activation = activation}, .h = h, .c = c} {}

  // `peeped` is what an LSTM's gate may see through a peephole.
  void AddGate(const std::optional<Gate>& gate, std::optional<Edge> peeped = {}) {
    if (!Require(gate && (!hard_ || hard_ == gate->hard) && !gate->sum.gate)) return;
    hard_ = gate->hard;
    AddSum(gate->sum, found_.h.state, peeped);
    if (!peeped) return;
    found_.cell.peepholes |= gate->sum.peeped.has_value();
    Append(peepholes_, gate->sum.peephole);
  }

  // `state` is what the recurrent weights multiply. Only a kGru's candidate may have a gated part, which is all of
  // that.
  void AddCandidate(const std::optional<Affine>& sum, Edge state) {
    if (!Require(sum && sum->gate.has_value() == (found_.cell.kind == CellKind::kGru))) return;
    AddSum(*sum, state, {});
  }

  FoundCell& found() { return found_; }

  std::optional<FoundCell> Finish() {
    if (!fits_) return {};
    found_.cell.hard_gates = hard_.value_or(false);
    std::vector<float> vectors = std::move(input_bias_);
    vectors.insert(vectors.end(), recurrent_bias_.begin(), recurrent_bias_.end());
    if (found_.cell.peepholes) vectors.insert(vectors.end(), peepholes_.begin(), peepholes_.end());
    found_.weights.vectors = Tensor::From<float>({std::ssize(vectors)}, vectors);
    return std::move(found_);
  }

 private:
  bool Require(bool condition) { return fits_ = fits_ && condition; }

  // An empty row stands for zeros.
  void Append(std::vector<float>& to, std::vector<float> row) const {
    row.resize(found_.cell.units);
    to.insert(to.end(), row.begin(), row.end());
  }

  void AddSum(const Affine& sum, Edge state, std::optional<Edge> peeped) {
    CellWeights& weights = found_.weights;
    const size_t gates = weights.input.size() + 1;
    if (gates == 1) found_.cell.units = sum.width();
    if (!Require(sum.width() == found_.cell.units && (!sum.peeped || sum.peeped == peeped))) return;
    for (const Affine::Product& product : sum.products) AddProduct(product, state);
    Require(weights.input.size() == gates);
    if (sum.gated && Require(weights.recurrent.size() < gates && !sum.gated->gate && !sum.gated->peeped)) {
      for (const Affine::Product& product : sum.gated->products) AddProduct(product, state);
    }
    Require(weights.input.size() == gates && weights.recurrent.size() == gates);
    Append(input_bias_, sum.bias);
    Append(recurrent_bias_, sum.gated ? sum.gated->bias : std::vector<float>());
  }

  void AddProduct(const Affine::Product& product, Edge state) {
    RecurrentCell& cell = found_.cell;
    const int64_t features = product.rows - std::ranges::count(product.sources, state) * cell.units;
    const bool has_input = std::ranges::any_of(product.sources, [state](Edge source) { return source != state; });
    Require(has_input ? features > 0 : features == 0);
    found_.broadcasts_h &= product.sources.size() == 1;
    WeightBlock block = product.weights;
    for (const Edge source : product.sources) {
      if (source != state) {
        if (found_.weights.input.empty()) std::tie(found_.input, cell.features) = std::tie(source, features);
        Require(source == found_.input && features == cell.features);
      }
      (source == state ? found_.weights.recurrent : found_.weights.input).push_back(block);
      block.offset += (source == state ? cell.units : features) * block.row_stride;
    }
  }

  FoundCell found_;
  bool fits_ = true;
  std::optional<bool> hard_;
  std::vector<float> input_bias_;
  std::vector<float> recurrent_bias_;
  std::vector<float> peepholes_;
};

// A gate times some other value.
struct Gated {
  Gate gate;
  Edge value;
};

std::optional<Gated> ReadGated(const Graph& graph, const Polynomial::value_type& term) {
  const auto& [factors, coefficient] = term;
  for (size_t i = 0; i < 2 && factors.size() == 2 && coefficient == 1; ++i) {
    if (std::optional<Gate> gate = ReadGate(graph, factors[i])) return Gated{std::move(*gate), factors[1 - i]};
  }
  return {};
}

std::optional<FoundCell> FindLstm(const Graph& graph, StateUpdate c, std::span<const StateUpdate> all) {
  const std::optional<Clamp> clamp = ReadClamp(graph, c.value);
  if (clamp && !(clamp->high > 0 && clamp->low == -clamp->high)) return {};
  const Polynomial sum = Expand(graph, clamp ? clamp->input : c.value);
  if (sum.size() != 2) return {};
  std::optional<Gated> kept = ReadGated(graph, *sum.begin());
  std::optional<Gated> fresh = ReadGated(graph, *sum.rbegin());
  if (!kept || !fresh) return {};
  if (kept->value != c.state) std::swap(kept, fresh);
  if (kept->value != c.state) return {};
  const Activated candidate = ReadActivation(graph, fresh->value);
  for (const StateUpdate h : all) {
    const Polynomial product = Expand(graph, h.value, c.value);
    const std::optional<Gated> output = product.size() == 1 ? ReadGated(graph, *product.begin()) : std::nullopt;
    if (!output) continue;
    const Activated shown = ReadActivation(graph, output->value);
    if (shown.input != c.value || shown.activation != candidate.activation) continue;
    CellBuilder cell(CellKind::kLstm, candidate.activation, h, c);
    cell.found().cell.clip = clamp ? static_cast<float>(clamp->high) : 0;
    cell.AddGate(fresh->gate, c.state);
    cell.AddGate(kept->gate, c.state);
    cell.AddCandidate(ReadAffine(graph, candidate.input), h.state);
    cell.AddGate(output->gate, c.value);
    if (std::optional<FoundCell> found = cell.Finish()) return found;
  }
  return {};
}

// The source of a product that is some value times h, and that value.
std::optional<std::pair<Edge, Edge>> FindResetState(const Graph& graph, const Affine& sum, Edge h) {
  for (const Affine::Product& product : sum.products) {
    for (const Edge source : product.sources) {
      const Node* times = Producer(graph, source, op::kMul);
      for (int i = 0; i < 2 && times != nullptr; ++i) {
        if (Source(graph, times->inputs[i]) == h) return std::pair(source, times->inputs[1 - i]);
      }
    }
  }
  return {};
}

std::optional<FoundCell> GruOf(const Graph& graph, StateUpdate h, const Gate& update, Edge fresh) {
  const Activated candidate = ReadActivation(graph, fresh);
  const std::optional<Affine> sum = ReadAffine(graph, candidate.input);
  if (!sum) return {};
  const auto reset = sum->gate ? std::pair(h.state, *sum->gate) : FindResetState(graph, *sum, h.state);
  if (!reset) return {};
  CellBuilder cell(sum->gate ? CellKind::kGru : CellKind::kGruResetFirst, candidate.activation, h);
  cell.AddGate(ReadGate(graph, reset->second));
  cell.AddGate(update);
  cell.AddCandidate(sum, reset->first);
  return cell.Finish();
}

// The update gate may keep the old state, or let in the new.
std::optional<FoundCell> FindGru(const Graph& graph, StateUpdate h) {
  const Polynomial blend = Expand(graph, h.value);
  for (const auto& [factors, coefficient] : blend) {
    for (size_t i = 0; i < 2 && factors.size() == 2; ++i) {
      const Edge z = factors[i];
      const Edge n = factors[1 - i];
      const bool keeps = blend == Polynomial{{Factors({z, h.state}), 1}, {{n}, 1}, {factors, -1}};
      if (!keeps && blend != Polynomial{{Factors({z, h.state}), -1}, {{h.state}, 1}, {factors, 1}}) continue;
      std::optional<Gate> update = ReadGate(graph, z);
      if (!update || blend.size() != 3) continue;
      if (!keeps) update->Mirror();
      return GruOf(graph, h, *update, n);
    }
  }
  return {};
}

std::optional<FoundCell> FindSimple(const Graph& graph, StateUpdate h) {
  const Activated value = ReadActivation(graph, h.value);
  CellBuilder cell(CellKind::kSimple, value.activation, h);
  cell.AddCandidate(ReadAffine(graph, value.input), h.state);
  return cell.Finish();
}

// The `count` sums, side by side, of a block cell's product and bias.
std::vector<Affine> BlockSums(const Graph& graph, std::vector<Edge> sources, Edge weights, Edge bias, int64_t count) {
  std::optional<Affine> whole = Affine::OfProduct(graph, std::move(sources), weights);
  if (!whole || whole->width() % count != 0 || !RowAt(graph, bias) || !whole->AddBias(graph, bias)) return {};
  std::vector<Affine> sums;
  const int64_t units = whole->width() / count;
  for (int64_t i = 0; i < count; ++i) sums.push_back(whole->Columns(i * units, units).value_or(Affine()));
  return sums;
}

std::optional<FoundCell> FindBlockLstm(const Graph& graph, StateUpdate c, std::span<const StateUpdate> all) {
  enum Input : uint8_t { kX, kC, kH, kWeights, kInputPeephole, kForgetPeephole, kOutputPeephole, kBias };
  constexpr int32_t kNewC = 1;
  constexpr int32_t kNewH = 6;
  const Node& node = graph[c.value.node];
  const auto h = std::ranges::find(all, Source(graph, node.inputs[kH]), &StateUpdate::state);
  if (c.value.port != kNewC || Source(graph, node.inputs[kC]) != c.state || h == all.end() ||
      h->value != Edge{c.value.node, kNewH}) {
    return {};
  }
  std::vector<Affine> sums =
      BlockSums(graph, {node.inputs[kX], h->state}, node.inputs[kWeights], node.inputs[kBias], 4);
  if (sums.empty()) return {};
  sums[2].Shift(node.attrs.Float("forget_bias"));
  const auto gate = [&](int index, Input peephole) -> std::optional<Gate> {
    Gate made = {sums[index]};
    if (!node.attrs.Bool("use_peephole")) return made;
    made.sum.peeped = c.state;
    made.sum.peephole = RowAt(graph, node.inputs[peephole]).value_or(std::vector<float>());
    return made.sum.peephole.size() == made.sum.bias.size() ? std::optional(made) : std::nullopt;
  };
  CellBuilder cell(CellKind::kLstm, CellActivation::kTanh, *h, c);
  cell.found().cell.clip = node.attrs.Float("cell_clip");
  cell.found().broadcasts_c = false;
  cell.AddGate(gate(0, kInputPeephole), c.state);
  cell.AddGate(gate(2, kForgetPeephole), c.state);
  cell.AddCandidate(sums[1], h->state);
  cell.AddGate(gate(3, kOutputPeephole), c.state);
  return cell.Finish();
}

std::optional<FoundCell> FindBlockGru(const Graph& graph, StateUpdate h) {
  enum Input : uint8_t { kX, kH, kGateWeights, kCandidateWeights, kGateBias, kCandidateBias };
  constexpr int32_t kNewH = 3;
  const std::vector<Edge>& inputs = graph[h.value.node].inputs;
  if (h.value.port != kNewH || Source(graph, inputs[kH]) != h.state) return {};
  const std::vector<Affine> gates = BlockSums(graph, {inputs[kX], h.state}, inputs[kGateWeights], inputs[kGateBias], 2);
  const std::vector<Affine> candidate =
      BlockSums(graph, {inputs[kX], h.state}, inputs[kCandidateWeights], inputs[kCandidateBias], 1);
  if (gates.empty() || candidate.empty()) return {};
  CellBuilder cell(CellKind::kGruResetFirst, CellActivation::kTanh, h);
  for (const Affine& sum : gates) cell.AddGate(Gate{sum});
  cell.AddCandidate(candidate[0], h.state);
  return cell.Finish();
}

}  // namespace

std::optional<FoundCell> FindCell(const Graph& graph, StateUpdate update, std::span<const StateUpdate> all) {
  const Op& op = graph[update.value.node].op;
  if (op == op::kLSTMBlockCell) return FindBlockLstm(graph, update, all);
  if (op == op::kGRUBlockCell) return FindBlockGru(graph, update);
  std::optional<FoundCell> found = FindLstm(graph, update, all);
  if (!found) found = FindGru(graph, update);
  return found ? found : FindSimple(graph, update);
}

}  // namespace tfmini::recurrent
