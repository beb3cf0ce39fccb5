// Runs of cheap links, which stay in registers, and the reductions of a nest's tiles.
#include "cpu/nest_kernels.h"
#include "cpu/simd/install.h"
#include "cpu/simd/pairwise.h"

namespace ndb::cpu::NDB_ISA {
namespace {

template <class F>
struct Reversed {
  template <class V>
  NDB_LANE static V apply(V a, V b) {
    return F::apply(b, a);
  }
};

template <class Comparison>
struct AsBits {
  template <class V>
  NDB_LANE static V apply(V a, V b) {
    return V(Comparison::apply(a, b));
  }
};

struct Second {
  template <class V>
  NDB_LANE static V apply(V /*a*/, V b) {
    return b;
  }
};

// `Count` vectors, or with none the first `lanes_used` lanes of one.
template <class T, int Count>
class Strip {
 public:
  // Gives a vector that has a NaN if a check met one.
  NDB_LANE static Vector<T> run(const StripWork& work, std::byte* const* bases, int64_t row,
                                int64_t column, int64_t lanes_used = 0) {
    using enum StripOp;
    Strip strip(lanes_used);
    V witness{};
    const int64_t bytes = column * int64_t{sizeof(T)};
    const auto operand = [&](const StripInstruction* of) {
      return reinterpret_cast<T*>(bases[of->base] + of->offset + row * of->row_bytes +
                                  (bytes & of->column_mask));
    };
    // The commonest neighbours are tested for, since a branch costs less than the switch's jump.
    for (const StripInstruction *at = work.first, *const end = work.end;;) {
      if (at->code == code_of(load)) strip.with_array<Second>(operand(at++));
      while (at->code == code_of(multiply) && at[1].code == code_of(add, true)) {
        strip.horner_step(operand(at), operand(at + 1));
        at += 2;
      }
      T* const data = operand(at);
      // clang-format off
      switch (at++->code) {
        case code_of(load): strip.with_array<Second>(data); break;
        case code_of(load, true): strip.with_scalar<Second>(data); break;
        case code_of(add): strip.with_array<lanes::Add>(data); break;
        case code_of(add, true): strip.with_scalar<lanes::Add>(data); break;
        case code_of(subtract): strip.with_array<lanes::Subtract>(data); break;
        case code_of(subtract, true): strip.with_scalar<lanes::Subtract>(data); break;
        case code_of(subtract_from): strip.with_array<Reversed<lanes::Subtract>>(data); break;
        case code_of(subtract_from, true): strip.with_scalar<Reversed<lanes::Subtract>>(data); break;
        case code_of(multiply): strip.with_array<lanes::Multiply>(data); break;
        case code_of(multiply, true): strip.with_scalar<lanes::Multiply>(data); break;
        case code_of(divide): strip.with_array<lanes::Divide>(data); break;
        case code_of(divide, true): strip.with_scalar<lanes::Divide>(data); break;
        case code_of(divide_into): strip.with_array<Reversed<lanes::Divide>>(data); break;
        case code_of(divide_into, true): strip.with_scalar<Reversed<lanes::Divide>>(data); break;
        case code_of(maximum): strip.with_array<lanes::Maximum>(data); break;
        case code_of(maximum, true): strip.with_scalar<lanes::Maximum>(data); break;
        case code_of(minimum): strip.with_array<lanes::Minimum>(data); break;
        case code_of(minimum, true): strip.with_scalar<lanes::Minimum>(data); break;
        case code_of(less): strip.with_array<AsBits<lanes::Less>>(data); break;
        case code_of(less, true): strip.with_scalar<AsBits<lanes::Less>>(data); break;
        case code_of(less_equal): strip.with_array<AsBits<lanes::LessEqual>>(data); break;
        case code_of(less_equal, true): strip.with_scalar<AsBits<lanes::LessEqual>>(data); break;
        case code_of(choose): strip.choose_by<false>(data, operand(at), *at); ++at; break;
        case code_of(choose, true): strip.choose_by<true>(data, operand(at), *at); ++at; break;
        case code_of(negative): strip.alone<lanes::Negative>(); break;
        case code_of(abs): strip.alone<lanes::Abs>(); break;
        case code_of(square): strip.alone<lanes::Square>(); break;
        case code_of(sqrt): strip.alone<lanes::Sqrt>(); break;
        case code_of(check): witness += strip.total<kVectors>(0, 1); break;
        case code_of(prefetch): strip.fetch(data); break;
        case code_of(fold): case code_of(store): --at; break;
        default: __builtin_unreachable();
      }
      // clang-format on
      if (at->code == code_of(square)) {
        strip.alone<lanes::Square>();
        ++at;
      }
      if (at->code == code_of(store)) {
        strip.write(operand(at));
      } else if (at->code == code_of(fold)) {
        strip.add_up(operand(at) + column / (kVectors * kLanes<T>)*kParts * kLanes<T>);
      } else {
        continue;
      }
      if (++at == end) return witness;
    }
  }

 private:
  using V = Vector<T>;
  static constexpr int kVectors = Count > 0 ? Count : 1;
  static constexpr int kParts = kGroupBytes / kVectorBytes;

  NDB_LANE explicit Strip(int64_t lanes_used) : lanes_used_(lanes_used) {
#pragma GCC unroll 16
    for (int at = 0; at < kVectors; ++at) held_[at] = V{};
  }

  NDB_LANE V read(const T* from, int at) const {
    return Count > 0 ? load(from + at * kLanes<T>) : load_first(from, lanes_used_, V{} + 1);
  }

  template <class F>
  NDB_LANE void with_array(const T* from) {
#pragma GCC unroll 16
    for (int at = 0; at < kVectors; ++at) held_[at] = F::apply(held_[at], read(from, at));
  }

  template <bool kScalar>
  NDB_LANE void choose_by(const T* first, const T* second, const StripInstruction& of_second) {
    of_second.code == code_of(StripOp::choose, true) ? blend<kScalar, true>(first, second)
                                                     : blend<kScalar, false>(first, second);
  }

  template <bool kFirstIsScalar, bool kSecondIsScalar>
  NDB_LANE void blend(const T* first, const T* second) {
    using Bits = lanes::Mask<V>;
    // Or else GCC loads what the variants share ahead of them all, and runs out of registers.
    asm volatile("" : "+r"(first));
#pragma GCC unroll 16
    for (int at = 0; at < kVectors; ++at) {
      const V a = kFirstIsScalar ? *first - V{} : read(first, at);
      const V b = kSecondIsScalar ? *second - V{} : read(second, at);
      held_[at] = V((Bits(held_[at]) & Bits(a)) | (~Bits(held_[at]) & Bits(b)));
    }
  }

  // With both roundings.
  NDB_LANE void horner_step(const T* factors, const T* coefficient) {
    const V addend = *coefficient - V{};
#pragma GCC unroll 16
    for (int at = 0; at < kVectors; ++at) held_[at] = held_[at] * read(factors, at) + addend;
  }

  template <class F>
  NDB_LANE void with_scalar(const T* from) {
    const V operand = *from - V{};
#pragma GCC unroll 16
    for (int at = 0; at < kVectors; ++at) held_[at] = F::apply(held_[at], operand);
  }

  template <class F>
  NDB_LANE void alone() {
#pragma GCC unroll 16
    for (int at = 0; at < kVectors; ++at) held_[at] = F::apply(held_[at]);
  }

  template <int Vectors>
  NDB_LANE V total(int first, int step) const {
    if constexpr (Vectors == 1) {
      return held_[first];
    } else {
      return total<Vectors / 2>(first, step) + total<Vectors / 2>(first + Vectors / 2 * step, step);
    }
  }

  NDB_LANE void add_up(T* group) const {
    if constexpr (Count == kVectorRegisters / 2) {
#pragma GCC unroll 4
      for (int part = 0; part < kParts; ++part)
        store(group + part * kLanes<T>, total<Count / kParts>(part, kParts));
    }
  }

  NDB_LANE void fetch(const T* from) const {
#pragma GCC unroll 16
    for (int at = 0; at < Count; at += kParts) __builtin_prefetch(from + at * kLanes<T>);
  }

  NDB_LANE void write(T* to) const {
    if constexpr (Count == 0) return store_first(to, lanes_used_, held_[0]);
#pragma GCC unroll 16
    for (int at = 0; at < Count; ++at) store(to + at * kLanes<T>, held_[at]);
  }

  V held_[kVectors];
  int64_t lanes_used_;
};

// The columns from `first` on. A row's last strip overlaps the one before it, unless a narrower
// strip will do.
template <class T, int Count>
[[gnu::noinline]] bool strips_from(const StripWork& work, std::byte* const* bases, int64_t first) {
  Vector<T> witness{};
  if constexpr (Count == 0) {
    for (int64_t row = 0; row < work.rows; ++row)
      witness += Strip<T, 0>::run(work, bases, row, first, work.columns - first);
    return lanes::any<Vector<T>>(lanes::is_nan(witness));
  } else {
    constexpr int64_t kWidth = int64_t{Count} * kLanes<T>;
    const int64_t last = work.columns - kWidth;
    const int64_t left_over = Count > 1 ? kWidth / 2 : 0;
    if (last < 0 || work.columns - first <= left_over)
      return strips_from<T, Count / 2>(work, bases, first);
    int64_t column = first;
    for (int64_t row = 0; row < work.rows; ++row) {
      for (column = first; column + left_over < work.columns; column += kWidth)
        witness += Strip<T, Count>::run(work, bases, row, column < last ? column : last);
    }
    const bool met_nan = lanes::any<Vector<T>>(lanes::is_nan(witness));
    return (column < work.columns && strips_from<T, Count / 2>(work, bases, column)) || met_nan;
  }
}

// Reduces columns in the order of pairwise.h, in registers.
template <class F, class T>
class Columns {
 public:
  // term(load, row) gives a row's terms, where `load` reads the present columns from its start.
  NDB_LANE static void run(int64_t length, int64_t count, std::byte* target, auto term) {
    auto* to = reinterpret_cast<T*>(target);
    constexpr int kBundle = kBundleVectors * kLanes<T>;
    int64_t done = 0;
    for (; done + kBundle <= count; done += kBundle) {
      const auto whole = [done](const T* row) { return load_bundle(row + done); };
      store(to + done, of_lanes<kGroup>(0, length, [=](int64_t row) { return term(whole, row); }));
    }
    for (; done < count; done += kLanes<T>) {
      const LastVector<T> at{done, count - done < kLanes<T> ? count - done : kLanes<T>};
      const auto part = [at](const T* row) { return at.load(row); };
      at.store(to, of_lanes<kGroup>(0, length, [=](int64_t row) { return term(part, row); }));
    }
  }

 private:
  static constexpr int kGroup = kGroupBytes / sizeof(T);

  // `length` counts the rows from `first` on.
  template <int Lanes>
  NDB_LANE static auto of_lanes(int64_t first, int64_t length, auto read) {
    if constexpr (Lanes == 1) {
      if (length > 4 * kGroup) return of_lane(first, (length + kGroup - 1) / kGroup, read);
      const auto one = read(first);
      if (length <= kGroup) return one;
      const auto two = F::apply(one, read(first + kGroup));
      if (length <= 2 * kGroup) return two;
      const auto third = read(first + 2 * kGroup);
      if (length <= 3 * kGroup) return F::apply(two, third);
      return F::apply(two, F::apply(third, read(first + 3 * kGroup)));
    } else {
      constexpr int kHalf = Lanes / 2;
      const auto left = of_lanes<kHalf>(first, length, read);
      if (length <= kHalf) return left;
      return F::apply(left, of_lanes<kHalf>(first + kHalf, length - kHalf, read));
    }
  }

  template <class Read>
  [[gnu::noinline]] static auto of_lane(int64_t first, int64_t count, Read read)
      -> decltype(read(first)) {
    if (count == 1) return read(first);
    if (count == 2) return F::apply(read(first), read(first + kGroup));
    const int64_t left = int64_t{1} << (63 - __builtin_clzll(count - 1));
    return F::apply(of_lane(first, left, read), of_lane(first + left * kGroup, count - left, read));
  }
};

template <class F, class T>
[[gnu::flatten]] void columns(const std::byte* from, int64_t length, int64_t stride, int64_t count,
                              std::byte* to) {
  Columns<F, T>::run(length, count, to, [=](auto load, int64_t row) {
    return load(reinterpret_cast<const T*>(from) + row * stride);
  });
}

template <class T>
[[gnu::flatten]] void distances(Rows points, Rows centre, int64_t length, int64_t count,
                                std::byte* to) {
  Columns<lanes::Add, T>::run(length, count, to, [=](auto load, int64_t row) {
    return lanes::Square::apply(
        load(reinterpret_cast<const T*>(points.data) + row * points.stride) -
        reinterpret_cast<const T*>(centre.data)[row * centre.stride]);
  });
}

template <class F, class T>
void fold(const std::byte* from, int64_t length, std::byte* to) {
  Pairwise<F, T>::fold(reinterpret_cast<const T*>(from), length, reinterpret_cast<T*>(to));
}

template <class T>
void dot_lines(const std::byte* a, const std::byte* b, int64_t length, int64_t count,
               std::byte* to) {
  const auto totals = [=](auto terms) {
    Pairwise<lanes::Add, T>::totals(terms, length, length, count, reinterpret_cast<T*>(to));
  };
  const auto* first = reinterpret_cast<const T*>(a);
  a == b ? totals(Squares<T>{first}) : totals(Products<T>{first, reinterpret_cast<const T*>(b)});
}

template <class T, class... Reducers>
constexpr NestKernels kNestKernels{
    [](const StripWork& work, std::byte* const* bases) {
      static_assert(kVectorRegisters / 2 * kVectorBytes <= kStripBytes);
      return strips_from<T, kVectorRegisters / 2>(work, bases, 0);
    },
    {fold<Reducers, T>...},
    {columns<Reducers, T>...},
    dot_lines<T>,
    distances<T>,
    kVectorRegisters / 2 * kVectorBytes};

}  // namespace

void install_nests(Kernels& table) {
  for_each_float(table, []<class T>(T, int /*dtype*/, FloatKernels& own) {
    own.nests = &kNestKernels<T, lanes::Add, lanes::Multiply, lanes::Maximum, lanes::Minimum>;
  });
}

}  // namespace ndb::cpu::NDB_ISA
