// Adding an operation to a graph.
#include "tf_c_api/graph.h"
#include "tf_c_api/node_builder.h"

using namespace tfmini::c_api;

namespace {

void AddInputs(TF_OperationDescription* desc, const TF_Output* inputs, int count, bool as_list) {
  desc->Try([&] {
    Types types;
    for (int i = 0; i < count; ++i) {
      desc->graph->Require(inputs[i]);
      desc->inputs.push_back(inputs[i]);
      types.push_back(TF_OperationOutputType(inputs[i]));
    }
    desc->AddInputs(types, as_list);
  });
}

TF_Operation* Finish(TF_OperationDescription& desc) {
  if (desc.status.code != TF_OK)
    Fail(desc.status.code == TF_RESOURCE_EXHAUSTED ? desc.status.code : TF_INVALID_ARGUMENT, "node '{}': {}",
         desc.def.name(), desc.status.message);
  const std::string& name = desc.def.name();
  if (name.empty() || name.find_first_of(":^ ") != std::string::npos)
    Fail(TF_INVALID_ARGUMENT, "'{}' is no name for a node", name);
  CheckNode(*desc.op, desc.def, desc.input_types);
  for (const TF_Output input : desc.inputs) desc.def.add_input(NameOf(input));
  for (const TF_Operation* input : desc.control_inputs) desc.def.add_input('^' + input->def.name());

  TF_Graph::Operations added;
  TF_Operation& node = *added.emplace_back(std::make_unique<TF_Operation>());
  node.def = std::move(desc.def);
  node.op = desc.op;
  node.attrs = AttrsOf(*node.op, node.def);
  node.output_types = TypesOf(node.op->output_arg(), node.attrs);
  node.inputs = std::move(desc.inputs);
  node.control_inputs = std::move(desc.control_inputs);

  const std::scoped_lock lock(desc.graph->mutex);
  if (desc.graph->Find(node.def.name()) != nullptr)
    Fail(TF_INVALID_ARGUMENT, "the graph has a node named '{}' already", node.def.name());
  if (node.def.op() == "Const" && node.attrs.at("value")->tensor().string_val_size() == 1) {
    desc.graph->own_texts.push_back(node.attrs.at("value")->tensor().string_val(0));
  }
  desc.graph->Add(std::move(added));
  return &node;
}

}  // namespace

TF_OperationDescription* TF_NewOperation(TF_Graph* graph, const char* op_type, const char* oper_name) {
  auto* desc = new (std::nothrow) TF_OperationDescription;
  if (desc == nullptr) return nullptr;
  desc->graph = graph;
  desc->Try([&] {
    desc->def.set_name(oper_name);
    desc->def.set_op(op_type);
    const std::scoped_lock lock(graph->mutex);
    desc->op = &graph->OpDefOf(op_type);
  });
  return desc;
}

TF_Operation* TF_FinishOperation(TF_OperationDescription* desc, TF_Status* status) {
  const std::unique_ptr<TF_OperationDescription> owned(desc);
  return Guard(status, [&] { return Finish(*desc); });
}

// A program has no way to hold the graph's lock.
TF_OperationDescription* TF_NewOperationLocked(TF_Graph* graph, const char* op_type, const char* oper_name) {
  return TF_NewOperation(graph, op_type, oper_name);
}
TF_Operation* TF_FinishOperationLocked(TF_OperationDescription* desc, TF_Status* status) {
  return TF_FinishOperation(desc, status);
}

void TF_AddInput(TF_OperationDescription* desc, TF_Output input) { AddInputs(desc, &input, 1, false); }
void TF_AddInputList(TF_OperationDescription* desc, const TF_Output* inputs, int num_inputs) {
  AddInputs(desc, inputs, num_inputs, true);
}

void TF_AddControlInput(TF_OperationDescription* desc, TF_Operation* input) {
  desc->Try([&] {
    if (input == nullptr || input->graph != desc->graph)
      Fail(TF_INVALID_ARGUMENT, "a control input is not in the graph");
    desc->control_inputs.push_back(input);
  });
}

void TF_SetDevice(TF_OperationDescription* desc, const char* device) {
  desc->Try([&] { desc->def.set_device(device); });
}

void TF_ColocateWith(TF_OperationDescription* desc, TF_Operation* op) {
  desc->Try([&] {
    pb::AttrValue* groups = FindAttr(desc->def, "_class");
    (groups != nullptr ? *groups : AddAttr(desc->def, "_class")).mutable_list()->add_s("loc:@" + op->def.name());
  });
}
