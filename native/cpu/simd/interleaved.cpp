// Matrix products whose sums have the order of a matrix by a vector: term i belongs to lane i mod
// kGroup, and the lanes' sums are added as a binary tree. Here a register's lanes are results.
#include "cpu/simd/epilogue.h"
#include "cpu/simd/install.h"

namespace ndb::cpu::NDB_ISA {
namespace {

template <class T, int RowCount, int Vectors>
class InterleavedTile {
 public:
  using V = Vector<T>;

  // Rows past the matrix's end repeat its last. `right(term, vector)` gives the other factors.
  template <class Right>
  NDB_LANE static void multiply(const SmallProducts& stack, int64_t matrix, int64_t first_row,
                                int64_t first_column, const Right& right) {
    const T* left[RowCount];
#pragma GCC unroll 8
    for (int row = 0; row < RowCount; ++row) {
      left[row] =
          reinterpret_cast<const T*>(stack.left.data) + matrix * stack.left_step +
          (first_row + row < stack.rows ? first_row + row : stack.rows - 1) * stack.left.row_stride;
    }
    const InterleavedTile total = sum_of_lanes(left, stack.terms, right);
    const int64_t columns = stack.finish.columns;
    each([&](int row, int vector) {
      if (first_row + row >= stack.rows) return;
      const int64_t out_row = matrix * stack.rows + first_row + row;
      const int64_t column = first_column + vector * kLanes<T>;
      const V value = total.sums_[row][vector] + V{};  // which drops a zero's sign
      if (column + kLanes<T> <= columns) {
        finish_vector<T>(stack.finish, out_row, WholeVector<T>{column}, value);
      } else {
        finish_vector<T>(stack.finish, out_row, LastVector<T>{column, columns - column}, value);
      }
    });
  }

 private:
  static constexpr int kGroup = 64 / sizeof(T);
  static constexpr int kLevels = 4;

  template <class Body>
  NDB_LANE static void each(const Body& body) {
#pragma GCC unroll 8
    for (int row = 0; row < RowCount; ++row) {
#pragma GCC unroll 2
      for (int vector = 0; vector < Vectors; ++vector) body(row, vector);
    }
  }

  NDB_LANE void add(const InterleavedTile& other) {
    each([&](int row, int vector) { sums_[row][vector] += other.sums_[row][vector]; });
  }

  NDB_LANE void store_to(InterleavedTile& other) const {
    each([&](int row, int vector) { other.sums_[row][vector] = sums_[row][vector]; });
  }

  // Finished subtrees wait in `pending`, the largest first.
  template <class Right>
  NDB_LANE static InterleavedTile sum_of_lanes(const T* const* left, int64_t terms,
                                               const Right& right) {
    InterleavedTile pending[kLevels + 1];
    InterleavedTile* top = pending;
    InterleavedTile tile{};
    for (int lane = 0;; ++lane) {
      for (int64_t term = lane; term < terms;) {
        const bool is_later_block = term > lane;
        if (is_later_block) tile.store_to(*top);
        const int64_t end =
            term + kBlockTerms * kGroup < terms ? term + kBlockTerms * kGroup : terms;
        each([&](int row, int vector) { tile.sums_[row][vector] = V{}; });
        do {
          each([&](int row, int vector) {
            V& sum = tile.sums_[row][vector];
            sum = lanes::fma(lanes::splat<V>(left[row][term]), right(term, vector), sum);
          });
        } while ((term += kGroup) < end);
        if (is_later_block) tile.add(*top);
      }
      if (lane + 1 == kGroup || lane + 1 >= terms) break;
      for (int merged = lane; merged % 2 == 1; merged /= 2) tile.add(*--top);
      tile.store_to(*top++);
    }
    while (top != pending) tile.add(*--top);
    return tile;
  }

  V sums_[RowCount][Vectors];
};

template <class T, int Vectors>
[[gnu::flatten, gnu::noinline]] void down_a_panel(const SmallProducts& given, int64_t column) {
  const SmallProducts stack = given;  // a local copy, which no store can alias
  const T* corner = reinterpret_cast<const T*>(stack.right.data) + column;
  for (int64_t row = 0; row < stack.rows; row += kTileRows) {
    InterleavedTile<T, kTileRows, Vectors>::multiply(
        stack, 0, row, column, [&](int64_t term, int vector) {
          return load(corner + term * stack.right.row_stride + vector * kLanes<T>);
        });
  }
}

template <class T>
void by_panel(const SmallProducts& product) {
  for (int64_t column = 0; column < product.finish.columns; column += 2 * kLanes<T>) {
    const bool is_pair = column + kLanes<T> < product.finish.columns;
    (is_pair ? down_a_panel<T, 2> : down_a_panel<T, 1>)(product, column);
  }
}

template <class T>
[[gnu::flatten]] void by_small_matrices(const SmallProducts& given, int64_t begin, int64_t end) {
  const SmallProducts stack = given;
  const int64_t step = stack.right.column_stride;
  for (int64_t matrix = begin; matrix < end; ++matrix) {
    const T* right = reinterpret_cast<const T*>(stack.right.data) + matrix * stack.right_step;
    for (int64_t column = 0; column < stack.finish.columns; column += kLanes<T>) {
      InterleavedTile<T, 1, 1>::multiply(stack, matrix, 0, column, [&](int64_t term, int) {
        return load_strided(right + term * stack.right.row_stride + column * step, step,
                            stack.finish.columns - column);
      });
    }
  }
}

}  // namespace

void install_interleaved(Kernels& table) {
  for_each_float(table, []<class T>(T, int, FloatKernels& own) {
    own.interleaved = {by_panel<T>, by_small_matrices<T>};
  });
}

}  // namespace ndb::cpu::NDB_ISA
