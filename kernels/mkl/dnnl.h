// One thin layer over oneDNN 2.6 and 3.x.
#pragma once

#include <initializer_list>
#include <oneapi/dnnl/dnnl.hpp>
#include <string>
#include <vector>

#include "registry/kernel_table.h"

#if DNNL_CPU_RUNTIME != DNNL_RUNTIME_OMP && DNNL_CPU_RUNTIME != DNNL_RUNTIME_SEQ
#warning "This oneDNN does not use OpenMP, so it brings a second pool of threads and ignores the thread count."
#endif

namespace tfmini::mkl {

using Dims = dnnl::memory::dims;
using Layout = dnnl::memory::desc;

const dnnl::engine& Engine();

// Layouts of float32 elements. oneDNN names dimensions channels-first, whatever their order in memory.
Layout Strided(const Dims& dims, const Dims& strides);
Layout RowMajor(const Dims& dims);
Layout AnyLayout(const Dims& dims);
Layout ChannelsLast(const Shape& shape);
Dims DimsOf(const Layout& layout);

// Primitives take their working memory from the arena.
dnnl::primitive_attr Attributes(const dnnl::post_ops& post_ops = {});
void AppendEltwise(dnnl::post_ops& post_ops, dnnl::algorithm algorithm, float alpha, float beta);

// A primitive's descriptor from the arguments that oneDNN 2 gives to the op's own descriptor. Throws dnnl::error.
template <class Op, class... Args>
typename Op::primitive_desc Describe(const dnnl::primitive_attr& attributes, const Args&... args) {
#if DNNL_VERSION_MAJOR >= 3
  return {Engine(), args..., attributes};
#else
  return {typename Op::desc(args...), attributes, Engine()};
#endif
}

// A primitive with its memory objects, so that a run only sets pointers.
class Primitive {
 public:
  struct Argument {
    int role;  // Such as DNNL_ARG_SRC.
    Layout layout;
  };

  Primitive() = default;
  Primitive(const dnnl::primitive_desc_base& descriptor, const std::vector<Argument>& arguments);
  static Primitive Reorder(const Layout& from, const Layout& to);

  void Bind(size_t argument, const void* data);
  // Binds the first arguments, in order, and runs.
  void Run(Arena* arena, std::initializer_list<const void*> data = {});

  // oneDNN's name for the implementation, such as "jit:avx2".
  const std::string& name() const { return name_; }
  bool is_reference() const { return name_.starts_with("ref"); }

 private:
  dnnl::primitive primitive_;
  dnnl::stream stream_;
  std::vector<dnnl::memory> memories_;
  std::vector<dnnl_exec_arg_t> arguments_;
  int64_t scratch_bytes_ = 0;
  std::string name_;
};

// Weights in the layout that a primitive wants. Constant ones are packed once for the whole model.
class Weights {
 public:
  Weights() = default;
  // `constant` is null for weights that may change.
  Weights(const Layout& plain, const Layout& wanted, const Tensor* constant, SharedCache& cache);

  // `scratch` holds them if they had to be packed for this run.
  const void* Get(const Tensor& plain, Arena* arena, Tensor& scratch);

 private:
  std::shared_ptr<const Tensor> packed_;
  Primitive reorder_;
  int64_t reordered_bytes_ = 0;
};

inline KernelTraits Traits(std::string_view name) {
  return {.types = {DType::kFloat32}, .backend = Backend::kMkl, .name = name};
}

}  // namespace tfmini::mkl
