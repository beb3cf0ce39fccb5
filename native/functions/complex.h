// What functions on complex arrays are written with.
#pragma once

#include "functions/functions.h"

namespace ndb::functions {

// Views between complex numbers and pairs of reals along a last axis.
inline Value to_pairs(const Value& x) { return op<"to_pairs">({x}); }
inline Value from_pairs(const Value& x) { return op<"from_pairs">({x}); }

// `x` itself if it holds floats or complex numbers, and otherwise as float64.
inline Value as_inexact(const Value& x) { return is_complex(x.dtype) ? x : as_floats(x); }

// Both have one shape and one float dtype.
Value from_parts(const Value& real, const Value& imaginary);
// These two give a real array itself.
Value real_part(const Value& x);
Value conjugated(const Value& x);
// Of a complex array.
Value imaginary_part(const Value& x);

// The conjugate transpose of each matrix.
inline Value adjoint(const Value& x) { return swapaxes(conjugated(x), -1, -2); }

}  // namespace ndb::functions
