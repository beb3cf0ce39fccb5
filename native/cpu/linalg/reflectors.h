// Householder reflectors, H = I - tau v v^H, with LAPACK's signs. Every matrix here is
// column-major: its row stride is 1. T is float, double or a Complex of either.
#pragma once

#include "cpu/linalg/matrix.h"

namespace ndb::cpu::linalg {

// Uninitialised and column-major. Its columns end on a vector's boundary, as the kernels like.
template <class T>
struct Workspace : Matrix<T> {
  Workspace(int64_t rows, int64_t columns);
  std::shared_ptr<Buffer> buffer;
};

// Zeros, with `diagonal` on the diagonal.
template <class T>
void set_diagonal(const Matrix<T>& a, std::type_identity_t<T> diagonal);

template <class T>
struct Reflector {
  T tau;  // zero if H is the identity
  RealOf<T> beta;
};

// Overwrites x with v, whose first element is 1, such that H^H x = (beta, 0, ..., 0). Nothing
// overflows or underflows unless beta does.
template <class T>
Reflector<T> make_reflector(T* x, int64_t length);

// a = H a. For H^H, pass the conjugate of tau.
template <class T>
void reflect_columns(const Matrix<T>& a, const T* v, T tau);

// a = a H.
template <class T>
void reflect_rows(const Matrix<T>& a, const T* v, T tau);

// Q = H_0 H_1 ..., with a reflector in each column of `v`. The ones on its diagonal and the zeros
// above it are stored.
template <class T>
struct Reflectors {
  // c = Q c, where only the first `filled` rows of c, at least one for each reflector, are not
  // zero.
  void apply(const Matrix<T>& c, int64_t filled) const;
  // c = Q^H c, with all of them as one block.
  void apply_adjoint(const Matrix<T>& c) const;
  // Q's first columns, of which there are at least as many as reflectors.
  void form(const Matrix<T>& q) const;

  // Some of them, without the rows that they leave alone.
  Reflectors part(int64_t first, int64_t count) const {
    return {v.block(first, first, v.rows - first, count), taus + first};
  }

  Matrix<T> v;
  T* taus;
};

// How many reflectors are applied as one product, to a matrix with this shorter side.
int64_t reflector_block(int64_t side);

}  // namespace ndb::cpu::linalg
