"""The functions that are each one op of the table."""

from ndbridge._functions.elementwise._makers import _binary, _unary

# Arithmetic and rounding. Integers wrap, and an integer divided by zero gives zero.
add = _binary("add", "`x1 + x2`.")
subtract = _binary("subtract", "`x1 - x2`.")
multiply = _binary("multiply", "`x1 * x2`.")
divide = _binary("divide", "`x1 / x2`; float64 for integers.")
floor_divide = _binary("floor_divide", "`x1 // x2`, rounding towards minus infinity.")
remainder = _binary("remainder", "`x1 % x2`, which has the sign of `x2`.")
fmod = _binary("fmod", "C's remainder, which has the sign of `x1` and is always exact.")
pow = _binary("pow", "`x1 ** x2`.")
positive = _unary("positive", "`+x`, as a new array.")
negative = _unary("negative", "`-x`.")
abs = _unary("abs", "The absolute value.")
sign = _unary("sign", "-1, 0 or 1, and NaN for NaN.")
square = _unary("square", "`x * x`.")
reciprocal = _unary("reciprocal", "`1 / x`; float64 for integers.")
copysign = _binary("copysign", "`x1` with the sign bit of `x2`.")
nextafter = _binary(
    "nextafter", "The float next to `x1` in the direction of `x2`, or `x2` if they are equal."
)
floor = _unary("floor", "The largest whole number that is not above `x`.")
ceil = _unary("ceil", "The smallest whole number that is not below `x`.")
trunc = _unary("trunc", "`x` without its fraction.")

# Roots, exponentials, logarithms and trigonometry, in radians. Integers become the narrowest
# float that holds them. docs/accuracy.md has the error bounds.
sqrt = _unary("sqrt", "The square root, correctly rounded.")
rsqrt = _unary("rsqrt", "`1 / sqrt(x)`.")
hypot = _binary("hypot", "`sqrt(x1**2 + x2**2)`, with no overflow or underflow on the way.")
exp = _unary("exp", "e to the power `x`.")
expm1 = _unary("expm1", "`exp(x) - 1`, accurate near zero.")
log = _unary("log", "The natural logarithm.")
log1p = _unary("log1p", "`log(1 + x)`, accurate near zero.")
log2 = _unary("log2", "The logarithm to base 2.")
log10 = _unary("log10", "The logarithm to base 10.")
logaddexp = _binary(
    "logaddexp", "`log(exp(x1) + exp(x2))`, with no overflow or underflow on the way."
)
sin = _unary("sin", "The sine, accurate for arguments of any size.")
cos = _unary("cos", "The cosine, accurate for arguments of any size.")
tan = _unary("tan", "The tangent, accurate for arguments of any size.")
asin = _unary("asin", "The inverse sine, from -pi/2 to pi/2.")
acos = _unary("acos", "The inverse cosine, from 0 to pi.")
atan = _unary("atan", "The inverse tangent, from -pi/2 to pi/2.")
atan2 = _binary(
    "atan2", "The angle of the point whose y is `x1` and whose x is `x2`, from -pi to pi."
)
sinh = _unary("sinh", "The hyperbolic sine.")
cosh = _unary("cosh", "The hyperbolic cosine.")
tanh = _unary("tanh", "The hyperbolic tangent.")
asinh = _unary("asinh", "The inverse hyperbolic sine.")
acosh = _unary("acosh", "The inverse hyperbolic cosine.")
atanh = _unary("atanh", "The inverse hyperbolic tangent.")

# The error function and its relatives.
erf = _unary("erf", "The error function.")
erfc = _unary("erfc", "`1 - erf(x)`, accurate for large `x`.")
ndtr = _unary("ndtr", "The standard normal distribution function, accurate in its lower tail.")
sigmoid = _unary("sigmoid", "`1 / (1 + exp(-x))`, accurate for large negative `x`.")

# Comparing and classifying.
equal = _binary("equal", "`x1 == x2`.")
not_equal = _binary("not_equal", "`x1 != x2`.")
less = _binary("less", "`x1 < x2`.")
less_equal = _binary("less_equal", "`x1 <= x2`.")
greater = _binary("greater", "`x1 > x2`.")
greater_equal = _binary("greater_equal", "`x1 >= x2`.")
isnan = _unary("isnan", "Whether `x` is NaN.")
isinf = _unary("isinf", "Whether `x` is infinite, of either sign.")
isfinite = _unary("isfinite", "Whether `x` is neither infinite nor NaN.")
signbit = _unary("signbit", "Whether the sign bit is set, as it is in -0.0.")
maximum = _binary("maximum", "The larger of the two. NaN wins, and -0.0 is below 0.0.")
minimum = _binary("minimum", "The smaller of the two. NaN wins, and -0.0 is below 0.0.")

# Logic, on truth values and on the bits of integers.
logical_and = _binary("logical_and", "Whether both are other than zero.")
logical_or = _binary("logical_or", "Whether either is other than zero.")
logical_xor = _binary("logical_xor", "Whether just one is other than zero.")
logical_not = _unary("logical_not", "Whether `x` is zero.")
bitwise_and = _binary("bitwise_and", "`x1 & x2`.")
bitwise_or = _binary("bitwise_or", "`x1 | x2`.")
bitwise_xor = _binary("bitwise_xor", "`x1 ^ x2`.")
bitwise_invert = _unary("bitwise_invert", "`~x`.")
bitwise_left_shift = _binary(
    "bitwise_left_shift",
    "`x1 << x2`. A count that is negative, or not below the dtype's width, gives 0.",
)
bitwise_right_shift = _binary(
    "bitwise_right_shift",
    "`x1 >> x2`. A count that is negative, or not below the width, leaves the sign: 0 or -1.",
)
