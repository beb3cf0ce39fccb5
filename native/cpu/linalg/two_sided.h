// Reductions of a matrix to a real tridiagonal or bidiagonal one, by reflectors from both sides.
// The matrices are column-major, and their largest sizes are in the range of `safe_scale`.
#pragma once

#include "cpu/linalg/reflectors.h"

namespace ndb::cpu::linalg {

struct Diagonals {
  explicit Diagonals(int64_t size) : main(size), next(size) {}
  std::vector<double> main, next;  // `next` ends with a zero
};

// a = Q t Q^H, from the lower triangle of `a`. Q leaves the first row alone, and its reflectors are
// left in the others.
template <class T>
Diagonals tridiagonalize(const Matrix<T>& a, T* taus);

// a = Q b P^H, where `a` is not wide and b is upper bidiagonal. `a` is `q.v`, which is overwritten.
// P leaves the first row alone, so its reflectors are a square with one less than a's columns.
template <class T>
Diagonals bidiagonalize(const Reflectors<T>& q, const Reflectors<T>& p);

}  // namespace ndb::cpu::linalg
