#include "kernels/gpu/weights.h"

#include "core/weight_store.h"

namespace tfmini::gpu {

const Tensor& Weights::OnCard(const KernelContext& context) {
  if (!is_constant()) return context.input(kInput);
  const auto upload = [&](const Tensor& constant) { return CopyToDevice(constant, context.stream()->device()); };
  const auto name = [] { return std::string("weights"); };
  return Packed(context, name, upload);
}

const Tensor& Weights::Packed(const KernelContext& context, FunctionRef<std::string()> name,
                              FunctionRef<Tensor(const Tensor&)> pack) {
  if (form_) return *form_;
  form_ =
      store_->Get<Tensor>(constant_, fmt::format("{} on gpu:{}", name(), context.stream()->device().ordinal()), [&] {
        Tensor packed = pack(constant_);
        // Other sessions' streams do not wait for this one.
        Check(cudaStreamSynchronize(StreamOf(context)), "packing weights");
        return packed;
      });
  return *form_;
}

}  // namespace tfmini::gpu
