#include "cpu/linalg/reflectors.h"

#include <bit>
#include <optional>
#include <utility>

#include "core/host_memory.h"
#include "core/interrupts.h"
#include "core/thread_pool.h"
#include "cpu/linalg/columns.h"
#include "cpu/linalg/grids.h"

namespace ndb::cpu::linalg {
namespace {

// Bytes of multiply-adds, and columns, in a task. Lower repeats more packing of the reflectors.
constexpr int64_t kTaskBytes = 1 << 20;
constexpr int64_t kFewestTaskColumns = 24;

template <class T>
RealOf<T> sum_of_squares(T* x, int64_t length) {
  using R = RealOf<T>;
  auto* parts = reinterpret_cast<R*>(x);
  R sum = 0;
  column_kernels<R>().dots({parts, length * (kIsComplex<T> ? 2 : 1), 1, 0}, parts, &sum);
  return sum;
}

// Whether applying them one at a time beats setting up their product.
template <class T>
bool suits_single_reflectors(const Matrix<T>& v, const Matrix<T>& c) {
  return v.columns <= 8 || c.columns <= 16 || (c.rows <= 48 && c.columns <= 48);
}

// Some reflectors as I - v t v^H, where t is upper triangular.
template <class T>
class BlockReflector {
 public:
  explicit BlockReflector(const Reflectors<T>& reflectors)
      : v_(reflectors.v), t_(v_.columns, v_.columns) {
    const Workspace<T> products(v_.columns, v_.columns);
    multiply_lower<T>(products.transposed(), Update::set, v_.transposed(), {v_, true});
    set_diagonal(t_, 0);
    const ColumnKernels<T>& loops = column_kernels<T>();
    for (int64_t at = 0; at < v_.columns; ++at) {
      const T tau = reflectors.taus[at];
      for (int64_t row = 0; row < at; ++row) products(row, at) = -tau * products(row, at);
      loops.accumulate(columns_of(t_.block(0, 0, v_.columns, at)), &products(0, at), &t_(0, at));
      t_(at, at) = tau;
    }
  }

  // The first `units` columns of c are those of the identity. In the others, only the rows from
  // `units` up to `filled` are other than zero.
  void apply(const Matrix<T>& c, bool is_adjoint, int64_t units, int64_t filled) const {
    // Each thread takes its own columns through all three products, so they stay in its cache.
    const int64_t work = c.rows * c.columns * v_.columns * static_cast<int64_t>(sizeof(T));
    const int64_t most = std::min(work / kTaskBytes, c.columns / kFewestTaskColumns);
    const int64_t tasks = most > 1 ? std::min<int64_t>(most, thread_count()) : 1;
    parallel_for(tasks, [&](int64_t task) {
      const int64_t first = share_start(c.columns, tasks, task);
      const int64_t end = share_start(c.columns, tasks, task + 1);
      const int64_t count = v_.columns, width = end - first;
      const int64_t known = std::clamp(units, first, end) - first;
      const Matrix<T> own = c.block(0, first, c.rows, width);
      const Workspace<T> products(count, width), factors(count, width);
      if (known > 0)
        copy<T>(adjoint(v_.block(first, 0, known, count)), products.block(0, 0, count, known));
      multiply<T>(corner(products, 0, known), Update::set,
                  adjoint(v_.block(units, 0, filled - units, count)),
                  own.block(units, known, filled - units, width - known));
      multiply<T>(factors, Update::set, is_adjoint ? adjoint(t_) : Factor<T>(t_), products);
      multiply<T>(own, Update::subtract, v_, factors);
    });
  }

 private:
  Matrix<T> v_;
  Workspace<T> t_;
};

// c = Q c. If `is_identity`, the columns before a reflector's own are known to be left alone.
template <class T>
void apply_backwards(const Reflectors<T>& q, const Matrix<T>& c, int64_t filled, bool is_identity) {
  const int64_t width = reflector_block(std::min(c.rows, c.columns));
  const int64_t count = divide_up(q.v.columns, width);
  const auto part = [&](int64_t number) {
    return q.part(number * width, std::min(width, q.v.columns - number * width));
  };
  const auto target = [&](int64_t row) { return corner(c, row, is_identity ? row : 0); };
  std::vector<std::optional<BlockReflector<T>>> blocks(count);
  // Long blocks alternate with short ones, so that each thread gets some of both.
  parallel_ranges(count, c.rows * width * width / 16, [&](int64_t begin, int64_t end) {
    for (int64_t turn = begin; turn < end; ++turn) {
      const int64_t number = turn % 2 == 0 ? turn / 2 : count - 1 - turn / 2;
      if (!suits_single_reflectors(part(number).v, target(number * width)))
        blocks[number].emplace(part(number));
    }
  });
  for (int64_t number = count - 1; number >= 0; --number, filled = c.rows) {
    const int64_t first = number * width, size = part(number).v.columns;
    if (blocks[number]) {
      blocks[number]->apply(target(first), false, is_identity ? size : 0, filled - first);
      continue;
    }
    for (int64_t at = first + size - 1; at >= first; --at)
      reflect_columns(target(at), &q.v(at, at), q.taus[at]);
  }
}

}  // namespace

int64_t reflector_block(int64_t side) { return side < 256 ? 32 : side < 1400 ? 64 : 128; }

template <class T>
Workspace<T>::Workspace(int64_t rows, int64_t columns) {
  constexpr int64_t kLine = kAlignment / sizeof(T);
  const int64_t padded = round_up(rows, kLine);
  // Columns that are a large power of two apart would share a few sets of the cache.
  const int64_t stride = padded % (8 * kLine) == 0 ? padded + kLine : padded;
  check_shape({columns, stride * int64_t{sizeof(T)}});
  const uint64_t bytes = std::max<int64_t>(columns, 1) * stride * sizeof(T);
  // Workspaces shrink from block to block, and would leave a buffer of each size in the cache.
  const bool is_rounded = bytes >= (64 << 10) && bytes < (2 << 20);
  buffer = allocate_host(static_cast<int64_t>(is_rounded ? std::bit_ceil(bytes) : bytes));
  Matrix<T>::operator=(
      {reinterpret_cast<T*>(buffer->data()) + padded - rows, rows, columns, 1, stride});
}

template <class T>
void set_diagonal(const Matrix<T>& a, std::type_identity_t<T> diagonal) {
  for (int64_t column = 0; column < a.columns; ++column) {
    std::fill_n(&a(0, column), a.rows, T{});
    if (column < a.rows) a(column, column) = diagonal;
  }
}

template <class T>
Reflector<T> make_reflector(T* x, int64_t length) {
  using R = RealOf<T>;
  const ColumnKernels<T>& loops = column_kernels<T>();
  const auto square = [](T y) { return real_part(y * conjugate(y)); };
  const R tail = sum_of_squares(x + 1, length - 1);
  R sum = square(x[0]) + tail, scale = 1;
  if (!(tail >= kTiny<R> && sum <= 1 / kTiny<R>)) {
    const R largest = loops.largest(x + 1, length - 1);
    if (largest == 0 && imaginary_part(x[0]) == 0) return {0, real_part(std::exchange(x[0], T{1}))};
    scale = safe_scale(std::max(largest_part(largest), largest_part(*x)));
    rescale(Matrix<T>{x, length, 1, 1, 0}, scale);
    sum = square(x[0]) + sum_of_squares(x + 1, length - 1);
  }
  const T alpha = std::exchange(x[0], T{1});
  const R beta = -std::copysign(std::sqrt(sum), real_part(alpha));
  loops.scale(x + 1, length - 1, T{1} / (alpha - T{beta}));
  return {(T{beta} - alpha) / beta, beta / scale};
}

// A few columns at a time, so that they are still in cache when they are written.
template <class T>
void reflect_columns(const Matrix<T>& a, const T* v, T tau) {
  if (tau == T{}) return;
  constexpr int64_t kMostColumns = 64, kCachedBytes = 24 << 10;
  const ColumnKernels<T>& loops = column_kernels<T>();
  const int64_t bytes = a.rows * sizeof(T);
  const int64_t width = bytes * kMostColumns <= kCachedBytes
                            ? kMostColumns
                            : std::max<int64_t>(kCachedBytes / 4 / bytes, 1) * 4;
  RealOf<T> room[2 * kMostColumns];  // an array of Complex would be zeroed
  auto* factors = reinterpret_cast<T*>(room);
  for (int64_t first = 0; first < a.columns; first += width) {
    const Columns<T> part =
        columns_of(a.block(0, first, a.rows, std::min(width, a.columns - first)));
    loops.dots(part, v, factors);
    for (int64_t at = 0; at < part.count; ++at) factors[at] = -tau * conjugate(factors[at]);
    loops.add_outer(part, v, factors);
  }
  if (a.rows * a.columns >= kWorkBetweenReports) report_loop_work(a.rows * a.columns);
}

template <class T>
void reflect_rows(const Matrix<T>& a, const T* v, T tau) {
  if (tau == T{}) return;
  std::vector<T> sums(a.rows), factors(a.columns);
  for (int64_t at = 0; at < a.columns; ++at) factors[at] = -tau * conjugate(v[at]);
  column_kernels<T>().accumulate(columns_of(a), v, sums.data());
  column_kernels<T>().add_outer(columns_of(a), sums.data(), factors.data());
}

template <class T>
void Reflectors<T>::apply(const Matrix<T>& c, int64_t filled) const {
  apply_backwards(*this, c, filled, false);
}

template <class T>
void Reflectors<T>::apply_adjoint(const Matrix<T>& c) const {
  if (!suits_single_reflectors(v, c)) return BlockReflector<T>(*this).apply(c, true, 0, c.rows);
  for (int64_t at = 0; at < v.columns; ++at)
    reflect_columns(corner(c, at, 0), &v(at, at), conjugate(taus[at]));
}

template <class T>
void Reflectors<T>::form(const Matrix<T>& q) const {
  set_diagonal(q, 1);
  apply_backwards(*this, q, q.rows, true);
}

#define NDB_INSTANTIATE(T)                                                 \
  template struct Workspace<T>;                                            \
  template struct Reflectors<T>;                                           \
  template void set_diagonal(const Matrix<T>&, T);                         \
  template Reflector<T> make_reflector<T>(std::add_pointer_t<T>, int64_t); \
  template void reflect_columns(const Matrix<T>&, const T*, T);            \
  template void reflect_rows(const Matrix<T>&, const T*, T);
NDB_FOR_EACH_INEXACT_TYPE(NDB_INSTANTIATE)

}  // namespace ndb::cpu::linalg
