#include "cpu/linalg/reflectors.h"

#include <bit>
#include <utility>

#include "core/host_memory.h"
#include "core/interrupts.h"
#include "cpu/linalg/columns.h"
#include "cpu/linalg/grids.h"

namespace ndb::cpu::linalg {
namespace {

constexpr int64_t kWidestBlock = 128;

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
    multiply<T>(products, Update::set, adjoint(v_), v_);
    set_diagonal(t_, 0);
    const ColumnKernels<T>& loops = column_kernels<T>();
    for (int64_t at = 0; at < v_.columns; ++at) {
      loops.scale(&products(0, at), v_.columns, -reflectors.taus[at]);
      loops.accumulate(columns_of(t_.block(0, 0, v_.columns, at)), &products(0, at), &t_(0, at));
      t_(at, at) = reflectors.taus[at];
    }
  }

  // The first `units` columns of c are those of the identity. In the others, only the rows from
  // `units` up to `filled` are other than zero.
  void apply(const Matrix<T>& c, bool is_adjoint, int64_t units, int64_t filled) const {
    const int64_t count = v_.columns, others = c.columns - units;
    const Workspace<T> products(count, c.columns), factors(count, c.columns);
    copy<T>(adjoint(v_.block(0, 0, units, count)), products.block(0, 0, count, units));
    multiply<T>(corner(products, 0, units), Update::set,
                adjoint(v_.block(units, 0, filled - units, count)),
                c.block(units, units, filled - units, others));
    multiply<T>(factors, Update::set, is_adjoint ? adjoint(t_) : Factor<T>(t_), products);
    multiply<T>(c, Update::subtract, v_, factors);
    report_loop_work(c.rows * c.columns * count);
  }

 private:
  Matrix<T> v_;
  Workspace<T> t_;
};

// Calls body(first, part) for each block, from the last to the first.
template <class T, class Body>
void for_each_block_backwards(const Reflectors<T>& reflectors, int64_t side, const Body& body) {
  const int64_t width = reflector_block(side), count = reflectors.v.columns;
  for (int64_t first = round_up(count, width) - width; first >= 0; first -= width)
    body(first, reflectors.part(first, std::min(width, count - first)));
}

}  // namespace

int64_t reflector_block(int64_t side) { return side < 256 ? 32 : side < 1400 ? 64 : kWidestBlock; }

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
  constexpr R kLeast = std::numeric_limits<R>::min() / std::numeric_limits<R>::epsilon();
  const ColumnKernels<T>& loops = column_kernels<T>();
  const auto square = [](T y) { return real_part(y * conjugate(y)); };
  const R tail = sum_of_squares(x + 1, length - 1);
  R sum = square(x[0]) + tail, scale = 1;
  if (!(tail >= kLeast && sum <= 1 / kLeast)) {
    const R largest = loops.largest(x + 1, length - 1);
    if (largest == 0 && imaginary_part(x[0]) == 0) return {0, real_part(std::exchange(x[0], T{1}))};
    scale = safe_scale(larger(largest, loops.largest(x, 1)));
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
  for_each_block_backwards(*this, std::min(v.rows, c.columns), [&](int64_t first, Reflectors some) {
    const Matrix<T> rows = corner(c, first, 0);
    if (suits_single_reflectors(some.v, rows)) {
      for (int64_t at = some.v.columns - 1; at >= 0; --at)
        reflect_columns(corner(rows, at, 0), &some.v(at, at), some.taus[at]);
    } else {
      BlockReflector<T>(some).apply(rows, false, 0, std::max<int64_t>(filled - first, 0));
    }
    filled = c.rows;
  });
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
  for_each_block_backwards(*this, q.columns, [&](int64_t first, Reflectors some) {
    const Matrix<T> rest = corner(q, first, first);
    if (!suits_single_reflectors(some.v, rest))
      return BlockReflector<T>(some).apply(rest, false, some.v.columns, rest.rows);
    for (int64_t at = some.v.columns - 1; at >= 0; --at)
      reflect_columns(corner(rest, at, at), &some.v(at, at), some.taus[at]);
  });
}

#define NDB_INSTANTIATE(T)                                      \
  template struct Workspace<T>;                                 \
  template struct Reflectors<T>;                                \
  template void set_diagonal(const Matrix<T>&, T);              \
  template Reflector<T> make_reflector(T*, int64_t);            \
  template void reflect_columns(const Matrix<T>&, const T*, T); \
  template void reflect_rows(const Matrix<T>&, const T*, T);
NDB_FOR_EACH_INEXACT_TYPE(NDB_INSTANTIATE)

}  // namespace ndb::cpu::linalg
