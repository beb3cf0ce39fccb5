// Householder QR.
#pragma once

#include "cpu/linalg/reflectors.h"

namespace ndb::cpu::linalg {

// A very tall matrix is cut into slabs of rows that fit in cache, and each is replaced by its own
// R. The first square of rows stays as it is, so the signs are those of the plain algorithm.
template <class T>
class QR {
 public:
  // Of `scale * a`, which has any layout. `r` is column-major, with min(rows, columns) rows. Only
  // if `is_thin` is Q limited to that many columns.
  QR(const Matrix<T>& a, RealOf<T> scale, const Matrix<T>& r, bool is_thin);

  // out = Q diag(top, I). `top` is square, with as many rows as R, or else is empty.
  void expand(const Matrix<T>& top, const Matrix<T>& out) const;

 private:
  // The reflectors of a slab, and its first row in the matrix.
  std::pair<Reflectors<T>, int64_t> slab(int64_t number) const;

  int64_t rows_, columns_;
  int64_t slabs_;  // or zero
  Workspace<T> v_, taus_;
  std::unique_ptr<QR> stacked_;  // of the first rows and the slabs' R
};

// out = Q diag(top, I), where `out` has any layout.
template <class T>
void expand(const Reflectors<T>& q, const Matrix<T>& top, const Matrix<T>& out);

}  // namespace ndb::cpu::linalg
