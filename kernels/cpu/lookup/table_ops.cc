// The ops that make, fill and read lookup tables.
#include "core/session_state.h"
#include "core/variable.h"
#include "kernels/cpu/lookup/register.h"
#include "kernels/cpu/lookup/vocabulary.h"
#include "registry/ops/ids.h"
#include "registry/ops/state.h"

namespace tfmini {
namespace {

Table& TableOf(const KernelContext& context) { return ObjectOf<Table>(context.input(0)); }

// For the ops whose input 2 is the values.
Table& TableToWrite(const KernelContext& context) {
  context.state().WillHold<Table>(context.input(0), context.input(2));
  return TableOf(context);
}

// Tables do not share their names with variables, and one that asks for no sharing is its node's alone.
std::string TableName(const NodeView& node) {
  const bool shared = !node.attrs.String("shared_name").empty() || node.attrs.Bool("use_node_name_sharing");
  return (shared ? "table " : "private table ") + ResourceName(node.name, node.attrs);
}

class MakeTable : public Kernel {
 public:
  explicit MakeTable(const NodeView& node) : name_(node.attrs.Has("shared_name") ? TableName(node) : "") {
    if (!node.op.IsAnyOf({op::kHashTableV2, op::kAnonymousHashTable})) {
      spec_.kind = node.input_types.empty() ? TableSpec::Kind::kMutable : TableSpec::Kind::kDense;
    }
    spec_.key_type = node.attrs.Type("key_dtype");
    spec_.value_type = node.attrs.Type("value_dtype");
    if (!node.attrs.Has("value_shape")) return;
    const PartialShape& shape = node.attrs.GetShape("value_shape");
    const int least_rank = spec_.kind == TableSpec::Kind::kDense ? 0 : 1;
    if (!shape || !IsFullyKnown(shape) || shape->rank() < least_rank || shape->rank() > 1) {
      Fail("the table cannot hold values of shape {}", ToString(shape));
    }
    spec_.value_shape = *shape;
  }

  void Run(KernelContext& context) override {
    const auto create = [&] { return Create(context); };
    const Tensor& handle = context.SetOutput(
        0, MakeHandle(DType::kResource, name_.empty() ? create() : context.state().Resource(name_, create)));
    const TableSpec& found = ObjectOf<Table>(handle).spec();
    if (found.key_type != spec_.key_type || found.value_type != spec_.value_type) {
      Fail("the {} maps {} to {} already, not {} to {}", name_, found.key_type, found.value_type, spec_.key_type,
           spec_.value_type);
    }
  }

 private:
  Handle Create(const KernelContext& context) const {
    TableSpec spec = spec_;
    if (spec.kind == TableSpec::Kind::kDense) {
      const Tensor& empty = context.input(0);
      const Tensor& deleted = context.input(1);
      if (empty.rank() > 1 || empty.size() == 0 || empty.shape() != deleted.shape()) {
        Fail("empty_key and deleted_key must be scalars or vectors of one length, but have shapes {} and {}",
             empty.shape(), deleted.shape());
      }
      if (AreIdentical(empty, deleted)) Fail("empty_key and deleted_key are equal");
      spec.key_shape = empty.shape();
      spec.reserved_keys = {Persist(empty), Persist(deleted)};
    }
    return std::make_shared<Table>(std::move(spec));
  }

  std::string name_;  // Empty for a table that each run makes anew.
  TableSpec spec_;
};

Table& FixedTableOf(const KernelContext& context) {
  Table& table = TableOf(context);
  if (table.spec().kind != TableSpec::Kind::kFixed) Fail("a mutable table takes no initialiser");
  return table;
}

void InitializeTable(KernelContext& context) {
  context.state().WillHold<Table>(context.input(0), context.input(2));
  FixedTableOf(context).Import(context.input(1), context.input(2));
}

class InitializeTableFromTextFile : public Kernel {
 public:
  explicit InitializeTableFromTextFile(const NodeView& node) {
    const std::string& delimiter = node.attrs.String("delimiter");
    if (delimiter.size() != 1) Fail("the delimiter must be one character, not '{}'", delimiter);
    format_ = {.key_column = node.attrs.Int("key_index"),
               .value_column = node.attrs.Int("value_index"),
               .lines = node.attrs.Int("vocab_size"),
               .first_number = node.attrs.Int("offset"),
               .delimiter = delimiter[0]};
  }

  void Run(KernelContext& context) override {
    Table& table = FixedTableOf(context);
    const std::string& path = ScalarString(context.input(1), "filename");
    if (table.is_initialized()) return;
    const FileBytes file = context.state().Read(path);
    try {
      ImportVocabulary(file, format_, table);
    } catch (const Error&) {
      RethrowWithContext(fmt::format("vocabulary '{}'", path));
    }
  }

 private:
  VocabularyFormat format_;
};

void Find(KernelContext& context) { TableOf(context).Find(context.input(1), context.input(2), context); }
void Import(KernelContext& context) { TableToWrite(context).Import(context.input(1), context.input(2)); }
void Insert(KernelContext& context) { TableToWrite(context).Insert(context.input(1), context.input(2)); }
void Remove(KernelContext& context) { TableOf(context).Remove(context.input(1)); }
void Export(KernelContext& context) { TableOf(context).Export(context); }
void Size(KernelContext& context) { *context.Allocate(0, {}).data<int64_t>() = TableOf(context).size(); }

}  // namespace

void RegisterLookupKernels(KernelTable& kernels) {
  for (const char* op : {"HashTableV2", "MutableHashTableV2", "MutableHashTableOfTensorsV2", "MutableDenseHashTableV2",
                         "AnonymousHashTable", "AnonymousMutableHashTable", "AnonymousMutableHashTableOfTensors",
                         "AnonymousMutableDenseHashTable"}) {
    kernels.Add<MakeTable>(op, {.types = {DType::kInt32, DType::kInt64, DType::kString}, .type_attr = "key_dtype"});
  }
  kernels.Add("InitializeTableV2", InitializeTable);
  kernels.Add<InitializeTableFromTextFile>("InitializeTableFromTextFileV2");
  kernels.Add("LookupTableFindV2", Find);
  kernels.Add("LookupTableImportV2", Import);
  kernels.Add("LookupTableInsertV2", Insert);
  kernels.Add("LookupTableRemoveV2", Remove);
  kernels.Add("LookupTableExportV2", Export,
              {.limits = "gives the entries in the order of insertion, and no empty buckets of a dense table"});
  kernels.Add("LookupTableSizeV2", Size);
}

}  // namespace tfmini
