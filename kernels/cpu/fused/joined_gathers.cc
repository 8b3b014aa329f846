#include "registry/ops/joined_gathers.h"

#include <algorithm>
#include <cstring>

#include "core/shapes.h"
#include "core/threads.h"
#include "core/types.h"
#include "kernels/cpu/fused/register.h"

namespace tfmini {
namespace {

class GathersKernel : public Kernel {
 public:
  explicit GathersKernel(const NodeView& node) : spec_(*node.As<JoinedGathers>()) {}

  const char* Prepare(const KernelContext& context) override {
    items_ = context.input(spec_.parts[0].is_gathered ? 1 : 0).dim(0);
    int input = 0;
    for (const JoinedGathers::Part& part : spec_.parts) {
      const Tensor& values = context.input(input++);
      const Tensor& items = part.is_gathered ? context.input(input++) : values;
      if (items.dim(0) != items_) return "the parts differ in length";
      if (part.is_gathered && !AreRows(items, values.dim(0))) return "an index is out of range";
    }
    return nullptr;
  }

  void Run(KernelContext& context) override {
    constexpr int64_t kBlock = 16;  // The parts take turns at so many items, while those are in the cache.
    auto* const output = context.Allocate(0, Concatenated({items_}, spec_.item)).data<float>();
    const int64_t stride = spec_.item.num_elements();
    ParallelFor(items_, static_cast<double>(stride) / 2, [&](int64_t begin, int64_t end) {
      for (; begin < end; begin += kBlock) {
        float* to = output + begin * stride;
        int input = 0;
        for (const JoinedGathers::Part& part : spec_.parts) {
          const Tensor& values = context.input(input++);
          Copy(values, part.is_gathered ? &context.input(input++) : nullptr, part.floats, begin,
               std::min(begin + kBlock, end), to, stride);
          to += part.floats;
        }
      }
    });
  }

 private:
  static bool AreRows(const Tensor& indices, int64_t rows) {
    bool holds = false;
    if (indices.dtype() != DType::kInt32 && indices.dtype() != DType::kInt64) return holds;
    Dispatch(kIndexTypes, indices.dtype(), [&]<class T>() {
      holds = std::all_of(indices.data<T>(), indices.data<T>() + indices.size(),
                          [rows](T index) { return index >= 0 && index < rows; });
    });
    return holds;
  }

  // A table may lie in the mapped file, at any byte.
  static void Copy(const Tensor& values, const Tensor* indices, int64_t floats, int64_t begin, int64_t end, float* to,
                   int64_t stride) {
    const int64_t width = indices != nullptr ? values.dim(1) : floats;
    const int64_t rows = floats / width;
    const auto* const table = static_cast<const char*>(values.raw_data());
    const void* const list = indices != nullptr ? indices->raw_data() : nullptr;
    const bool is_long = indices != nullptr && indices->dtype() == DType::kInt64;
    for (int64_t at = begin * rows; at < end * rows; to += stride) {
      for (int64_t j = 0; j < floats; j += width, ++at) {
        const int64_t row = list == nullptr ? at
                            : is_long       ? static_cast<const int64_t*>(list)[at]
                                            : static_cast<const int32_t*>(list)[at];
        std::memcpy(to + j, table + row * width * sizeof(float), width * sizeof(float));
      }
    }
  }

  JoinedGathers spec_;
  int64_t items_ = 0;  // Of the last inputs.
};

}  // namespace

void RegisterJoinedGatherKernels(KernelTable& kernels) {
  kernels.Add<GathersKernel>("_JoinedGathers", {.name = "gathers"});
}

}  // namespace tfmini
