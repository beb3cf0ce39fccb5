"""NumPy's names for functions that the array API standard spells differently."""

from ndbridge._functions import elementwise as _elementwise
from ndbridge._functions import formulas as _formulas
from ndbridge._functions import manipulation as _manipulation

absolute = _elementwise.abs
arccos = _elementwise.acos
arccosh = _elementwise.acosh
arcsin = _elementwise.asin
arcsinh = _elementwise.asinh
arctan = _elementwise.atan
arctan2 = _elementwise.atan2
arctanh = _elementwise.atanh
concatenate = _manipulation.concat
degrees = _formulas.rad2deg
invert = _elementwise.bitwise_invert
left_shift = _elementwise.bitwise_left_shift
mod = _elementwise.remainder
power = _elementwise.pow
radians = _formulas.deg2rad
right_shift = _elementwise.bitwise_right_shift
true_divide = _elementwise.divide
