// The few questions that the importers ask of the file system. None of them throws for a path that cannot be read.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tfmini {

bool IsFolder(const std::string& path);
bool IsRegularFile(const std::string& path);

// `path` if that is a regular file, else "`path`.gz" if that is one, else empty.
std::string FindMaybeGzipped(const std::string& path);

// The names in a folder, sorted.
std::vector<std::string> ListFolder(const std::string& folder);

// "." for a bare name.
std::string FolderOf(const std::string& path);
std::string NameOf(const std::string& path);
// The name in a path that was written on any system, Windows included.
std::string ForeignNameOf(std::string_view path);
std::string JoinPath(const std::string& folder, std::string_view name);
std::string AbsolutePath(const std::string& path);

std::string WithoutSuffix(std::string text, std::string_view suffix);

// "'a', 'b' and 7 more".
std::string QuotedList(const std::vector<std::string>& names);

}  // namespace tfmini
