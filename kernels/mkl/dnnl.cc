#include "kernels/mkl/dnnl.h"

#include <omp.h>

#include "core/threads.h"
#include "core/weight_store.h"
#include "core/work.h"

namespace tfmini::mkl {
namespace {

constexpr auto kFloat = dnnl::memory::data_type::f32;

// Equal for two layouts exactly when they place the same elements alike.
std::string LayoutKey(const Layout& layout) {
#if DNNL_VERSION_MAJOR >= 3
  std::string key = fmt::format("{} {}", static_cast<int>(layout.get_format_kind()), layout.get_size());
  for (const Dims& dims : {layout.get_dims(), layout.get_strides(), layout.get_inner_blks(), layout.get_inner_idxs()}) {
    key += Shape(dims).ToString();
  }
  return key;
#else
  return {reinterpret_cast<const char*>(&layout.data), sizeof layout.data};
#endif
}

bool IsBlocked(const Layout& layout) {
#if DNNL_VERSION_MAJOR >= 3
  return layout.get_format_kind() == dnnl::memory::format_kind::blocked;
#else
  return layout.data.format_kind == dnnl_blocked;
#endif
}

}  // namespace

ScopedSerial::ScopedSerial() : hosts_(omp_get_max_threads()) { omp_set_num_threads(1); }

ScopedSerial::~ScopedSerial() { omp_set_num_threads(hosts_); }

const dnnl::engine& Engine() {
  static const dnnl::engine engine(dnnl::engine::kind::cpu, 0);
  return engine;
}

Layout Strided(const Dims& dims, const Dims& strides) { return {dims, kFloat, strides}; }

Layout RowMajor(const Dims& dims) {
  const Shape strides = RowMajorStrides(dims);
  return Strided(dims, {strides.begin(), strides.end()});
}

Layout AnyLayout(const Dims& dims) { return {dims, kFloat, dnnl::memory::format_tag::any}; }

Layout ChannelsLast(const Shape& shape) {
  Dims dims = {shape[0], shape[shape.rank() - 1]};
  dims.insert(dims.end(), shape.begin() + 1, shape.end() - 1);
  return {dims, kFloat, shape.rank() == 5 ? dnnl::memory::format_tag::ndhwc : dnnl::memory::format_tag::nhwc};
}

Dims DimsOf(const Layout& layout) {
#if DNNL_VERSION_MAJOR >= 3
  return layout.get_dims();
#else
  return layout.dims();
#endif
}

dnnl::primitive_attr Attributes() {
  dnnl::primitive_attr attributes;
  attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
  attributes.set_fpmath_mode(dnnl::fpmath_mode::strict);  // Whatever default the host has chosen.
  return attributes;
}

Primitive::Primitive(const dnnl::primitive_desc_base& descriptor, const std::vector<Argument>& arguments)
    : primitive_(descriptor.get()), stream_(Engine()), name_(descriptor.impl_info_str()) {
  const auto add = [this](const Argument& argument) {
    arguments_.push_back({argument.role, memories_.emplace_back(argument.layout, Engine(), nullptr).get()});
    offsets_.push_back(argument.offset);
  };
  for (const Argument& argument : arguments) add(argument);
  scratch_bytes_ = static_cast<int64_t>(descriptor.scratchpad_desc().get_size());
  if (scratch_bytes_ != 0) add({DNNL_ARG_SCRATCHPAD, descriptor.scratchpad_desc()});
}

Primitive Primitive::Reorder(const Layout& from, const Layout& to, int64_t from_offset, int64_t to_offset) {
  return {dnnl::reorder::primitive_desc(Engine(), from, Engine(), to, Attributes()),
          {{DNNL_ARG_FROM, from, from_offset}, {DNNL_ARG_TO, to, to_offset}}};
}

void Primitive::Bind(size_t argument, const void* data) {
  float* start = static_cast<float*>(const_cast<void*>(data)) + offsets_[argument];
  if (memories_[argument].get_data_handle() != start) memories_[argument].set_data_handle(start);
}

void Primitive::Bind(std::initializer_list<const void*> data) {
  size_t argument = 0;
  for (const void* pointer : data) Bind(argument++, pointer);
}

void Primitive::Run(std::span<Primitive> primitives, Arena* arena) {
  int64_t bytes = 0;
  for (const Primitive& primitive : primitives) bytes = std::max(bytes, RoundUp(primitive.scratch_bytes_, 64));
  const int64_t count = std::ssize(primitives);
  Tensor scratch = AllocateTensor(DType::kUInt8, {std::min<int64_t>(count, MaxThreads()), bytes}, arena);
  ParallelFor(count, 2 * kMinCyclesPerThread, [&](int64_t begin, int64_t end) {
    const ScopedSerial serial;
    for (int64_t i = begin; i < end; ++i) primitives[i].Execute(scratch.data<uint8_t>() + ThreadIndex() * bytes);
  });
}

void Primitive::Run(Arena* arena, std::initializer_list<const void*> data) {
  Bind(data);
  Run({this, 1}, arena);
}

void Primitive::Execute(void* scratch) {
  if (scratch_bytes_ != 0) Bind(memories_.size() - 1, scratch);
  CheckStop();
  const dnnl_status_t status =
      dnnl_primitive_execute(primitive_.get(), stream_.get(), static_cast<int>(arguments_.size()), arguments_.data());
  if (status != dnnl_success) {
    Fail(ErrorCode::kInternal, "oneDNN's {} failed with status {}", name_, static_cast<int>(status));
  }
}

Weights::Weights(const Layout& plain, const Layout& wanted, const Tensor* constant, WeightStore& store)
    : layout_(wanted) {
  if (plain == wanted) return;
  const auto bytes = static_cast<int64_t>(wanted.get_size());
  if (constant == nullptr) {
    reorder_ = Primitive::Reorder(plain, wanted);
    reordered_bytes_ = bytes;
    return;
  }
  const auto pack = [&] {
    Tensor packed = AllocateTensor(DType::kUInt8, {bytes});
    Primitive::Reorder(plain, wanted).Run(nullptr, {constant->raw_data(), packed.raw_data()});
    return packed;
  };
  // An opaque layout cannot be told from another, so it is not shared.
  packed_ = IsBlocked(wanted) ? store.Get<Tensor>(*constant, LayoutKey(plain) + LayoutKey(wanted), pack)
                              : std::make_shared<const Tensor>(pack());
}

const void* Weights::Get(const Tensor& plain, Arena* arena, Tensor& scratch) {
  if (packed_) return packed_->raw_data();
  if (reordered_bytes_ == 0) return plain.raw_data();
  scratch = AllocateTensor(DType::kUInt8, {reordered_bytes_}, arena);
  reorder_.Run(arena, {plain.raw_data(), scratch.raw_data()});
  return scratch.raw_data();
}

}  // namespace tfmini::mkl
