// A matrix of vectors, which is one small matrix in each lane, and its way to and from memory.
//
// Functions take a matrix by reference and copy it. Passing it by value stalls on the stores that
// made it, and using the reference reads it again after every store.
#pragma once

#include "cpu/linalg/matrix.h"
#include "cpu/linalg/small_kernels.h"
#include "cpu/simd/partial.h"
#include "cpu/simd/transpose.h"

namespace ndb::cpu::NDB_ISA::in_lanes {

using namespace lanes;
using linalg::Matrix;

// The matrices of a stack that share the vectors.
struct Group {
  int64_t first, count;
};

// Fewer elements than this are quicker to move one by one than to transpose.
constexpr int64_t kFewestTransposed = 3;

// Element j of each lane's run of `count` goes to `to[j]`. The runs lie `stride` apart.
template <class T>
void spread_runs(const T* from, int64_t stride, int64_t count, Vector<T>* to) {
  constexpr int kCount = kLanes<T>;
  for (int64_t done = 0; done < count; done += kCount) {
    const int64_t start = std::max<int64_t>(std::min(done, count - kCount), 0);
    Vector<T> square[kCount];
    const T* run = from + start;
#pragma GCC unroll 16
    for (int lane = 0; lane < kCount; ++lane, run += stride) {
      square[lane] = count < kCount ? load_first(run, count, Vector<T>{}) : load(run);
      __builtin_prefetch(run + 2 * kCount * stride);
    }
    transpose<T>(square);
#pragma GCC unroll 16
    for (int at = 0; at < kCount; ++at) to[start + at] = square[at];
  }
}

// The reverse, to runs that touch.
template <class T>
void collect_runs(const Vector<T>* from, int64_t count, T* to) {
  constexpr int kCount = kLanes<T>;
  for (int64_t done = 0; done < count; done += kCount) {
    const int64_t start = std::max<int64_t>(std::min(done, count - kCount), 0);
    Vector<T> square[kCount];
#pragma GCC unroll 16
    for (int at = 0; at < kCount; ++at) square[at] = from[std::min(start + at, count - 1)];
    transpose<T>(square);
    T* run = to + start;
#pragma GCC unroll 16
    for (int lane = 0; lane < kCount; ++lane, run += count) {
      count < kCount ? store_first(run, count, square[lane]) : store(run, square[lane]);
      __builtin_prefetch(run + 2 * kCount * count, 1);
    }
  }
}

// Into a row-major matrix. Lanes that the group leaves over repeat its first matrix.
template <class V>
[[gnu::noinline]] void load_group(const SmallStack& stack, Group group, V* to) {
  using T = Element<V>;
  const auto [data, rows, columns, stride, row_stride, column_stride] = stack;
  const T* from = reinterpret_cast<const T*>(data) + group.first * stride;
  if (group.count == kLanes<T> && rows * columns >= kFewestTransposed) {
    if ((rows == 1 || row_stride == columns) && (columns == 1 || column_stride == 1))
      return spread_runs(from, stride, rows * columns, to);
    if (row_stride == 1 && column_stride == rows) {
      V by_columns[kLongestSmallSide * kLongestSmallSide];
      spread_runs(from, stride, rows * columns, by_columns);
      for (int64_t i = 0; i < rows; ++i)
        for (int64_t j = 0; j < columns; ++j) *to++ = by_columns[j * rows + i];
      return;
    }
  }
  for (int64_t i = 0; i < rows; ++i) {
    for (int64_t j = 0; j < columns; ++j, ++to) {
      const T* element = from + i * row_stride + j * column_stride;
      *to = splat<V>(*element);
      for (int64_t lane = 1; lane < group.count; ++lane)
        reinterpret_cast<T*>(to)[lane] = element[lane * stride];
    }
  }
}

// It takes as many elements as the result has.
template <class V, class Stored = Element<V>>
[[gnu::noinline]] void store_group(const V* from, Group group, SmallResult result) {
  using T = Element<V>;
  Stored* to = reinterpret_cast<Stored*>(result.data) + group.first * result.elements;
  if constexpr (std::is_same_v<Stored, T>) {
    if (result.elements == 1) return store_first(to, group.count, *from);
    if (group.count == kLanes<T> && result.elements >= kFewestTransposed)
      return collect_runs(from, result.elements, to);
  }
  for (int64_t lane = 0; lane < group.count; ++lane) {
    for (int64_t at = 0; at < result.elements; ++at)
      *to++ = static_cast<Stored>(reinterpret_cast<const T*>(from + at)[lane]);
  }
}

// Row-major, with its own memory.
template <class V>
class LaneMatrix : public Matrix<V> {
 public:
  LaneMatrix(int64_t rows, int64_t columns) : Matrix<V>{room_, rows, columns, columns} {}
  LaneMatrix(const SmallStack& stack, Group group) : LaneMatrix(stack.rows, stack.columns) {
    load_group(stack, group, room_);
  }
  LaneMatrix(const LaneMatrix&) = delete;
  LaneMatrix& operator=(const LaneMatrix&) = delete;

 private:
  V room_[kLongestSmallSide * kLongestSmallSide];
};

template <class V>
[[gnu::noinline]] void set_to_identity(const Matrix<V>& given_a) {
  const Matrix<V> a = given_a;
  for (int64_t i = 0; i < a.rows; ++i)
    for (int64_t j = 0; j < a.columns; ++j) a(i, j) = i == j ? splat<V>(1) : V{};
}

template <class V>
[[gnu::noinline]] void clear_below_diagonal(const Matrix<V>& given_a) {
  const Matrix<V> a = given_a;
  for (int64_t j = 0; j < a.columns; ++j)
    for (int64_t i = j + 1; i < a.rows; ++i) a(i, j) = V{};
}

template <class V>
NDB_LANE void swap_where(Mask<V> mask, V& x, V& y) {
  const V first = x, second = y;
  x = select(mask, second, first);
  y = select(mask, first, second);
}

}  // namespace ndb::cpu::NDB_ISA::in_lanes
