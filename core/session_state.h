#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "core/function_ref.h"
#include "core/types.h"
#include "tfmini/report.h"

namespace tfmini {

// What lasts from one run of a session to the next, and all that a kernel can reach beyond its inputs.
class SessionState {
 public:
  SessionState() = default;
  // Starts from the resources and the readable files of `initial`, which must outlive it and is never changed.
  explicit SessionState(const SessionState* initial) : initial_(initial) {}

  // The variable, table or generator of this name: the session's own, else a clone of the initial one, else new.
  const Handle& Resource(const std::string& name, FunctionRef<Handle()> create);
  // Null if there is none. Clones nothing.
  const Object* FindResource(const std::string& name) const;

  // Lets the graph read a file, or those under a folder. Links count as what they lead to.
  void AllowReading(const std::string& file_or_folder);
  // Throws Error unless the graph may read this file. Kernels call it before they open a file.
  void RequireReadable(const std::string& path) const;

  // Kept for the caller. A warning is kept once; printed text is dropped, oldest first, beyond a bound.
  void Warn(const std::string& text);
  void Print(std::string text);
  std::vector<Message> TakeMessages();

 private:
  const SessionState* initial_ = nullptr;
  std::map<std::string, Handle> resources_;
  std::vector<std::string> readable_;
  std::set<std::string> warned_;
  std::vector<Message> messages_;
  size_t printed_bytes_ = 0;
};

}  // namespace tfmini
