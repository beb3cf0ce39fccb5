// The inner loops of the orthogonal decompositions.
#pragma once

#include <cstdint>
#include <tuple>

#include "core/complex.h"

namespace ndb::cpu {

// A column-major matrix.
template <class T>
struct Columns {
  T* data;
  int64_t rows, count, stride;
};

// A sum down a column has 64 bytes of lanes on every processor. They are counted from the column's
// end, since the columns of a reduction get shorter from the top.
template <class T>
struct ColumnKernels {
  // y = a^H x.
  void (*dots)(const Columns<T>& a, const T* x, T* y);
  // y += a x.
  void (*accumulate)(const Columns<T>& a, const T* x, T* y);
  // a += x y^T.
  void (*add_outer)(const Columns<T>& a, const T* x, const T* y);
  // y += h x, where `a` is the first columns of h's lower triangle, and h is Hermitian.
  void (*hermitian)(const Columns<T>& a, const T* x, T* y);
  // In one pass: y = a^H x, r += a^H e_0 + factor y, and z += a r.
  void (*round_trip)(const Columns<T>& a, const T* x, T* y, T factor, T* r, T* z);
  void (*scale)(T* x, int64_t length, T factor);
  // The largest size of a real or an imaginary part, or NaN if there is one.
  RealOf<T> (*largest)(const T* x, int64_t length);
};

// 1 + sum(weights[i]^2 / (poles[i] - x)) = 0, or the same with the poles and x squared. The poles
// ascend strictly, and no weight is zero. Root j is next above pole j, and is held as an offset
// from its nearer pole, so that its distance from each pole is accurate.
struct SecularEquation {
  int64_t size;
  bool squared;
  const double* poles;
  const double* weights;
  double* origins;
  double* offsets;  // between the squares, if `squared`
};

constexpr int kSecularGroup = 8;

// What a group of roots gives. Each row has kSecularGroup numbers.
struct SecularVectors {
  double* elements;  // a row for each pole: weight / (pole - root)
  // The reciprocal lengths of the right vectors, which those are, and of the left ones.
  double scales[2][kSecularGroup];
  double products[2][kSecularGroup];  // of each of two rows with the unit right vectors
};

constexpr int kCountedBounds = 32;

// `first` starts up to kSecularGroup roots or poles, of which each lane takes one.
struct SecularKernels {
  // False if it did not converge.
  bool (*solve)(const SecularEquation&, int64_t first);
  // The weights for which the computed roots are exact.
  void (*fit_weights)(const SecularEquation&, int64_t first, double* weights);
  void (*vectors)(const SecularEquation&, int64_t first, const double* const* rows,
                  SecularVectors&);
  // How many eigenvalues of a symmetric tridiagonal matrix are below each of kCountedBounds bounds.
  void (*count_below)(const double* main, const double* next, int64_t size, const double* bounds,
                      double* counts);
};

struct ReflectionKernels {
  std::tuple<ColumnKernels<float>, ColumnKernels<double>, ColumnKernels<Complex<float>>,
             ColumnKernels<Complex<double>>>
      columns;
  SecularKernels secular;
};

}  // namespace ndb::cpu
