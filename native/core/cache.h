// What was made for each list of integers. It is bounded, and threads may share it.
#pragma once

#include <algorithm>
#include <atomic>
#include <list>
#include <memory>
#include <span>
#include <vector>

#include "core/process_lock.h"

namespace ndb {

template <class Item>
class Cache {
 public:
  using Key = std::span<const int64_t>;
  using Shared = std::shared_ptr<Item>;

  Cache(size_t most_items, int64_t most_bytes) : most_items_(most_items), most_bytes_(most_bytes) {}

  Shared find(Key key) {
    const size_t pinned = pinned_count_.load(std::memory_order_acquire);
    for (const Entry& entry : std::span(pinned_).first(pinned)) {
      // It lives as long as the cache, so the caller need not count as an owner.
      if (std::ranges::equal(entry.key, key)) return {Shared(), entry.item.get()};
    }
    const std::scoped_lock lock(process_mutex);
    const auto found = std::ranges::find_if(
        recent_, [&](const Entry& entry) { return std::ranges::equal(entry.key, key); });
    if (found == recent_.end()) return nullptr;
    recent_.splice(recent_.begin(), recent_, found);
    return found->item;
  }

  // The newest stays, however large it is.
  void add(Key key, Shared item, int64_t bytes) {
    std::list<Entry> spare{{{key.begin(), key.end()}, std::move(item), bytes}};
    const std::scoped_lock lock(process_mutex);  // `spare` is freed after its release
    const size_t pinned = pinned_count_.load(std::memory_order_relaxed);
    if (pinned < pinned_.size() && bytes <= most_bytes_ / kSmallShare) {
      pinned_[pinned] = std::move(spare.front());
      pinned_count_.store(pinned + 1, std::memory_order_release);
      return;
    }
    recent_.splice(recent_.begin(), spare);
    bytes_ += bytes;
    while (recent_.size() > 1 && (recent_.size() > most_items_ || bytes_ > most_bytes_)) {
      bytes_ -= recent_.back().bytes;
      spare.splice(spare.end(), recent_, std::prev(recent_.end()));
    }
  }

  // All but the few small ones that stay.
  void clear() {
    std::list<Entry> spare;
    const std::scoped_lock lock(process_mutex);
    spare.swap(recent_);
    bytes_ = 0;
  }

 private:
  static constexpr int64_t kSmallShare = 64;

  struct Entry {
    std::vector<int64_t> key;
    Shared item;
    int64_t bytes = 0;
  };

  size_t most_items_;
  int64_t most_bytes_;
  // The first few small ones stay, and are found without the lock, which would show in the time of
  // a small model.
  std::array<Entry, 4> pinned_;
  std::atomic<size_t> pinned_count_ = 0;
  std::list<Entry> recent_;
  int64_t bytes_ = 0;
};

}  // namespace ndb
