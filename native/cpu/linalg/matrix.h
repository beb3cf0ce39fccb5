// What the factorisations are written with. T is float, double or a Complex of either.
#pragma once

#include <functional>

#include "core/complex.h"
#include "ops/backend.h"

namespace ndb::cpu::linalg {

// A strided view of a matrix.
template <class T>
struct Matrix {
  T* data;
  int64_t rows, columns;
  int64_t row_stride, column_stride = 1;

  T& operator()(int64_t row, int64_t column) const {
    return data[row * row_stride + column * column_stride];
  }
  Matrix block(int64_t row, int64_t column, int64_t height, int64_t width) const {
    return {data + row * row_stride + column * column_stride, height, width, row_stride,
            column_stride};
  }
  Matrix transposed() const { return {data, columns, rows, column_stride, row_stride}; }
};

// A product's operand, which may be read conjugated.
template <class T>
struct Factor : Matrix<T> {
  // NOLINTNEXTLINE(google-explicit-constructor): most factors are plain matrices
  Factor(const Matrix<T>& matrix, bool conjugated = false)
      : Matrix<T>(matrix), conjugated(conjugated) {}
  bool conjugated;
};

template <class T>
Factor<T> adjoint(const Matrix<T>& matrix) {
  return {matrix.transposed(), true};
}

// Uninitialised and row-major. Its rows are aligned, and never a large power of two apart.
template <class T>
struct OwnedMatrix : Matrix<T> {
  OwnedMatrix(int64_t rows, int64_t columns);
  std::shared_ptr<Buffer> buffer;
};

enum class Update : uint8_t { set, add, subtract };

// `c = a b`, `c += a b` or `c -= a b`, on the product's tiles and on all threads. Any size may be
// zero. `c` has a stride of 1 and shares no element with the others.
template <class T>
void multiply(const Matrix<T>& c, Update update, const std::type_identity_t<Factor<T>>& a,
              const std::type_identity_t<Factor<T>>& b);

// The same for the lower triangle of a square `c`. Elements above the diagonal may change.
template <class T>
void multiply_lower(const Matrix<T>& c, Update update, const std::type_identity_t<Factor<T>>& a,
                    const std::type_identity_t<Factor<T>>& b);

// Between any two layouts.
template <class T>
void copy(const std::type_identity_t<Factor<T>>& from, const Matrix<T>& to);

// One matrix of a stack.
template <class T>
Matrix<T> matrix_at(const View& stack, int64_t number) {
  const int axes = stack.rank() - 2;
  return {stack.as<T>() + offset_at(number, stack.shape.first(axes), stack.strides.first(axes)),
          stack.shape[axes], stack.shape[axes + 1], stack.strides[axes], stack.strides[axes + 1]};
}

// Calls body(number) for each matrix of the first input. Threads take whole matrices if there are
// enough. Of several failures, it reports that of the first matrix.
void for_each_matrix(const Call& call, const std::function<void(int64_t)>& body);

// Raises NDB_LINALG_ERROR, as in "matrix (2, 0) is singular" or "the matrix is singular".
[[noreturn]] void refuse_matrix(const Call& call, int64_t number, std::string_view fault);

}  // namespace ndb::cpu::linalg
