// Importing a GraphDef into a graph. The nodes are checked no further than their wiring, so that those of any release
// come in; tfmini checks them when a run needs them.
#include <algorithm>
#include <charconv>
#include <queue>
#include <set>

#include "tf_c_api/graph.h"

using namespace tfmini::c_api;

namespace {

constexpr int kControl = -1;
using TensorName = std::pair<std::string, int>;

}  // namespace

struct TF_ImportGraphDefOptions {
  std::string prefix;
  std::string default_device;
  bool uniquifies_names = false;
  bool uniquifies_prefix = false;
  std::map<TensorName, TF_Output> input_map;
  std::vector<TF_Operation*> control_dependencies;
  std::vector<TensorName> return_outputs;
  std::vector<std::string> return_operations;
  TF_Status status;  // Of the setters.
};

struct TF_ImportGraphDefResults {
  std::vector<TF_Output> outputs;
  std::vector<TF_Operation*> operations;
  std::vector<std::string> missing;
  std::vector<const char*> missing_names;
  std::vector<int> missing_indexes;
};

namespace {

TensorName ParseName(const std::string& text) {
  if (text.starts_with('^')) return {text.substr(1), kControl};
  const size_t colon = text.rfind(':');
  int index = 0;
  if (colon == std::string::npos) return {text, 0};
  const auto [end, error] = std::from_chars(&text[colon + 1], text.data() + text.size(), index);
  const bool is_number = error == std::errc() && end == text.data() + text.size() && index >= 0;
  return is_number ? TensorName(text.substr(0, colon), index) : TensorName(text, 0);
}

class Importer {
 public:
  Importer(TF_Graph& graph, const TF_ImportGraphDefOptions& options) : graph_(graph), options_(options) {}

  TF_ImportGraphDefResults Import(pb::GraphDef def) {
    ThrowUnlessOk(options_.status);
    for (const auto& [name, output] : options_.input_map) {
      if (name.second != kControl || output.oper == nullptr) graph_.Require(output);
    }
    for (const pb::GraphDef::Function& function : def.library().function())
      functions_[function.signature().name()] = &function;
    for (pb::NodeDef& node : *def.mutable_node()) {
      auto& added = added_.emplace_back(std::make_unique<TF_Operation>());
      added->index = added_.size() - 1;
      if (!by_old_name_.emplace(node.name(), added.get()).second)
        Fail(TF_INVALID_ARGUMENT, "there are two nodes named '{}'", node.name());
      added->def = std::move(node);
    }
    def.clear_node();
    Rename();
    for (const auto& each : added_) Wire(*each);
    Sort();
    for (const auto& each : added_) Type(*each);
    for (const auto& each : added_) CheckInputs(*each);
    TF_ImportGraphDefResults results = Results();
    AddFunctions();
    const int32_t producer = def.versions().producer();
    if (graph_.operations.empty() || producer < graph_.rest.versions().producer())
      *graph_.rest.mutable_versions() = def.versions();
    graph_.Add(std::move(added_));
    return results;
  }

 private:
  bool IsTaken(const std::string& name) const {
    return std::ranges::any_of(graph_.by_name,
                               [&](const auto& entry) { return entry.first.starts_with(name + '/'); }) ||
           graph_.Find(name) != nullptr;
  }

  void Rename() {
    std::string prefix = options_.prefix;
    if (prefix.ends_with('/')) prefix.pop_back();
    const std::string wanted = prefix;
    for (int n = 1; !prefix.empty() && options_.uniquifies_prefix && IsTaken(prefix); ++n)
      prefix = fmt::format("{}_{}", wanted, n);
    if (!prefix.empty()) prefix += '/';
    for (const auto& each : added_) {
      std::string name = prefix + each->def.name();
      if (graph_.Find(name) != nullptr && (!options_.uniquifies_names || !prefix.empty())) {
        Fail(TF_INVALID_ARGUMENT, "the graph has a node named '{}' already", name);
      }
      for (int n = 1; graph_.Find(name) != nullptr || (n > 1 && by_old_name_.contains(name)); ++n) {
        name = fmt::format("{}_{}", each->def.name(), n);
      }
      each->def.set_name(name);
      if (each->def.device().empty()) each->def.set_device(options_.default_device);
      if (pb::AttrValue* frame = FindAttr(each->def, "frame_name")) frame->set_s(prefix + frame->s());
    }
    for (const auto& each : added_) {
      pb::AttrValue* groups = FindAttr(each->def, "_class");
      for (int i = 0; groups != nullptr && i < groups->list().s_size(); ++i) {
        std::string& group = *groups->mutable_list()->mutable_s(i);
        const auto found = by_old_name_.find(group.substr(group.find('@') + 1));
        if (found != by_old_name_.end()) group = "loc:@" + found->second->def.name();
      }
    }
  }

  // Null if there is no such node.
  TF_Output Resolve(const TensorName& name) {
    if (const auto mapped = options_.input_map.find(name); mapped != options_.input_map.end()) {
      used_.insert(name);
      return mapped->second;
    }
    const auto found = by_old_name_.find(name.first);
    return {found != by_old_name_.end() ? found->second : nullptr, name.second};
  }

  void Wire(TF_Operation& node) {
    bool follows_added = false;
    for (const std::string& input : node.def.input()) {
      const TensorName name = ParseName(input);
      const TF_Output source = Resolve(name);
      if (source.oper == nullptr)
        Fail(TF_INVALID_ARGUMENT, "node '{}' has the input '{}', but there is no such node", node.def.name(), input);
      follows_added |= source.oper->graph == nullptr;
      name.second == kControl ? node.control_inputs.push_back(source.oper) : node.inputs.push_back(source);
    }
    if (!follows_added) std::ranges::copy(options_.control_dependencies, std::back_inserter(node.control_inputs));
    node.def.clear_input();
    for (const TF_Output input : node.inputs) node.def.add_input(NameOf(input));
    for (const TF_Operation* input : node.control_inputs) node.def.add_input('^' + input->def.name());
  }

  // Inputs first, and otherwise in the file's order.
  void Sort() {
    std::vector<std::vector<size_t>> readers(added_.size());
    std::vector<size_t> waits(added_.size());
    std::priority_queue<size_t, std::vector<size_t>, std::greater<>> ready;
    for (const auto& each : added_) {
      const auto wait_for = [&](const TF_Operation* input) {
        if (input->graph != nullptr ||
            (input->def.op().ends_with("NextIteration") && each->def.op().ends_with("Merge")))
          return;
        readers[input->index].push_back(each->index);
        ++waits[each->index];
      };
      for (const TF_Output input : each->inputs) wait_for(input.oper);
      std::ranges::for_each(each->control_inputs, wait_for);
      if (waits[each->index] == 0) ready.push(each->index);
    }
    TF_Graph::Operations sorted;
    while (!ready.empty()) {
      const size_t next = ready.top();
      ready.pop();
      sorted.push_back(std::move(added_[next]));
      for (const size_t reader : readers[next]) {
        if (--waits[reader] == 0) ready.push(reader);
      }
    }
    for (const auto& left : added_) {
      if (left) Fail(TF_INVALID_ARGUMENT, "node '{}' lies in a cycle or behind one", left->def.name());
    }
    added_ = std::move(sorted);
  }

  void Type(TF_Operation& node) {
    const auto function = functions_.find(node.def.op());
    node.op = function != functions_.end() ? &function->second->signature() : &graph_.OpDefOf(node.def.op());
    node.attrs = AttrsOf(*node.op, node.def);
    try {
      node.output_types = TypesOf(node.op->output_arg(), node.attrs);
    } catch (const StatusError&) {  // It lacks an attr that today's op has.
      node.output_types.resize(node.op->output_arg_size());
    }
  }

  static void CheckInputs(const TF_Operation& node) {
    for (const TF_Output input : node.inputs) {
      if (input.index < std::ssize(input.oper->output_types)) continue;
      Fail(TF_INVALID_ARGUMENT, "node '{}' reads '{}', but that node has {} outputs", node.def.name(), NameOf(input),
           input.oper->output_types.size());
    }
  }

  TF_ImportGraphDefResults Results() {
    TF_ImportGraphDefResults results;
    for (const TensorName& name : options_.return_outputs) {
      const TF_Output output = results.outputs.emplace_back(Resolve(name));
      if (output.oper == nullptr || output.index >= std::ssize(output.oper->output_types)) {
        Fail(TF_INVALID_ARGUMENT, "the GraphDef has no tensor '{}:{}' to return", name.first, name.second);
      }
    }
    for (const std::string& name : options_.return_operations) {
      if (!by_old_name_.contains(name)) Fail(TF_INVALID_ARGUMENT, "the GraphDef has no node '{}' to return", name);
      results.operations.push_back(by_old_name_[name]);
    }
    for (const auto& [name, output] : options_.input_map) {
      const auto found = by_old_name_.find(name.first);
      if (found != by_old_name_.end() && name.second < std::ssize(found->second->output_types)) continue;
      if (used_.contains(name)) continue;
      results.missing.push_back(name.first);
      results.missing_indexes.push_back(name.second);
    }
    for (const std::string& name : results.missing) results.missing_names.push_back(name.c_str());
    return results;
  }

  void AddFunctions() {
    for (const pb::GraphDef::Function& known : graph_.rest.library().function()) {
      const auto found = functions_.find(known.signature().name());
      if (found == functions_.end()) continue;
      if (found->second->SerializeAsString() != known.SerializeAsString()) {
        Fail(TF_INVALID_ARGUMENT, "the graph has another function named '{}' already", found->first);
      }
      functions_.erase(found);
    }
    for (const auto& [name, function] : functions_) {
      *graph_.rest.mutable_library()->add_function() = *function;
      graph_.own_ops.emplace(name, function->signature());
    }
    for (const auto& each : added_) {
      each->op = &graph_.OpDefOf(each->def.op());
      each->attrs = AttrsOf(*each->op, each->def);
    }
  }

  TF_Graph& graph_;
  const TF_ImportGraphDefOptions& options_;
  TF_Graph::Operations added_;
  std::unordered_map<std::string, TF_Operation*> by_old_name_;
  std::map<std::string, const pb::GraphDef::Function*> functions_;
  std::set<TensorName> used_;
};

template <class Change>
void Set(TF_ImportGraphDefOptions* options, const Change& change) {
  if (options->status.code == TF_OK) Guard(&options->status, change);
}

TF_ImportGraphDefResults ImportBuffer(TF_Graph& graph, const TF_Buffer* buffer,
                                      const TF_ImportGraphDefOptions* options) {
  if (buffer == nullptr) Fail(TF_INVALID_ARGUMENT, "the GraphDef's buffer is NULL");
  auto def = Parse<pb::GraphDef>(buffer->data, buffer->length, "GraphDef");
  const std::scoped_lock lock(graph.mutex);
  return Importer(graph, options != nullptr ? *options : TF_ImportGraphDefOptions()).Import(std::move(def));
}

}  // namespace

void tfmini::c_api::Import(TF_Graph& graph, pb::GraphDef def) { Importer(graph, {}).Import(std::move(def)); }

TF_ImportGraphDefOptions* TF_NewImportGraphDefOptions() { return new (std::nothrow) TF_ImportGraphDefOptions; }
void TF_DeleteImportGraphDefOptions(TF_ImportGraphDefOptions* opts) { delete opts; }
void TF_DeleteImportGraphDefResults(TF_ImportGraphDefResults* results) { delete results; }

void TF_ImportGraphDefOptionsSetPrefix(TF_ImportGraphDefOptions* opts, const char* prefix) {
  Set(opts, [&] { opts->prefix = prefix; });
}
void TF_ImportGraphDefOptionsSetDefaultDevice(TF_ImportGraphDefOptions* opts, const char* device) {
  Set(opts, [&] { opts->default_device = device; });
}
void TF_ImportGraphDefOptionsSetUniquifyNames(TF_ImportGraphDefOptions* opts, unsigned char uniquify_names) {
  opts->uniquifies_names = uniquify_names != 0;
}
void TF_ImportGraphDefOptionsSetUniquifyPrefix(TF_ImportGraphDefOptions* opts, unsigned char uniquify_prefix) {
  opts->uniquifies_prefix = uniquify_prefix != 0;
}
void TF_ImportGraphDefOptionsAddInputMapping(TF_ImportGraphDefOptions* opts, const char* src_name, int src_index,
                                             TF_Output dst) {
  Set(opts, [&] { opts->input_map[{src_name, src_index}] = dst; });
}
void TF_ImportGraphDefOptionsRemapControlDependency(TF_ImportGraphDefOptions* opts, const char* src_name,
                                                    TF_Operation* dst) {
  TF_ImportGraphDefOptionsAddInputMapping(opts, src_name, kControl, {dst, kControl});
}
void TF_ImportGraphDefOptionsAddControlDependency(TF_ImportGraphDefOptions* opts, TF_Operation* oper) {
  Set(opts, [&] {
    if (oper == nullptr) Fail(TF_INVALID_ARGUMENT, "a control dependency is NULL");
    opts->control_dependencies.push_back(oper);
  });
}
void TF_ImportGraphDefOptionsAddReturnOutput(TF_ImportGraphDefOptions* opts, const char* oper_name, int index) {
  Set(opts, [&] { opts->return_outputs.emplace_back(oper_name, index); });
}
void TF_ImportGraphDefOptionsAddReturnOperation(TF_ImportGraphDefOptions* opts, const char* oper_name) {
  Set(opts, [&] { opts->return_operations.emplace_back(oper_name); });
}
int TF_ImportGraphDefOptionsNumReturnOutputs(const TF_ImportGraphDefOptions* opts) {
  return static_cast<int>(opts->return_outputs.size());
}
int TF_ImportGraphDefOptionsNumReturnOperations(const TF_ImportGraphDefOptions* opts) {
  return static_cast<int>(opts->return_operations.size());
}

void TF_ImportGraphDefResultsReturnOutputs(TF_ImportGraphDefResults* results, int* num_outputs, TF_Output** outputs) {
  *num_outputs = static_cast<int>(results->outputs.size());
  *outputs = results->outputs.data();
}

void TF_ImportGraphDefResultsReturnOperations(TF_ImportGraphDefResults* results, int* num_opers,
                                              TF_Operation*** opers) {
  *num_opers = static_cast<int>(results->operations.size());
  *opers = results->operations.data();
}

void TF_ImportGraphDefResultsMissingUnusedInputMappings(TF_ImportGraphDefResults* results,
                                                        int* num_missing_unused_input_mappings, const char*** src_names,
                                                        int** src_indexes) {
  *num_missing_unused_input_mappings = static_cast<int>(results->missing.size());
  *src_names = results->missing_names.data();
  *src_indexes = results->missing_indexes.data();
}

TF_ImportGraphDefResults* TF_GraphImportGraphDefWithResults(TF_Graph* graph, const TF_Buffer* graph_def,
                                                            const TF_ImportGraphDefOptions* options,
                                                            TF_Status* status) {
  return Guard(status, [&] { return new TF_ImportGraphDefResults(ImportBuffer(*graph, graph_def, options)); });
}

void TF_GraphImportGraphDefWithReturnOutputs(TF_Graph* graph, const TF_Buffer* graph_def,
                                             const TF_ImportGraphDefOptions* options, TF_Output* return_outputs,
                                             int num_return_outputs, TF_Status* status) {
  Guard(status, [&] {
    if (num_return_outputs != std::ssize(options->return_outputs)) {
      Fail(TF_INVALID_ARGUMENT, "the options ask for {} outputs, not {}", options->return_outputs.size(),
           num_return_outputs);
    }
    std::ranges::copy(ImportBuffer(*graph, graph_def, options).outputs, return_outputs);
  });
}

void TF_GraphImportGraphDef(TF_Graph* graph, const TF_Buffer* graph_def, const TF_ImportGraphDefOptions* options,
                            TF_Status* status) {
  Guard(status, [&] { ImportBuffer(*graph, graph_def, options); });
}
