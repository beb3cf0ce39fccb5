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
    for (const StripInstruction *at = work.first, *const end = work.end; at != end; ++at) {
      T* const data = reinterpret_cast<T*>(bases[at->base] + at->offset + row * at->row_bytes +
                                           (bytes & at->column_mask));
      // clang-format off
      switch (at->code) {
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
        case code_of(negative): strip.alone<lanes::Negative>(); break;
        case code_of(abs): strip.alone<lanes::Abs>(); break;
        case code_of(square): strip.alone<lanes::Square>(); break;
        case code_of(sqrt): strip.alone<lanes::Sqrt>(); break;
        case code_of(check): witness += strip.total<0, kVectors>(); break;
        case code_of(store): strip.write(data); break;
        default: __builtin_unreachable();
      }
      // clang-format on
    }
    return witness;
  }

 private:
  using V = Vector<T>;
  static constexpr int kVectors = Count > 0 ? Count : 1;

  NDB_LANE explicit Strip(int64_t lanes_used) : lanes_used_(lanes_used) {
#pragma GCC unroll 16
    for (int at = 0; at < kVectors; ++at) held_[at] = V{};
  }

  template <class F>
  NDB_LANE void with_array(const T* from) {
#pragma GCC unroll 16
    for (int at = 0; at < kVectors; ++at) {
      held_[at] = F::apply(held_[at], Count > 0 ? load(from + at * kLanes<T>)
                                                : load_first(from, lanes_used_, V{} + 1));
    }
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

  template <int First, int Vectors>
  NDB_LANE V total() const {
    if constexpr (Vectors == 1) {
      return held_[First];
    } else {
      return total<First, Vectors / 2>() + total<First + Vectors / 2, Vectors / 2>();
    }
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

// Each column is reduced in the order of pairwise.h, in registers.
template <class F, class T>
class Columns {
 public:
  static void run(const std::byte* source, int64_t length, int64_t stride, int64_t count,
                  std::byte* target) {
    const auto* from = reinterpret_cast<const T*>(source);
    auto* to = reinterpret_cast<T*>(target);
    constexpr int kBundle = kBundleVectors * kLanes<T>;
    int64_t done = 0;
    for (; done + kBundle <= count; done += kBundle) {
      const auto read = [](const T* row) { return load_bundle(row); };
      store(to + done, of_lanes<kGroup>(from + done, length, stride, read));
    }
    for (; done < count; done += kLanes<T>) {
      const int64_t used = count - done < kLanes<T> ? count - done : kLanes<T>;
      const auto read = [used](const T* row) { return load_first(row, used, Vector<T>{}); };
      store_first(to + done, used, of_lanes<kGroup>(from + done, length, stride, read));
    }
  }

 private:
  static constexpr int kGroup = kGroupBytes / sizeof(T);

  // `length` counts the rows from the first of these lanes on.
  template <int Lanes>
  NDB_LANE static auto of_lanes(const T* from, int64_t length, int64_t stride, auto read) {
    if constexpr (Lanes == 1) {
      if (length <= kGroup) return read(from);
      if (length > 4 * kGroup)
        return of_lane(from, (length + kGroup - 1) / kGroup, kGroup * stride, read);
      const auto two = F::apply(read(from), read(from + kGroup * stride));
      if (length <= 2 * kGroup) return two;
      const auto third = read(from + 2 * kGroup * stride);
      if (length <= 3 * kGroup) return F::apply(two, third);
      return F::apply(two, F::apply(third, read(from + 3 * kGroup * stride)));
    } else {
      constexpr int kHalf = Lanes / 2;
      const auto left = of_lanes<kHalf>(from, length, stride, read);
      if (length <= kHalf) return left;
      return F::apply(left, of_lanes<kHalf>(from + kHalf * stride, length - kHalf, stride, read));
    }
  }

  template <class Read>
  [[gnu::noinline]] static auto of_lane(const T* from, int64_t count, int64_t stride, Read read)
      -> decltype(read(from)) {
    if (count == 1) return read(from);
    if (count == 2) return F::apply(read(from), read(from + stride));
    const int64_t left = int64_t{1} << (63 - __builtin_clzll(count - 1));
    return F::apply(of_lane(from, left, stride, read),
                    of_lane(from + left * stride, count - left, stride, read));
  }
};

template <class F, class T>
void fold(const std::byte* from, int64_t length, std::byte* to) {
  Pairwise<F, T>::fold(reinterpret_cast<const T*>(from), length, reinterpret_cast<T*>(to));
}

template <class T, class... Reducers>
constexpr NestKernels kNestKernels{
    [](const StripWork& work, std::byte* const* bases) {
      static_assert(kVectorRegisters / 2 * kVectorBytes <= kStripBytes);
      return strips_from<T, kVectorRegisters / 2>(work, bases, 0);
    },
    {fold<Reducers, T>...},
    {Columns<Reducers, T>::run...}};

}  // namespace

void install_nests(Kernels& table) {
  for_each_float(table, []<class T>(T, int /*dtype*/, FloatKernels& own) {
    own.nests = &kNestKernels<T, lanes::Add, lanes::Multiply, lanes::Maximum, lanes::Minimum>;
  });
}

}  // namespace ndb::cpu::NDB_ISA
