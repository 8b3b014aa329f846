#pragma once

#include <list>
#include <string>
#include <vector>

#include "registry/kernel.h"
#include "runtime/plugins/api.h"

namespace tfmini {

// The context of the callbacks for one node of one session. It checks all that a plug-in passes in.
class NodeContext : public TfminiContext {
 public:
  static constexpr char kCallers[] = "a kernel or a shape function";
  enum class Phase : uint8_t { kCreate, kShape, kCompute };

  explicit NodeContext(const NodeView& node);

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
  // Throws Error if one was never set.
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

 private:
  // A tensor and what the plug-in sees of it.
  struct Lent {
    const TfminiTensor* Hold(Tensor value);

    TfminiTensor view{};
    Tensor tensor;
    bool writable = false;
  };

  void Clear();
  void RequirePhase(Phase phase, std::string_view function) const;
  const Attr& FindAttr(const char* name) const;
  const Attr& AttrWith(const char* name, int64_t index, std::initializer_list<Attr::Kind> kinds) const;
  Lent& UnsetOutput(int64_t index, const Shape& shape);
  Lent& StringsOf(const TfminiTensor* view, int64_t index);

  std::string name_;
  AttrMap attrs_;
  KernelContext* run_ = nullptr;
  Phase phase_ = Phase::kCreate;
  std::vector<Lent> inputs_;
  std::vector<Lent> outputs_;
  std::list<Lent> attr_tensors_;
  std::vector<PartialShape> output_shapes_;  // From the shape function.
  std::vector<Tensor> scratch_;
};

}  // namespace tfmini
