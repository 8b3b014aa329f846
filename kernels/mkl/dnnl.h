// One thin layer over oneDNN 2.6 and 3.x.
#pragma once

#include <initializer_list>
#include <oneapi/dnnl/dnnl.hpp>
#include <span>
#include <string>
#include <vector>

#include "registry/dispatch/kernel_table.h"

#if DNNL_CPU_RUNTIME != DNNL_RUNTIME_OMP && DNNL_CPU_RUNTIME != DNNL_RUNTIME_SEQ
#warning "This oneDNN does not use OpenMP, so it cannot be kept to one thread, and brings a second pool."
#endif

namespace tfmini::mkl {

using Dims = dnnl::memory::dims;
using Layout = dnnl::memory::desc;

// oneDNN is called only inside one of these. It keeps the library from making a team of OpenMP threads, and restores
// the host's setting.
class ScopedSerial {
 public:
  ScopedSerial();
  ScopedSerial(const ScopedSerial&) = delete;
  ScopedSerial& operator=(const ScopedSerial&) = delete;
  ~ScopedSerial();

 private:
  int hosts_;
};

const dnnl::engine& Engine();

// Layouts of float32 elements. oneDNN names dimensions channels-first, whatever their order in memory.
Layout Strided(const Dims& dims, const Dims& strides);
Layout RowMajor(const Dims& dims);
Layout AnyLayout(const Dims& dims);
Layout ChannelsLast(const Shape& shape);
Dims DimsOf(const Layout& layout);

// Primitives take their working memory from the arena.
dnnl::primitive_attr Attributes();

// A primitive's descriptor from the arguments that oneDNN 2 gives to the op's own descriptor. Throws dnnl::error.
template <class Op, class... Args>
typename Op::primitive_desc Describe(const Args&... args) {
#if DNNL_VERSION_MAJOR >= 3
  return {Engine(), args..., Attributes()};
#else
  return {typename Op::desc(args...), Attributes(), Engine()};
#endif
}

// A primitive with its memory objects, so that a run only sets pointers.
class Primitive {
 public:
  struct Argument {
    int role;  // Such as DNNL_ARG_SRC.
    Layout layout;
    int64_t offset = 0;  // In floats, from what is bound.
  };

  Primitive() = default;
  Primitive(const dnnl::primitive_desc_base& descriptor, const std::vector<Argument>& arguments);
  static Primitive Reorder(const Layout& from, const Layout& to, int64_t from_offset = 0, int64_t to_offset = 0);

  void Bind(size_t argument, const void* data);
  // Binds the first arguments, in order.
  void Bind(std::initializer_list<const void*> data);
  // Shares the primitives out among the threads.
  static void Run(std::span<Primitive> primitives, Arena* arena);
  void Run(Arena* arena, std::initializer_list<const void*> data);

  // oneDNN's name for the implementation, such as "jit:avx2".
  const std::string& name() const { return name_; }
  bool is_reference() const { return name_.starts_with("ref"); }

 private:
  void Execute(void* scratch);

  dnnl::primitive primitive_;
  dnnl::stream stream_;
  std::vector<dnnl::memory> memories_;
  std::vector<int64_t> offsets_;
  std::vector<dnnl_exec_arg_t> arguments_;
  int64_t scratch_bytes_ = 0;
  std::string name_;
};

// Weights in the layout that a primitive wants. Constant ones are packed once for the whole model.
class Weights {
 public:
  Weights() = default;
  // `constant` is null for weights that may change.
  Weights(const Layout& plain, const Layout& wanted, const Tensor* constant, WeightStore& store);

  const Layout& layout() const { return layout_; }
  // `scratch` holds them if they had to be packed for this run.
  const void* Get(const Tensor& plain, Arena* arena, Tensor& scratch);

 private:
  Layout layout_;
  std::shared_ptr<const Tensor> packed_;
  Primitive reorder_;
  int64_t reordered_bytes_ = 0;
};

inline KernelTraits Traits(std::string_view name) {
  return {.types = {DType::kFloat32}, .backend = Backend::kMkl, .name = name, .takes_epilogue = true};
}

}  // namespace tfmini::mkl
