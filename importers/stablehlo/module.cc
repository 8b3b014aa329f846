#include "importers/stablehlo/module.h"

#include <algorithm>
#include <array>

#include "core/work.h"
#include "importers/read_graph.h"
#include "importers/stablehlo/attribute_names.h"

namespace tfmini::stablehlo {
namespace {

constexpr std::string_view kMagic = "ML\xefR";

// The first version of the bytecode with each feature.
enum Version : uint8_t { kDialectVersions = 1, kRegionSections, kUseOrders, kOptionalLocations, kProperties, kNewest };
enum Section : uint8_t { kStrings, kDialects, kEntries, kEntrySizes, kOperations, kPropertyLists = 8, kSections };
enum Part : uint8_t {
  kHasDictionary = 1,
  kHasResults = 2,
  kHasOperands = 4,
  kHasSuccessors = 8,
  kHasRegions = 16,
  kHasUseOrders = 32,
  kHasProperties = 64
};

void Expect(bool condition) {
  if (!condition) Fail(ErrorCode::kInvalidModel, "it is damaged");
}

}  // namespace

class Module::Reader {
 public:
  Reader(std::string_view bytes, Module& module) : start_(bytes.data()), module_(module), tables_(module.tables_) {
    if (!bytes.starts_with(kMagic)) Fail(ErrorCode::kUnsupported, "it is not MLIR bytecode");
    Cursor file(bytes.substr(kMagic.size()));
    version_ = file.Number();
    if (version_ > kNewest)
      Fail(ErrorCode::kUnsupported, "its bytecode has version {}, but tfmini reads up to {}", version_, int{kNewest});
    while (file.Byte() != 0) continue;  // The producer's name.
    while (!file.rest().empty()) {
      const auto [id, content] = ReadSection(file);
      if (id < kSections) sections_[id] = content;
    }
  }

  void Read() {
    ReadStrings(Cursor(sections_[kStrings]));
    ReadDialects(Cursor(sections_[kDialects]));
    ReadEntries(Cursor(sections_[kEntrySizes]), Cursor(sections_[kEntries]));
    if (Cursor lists(sections_[kPropertyLists]); !lists.rest().empty()) {
      for (uint64_t count = lists.Count(); count > 0; --count) properties_.push_back(lists.Bytes(lists.Number()));
    }
    Cursor operations(sections_[kOperations]);
    Scope scope;
    ReadBlock(operations, scope, 0, module_.top_);
  }

 private:
  // The values that an operand's number may name. Each region reserves its own, after those of the regions around it.
  using Scope = std::vector<std::optional<ValueId>>;

  std::pair<int, std::string_view> ReadSection(Cursor& cursor) const {
    constexpr int kIsAligned = 0x80;
    const int id = cursor.Byte();
    const uint64_t size = cursor.Number();
    if ((id & kIsAligned) != 0) {
      const uint64_t alignment = cursor.Number();
      Expect(std::has_single_bit(alignment));
      cursor.Bytes(-static_cast<uint64_t>(cursor.rest().data() - start_) & (alignment - 1));
    }
    return {id & ~kIsAligned, cursor.Bytes(size)};
  }

  // The sizes come first, backwards, and count a final zero.
  void ReadStrings(Cursor cursor) {
    std::vector<uint64_t> sizes(cursor.Count());
    for (auto size = sizes.rbegin(); size != sizes.rend(); ++size) *size = cursor.Number();
    for (const uint64_t size : sizes) tables_.strings.push_back(cursor.Bytes(size).substr(0, size - 1));
  }

  void ReadDialects(Cursor cursor) {
    const int flags = version_ >= kDialectVersions ? 1 : 0;
    for (uint64_t count = cursor.Count(); count > 0; --count) {
      const uint64_t name = cursor.Number();
      dialects_.push_back(Item(tables_.strings, name >> flags));
      if ((name & flags) != 0) ReadSection(cursor);
    }
    if (version_ >= kOptionalLocations) cursor.Number();
    while (!cursor.rest().empty()) {
      Item(dialects_, cursor.Number());
      for (uint64_t count = cursor.Count(); count > 0; --count) {
        names_.push_back(Item(tables_.strings, cursor.Number() >> (version_ >= kProperties ? 1 : 0)));
      }
    }
  }

  void ReadEntries(Cursor sizes, Cursor data) {
    const uint64_t counts[] = {sizes.Count(), sizes.Count()};
    for (const auto& [table, total] : {std::pair{&tables_.attributes, counts[0]}, {&tables_.types, counts[1]}}) {
      while (table->size() < total) {
        const std::string_view dialect = Item(dialects_, sizes.Number());
        for (uint64_t count = sizes.Count(); count > 0; --count) {
          const uint64_t size = sizes.Number();
          table->push_back({size % 2 == 1 ? dialect : "", data.Bytes(size >> 1)});
        }
      }
    }
  }

  ValueId Define(Scope& scope, size_t& next, uint64_t type) {
    Expect(next < scope.size());
    module_.value_types_.push_back(type);
    return scope[next++].emplace(module_.value_types_.size() - 1);
  }

  static void SkipUseOrders(Cursor& cursor, size_t values) {
    for (uint64_t count = values > 1 ? cursor.Count() : 1; count > 0; --count) {
      if (values > 1) cursor.Number();
      for (uint64_t uses = cursor.Number() >> 1; uses > 0; --uses) cursor.Number();
    }
  }

  void ReadRegion(Cursor& cursor, Scope& scope, Region& region) {
    const uint64_t blocks = cursor.Number();
    if (blocks == 0) return;
    Expect(blocks == 1);
    const size_t first = scope.size();
    scope.resize(first + cursor.Count());
    if (++depth_ > CurrentLimits().nesting) FailPastLimit(&Limits::nesting, "the depth of its regions");
    ReadBlock(cursor, scope, first, region);
    --depth_;
    scope.resize(first);
  }

  void ReadBlock(Cursor& cursor, Scope& scope, size_t next, Region& region) {
    const uint64_t header = cursor.Number();
    for (uint64_t count = header % 2 == 1 ? cursor.Count() : 0; count > 0; --count) {
      const uint64_t type = cursor.Number();
      const bool has_flag = version_ >= kOptionalLocations;
      if (!has_flag || type % 2 == 1) cursor.Number();
      region.arguments.push_back(Define(scope, next, has_flag ? type >> 1 : type));
    }
    if (header % 2 == 1 && version_ >= kUseOrders && cursor.Byte() != 0) SkipUseOrders(cursor, region.arguments.size());
    for (uint64_t count = header >> 1; count > 0; --count)
      ReadOperation(cursor, scope, next, region.operations.emplace_back());
  }

  void ReadOperation(Cursor& cursor, Scope& scope, size_t& next, Operation& operation) {
    CheckNodeCount(++operations_);
    CheckStop();
    operation.name = Item(names_, cursor.Number());
    const uint8_t parts = cursor.Byte();
    const auto count_of = [&](Part part) { return (parts & part) != 0 ? cursor.Count() : 0; };
    cursor.Number();  // Its location.
    if ((parts & kHasDictionary) != 0) operation.dictionary.emplace(tables_, cursor.Number());
    if ((parts & kHasProperties) != 0) operation.properties = Item(properties_, cursor.Number());
    std::vector<uint64_t> result_types(count_of(kHasResults));
    for (uint64_t& type : result_types) type = cursor.Number();
    for (uint64_t count = count_of(kHasOperands); count > 0; --count) {
      const std::optional<ValueId> operand = Item(scope, cursor.Number());
      Expect(operand.has_value());
      operation.operands.push_back(operand.value_or(0));
    }
    Expect((parts & kHasSuccessors) == 0);
    if ((parts & kHasUseOrders) != 0) SkipUseOrders(cursor, result_types.size());
    if ((parts & kHasRegions) != 0) {
      const uint64_t header = cursor.Number();
      const bool is_isolated = header % 2 == 1;
      Scope own_scope;
      std::optional<Cursor> section;
      if (is_isolated && version_ >= kRegionSections) section.emplace(ReadSection(cursor).second);
      for (uint64_t count = header >> 1; count > 0; --count) {
        CheckNodeCount(++operations_);
        ReadRegion(section ? *section : cursor, is_isolated ? own_scope : scope, operation.regions.emplace_back());
      }
    }
    for (const uint64_t type : result_types) operation.results.push_back(Define(scope, next, type));
  }

  const char* start_;
  Module& module_;
  Tables& tables_;
  uint64_t version_ = 0;
  uint64_t depth_ = 0;
  uint64_t operations_ = 0;
  std::array<std::string_view, kSections> sections_;
  std::vector<std::string_view> dialects_;
  std::vector<std::string_view> names_;
  std::vector<std::string_view> properties_;
};

Module::Module(std::string_view bytes) {
  Reader(bytes, *this).Read();
  for (const Operation& operation : Item(Item(top_.operations, 0).regions, 0).operations) {
    if (operation.kind() == "func") functions_[Get(operation, "sym_name").Text()] = &Item(operation.regions, 0);
  }
}

std::optional<Attribute> Module::Find(const Operation& operation, std::string_view attribute) const {
  const auto* row = std::ranges::find(kAttributeNames, operation.name, [](const auto& entry) { return entry.first; });
  if (row != std::end(kAttributeNames) && !operation.properties.empty()) {
    Cursor properties(operation.properties);
    for (std::string_view names = row->second; !names.empty();) {
      const std::string_view name = names.substr(0, names.find(' '));
      const uint64_t index = properties.Number();
      if (name == attribute) return Attribute(tables_, index);
      names.remove_prefix(std::min(name.size() + 1, names.size()));
    }
  }
  return operation.dictionary ? operation.dictionary->Find(attribute) : std::nullopt;
}

Attribute Module::Get(const Operation& operation, std::string_view attribute) const {
  const std::optional<Attribute> found = Find(operation, attribute);
  if (!found)
    Fail(ErrorCode::kUnsupported, "its attribute '{}' is missing, or {} is a form that tfmini does not know", attribute,
         operation.name);
  return *found;
}

const Region& Module::Function(std::string_view name) const {
  const auto found = functions_.find(name);
  if (found == functions_.end()) Fail(ErrorCode::kInvalidModel, "it has no function '{}'", name);
  return *found->second;
}

}  // namespace tfmini::stablehlo
