// What the solvers share with their gradients.
#pragma once

#include "functions/complex.h"

namespace ndb::functions {

// For each element of the matrices of `x`, how far it is below the diagonal.
Value depths_in(const Value& x);

// Both have one dtype and one stack. `unit` takes the diagonal as ones.
inline Value substituted(const Value& triangle, const Value& b, bool lower, bool unit = false) {
  return op<"solve_triangular">({triangle, b}, {{"lower", lower}, {"unit", unit}});
}

// `x[rows]` for each matrix.
inline Value rows_at(const Value& x, const Value& rows) {
  return take_along_axis(x, with_trailing_axes(rows, 1), -2);
}

// The factors that the `lu` op packs together.
Value unit_lower_of(const Value& packed);
Value upper_of(const Value& packed);

}  // namespace ndb::functions
