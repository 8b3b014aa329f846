// The names of a checkpoint's files, which all start with its prefix:
//   V2: PREFIX.index and PREFIX.data-00000-of-00002, ...
//   V1: PREFIX itself, or PREFIX-00000-of-00002, ...
// Each may be gzipped, with ".gz" after its name.
#pragma once

#include <string>
#include <vector>

namespace tfmini {

// Empty if there is none.
std::string FindIndexFile(const std::string& prefix);
// Also takes the pattern "PREFIX-?????-of-00002". Throws Error if some shards are there and others are not.
std::vector<std::string> FindV1Files(const std::string& prefix);
bool CheckpointExists(const std::string& prefix);

// The prefix's last part is the start of a name, so there "." and ".." mean no folder.
std::string AbsolutePrefix(const std::string& prefix);
// The absolute paths of the checkpoint's files that are there.
std::vector<std::string> FilesOf(const std::string& prefix);

// The prefix behind the name of an index, a shard or a .meta file. Any other path is its own prefix.
std::string PrefixOf(const std::string& path);

// The prefixes of the V2 and the sharded V1 checkpoints in a folder.
std::vector<std::string> CheckpointsIn(const std::string& folder);
// The paths of their files.
std::vector<std::string> CheckpointFilesIn(const std::string& folder);

// The prefix that a `checkpoint` file names, looked for beside that file: the path in it is one of the machine that
// trained the model. The prefix need not exist. Empty if the file is not such a list.
std::string ListedCheckpoint(const std::string& state_file);

// The prefix that a user means by a prefix, one of its files, a `checkpoint` file or a folder. It need not exist.
std::string ResolveCheckpoint(const std::string& path);

}  // namespace tfmini
