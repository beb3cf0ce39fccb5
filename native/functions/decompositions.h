// What the orthogonal decompositions share with their gradients and with other functions.
#pragma once

#include "functions/complex.h"

namespace ndb::functions {

// The reals of `x`, for a rule that an op on those must carry. `from_reals` undoes it.
inline Value to_reals(const Value& x) { return is_complex(x.dtype) ? to_pairs(x) : x; }
inline Value from_reals(const Value& x, bool complex) { return complex ? from_pairs(x) : x; }

inline double epsilon_of(DType dtype) {
  return real_dtype(dtype) == DType::float32 ? 0x1p-23 : 0x1p-52;
}

// Whether it is known to be false everywhere.
inline bool is_nowhere(const Value& condition) {
  return is_on_host(condition) && !truth(any(condition, {}));
}

// Vectors, to broadcast as each row or each column of matrices.
Value as_row(const Value& x);
Value as_column(const Value& x);

// The Hermitian matrices that have this lower triangle.
Value from_lower(const Value& x);

inline Value hermitian_part(const Value& x) {
  const Value half = x * 0.5;
  return half + adjoint(half);
}

// The quotient, or zero where the divisor is. No derivative of it is NaN there either.
Value quotient_or_zero(const Argument& dividend, const Value& divisor);

Value svdvals(const Value& x);
Value matrix_norm(const Value& given, bool keepdims, const RealOrText& ord);
// As `linalg.lstsq`.
Values lstsq(const Value& a, const Value& b, std::optional<double> rcond);

}  // namespace ndb::functions
