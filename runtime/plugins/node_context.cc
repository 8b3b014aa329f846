#include "runtime/plugins/node_context.h"

#include <algorithm>

#include "core/device.h"
#include "core/session_state.h"
#include "core/shapes.h"
#include "core/threads.h"
#include "core/work.h"

namespace tfmini {
namespace {

Shape ShapeOf(int64_t rank, const int64_t* dims) {
  if (rank < 0 || rank > kMaxRank) Fail("the plug-in gives a shape of rank {}", rank);
  if (rank > 0 && dims == nullptr) Fail("the plug-in gives a shape of rank {} without dimensions", rank);
  return rank == 0 ? Shape() : Shape(dims, dims + rank);
}

Shape CheckedShape(int64_t rank, const int64_t* dims) {
  Shape shape = ShapeOf(rank, dims);
  static_cast<void>(shape.num_elements());
  return shape;
}

const char* Lend(const std::string& text, size_t* size) {
  if (size != nullptr) *size = text.size();
  return text.c_str();
}

}  // namespace

size_t NodeContext::CheckedIndex(int64_t index, size_t count, std::string_view what) {
  if (index < 0 || static_cast<size_t>(index) >= count) {
    Fail("the plug-in asks for {} {}, but there are {}", what, index, count);
  }
  return index;
}

const TfminiTensor* NodeContext::Lent::Hold(Tensor value) {
  tensor = std::move(value);
  view = {.struct_size = sizeof view,
          .dtype = static_cast<int32_t>(tensor.dtype()),
          .device = tensor.on_device() ? TFMINI_GPU : TFMINI_CPU,
          .size = tensor.size(),
          .rank = tensor.rank(),
          .dims = tensor.shape().begin(),
          .data = tensor.size() != 0 && IsPlainData(tensor.dtype()) ? tensor.raw_data() : nullptr};
  return &view;
}

NodeContext::NodeContext(std::string name, AttrMap attrs, size_t input_count, size_t output_count)
    : name_(std::move(name)),
      attrs_(std::move(attrs)),
      inputs_(input_count),
      outputs_(output_count),
      output_shapes_(output_count) {}

void NodeContext::Clear() {
  for (Lent& input : inputs_) input = {};
  for (Lent& output : outputs_) output = {};
  std::ranges::fill(output_shapes_, std::nullopt);
  other_tensors_.clear();
  scratch_.clear();
  kept_.clear();
  counted_ = {};
  run_ = nullptr;
}

void NodeContext::CallIn(Phase phase, FunctionRef<void()> callback) {
  phase_ = phase;
  stop_rule_ = Work::Current() != nullptr ? Work::Current()->rule() : nullptr;
  Call(callback);
}

const std::vector<PartialShape>& NodeContext::Infer(std::vector<PartialShape> inputs, FunctionRef<void()> callback) {
  input_shapes_ = std::move(inputs);
  inferred_shapes_.assign(outputs_.size(), std::nullopt);
  try {
    CallIn(Phase::kInfer, callback);
  } catch (const std::exception&) {
    // It is for the kernel to refuse such inputs.
  }
  return inferred_shapes_;
}

int64_t NodeContext::InputShape(int64_t index, const int64_t** dims) {
  if (phase_ != Phase::kInfer) Fail("the plug-in calls input_shape outside `infer`");
  const PartialShape& shape = input_shapes_[CheckedIndex(index, input_shapes_.size(), "input")];
  if (dims != nullptr) *dims = shape ? shape->begin() : nullptr;
  return shape ? shape->rank() : -1;
}

void NodeContext::DeliverOutputs() {
  for (size_t i = 0; i < outputs_.size(); ++i) {
    if (!outputs_[i].tensor.has_value()) Fail("the plug-in's kernel never set output {}", i);
    if (inferred_shapes_.empty() || !inferred_shapes_[i]) continue;
    const Shape& shape = outputs_[i].tensor.shape();
    if (!AreCompatible(inferred_shapes_[i], shape)) {
      Fail("the plug-in's kernel gives output {} shape {}, but its `infer` gave {}", i, shape, *inferred_shapes_[i]);
    }
  }
  for (int i = 0; i < std::ssize(outputs_); ++i) run_->SetOutput(i, std::move(outputs_[i].tensor));
}

void NodeContext::RequirePhase(Phase phase, std::string_view function) const {
  if (run_ != nullptr && phase_ == phase) return;
  Fail("the plug-in calls {} outside {}", function, phase == Phase::kShape ? "a shape function" : "`compute`");
}

const Attr& NodeContext::FindAttr(const char* name) const {
  const Attr* attr = name != nullptr ? attrs_.Find(name) : nullptr;
  if (attr == nullptr) Fail("the plug-in asks for attr '{}', which the op does not have", name != nullptr ? name : "");
  return *attr;
}

const Attr& NodeContext::AttrWith(const char* name, int64_t index, std::initializer_list<Attr::Kind> kinds) const {
  const Attr& attr = FindAttr(name);
  if (index < 0 || static_cast<size_t>(index) >= attr.size()) {
    Fail("the plug-in asks for value {} of attr '{}', which has {}", index, name, attr.size());
  }
  if (std::ranges::count(kinds, attr.kind) == 0) {
    Fail("the plug-in reads attr '{}' as {}, but it is {}", name, AttrTypeName(*kinds.begin(), false), attr.TypeName());
  }
  return attr;
}

int64_t NodeContext::AttrCount(const char* name) { return static_cast<int64_t>(FindAttr(name).size()); }

int64_t NodeContext::AttrInt(const char* name, int64_t index) {
  return AttrWith(name, index, {Attr::Kind::kInt, Attr::Kind::kBool, Attr::Kind::kType}).ints[index];
}

float NodeContext::AttrFloat(const char* name, int64_t index) {
  return AttrWith(name, index, {Attr::Kind::kFloat}).floats[index];
}

const char* NodeContext::AttrString(const char* name, int64_t index, size_t* size) {
  return Lend(AttrWith(name, index, {Attr::Kind::kString}).strings[index], size);
}

int64_t NodeContext::AttrShape(const char* name, int64_t index, const int64_t** dims) {
  const PartialShape& shape = AttrWith(name, index, {Attr::Kind::kShape}).shapes[index];
  if (dims != nullptr) *dims = shape ? shape->begin() : nullptr;
  return shape ? shape->rank() : -1;
}

const TfminiTensor* NodeContext::AttrTensor(const char* name, int64_t index) {
  Tensor value = AttrWith(name, index, {Attr::Kind::kTensor}).tensors[index].Expand();
  return other_tensors_.emplace_back().Hold(std::move(value));
}

NodeContext::Lent& NodeContext::LentAs(const TfminiTensor* view) {
  Lent* found = nullptr;
  const auto search = [&](auto& tensors) {
    for (Lent& lent : tensors) found = &lent.view == view ? &lent : found;
  };
  search(inputs_);
  search(outputs_);
  search(other_tensors_);
  if (found == nullptr) Fail("the plug-in passes a tensor that this context did not give it");
  return *found;
}

NodeContext::Lent& NodeContext::StringsOf(const TfminiTensor* view, int64_t index) {
  Lent& lent = LentAs(view);
  const Tensor& tensor = lent.tensor;
  if (tensor.dtype() != DType::kString) Fail("the plug-in uses a tensor of type {} as strings", tensor.dtype());
  CheckedIndex(index, tensor.size(), "string");
  return lent;
}

const char* NodeContext::GetString(const TfminiTensor* tensor, int64_t index, size_t* size) {
  return Lend(StringsOf(tensor, index).tensor.data<std::string>()[index], size);
}

void NodeContext::SetString(const TfminiTensor* output, int64_t index, const char* data, size_t size) {
  Lent& lent = StringsOf(output, index);
  if (!lent.writable) Fail("the plug-in writes a string to a tensor that it did not allocate");
  if (data == nullptr && size != 0) Fail("the plug-in gives NULL for a string of {} bytes", size);
  lent.tensor.data<std::string>()[index] = std::string_view(data, size);
}

const TfminiTensor* NodeContext::Input(int64_t index) {
  if (phase_ != Phase::kShape) RequirePhase(Phase::kCompute, "input");
  Lent& input = inputs_[CheckedIndex(index, inputs_.size(), "input")];
  return input.tensor.has_value() ? &input.view : input.Hold(run_->input(static_cast<int>(index)));
}

void NodeContext::SetOutputShape(int64_t index, int64_t rank, const int64_t* dims) {
  if (phase_ == Phase::kInfer) {
    inferred_shapes_[CheckedIndex(index, outputs_.size(), "output")] = ShapeOf(rank, dims);
    return;
  }
  RequirePhase(Phase::kShape, "set_output_shape");
  output_shapes_[CheckedIndex(index, outputs_.size(), "output")] = CheckedShape(rank, dims);
}

NodeContext::Lent& NodeContext::UnsetOutput(int64_t index, const Shape& shape) {
  Lent& output = outputs_[CheckedIndex(index, outputs_.size(), "output")];
  if (output.tensor.has_value()) Fail("the plug-in's kernel sets output {} twice", index);
  if (const PartialShape& promised = output_shapes_[index]; promised && *promised != shape) {
    Fail("the plug-in's kernel gives output {} shape {}, but its shape function gave {}", index, shape, *promised);
  }
  return output;
}

const TfminiTensor* NodeContext::Output(int64_t index) {
  RequirePhase(Phase::kCompute, "output");
  const Lent& output = outputs_[CheckedIndex(index, outputs_.size(), "output")];
  if (output.tensor.has_value()) return &output.view;
  const PartialShape& shape = output_shapes_[index];
  if (!shape) Fail("no shape function gave output {} a shape, so the plug-in's kernel must allocate it", index);
  return AllocateOutput(index, shape->rank(), shape->begin());
}

const TfminiTensor* NodeContext::AllocateOutput(int64_t index, int64_t rank, const int64_t* dims) {
  RequirePhase(Phase::kCompute, "allocate_output");
  const Shape shape = CheckedShape(rank, dims);
  Lent& output = UnsetOutput(index, shape);
  output.writable = true;
  return output.Hold(run_->Scratch(run_->output_type(static_cast<int>(index)), shape));
}

void NodeContext::ForwardInput(int64_t input, int64_t output, int64_t rank, const int64_t* dims) {
  RequirePhase(Phase::kCompute, "forward_input");
  const Shape shape = CheckedShape(rank, dims);
  Lent& target = UnsetOutput(output, shape);
  const Tensor& source = run_->input(static_cast<int>(CheckedIndex(input, inputs_.size(), "input")));
  const DType wanted = run_->output_type(static_cast<int>(output));
  if (source.dtype() != wanted || source.size() != shape.num_elements()) {
    Fail("output {} must be {} {}, but the plug-in's kernel forwards input {}, which is {} {}", output, wanted, shape,
         input, source.dtype(), source.shape());
  }
  Tensor view = ViewOf(source, shape);
  target.Hold(run_->stream() != nullptr ? OnDevice(std::move(view), *run_->stream()) : std::move(view));
}

void* NodeContext::Scratch(size_t bytes) {
  RequirePhase(Phase::kCompute, "scratch");
  const auto count = static_cast<int64_t>(std::clamp<size_t>(bytes, 1, INT64_MAX));
  return scratch_.emplace_back(run_->Scratch(DType::kUInt8, {count})).raw_data();
}

void* NodeContext::StreamHandle() {
  RequirePhase(Phase::kCompute, "stream");
  return run_->stream() != nullptr ? run_->stream()->handle() : nullptr;
}

void NodeContext::RunInParallel(int64_t count, double cost, void (*body)(int64_t, int64_t, void*), void* data) {
  RequirePhase(Phase::kCompute, "parallel_for");
  if (body == nullptr) Fail("the plug-in calls parallel_for without a body");
  const ScopedNoStop whole;  // The plug-in goes on to use what its loop wrote.
  if (count > 0) ParallelFor(count, cost >= 0 ? cost : 0, [&](int64_t begin, int64_t end) { body(begin, end, data); });
}

void NodeContext::Warn(const char* message) {
  RequirePhase(Phase::kCompute, "warn");
  run_->state().Warn(fmt::format("node '{}': {}", name_, message != nullptr ? message : ""));
}

}  // namespace tfmini
