// A quicksort of integer keys that partitions in place, a vector at a time.
#pragma once

#include "cpu/simd/sorting_network.h"
#include "cpu/sort_kernels.h"

namespace ndb::cpu::NDB_ISA {

template <class Key>
class Quicksort {
 public:
  static void sort(Key* keys, int64_t count, int64_t kept) { select(keys, count, 0, kept); }

  static void select(Key* keys, int64_t count, int64_t first, int64_t end) {
    if (count <= kLongestNetwork<Key>) return sort_few(keys, count);
    if (!is_sorted(keys, count))
      sort_part({keys, count, kLeastKey<Key>, kGreatestKey<Key>}, keys + first, keys + end);
  }

  static int64_t partition(Key* keys, int64_t count, int64_t kept) {
    return partition_at(keys, count,
                        greater<Key>(sampled_pivot(keys, count, kept), kLeastKey<Key> + 1));
  }

  static int64_t keep_between(const Key* keys, int64_t count, Key low, Key high, Key* to,
                              int64_t& below) {
    // Moved so that the range starts at the least key, its members are those below one pivot.
    const Key shift = kLeastKey<Key> - low;
    const Key pivot = high + shift + 1;
    int64_t kept = 0;
    int64_t at = 0;
    if constexpr (kCount > 1) {
      V lower{};
      for (; at + kCount <= count && pivot != kLeastKey<Key>; at += kCount) {
        V some = load(keys + at);
        lower -= some < low;
        some += shift;
        const int64_t inside = move_lesser_first<Key>(some, V{} + pivot);
        store_lanes(to + kept, some - shift);
        kept += inside;
      }
      for (int lane = 0; lane < kCount; ++lane) below += lower[lane];
    }
    for (; at < count; ++at) {
      const Key key = to[kept] = keys[at];
      below += key < low;
      kept += (key >= low) & (key <= high);
    }
    return kept;
  }

  static bool is_sorted(const Key* keys, int64_t count) {
    int64_t at = 1;
    for (; at + kLanes<Key> <= count; at += kLanes<Key>) {
      if (byte_bits(load(keys + at) < load(keys + at - 1)) != 0) return false;
    }
    for (; at < count; ++at) {
      if (keys[at] < keys[at - 1]) return false;
    }
    return true;
  }

  static KeyRange<Key> range_of(const Key* keys, int64_t count) {
    const Key first = keys[0];
    KeyRange<Key> range{first, first, 0};
    const auto include = [&](Key least, Key most, Key varying) {
      range = {lesser(range.least, least), greater(range.most, most), range.varying | varying};
    };
    int64_t at = 0;
    if constexpr (kCount > 1) {
      V least = V{} + first;
      V most = least;
      V varying{};
      for (; at + 2 * kCount <= count; at += 2 * kCount) {
        const V a = load(keys + at);
        const V b = load(keys + at + kCount);
        least = lesser(least, lesser(a, b));
        most = greater(most, greater(a, b));
        varying |= (a ^ first) | (b ^ first);
      }
      for (int lane = 0; lane < kCount && at > 0; ++lane)
        include(least[lane], most[lane], varying[lane]);
    }
    for (; at < count; ++at) include(keys[at], keys[at], keys[at] ^ first);
    return range;
  }

 private:
  using V = Keys<Key>;
  static constexpr int kCount = kKeyLanes<Key>;
  // Vectors read from one end at a time. With fewer, the choice of end is mispredicted more often.
  static constexpr int kBatch = 4;

  struct Part {
    Key* keys;
    int64_t count;
    Key least;  // bounds on the keys
    Key most;
    bool lopsided = false;  // it is nearly all of the part that it came from
  };

  // After a lopsided split, the pivot halves the range of the keys. So no input takes more such
  // splits than a key has bits, and a run of equal keys ends at once.
  static void sort_part(Part part, const Key* kept_begin, const Key* kept_end) {
    while (part.keys < kept_end && part.keys + part.count > kept_begin && part.least < part.most) {
      if (part.count <= kLongestNetwork<Key>) return sort_few(part.keys, part.count);
      Key pivot;
      if (part.lopsided) {
        const KeyRange<Key> range = range_of(part.keys, part.count);
        if (range.least == range.most) return;
        part.least = range.least;
        part.most = range.most;
        pivot = (part.least >> 1) + (part.most >> 1) + 1;
      } else {
        pivot = sampled_pivot(part.keys, part.count, kept_end - part.keys);
      }
      pivot = lesser(greater<Key>(pivot, part.least + 1), part.most);

      const int64_t below = partition_at(part.keys, part.count, pivot);
      const Part low{part.keys, below, part.least, pivot - 1};
      const Part high{part.keys + below, part.count - below, pivot, part.most};
      const bool low_is_shorter = low.count < high.count;
      const bool lopsided = !part.lopsided && lesser(low.count, high.count) < part.count / 16;
      sort_part(low_is_shorter ? low : high, kept_begin, kept_end);
      part = low_is_shorter ? high : low;
      part.lopsided = lopsided;
    }
  }

  // The median of a sample, or a key a little above the last to be kept if that is lower.
  NDB_LANE static Key sampled_pivot(const Key* keys, int64_t count, int64_t kept) {
    constexpr int kMany = kLongestNetwork<Key>;
    if (count > 32 * kMany) return pivot_among<kMany>(keys, count, kept);
    if (kept < count / 4) return pivot_among<16>(keys, count, kept);
    // Tukey's ninther is less exact, but the partition waits less for it.
    const int64_t step = sample_step<9>(count);
    const auto median_at = [&](int64_t at) __attribute__((always_inline)) {
      return median(keys[at], keys[at + 3 * step], keys[at + 6 * step]);
    };
    return median(median_at(step / 2), median_at(step / 2 + step), median_at(step / 2 + 2 * step));
  }

  template <int Size>
  NDB_LANE static Key pivot_among(const Key* keys, int64_t count, int64_t kept) {
    Key sample[Size];
    const int64_t step = sample_step<Size>(count);
    for (int at = 0; at < Size; ++at) sample[at] = keys[step / 2 + at * step];
    sort_few(sample, Size);
    // A pivot that many keys equal, and few are below, would split off nothing.
    const Key pivot = sample[lesser<int64_t>(kept / step + 1, Size / 2)];
    return pivot == sample[0] && pivot < kGreatestKey<Key> ? pivot + 1 : pivot;
  }

  // An odd step is less likely to fall in with a period of the data.
  template <int Size>
  NDB_LANE static int64_t sample_step(int64_t count) {
    return (count / Size - 1) | 1;
  }

  NDB_LANE static Key median(Key a, Key b, Key c) {
    return greater(lesser(a, b), lesser(greater(a, b), c));
  }

  // Moves the keys below the pivot, which is not the least Key, to the front and gives their
  // number. A batch from each end is set aside, which leaves room to store whole vectors at both.
  static int64_t partition_at(Key* keys, int64_t count, Key pivot) {
    constexpr int64_t kStep = kBatch * kCount;
    const V pivots = V{} + pivot;
    Key* low = keys;
    Key* high = keys + count;
    const auto put = [&](V some) __attribute__((always_inline)) {
      const int64_t below = move_lesser_first<Key>(some, pivots);
      store_lanes(low, some);
      store_lanes(high - kCount, some);
      low += below;
      high += below - kCount;
    };
    const auto read = [](const Key* from, V* batch) __attribute__((always_inline)) {
#pragma GCC unroll 8
      for (int at = 0; at < kBatch; ++at) batch[at] = load_lanes<kCount>(from + at * kCount);
    };

    const Key* unread = low + kStep;
    const Key* unread_end = high - kStep;
    V aside[2 * kBatch];
    read(low, aside);
    read(unread_end, aside + kBatch);
    if (const int64_t odd = count % kCount; odd != 0) {
      // The filler lands after the keys that are below the pivot, and is taken back.
      put(load_keys<kCount>(unread, odd, kLeastKey<Key>));
      low -= kCount - odd;
      unread += odd;
    }
    for (; (unread_end - unread) % kStep != 0; unread += kCount) put(load_lanes<kCount>(unread));
    while (unread != unread_end) {
      V batch[kBatch];
      if (unread - low < kStep) {
        read(unread, batch);
        unread += kStep;
      } else {
        unread_end -= kStep;
        read(unread_end, batch);
      }
#pragma GCC unroll 8
      for (const V some : batch) put(some);
    }
#pragma GCC unroll 16
    for (const V some : aside) put(some);
    return low - keys;
  }
};

}  // namespace ndb::cpu::NDB_ISA
