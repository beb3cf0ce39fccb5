"""NumPy's names for functions that the array API standard spells differently."""

from ndbridge import _elementwise, _formulas, _manipulation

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

__all__ = [
    "absolute",
    "arccos",
    "arccosh",
    "arcsin",
    "arcsinh",
    "arctan",
    "arctan2",
    "arctanh",
    "concatenate",
    "degrees",
    "invert",
    "left_shift",
    "mod",
    "power",
    "radians",
    "right_shift",
    "true_divide",
]
