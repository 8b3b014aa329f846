#include "core/weight_store.h"

#include "core/errors.h"
#include "core/fork.h"
#include "core/mapped.h"
#include "core/tensors.h"

namespace tfmini {
namespace {

// Sharing less than this saves nothing.
constexpr size_t kSmallestInterned = 4096;

Tensor HeldBy(const std::shared_ptr<const Tensor>& owner) {
  return AdoptMemory(owner->dtype(), owner->shape(), owner->raw_data(), owner);
}

size_t HashOfSample(const Tensor& value) {
  constexpr size_t kPlaces = 64;
  constexpr size_t kBytesAtEach = 32;
  const std::string_view bytes(static_cast<const char*>(value.raw_data()), value.byte_size());
  size_t hash = bytes.size();
  for (size_t place = 0; place < kPlaces; ++place) {
    hash = hash * 31 + std::hash<std::string_view>()(bytes.substr(bytes.size() / kPlaces * place, kBytesAtEach));
  }
  return hash;
}

}  // namespace

Tensor WeightStore::Derive(const Tensor& constant, const std::string& form, FunctionRef<Tensor()> make) {
  return HeldBy(Get<Tensor>(constant, form, make));
}

Tensor WeightStore::Intern(const Tensor& value) {
  constexpr int kMostComparisons = 8;
  if (!IsPlainData(value.dtype()) || value.byte_size() < kSmallestInterned || IsMapped(value)) return value;
  const size_t hash = HashOfSample(value);
  const ScopedNoFork whole;
  const std::scoped_lock lock(mutex_);
  ForgetUnused();
  auto [entry, end] = interned_.equal_range(hash);
  for (int compared = 0; entry != end && compared < kMostComparisons; ++entry) {
    const std::shared_ptr<const Tensor> held = entry->second.lock();
    if (held && AreIdentical(*held, value)) return HeldBy(held);
    compared += held ? 1 : 0;
  }
  const auto held = std::make_shared<const Tensor>(value);
  interned_.emplace(hash, held);
  return HeldBy(held);
}

void WeightStore::ForgetUnused() {
  if (entries_.size() + interned_.size() < sweep_at_) return;
  const auto is_unused = [](const auto& entry) { return entry.second.expired(); };
  std::erase_if(entries_, is_unused);
  std::erase_if(interned_, is_unused);
  sweep_at_ = 2 * (entries_.size() + interned_.size()) + 64;
}

std::shared_ptr<const void> WeightStore::Find(const Tensor& constant, const std::string& form,
                                              FunctionRef<std::shared_ptr<const void>()> make) {
  const ScopedNoFork whole;
  const std::scoped_lock lock(mutex_);
  ForgetUnused();
  std::weak_ptr<const void>& entry =
      entries_[{constant.raw_data(), fmt::format("{} {} {}", constant.dtype(), constant.shape(), form)}];
  if (std::shared_ptr<const void> found = entry.lock()) return found;
  // The entry holds the constant, so that its address cannot come to mean other values.
  const auto held = std::make_shared<std::pair<Tensor, std::shared_ptr<const void>>>(constant, make());
  std::shared_ptr<const void> derived(held, held->second.get());
  entry = derived;
  return derived;
}

}  // namespace tfmini
