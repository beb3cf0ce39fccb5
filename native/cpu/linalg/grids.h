// Matrices as the kernels take them.
#pragma once

#include "cpu/kernels.h"
#include "cpu/linalg/matrix.h"

namespace ndb::cpu::linalg {

template <class T>
const FloatKernels& kernels_for() {
  return kernels().of(dtype_of<RealOf<T>>());
}

template <class T>
Grid grid_of(const Matrix<T>& matrix) {
  return {reinterpret_cast<std::byte*>(matrix.data), matrix.row_stride, matrix.column_stride};
}

// The real numbers in an element.
template <class T>
constexpr int64_t kParts = kIsComplex<T> ? 2 : 1;

// The multiply-adds of a product of these sizes, in bytes: about the same time for every dtype.
template <class T>
double product_bytes(int64_t rows, int64_t columns, int64_t terms) {
  return static_cast<double>(rows) * static_cast<double>(columns) * static_cast<double>(terms) *
         (sizeof(T) * kParts<T>);
}

// Rows of real numbers, from a matrix whose own rows are consecutive.
template <class T>
Rows rows_of(const Matrix<T>& matrix) {
  return {reinterpret_cast<std::byte*>(matrix.data), matrix.row_stride * kParts<T>};
}

}  // namespace ndb::cpu::linalg

// For explicit instantiations.
#define NDB_FOR_EACH_INEXACT_TYPE(APPLY) \
  APPLY(float) APPLY(double) APPLY(Complex<float>) APPLY(Complex<double>)
