// The steps of elimination that are no matrix product. Each element takes its terms in order, one
// fused multiply-add each, so the width of a vector never shows in the bits.
#include "cpu/linalg/elimination_kernels.h"
#include "cpu/simd/epilogue.h"
#include "cpu/simd/install.h"
#include "cpu/simd/permute.h"

namespace ndb::cpu::NDB_ISA {
namespace {

template <class Integers>
NDB_LANE Integers lane_numbers() {
  Integers numbers{};
#pragma GCC unroll 16
  for (size_t lane = 0; lane < sizeof numbers / sizeof numbers[0]; ++lane) numbers[lane] = lane;
  return numbers;
}

// For permute_words: each lane takes the one whose number differs from its own in these bits.
template <class T>
NDB_LANE Words exchange_of(int bits) {
  return lane_numbers<Words>() ^ static_cast<int32_t>(bits * sizeof(T) / 4);
}

template <class T>
void pack(Rows from, Rows to, int64_t rows, int64_t columns, PairChange change) {
  using V = Vector<T>;
  const V signs = lanes::select((lane_numbers<lanes::Bits<V>>() & 1) == 0,
                                lanes::splat<V>(change.negates_first ? -1 : 1),
                                lanes::splat<V>(change.negates_second ? -1 : 1));
  const Words partners = exchange_of<T>(1);
  for (int64_t row = 0; row < rows; ++row) {
    for_each_vector<T>(columns, [&](auto at) __attribute__((always_inline)) {
      V x = at.load(row_of<T>(from, row));
      if (change.swaps) x = permute_words(x, partners);
      store(row_of<T>(to, row) + at.at, lanes::flip_sign(x, signs));
    });
  }
}

template <class T>
void swap_rows(Rows rows, int64_t columns, const int64_t* pivots, int64_t first, int64_t end) {
  for (int64_t row = first; row < end; ++row) {
    T* own = row_of<T>(rows, row);
    T* other = row_of<T>(rows, pivots[row]);
    for (int64_t at = 0; at < columns; at += kLanes<T>) {
      const Vector<T> held = load(own + at);
      store(own + at, load(other + at));
      store(other + at, held);
    }
  }
}

template <class T>
class Leaves {
 public:
  static void lu(const Leaf& given, int64_t* pivots) {
    const Leaf leaf = given;  // a local copy, which no store can alias
    Largest largest;
    for_rows(leaf, 0, [&](int64_t at, Numbers rows, Mask wanted) {
      largest.meet(load(row_of<T>(leaf.columns, 0) + at), rows, wanted);
    });
    for (int64_t step = 0; step < leaf.width && step < leaf.height; ++step) {
      const int64_t pivot = pivots[step] = largest.first_row();
      T factors[kWidth];
      for (int64_t column = 0; column < leaf.width; ++column) {
        T* values = row_of<T>(leaf.columns, column);
        factors[column] = values[pivot];
        values[pivot] = values[step];
        values[step] = factors[column];
      }
      // Below a pivot of zero there are only zeros.
      largest = eliminate<true>(leaf, step, factors[step] == 0 ? 1 : factors[step], factors);
    }
  }

  static bool cholesky(const Leaf& given) {
    const Leaf leaf = given;
    for (int64_t step = 0; step < leaf.width; ++step) {
      T* values = row_of<T>(leaf.columns, step);
      if (!(values[step] > 0)) return false;
      const T root = lanes::sqrt(values[step]);
      T factors[kWidth];
#pragma GCC unroll 4
      for (int at = 0; at < kWidth; at += kLanes<T>) store(factors + at, load(values + at) / root);
      eliminate<false>(leaf, step, root, factors);
      values[step] = root;
    }
    return true;
  }

 private:
  using V = Vector<T>;
  using Numbers = lanes::Bits<V>;
  using Mask = lanes::Mask<V>;
  static constexpr int kWidth = kLeafBytes / sizeof(T);

  // The largest size that each lane has met, and its first row. NaN counts as infinite.
  struct Largest {
    V sizes = lanes::splat<V>(-1);
    Numbers rows = {};

    NDB_LANE void meet(V values, Numbers their_rows, Mask wanted) {
      const V size = lanes::at_most(lanes::infinity<V>(), lanes::abs(values));
      const Mask wins = wanted & (size > sizes);
      sizes = wins ? size : sizes;
      rows = wins ? their_rows : rows;
    }

    NDB_LANE int64_t first_row() const {
      V most = sizes;
#pragma GCC unroll 4
      for (int bit = 1; bit < kLanes<T>; bit *= 2)
        most = lanes::at_least(most, permute_words(most, exchange_of<T>(bit)));
      Numbers first = sizes == most ? rows : Numbers{} + INT32_MAX;
#pragma GCC unroll 4
      for (int bit = 1; bit < kLanes<T>; bit *= 2) {
        const Numbers other = permute_words(first, exchange_of<T>(bit));
        first = other < first ? other : first;
      }
      return first[0];
    }
  };

  // Calls body(offset, rows, which of them are wanted) for the vectors from row `first` down.
  template <class Body>
  NDB_LANE static void for_rows(const Leaf& leaf, int64_t first, const Body& body) {
    using Number = lanes::Bits<T>;
    int64_t at = first & -kLanes<T>;
    Numbers rows = lane_numbers<Numbers>() + static_cast<Number>(at);
    for (; at < leaf.height; at += kLanes<T>, rows += kLanes<T>) {
      body(at, rows,
           (rows >= static_cast<Number>(first)) & (rows < static_cast<Number>(leaf.height)));
    }
  }

  // Divides a column below its diagonal, and takes multiples of it from the later ones. It may seek
  // the next pivot on the way.
  template <bool kSeeks>
  NDB_LANE static Largest eliminate(const Leaf& leaf, int64_t step, T divisor, const T* factors) {
    Largest largest;
    for_rows(leaf, step + 1, [&](int64_t at, Numbers rows, Mask wanted) {
      T* values = row_of<T>(leaf.columns, step) + at;
      const V multipliers = wanted ? load(values) / divisor : load(values);
      store(values, multipliers);
      const auto reduce = [&](int64_t column) {
        values += leaf.columns.stride;
        const V old = load(values);
        const V rest =
            wanted ? lanes::fma(-multipliers, lanes::splat<V>(factors[column]), old) : old;
        store(values, rest);
        return rest;
      };
      int64_t column = step + 1;
      if (kSeeks && column < leaf.width) largest.meet(reduce(column++), rows, wanted);
      for (; column < leaf.width; ++column) reduce(column);
    });
    return largest;
  }
};

// One right side, as a vector of one lane.
template <class T>
struct OneColumn {
  int64_t at;
  NDB_LANE T load(const T* row) const { return row[at]; }
  NDB_LANE void store(T* row, T value) const { row[at] = value; }
};

// Solves a few rows by a few vectors in registers, once the rows above them are solved.
template <class T, int kRows, int kVectors, class Position>
NDB_LANE void substitute_rows(const Substitution& work, int64_t first, Position at) {
  using V = decltype(at.load(nullptr));
  const Grid triangle = work.triangle;
  const T* factors = reinterpret_cast<const T*>(triangle.data) + first * triangle.row_stride;
  const auto factor = [&](int row, int64_t column) {
    return lanes::splat<V>(factors[row * triangle.row_stride + column * triangle.column_stride]);
  };
  const auto side = [&](int64_t row, int vector) {
    return row_of<T>(work.sides, row) + vector * kLanes<T>;
  };
  V x[kRows][kVectors];
  const auto each = [&](int first_row, const auto& body) __attribute__((always_inline)) {
#pragma GCC unroll 4
    for (int row = first_row; row < kRows; ++row) {
#pragma GCC unroll 4
      for (int vector = 0; vector < kVectors; ++vector) body(x[row][vector], row, vector);
    }
  };
  each(0, [&](V& rest, int row, int vector) { rest = at.load(side(first + row, vector)); });
  for (int64_t term = 0; term < first; ++term) {
    each(0, [&](V& rest, int row, int vector) {
      rest = lanes::fma(-factor(row, term), at.load(side(term, vector)), rest);
    });
  }
#pragma GCC unroll 4
  for (int solved = 0; solved < kRows; ++solved) {
    if (!work.unit) {
#pragma GCC unroll 4
      for (V& rest : x[solved]) rest /= factor(solved, first + solved);
    }
    each(solved + 1, [&](V& rest, int row, int vector) {
      rest = lanes::fma(-factor(row, first + solved), x[solved][vector], rest);
    });
  }
  each(0, [&](V& solution, int row, int vector) { at.store(side(first + row, vector), solution); });
}

// The odd rows go first, where they have the fewest terms.
template <class T, int kVectors, class Position>
[[gnu::flatten, gnu::noinline]] void substitute_columns(const Substitution& given, Position at) {
  constexpr int kRows = 4;
  const Substitution work = given;
  int64_t row = 0;
  for (; row < work.order % kRows; ++row) substitute_rows<T, 1, kVectors>(work, row, at);
  for (; row < work.order; row += kRows) substitute_rows<T, kRows, kVectors>(work, row, at);
}

template <class T>
void substitute(const Substitution& work) {
  if (work.columns == 1) return substitute_columns<T, 1>(work, OneColumn<T>{0});
  int64_t at = 0;
  const auto take = [&]<int kVectors>() {
    for (; at + (kVectors - 1) * kLanes<T> < work.columns; at += kVectors * kLanes<T>)
      substitute_columns<T, kVectors>(work, WholeVector<T>{at});
  };
  take.template operator()<kTileVectors>();
  take.template operator()<2>();
  take.template operator()<1>();
}

}  // namespace

void install_elimination(Kernels& table) {
  for_each_float(table, []<class T>(T, int, FloatKernels& own) {
    static constexpr EliminationKernels kKernels{pack<T>, swap_rows<T>, Leaves<T>::lu,
                                                 Leaves<T>::cholesky, substitute<T>};
    own.elimination = &kKernels;
  });
}

}  // namespace ndb::cpu::NDB_ISA
