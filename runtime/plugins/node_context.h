#pragma once

#include <list>
#include <mutex>
#include <string>
#include <vector>

#include "core/work.h"
#include "registry/kernel.h"
#include "runtime/plugins/api.h"

namespace tfmini {

class KeyedRows;

// The context of the callbacks for one node of one session. It checks all that a plug-in passes in.
class NodeContext : public TfminiContext {
 public:
  static constexpr char kCallers[] = "a kernel or a shape function";
  enum class Phase : uint8_t { kCreate, kInfer, kShape, kCompute };

  NodeContext(std::string name, AttrMap attrs, size_t input_count, size_t output_count);

  // One run. At its end the context lets go of all tensors.
  class Scope {
   public:
    Scope(NodeContext& node, KernelContext& run) : node_(node) { node_.run_ = &run; }
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope() { node_.Clear(); }

   private:
    NodeContext& node_;
  };

  void CallIn(Phase phase, FunctionRef<void()> callback);
  // What an `infer` function makes of these shapes, which may have negative sizes, by the time it returns or fails.
  const std::vector<PartialShape>& Infer(std::vector<PartialShape> inputs, FunctionRef<void()> callback);
  // Throws Error if one was never set, or is not as inferred.
  void DeliverOutputs();

  // The functions of TfminiApi. They throw Error.
  const char* NodeName() { return name_.c_str(); }
  int64_t InputCount() { return std::ssize(inputs_); }
  int64_t OutputCount() { return std::ssize(outputs_); }
  int64_t AttrCount(const char* name);
  int64_t AttrInt(const char* name, int64_t index);
  float AttrFloat(const char* name, int64_t index);
  const char* AttrString(const char* name, int64_t index, size_t* size);
  int64_t AttrShape(const char* name, int64_t index, const int64_t** dims);
  const TfminiTensor* AttrTensor(const char* name, int64_t index);
  const char* GetString(const TfminiTensor* tensor, int64_t index, size_t* size);
  const TfminiTensor* Input(int64_t index);
  void SetOutputShape(int64_t index, int64_t rank, const int64_t* dims);
  const TfminiTensor* Output(int64_t index);
  const TfminiTensor* AllocateOutput(int64_t index, int64_t rank, const int64_t* dims);
  void ForwardInput(int64_t input, int64_t output, int64_t rank, const int64_t* dims);
  void SetString(const TfminiTensor* output, int64_t index, const char* data, size_t size);
  void* Scratch(size_t bytes);
  void* StreamHandle();
  void RunInParallel(int64_t count, double cost, void (*body)(int64_t, int64_t, void*), void* data);
  void Warn(const char* message);
  int64_t InputShape(int64_t index, const int64_t** dims);
  void ThrowIfStopped();
  void CountMemory(uint64_t bytes);
  const char* ReadAsset(const char* path, size_t* size);
  const TfminiTensor* OutputResource(int64_t index, const char* name);
  void* GetObject(const TfminiTensor* handles, int64_t index, const char* kind);
  void SetObject(const TfminiTensor* handles, int64_t index, const TfminiObject* given);
  const TfminiTensor* TableValues(int64_t input);
  int64_t TableFind(int64_t input, const void* key, size_t size);

 private:
  // A tensor and what the plug-in sees of it.
  struct Lent {
    const TfminiTensor* Hold(Tensor value);

    TfminiTensor view{};
    Tensor tensor;
    bool writable = false;
    const KeyedRows* table = nullptr;  // Once TableValues has been called for this input.
  };

  static size_t CheckedIndex(int64_t index, size_t count, std::string_view what);
  void Clear();
  void RequireRun(std::string_view function) const;
  void RequirePhase(Phase phase, std::string_view function) const;
  const Attr& FindAttr(const char* name) const;
  const Attr& AttrWith(const char* name, int64_t index, std::initializer_list<Attr::Kind> kinds) const;
  Lent& UnsetOutput(int64_t index, const Shape& shape);
  Lent& LentAs(const TfminiTensor* view);
  Lent& StringsOf(const TfminiTensor* view, int64_t index);
  Lent& HandlesOf(const TfminiTensor* view, int64_t index);

  std::string name_;
  AttrMap attrs_;
  KernelContext* run_ = nullptr;
  Phase phase_ = Phase::kCreate;
  std::vector<Lent> inputs_;
  std::vector<Lent> outputs_;
  std::list<Lent> other_tensors_;
  std::vector<PartialShape> input_shapes_;     // For `infer`.
  std::vector<PartialShape> inferred_shapes_;  // From it.
  std::vector<PartialShape> output_shapes_;    // From the shape function.
  std::vector<Tensor> scratch_;
  std::vector<std::shared_ptr<const void>> kept_;  // The files and objects that the plug-in has pointers into.
  const StopRule* stop_rule_ = nullptr;
  std::mutex counted_mutex_;
  MemoryCharge counted_;
};

}  // namespace tfmini
