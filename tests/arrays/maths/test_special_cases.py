"""The special cases that the array API standard lists. They hold exactly, to the sign of zero."""

from math import inf, nan, pi

import numpy as np
import pytest

import ndbridge as nd
from support import FLOATS, assert_same

ZEROS = [(0.0, 0.0), (-0.0, -0.0)]
INFINITIES = [(inf, inf), (-inf, -inf)]
UNDEFINED_AT_INFINITY = [(inf, nan), (-inf, nan)]
LOGARITHM = [(-1e-30, nan), (-inf, nan), (0.0, -inf), (-0.0, -inf), (1, 0.0), (inf, inf)]
WHOLE = [*ZEROS, *INFINITIES, (3, 3), (-1e30, -1e30)]

# Operands, then the result. NaN gives NaN in all of these.
UNARY = {
    "abs": [(-0.0, 0.0), (-inf, inf)],
    "acos": [(1.001, nan), (-1.001, nan), (1, 0.0)],
    "acosh": [(0.999, nan), (-inf, nan), (1, 0.0), (inf, inf)],
    "asin": [(1.001, nan), (-1.001, nan), *ZEROS],
    "asinh": [*ZEROS, *INFINITIES],
    "atan": [*ZEROS, (inf, pi / 2), (-inf, -pi / 2)],
    "atanh": [(1.001, nan), (-1.001, nan), (1, inf), (-1, -inf), *ZEROS],
    "ceil": [*WHOLE, (-0.5, -0.0)],
    "cos": [(0.0, 1), (-0.0, 1), *UNDEFINED_AT_INFINITY],
    "cosh": [(0.0, 1), (-0.0, 1), (inf, inf), (-inf, inf)],
    "exp": [(0.0, 1), (-0.0, 1), (inf, inf), (-inf, 0.0)],
    "expm1": [*ZEROS, (inf, inf), (-inf, -1)],
    "floor": WHOLE,
    "log": LOGARITHM,
    "log1p": [(-1.001, nan), (-1, -inf), *ZEROS, (inf, inf)],
    "log2": [*LOGARITHM, (2.0**-140, -140), (8, 3)],
    "log10": [*LOGARITHM, (10, 1), (1000, 3)],
    "reciprocal": [(0.0, inf), (-0.0, -inf), (inf, 0.0), (-inf, -0.0)],
    "round": [*WHOLE, (0.5, 0.0), (-0.5, -0.0), (1.5, 2), (2.5, 2), (-3.5, -4)],
    "sign": [(-inf, -1), (-0.0, 0.0), (0.0, 0.0), (1e-40, 1)],
    "sin": [*ZEROS, *UNDEFINED_AT_INFINITY],
    "sinh": [*ZEROS, *INFINITIES],
    "sqrt": [(-1e-30, nan), *ZEROS, (inf, inf)],
    "square": [(-0.0, 0.0), (-inf, inf)],
    "tan": [*ZEROS, *UNDEFINED_AT_INFINITY],
    "tanh": [*ZEROS, (inf, 1), (-inf, -1)],
    "trunc": [*WHOLE, (-0.5, -0.0)],
    "rsqrt": [(-1, nan), (0.0, inf), (-0.0, -inf), (inf, 0.0), (4, 0.5)],
    "erf": [*ZEROS, (inf, 1), (-inf, -1)],
    "erfc": [(0.0, 1), (inf, 0.0), (-inf, 2)],
    "ndtr": [(0.0, 0.5), (inf, 1), (-inf, 0.0)],
    "sigmoid": [(0.0, 0.5), (inf, 1), (-inf, 0.0)],
    "gelu": [*ZEROS, (inf, inf), (-inf, -0.0)],
}


def odd(cases):
    """Also with the first operand and the result negated."""
    return [*cases, *((-float(a), b, -float(result)) for a, b, result in cases)]


NANS = [(nan, 2, nan), (2, nan, nan)]
QUOTIENT = [(inf, inf, nan), (0, 0, nan), (0, 2, 0), (0, -2, -0.0), (2, 0, inf), (2, -0.0, -inf)]
QUOTIENT += [(inf, 2, inf), (inf, -2, -inf)]
ANGLES = [(2, 0, pi / 2), (2, -0.0, pi / 2), (0, 2, 0), (0, 0, 0), (0, -0.0, pi), (0, -2, pi)]
ANGLES += [(2, inf, 0), (2, -inf, pi), (inf, 2, pi / 2), (inf, inf, pi / 4)]
POWERS = [(nan, 0, 1), (nan, -0.0, 1), (1, nan, 1), (-2, inf, inf), (-2, -inf, 0), (-1, inf, 1)]
POWERS += [(-1, -inf, 1), (0.5, inf, 0), (0.5, -inf, inf), (inf, 0.5, inf), (inf, -0.5, 0)]
POWERS += [(-inf, 3, -inf), (-inf, 0.5, inf), (-inf, -3, -0.0), (-inf, -2, 0), (0, 0.5, 0)]
POWERS += [(0, -1, inf), (-0.0, 3, -0.0), (-0.0, 0.5, 0), (-0.0, -3, -inf), (-0.0, -2, inf)]
REMAINDERS = [(inf, inf, nan), (0, 0, nan), (-0.0, 2, 0), (0, -2, -0.0), (2, 0, nan), (inf, 2, nan)]
REMAINDERS += [(2, inf, 2), (2, -inf, -inf), (-2, inf, inf), (-2, -inf, -2)]

BINARY = {
    "add": [*NANS, (inf, -inf, nan), (-0.0, -0.0, -0.0), (-0.0, 0, 0), (2, -2, 0), (inf, 2, inf)],
    "atan2": [*NANS, *odd([*ANGLES, (inf, -inf, 3 * pi / 4)])],
    "copysign": [(2, -0.0, -2), (-2, 0, 2), (2, -nan, -2), (-2, nan, 2), (0, -1, -0.0)],
    "divide": [*NANS, *odd([*QUOTIENT, (2, inf, 0), (2, -inf, -0.0)])],
    "floor_divide": [*NANS, *odd(QUOTIENT[:6]), (2, inf, 0), (-2, -inf, 0)],
    "hypot": [*NANS, (inf, nan, inf), (nan, -inf, inf), (-0.0, -3, 3), (-3, 0, 3), (3, 4, 5)],
    "logaddexp": [*NANS, (inf, -inf, inf), (2, inf, inf), (inf, inf, inf), (-inf, -inf, -inf)],
    "maximum": NANS,
    "minimum": NANS,
    "multiply": [*NANS, *odd([(inf, 0, nan), (inf, -inf, -inf), (inf, 2, inf), (0, 2, 0)])],
    "nextafter": [*NANS, (-0.0, 0, 0), (0, -0.0, -0.0)],
    "pow": [*NANS, *POWERS, (-2, 0.5, nan), (10, 3, 1000), (-2, -3, -0.125)],
    "remainder": [*NANS, *REMAINDERS],
}


@pytest.mark.every_isa
@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("name", [*UNARY, *BINARY])
def test_special_cases(name, dtype):
    cases = np.array(BINARY[name] if name in BINARY else [*UNARY[name], (nan, nan)], dtype)
    # Together, and each alone, since formulas take a short way when all their lanes allow it.
    for *operands, result in [cases.T, *cases]:
        assert_same(getattr(nd, name)(*operands), result)
