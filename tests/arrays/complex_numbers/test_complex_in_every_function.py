"""Every row of the benchmarks' catalogue, which calls all that is public, on complex operands.

Each gives NumPy's answer, or is refused with the cause. Compiled, it gives the same bits.
"""

import contextlib
import re
import warnings

import numpy as np
import pytest

import ndbridge as nd
from support.catalogue import ROWS, operands

SMALL = operands.SIZES[8]
# It takes the short ways for host arrays.
LARGE = operands.Size("4,900 elements", 4900, 70, (1, 2, 4, 4))
# NumPy's scalars lack the method, although its arrays have the function.
BEYOND_NUMPY = {"round(s, 2)"}


def with_complex(library, array, kinds):
    """Arrays of these kinds of dtype get imaginary parts."""

    def twisted(values):
        if values.dtype.kind not in kinds:
            return array(values)
        return array(values + 0.25j * np.sin(3 * np.nan_to_num(values) + 1))

    library._array = twisted
    library._names |= {name: twisted(values) for name, values in library._originals.items()}
    library._names |= {"s": library._names["a"][5], "z": library._names["i"][5]}
    return library


def arrays_in(library, code):
    return {
        name: value for name, value in library.names(code).items() if isinstance(value, nd.NDArray)
    }


def complex_rows(ours):
    return [
        row for row in ROWS if any(x.dtype.kind == "c" for x in arrays_in(ours, row.work).values())
    ]


def parts_of(answer):
    several = isinstance(answer, tuple | list) and hasattr(answer[0], "shape")
    return [np.asarray(part) for part in (answer if several else [answer])]


def difference(own, other):
    if own.dtype.kind in "OU":  # each library has its own text, dtypes and devices
        return None
    if (own.dtype, own.shape) != (other.dtype, other.shape):
        return f"{own.dtype}{own.shape} is not {other.dtype}{other.shape}"
    tolerance = 1e-4 if own.dtype.char in "fF" else 1e-9
    size = np.abs(other[np.isfinite(other)].astype(complex)).max(initial=0)
    agree = np.allclose(own, other, tolerance, tolerance * size, equal_nan=True)
    return None if agree else "the values differ"


def problem_with(row, ours, theirs):
    try:
        got = ours.answer(row.work)
    except (TypeError, IndexError) as error:
        return None if re.search("complex|only an integer", str(error)) else repr(error)
    code = row.spellings.get("SciPy", row.spellings.get("NumPy"))
    if code is None or row.varies or row.work in BEYOND_NUMPY:
        return None
    try:
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.simplefilter("error", np.exceptions.ComplexWarning)
            wanted = theirs.answer(code)
    except (TypeError, ValueError, IndexError, np.exceptions.ComplexWarning) as error:
        return f"NumPy refuses it: {error!r}"
    return next(filter(None, map(difference, parts_of(got), parts_of(wanted))), None)


@pytest.mark.parametrize(("size", "kinds"), [(SMALL, "f"), (LARGE, "f"), (SMALL, "biu")])
def test_numpys_answer_or_a_refusal(size, kinds):
    ours = with_complex(operands.of_ndbridge(size), nd.array, kinds)
    theirs = with_complex(operands.of_numpy(size), np.array, kinds)
    problems = {row.work: problem_with(row, ours, theirs) for row in complex_rows(ours)}
    assert len(problems) > 50
    assert not {work: problem for work, problem in problems.items() if problem}


def compiled_answer(ours, code):
    arrays = arrays_in(ours, code)
    statements, _, expression = code.rpartition("; ")

    def function(*given):
        names = ours.names(code) | {name: x.copy() for name, x in zip(arrays, given, strict=True)}
        exec(statements, names)
        return eval(expression, names)

    return nd.compile(function)(*arrays.values())


@pytest.mark.filterwarnings("ignore::ndbridge.TraceWarning")
def test_compiled_rows_have_the_same_bits():
    ours, compared = with_complex(operands.of_ndbridge(SMALL), nd.array, "f"), 0
    for row in complex_rows(ours):
        try:
            wanted = ours.answer(row.work)
        except TypeError:
            continue
        if row.varies or not isinstance(wanted, nd.NDArray | tuple):
            continue
        with contextlib.suppress(nd.TraceError):  # it leaves the engine
            got = compiled_answer(ours, row.work)
            for own, other in zip(parts_of(got), parts_of(wanted), strict=True):
                np.testing.assert_array_equal(own, other, row.work, strict=True)
            compared += 1
    assert compared > 200
