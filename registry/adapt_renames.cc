// Retired and numbered ops that a current op does the work of.
#include "core/errors.h"
#include "registry/rewrite.h"

namespace tfmini {
namespace {

struct Renamed {
  const char* op;
  const char* current;
};

// The inputs stay. So do the attrs that both ops have, and further outputs go unread.
constexpr Renamed kRenamed[] = {
    {"BatchMatMul", "BatchMatMulV2"},
    {"BiasAddV1", "BiasAdd"},
    {"FusedBatchNormV2", "FusedBatchNormV3"},
    {"Inv", "Reciprocal"},
    {"InvGrad", "ReciprocalGrad"},
    {"PreventGradient", "Identity"},
    {"Snapshot", "Identity"},
    {"StopGradient", "Identity"},
};

void Add(Rewrite& r) {
  // AddV2 has no strings in TensorFlow.
  if (r.attrs().Type("T") != DType::kString) return r.Rename("AddV2");
  r.attrs().Set("T", Attr::Type(DType::kString));
  r.node().op = "AddV2";
}

void Concat(Rewrite& r) {
  std::vector<Edge> inputs(r.node().inputs.begin() + 1, r.node().inputs.end());
  inputs.push_back(r.input(0));
  r.Become("ConcatV2", inputs);
}

void Gather(Rewrite& r) { r.Become("GatherV2", {r.input(0), r.input(1), r.Int(0)}); }

void Pad(Rewrite& r) { r.Become("PadV2", {r.input(0), r.input(1), r.Const(Tensor(r.attrs().Type("T"), {}))}); }

void FusedBatchNorm(Rewrite& r) { r.Rename("FusedBatchNormV3"); }

}  // namespace

void AddRenames(Adaptations& table) {
  for (const Renamed& row : kRenamed) {
    table.insert({row.op, {[&row](Rewrite& r) { r.Rename(row.current); }, {row.current}}});
  }
  table.insert({"Add", {Add, {"AddV2"}}});
  table.insert({"Concat", {Concat, {"ConcatV2"}}});
  table.insert({"FusedBatchNorm", {FusedBatchNorm, {"FusedBatchNormV3"}}});
  table.insert({"Gather", {Gather, {"GatherV2"}}});
  table.insert({"Pad", {Pad, {"PadV2"}}});
}

}  // namespace tfmini
