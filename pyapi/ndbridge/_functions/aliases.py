"""NumPy's names for functions that the array API standard spells differently."""

from ndbridge._core import table as _table

absolute = _table.abs
arccos = _table.acos
arccosh = _table.acosh
arcsin = _table.asin
arcsinh = _table.asinh
arctan = _table.atan
arctan2 = _table.atan2
arctanh = _table.atanh
around = _table.round
concatenate = _table.concat
conjugate = _table.conj
degrees = _table.rad2deg
invert = _table.bitwise_invert
left_shift = _table.bitwise_left_shift
mod = _table.remainder
power = _table.pow
radians = _table.deg2rad
right_shift = _table.bitwise_right_shift
true_divide = _table.divide
