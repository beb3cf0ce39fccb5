// Products of small matrices, alone or stacked, which are read where they lie. Each result is one
// chain of fused multiply-adds, as in a tile.
#include "cpu/simd/epilogue.h"
#include "cpu/simd/install.h"
#include "cpu/simd/permute.h"

namespace ndb::cpu::NDB_ISA {
namespace {

// Several rows at a time hide the latency of each one's chain. Rows past the end repeat the last.
template <class T, int RowCount, bool Strided>
[[gnu::flatten]] void multiply_rows(const SmallProducts& stack, int64_t begin, int64_t end) {
  // Local copies, which no store can alias.
  const Grid left = stack.left;
  const Grid right = stack.right;
  const int64_t rows = stack.rows;
  const int64_t terms = stack.terms;
  const int64_t columns = stack.finish.columns;
  const int64_t out_stride = stack.finish.out.stride;
  const Finish& finish = stack.finish;
  const bool is_bare = finish.addend_count == 0 && finish.activation.kind == Activation::Kind::none;
  for (int64_t matrix = begin; matrix < end; ++matrix) {
    for (int64_t first = 0; first < rows; first += RowCount) {
      const T* factors[RowCount];
      factors[0] = reinterpret_cast<const T*>(left.data) + matrix * stack.left_step +
                   first * left.row_stride;
#pragma GCC unroll 8
      for (int row = 1; row < RowCount; ++row)
        factors[row] = factors[row - 1] + (first + row < rows ? left.row_stride : 0);
      for_each_vector<T>(columns, [&](auto at) {
        Vector<T> sums[RowCount] = {};
        const T* line = reinterpret_cast<const T*>(right.data) + matrix * stack.right_step;
        for (int64_t term = 0; term < terms; ++term, line += right.row_stride) {
          const Vector<T> values = Strided ? load_strided(line + at.at * right.column_stride,
                                                          right.column_stride, columns - at.at)
                                           : at.load(line);
#pragma GCC unroll 8
          for (int row = 0; row < RowCount; ++row) {
            const T factor = factors[row][term * left.column_stride];
            sums[row] = lanes::fma(lanes::splat<Vector<T>>(factor), values, sums[row]);
          }
        }
        T* out = row_of<T>(finish.out, matrix * rows + first);
        const int64_t count = rows - first < RowCount ? rows - first : RowCount;
        if (is_bare && count == RowCount) {
#pragma GCC unroll 8
          for (int row = 0; row < RowCount; ++row, out += out_stride) at.store(out, sums[row]);
          return;
        }
#pragma GCC unroll 8
        for (int row = 0; row < RowCount; ++row) {
          if (row < count) finish_vector<T>(finish, matrix * rows + first + row, at, sums[row]);
        }
      });
    }
  }
}

template <class T>
void small_products(const SmallProducts& stack, int64_t begin, int64_t end) {
  const bool strided = stack.right.column_stride != 1;
  if (stack.rows > 4)
    return (strided ? multiply_rows<T, 8, true> : multiply_rows<T, 8, false>)(stack, begin, end);
  (strided ? multiply_rows<T, 4, true> : multiply_rows<T, 4, false>)(stack, begin, end);
}

// Lanes are the results of several rows. For each term, a shuffle of each operand's memory brings
// every lane its factor. `Terms` is their number, or zero for any.
template <class T, int Terms>
[[gnu::flatten]] void multiply_lanes(const SmallProducts& stack, const LaneMap& map, int64_t begin,
                                     int64_t end) {
  using V = Vector<T>;
  const Grid left = stack.left;
  const Grid right = stack.right;
  const int64_t terms = Terms > 0 ? Terms : stack.terms;
  const int64_t columns = stack.finish.columns;
  const Words from_left = load(map.left);
  const Words from_right = load(map.right);
  // The same rows of `matrices` matrices at a time, from `first` to `last`.
  const auto run = [&](int64_t first, int64_t last, int64_t matrices, int64_t row, int64_t rows) {
    const int64_t left_span = (matrices - 1) * stack.left_step + (rows - 1) * left.row_stride + 1;
    const int64_t right_span =
        (matrices - 1) * stack.right_step + (columns - 1) * right.column_stride + 1;
    const int64_t count = matrices * rows * columns;
    const int64_t left_step = matrices * stack.left_step;
    const int64_t right_step = matrices * stack.right_step;
    const int64_t out_step = matrices * stack.rows * columns;
    const T* a =
        reinterpret_cast<const T*>(left.data) + first * stack.left_step + row * left.row_stride;
    const T* b = reinterpret_cast<const T*>(right.data) + first * stack.right_step;
    T* out = row_of<T>(stack.finish.out, first * stack.rows + row);
    for (; first < last; first += matrices, a += left_step, b += right_step, out += out_step) {
      V sums{};
#pragma GCC unroll 4
      for (int64_t term = 0; term < terms; ++term) {
        sums = lanes::fma(
            permute_words(load_first(a + term * left.column_stride, left_span, V{}), from_left),
            permute_words(load_first(b + term * right.row_stride, right_span, V{}), from_right),
            sums);
      }
      count == kLanes<T> ? store(out, sums) : store_first(out, count, sums);
    }
  };
  // Few enough vectors of matrices to stay in L1 from their first rows to their last.
  const int64_t batch = 32 * map.matrices;
  for (int64_t first = begin, last = 0; first < end; first = last) {
    const int64_t matrices = end - first < map.matrices ? end - first : map.matrices;
    last = end - first < batch ? end - (end - first) % matrices : first + batch;
    for (int64_t row = 0; row < stack.rows; row += map.rows)
      run(first, last, matrices, row, stack.rows - row < map.rows ? stack.rows - row : map.rows);
  }
}

template <class T>
void tiny_products(const SmallProducts& stack, const LaneMap& map, int64_t begin, int64_t end) {
  if (stack.terms == 2) return multiply_lanes<T, 2>(stack, map, begin, end);
  if (stack.terms == 3) return multiply_lanes<T, 3>(stack, map, begin, end);
  if (stack.terms == 4) return multiply_lanes<T, 4>(stack, map, begin, end);
  multiply_lanes<T, 0>(stack, map, begin, end);
}

}  // namespace

void install_small_products(Kernels& table) {
  for_each_float(table, []<class T>(T, int, FloatKernels& own) {
    own.small_products = small_products<T>;
    own.tiny_products = tiny_products<T>;
  });
}

}  // namespace ndb::cpu::NDB_ISA
