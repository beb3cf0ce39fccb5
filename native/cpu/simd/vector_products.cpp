// Products with one row, which are bound by reading the matrix. Both read it in the order of its
// memory, and both sum exactly as tiles.cpp does.
#include "cpu/simd/epilogue.h"
#include "cpu/simd/install.h"
#include "cpu/simd/transpose.h"

namespace ndb::cpu::NDB_ISA {
namespace {

template <class T>
class VectorProducts {
 public:
  // The matrix has one row for each term.
  static void by_rows(const std::byte* vector, int64_t terms, Rows matrix, std::byte* scratch,
                      const Finish& finish) {
    const auto* x = reinterpret_cast<const T*>(vector);
    const int64_t columns = finish.columns;
    auto* totals = reinterpret_cast<T*>(scratch);
    for (int64_t first = 0; first < terms; first += kBlockTerms) {
      T* sums = first == 0 ? totals : totals + kWidestVectorProduct;
      const int64_t end = first + kBlockTerms < terms ? first + kBlockTerms : terms;
      for_each_vector<T>(columns, [&](auto at) { at.store(sums, V{}); });
      int64_t term = first;
      for (; term + 8 <= end; term += 8)
        add_rows<8>(x + term, row_of<T>(matrix, term), matrix.stride, sums, columns);
      for (; term < end; ++term)
        add_rows<1>(x + term, row_of<T>(matrix, term), matrix.stride, sums, columns);
      if (first > 0)
        for_each_vector<T>(columns,
                           [&](auto at) { at.store(totals, at.load(totals) + at.load(sums)); });
    }
    for_each_vector<T>(columns, [&](auto at) { finish_vector<T>(finish, 0, at, at.load(totals)); });
  }

  // The matrix has one row for each result. Squares of it are transposed, so that lanes are
  // results.
  static void by_columns(const std::byte* vector, int64_t terms, Rows matrix,
                         std::byte* /*scratch*/, const Finish& finish) {
    for_each_vector<T>(finish.columns, [&](auto at) {
      const int64_t left = finish.columns - at.at;
      const Square square{row_of<T>(matrix, at.at), matrix.stride,
                          left < kLanes<T> ? left : kLanes<T>};
      finish_vector<T>(finish, 0, at, total_of(reinterpret_cast<const T*>(vector), terms, square));
    });
  }

 private:
  using V = Vector<T>;

  struct Square {
    const T* corner;
    int64_t stride;
    int64_t rows;
  };

  template <int Count>
  NDB_LANE static void add_rows(const T* x, const T* rows, int64_t stride, T* sums,
                                int64_t columns) {
    V factors[Count];
#pragma GCC unroll 8
    for (int row = 0; row < Count; ++row) factors[row] = lanes::splat<V>(x[row]);
    for_each_vector<T>(columns, [&](auto at) {
      V sum = at.load(sums);
#pragma GCC unroll 8
      for (int row = 0; row < Count; ++row)
        sum = lanes::fma(factors[row], at.load(rows + row * stride), sum);
      at.store(sums, sum);
    });
  }

  NDB_LANE static V add_square(V sum, const T* x, Square square, int64_t term) {
    V lines[kLanes<T>];
    const T* row = square.corner + term;
#pragma GCC unroll 16
    for (int line = 0; line < kLanes<T>; ++line) {
      lines[line] = load(row);
      row += square.stride;
    }
    transpose<T>(lines);
#pragma GCC unroll 16
    for (int line = 0; line < kLanes<T>; ++line)
      sum = lanes::fma(lanes::splat<V>(x[term + line]), lines[line], sum);
    return sum;
  }

  [[gnu::noinline]] static V total_of(const T* x, int64_t terms, Square square) {
    V total = lanes::splat<V>(-0.0);
    int64_t first = 0;
    // One block's sum is a single chain, which leaves the processor waiting; two take turns.
    for (; square.rows == kLanes<T> && first + 2 * kBlockTerms <= terms; first += 2 * kBlockTerms) {
      V earlier{};
      V later{};
      for (int64_t term = first; term < first + kBlockTerms; term += kLanes<T>) {
        earlier = add_square(earlier, x, square, term);
        later = add_square(later, x, square, term + kBlockTerms);
      }
      total = (total + earlier) + later;
    }
    for (; first < terms; first += kBlockTerms) {
      const int64_t end = first + kBlockTerms < terms ? first + kBlockTerms : terms;
      V sum{};
      int64_t term = first;
      for (; square.rows == kLanes<T> && term + kLanes<T> <= end; term += kLanes<T>)
        sum = add_square(sum, x, square, term);
      for (; term < end; ++term) {
        V line{};
        for (int row = 0; row < square.rows; ++row)
          line[row] = square.corner[row * square.stride + term];
        sum = lanes::fma(lanes::splat<V>(x[term]), line, sum);
      }
      total += sum;
    }
    return total;
  }
};

}  // namespace

void install_vector_products(Kernels& table) {
  for_each_float(table, []<class T>(T, int, FloatKernels& own) {
    own.vector_by_rows = VectorProducts<T>::by_rows;
    own.vector_by_columns = VectorProducts<T>::by_columns;
  });
}

}  // namespace ndb::cpu::NDB_ISA
