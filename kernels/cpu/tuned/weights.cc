#include "kernels/cpu/tuned/weights.h"

#include <sys/mman.h>

#include "core/arena.h"
#include "core/mapped.h"
#include "core/threads.h"
#include "registry/ops/epilogue.h"

namespace tfmini::tuned {
namespace {

// Takes the pages ahead of the packing, whose threads would fault on each small one, and both clear the same huge one.
void Populate([[maybe_unused]] char* memory, [[maybe_unused]] size_t bytes) {
#ifdef MADV_POPULATE_WRITE
  constexpr size_t kPage = 4096;
  const size_t skipped = -reinterpret_cast<uintptr_t>(memory) % kPage;
  if (bytes < skipped + 4 * kPage) return;
  const size_t size = bytes - skipped;
  const size_t unit = size >= 2 * kHugePage ? kHugePage : kPage;
  ParallelFor(
      static_cast<int64_t>((size + unit - 1) / unit), static_cast<double>(unit) / 4, [&](int64_t begin, int64_t end) {
        madvise(memory + skipped + begin * unit, std::min(end * unit, size) - begin * unit, MADV_POPULATE_WRITE);
      });
#endif
}

}  // namespace

PackedFloats::PackedFloats(int64_t count, Pages pages) {
  const size_t bytes = CheckedByteSize(DType::kFloat32, {count});
  charge_.Resize(bytes);
  char* memory = TryAlignedMemory(bytes);
  if (memory == nullptr) {
    Fail(ErrorCode::kResourceExhausted, "out of memory: the system refused {} MiB for packed weights", bytes >> 20);
  }
  floats_.reset(reinterpret_cast<float*>(memory));
  // A part of a huge page would be wasted.
  if (pages == Pages::kHuge && bytes >= kHugePage) madvise(memory, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);
  Populate(memory, bytes);
}

RawWeights::RawWeights(const NodeView& node)
    : tensor_(*node.constants[1]), scale_(EpilogueOf(node).scale), store_(node.store) {}

std::shared_ptr<const PackedFloats> RawWeights::Packed(const std::string& form, int64_t count,
                                                       FunctionRef<void(float*)> fill, Pages pages) const {
  return Derived<PackedFloats>(form, [&] {
    PackedFloats packed(count, pages);
    fill(packed.data());
    ReleasePages(tensor_);
    return packed;
  });
}

// Nodes may share weights and differ in their batch norms.
std::string RawWeights::KeyOf(const std::string& form) const {
  const std::string_view scale_bytes(reinterpret_cast<const char*>(scale_.data()), scale_.size() * sizeof(float));
  return fmt::format("{} in panels of {} times {}", form, PanelWidth(), scale_bytes);
}

MatrixWeights::MatrixWeights(const NodeView& node, bool transposed)
    : raw_(node), transposed_(transposed), takes_bfloat16_(TakesBFloat16(node)), type_(FactorType(takes_bfloat16_)) {}

void MatrixWeights::PackAll() {
  const Shape& shape = raw_.shape();
  const int64_t stride = shape[shape.rank() - 1];
  const int64_t lines = DimProduct(shape, 0, shape.rank() - 1);
  const int64_t k = transposed_ ? stride : lines;
  const int64_t n = transposed_ ? lines : stride;
  const std::string form = fmt::format("{} matrix{}", type_, transposed_ ? ", transposed" : "");
  packed_ = raw_.Packed(form, PackedSize(k, n, type_), [&](float* to) {
    Pack(k, n, {raw_.data(), stride, transposed_}, to, raw_.scale(), type_);
  });
  matrix_ = {packed_->data(), k, n, type_, PackedHeight(k, type_)};
}

}  // namespace tfmini::tuned
