// Ops that kept their name while their inputs, attrs or ranks changed.
#include "core/errors.h"
#include "registry/adapt/rewrite.h"

namespace tfmini {
namespace {

// Inputs that were appended later. -1 asks for the old behaviour: no limit, or any shape.
struct AppendedInput {
  const char* op;
  size_t old_count;
  const char* name;
};
constexpr AppendedInput kAppendedInputs[] = {
    {"EmptyTensorList", 1, "max_num_elements"},
    {"TensorListGetItem", 2, "element_shape"},
    {"TensorListPopBack", 1, "element_shape"},
    {"TensorListStack", 1, "element_shape"},
};

void AppendInput(Rewrite& r, std::string_view name, Edge value) {
  std::vector<Edge> inputs = r.node().inputs;
  inputs.push_back(value);
  r.Become(r.op(), inputs, r.attrs());
  r.Note(fmt::format("gains the input '{}'", name));
}

// The old table could not delete, so any key that differs from the empty one and is never used will do.
void MutableDenseHashTable(Rewrite& r) {
  if (r.node().inputs.size() != 1) return;
  const Edge empty_key = r.input(0);
  const DType dtype = r.graph().TypeOf(empty_key);
  if (dtype == DType::kString) {
    const Edge suffix = r.Const(Tensor::Scalar(std::string("\xff\xfe no such key")));
    return AppendInput(r, "deleted_key", r.Add("StringJoin", {empty_key, suffix}));
  }
  const int64_t scramble = dtype == DType::kInt64 ? -0x61c8864680b583eb : -0x61c88647;
  AppendInput(r, "deleted_key", r.Add("BitwiseXor", {empty_key, r.Const(Tensor::Scalar(scramble).As(dtype))}));
}

// The first GatherTree had a length for each beam and padded with -1. So each beam becomes a batch entry of its own,
// of which only that beam is kept.
void GatherTree(Rewrite& r) {
  if (r.node().inputs.size() != 3) return;
  const Edge shape = r.Add("Shape", {r.input(0)});
  const auto dims = [&](const std::vector<int32_t>& axes) {
    return r.Add("GatherV2", {shape, r.Ints(axes), r.Int(0)});
  };
  const Edge lengths = r.Flattened(r.input(2));
  const Edge repeats = r.Add("ConcatV2", {r.Ints({1, 1}), dims({2}), r.Int(0)});
  const Edge spread_shape = r.Add("ConcatV2", {dims({0}), r.Add("Shape", {lengths}), dims({2}), r.Int(0)});
  const auto spread = [&](Edge ids) { return r.Add("Reshape", {r.Add("Tile", {ids, repeats}), spread_shape}); };
  const Edge beams = r.Add("GatherTree", {spread(r.input(0)), spread(r.input(1)), lengths, r.Int(-1)});
  r.Become("MatrixDiagPart", {r.Add("Reshape", {beams, dims({0, 1, 2, 2})})});
  r.Note("the form with a length for each beam runs on the later one");
}

void ImageProjectiveTransform(Rewrite& r) {
  if (r.attrs().Has("interpolation")) return;
  r.attrs().Set("interpolation", Attr::String("NEAREST"));
  r.Note("gains the attr 'interpolation', as NEAREST");
}

// Kernels take these ranks as they come, but TensorFlow's importer refuses them in a frozen graph.
void ReshapeLegacyInput(Rewrite& r, size_t index, bool (*is_legacy)(const Tensor&), const std::vector<int32_t>& shape) {
  const Tensor* value = r.graph().ConstantAt(r.input(index));
  if (value == nullptr || !is_legacy(*value)) return;
  r.Note(fmt::format("an input of rank {} is read as a {}", value->rank(), shape.empty() ? "scalar" : "vector"));
  const Edge reshaped = r.Add("Reshape", {r.input(index), r.Ints(shape)});
  r.node().inputs[index] = reshaped;
}

bool IsScalar(const Tensor& value) { return value.rank() == 0; }
bool IsVectorOfOne(const Tensor& value) { return value.shape() == Shape{1}; }
bool IsBeyondVector(const Tensor& value) { return value.rank() > 1; }

void Fill(Rewrite& r) {
  ReshapeLegacyInput(r, 0, IsScalar, {1});
  ReshapeLegacyInput(r, 1, IsVectorOfOne, {});
}

}  // namespace

void AddChangedSignatures(Adaptations& table) {
  for (const AppendedInput& row : kAppendedInputs) {
    table[row.op].apply = [&row](Rewrite& r) {
      if (r.node().inputs.size() == row.old_count) AppendInput(r, row.name, r.Int(-1));
    };
  }
  table["GatherTree"].apply = GatherTree;
  table["ImageProjectiveTransform"].apply = ImageProjectiveTransform;
  table["MutableDenseHashTableV2"].apply = MutableDenseHashTable;

  for (const char* reduction : {"All", "Any", "Max", "Mean", "Min", "Prod", "Sum"}) {
    table[reduction].apply = [](Rewrite& r) { ReshapeLegacyInput(r, 1, IsBeyondVector, {-1}); };
  }
  table["ConcatV2"].apply = [](Rewrite& r) { ReshapeLegacyInput(r, r.node().inputs.size() - 1, IsVectorOfOne, {}); };
  table["Fill"].apply = Fill;
  table["Reshape"].apply = [](Rewrite& r) { ReshapeLegacyInput(r, 1, IsScalar, {1}); };
}

}  // namespace tfmini
