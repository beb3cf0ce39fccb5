// Sorts a few vectors of keys in registers. The order runs down each column and then on to the
// next, so most comparisons are between whole rows and need no shuffle.
#pragma once

#include "cpu/simd/key_vector.h"

namespace ndb::cpu::NDB_ISA {

// Count, the lanes in a row, is a power of two. Rows is even, and a power of two or three times
// one.
template <class Key, int Rows, int Count = kKeyLanes<Key>>
class SortingNetwork {
 public:
  // `count` must fill the first Full rows.
  template <int Full = Rows / 2>
  [[gnu::noinline]] static void sort(Key* keys, int64_t count) {
    V rows[Rows];
#pragma GCC unroll 16
    for (int row = 0; row < Rows; ++row) {
      const Key* from = keys + row * Count;
      rows[row] = row < Full ? load_lanes<Count>(from)
                             : load_keys<Count>(from, count - row * Count, kGreatestKey<Key>);
    }
    sort_columns<0, Rows % 3 == 0 ? Rows / 3 * 4 : Rows>(rows);
    if constexpr (Count > 1) {
      merge_columns<2>(rows);
      transpose<Count>(rows, EachLane{});
    }
#pragma GCC unroll 16
    for (int row = 0; row < Rows; ++row) {
      Key* to = keys + row * Count;
      row < Full ? store_lanes(to, rows[row])
                 : store_keys<Count>(to, count - row * Count, rows[row]);
    }
  }

 private:
  using V = Lanes<Key, Count>;
  using EachLane = std::make_integer_sequence<int, Count>;

  NDB_LANE static void order(V& low, V& high) {
    if constexpr (sizeof(V) == 32 && sizeof(Key) == 8) {
      // AVX2 has no minimum of these, and its blends are slow.
      const V change = (low ^ high) & (high < low);
      low ^= change;
      high ^= change;
    } else {
      const V least = lesser(low, high);
      high = greater(low, high);
      low = least;
    }
  }

  // Batcher's odd-even merge sort. Rows past the last count as greater than any.
  template <int First, int Length>
  NDB_LANE static void sort_columns(V* rows) {
    if constexpr (Length > 1) {
      sort_columns<First, Length / 2>(rows);
      sort_columns<First + Length / 2, Length / 2>(rows);
      merge_rows<First, Length, 1>(rows);
    }
  }

  template <int First, int Length, int Step>
  NDB_LANE static void merge_rows(V* rows) {
    if constexpr (2 * Step < Length) {
      merge_rows<First, Length, 2 * Step>(rows);
      merge_rows<First + Step, Length, 2 * Step>(rows);
#pragma GCC unroll 16
      for (int row = First + Step; row < First + Length - Step; row += 2 * Step) {
        if (row + Step < Rows) order(rows[row], rows[row + Step]);
      }
    } else if constexpr (First + Step < Rows) {
      order(rows[First], rows[First + Step]);
    }
  }

  // An arrangement of two rows, whose elements are numbered from 0 to 2 * Count. One vector holds
  // those without Bit, and the other holds the element `^ Partner` opposite each of them.
  template <int Bit, int Partner = Bit>
  struct Pairing {
    static constexpr int kBit = Bit;

    static constexpr int element_in(int slot) {
      const int lane = slot % Count;
      const int low = (lane & Bit) != 0 ? Count + (lane ^ Bit) : lane;
      return slot < Count ? low : low ^ Partner;
    }
    static constexpr int slot_of(int element) {
      if ((element & Bit) != 0) return Count + slot_of(element ^ Partner);
      return element < Count ? element : (element - Count) | Bit;
    }
  };
  using Unpaired = Pairing<Count>;

  template <class From, class To, int... Lane>
  NDB_LANE static void rearrange(V& a, V& b, std::integer_sequence<int, Lane...> /*lanes*/) {
    const V first = __builtin_shufflevector(a, b, From::slot_of(To::element_in(Lane))...);
    b = __builtin_shufflevector(a, b, From::slot_of(To::element_in(Count + Lane))...);
    a = first;
  }

  // Orders the pairs of Next, and then lanes at each shorter distance.
  template <class Last, class Next>
  NDB_LANE static void order_lanes(V* rows) {
#pragma GCC unroll 8
    for (int row = 0; row < Rows / 2; ++row) {
      V& mirrored = rows[Rows - 1 - row];
      rearrange<Last, Next>(rows[row], mirrored, EachLane{});
      order(rows[row], mirrored);
      if constexpr (Next::kBit == 1) rearrange<Next, Unpaired>(rows[row], mirrored, EachLane{});
    }
    if constexpr (Next::kBit > 1) order_lanes<Next, Pairing<Next::kBit / 2>>(rows);
  }

  // Sorts each Length rows, whose columns are bitonic.
  template <int Length>
  NDB_LANE static void order_rows(V* rows) {
#pragma GCC unroll 16
    for (int row = 0; row < Rows; ++row) {
      if (Length == 3 && row % 3 == 0) {
        order(rows[row], rows[row + 2]);
        order(rows[row], rows[row + 1]);
        order(rows[row + 1], rows[row + 2]);
      } else if (Length != 3 && row % Length < Length / 2) {
        order(rows[row], rows[row + Length / 2]);
      }
    }
    if constexpr (Length > 3) order_rows<Length / 2>(rows);
  }

  // A bitonic merge within each group of Width columns, and then within wider groups.
  template <int Width>
  NDB_LANE static void merge_columns(V* rows) {
    order_lanes<Unpaired, Pairing<Width / 2, Count + Width - 1>>(rows);
    order_rows<Rows>(rows);
    if constexpr (Width < Count) merge_columns<2 * Width>(rows);
  }

  // From the order of columns to that of memory, by dealing into two halves for each bit of Count.
  template <int Left, int... Lane>
  NDB_LANE static void transpose(V* rows, std::integer_sequence<int, Lane...> lanes) {
    V mixed[Rows];
#pragma GCC unroll 8
    for (int row = 0; row < Rows / 2; ++row) {
      const V a = rows[2 * row];
      const V b = rows[2 * row + 1];
      mixed[row] = __builtin_shufflevector(a, b, (2 * Lane)...);
      mixed[row + Rows / 2] = __builtin_shufflevector(a, b, (2 * Lane + 1)...);
    }
#pragma GCC unroll 16
    for (int row = 0; row < Rows; ++row) rows[row] = mixed[row];
    if constexpr (Left > 2) transpose<Left / 2>(rows, lanes);
  }
};

template <class Key>
constexpr int64_t kLongestNetwork = 16 * kKeyLanes<Key>;

// By the smallest network that holds them.
template <class Key>
NDB_LANE void sort_few(Key* keys, int64_t count) {
  constexpr int kCount = kKeyLanes<Key>;
  if (count > 12 * kCount) return SortingNetwork<Key, 16>::template sort<12>(keys, count);
  if (count > 8 * kCount) return SortingNetwork<Key, 12>::template sort<8>(keys, count);
  if (count > 4 * kCount) return SortingNetwork<Key, 8>::sort(keys, count);
  if (count > 2 * kCount) return SortingNetwork<Key, 4>::sort(keys, count);
  if (count > 8) return SortingNetwork<Key, 2>::template sort<0>(keys, count);
  if (count > 4) return SortingNetwork<Key, 8, 1>::sort(keys, count);
  if (count > 1) SortingNetwork<Key, 4, 1>::sort(keys, count);
}

}  // namespace ndb::cpu::NDB_ISA
