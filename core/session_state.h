#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "core/files.h"
#include "core/function_ref.h"
#include "core/tensors.h"
#include "tfmini/report.h"

namespace tfmini {

struct FunctionAttr;

// What lasts from one run of a session to the next, and all that a kernel can reach beyond its inputs.
class SessionState {
 public:
  SessionState() = default;
  // Starts from the resources and the readable files of `initial`, which must outlive it and is never changed.
  explicit SessionState(const SessionState* initial) : initial_(initial) {}
  SessionState(const SessionState&) = delete;
  SessionState& operator=(const SessionState&) = delete;
  ~SessionState();

  // The variable, table or generator of this name: the session's own, else a clone of the initial one, else new.
  const Handle& Resource(const std::string& name, FunctionRef<Handle()> create);
  // Null if there is none. Clones nothing.
  const Object* FindResource(const std::string& name) const;

  // Takes clones of the resources that `other` has or starts from, and the files that its first state may read.
  void CopyFrom(const SessionState& other);

  // In place of any other of this name.
  void SetResource(const std::string& name, Handle resource) { resources_[name] = std::move(resource); }

  // Runs one of the graph's functions, for a kernel that is given one. The results lie on the heap. Throws Error.
  std::function<std::vector<Tensor>(const FunctionAttr&, const std::vector<Tensor>& arguments)> call_function;

  // What the steps of one run share under this name, until EndRun.
  template <class T, class Create>
  T& ForThisRun(const std::string& name, const Create& create) {
    std::shared_ptr<void>& shared = for_this_run_[name];
    if (!shared) shared = create();
    return *static_cast<T*>(shared.get());
  }
  void EndRun() { for_this_run_.clear(); }

  // To be called before the T behind `handle` stores `value`. Stored handles may lead back to their holder, which would
  // then never be freed, so its Clear is called when the session ends.
  template <class T>
  void WillHold(const Tensor& handle, const Tensor& value) {
    if (!IsHandle(value.dtype())) return;
    ObjectOf<T>(handle);  // Throws Error if it is no T.
    ClearAtEnd(Handles(handle)[0], [](Object& holder) { static_cast<T&>(holder).Clear(); });
  }

  // Lets the graph read a file, or those under a folder. Links count as what they lead to.
  void AllowReading(const std::string& file_or_folder);
  // Takes back the calls of AllowReading on this state.
  void ForbidReading() { readable_.clear(); }
  // Throws Error unless the graph may read this file. Kernels call it before they open a file.
  void RequireReadable(const std::string& path) const;
  // Reads a file now, for all later calls of Read with this path.
  void KeepFile(const std::string& path) { kept_files_.emplace(path, ReadWeightsFile(path)); }
  // A file that the graph asks for. Throws Error unless it may read it, and can.
  FileBytes Read(const std::string& path) const;

  // Kept for the caller. A warning is kept once; printed text is dropped, oldest first, beyond a bound.
  void Warn(const std::string& text);
  void Print(std::string text);
  std::vector<Message> TakeMessages();

  // While it lives, what a run does to the state can be undone, so that the run may start again.
  class Journal {
   public:
    explicit Journal(SessionState& state) : state_(state) { state_.journal_ = this; }
    Journal(const Journal&) = delete;
    Journal& operator=(const Journal&) = delete;
    ~Journal() { state_.KeepChanges(); }

    // Restores the resources and takes back the printed text. After KeepChanges it does nothing, and returns false.
    bool Undo();

   private:
    friend class SessionState;
    SessionState& state_;
    std::map<std::string, Handle> before_;  // Clones of the resources that have been used; null for a new one.
    size_t prints_ = 0;
  };
  // Ends the journal. For a step whose effects cannot be undone.
  void KeepChanges() { journal_ = nullptr; }

 private:
  using Clear = void (*)(Object&);
  void ClearAtEnd(const Handle& holder, Clear clear);

  const SessionState* initial_ = nullptr;
  std::map<std::string, Handle> resources_;
  std::map<std::string, std::shared_ptr<void>> for_this_run_;
  std::map<std::weak_ptr<Object>, Clear, std::owner_less<>> holders_;
  size_t sweep_holders_at_ = 0;
  std::vector<std::string> readable_;
  std::map<std::string, FileBytes> kept_files_;
  std::set<std::string> warned_;
  std::vector<Message> messages_;
  size_t printed_bytes_ = 0;
  Journal* journal_ = nullptr;
};

}  // namespace tfmini
