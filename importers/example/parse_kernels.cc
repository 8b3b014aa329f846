// The six ops that parse Examples. They differ in where their keys are; their outputs all come in one order.
#include <algorithm>

#include "importers/example/batch.h"
#include "importers/kernels.h"
#include "registry/dispatch/kernel_table.h"

namespace tfmini {
namespace {

using Strings = std::vector<std::string>;

struct Keys {
  Strings sparse;
  Strings dense;
  Strings ragged;
};

// What one execution is to extract.
struct Request {
  Keys features;
  Keys lists;
  Strings optional_lists;
  int first_default = 0;  // The number of the input.
  int names = -1;         // The input with the examples' names, which only TensorFlow's messages use.
};

// How many outputs of each kind a node has, for its features or for its lists.
struct Group {
  size_t sparse = 0;
  size_t ragged = 0;
  std::vector<PartialShape> dense_shapes;
};

size_t ListSize(const AttrMap& attrs, const std::string& name) {
  const Attr* attr = attrs.Find(name);
  return attr != nullptr ? attr->size() : 0;
}

void RequireCount(size_t found, size_t wanted, std::string_view what) {
  if (found != wanted) Fail("the node has {} {}, but its types call for {}", found, what, wanted);
}

// `scope` starts the names of the group's attrs.
Group ReadGroup(const AttrMap& attrs, const std::string& scope, const std::string& dense_types) {
  Group group{ListSize(attrs, scope + "sparse_types"), ListSize(attrs, scope + "ragged_value_types"),
              attrs.Shapes(scope + "dense_shapes")};
  RequireCount(group.dense_shapes.size(), ListSize(attrs, dense_types), "dense shapes");
  RequireCount(ListSize(attrs, scope + "ragged_split_types"), group.ragged, "types of row splits");
  for (const std::string& count : {"N" + scope + "sparse", "num_" + scope + "sparse"}) {
    if (attrs.Has(count)) RequireCount(attrs.Int(count), group.sparse, "sparse features");
  }
  if (const std::string count = "N" + scope + "dense"; attrs.Has(count)) {
    RequireCount(attrs.Int(count), group.dense_shapes.size(), "dense features");
  }
  return group;
}

void RequireKeys(const Keys& keys, const Group& group) {
  RequireCount(keys.sparse.size(), group.sparse, "sparse keys");
  RequireCount(keys.dense.size(), group.dense_shapes.size(), "dense keys");
  RequireCount(keys.ragged.size(), group.ragged, "ragged keys");
}

// Reads inputs in their order.
class Inputs {
 public:
  Inputs(const KernelContext& context, int first) : context_(context), next_(first) {}

  const Tensor& Take() { return context_.input(next_++); }
  Strings Vector() { return Take().ToVector<std::string>(); }
  Strings Scalars(size_t count) {
    Strings keys(count);
    for (std::string& key : keys) key = ScalarString(Take(), "a key");
    return keys;
  }
  Keys Vectors() { return {Vector(), Vector(), Vector()}; }
  Keys Scalars(const Group& group) { return {Scalars(group.sparse), Scalars(group.dense_shapes.size())}; }
  int next() const { return next_; }

 private:
  const KernelContext& context_;
  int next_;
};

class Parse : public Kernel {
 public:
  void Run(KernelContext& context) override {
    const Request request = ReadRequest(context);
    RequireKeys(request.features, features_);
    RequireKeys(request.lists, lists_);
    const Tensor& serialized = context.input(0);
    if (const int64_t names = request.names < 0 ? 0 : context.input(request.names).size();
        names > 0 && names != serialized.size()) {
      Fail("there are {} names for {} examples", names, serialized.size());
    }
    const ExampleBatch batch(serialized, sequences_);
    int output = 0;
    EmitSparse(batch, &ExampleBatch::Sparse, request.features.sparse, context, output);
    for (size_t i = 0; i < request.features.dense.size(); ++i) {
      const Tensor& fallback = context.input(request.first_default + static_cast<int>(i));
      context.SetOutput(output++, batch.Dense(request.features.dense[i], features_.dense_shapes[i], fallback));
    }
    EmitRagged(batch, false, request.features.ragged, context, output);
    EmitSparse(batch, &ExampleBatch::SparseSteps, request.lists.sparse, context, output);
    EmitDenseLists(batch, request, context, output);
    EmitRagged(batch, true, request.lists.ragged, context, output);
  }

 protected:
  explicit Parse(const NodeView& node) : sequences_(node.attrs.Has("Tcontext_dense")) {
    features_ = sequences_ ? ReadGroup(node.attrs, "context_", "Tcontext_dense") : ReadGroup(node.attrs, "", "Tdense");
    if (sequences_) lists_ = ReadGroup(node.attrs, "feature_list_", "feature_list_dense_types");
  }

  virtual Request ReadRequest(const KernelContext& context) const = 0;

  bool sequences_;
  Group features_;
  Group lists_;

 private:
  static void EmitSparse(const ExampleBatch& batch,
                         SparseFeature (ExampleBatch::*extract)(const std::string&, DType) const, const Strings& keys,
                         KernelContext& context, int& output) {
    const int count = static_cast<int>(keys.size());
    for (int i = 0; i < count; ++i) {
      SparseFeature sparse = (batch.*extract)(keys[i], context.output_type(output + count + i));
      context.SetOutput(output + i, std::move(sparse.indices));
      context.SetOutput(output + count + i, std::move(sparse.values));
      context.SetOutput(output + 2 * count + i, std::move(sparse.shape));
    }
    output += 3 * count;
  }

  static void EmitRagged(const ExampleBatch& batch, bool steps, const Strings& keys, KernelContext& context,
                         int& output) {
    const int count = static_cast<int>(keys.size());
    for (int i = 0; i < count; ++i) {
      const DType dtype = context.output_type(output + i);
      const DType split_type = context.output_type(output + count + i);
      RaggedFeature ragged =
          steps ? batch.RaggedSteps(keys[i], dtype, split_type) : batch.Ragged(keys[i], dtype, split_type);
      context.SetOutput(output + i, std::move(ragged.values));
      context.SetOutput(output + count + i, std::move(ragged.outer_splits));
      if (steps) context.SetOutput(output + 2 * count + i, std::move(ragged.inner_splits));
    }
    output += (steps ? 3 : 2) * count;
  }

  void EmitDenseLists(const ExampleBatch& batch, const Request& request, KernelContext& context, int& output) const {
    const Strings& keys = request.lists.dense;
    const int count = static_cast<int>(keys.size());
    const bool has_lengths = output + count < context.num_outputs();  // ParseSingleSequenceExample has none.
    for (int i = 0; i < count; ++i) {
      const bool optional = std::ranges::count(request.optional_lists, keys[i]) > 0;
      DenseList list = batch.DenseSteps(keys[i], context.output_type(output + i), lists_.dense_shapes[i], optional);
      context.SetOutput(output + i, std::move(list.values));
      if (has_lengths) context.SetOutput(output + count + i, std::move(list.lengths));
    }
    output += 2 * count;
  }
};

class ParseExample : public Parse {
 public:
  explicit ParseExample(const NodeView& node) : Parse(node) {}

 private:
  Request ReadRequest(const KernelContext& context) const override {
    RequireRank(context.input(0), 1, "the serialized examples");
    Inputs inputs(context, 2);
    return {.features = inputs.Scalars(features_), .first_default = inputs.next(), .names = 1};
  }
};

class ParseExampleV2 : public Parse {
 public:
  explicit ParseExampleV2(const NodeView& node) : Parse(node) {}

 private:
  Request ReadRequest(const KernelContext& context) const override {
    Inputs inputs(context, 2);
    return {.features = inputs.Vectors(), .first_default = inputs.next(), .names = 1};
  }
};

class ParseSingleExample : public Parse {
 public:
  explicit ParseSingleExample(const NodeView& node)
      : Parse(node),
        request_{.features = {node.attrs.Strings("sparse_keys"), node.attrs.Strings("dense_keys")},
                 .first_default = 1} {}

 private:
  Request ReadRequest(const KernelContext& context) const override {
    RequireRank(context.input(0), 0, "the serialized example");
    return request_;
  }

  Request request_;
};

class ParseSequenceExample : public Parse {
 public:
  explicit ParseSequenceExample(const NodeView& node)
      : Parse(node),
        request_{{node.attrs.Strings("context_sparse_keys"), node.attrs.Strings("context_dense_keys")},
                 {node.attrs.Strings("feature_list_sparse_keys"), node.attrs.Strings("feature_list_dense_keys")},
                 node.attrs.Strings("feature_list_dense_missing_assumed_empty"),
                 2,
                 1} {}

 private:
  Request ReadRequest(const KernelContext& context) const override {
    RequireRank(context.input(0), 1, "the serialized examples");
    return request_;
  }

  Request request_;
};

class ParseSequenceExampleV2 : public Parse {
 public:
  explicit ParseSequenceExampleV2(const NodeView& node) : Parse(node) {}

 private:
  Request ReadRequest(const KernelContext& context) const override {
    Inputs inputs(context, 2);
    Request request{.features = inputs.Vectors(), .lists = inputs.Vectors(), .names = 1};
    const Tensor& optional = inputs.Take();
    RequireCount(optional.size(), request.lists.dense.size(), "flags for missing lists");
    for (int64_t i = 0; i < optional.size(); ++i) {
      if (optional.data<bool>()[i]) request.optional_lists.push_back(request.lists.dense[i]);
    }
    request.first_default = inputs.next();
    return request;
  }
};

class ParseSingleSequenceExample : public Parse {
 public:
  explicit ParseSingleSequenceExample(const NodeView& node) : Parse(node) {}

 private:
  Request ReadRequest(const KernelContext& context) const override {
    RequireRank(context.input(0), 0, "the serialized example");
    Inputs inputs(context, 2);
    return {inputs.Scalars(features_), inputs.Scalars(lists_), context.input(1).ToVector<std::string>(), inputs.next()};
  }
};

}  // namespace

void RegisterExampleKernels(KernelTable& kernels) {
  kernels.Add<ParseExample>("ParseExample");
  kernels.Add<ParseExampleV2>("ParseExampleV2");
  kernels.Add<ParseSingleExample>("ParseSingleExample");
  kernels.Add<ParseSequenceExample>("ParseSequenceExample");
  kernels.Add<ParseSequenceExampleV2>("ParseSequenceExampleV2");
  kernels.Add<ParseSingleSequenceExample>("ParseSingleSequenceExample");
}

}  // namespace tfmini
