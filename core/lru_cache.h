#pragma once

#include <algorithm>
#include <cstdint>
#include <map>

namespace tfmini {

// How many entries all caches have forgotten on this thread. The GPU module has its own count, by which it learns that
// recorded work may refer to a plan that is gone.
inline thread_local uint64_t lru_evictions = 0;

// A small map that forgets the entry which was used longest ago.
template <class Key, class Value>
class LruCache {
 public:
  explicit LruCache(size_t capacity) : capacity_(capacity) {}

  // The reference is valid until the next call.
  template <class Make>
  Value& Get(const Key& key, const Make& make) {
    auto entry = entries_.find(key);
    if (entry == entries_.end()) {
      Value value = make();
      if (entries_.size() >= capacity_) {
        ++lru_evictions;
        entries_.erase(std::ranges::min_element(entries_, {}, [](const auto& other) { return other.second.used; }));
      }
      entry = entries_.emplace(key, Entry{std::move(value), 0}).first;
    }
    entry->second.used = ++clock_;
    return entry->second.value;
  }

 private:
  struct Entry {
    Value value;
    uint64_t used;
  };
  size_t capacity_;
  uint64_t clock_ = 0;
  std::map<Key, Entry> entries_;
};

}  // namespace tfmini
