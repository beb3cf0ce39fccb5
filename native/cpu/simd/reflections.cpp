// Products of a column-major matrix and vectors, real or complex, which reflectors are made of.
#include "cpu/reflection_kernels.h"
#include "cpu/simd/install.h"
#include "cpu/simd/partial.h"
#include "cpu/simd/secular.h"

namespace ndb::cpu::NDB_ISA {
namespace {

// Columns that are read together. It is part of the bits of a Hermitian product.
constexpr int kTogether = 4;
constexpr int kParts = 64 / kVectorBytes;

// The first half of the lanes plus the second, again and again.
template <class V, int... Lane>
NDB_LANE auto folded(V x, std::integer_sequence<int, Lane...> /*half*/) {
  constexpr int kHalf = sizeof...(Lane);
  if constexpr (kHalf == 1) {
    return x[0] + x[1];
  } else {
    return folded(
        __builtin_shufflevector(x, x, Lane...) + __builtin_shufflevector(x, x, (kHalf + Lane)...),
        std::make_integer_sequence<int, kHalf / 2>());
  }
}

template <class T>
class ColumnLoops {
 public:
  static constexpr ColumnKernels<T> kernels() {
    return {dots, accumulate, add_outer, hermitian, round_trip, scale, largest};
  }

 private:
  using R = RealOf<T>;
  using V = Vector<R>;
  static constexpr int kReals = kIsComplex<T> ? 2 : 1;
  static constexpr std::make_integer_sequence<int, kLanes<R>> kAllLanes{};

  NDB_LANE static R* reals(T* x) { return reinterpret_cast<R*>(x); }
  NDB_LANE static const R* reals(const T* x) { return reinterpret_cast<const R*>(x); }

  template <int... Lane>
  NDB_LANE static V swapped(V x, std::integer_sequence<int, Lane...> /*lanes*/) {
    return __builtin_shufflevector(x, x, (Lane ^ 1)...);
  }
  template <int... Lane>
  NDB_LANE static V alternating(R x, std::integer_sequence<int, Lane...> /*lanes*/) {
    return V{(Lane % 2 == 0 ? R{-1} : R{1})...} * x;
  }

  NDB_LANE static T multiply_add(T a, T b, T c) {
    if constexpr (kIsComplex<T>) {
      return {lanes::fma(-a.im, b.im, lanes::fma(a.re, b.re, c.re)),
              lanes::fma(a.im, b.re, lanes::fma(a.re, b.im, c.im))};
    } else {
      return lanes::fma(a, b, c);
    }
  }

  // One number, ready to multiply vectors.
  struct Multiplier {
    NDB_LANE void set(T x) {
      re = lanes::splat<V>(real_part(x));
      if constexpr (kIsComplex<T>) im = alternating(x.im, kAllLanes);
    }
    NDB_LANE V add_to(V sum, V x) const {
      sum = lanes::fma(re, x, sum);
      if constexpr (kIsComplex<T>) sum = lanes::fma(im, swapped(x, kAllLanes), sum);
      return sum;
    }
    V re, im;
  };

  // Of conjugate(a) x.
  struct Sum {
    NDB_LANE void add(int part, V a, V x) {
      parts[0][part] = lanes::fma(a, x, parts[0][part]);
      if constexpr (kIsComplex<T>) {
        const V turned = swapped(x, kAllLanes) * alternating(-1, kAllLanes);
        parts[1][part] = lanes::fma(a, turned, parts[1][part]);
      }
    }
    NDB_LANE T total() const {
      if constexpr (kIsComplex<T>) {
        return {total_of(parts[0]), total_of(parts[1])};
      } else {
        return total_of(parts[0]);
      }
    }
    // Adding zero drops a zero's sign, which unused lanes could otherwise decide.
    NDB_LANE static R total_of(const V* x) {
      V sum = x[0];
      if constexpr (kParts == 2) sum = x[0] + x[1];
      if constexpr (kParts == 4) sum = (x[0] + x[2]) + (x[1] + x[3]);
      return folded(sum, std::make_integer_sequence<int, kLanes<R> / 2>()) + 0;
    }
    V parts[kReals][kParts] = {};
  };

  // Columns past the matrix's end repeat its last.
  struct Group {
    NDB_LANE Group(const Columns<T>& a, int64_t start, int64_t first_row = 0)
        : first(start), count(a.count - start < kTogether ? a.count - start : kTogether) {
#pragma GCC unroll 4
      for (int at = 0; at < kTogether; ++at)
        columns[at] = reals(a.data + number(at) * a.stride + first_row);
    }
    NDB_LANE int64_t number(int at) const { return first + (at < count ? at : count - 1); }
    NDB_LANE void read(const T* x, Multiplier* factors) const {
#pragma GCC unroll 4
      for (int at = 0; at < kTogether; ++at) factors[at].set(at < count ? x[first + at] : T{});
    }
    NDB_LANE void write(const Sum* sums, T* y) const {
#pragma GCC unroll 4
      for (int at = 0; at < kTogether; ++at) y[number(at)] = sums[at].total();
    }

    int64_t first, count;
    R* columns[kTogether];
  };

  // Calls body(part, position) over a column, with the first few elements last.
  template <class Body>
  NDB_LANE static void down(int64_t rows, const Body& body) {
    const int64_t length = rows * kReals, head = length & (kParts * kLanes<R> - 1);
    for (int64_t at = head; at < length; at += kParts * kLanes<R>) {
#pragma GCC unroll 4
      for (int part = 0; part < kParts; ++part) body(part, WholeVector<R>{at + part * kLanes<R>});
    }
#pragma GCC unroll 4
    for (int part = 0; part < kParts; ++part) {
      const int64_t rest = head - part * kLanes<R>;
      if (rest > 0)
        body(part, LastVector<R>{part * kLanes<R>, rest < kLanes<R> ? rest : kLanes<R>});
    }
  }

  // Sums one group's products with x, while another's multiples are added to y.
  NDB_LANE static void sum_and_add(int64_t rows, const Group& summed, const T* x, Sum* sums,
                                   const Group& added, const Multiplier* factors, T* y) {
    down(rows, [&](int part, auto at) __attribute__((always_inline)) {
      const V given = at.load(reals(x));
      V total = at.load(reals(y));
#pragma GCC unroll 4
      for (int each = 0; each < kTogether; ++each) {
        sums[each].add(part, at.load(summed.columns[each]), given);
        total = factors[each].add_to(total, at.load(added.columns[each]));
      }
      at.store(reals(y), total);
    });
  }

  [[gnu::noinline]] static void dots(const Columns<T>& matrix, const T* x, T* y) {
    const Columns<T> a = matrix;  // a local copy, which no store can alias
    for (int64_t first = 0; first < a.count; first += kTogether) {
      const Group group(a, first);
      Sum sums[kTogether];
      down(a.rows, [&](int part, auto at) __attribute__((always_inline)) {
        const V given = at.load(reals(x));
#pragma GCC unroll 4
        for (int each = 0; each < kTogether; ++each)
          sums[each].add(part, at.load(group.columns[each]), given);
      });
      group.write(sums, y);
    }
  }

  [[gnu::noinline]] static void accumulate(const Columns<T>& matrix, const T* x, T* y) {
    const Columns<T> a = matrix;
    for (int64_t first = 0; first < a.count; first += kTogether) {
      const Group group(a, first);
      Multiplier factors[kTogether];
      group.read(x, factors);
      down(a.rows, [&](int /*part*/, auto at) __attribute__((always_inline)) {
        V total = at.load(reals(y));
#pragma GCC unroll 4
        for (int each = 0; each < kTogether; ++each)
          total = factors[each].add_to(total, at.load(group.columns[each]));
        at.store(reals(y), total);
      });
    }
  }

  static void add_outer(const Columns<T>& matrix, const T* x, const T* y) {
    const Columns<T> a = matrix;
    for (int64_t first = 0; first < a.count; first += kTogether) {
      const Group group(a, first);
      Multiplier factors[kTogether];
#pragma GCC unroll 4
      for (int each = 0; each < kTogether; ++each) factors[each].set(y[group.number(each)]);
      down(a.rows, [&](int /*part*/, auto at) __attribute__((always_inline)) {
        const V given = at.load(reals(x));
        V totals[kTogether];
#pragma GCC unroll 4
        for (int each = 0; each < kTogether; ++each)
          totals[each] = factors[each].add_to(at.load(group.columns[each]), given);
#pragma GCC unroll 4
        for (int each = 0; each < kTogether; ++each) at.store(group.columns[each], totals[each]);
      });
    }
  }

  // The first group is the short one, so that the others' columns fill whole vectors more often.
  static void hermitian(const Columns<T>& matrix, const T* x, T* y) {
    Columns<T> a = matrix;
    const int64_t count = a.count;
    for (int64_t first = 0; first < count; first = a.count) {
      a.count = first + (count - first - 1) % kTogether + 1;
      const Group group(a, first, a.count);
      Multiplier factors[kTogether];
      group.read(x, factors);
      Sum sums[kTogether];
      sum_and_add(a.rows - a.count, group, x + a.count, sums, group, factors, y + a.count);
      const T* corner = a.data + first * a.stride + first;
#pragma GCC unroll 4
      for (int row = 0; row < kTogether; ++row) {
        if (row >= group.count) break;
        T total = sums[row].total();
#pragma GCC unroll 4
        for (int column = 0; column < kTogether; ++column) {
          if (column >= group.count) break;
          const T element = column < row   ? corner[column * a.stride + row]
                            : column > row ? conjugate(corner[row * a.stride + column])
                                           : T(real_part(corner[row * a.stride + row]));
          total = multiply_add(element, x[first + column], total);
        }
        y[first + row] += total;
      }
    }
  }

  // A group is added to z while the next is summed, so that memory is read without a pause.
  static void round_trip(const Columns<T>& matrix, const T* x, T* y, T factor, T* r, T* z) {
    const Columns<T> a = matrix;
    dots({a.data, a.rows, a.count < kTogether ? a.count : kTogether, a.stride}, x, y);
    for (int64_t first = 0; first < a.count; first += kTogether) {
      const Group group(a, first);
      for (int64_t at = first; at < first + group.count; ++at)
        r[at] = multiply_add(factor, y[at], r[at] + conjugate(a.data[at * a.stride]));
      if (first + kTogether >= a.count)
        return accumulate({a.data + first * a.stride, a.rows, group.count, a.stride}, r + first, z);
      const Group next(a, first + kTogether);
      Multiplier factors[kTogether];
      group.read(r, factors);
      Sum sums[kTogether];
      sum_and_add(a.rows, next, x, sums, group, factors, z);
      next.write(sums, y);
    }
  }

  static void scale(T* x, int64_t length, T factor) {
    Multiplier by;
    by.set(factor);
    down(length, [&](int /*part*/, auto at) __attribute__((always_inline)) {
      at.store(reals(x), by.add_to(lanes::splat<V>(-0.0), at.load(reals(x))));
    });
  }

  // As integers, sizes keep their order and NaN is above them all.
  static R largest(const T* x, int64_t length) {
    lanes::Bits<V> most{};
    for_each_vector<R>(length * kReals, [&](auto at) {
      const lanes::Bits<V> size = lanes::bits(lanes::abs(at.load(reals(x))));
      most = size > most ? size : most;
    });
    lanes::Bits<R> found = 0;
    for (int lane = 0; lane < kLanes<R>; ++lane) found = most[lane] > found ? most[lane] : found;
    return lanes::bit_cast<R>(found);
  }
};

constexpr ReflectionKernels kKernels{
    {ColumnLoops<float>::kernels(), ColumnLoops<double>::kernels(),
     ColumnLoops<Complex<float>>::kernels(), ColumnLoops<Complex<double>>::kernels()},
    {secular::solve, secular::fit_weights, secular::vectors, secular::count_below}};

}  // namespace

void install_reflections(Kernels& table) {
  for (FloatKernels& own : table.floats) own.reflections = &kKernels;
}

}  // namespace ndb::cpu::NDB_ISA
