#pragma once

#include <algorithm>
#include <cstdint>
#include <map>

namespace tfmini {

// A small map that forgets the entry which was used longest ago.
template <class Key, class Value>
class LruCache {
 public:
  explicit LruCache(size_t capacity) : capacity_(capacity) {}

  // The reference is valid until the next call.
  template <class Make>
  Value& Get(const Key& key, const Make& make) {
    return Get(key, make, [] {});
  }

  // The same, and calls `before_eviction` if another entry must go.
  template <class Make, class Notice>
  Value& Get(const Key& key, const Make& make, const Notice& before_eviction) {
    auto entry = entries_.find(key);
    if (entry == entries_.end()) {
      Value value = make();
      if (entries_.size() >= capacity_) {
        before_eviction();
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
