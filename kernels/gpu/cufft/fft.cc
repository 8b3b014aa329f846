// Fourier transforms, as complex ones of a batch of rows for each axis.
#include <cufft.h>

#include "core/lru_cache.h"
#include "kernels/gpu/cuda/planned_kernel.h"
#include "kernels/gpu/cufft/lines.h"
#include "kernels/gpu/device/stream.h"
#include "kernels/gpu/operands.h"
#include "registry/ops/fft_spec.h"

namespace tfmini::gpu {
namespace {

constexpr size_t kMostPlans = 16;

void CheckCufft(cufftResult status, std::string_view call) {
  if (status == CUFFT_SUCCESS) return;
  const std::string message = fmt::format("cuFFT failed in {} with status {}", call, static_cast<int>(status));
  if (status == CUFFT_ALLOC_FAILED) FailForMemory(message);
  FailInLibrary(message);
}

class RowsPlan {
 public:
  RowsPlan(int ordinal, bool is_double, int length, int rows) : ordinal_(ordinal), is_double_(is_double) {
    CheckCufft(cufftCreate(&handle_), "cufftCreate");
    cufftResult status = cufftSetAutoAllocation(handle_, 0);
    if (status == CUFFT_SUCCESS)
      status = cufftMakePlan1d(handle_, length, is_double ? CUFFT_Z2Z : CUFFT_C2C, rows, &workspace_bytes_);
    if (status != CUFFT_SUCCESS) cufftDestroy(handle_);
    CheckCufft(status, "cufftMakePlan1d");
  }
  RowsPlan(const RowsPlan&) = delete;
  RowsPlan& operator=(const RowsPlan&) = delete;
  ~RowsPlan() {
    const CurrentDevice current(ordinal_);
    if (!IsForkedChild()) cufftDestroy(handle_);
  }

  void Run(const KernelContext& context, bool is_inverse, void* rows) const {
    Tensor workspace = Workspace(context, workspace_bytes_);
    if (workspace.has_value()) CheckCufft(cufftSetWorkArea(handle_, workspace.raw_data()), "cufftSetWorkArea");
    CheckCufft(cufftSetStream(handle_, StreamOf(context)), "cufftSetStream");
    const int direction = is_inverse ? CUFFT_INVERSE : CUFFT_FORWARD;
    auto* const doubles = static_cast<cufftDoubleComplex*>(rows);
    auto* const floats = static_cast<cufftComplex*>(rows);
    CheckCufft(is_double_ ? cufftExecZ2Z(handle_, doubles, doubles, direction)
                          : cufftExecC2C(handle_, floats, floats, direction),
               "a transform");
  }

 private:
  int ordinal_;
  bool is_double_;
  cufftHandle handle_ = 0;
  size_t workspace_bytes_ = 0;
};

class Fft : public PlannedKernel {
 public:
  explicit Fft(const NodeView& node) : spec_(node), complex_type_(node.attrs.Type("Tcomplex")) {}

 private:
  bool Plan(const KernelContext& context) override {
    passes_ = spec_.Resolve(context);
    shape_ = passes_.result;
    // No pass has more elements than this.
    Shape largest = context.input(0).shape();
    for (int i = 0; i < passes_.size(); ++i) {
      int64_t& size = largest[static_cast<int>(passes_.axes[i])];
      size = std::max(size, passes_.lengths[i]);
    }
    return context.input(0).size() > 0 && largest.num_elements() <= kMostElements;
  }

  void Launch(KernelContext& context) override {
    Tensor x = context.TakeInput(0);
    for (int i = 0; i < passes_.size(); ++i) x = TransformAxis(context, x, spec_.PassAt(passes_, i));
    context.SetOutput(0, std::move(x));
  }

  Tensor TransformAxis(const KernelContext& context, const Tensor& x, const FftSpec::Pass& pass) {
    const auto length = static_cast<int>(pass.length);
    const auto count = static_cast<int>(x.size() / x.dim(pass.axis));
    const bool is_mirrored = pass.transform == Transform::kInverseReal;
    const bool is_inverse = is_mirrored || pass.transform == Transform::kInverse;
    Tensor memory = context.Scratch(complex_type_, {count, length});
    const FourierRows rows = {complex_type_ == DType::kComplex128, static_cast<uint32_t>(length), memory.raw_data()};
    Launched(LaunchRowsFromLines(StreamOf(context), ViewAround(x.shape(), pass.axis), !IsComplex(x.dtype()),
                                 is_mirrored, x.raw_data(), rows));
    if (length > 1) {
      const auto make = [&] {
        return std::make_unique<RowsPlan>(context.stream()->device().ordinal(), rows.is_double, length, count);
      };
      plans_.Get({length, count}, make, [&] { CudaStream::Of(context).OutdateRecordings(); })
          ->Run(context, is_inverse, rows.data);
    }
    Shape shape = x.shape();
    shape[pass.axis] = pass.size;
    Tensor y = context.Scratch(pass.type, shape);
    Launched(LaunchLinesFromRows(StreamOf(context), rows, is_inverse ? 1.0 / length : 1, ViewAround(shape, pass.axis),
                                 is_mirrored, y.raw_data()));
    return y;
  }

  FftSpec spec_;
  DType complex_type_;
  FftSpec::Passes passes_;  // For the last inputs.
  LruCache<std::pair<int, int>, std::unique_ptr<RowsPlan>> plans_{kMostPlans};
};

}  // namespace

void RegisterFftKernels(KernelTable& kernels) {
  KernelTraits traits = Traits("cufft", kComplexTypes, 0b110);
  traits.type_attr = "Tcomplex";
  for (const std::string stem : {"FFT", "IFFT", "RFFT", "IRFFT"}) {
    for (const char* suffix : {"", "2D", "3D", "ND"}) kernels.Add<Fft>(stem + suffix, traits);
  }
}

}  // namespace tfmini::gpu
