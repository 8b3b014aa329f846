// The records of the built-in ops. Each file of this folder that is named for a family of ops adds theirs.
#pragma once

#include <string_view>
#include <unordered_map>

#include "ir/op.h"
#include "ir/op_info.h"

namespace tfmini {

Op OpOf(OpId id);
// The op that a file means by this name. It has no record if the name is unknown, or is that of an internal op.
Op OpNamed(std::string_view name);

class OpRecords {
 public:
  // `names` is a literal with spaces between the names of ops that are alike.
  void Add(std::string_view names, OpInfo info);
  const OpInfo* Find(std::string_view name) const;

 private:
  std::unordered_map<std::string_view, OpInfo> records_;
};

void AddArrayOps(OpRecords& ops);
void AddContainerOps(OpRecords& ops);
void AddDatasetOps(OpRecords& ops);
void AddElementWiseOps(OpRecords& ops);
void AddImageOps(OpRecords& ops);
void AddIndexingOps(OpRecords& ops);
void AddInternalOps(OpRecords& ops);
void AddMathOps(OpRecords& ops);
void AddNetworkOps(OpRecords& ops);
void AddSparseOps(OpRecords& ops);
void AddStateOps(OpRecords& ops);
void AddTextOps(OpRecords& ops);

}  // namespace tfmini
