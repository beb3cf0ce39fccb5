// From values to keys and back, and from keys to tags.
#include "cpu/simd/install.h"
#include "cpu/simd/quicksort.h"

namespace ndb::cpu::NDB_ISA {
namespace {

// Maps the values of T to signed integers in the same order.
template <class T>
struct Coding {
  using Code = std::conditional_t<sizeof(T) == 8, int64_t, int32_t>;
  using Stored =
      std::conditional_t<sizeof(T) >= 4, Code, std::conditional_t<lanes::kIsBool<T>, uint8_t, T>>;
  static constexpr Code kSign = kLeastKey<Code>;

  template <class V>
  NDB_LANE static V encode(V bits) {
    if constexpr (std::is_floating_point_v<T>) {
      constexpr Code kInfinity = __builtin_bit_cast(Code, std::numeric_limits<T>::infinity());
      constexpr Code kNan = __builtin_bit_cast(Code, std::numeric_limits<T>::quiet_NaN());
      return (bits & ~kSign) > kInfinity ? V{} + kNan : decode(bits);
    } else if constexpr (lanes::kIsBool<T>) {
      return lesser(bits, V{} + 1);
    } else {
      return decode(bits);
    }
  }

  // Apart from NaN and -0, this is its own inverse.
  template <class V>
  NDB_LANE static V decode(V code) {
    if constexpr (std::is_floating_point_v<T>) {
      return code < 0 ? kSign - code : code;
    } else {
      return std::is_unsigned_v<T> && sizeof(T) >= 4 ? code ^ kSign : code;
    }
  }
};

template <class T, class Key>
bool encode(const std::byte* values, Key* keys, int64_t count, bool descending) {
  using Code = typename Coding<T>::Code;
  using Stored = typename Coding<T>::Stored;
  // SSE2 cannot compare 64 bits.
  constexpr int kCount = kKeyLanes<Key>;
  const Key reversal = descending ? -1 : 0;
  Lanes<Code, kCount> lost{};
  for_each_group<kCount>(0, count, [&]<int Count>(int64_t at) __attribute__((always_inline)) {
    const auto bits = resized<Code, Count, Stored>(
        load_lanes<Count>(reinterpret_cast<const Stored*>(values) + at));
    const auto code = Coding<T>::encode(bits);
    if constexpr (std::is_floating_point_v<T>) lost |= Coding<T>::decode(code) ^ bits;
    store_lanes(keys + at, resized<Key, Count, Code>(code) ^ reversal);
  });
  if constexpr (kCount == 1) {
    return lost != 0;
  } else {
    return byte_bits(resized<Key, kCount, Code>(lost) != 0) != 0;
  }
}

template <class T, class Key>
void decode(const Key* keys, std::byte* values, int64_t count, bool descending) {
  using Stored = typename Coding<T>::Stored;
  const Key reversal = descending ? -1 : 0;
  for_each_group<kKeyLanes<Key>>(
      0, count, [&]<int Count>(int64_t at) __attribute__((always_inline)) {
        const auto bits = Coding<T>::decode(load_lanes<Count>(keys + at) ^ reversal);
        store_lanes(values + at * sizeof(T), resized<Stored, Count, Key>(bits));
      });
}

template <class Key, size_t... Index>
KeyKernels<Key> key_kernels(std::index_sequence<Index...> /*dtypes*/) {
  KeyKernels<Key> table{{},
                        {},
                        Quicksort<Key>::sort,
                        Quicksort<Key>::partition,
                        Quicksort<Key>::select,
                        Quicksort<Key>::keep_between,
                        Quicksort<Key>::is_sorted};
  const auto add = [&]<class T>(T, size_t index) {
    if constexpr (sizeof(T) <= sizeof(Key)) table.encode[index] = encode<T, Key>;
    if constexpr (std::is_same_v<typename Coding<T>::Code, Key>)
      table.decode[index] = decode<T, Key>;
  };
  (add(std::tuple_element_t<Index, ElementTypes>{}, Index), ...);
  return table;
}

constexpr int kTagLanes = kLanes<int64_t>;

void tag(const int64_t* keys, int64_t* tags, int64_t begin, int64_t end, TagFormat format) {
  for_each_group<kTagLanes>(begin, end, [&]<int Count>(int64_t at) __attribute__((always_inline)) {
    store_lanes(tags + at,
                format.tag(load_lanes<Count>(reinterpret_cast<const uint64_t*>(keys) + at),
                           lane_numbers<uint64_t, Count>() + static_cast<uint64_t>(at)));
  });
}

int64_t first_tie(const int64_t* tags, int64_t count, int position_bits) {
  const int64_t key_mask = int64_t{-1} << position_bits;
  int64_t at = 0;
  for (; at + kTagLanes < count; at += kTagLanes) {
    if (byte_bits(((load(tags + at) ^ load(tags + at + 1)) & key_mask) == 0) != 0) break;
  }
  for (; at + 1 < count; ++at) {
    if (((tags[at] ^ tags[at + 1]) & key_mask) == 0) return at;
  }
  return count;
}

void positions_of(const int64_t* tags, int64_t* positions, int64_t count, int position_bits) {
  const int64_t mask = (int64_t{1} << position_bits) - 1;
  for_each_group<kTagLanes>(0, count, [&]<int Count>(int64_t at) __attribute__((always_inline)) {
    store_lanes(positions + at, load_lanes<Count>(tags + at) & mask);
  });
}

}  // namespace

void install_sorting(Kernels& table) {
  constexpr auto kEachDType = std::make_index_sequence<kRealDTypeCount>{};
  table.sorting = {key_kernels<int32_t>(kEachDType),
                   key_kernels<int64_t>(kEachDType),
                   Quicksort<int64_t>::range_of,
                   tag,
                   first_tie,
                   positions_of};
}

}  // namespace ndb::cpu::NDB_ISA
