// The parts of complex numbers.
#include "functions/complex.h"

#include <numbers>

#include "functions/table.h"
#include "ops/complex.h"

namespace ndb::functions {

Value from_parts(const Value& real, const Value& imaginary) {
  return op<"from_parts">({real, imaginary});
}

Value real_part(const Value& x) { return is_complex(x.dtype) ? op<"real_part">({x}) : x; }

Value imaginary_part(const Value& x) { return op<"imag_part">({x}); }

Value conjugated(const Value& x) { return is_complex(x.dtype) ? complex_conjugate(x) : x; }

namespace {

Value copied(const Value& x, Out out) { return op<"cast">({x}, {{"dtype", x.dtype}}, out); }

Value real(const Value& x, Out out) { return copied(real_part(x), out); }

Value imag(const Argument& x, Out out) {
  if (is_complex(x.dtype)) return copied(op<"imag_part">({x}), out);
  if (out != nullptr || x.is_number() || x.traced()) return op<"where">({true, false, x}, {}, out);
  return filled(x.shape(), false, x.dtype, x.array->device);
}

Value conj(const Value& x, Out out) {
  return is_complex(x.dtype) ? complex_conjugate(x, out) : copied(x, out);
}

Value angle(const Value& x, bool deg) {
  const Value radians = is_complex(x.dtype) ? op<"atan2">({imaginary_part(x), real_part(x)})
                                            : op<"atan2">({false, x});
  return deg ? radians * (180 / std::numbers::pi) : radians;
}

}  // namespace

void add_complex(Table& table) {
  table.add<real>("real(x, /, *, out=None)", "The real part, as a new array.");
  table.add<imag>("imag(x, /, *, out=None)",
                  "The imaginary part, as a new array; zeros if `x` is real.");
  table.add<conj>("conj(x, /, *, out=None)", "The complex conjugate; a copy if `x` is real.");
  table.add<to_pairs>("internal.to_pairs(x, /) -> view",
                      "The two parts of each complex number, along a new last axis.");
  table.add<from_parts>("internal.from_parts(real, imag, /)",
                        "The complex numbers that have these parts, which broadcast together.");
  table.add<angle>("angle(x, /, deg=False)",
                   "The angle from the positive real axis, from -pi to pi, or in degrees.");
}

}  // namespace ndb::functions
