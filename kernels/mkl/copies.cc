// Concat and slice. Activations are never in a blocked layout, so a slice is a strided view at any offset, and needs
// none of the sub-memory descriptors that oneDNN refuses when an offset splits a channel block.
#include "kernels/mkl/cuts.h"
#include "kernels/mkl/register.h"
#include "kernels/mkl/shaped_kernel.h"
#include "registry/ops/array_spec.h"
#include "registry/ops/ids.h"

namespace tfmini {
namespace mkl {
namespace {

constexpr int64_t kFewestElements = 4096;
constexpr int64_t kShortestRun = 8;
constexpr int64_t kLineFloats = 16;
constexpr double kCyclesPerElement = 0.5;
constexpr int kMostConcatInputs = 64;
constexpr char kTooSmall[] = "the copy is too small to pay for the call";

// A copy is so quick that building primitives for ever new shapes would take most of the time.
class CopyKernel : public ShapedKernel<> {
 protected:
  const char* DeclineAtOnce(const KernelContext& context) override {
    int64_t elements = 0;
    for (int i = 0; i < context.num_inputs(); ++i) elements += context.input(i).size();
    if (elements < kFewestElements) return kTooSmall;
    if (elements > kMostElements) return "the inputs are too large";
    return builds() > kMostSetups ? "the shapes keep changing" : nullptr;
  }
};

class Concat : public CopyKernel {
 public:
  void Run(KernelContext& context) override {
    Tensor& output = context.Allocate(0, setup().output);
    for (Primitive& piece : setup().pieces) {
      size_t argument = 0;
      piece.Bind(argument++, output.raw_data());
      for (int i = 0; i + 1 < context.num_inputs(); ++i) {
        if (context.input(i).size() != 0) piece.Bind(argument++, context.input(i).raw_data());
      }
    }
    Primitive::Run(setup().pieces, context.arena());
  }

 private:
  // Any rank comes down to joining the rows of matrices. Empty parts are left out.
  void Build(const KernelContext& context, Setup& setup) override {
    const int count = context.num_inputs() - 1;
    const auto shape_of = [&context](int i) -> const Shape& { return context.input(i).shape(); };
    const ConcatSpec spec = ResolveConcat(count, shape_of, context.input(count));
    setup.output = spec.shape;
    const int64_t rows = DimProduct(spec.shape, 0, spec.axis);
    const int64_t columns = spec.shape.num_elements() / rows;
    if (rows == 1 || columns < kShortestRun * count) {
      setup.declined = rows == 1 ? "the parts lie end to end, so plain copies are quicker" : "the parts are too narrow";
      return;
    }
    const auto fills_lines = [rows](const KernelContext::Input& part) {
      return part.tensor->size() / rows % kLineFloats == 0;
    };
    if (std::ranges::all_of(context.inputs().first(count), fills_lines)) {
      setup.declined = "the parts are whole cache lines wide, so plain copies are quicker";
      return;
    }
    for (const Box& box : CutIntoBoxes({rows}, kCyclesPerElement * rows * columns)) {
      const Layout whole = RowMajor({box.size[0], columns});
      std::vector<Layout> parts;
      std::vector<Primitive::Argument> arguments = {{DNNL_ARG_DST, whole, box.begin[0] * columns}};
      for (int i = 0; i < count; ++i) {
        const int64_t width = context.input(i).size() / rows;
        if (width == 0) continue;
        const int role = DNNL_ARG_MULTIPLE_SRC + static_cast<int>(parts.size());
        arguments.push_back({role, parts.emplace_back(RowMajor({box.size[0], width})), box.begin[0] * width});
      }
#if DNNL_VERSION_MAJOR >= 3
      setup.pieces.emplace_back(dnnl::concat::primitive_desc(Engine(), whole, 1, parts, Attributes()), arguments);
#else
      setup.pieces.emplace_back(dnnl::concat::primitive_desc(whole, 1, parts, Engine(), Attributes()), arguments);
#endif
    }
  }
};

Prepared MakeConcat(const NodeView& node) {
  if (std::ssize(node.input_types) > kMostConcatInputs) return Decline("there are too many parts");
  return std::make_unique<Concat>();
}

class Slice : public CopyKernel {
 public:
  explicit Slice(const NodeView& node) {
    if (node.op == op::kStridedSlice) masks_.emplace(node.attrs);
  }

  void Run(KernelContext& context) override {
    Tensor& output = context.Allocate(0, setup().output);
    for (Primitive& piece : setup().pieces) piece.Bind({context.input(0).raw_data(), output.raw_data()});
    Primitive::Run(setup().pieces, context.arena());
  }

 private:
  void Build(const KernelContext& context, Setup& setup) override {
    const Shape& input = context.input(0).shape();
    const SliceSpec spec =
        masks_ ? ResolveStridedSlice(input, context.input(1), context.input(2), context.input(3), *masks_)
               : ResolveSlice(input, context.input(1), context.input(2));
    setup.output = spec.shape;
    if (spec.shape.num_elements() < kFewestElements) {
      setup.declined = kTooSmall;
      return;
    }
    const Shape input_strides = RowMajorStrides(input);
    int64_t offset = 0;
    Dims dims;
    Dims strides;
    for (int axis = 0; axis < input.rank(); ++axis) {
      offset += spec.begin[axis] * input_strides[axis];
      if (spec.extent[axis] == 1) continue;
      const int64_t stride = spec.step[axis] * input_strides[axis];
      if (!dims.empty() && strides.back() == stride * spec.extent[axis]) {
        dims.back() *= spec.extent[axis];
        strides.back() = stride;
      } else {
        dims.push_back(spec.extent[axis]);
        strides.push_back(stride);
      }
    }
    if (spec.IsContiguous(input)) {
      setup.declined = "the slice is contiguous, so nothing needs copying";
    } else if (*std::ranges::min_element(strides) < 0) {
      setup.declined = "oneDNN has no negative strides";
    } else if (strides.back() != 1 || dims.back() < kShortestRun) {
      setup.declined = "the slice is too narrow";
    } else {
      const int64_t elements = spec.shape.num_elements();
      const int64_t row = elements / dims[0];
      for (const Box& box : CutIntoBoxes({dims[0]}, kCyclesPerElement * elements)) {
        dims[0] = box.size[0];
        setup.pieces.push_back(Primitive::Reorder(Strided(dims, strides), RowMajor(dims),
                                                  offset + box.begin[0] * strides[0], box.begin[0] * row));
      }
    }
  }

  std::optional<SliceMasks> masks_;
};

}  // namespace
}  // namespace mkl

void RegisterMklCopies(KernelTable& kernels) {
  kernels.Add("ConcatV2", mkl::MakeConcat, mkl::Traits("concat"));
  kernels.Add<mkl::Slice>("Slice", mkl::Traits("reorder"));
  kernels.Add<mkl::Slice>("StridedSlice", mkl::Traits("reorder"));
}

}  // namespace tfmini
