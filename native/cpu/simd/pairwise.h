// The order in which floats are combined, which follows from their number alone.
//
// Value i belongs to lane i mod kGroup, where a group is 64 bytes on every instruction set. Each
// lane is combined as a binary tree whose left subtrees are full, and then the lanes likewise.
#pragma once

#include "core/host_memory.h"
#include "cpu/kernels.h"
#include "cpu/simd/terms.h"
#include "cpu/simd/transpose.h"
#include "ops/formulas/arithmetic.h"
#include "ops/formulas/ordering.h"

namespace ndb::cpu::NDB_ISA {

// The value that changes no result, not even the sign of a zero.
template <class F>
constexpr double kNeutral = -0.0;
template <>
inline constexpr double kNeutral<lanes::Multiply> = 1;
template <>
inline constexpr double kNeutral<lanes::Maximum> = -HUGE_VAL;
template <>
inline constexpr double kNeutral<lanes::Minimum> = HUGE_VAL;

template <class F, class T>
class Pairwise {
 public:
  static T line(const T* from, int64_t length) { return line(Elements<T>{from}, length); }
  static void lines(const T* from, int64_t length, int64_t stride, int64_t count, T* to) {
    lines(Elements<T>{from}, length, stride, count, to);
  }
  static void columns(const T* from, int64_t length, int64_t stride, int64_t width, T* to) {
    columns(Elements<T>{from}, length, stride, width, to);
  }

  template <Computed From>
  static T line(const From& from, int64_t length) {
    if constexpr (kChooses) {
      T extreme;
      if (length >= kLanes<T> && try_plain_extreme(from, length, extreme)) return extreme;
    }
    return total_of(from, length);
  }

  template <class From>
  NDB_LANE static T total_of(From from, int64_t length) {
    return across_lanes<0, kParts>(along_lanes(from, length))[0];
  }

  // Stores each lane's total. If a line is cut into pieces of one power of two, the line of these
  // groups has the same total.
  static void fold(const T* from, int64_t length, T* to) {
    const Group total = along_lanes(Elements<T>{from}, length);
    for (int part = 0; part < kParts; ++part) store(to + part * kLanes<T>, total.parts[part]);
  }

  template <Computed From>
  static void lines(const From& from, int64_t length, int64_t stride, int64_t count, T* to) {
    int64_t done = 0;
    if (stride == length && !from.is_shared) {
      if (length == 2) done = short_lines<0, 1>(from, count, to);
      if (length == 3) done = short_lines<0, 1, 2>(from, count, to);
      if (length == 4) done = short_lines<0, 1, 2, 3>(from, count, to);
    }
    if constexpr (kChooses) {
      for (; length >= kLanes<T> && length <= kLongestTogether && count - done > 1;
           done += kLanes<T>) {
        const int64_t lines = count - done < kLanes<T> ? count - done : kLanes<T>;
        if (!try_plain_extremes(from.line(done, stride), length, stride, lines, to + done))
          totals(from.line(done, stride), length, stride, lines, to + done);
      }
    }
    if (!kChooses || length <= 4 * kGroup)
      return totals(from.line(done, stride), length, stride, count - done, to + done);
    for (; done < count; ++done) to[done] = line(from.line(done, stride), length);
  }

  // A vector of lines shares the shuffles that combine each one's lanes.
  template <class From>
  static void totals(const From& from, int64_t length, int64_t stride, int64_t count, T* to) {
    Group by_line[kLanes<T>];
    for (int64_t done = 0; done < count; done += kLanes<T>) {
      const int64_t lines = count - done < kLanes<T> ? count - done : kLanes<T>;
      for (int line = 0; line < lines; ++line)
        by_line[line] = along_lanes(from.line(done + line, stride), length);
      finish_lines(by_line, lines, to + done);
    }
  }

  // Likewise for terms that are two pairs, of which the first three are wanted.
  template <class From>
  static void three_totals(From from, int64_t length, int64_t count, T* const* to) {
    Group by_line[3][kLanes<T>];
    for (int64_t done = 0; done < count; done += kLanes<T>) {
      const int64_t lines = count - done < kLanes<T> ? count - done : kLanes<T>;
      for (int line = 0; line < lines; ++line) {
        const auto all = along_lanes(from.line(done + line, length), length);
#pragma GCC unroll 4
        for (int part = 0; part < kParts; ++part) {
          by_line[0][line].parts[part] = all.parts[part].first.first;
          by_line[1][line].parts[part] = all.parts[part].first.second;
          by_line[2][line].parts[part] = all.parts[part].second.first;
        }
      }
      for (int at = 0; at < 3; ++at) finish_lines(by_line[at], lines, to[at] + done);
    }
  }

  template <Computed From>
  NDB_LANE static void columns(From from, int64_t length, int64_t stride, int64_t width, T* to) {
    T* const by_lane = reinterpret_cast<T*>(thread_scratch(kColumnScratchBytes));
    T* const stack = by_lane + kGroup * kWidestColumns;
    if (length <= kGroup || (kChooses && width >= kGroup))
      return rows(from, length, stride, width, to, stack);
    // Narrow rows that touch each other are taken several lanes at a time.
    const bool touching = stride == width && kGroup * width <= kWidestColumns;
    if constexpr (From::kOtherPer == Per::column) {
      T* const repeated = stack + kTreeLevels * kWidestColumns;
      for (int64_t lane = 0; touching && lane < kGroup; ++lane)
        __builtin_memcpy(repeated + lane * width, from.other, width * sizeof(T));
      if (touching) from.other = repeated;
    }
    const int64_t longer_lanes = length % kGroup;
    for (int64_t lane = 0, together = 1; lane < kGroup; lane += together) {
      if (touching) together = (lane < longer_lanes ? longer_lanes : kGroup) - lane;
      rows(from + lane * stride, length / kGroup + (lane < longer_lanes ? 1 : 0), kGroup * stride,
           together * width, by_lane + lane * width, stack);
    }
    rows(Elements<T>{by_lane}, kGroup, width, width, to, stack);
  }

 private:
  using V = Vector<T>;
  static constexpr int kGroup = 64 / sizeof(T);
  // One stream alone does not keep enough reads in flight to reach the memory's speed.
  static constexpr int kAhead = 4096 / sizeof(T);
  static constexpr int kParts = kGroup / kLanes<T>;
  // Longer lines do enough work each to find their extremes alone.
  static constexpr int kLongestTogether = 32 * kGroup;
  static constexpr int kTreeLevels = 14;
  static_assert(kLongestColumns <= 1 << kTreeLevels &&
                (kGroup + kTreeLevels + 1) * kWidestColumns * sizeof(T) <= kColumnScratchBytes);

  // A maximum or minimum, whose order does not matter.
  static constexpr bool kChooses =
      std::is_same_v<F, lanes::Maximum> || std::is_same_v<F, lanes::Minimum>;

  // The processor's own comparison is right unless there is a NaN, which a sum of the values
  // shows, or the answer is a zero, which may have the wrong sign.
  NDB_LANE static bool try_plain_extreme(auto from, int64_t length, T& extreme) {
    const auto choose = [](auto a, auto b) { return plain_choice(a, b); };
    const auto vector_at = [&](int64_t at) __attribute__((always_inline)) {
      return from.read(WholeVector<T>{at});
    };
    const auto four_at = [&](int64_t at, int64_t step) __attribute__((always_inline)) {
      return lanes::pair_of(lanes::pair_of(vector_at(at), vector_at(at + step)),
                            lanes::pair_of(vector_at(at + 2 * step), vector_at(at + 3 * step)));
    };
    auto best = four_at(length - kLanes<T>, 0);
    auto sums = best;
    int64_t at = 0;
    for (; at + 4 * kLanes<T> <= length; at += 4 * kLanes<T>) {
      (from + (at + kAhead)).prefetch();
      (from + (at + kAhead + 2 * kLanes<T>)).prefetch();
      const auto four = four_at(at, kLanes<T>);
      best = choose(best, four);
      sums = sums + four;
    }
    const auto halves = choose(best.first, best.second);
    V chosen = choose(halves.first, halves.second);
    V sum = (sums.first.first + sums.first.second) + (sums.second.first + sums.second.second);
    for (; at + kLanes<T> <= length; at += kLanes<T>) {
      chosen = choose(chosen, vector_at(at));
      sum += vector_at(at);
    }
    extreme = within_vector<1>(chosen, std::make_integer_sequence<int, kLanes<T>>{}, choose)[0];
    return extreme != 0 && !lanes::any<V>(lanes::is_nan(sum));
  }

  // Likewise for up to a vector of short lines, which share the work across lanes.
  NDB_LANE static bool try_plain_extremes(auto from, int64_t length, int64_t stride, int64_t lines,
                                          T* to) {
    V by_line[kLanes<T>];
    by_line[0] = V{};
    V sums{};
    for (int line = 0; line < lines; ++line, from = from.line(1, stride)) {
      V last = from.read(WholeVector<T>{length - kLanes<T>});
      V best = from.read(WholeVector<T>{0});
      V sum = last + best;
      for (int64_t at = kLanes<T>; at + kLanes<T> < length; at += 2 * kLanes<T>) {
        if (!from.is_cached) (from + (at + kAhead)).prefetch();
        const V even = from.read(WholeVector<T>{at});
        const V odd = from.read(WholeVector<T>{at + 2 * kLanes<T> < length ? at + kLanes<T> : 0});
        best = plain_choice(best, even);
        last = plain_choice(last, odd);
        sum += even + odd;
      }
      by_line[line] = plain_choice(best, last);
      sums += sum;
    }
    for (int64_t line = lines; line < kLanes<T>; ++line) by_line[line] = by_line[0];
    const V extremes = plain_across_lines<kLanes<T>>(by_line);
    store_first(to, lines, extremes);
    return !lanes::any<V>((extremes == 0) | lanes::is_nan(sums));
  }

  template <class Lanes>
  NDB_LANE static Lanes plain_choice(Lanes a, Lanes b) {
    return std::is_same_v<F, lanes::Maximum> ? lanes::at_least(a, b) : lanes::at_most(a, b);
  }

  template <int Count>
  NDB_LANE static V plain_across_lines(const V* lines) {
    if constexpr (Count == 1) {
      return *lines;
    } else {
      const V both[] = {plain_across_lines<Count / 2>(lines),
                        plain_across_lines<Count / 2>(lines + Count / 2)};
      constexpr auto kAll = std::make_integer_sequence<int, kLanes<T>>{};
      return plain_choice(column_of<2, 0>(both, kAll), column_of<2, 1>(both, kAll));
    }
  }

  // A line in each lane. Gives how many lines it did, which fill whole vectors.
  template <int... Term, class From>
  NDB_LANE static int64_t short_lines(From from, int64_t count, T* to) {
    constexpr int kLength = sizeof...(Term);
    constexpr bool kPerLine = From::kOtherPer == Per::line;
    int64_t done = 0;
    for (; done + kLanes<T> <= count; done += kLanes<T>, from = from.line(kLanes<T>, kLength)) {
      const auto vector_at = [&](int64_t at) __attribute__((always_inline)) {
        if constexpr (kPerLine) {
          return load(from.x + at);
        } else {
          return from.read(WholeVector<T>{at});
        }
      };
      const V memory[] = {vector_at(Term * kLanes<T>)...};
      V terms[] = {
          column_of<kLength, Term>(memory, std::make_integer_sequence<int, kLanes<T>>{})...};
      if constexpr (kPerLine) ((terms[Term] = From::apply(terms[Term], load(from.other))), ...);
      V total = F::apply(terms[0], terms[1]);
      if constexpr (kLength == 3) total = F::apply(total, terms[2]);
      if constexpr (kLength == 4) total = F::apply(total, F::apply(terms[2], terms[3]));
      store(to + done, total);
    }
    return done;
  }

  template <class Value>
  struct GroupOf {
    Value parts[kParts];
  };
  using Group = GroupOf<V>;
  template <class From>
  using ValueOf = decltype(std::declval<From>().read(WholeVector<T>{}));

  template <class Make>
  NDB_LANE static auto group_of(const Make& make) {
    GroupOf<decltype(make(0))> group;
#pragma GCC unroll 4
    for (int part = 0; part < kParts; ++part) group.parts[part] = make(part);
    return group;
  }

  NDB_LANE static auto combined(const auto& a, const auto& b) {
    return group_of([&](int part) __attribute__((always_inline)) {
      return F::apply(a.parts[part], b.parts[part]);
    });
  }

  template <class From>
  NDB_LANE static auto partial_group(From from, int64_t length) {
    return group_of([&](int part) __attribute__((always_inline)) {
      const int64_t left = length - part * kLanes<T>;
      const auto neutral = lanes::splat<ValueOf<From>>(kNeutral<F>);
      if (left <= 0) return neutral;
      return left >= kLanes<T> ? from.read(WholeVector<T>{part * kLanes<T>})
                               : (from + part * kLanes<T>).read_first(left, neutral);
    });
  }

  NDB_LANE static void finish_lines(const Group* by_line, int64_t lines, T* to) {
    if (lines == kLanes<T>) return store(to, across_lines<0, kGroup>(by_line));
    for (int line = 0; line < lines; ++line) to[line] = across_lanes<0, kParts>(by_line[line])[0];
  }

  // `Count` vectors that lie `stride` apart, where `Count` is a power of two.
  template <int Count, class Position>
  NDB_LANE static auto tree(auto from, int64_t stride, Position position) {
    if constexpr (Count == 1) {
      return from.read(position);
    } else {
      return F::apply(tree<Count / 2>(from, stride, position),
                      tree<Count / 2>(from + Count / 2 * stride, stride, position));
    }
  }

  template <int Groups, class From>
  NDB_LANE static auto full_tree(From from) {
    if (!from.is_cached) {
#pragma GCC unroll 16
      for (int ahead = 0; ahead < Groups; ++ahead) (from + (ahead * kGroup + kAhead)).prefetch();
    }
    GroupOf<ValueOf<From>> group;
#pragma GCC unroll 4
    for (int part = 0; part < kParts; ++part) {
      group.parts[part] = tree<Groups>(from, kGroup, WholeVector<T>{part * kLanes<T>});
    }
    return group;
  }

  template <class From>
  [[gnu::noinline]] static GroupOf<ValueOf<From>> full_tree(const From& origin, int64_t first,
                                                            int64_t groups) {
    const From from = origin + first;
    if (groups == 16) return full_tree<16>(from);
    const auto left = full_tree(origin, first, groups / 2);
    return combined(left, full_tree(origin, first + groups / 2 * kGroup, groups / 2));
  }

  NDB_LANE static auto along_lanes(auto from, int64_t length) {
    const int64_t groups = length / kGroup;
    int64_t end = groups * kGroup;
    auto total = partial_group(from + end, length % kGroup);
    if ((groups & 1) != 0) total = combined(full_tree<1>(from + (end -= kGroup)), total);
    if ((groups & 2) != 0) total = combined(full_tree<2>(from + (end -= 2 * kGroup)), total);
    if ((groups & 4) != 0) total = combined(full_tree<4>(from + (end -= 4 * kGroup)), total);
    if ((groups & 8) != 0) total = combined(full_tree<8>(from + (end -= 8 * kGroup)), total);
    for (int64_t left = groups & ~int64_t{15}; left != 0; left &= left - 1) {
      const int64_t size = left & -left;
      end -= size * kGroup;
      total = combined(full_tree(from + end, 0, size), total);
    }
    return total;
  }

  // Combines neighbouring lanes of `Count` of the groups' vectors, until they fill one.
  template <int First, int Count>
  NDB_LANE static V across_lines(const Group* groups) {
    if constexpr (Count == 1) {
      return groups[First / kParts].parts[First % kParts];
    } else {
      const V both[] = {across_lines<First, Count / 2>(groups),
                        across_lines<First + Count / 2, Count / 2>(groups)};
      constexpr auto kAll = std::make_integer_sequence<int, kLanes<T>>{};
      return F::apply(column_of<2, 0>(both, kAll), column_of<2, 1>(both, kAll));
    }
  }

  template <int Distance, int... Lane>
  NDB_LANE static V within_vector(V x, std::integer_sequence<int, Lane...> lanes,
                                  const auto& combine) {
    if constexpr (Distance == kLanes<T>) {
      return x;
    } else {
      return within_vector<2 * Distance>(
          combine(x, V{__builtin_shufflevector(x, x, (Lane ^ Distance)...)}), lanes, combine);
    }
  }

  template <int First, int Count>
  NDB_LANE static V across_lanes(const Group& group) {
    if constexpr (Count == 1) {
      return within_vector<1>(group.parts[First], std::make_integer_sequence<int, kLanes<T>>{},
                              [](V a, V b) { return F::apply(a, b); });
    } else {
      return F::apply(across_lanes<First, Count / 2>(group),
                      across_lanes<First + Count / 2, Count / 2>(group));
    }
  }

  template <int Count>
  NDB_LANE static void few_rows(auto from, int64_t stride, int64_t width, T* to) {
    for_each_vector<T>(width, [&](auto at) { at.store(to, tree<Count>(from, stride, at)); });
  }

  // One tree for each column. `stack` has a row for each level.
  template <class From>
  [[gnu::noinline]] static void rows(const From& from, int64_t count, int64_t stride, int64_t width,
                                     T* to, T* stack) {
    if (count == 1) return few_rows<1>(from, stride, width, to);
    if (count == 2) return few_rows<2>(from, stride, width, to);
    if (count == 4) return few_rows<4>(from, stride, width, to);
    if (count == 8) return few_rows<8>(from, stride, width, to);
    const int64_t left = int64_t{1} << (63 - __builtin_clzll(count - 1));
    rows(from, left, stride, width, to, stack);
    rows(from + left * stride, count - left, stride, width, stack, stack + kWidestColumns);
    for_each_vector<T>(width,
                       [&](auto at) { at.store(to, F::apply(at.load(to), at.load(stack))); });
  }
};

}  // namespace ndb::cpu::NDB_ISA
