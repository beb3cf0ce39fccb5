// Each step multiplies the rest of the matrix by a vector, which is bound by reading it. The steps'
// updates of the rest wait, and are then done together as one product.
#include "cpu/linalg/two_sided.h"

#include <bit>

#include "core/interrupts.h"
#include "core/thread_pool.h"
#include "cpu/linalg/columns.h"
#include "cpu/linalg/grids.h"

namespace ndb::cpu::linalg {
namespace {

// Steps between updates. Fewer go through the matrix more often; more lengthen each step's
// corrections, which only one thread works on.
int64_t panel_steps(int64_t side) { return side < 96 ? 8 : side < 768 ? 16 : 32; }

// The matrix is `a - left right^H`.
template <class T>
class PendingUpdate {
 public:
  PendingUpdate(const Matrix<T>& a, int64_t steps)
      : left(a.rows, 2 * steps), right(a.columns, 2 * steps), a_(a), factors_(2 * steps, 1) {}

  // Brings a column up to date, from the diagonal down.
  void apply_to_column(int64_t at) const {
    for (int64_t term = 0; term < terms; ++term) factors_.data[term] = -conjugate(right(at, term));
    loops_.accumulate(from(left, at), factors_.data, &a_(at, at));
  }

  // y -= out in^H x, where `in` and `out` are `left` and `right` in either order.
  void subtract_product(const Columns<T>& out, const Columns<T>& in, const T* x, T* y) const {
    loops_.dots(in, x, factors_.data);
    for (int64_t term = 0; term < terms; ++term) factors_.data[term] = -factors_.data[term];
    loops_.accumulate(out, factors_.data, y);
  }

  // y = right (tau left^H v - left^H e_0), which is what the update adds to the adjoint of a row
  // once a reflector is applied to it. `reflected` gets -right left^H v.
  void correct_row(int64_t at, const T* v, T tau, T* reflected, T* y) const {
    const int64_t length = right.rows - at - 1;
    std::fill_n(reflected, length, T{});
    subtract_product(from(right, at + 1), from(left, at), v, reflected);
    for (int64_t each = 0; each < length; ++each) y[each] = -tau * reflected[each];
    for (int64_t term = 0; term < terms; ++term) factors_.data[term] = -conjugate(left(at, term));
    loops_.accumulate(from(right, at + 1), factors_.data, y);
  }

  void apply_if_full(int64_t next, bool only_lower) {
    if (terms < left.columns) return;
    const Matrix<T> rest = corner(a_, next, next);
    (only_lower ? multiply_lower<T> : multiply<T>)(rest, Update::subtract, corner<T>(left, next, 0),
                                                   adjoint(corner<T>(right, next, 0)));
    terms = 0;
    report_loop_work(rest.rows * rest.columns * left.columns);
  }

  Columns<T> from(const Matrix<T>& side, int64_t row) const {
    return columns_of(side.block(row, 0, side.rows - row, terms));
  }

  const Workspace<T> left, right;
  int64_t terms = 0;

 private:
  const ColumnKernels<T>& loops_ = column_kernels<T>();
  Matrix<T> a_;
  Workspace<T> factors_;
};

// A product with a vector, as the sum of those of some groups of columns. Their number follows from
// the matrix's size alone.
template <class T>
class SharedProduct {
 public:
  SharedProduct(int64_t rows, int64_t elements) : sums_(rows, parts_for(elements) - 1) {}

  static int64_t parts_for(int64_t elements) {
    int64_t parts = 1;
    while (parts < kMostParts &&
           elements * static_cast<int64_t>(sizeof(T)) >= parts * parts * kSharedBytes)
      parts *= 2;
    return parts;
  }

  // Calls add_part(part, sums), and leaves the total in y.
  template <class Body>
  void run(int64_t parts, int64_t length, T* y, const Body& add_part) {
    const Matrix<T> sums = sums_.block(sums_.rows - length, 0, length, parts - 1);
    const auto run_part = [&](int64_t part) {
      T* own = part == 0 ? y : &sums(0, part - 1);
      std::fill_n(own, length, T{});
      add_part(part, own);
    };
    if (parts == 1) return run_part(0);
    // Each thread goes through its parts back and forth, and so starts with one that is in cache.
    is_backwards_ = !is_backwards_;
    const int64_t mirror =
        is_backwards_ ? std::max<int64_t>(parts / std::bit_ceil<uint32_t>(thread_count()), 1) - 1
                      : 0;
    parallel_for(parts, [&](int64_t task) { run_part(task ^ mirror); });
    std::array<T, kMostParts> ones;
    ones.fill(1);
    column_kernels<T>().accumulate(columns_of(sums), ones.data(), y);
  }

 private:
  // Lower spends the gain on synchronisation; higher leaves a core idle.
  static constexpr int64_t kSharedBytes = 256 << 10;
  static constexpr int64_t kMostParts = 8;

  Workspace<T> sums_;
  bool is_backwards_ = false;
};

// Where a triangle's columns are cut into parts of equal area. Whole vectors lie below each cut.
int64_t triangle_cut(int64_t side, int64_t parts, int64_t part) {
  if (part == 0) return 0;
  const double rest = static_cast<double>(parts - part) / static_cast<double>(parts);
  return side - static_cast<int64_t>(static_cast<double>(side) * std::sqrt(rest)) / 8 * 8;
}

}  // namespace

template <class T>
Diagonals tridiagonalize(const Matrix<T>& a, T* taus) {
  const ColumnKernels<T>& loops = column_kernels<T>();
  const int64_t n = a.rows;
  Diagonals diagonals(n);
  PendingUpdate<T> update(a, panel_steps(n));
  SharedProduct<T> product(n, n * n / 2);
  for (int64_t at = 0;; ++at) {
    update.apply_to_column(at);
    diagonals.main[at] = real_part(a(at, at));
    const int64_t next = at + 1, length = n - next;
    if (length == 0) return diagonals;
    std::fill_n(&a(0, at), next, T{});
    T* v = &a(next, at);
    const auto [tau, beta] = make_reflector(v, length);
    taus[at] = tau;
    diagonals.next[at] = beta;

    // H^H a H = a - v w^H - w v^H, where w = p - tau (p^H v) v / 2 and p = tau a v.
    T* w = &update.left(next, update.terms);
    const int64_t parts = product.parts_for(length * length / 2);
    product.run(parts, length, w, [&](int64_t part, T* sums) {
      const int64_t first = triangle_cut(length, parts, part);
      const int64_t count = triangle_cut(length, parts, part + 1) - first;
      loops.hermitian(columns_of(a.block(next + first, next + first, length - first, count)),
                      v + first, sums + first);
    });
    update.subtract_product(update.from(update.left, next), update.from(update.right, next), v, w);
    loops.scale(w, length, tau);
    T factor;
    loops.dots({w, length, 1, 0}, v, &factor);
    factor = tau * factor * RealOf<T>{-0.5};
    loops.accumulate({v, length, 1, 0}, &factor, w);

    std::copy_n(v, length, &update.right(next, update.terms));
    std::copy_n(v, length, &update.left(next, update.terms + 1));
    std::copy_n(w, length, &update.right(next, update.terms + 1));
    update.terms += 2;
    update.apply_if_full(next, true);
  }
}

// A step needs a^H v, which gives a row, and then the product of `a` and that row's reflector. The
// reflector is a multiple of the row, apart from its first element. So one pass gives both.
template <class T>
Diagonals bidiagonalize(const Reflectors<T>& q, const Reflectors<T>& p) {
  using R = RealOf<T>;
  const ColumnKernels<T>& loops = column_kernels<T>();
  const Matrix<T>& a = q.v;
  Diagonals diagonals(a.columns);
  PendingUpdate<T> update(a, panel_steps(a.columns));
  SharedProduct<T> product(a.rows, a.rows * a.columns);
  const Workspace<T> corrections(a.columns, 1);
  const R least_row = std::ldexp(R{1}, -2 * kSafeExponent<T>);
  for (int64_t at = 0;; ++at) {
    update.apply_to_column(at);
    const int64_t next = at + 1, height = a.rows - at, width = a.columns - next;
    std::fill_n(&a(0, at), at, T{});
    T* v = &a(at, at);
    const Reflector<T> left = make_reflector(v, height);
    q.taus[at] = left.tau;
    diagonals.main[at] = left.beta;
    if (width == 0) return diagonals;

    // H^H a G = a - v y^H - x u^H, where u starts as the adjoint of the row of H^H a.
    T* y = &update.right(next, update.terms);
    T* x = &update.left(at, update.terms + 1);
    T* u = &p.v(at, at);
    T* correction = &corrections(next, 0);
    std::fill_n(&p.v(0, at), at, T{});
    update.correct_row(at, v, left.tau, correction, u);
    const Columns<T> nearest = columns_of(a.block(at, next, height, 1));
    const Matrix<T> others = corner(a, at, next + 1);
    loops.dots(nearest, v, y);
    u[0] += conjugate(a(at, next)) - left.tau * y[0];
    const int64_t parts = product.parts_for(height * others.columns);
    product.run(parts, height, x, [&](int64_t part, T* sums) {
      const int64_t first = share_start(others.columns, parts, part);
      const int64_t count = share_start(others.columns, parts, part + 1) - first;
      loops.round_trip(columns_of(others.block(0, first, height, count)), v, y + 1 + first,
                       -left.tau, u + 1 + first, sums);
    });
    for (int64_t each = 0; each < width; ++each) y[each] = left.tau * (y[each] + correction[each]);
    std::copy_n(v, height, &update.left(at, update.terms++));

    const T alpha = u[0];
    const Reflector<T> right = make_reflector(u, width);
    p.taus[at] = right.tau;
    diagonals.next[at] = right.beta;
    if (right.tau == T{}) {
      std::fill_n(x, height, T{});
    } else {
      if (std::abs(right.beta) >= least_row) {
        loops.scale(x, height, T{1} / (alpha - T{right.beta}));
        loops.accumulate(nearest, u, x);
      } else {  // the products with the row may have underflowed
        std::fill_n(x, height, T{});
        loops.accumulate(columns_of(corner(a, at, next)), u, x);
      }
      update.subtract_product(update.from(update.left, at), update.from(update.right, next), u, x);
      loops.scale(x, height, right.tau);
    }
    std::copy_n(u, width, &update.right(next, update.terms++));
    update.apply_if_full(next, false);
  }
}

#define NDB_INSTANTIATE(T)                                                    \
  template Diagonals tridiagonalize(const Matrix<T>&, std::add_pointer_t<T>); \
  template Diagonals bidiagonalize(const Reflectors<T>&, const Reflectors<T>&);
NDB_FOR_EACH_INEXACT_TYPE(NDB_INSTANTIATE)

}  // namespace ndb::cpu::linalg
