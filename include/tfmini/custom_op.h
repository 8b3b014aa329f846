// Custom ops in C++11 or later. This is a header-only wrapper of tfmini/plugin.h, whose rules hold here too, so no C++
// type or exception passes between a plug-in and tfmini. To fail, throw any std::exception.
//
//   using tfmini::plugin::Context;
//   const auto twice = tfmini::plugin::Op("Twice").Input("x: float").Output("y: float").Cpu([](Context& context) {
//     const auto x = context.input(0);
//     float* y = context.Allocate(0, x.shape()).data<float>();
//     for (int64_t i = 0; i < x.size(); ++i) y[i] = 2 * x.data<float>()[i];
//   });
//
// In a shared library:  TFMINI_PLUGIN(api, context) { twice(api, context); }
// In the program:       load_options.ops.push_back(twice);
#pragma once

#include <complex>
#include <functional>
#include <initializer_list>
#include <memory>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "tfmini/plugin.h"

namespace tfmini {
namespace plugin {

using Dims = std::vector<int64_t>;

// The TFMINI_* number of an element type. Specialise it for further ones, such as __half.
template <class T>
struct TypeOf;
// clang-format off
template <> struct TypeOf<float> : std::integral_constant<int32_t, TFMINI_FLOAT32> {};
template <> struct TypeOf<double> : std::integral_constant<int32_t, TFMINI_FLOAT64> {};
template <> struct TypeOf<int8_t> : std::integral_constant<int32_t, TFMINI_INT8> {};
template <> struct TypeOf<int16_t> : std::integral_constant<int32_t, TFMINI_INT16> {};
template <> struct TypeOf<int32_t> : std::integral_constant<int32_t, TFMINI_INT32> {};
template <> struct TypeOf<int64_t> : std::integral_constant<int32_t, TFMINI_INT64> {};
template <> struct TypeOf<uint8_t> : std::integral_constant<int32_t, TFMINI_UINT8> {};
template <> struct TypeOf<uint16_t> : std::integral_constant<int32_t, TFMINI_UINT16> {};
template <> struct TypeOf<uint32_t> : std::integral_constant<int32_t, TFMINI_UINT32> {};
template <> struct TypeOf<uint64_t> : std::integral_constant<int32_t, TFMINI_UINT64> {};
template <> struct TypeOf<bool> : std::integral_constant<int32_t, TFMINI_BOOL> {};
template <> struct TypeOf<std::complex<float>> : std::integral_constant<int32_t, TFMINI_COMPLEX64> {};
template <> struct TypeOf<std::complex<double>> : std::integral_constant<int32_t, TFMINI_COMPLEX128> {};
// clang-format on

inline void Require(bool condition, const std::string& message) {
  if (!condition) throw std::invalid_argument(message);
}

// A view that is valid until the callback returns. Void is `const void` for an input, and `void` for an output.
template <class Void>
class TensorView {
 public:
  template <class T>
  using Pointer = typename std::conditional<std::is_const<Void>::value, const T*, T*>::type;

  explicit TensorView(const TfminiTensor* tensor) : tensor_(tensor) {}

  int32_t dtype() const { return tensor_->dtype; }
  bool on_gpu() const { return tensor_->device == TFMINI_GPU; }
  int64_t size() const { return tensor_->size; }
  int64_t rank() const { return tensor_->rank; }
  Dims shape() const { return Dims(tensor_->dims, tensor_->dims + rank()); }

  // A negative axis counts from the end. Throws if there is no such axis.
  int64_t dim(int64_t axis) const {
    if (axis < -rank() || axis >= rank()) {
      throw std::out_of_range("shape " + ShapeText() + " has no axis " + std::to_string(axis));
    }
    return tensor_->dims[axis < 0 ? axis + rank() : axis];
  }

  // Such as "[2,3]".
  std::string ShapeText() const {
    std::string text = "[";
    for (int64_t axis = 0; axis < rank(); ++axis) text += (axis == 0 ? "" : ",") + std::to_string(tensor_->dims[axis]);
    return text + "]";
  }

  // Throws unless T is the element type.
  template <class T>
  Pointer<T> data() const {
    if (dtype() != TypeOf<T>::value) {
      throw std::invalid_argument("the kernel uses a tensor of type number " + std::to_string(dtype()) +
                                  " as one of type number " + std::to_string(TypeOf<T>::value));
    }
    return static_cast<Pointer<T>>(raw_data());
  }
  Void* raw_data() const { return tensor_->data; }
  const TfminiTensor* get() const { return tensor_; }

 private:
  const TfminiTensor* tensor_;
};

using InputTensor = TensorView<const void>;
using OutputTensor = TensorView<void>;

// Each function is that of TfminiApi, and throws where that fails.
class Context {
 public:
  Context(const TfminiApi* api, TfminiContext* context) : api_(api), context_(context) {}

  std::string node_name() const { return Checked(api_->node_name(context_)); }
  int64_t input_count() const { return Checked(api_->input_count(context_)); }
  int64_t output_count() const { return Checked(api_->output_count(context_)); }

  int64_t AttrCount(const char* name) const { return Checked(api_->attr_count(context_, name)); }
  int64_t Int(const char* name, int64_t index = 0) const { return Checked(api_->attr_int(context_, name, index)); }
  bool Bool(const char* name, int64_t index = 0) const { return Int(name, index) != 0; }
  int32_t Type(const char* name, int64_t index = 0) const { return static_cast<int32_t>(Int(name, index)); }
  float Float(const char* name, int64_t index = 0) const { return Checked(api_->attr_float(context_, name, index)); }
  std::string String(const char* name, int64_t index = 0) const {
    size_t size = 0;
    const char* text = Checked(api_->attr_string(context_, name, index, &size));
    return std::string(text, size);
  }
  std::vector<int64_t> Ints(const char* name) const {
    std::vector<int64_t> values;
    for (int64_t i = 0, count = AttrCount(name); i < count; ++i) values.push_back(Int(name, i));
    return values;
  }
  // Returns whether the rank is known.
  bool ShapeAttr(const char* name, Dims& shape, int64_t index = 0) const {
    const int64_t* dims = nullptr;
    const int64_t rank = Checked(api_->attr_shape(context_, name, index, &dims));
    shape.assign(dims, rank > 0 ? dims + rank : dims);
    return rank >= 0;
  }
  InputTensor TensorAttr(const char* name, int64_t index = 0) const {
    return InputTensor(Checked(api_->attr_tensor(context_, name, index)));
  }

  InputTensor input(int64_t index) const { return InputTensor(Checked(api_->input(context_, index))); }
  std::string GetString(InputTensor tensor, int64_t index) const {
    size_t size = 0;
    const char* text = Checked(api_->get_string(context_, tensor.get(), index, &size));
    return std::string(text, size);
  }

  // The same without a copy. The text lasts until the callback returns.
  const char* GetString(InputTensor tensor, int64_t index, size_t& size) const {
    return Checked(api_->get_string(context_, tensor.get(), index, &size));
  }

  // Returns whether the rank is known.
  bool InputShape(int64_t index, Dims& shape) const {
    const int64_t* dims = nullptr;
    const int64_t rank = Checked(api_->input_shape(context_, index, &dims));
    shape.assign(dims, rank > 0 ? dims + rank : dims);
    return rank >= 0;
  }
  void SetOutputShape(int64_t index, const Dims& shape) {
    api_->set_output_shape(context_, index, Rank(shape), shape.data());
    Check();
  }

  OutputTensor output(int64_t index) { return OutputTensor(Checked(api_->output(context_, index))); }
  OutputTensor Allocate(int64_t index, const Dims& shape) {
    return OutputTensor(Checked(api_->allocate_output(context_, index, Rank(shape), shape.data())));
  }
  void Forward(int64_t from_input, int64_t to_output, const Dims& shape) {
    api_->forward_input(context_, from_input, to_output, Rank(shape), shape.data());
    Check();
  }
  void SetString(OutputTensor tensor, int64_t index, const std::string& text) {
    SetString(tensor, index, text.data(), text.size());
  }
  void SetString(OutputTensor tensor, int64_t index, const char* data, size_t size) {
    api_->set_string(context_, tensor.get(), index, data, size);
    Check();
  }

  InputTensor OutputResource(int64_t index, const std::string& name) {
    return InputTensor(Checked(api_->output_resource(context_, index, name.c_str())));
  }
  // T declares `static const char* kind()`.
  template <class T>
  const T* GetObject(InputTensor handles, int64_t index = 0) const {
    return static_cast<const T*>(Checked(api_->get_object(context_, handles.get(), index, T::kind())));
  }
  template <class T, class Void>
  void SetObject(TensorView<Void> handles, std::unique_ptr<T> value, uint64_t bytes, int64_t index = 0) {
    const TfminiObject object = {sizeof object, T::kind(), value.release(), bytes,
                                 [](void* owned) { delete static_cast<T*>(owned); }};
    api_->set_object(context_, handles.get(), index, &object);
    Check();
  }
  InputTensor TableValues(int64_t input) const { return InputTensor(Checked(api_->table_values(context_, input))); }
  int64_t TableFind(int64_t input, const void* key, size_t size) const {
    return Checked(api_->table_find(context_, input, key, size));
  }
  const char* ReadFile(const std::string& path, size_t& size) const {
    return Checked(api_->read_file(context_, path.c_str(), &size));
  }
  void CountMemory(uint64_t bytes) const {
    api_->count_memory(context_, bytes);
    Check();
  }
  void ThrowIfStopped() const { Checked(api_->stopped(context_)); }

  template <class T>
  T* Scratch(size_t count) {
    const size_t bytes = count > SIZE_MAX / sizeof(T) ? SIZE_MAX : count * sizeof(T);
    return static_cast<T*>(Checked(api_->scratch(context_, bytes)));
  }
  void* stream() const { return Checked(api_->stream(context_)); }
  void Warn(const std::string& message) { api_->warn(context_, message.c_str()); }

  // Calls body(begin, end), which may use the context only for ThrowIfStopped, CountMemory and TableFind.
  template <class Body>
  void ParallelFor(int64_t count, double cost, const Body& body) {
    std::pair<Context*, const Body*> job(this, &body);
    const auto run = [](int64_t begin, int64_t end, void* data) {
      const auto& given = *static_cast<std::pair<Context*, const Body*>*>(data);
      given.first->Guard([&] { (*given.second)(begin, end); });
    };
    api_->parallel_for(context_, count, cost, run, &job);
    Check();
  }

  // Turns an exception from `action` into the context's failure.
  template <class Action>
  void Guard(const Action& action) noexcept {
    try {
      action();
    } catch (const std::exception& error) {
      api_->fail(context_, error.what());
    } catch (...) {
      api_->fail(context_, "the plug-in threw something that is no std::exception");
    }
  }

 private:
  static int64_t Rank(const Dims& shape) { return static_cast<int64_t>(shape.size()); }
  void Check() const {
    if (api_->failed(context_) != 0) throw std::runtime_error("a call to tfmini failed");
  }
  template <class T>
  T Checked(T result) const {
    Check();
    return result;
  }

  const TfminiApi* api_;
  TfminiContext* context_;
};

// The shape function of an element-wise op.
inline void UnchangedShape(Context& context) { context.SetOutputShape(0, context.input(0).shape()); }

// An op's signature and kernels. Without inputs and outputs, it adds kernels to an op that has an OpDef already.
class Op {
 public:
  using Function = std::function<void(Context&)>;

  explicit Op(std::string name) : name_(std::move(name)) {}

  Op& Input(const std::string& spec) { return Append(inputs_, spec); }
  Op& Output(const std::string& spec) { return Append(outputs_, spec); }
  Op& Attr(const std::string& spec) { return Append(attrs_, spec); }
  Op& Stateful() {
    flags_ |= TFMINI_OP_STATEFUL;
    return *this;
  }
  // Sessions share this function, and may call it at the same time.
  Op& Shape(Function shape) {
    shape_ = std::move(shape);
    return *this;
  }
  // Like Shape, but for the compiler: it calls InputShape instead of reading the inputs.
  Op& Infer(Function infer) {
    infer_ = std::move(infer);
    return *this;
  }

  // `types` is such as "T: {float}". Each node of each session has a copy of `compute`, so it may be a mutable lambda.
  Op& Cpu(Function compute, const std::string& types = "") { return Add(Copies(compute), TFMINI_CPU, types, {}); }
  Op& Gpu(Function compute, const std::string& types = "", std::initializer_list<int> host_inputs = {}) {
    return Add(Copies(compute), TFMINI_GPU, types, host_inputs);
  }

  // The same for a class with a constructor from Context&, which may read attrs, and a `void Compute(Context&)`.
  template <class Kernel>
  Op& Cpu(const std::string& types = "") {
    return Add(Construct<Kernel>, TFMINI_CPU, types, {});
  }
  template <class Kernel>
  Op& Gpu(const std::string& types = "", std::initializer_list<int> host_inputs = {}) {
    return Add(Construct<Kernel>, TFMINI_GPU, types, host_inputs);
  }

  // Registers the op. tfmini keeps copies of its functions.
  void operator()(const TfminiApi* api, TfminiContext* context) const {
    Context(api, context).Guard([&] {
      if (!inputs_.empty() || !outputs_.empty() || !attrs_.empty() || flags_ != 0 || shape_ || infer_)
        AddOp(api, context);
      for (const KernelSpec& kernel : kernels_) AddKernel(kernel, api, context);
    });
  }

 private:
  using Factory = std::function<Function(Context&)>;

  struct KernelSpec {
    Factory make;
    int64_t device;
    std::string types;
    uint64_t host_inputs;
  };

  // What lies behind the C interface's void pointers.
  template <class F>
  struct Bound {
    const TfminiApi* api;
    F function;
  };

  template <class F>
  static void Delete(void* bound) {
    delete static_cast<Bound<F>*>(bound);
  }

  static void Call(TfminiContext* raw, void* data) {
    const Bound<Function>& bound = *static_cast<Bound<Function>*>(data);
    Context context(bound.api, raw);
    context.Guard([&] { bound.function(context); });
  }

  using ShapeFunctions = std::pair<Function, Function>;

  template <Function ShapeFunctions::*kWhich>
  static void CallOne(TfminiContext* raw, void* data) {
    const Bound<ShapeFunctions>& bound = *static_cast<Bound<ShapeFunctions>*>(data);
    Context context(bound.api, raw);
    context.Guard([&] { (bound.function.*kWhich)(context); });
  }

  static void* Create(TfminiContext* raw, void* data) {
    const Bound<Factory>& bound = *static_cast<Bound<Factory>*>(data);
    Context context(bound.api, raw);
    std::unique_ptr<Bound<Function>> state;
    context.Guard([&] { state.reset(new Bound<Function>{bound.api, bound.function(context)}); });
    return bound.api->failed(raw) != 0 ? nullptr : state.release();
  }

  static Factory Copies(const Function& compute) {
    return [compute](Context&) { return compute; };
  }

  template <class Kernel>
  static Function Construct(Context& context) {
    const std::shared_ptr<Kernel> kernel(new Kernel(context));
    return [kernel](Context& run) { kernel->Compute(run); };
  }

  Op& Append(std::string& specs, const std::string& spec) {
    specs += spec + ";";
    return *this;
  }

  Op& Add(Factory make, int64_t device, const std::string& types, std::initializer_list<int> host_inputs) {
    uint64_t bits = 0;
    for (const int input : host_inputs) {
      Require(input >= 0 && input < 64, "only inputs 0 to 63 can be held on the host");
      bits |= uint64_t{1} << input;
    }
    kernels_.push_back(KernelSpec{std::move(make), device, types, bits});
    return *this;
  }

  void AddOp(const TfminiApi* api, TfminiContext* context) const {
    TfminiOp op = TfminiOp();
    op.struct_size = sizeof op;
    op.name = name_.c_str();
    op.inputs = inputs_.c_str();
    op.outputs = outputs_.c_str();
    op.attrs = attrs_.c_str();
    op.flags = flags_;
    if (shape_) op.shape = CallOne<&ShapeFunctions::first>;
    if (infer_) op.infer = CallOne<&ShapeFunctions::second>;
    op.user_data = new Bound<ShapeFunctions>{api, ShapeFunctions(shape_, infer_)};
    op.release = Delete<ShapeFunctions>;
    api->add_op(context, &op);
  }

  void AddKernel(const KernelSpec& spec, const TfminiApi* api, TfminiContext* context) const {
    TfminiKernel kernel = TfminiKernel();
    kernel.struct_size = sizeof kernel;
    kernel.op = name_.c_str();
    kernel.types = spec.types.c_str();
    kernel.device = spec.device;
    kernel.host_inputs = spec.host_inputs;
    kernel.create = Create;
    kernel.compute = Call;
    kernel.destroy = Delete<Function>;
    kernel.user_data = new Bound<Factory>{api, spec.make};
    kernel.release = Delete<Factory>;
    api->add_kernel(context, &kernel);
  }

  std::string name_;
  std::string inputs_;
  std::string outputs_;
  std::string attrs_;
  uint64_t flags_ = 0;
  Function shape_;
  Function infer_;
  std::vector<KernelSpec> kernels_;
};

}  // namespace plugin
}  // namespace tfmini
