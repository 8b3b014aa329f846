// A graph, and walking its operations.
#include "tf_c_api/graph.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include <algorithm>

using namespace tfmini::c_api;

std::string tfmini::c_api::NameOf(TF_Output output, bool always_index) {
  const std::string& node = output.oper->def.name();
  return output.index == 0 && !always_index ? node : fmt::format("{}:{}", node, output.index);
}

const pb::OpDef& TF_Graph::OpDefOf(const std::string& op) const {
  const auto own = own_ops.find(op);
  return own != own_ops.end() ? own->second : BuiltInOp(op);
}

TF_Operation* TF_Graph::Find(std::string_view name) const {
  const auto found = by_name.find(name);
  return found != by_name.end() ? found->second : nullptr;
}

void TF_Graph::Add(Operations more) {
  for_shapes.reset();
  for (std::unique_ptr<TF_Operation>& each : more) {
    each->graph = this;
    each->index = operations.size();
    TF_Operation* added = operations.emplace_back(std::move(each)).get();
    by_name[added->def.name()] = added;
    for (int i = 0; i < std::ssize(added->inputs); ++i) added->inputs[i].oper->consumers.push_back({added, i});
    for (TF_Operation* before : added->control_inputs) before->control_outputs.push_back(added);
  }
}

std::string TF_Graph::Serialize(size_t first) const {
  constexpr uint32_t kNodeTag = 0x0a;
  std::string bytes;
  {
    google::protobuf::io::StringOutputStream stream(&bytes);
    google::protobuf::io::CodedOutputStream coded(&stream);
    size_t total = rest.ByteSizeLong();
    for (const auto& each : std::span(operations).subspan(first)) {
      const size_t size = each->def.ByteSizeLong();
      if ((total += size + 8) > INT32_MAX) Fail(TF_RESOURCE_EXHAUSTED, "a GraphDef cannot be larger than 2 GB");
      coded.WriteTag(kNodeTag);
      coded.WriteVarint64(size);
      each->def.SerializeWithCachedSizes(&coded);
    }
    rest.SerializeWithCachedSizes(&coded);
  }
  return bytes;
}

void TF_Graph::Require(TF_Output output) const {
  if (output.oper == nullptr) Fail(TF_INVALID_ARGUMENT, "an operation is NULL; was its name misspelt?");
  if (output.oper->graph != this)
    Fail(TF_INVALID_ARGUMENT, "node '{}' belongs to another graph", output.oper->def.name());
  if (output.index < 0 || output.index >= std::ssize(output.oper->output_types)) {
    Fail(TF_OUT_OF_RANGE, "node '{}' has {} outputs, so none of index {}", output.oper->def.name(),
         output.oper->output_types.size(), output.index);
  }
}

namespace {

template <class T>
int CopySome(const std::vector<T>& from, T* to, int most) {
  std::copy_n(from.begin(), std::clamp<int64_t>(most, 0, std::ssize(from)), to);
  return static_cast<int>(from.size());
}

TF_DataType TypeAt(const Types& types, int index) {
  return static_cast<TF_DataType>(index >= 0 && index < std::ssize(types) ? types[index] : 0);
}

// What either knows. Throws if they contradict each other.
tfmini::PartialShape Merged(tfmini::PartialShape a, const tfmini::PartialShape& b) {
  if (!a || !b) return a ? a : b;
  const auto fit = [](int64_t x, int64_t y) { return x < 0 || y < 0 || x == y; };
  if (!std::ranges::equal(*a, *b, fit))
    Fail(TF_INVALID_ARGUMENT, "the shapes {} and {} do not fit", a->ToString(), b->ToString());
  for (int axis = 0; axis < a->rank(); ++axis) (*a)[axis] = std::max({(*a)[axis], (*b)[axis], int64_t{-1}});
  return a;
}

// The shape that the file has recorded, or else tfmini's inference.
tfmini::PartialShape Inferred(TF_Graph& graph, TF_Output output) {
  if (const auto found = output.oper->attrs.find("_output_shapes"); found != output.oper->attrs.end()) {
    const auto& recorded = found->second->list().shape();
    if (output.index < recorded.size() && !recorded[output.index].unknown_rank()) {
      tfmini::Shape shape;
      for (const pb::TensorShape::Dim& dim : recorded[output.index].dim()) shape.push_back(dim.size());
      return shape;
    }
  }
  if (!graph.for_shapes) {
    const std::string bytes = graph.Serialize();
    graph.for_shapes = tfmini::Model::FromBytes(bytes.data(), bytes.size(), {.restore = false});
  }
  return graph.for_shapes->Describe(NameOf(output, true)).shape;
}

tfmini::PartialShape& ShapeOf(TF_Graph& graph, TF_Output output) {
  graph.Require(output);
  if (!output.oper->shapes.contains(output.index)) output.oper->shapes.emplace(output.index, Inferred(graph, output));
  return output.oper->shapes[output.index];
}

// Guard, with the graph's mutex held.
template <class Body>
auto Locked(TF_Graph* graph, TF_Status* status, const Body& body) {
  return Guard(status, [&] {
    const std::scoped_lock lock(graph->mutex);
    return body();
  });
}

}  // namespace

TF_Graph* TF_NewGraph() {
  return Guard(nullptr, [] {
    auto graph = std::make_unique<TF_Graph>();
    graph->rest.mutable_versions()->set_producer(TF_Graph::kNewestProducer);
    return graph.release();
  });
}

void TF_DeleteGraph(TF_Graph* graph) {
  if (graph != nullptr && --graph->references == 0) delete graph;
}

TF_Operation* TF_GraphOperationByName(TF_Graph* graph, const char* oper_name) {
  return Locked(graph, nullptr, [&] { return graph->Find(oper_name); });
}

// Programs print the position, which in TensorFlow starts at 2.
TF_Operation* TF_GraphNextOperation(TF_Graph* graph, size_t* pos) {
  return Locked(graph, nullptr, [&] {
    *pos = std::max<size_t>(*pos + 1, 2);
    return *pos - 2 < graph->operations.size() ? graph->operations[*pos - 2].get() : nullptr;
  });
}

int TF_GraphNumFunctions(TF_Graph* g) {
  return Locked(g, nullptr, [&] { return g->rest.library().function_size(); });
}

void TF_GraphToGraphDef(TF_Graph* graph, TF_Buffer* output_graph_def, TF_Status* status) {
  Locked(graph, status, [&] { Fill(output_graph_def, graph->Serialize()); });
}

void TF_GraphGetOpDef(TF_Graph* graph, const char* op_name, TF_Buffer* output_op_def, TF_Status* status) {
  Locked(graph, status, [&] { Fill(output_op_def, graph->OpDefOf(op_name).SerializeAsString()); });
}

void TF_GraphVersions(TF_Graph* graph, TF_Buffer* output_version_def, TF_Status* status) {
  Locked(graph, status, [&] { Fill(output_version_def, graph->rest.versions().SerializeAsString()); });
}

int TF_GraphGetTensorNumDims(TF_Graph* graph, TF_Output output, TF_Status* status) {
  int rank = -1;
  Locked(graph, status, [&] {
    if (const tfmini::PartialShape& shape = ShapeOf(*graph, output)) rank = shape->rank();
  });
  return rank;
}

void TF_GraphGetTensorShape(TF_Graph* graph, TF_Output output, int64_t* dims, int num_dims, TF_Status* status) {
  Locked(graph, status, [&] {
    const tfmini::PartialShape& shape = ShapeOf(*graph, output);
    const int rank = shape ? shape->rank() : -1;
    if (rank != num_dims) Fail(TF_INVALID_ARGUMENT, "'{}' has rank {}, not {}", NameOf(output), rank, num_dims);
    if (shape) std::ranges::copy(*shape, dims);
  });
}

void TF_GraphSetTensorShape(TF_Graph* graph, TF_Output output, const int64_t* dims, int num_dims, TF_Status* status) {
  Locked(graph, status, [&] {
    tfmini::PartialShape& shape = ShapeOf(*graph, output);
    if (num_dims >= 0) shape = Merged(shape, tfmini::Shape(dims, dims + num_dims));
  });
}

const char* TF_OperationName(TF_Operation* oper) { return oper->def.name().c_str(); }
const char* TF_OperationOpType(TF_Operation* oper) { return oper->def.op().c_str(); }
const char* TF_OperationDevice(TF_Operation* oper) { return oper->def.device().c_str(); }
int TF_OperationNumOutputs(TF_Operation* oper) { return static_cast<int>(oper->output_types.size()); }
int TF_OperationNumInputs(TF_Operation* oper) { return static_cast<int>(oper->inputs.size()); }
int TF_OperationNumControlInputs(TF_Operation* oper) { return static_cast<int>(oper->control_inputs.size()); }
int TF_OperationNumControlOutputs(TF_Operation* oper) { return TF_OperationGetControlOutputs(oper, nullptr, 0); }
int TF_OperationOutputNumConsumers(TF_Output oper_out) { return TF_OperationOutputConsumers(oper_out, nullptr, 0); }
TF_DataType TF_OperationOutputType(TF_Output oper_out) { return TypeAt(oper_out.oper->output_types, oper_out.index); }

TF_DataType TF_OperationInputType(TF_Input oper_in) {
  return Guard(nullptr,
               [&] { return TypeAt(TypesOf(oper_in.oper->op->input_arg(), oper_in.oper->attrs), oper_in.index); });
}

TF_Output TF_OperationInput(TF_Input oper_in) {
  const std::vector<TF_Output>& inputs = oper_in.oper->inputs;
  return oper_in.index >= 0 && oper_in.index < std::ssize(inputs) ? inputs[oper_in.index] : TF_Output{nullptr, -1};
}

void TF_OperationAllInputs(TF_Operation* oper, TF_Output* inputs, int max_inputs) {
  CopySome(oper->inputs, inputs, max_inputs);
}

int TF_OperationInputListLength(TF_Operation* oper, const char* arg_name, TF_Status* status) {
  int length = -1;
  Guard(status, [&] { length = LengthOf(oper->op->input_arg(), arg_name, oper->attrs); });
  return length;
}

int TF_OperationOutputListLength(TF_Operation* oper, const char* arg_name, TF_Status* status) {
  int length = -1;
  Guard(status, [&] { length = LengthOf(oper->op->output_arg(), arg_name, oper->attrs); });
  return length;
}

int TF_OperationOutputConsumers(TF_Output oper_out, TF_Input* consumers, int max_consumers) {
  return Locked(oper_out.oper->graph, nullptr, [&] {
    std::vector<TF_Input> found = oper_out.oper->consumers;
    std::erase_if(found, [&](TF_Input input) { return TF_OperationInput(input).index != oper_out.index; });
    return CopySome(found, consumers, max_consumers);
  });
}

int TF_OperationGetControlInputs(TF_Operation* oper, TF_Operation** control_inputs, int max_control_inputs) {
  return CopySome(oper->control_inputs, control_inputs, max_control_inputs);
}

int TF_OperationGetControlOutputs(TF_Operation* oper, TF_Operation** control_outputs, int max_control_outputs) {
  return Locked(oper->graph, nullptr,
                [&] { return CopySome(oper->control_outputs, control_outputs, max_control_outputs); });
}

void TF_OperationToNodeDef(TF_Operation* oper, TF_Buffer* output_node_def, TF_Status* status) {
  Guard(status, [&] { Fill(output_node_def, oper->def.SerializeAsString()); });
}
