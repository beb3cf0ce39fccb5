// The functions that are each one elementwise op. Operands broadcast.
#include "functions/table.h"

namespace ndb::functions {

void add_elementwise(Table& table) {
  // Arithmetic and rounding. Integers wrap, and an integer divided by zero gives zero.
  table.add_op("add", "`x1 + x2`.");
  table.add_op("subtract", "`x1 - x2`.");
  table.add_op("multiply", "`x1 * x2`.");
  table.add_op("divide", "`x1 / x2`; float64 for integers.");
  table.add_op("floor_divide", "`x1 / x2`, rounded towards minus infinity.");
  table.add_op("remainder", "The remainder of `x1 / x2` that has the sign of `x2`.");
  table.add_op("fmod", "C's remainder, which has the sign of `x1` and is always exact.");
  table.add_op("pow", "`x1` to the power `x2`.");
  table.add_op("positive", "`+x`, as a new array.");
  table.add_op("negative", "`-x`.");
  table.add_op("abs", "The absolute value.");
  table.add_op("sign", "-1, 0 or 1, and NaN for NaN.");
  table.add_op("square", "`x * x`.");
  table.add_op("reciprocal", "`1 / x`; float64 for integers.");
  table.add_op("copysign", "`x1` with the sign bit of `x2`.");
  table.add_op("nextafter",
               "The float next to `x1` in the direction of `x2`, or `x2` if they are equal.");
  table.add_op("floor", "The largest whole number that is not above `x`.");
  table.add_op("ceil", "The smallest whole number that is not below `x`.");
  table.add_op("trunc", "`x` without its fraction.");

  // Roots, exponentials, logarithms and trigonometry, in radians. Integers become the narrowest
  // float that holds them. docs/accuracy.md has the error bounds.
  table.add_op("sqrt", "The square root, correctly rounded.");
  table.add_op("rsqrt", "`1 / sqrt(x)`.");
  table.add_op("cbrt", "The real cube root.");
  table.add_op("hypot", "`sqrt(x1**2 + x2**2)`, with no overflow or underflow on the way.");
  table.add_op("exp", "e to the power `x`.");
  table.add_op("expm1", "`exp(x) - 1`, accurate near zero.");
  table.add_op("log", "The natural logarithm.");
  table.add_op("log1p", "`log(1 + x)`, accurate near zero.");
  table.add_op("log2", "The logarithm to base 2.");
  table.add_op("log10", "The logarithm to base 10.");
  table.add_op("logaddexp", "`log(exp(x1) + exp(x2))`, with no overflow or underflow on the way.");
  table.add_op("sin", "The sine, accurate for arguments of any size.");
  table.add_op("cos", "The cosine, accurate for arguments of any size.");
  table.add_op("tan", "The tangent, accurate for arguments of any size.");
  table.add_op("asin", "The inverse sine, from -pi/2 to pi/2.");
  table.add_op("acos", "The inverse cosine, from 0 to pi.");
  table.add_op("atan", "The inverse tangent, from -pi/2 to pi/2.");
  table.add_op("atan2",
               "The angle of the point whose y is `x1` and whose x is `x2`, from -pi to pi.");
  table.add_op("sinh", "The hyperbolic sine.");
  table.add_op("cosh", "The hyperbolic cosine.");
  table.add_op("tanh", "The hyperbolic tangent.");
  table.add_op("asinh", "The inverse hyperbolic sine.");
  table.add_op("acosh", "The inverse hyperbolic cosine.");
  table.add_op("atanh", "The inverse hyperbolic tangent.");

  // The error function and its relatives.
  table.add_op("erf", "The error function.");
  table.add_op("erfc", "`1 - erf(x)`, accurate for large `x`.");
  table.add_op("ndtr", "The standard normal distribution function, accurate in its lower tail.");
  table.add_op("sigmoid", "`1 / (1 + exp(-x))`, accurate for large negative `x`.");

  // Comparing and classifying.
  table.add_op("equal", "`x1 == x2`.");
  table.add_op("not_equal", "`x1 != x2`.");
  table.add_op("less", "`x1 < x2`.");
  table.add_op("less_equal", "`x1 <= x2`.");
  table.add_op("greater", "`x1 > x2`.");
  table.add_op("greater_equal", "`x1 >= x2`.");
  table.add_op("isnan", "Whether `x` is NaN.");
  table.add_op("isinf", "Whether `x` is infinite, of either sign.");
  table.add_op("isfinite", "Whether `x` is neither infinite nor NaN.");
  table.add_op("signbit", "Whether the sign bit is set, as it is in -0.0.");
  table.add_op("maximum", "The larger of the two. NaN wins, and -0.0 is below 0.0.");
  table.add_op("minimum", "The smaller of the two. NaN wins, and -0.0 is below 0.0.");

  // Logic, on truth values and on the bits of integers.
  table.add_op("logical_and", "Whether both are other than zero.");
  table.add_op("logical_or", "Whether either is other than zero.");
  table.add_op("logical_xor", "Whether just one is other than zero.");
  table.add_op("logical_not", "Whether `x` is zero.");
  table.add_op("bitwise_and", "`x1 & x2`.");
  table.add_op("bitwise_or", "`x1 | x2`.");
  table.add_op("bitwise_xor", "`x1 ^ x2`.");
  table.add_op("bitwise_invert", "`~x`.");
  table.add_op("bitwise_left_shift",
               "`x1 << x2`. A count that is negative, or not below the dtype's width, gives 0.");
  table.add_op(
      "bitwise_right_shift",
      "`x1 >> x2`. A count that is negative, or not below the width, leaves the sign: 0 or -1.");
}

}  // namespace ndb::functions
