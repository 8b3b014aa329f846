#include "kernels/cpu/audio/fourier.h"

#include <algorithm>
#include <bit>
#include <numbers>
#include <unsupported/Eigen/FFT>

#include "core/threads.h"

namespace tfmini {
namespace {

// Eigen counts in int, and multiplies the length by 4.
constexpr int64_t kLongest = int64_t{1} << 28;

// Eigen takes time proportional to n * p for a prime factor p. Beyond this, a convolution is faster.
constexpr int64_t kLargestDirectFactor = 31;

bool HasOnlySmallFactors(int64_t length) {
  for (int64_t factor = 2; factor <= kLargestDirectFactor; ++factor) {
    while (length % factor == 0) length /= factor;
  }
  return length == 1;
}

}  // namespace

// Bluestein's algorithm turns an awkward length into a circular convolution with a chirp, at a power of two.
struct FourierPlan::Engine {
  explicit Engine(int64_t length) : direct(HasOnlySmallFactors(length)) {
    fft.SetFlag(Eigen::FFT<double>::Unscaled);
    fft.SetFlag(Eigen::FFT<double>::HalfSpectrum);
    const auto size = direct ? length : static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(2 * length - 1)));
    if (size > kLongest) Fail(ErrorCode::kResourceExhausted, "an FFT of length {} is too long", length);
    work = AllocateTensor(DType::kComplex128, {direct ? 1 : 2, size});
    if (direct) return;
    chirp.resize(length);
    chirp_spectrum.resize(size);
    Complex128* filter = work.data<Complex128>();
    std::fill_n(filter, size, 0);
    for (int64_t k = 0; k < length; ++k) {
      chirp[k] = std::polar(1.0, -std::numbers::pi * static_cast<double>(k * k % (2 * length)) / length);
      filter[k] = filter[(size - k) % size] = std::conj(chirp[k]) / static_cast<double>(size);
    }
    fft.fwd(chirp_spectrum.data(), filter, size);
  }

  void Forward(Complex128* values, int64_t length) {
    const int64_t size = work.dim(1);
    Complex128* signal = work.data<Complex128>();
    if (direct) {
      std::copy_n(values, length, signal);
      return fft.fwd(values, signal, length);
    }
    Complex128* spectrum = signal + size;
    for (int64_t k = 0; k < size; ++k) signal[k] = k < length ? values[k] * chirp[k] : 0;
    fft.fwd(spectrum, signal, size);
    for (int64_t k = 0; k < size; ++k) spectrum[k] *= chirp_spectrum[k];
    fft.inv(signal, spectrum, size);
    for (int64_t k = 0; k < length; ++k) values[k] = signal[k] * chirp[k];
  }

  bool direct;
  Eigen::FFT<double> fft;
  Tensor work;
  std::vector<Complex128> chirp;
  std::vector<Complex128> chirp_spectrum;
};

FourierPlan::FourierPlan(int64_t length) : length_(length) {
  if (length < 1 || length > kLongest) Fail("the length of an FFT must lie in [1, {}], but is {}", kLongest, length);
  reals_ = AllocateTensor(DType::kFloat64, {length});
  values_ = AllocateTensor(DType::kComplex128, {length});
  engine_ = std::make_unique<Engine>(length);
}

FourierPlan::~FourierPlan() = default;

void FourierPlan::Transform(bool inverse) {
  if (length_ == 1) return;  // Eigen cannot do this one.
  Complex128* data = values();
  engine_->Forward(data, length_);
  if (!inverse) return;
  std::reverse(data + 1, data + length_);
  const double scale = 1.0 / length_;
  for (int64_t k = 0; k < length_; ++k) data[k] *= scale;
}

void FourierPlan::ForwardReal() {
  if (engine_->direct && length_ > 1) return engine_->fft.fwd(values(), reals(), length_);
  std::copy_n(reals(), length_, values());
  Transform(false);
}

void FourierPlan::InverseReal() {
  Complex128* data = values();
  double* result = reals();
  if (engine_->direct && length_ % 4 == 0) {
    engine_->fft.inv(result, data, length_);
    const double scale = 1.0 / length_;
    for (int64_t k = 0; k < length_; ++k) result[k] *= scale;
    return;
  }
  for (int64_t k = length_ / 2 + 1; k < length_; ++k) data[k] = std::conj(data[length_ - k]);
  Transform(true);
  for (int64_t k = 0; k < length_; ++k) result[k] = data[k].real();
}

void FourierPlans::ForEach(int64_t length, int64_t count, FunctionRef<void(FourierPlan&, int64_t)> body) {
  plans_.resize(std::max<size_t>(plans_.size(), MaxThreads()));
  const double cost = 4.0 * length * std::bit_width(static_cast<uint64_t>(length));
  ParallelFor(count, cost, [&](int64_t begin, int64_t end) {
    std::unique_ptr<FourierPlan>& plan = plans_[ThreadIndex() % plans_.size()];
    if (!plan || plan->length() != length) plan = std::make_unique<FourierPlan>(length);
    for (int64_t line = begin; line < end; ++line) body(*plan, line);
  });
}

}  // namespace tfmini
