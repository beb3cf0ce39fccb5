// The innermost loops of sorting. Values become signed integer keys in the same order, so one sort
// serves every dtype, and NaN and the two zeros need no care inside it.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "core/dtype.h"

namespace ndb::cpu {

template <class Key>
struct KeyKernels {
  // Gives true if decoding would not restore every bit: all NaNs share a key, as do the zeros.
  using Encoder = bool (*)(const std::byte* values, Key* keys, int64_t count, bool descending);
  // `values` may be the memory of `keys`.
  using Decoder = void (*)(const Key* keys, std::byte* values, int64_t count, bool descending);

  // For each dtype that is no wider than a key.
  std::array<Encoder, kRealDTypeCount> encode;
  std::array<Decoder, kRealDTypeCount> decode;

  // Puts the least `kept` keys first, in order, and the others after them.
  void (*sort)(Key* keys, int64_t count, int64_t kept);
  // One step of that, for thousands of keys. None before the place it gives is above any after.
  int64_t (*partition)(Key* keys, int64_t count, int64_t kept);
  // Gives the places from `first` to `end` the keys that a sort would.
  void (*select)(Key* keys, int64_t count, int64_t first, int64_t end);
  // Copies the keys from `low` to `high`, both included, and gives their number. It adds that of
  // the lesser keys to `below`. There must be room for all.
  int64_t (*keep_between)(const Key* keys, int64_t count, Key low, Key high, Key* to,
                          int64_t& below);
  bool (*is_sorted)(const Key* keys, int64_t count);
};

template <class Key>
struct KeyRange {
  Key least;
  Key most;
  Key varying;  // the bits in which some keys differ
};

// A tag has some of a key's bits above the key's position, so sorting tags is a stable sort.
struct TagFormat {
  int64_t least;  // subtracted from each key
  int dropped_bits;
  int position_bits;

  // For plain numbers and for vectors. Bits that do not fit above are lost.
  template <class Unsigned>
  [[gnu::always_inline]] Unsigned tag(Unsigned key, Unsigned position) const {
    const Unsigned kept = (key - static_cast<uint64_t>(least)) >> dropped_bits;
    return (kept << position_bits | position) ^ (uint64_t{1} << 63);
  }
};

struct SortKernels {
  KeyKernels<int32_t> narrow;
  KeyKernels<int64_t> wide;

  KeyRange<int64_t> (*range_of)(const int64_t* keys, int64_t count);
  void (*tag)(const int64_t* keys, int64_t* tags, int64_t begin, int64_t end, TagFormat);
  // The first tag that differs from the next only in its position, or else `count`.
  int64_t (*first_tie)(const int64_t* tags, int64_t count, int position_bits);
  void (*positions_of)(const int64_t* tags, int64_t* positions, int64_t count, int position_bits);
};

}  // namespace ndb::cpu
