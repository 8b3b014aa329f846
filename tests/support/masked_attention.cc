#include "tests/support/masked_attention.h"

#include <cmath>
#include <limits>

#include "core/errors.h"
#include "tests/support/golden.h"
#include "tests/support/graph_builder.h"

namespace tfmini::test {
namespace {

using Mask = MaskedAttention::Mask;

constexpr int64_t kQueries = 19;
constexpr int64_t kDepth = 4;
constexpr int64_t kKinds = 5;
constexpr int64_t kOddKey = 1;

bool Sees(int64_t query, int64_t key, int64_t keys) {
  const bool by_kind[kKinds] = {false, key == keys - 1, key == 0, key != kOddKey, true};
  return by_kind[query % kKinds];
}

// Gives a node that keeps the `values` that are seen, and otherwise selects `hidden` or applies it with `op`.
std::string Masked(GraphBuilder& graph, const std::string& values, Mask mask, const std::string& op, float hidden) {
  if (mask == Mask::kNone) return values;
  const std::string name = values + "/masked";
  const std::string fill = graph.Const(Tensor::Scalar(hidden));
  if (mask == Mask::kSelect) return graph.Add(name, "SelectV2", {"seen", values, fill});
  if (mask == Mask::kSelectInverse) return graph.Add(name, "SelectV2", {"unseen", fill, values});
  const std::string neutral = graph.Const(Tensor::Scalar(op == "Mul" ? 1.0F : 0.0F));
  return graph.Add(name, op, {values, graph.Add(name + "/operand", "SelectV2", {"seen", neutral, fill})});
}

}  // namespace

std::string MaskedAttention::Name() const {
  return fmt::format("masks {} and {}, fill {}, hidden {}, {} keys", static_cast<int>(before), static_cast<int>(after),
                     fill, hidden, keys);
}

std::string MaskedAttention::Check(const SessionOptions& options, const std::string& backend) const {
  std::mt19937 random(3);
  Tensor q = RandomFloats({kQueries, kDepth}, random);
  Tensor k = RandomFloats({keys, kDepth}, random);
  Tensor seen(DType::kBool, {kQueries, keys});
  for (int64_t i = 0; i < seen.size(); ++i) seen.data<bool>()[i] = Sees(i / keys, i % keys, keys);
  for (int64_t query = 0; query < kQueries; query += 2 * kKinds) q.data<float>()[query * kDepth] += hidden;
  k.data<float>()[kOddKey * kDepth] += hidden;
  const NamedTensors feeds = {{"q", q}, {"k", k}, {"v", RandomFloats({keys, kDepth}, random)}, {"seen", seen}};

  GraphBuilder graph;
  for (const auto& [name, value] : feeds) graph.Input(name, value.dtype());
  graph.Add("unseen", "LogicalNot", {"seen"});
  graph.Add("scores", "BatchMatMulV2", {"q", "k"}, {{"adj_y", Attr::Bool(true)}});
  graph.Add("weights", "Softmax", {Masked(graph, "scores", before, "AddV2", fill)});
  graph.Add("y", "BatchMatMulV2", {Masked(graph, "weights", after, "Mul", 0), "v"});

  const Ran fused = graph.Run(feeds, {"y"}, options);
  const StepInfo& step = fused.StepOf("y");
  if (step.op != "_Attention" || step.kernel == "parts" || step.backend != backend) {
    return fmt::format("it ran as {} with the kernel {} on {}", step.op, step.kernel, step.backend);
  }
  const float* blind = fused.outputs[0].data<float>();
  if ((after == Mask::kSelect || after == Mask::kSelectInverse) && *blind != 0) {
    return fmt::format("a query that sees no key gives {}", *blind);
  }
  return Mismatch(fused.outputs[0], graph.Run(feeds, {"y"}, {.device = "cpu", .disable = {"all"}}).outputs[0], 2e-5);
}

std::vector<MaskedAttention> MaskedAttentions() {
  constexpr Mask kMasks[] = {Mask::kNone, Mask::kSelect, Mask::kSelectInverse, Mask::kArithmetic};
  std::vector<MaskedAttention> all;
  for (const Mask before : kMasks) {
    for (const Mask after : kMasks) {
      for (const float fill : {-INFINITY, -1e9F, std::numeric_limits<float>::lowest()}) {
        for (const float hidden : {0.0F, INFINITY, NAN}) {
          for (const int64_t keys : {5, 300}) all.push_back({before, after, fill, hidden, keys});
        }
      }
    }
  }
  return all;
}

}  // namespace tfmini::test
