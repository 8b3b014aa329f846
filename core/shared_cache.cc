#include "core/shared_cache.h"

#include "core/errors.h"
#include "core/fork.h"

namespace tfmini {

std::shared_ptr<const void> SharedCache::Find(const Tensor& constant, const std::string& form,
                                              FunctionRef<std::shared_ptr<const void>()> make) {
  const ScopedNoFork whole;
  const std::scoped_lock lock(mutex_);
  if (entries_.size() >= sweep_at_) {
    std::erase_if(entries_, [](const auto& entry) { return entry.second.expired(); });
    sweep_at_ = 2 * entries_.size() + 64;
  }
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
