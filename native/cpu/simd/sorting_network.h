// Sorts a few vectors of keys in registers. The order runs down each column and then on to the
// next, so most comparisons are between whole rows and need no shuffle.
#pragma once

#include "cpu/simd/key_vector.h"

namespace ndb::cpu::NDB_ISA {

// Rows and Count, the lanes in a row, are powers of two.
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
    sort_columns<0, Rows>(rows);
    if constexpr (Count > 1) {
      merge_columns<2>(rows);
      transpose<Rows>(rows, EachLane{});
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

  // Batcher's odd-even merge sort.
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
      for (int row = First + Step; row < First + Length - Step; row += 2 * Step)
        order(rows[row], rows[row + Step]);
    } else {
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

  template <int Distance>
  NDB_LANE static void order_rows(V* rows) {
#pragma GCC unroll 16
    for (int row = 0; row < Rows; ++row) {
      if ((row & Distance) == 0) order(rows[row], rows[row + Distance]);
    }
    if constexpr (Distance > 1) order_rows<Distance / 2>(rows);
  }

  // A bitonic merge within each group of Width columns, and then within wider groups.
  template <int Width>
  NDB_LANE static void merge_columns(V* rows) {
    order_lanes<Unpaired, Pairing<Width / 2, Count + Width - 1>>(rows);
    order_rows<Rows / 2>(rows);
    if constexpr (Width < Count) merge_columns<2 * Width>(rows);
  }

  // From the order of columns to that of memory, by one perfect shuffle for each bit of Rows.
  template <int Left, int... Lane>
  NDB_LANE static void transpose(V* rows, std::integer_sequence<int, Lane...> lanes) {
    V mixed[Rows];
#pragma GCC unroll 8
    for (int row = 0; row < Rows / 2; ++row) {
      const V a = rows[row];
      const V b = rows[row + Rows / 2];
      mixed[2 * row] = __builtin_shufflevector(a, b, (Lane / 2 + Lane % 2 * Count)...);
      mixed[2 * row + 1] =
          __builtin_shufflevector(a, b, ((Count + Lane) / 2 + Lane % 2 * Count)...);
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
  if (count > 8 * kCount) return SortingNetwork<Key, 16>::sort(keys, count);
  if (count > 4 * kCount) return SortingNetwork<Key, 8>::sort(keys, count);
  if (count > 2 * kCount) return SortingNetwork<Key, 4>::sort(keys, count);
  if (count > 8) return SortingNetwork<Key, 2>::template sort<0>(keys, count);
  if (count > 4) return SortingNetwork<Key, 8, 1>::sort(keys, count);
  if (count > 1) SortingNetwork<Key, 4, 1>::sort(keys, count);
}

}  // namespace ndb::cpu::NDB_ISA
