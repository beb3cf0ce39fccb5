#include "cpu/linalg/qr.h"

#include <utility>

#include "core/interrupts.h"
#include "core/thread_pool.h"
#include "cpu/linalg/columns.h"
#include "cpu/linalg/grids.h"

namespace ndb::cpu::linalg {
namespace {

// A slab fits L1 if it can, and else L2. A flat one would leave many rows for the next round.
int64_t slab_height(int64_t columns, int64_t element_size) {
  constexpr int64_t kFlattest = 8, kTallest = 2048;
  const int64_t in_l1 = (32 << 10) / element_size / columns;
  if (in_l1 >= 2 * kFlattest * columns) return std::min(in_l1, kTallest);
  return std::max(kFlattest * columns, 4 * in_l1);
}

int64_t slab_count(int64_t rows, int64_t columns, int64_t element_size) {
  const int64_t count = (rows - columns) / slab_height(columns, element_size);
  if (count >= 8) return count;
  // A few must share out evenly, and threads share a wide matrix's products better.
  return columns <= 128 ? count / 2 * 2 : 0;
}

// Leaves reflectors in `a`, and moves the triangle to `r`.
template <class T>
void factor_panel(const Reflectors<T>& a, const Matrix<T>& r) {
  const int64_t count = a.v.columns;
  const int64_t narrow = a.v.rows * sizeof(T) <= 1024 ? 32 : 16;
  if (count <= narrow) {
    for (int64_t at = 0; at < count; ++at) {
      for (int64_t row = 0; row < at; ++row) r(row, at) = std::exchange(a.v(row, at), T{});
      const auto [tau, beta] = make_reflector(&a.v(at, at), a.v.rows - at);
      a.taus[at] = tau;
      r(at, at) = beta;
      reflect_columns(corner(a.v, at, at + 1), &a.v(at, at), conjugate(tau));
    }
    return;
  }
  const int64_t half = round_up(count / 2, 16);
  factor_panel(a.part(0, half), r);
  a.part(0, half).apply_adjoint(corner(a.v, 0, half));
  const Matrix<T> done = a.v.block(0, half, half, count - half);
  copy<T>(done, r.block(0, half, half, count - half));
  set_diagonal(done, 0);
  factor_panel(a.part(half, count - half), corner(r, half, half));
}

// Of `scale * a`, in `work`, which has its shape.
template <class T>
void factor(const Matrix<T>& a, RealOf<T> scale, const Matrix<T>& work, T* taus,
            const Matrix<T>& r) {
  copy<T>(a, work);
  rescale(work, scale);
  set_diagonal(r, 0);
  const int64_t width = reflector_block(r.rows);
  for (int64_t first = 0; first < r.rows; first += width) {
    const int64_t count = std::min(width, r.rows - first), next = first + count;
    const Reflectors<T> panel = Reflectors<T>{work, taus}.part(first, count);
    factor_panel(panel, corner(r, first, first));
    report_loop_work(panel.v.rows * count * count);
    if (next == a.columns) break;
    panel.apply_adjoint(corner(work, first, next));
    const Matrix<T> done = work.block(first, next, count, a.columns - next);
    copy<T>(done, r.block(first, next, count, done.columns));
    set_diagonal(done.block(0, 0, count, r.rows - next), 0);
  }
}

}  // namespace

template <class T>
void expand(const Reflectors<T>& q, const Matrix<T>& top, const Matrix<T>& out) {
  const Workspace<T> work(out.rows, out.columns);
  if (top.rows == 0) {
    q.form(work);
  } else {
    set_diagonal(work, 1);
    copy<T>(top, work.block(0, 0, top.rows, top.columns));
    q.apply(work, out.columns);
  }
  copy<T>(work, out);
}

template <class T>
QR<T>::QR(const Matrix<T>& a, RealOf<T> scale, const Matrix<T>& r, bool is_thin)
    : rows_(a.rows),
      columns_(a.columns),
      slabs_(is_thin && rows_ > columns_ ? slab_count(rows_, columns_, sizeof(T)) : 0),
      v_(slabs_ > 0 ? divide_up(rows_ - columns_, slabs_) : rows_,
         std::max<int64_t>(slabs_, 1) * columns_),
      taus_(std::min(rows_, columns_), std::max<int64_t>(slabs_, 1)) {
  if (slabs_ == 0) {
    factor<T>(a, scale, v_, taus_.data, r);
    return;
  }
  const int64_t n = columns_;
  const Workspace<T> stack((slabs_ + 1) * n, n);
  copy<T>(a.block(0, 0, n, n), stack.block(0, 0, n, n));
  rescale(stack.block(0, 0, n, n), scale);
  parallel_for(slabs_, [&](int64_t number) {
    const auto [q, first] = slab(number);
    factor(a.block(first, 0, q.v.rows, n), scale, q.v, q.taus,
           stack.block((number + 1) * n, 0, n, n));
  });
  stacked_ = std::make_unique<QR>(stack, 1, r, true);
}

template <class T>
std::pair<Reflectors<T>, int64_t> QR<T>::slab(int64_t number) const {
  const int64_t first = share_start(rows_ - columns_, slabs_, number);
  const int64_t height = share_start(rows_ - columns_, slabs_, number + 1) - first;
  return {{v_.block(v_.rows - height, number * columns_, height, columns_), &taus_(0, number)},
          columns_ + first};
}

template <class T>
void QR<T>::expand(const Matrix<T>& top, const Matrix<T>& out) const {
  const int64_t n = taus_.rows;
  if (slabs_ == 0) return linalg::expand<T>({v_.block(0, 0, rows_, n), taus_.data}, top, out);
  const Workspace<T> stack((slabs_ + 1) * n, n);
  stacked_->expand(top, stack);
  copy<T>(stack.block(0, 0, n, n), out.block(0, 0, n, n));
  parallel_for(slabs_, [&](int64_t number) {
    const auto [q, first] = slab(number);
    linalg::expand(q, stack.block((number + 1) * n, 0, n, n), out.block(first, 0, q.v.rows, n));
  });
}

#define NDB_INSTANTIATE(T) \
  template class QR<T>;    \
  template void expand(const Reflectors<T>&, const Matrix<T>&, const Matrix<T>&);
NDB_FOR_EACH_INEXACT_TYPE(NDB_INSTANTIATE)

}  // namespace ndb::cpu::linalg
