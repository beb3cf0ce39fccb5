#include "cpu/linalg/scaling.h"

#include <mutex>

#include "core/thread_pool.h"
#include "cpu/linalg/columns.h"
#include "cpu/linalg/grids.h"

namespace ndb::cpu::linalg {
namespace {

// The same elements, with consecutive ones down the columns if there are any.
template <class T>
Matrix<T> by_columns(const Matrix<T>& a) {
  return a.row_stride != 1 || a.rows == 1 ? a.transposed() : a;
}

// A shorter column does not repay a kernel's call.
template <class T>
bool suits_kernels(const Matrix<T>& a) {
  return a.row_stride == 1 && a.rows >= 16;
}

template <class T>
RealOf<T> largest_in_columns(Matrix<T> a) {
  if (a.row_stride == 1 && a.column_stride == a.rows) a = {a.data, a.rows * a.columns, 1, 1, 0};
  RealOf<T> largest = 0;
  for (int64_t column = 0; column < a.columns; ++column) {
    if (suits_kernels(a)) {
      largest = std::max(largest, largest_part(column_kernels<T>().largest(&a(0, column), a.rows)));
      continue;
    }
    for (int64_t row = 0; row < a.rows; ++row)
      largest = std::max(largest, largest_part(a(row, column)));
  }
  return largest;
}

}  // namespace

template <class T>
RealOf<T> largest_part_in(const Matrix<T>& given) {
  const Matrix<T> a = by_columns(given);
  if (a.rows * a.columns < kTaskWork) return largest_in_columns(a);
  RealOf<T> largest = 0;
  std::mutex mutex;
  parallel_ranges(a.columns, divide_up(a.rows, 8), [&](int64_t begin, int64_t end) {
    const RealOf<T> found = largest_in_columns(a.block(0, begin, a.rows, end - begin));
    const std::scoped_lock lock(mutex);
    largest = std::max(largest, found);
  });
  return largest;
}

template <class T>
void rescale(const Matrix<T>& given, RealOf<T> factor) {
  using R = RealOf<T>;
  if (factor == 1) return;
  const Matrix<T> a = by_columns(given);
  for (int64_t column = 0; column < a.columns; ++column) {
    if (suits_kernels(a)) {
      column_kernels<R>().scale(reinterpret_cast<R*>(&a(0, column)), a.rows * kParts<T>, factor);
      continue;
    }
    for (int64_t row = 0; row < a.rows; ++row) a(row, column) = a(row, column) * factor;
  }
}

#define NDB_INSTANTIATE(T)                              \
  template RealOf<T> largest_part_in(const Matrix<T>&); \
  template void rescale(const Matrix<T>&, RealOf<T>);
NDB_FOR_EACH_INEXACT_TYPE(NDB_INSTANTIATE)

}  // namespace ndb::cpu::linalg
