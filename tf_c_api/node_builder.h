#pragma once

#include "tf_c_api/op_defs.h"

namespace tfmini::c_api {

// A node that a program puts together, for a graph or to run by itself. Most of the functions for that have no status,
// so the first error waits here.
struct NodeBuilder {
  // Guard, with that error.
  template <class Change>
  void Try(const Change& change) {
    if (status.code == TF_OK) Guard(&status, change);
  }

  // Calls fill(value).
  template <class Fill>
  void Set(const char* name, const Fill& fill) {
    Try([&] {
      pb::AttrValue* value = FindAttr(def, name);
      if (value != nullptr && keeps_first) return;
      fill(value != nullptr ? * value = {} : AddAttr(def, name));
    });
  }

  // The tensors of the next argument. A list that comes one by one ends the inference of attrs.
  void AddInputs(const Types& types, bool as_list) {
    if (next_arg < op->input_arg_size() && IsList(op->input_arg(next_arg)) == as_list) {
      InferAttrs(op->input_arg(next_arg++), types, def);
    } else {
      next_arg = op->input_arg_size();
    }
    input_types.insert(input_types.end(), types.begin(), types.end());
  }

  const pb::OpDef* op = nullptr;
  pb::NodeDef def;
  Types input_types;
  int next_arg = 0;
  bool keeps_first = false;  // Of two values for an attr, as TensorFlow's single ops do.
  TF_Status status;
};

}  // namespace tfmini::c_api

struct TF_OperationDescription : tfmini::c_api::NodeBuilder {
  TF_Graph* graph = nullptr;
  std::vector<TF_Output> inputs;
  std::vector<TF_Operation*> control_inputs;
};
