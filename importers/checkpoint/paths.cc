#include "importers/checkpoint/paths.h"

#include <algorithm>
#include <optional>

#include "core/errors.h"
#include "importers/folders.h"
#include "importers/message_file.h"
#include "tfmini_model.pb.h"

namespace tfmini {
namespace {

struct ShardName {
  std::string stem;
  int count = 0;
};

// Reads "STEM-00000-of-00002", where the shard's number may be a pattern.
std::optional<ShardName> ParseShardName(const std::string& path) {
  constexpr std::string_view kForm = R"(-?????-of-#####)";
  if (path.size() < kForm.size()) return std::nullopt;
  const size_t start = path.size() - kForm.size();
  const auto fits = [](char form, char c) {
    return (c >= '0' && c <= '9') ? form == '?' || form == '#' : c == form && c != '#';
  };
  if (!std::ranges::equal(kForm, path.substr(start), fits)) return std::nullopt;
  return ShardName{path.substr(0, start), std::stoi(path.substr(path.size() - 5))};
}

// The value as it stands in the file, for a path that was pasted in without escaping its backslashes.
std::string RawListedPath(std::string_view text) {
  const size_t open = text.find('"', text.find("model_checkpoint_path:"));
  if (open == std::string_view::npos) return {};
  return std::string(text.substr(open + 1, text.find_first_of("\"\r\n", open + 1) - open - 1));
}

std::string ParsedListedPath(const MessageFile& file) try {
  pb::CheckpointState state;
  std::vector<std::string> ignored;
  file.Parse(state, ignored);
  return state.model_checkpoint_path();
} catch (const Error&) {
  return {};
}

}  // namespace

std::string FindIndexFile(const std::string& prefix) { return FindMaybeGzipped(prefix + ".index"); }

std::vector<std::string> FindV1Files(const std::string& prefix) {
  if (std::string file = FindMaybeGzipped(prefix); !file.empty()) return {std::move(file)};
  const std::string stem = ParseShardName(prefix).value_or(ShardName{prefix}).stem;
  for (const std::string& name : ListFolder(FolderOf(stem))) {
    const std::optional<ShardName> shard = ParseShardName(WithoutSuffix(name, ".gz"));
    if (!shard || shard->stem != NameOf(stem)) continue;
    std::vector<std::string> files;
    for (int i = 0; i < shard->count; ++i) {
      const std::string path = fmt::format("{}-{:05}-of-{:05}", stem, i, shard->count);
      if (files.emplace_back(FindMaybeGzipped(path)).empty()) {
        Fail(ErrorCode::kNotFound, "the checkpoint's file '{}' is missing; copy all of its files", path);
      }
    }
    return files;
  }
  return {};
}

bool CheckpointExists(const std::string& prefix) {
  return !FindMaybeGzipped(prefix).empty() || !FindIndexFile(prefix).empty() ||
         std::ranges::count(CheckpointsIn(FolderOf(prefix)), NameOf(prefix), NameOf) > 0;
}

std::string AbsolutePrefix(const std::string& prefix) {
  return JoinPath(AbsolutePath(FolderOf(prefix)), NameOf(prefix));
}

std::vector<std::string> FilesOf(const std::string& prefix) {
  const std::string folder = AbsolutePath(FolderOf(prefix));
  const std::string stem = NameOf(prefix);
  std::vector<std::string> files;
  for (const std::string& name : ListFolder(folder)) {
    std::string path = JoinPath(folder, name);
    if ((name == stem || PrefixOf(name) == stem) && IsRegularFile(path)) files.push_back(std::move(path));
  }
  return files;
}

std::string PrefixOf(const std::string& path) {
  const std::string plain = WithoutSuffix(path, ".gz");
  if (const std::optional<ShardName> shard = ParseShardName(plain)) return WithoutSuffix(shard->stem, ".data");
  return WithoutSuffix(plain, plain.ends_with(".index") ? ".index" : ".meta");
}

std::vector<std::string> CheckpointsIn(const std::string& folder) {
  std::vector<std::string> prefixes;
  for (const std::string& name : ListFolder(folder)) {
    const std::string plain = WithoutSuffix(name, ".gz");
    const std::optional<ShardName> shard = ParseShardName(plain);
    if (shard ? shard->stem.ends_with(".data") : !plain.ends_with(".index")) continue;
    std::string prefix = JoinPath(folder, PrefixOf(name));
    if (prefixes.empty() || prefixes.back() != prefix) prefixes.push_back(std::move(prefix));
  }
  return prefixes;
}

std::vector<std::string> CheckpointFilesIn(const std::string& folder) {
  std::vector<std::string> files;
  for (const std::string& name : ListFolder(folder)) {
    const std::string plain = WithoutSuffix(name, ".gz");
    std::string path = JoinPath(folder, name);
    if ((plain.ends_with(".index") || ParseShardName(plain)) && IsRegularFile(path)) files.push_back(std::move(path));
  }
  return files;
}

std::string ListedCheckpoint(const std::string& state_file) {
  if (!IsRegularFile(state_file)) return {};
  const MessageFile file(ReadFile(state_file));
  if (file.kind() != FileKind::kCheckpointState) return {};
  std::string first;
  for (const std::string& listed : {ParsedListedPath(file), RawListedPath(file.bytes())}) {
    if (listed.empty()) continue;
    std::string prefix = JoinPath(FolderOf(state_file), PrefixOf(ForeignNameOf(listed)));
    if (CheckpointExists(prefix)) return prefix;
    std::string below = JoinPath(FolderOf(state_file), listed);
    std::replace(below.end() - std::ssize(listed), below.end(), '\\', '/');
    if (listed.find("..") == std::string::npos && CheckpointExists(below)) return below;
    if (first.empty()) first = std::move(prefix);
  }
  return first;
}

std::string ResolveCheckpoint(const std::string& path) {
  if (!FindIndexFile(path).empty()) return path;
  if (PrefixOf(path).empty()) return "./";
  if (!IsFolder(path)) {
    const std::string listed = NameOf(path) == "checkpoint" ? ListedCheckpoint(path) : "";
    return listed.empty() ? PrefixOf(path) : listed;
  }
  for (const std::string& prefix :
       {ListedCheckpoint(JoinPath(path, "checkpoint")), JoinPath(path, "variables/variables")}) {
    if (!prefix.empty() && CheckpointExists(prefix)) return prefix;
  }
  const std::vector<std::string> prefixes = CheckpointsIn(path);
  return prefixes.size() == 1 ? prefixes[0] : path;
}

}  // namespace tfmini
