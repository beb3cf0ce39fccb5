// These give the bits of their formulas in ops/complex_formulas.cpp.
#include "cpu/simd/install.h"
#include "cpu/simd/pairwise.h"
#include "cpu/simd/points.h"

namespace ndb::cpu::NDB_ISA {
namespace {

template <class T, class Lanes = std::make_integer_sequence<int, kLanes<T>>>
struct Interleaved;

template <class T, int... Lane>
struct Interleaved<T, std::integer_sequence<int, Lane...>> {
  using V = Vector<T>;

  NDB_LANE static V repeated(T re, T im) { return V{(Lane % 2 == 0 ? re : im)...}; }

  NDB_LANE static V product(V z, V w) {
    const V direct = __builtin_shufflevector(z, z, (Lane & ~1)...) * w;
    const V crossed =
        __builtin_shufflevector(z, z, (Lane | 1)...) * __builtin_shufflevector(w, w, (Lane ^ 1)...);
    return direct + crossed * repeated(-1, 1);
  }

  NDB_LANE static V conjugated(V z, V /*same*/) { return z * repeated(1, -1); }

  template <auto kFormula, int kLast>
  static void map(const Stream* operands, std::byte* out, int64_t count) {
    const Stream streams[] = {operands[0], operands[kLast]};
    const T* from[2];
    int64_t moves[2];
    T numbers[2][kLanes<T>];
    for (int side = 0; side < 2; ++side) {
      from[side] = reinterpret_cast<const T*>(streams[side].data);
      moves[side] = streams[side].repeated ? 0 : -1;  // a mask for positions
      if (!streams[side].repeated) continue;
      store(numbers[side], repeated(from[side][0], from[side][1]));
      from[side] = numbers[side];
    }
    T* to = reinterpret_cast<T*>(out);
    int64_t at = 0;
    for (; at + kLanes<T> <= 2 * count; at += kLanes<T>)
      store(to + at, kFormula(load(from[0] + (at & moves[0])), load(from[1] + (at & moves[1]))));
    const int64_t rest = 2 * count - at;
    if (rest == 0) return;
    store_first(to + at, rest,
                kFormula(load_first(from[0] + (at & moves[0]), rest, V{}),
                         load_first(from[1] + (at & moves[1]), rest, V{})));
  }
};

template <class V>
NDB_LANE Point<V> quotient(Point<V> z, Point<V> w) {
  using lanes::select, lanes::splat;
  using Fused = lanes::FusedMultiplyAdd;
  const V size = lanes::abs(w.re);
  const auto swaps = size < lanes::abs(w.im);
  const V larger = select(swaps, w.im, w.re);
  const V ratio = select(larger == 0, V{}, select(swaps, w.re, w.im) / larger);
  const auto is_large = size + lanes::abs(z.re) > splat<V>(lanes::kIsDouble<V> ? 0x1p960 : 0x1p100);
  const V one = select(is_large, splat<V>(0.5), splat<V>(1));
  const V p = select(swaps, ratio * one, one);
  const V q = select(swaps, one, ratio * one);
  const V divisor = Fused::apply(w.im, q, w.re * p);
  return {Fused::apply(z.im, q, z.re * p) / divisor, (z.im * p - z.re * q) / divisor};
}

template <class T>
void divide(const Stream* operands, std::byte* out, int64_t count) {
  const Stream top = operands[0], bottom = operands[1];
  for (int64_t at = 0; at < count; at += kLanes<T>) {
    const auto read = [&](Stream stream) __attribute__((always_inline)) {
      const T* from = reinterpret_cast<const T*>(stream.data);
      return stream.repeated ? in_every_lane<T>({from[0], from[1]})
                             : load_pairs(from + 2 * at, count - at);
    };
    store_pairs(reinterpret_cast<T*>(out) + 2 * at, quotient(read(top), read(bottom)), count - at);
  }
}

// As `Terms`, in the form that `three_totals` takes. The third is not needed.
template <class T>
struct ComplexProducts {
  using V = Vector<T>;
  using Parts = lanes::Pair<lanes::Pair<V>>;
  static constexpr int kLine = kAlignment / sizeof(T), kAhead = 64 * kLine;

  const T* left;
  const T* right;
  T sign;  // of the imaginary parts on the left

  NDB_LANE ComplexProducts operator+(int64_t count) const {
    return {left + 2 * count, right + 2 * count, sign};
  }
  NDB_LANE ComplexProducts line(int64_t /*number*/, int64_t /*stride*/) const { return *this; }

  NDB_LANE Parts first(int64_t count) const {
    const Points<T> z = load_pairs(left, count), w = load_pairs(right, count);
    const V im = z.im * sign;
    return {lanes::pair_of(z.re * w.re - im * w.im, z.re * w.im + im * w.re), Parts{}.second};
  }
  NDB_LANE Parts read(WholeVector<T> position) const {
    const ComplexProducts here = *this + position.at;
    for (int at = kAhead; at < kAhead + kPointSize<T>; at += kLine) {
      __builtin_prefetch(here.left + at);
      __builtin_prefetch(here.right + at);
    }
    return here.first(kLanes<T>);
  }
  NDB_LANE Parts read_first(int64_t count, Parts rest) const {
    using Number = lanes::Bits<T>;
    return first_lanes(lane_numbers<Number, kLanes<T>>() < static_cast<Number>(count), first(count),
                       rest);
  }

  // Each read prefetches, since a burst for a whole tree would stall.
  static constexpr bool is_cached = true;
  NDB_LANE void prefetch() const {}
};

template <class T>
void dot(const std::byte* left, const std::byte* right, int64_t count, bool conjugates_left,
         std::byte* out) {
  T unused;
  T* const totals[] = {reinterpret_cast<T*>(out), reinterpret_cast<T*>(out) + 1, &unused};
  const ComplexProducts<T> products{reinterpret_cast<const T*>(left),
                                    reinterpret_cast<const T*>(right),
                                    static_cast<T>(conjugates_left ? -1 : 1)};
  Pairwise<lanes::Add, T>::three_totals(products, count, 1, totals);
}

}  // namespace

void install_complex(Kernels& table) {
  for_each_float(table, []<class T>(T, int, FloatKernels& own) {
    using Own = Interleaved<T>;
    own.complex = {Own::template map<Own::product, 1>, Own::template map<Own::conjugated, 0>,
                   divide<T>, dot<T>};
  });
}

}  // namespace ndb::cpu::NDB_ISA
