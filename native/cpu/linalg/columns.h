// The kernels of cpu/reflection_kernels.h on column-major matrices.
#pragma once

#include "cpu/kernels.h"
#include "cpu/linalg/scaling.h"
#include "cpu/reflection_kernels.h"

namespace ndb::cpu::linalg {

inline const ReflectionKernels& reflection_kernels() { return *kernels().floats[0].reflections; }

template <class T>
const ColumnKernels<T>& column_kernels() {
  return std::get<ColumnKernels<T>>(reflection_kernels().columns);
}

template <class T>
Columns<T> columns_of(const Matrix<T>& a) {
  return {a.data, a.rows, a.columns, a.column_stride};
}

// The part from one element on.
template <class T>
Matrix<T> corner(const Matrix<T>& a, int64_t row, int64_t column) {
  return a.block(row, column, a.rows - row, a.columns - column);
}

}  // namespace ndb::cpu::linalg
