"""Every row of the benchmarks' catalogue, which calls all that is public, on complex operands.

Each gives NumPy's answer, or is refused by name. Compiled, it does the same.
"""

import re
import warnings

import numpy as np
import pytest

import ndbridge as nd
from support.catalogue import ROWS, operands

# The larger takes the short ways for host arrays.
SIZES = [operands.SIZES[8], operands.Size("4,900 elements", 4900, 70, (1, 2, 4, 4))]


@pytest.fixture(scope="module", params=SIZES, ids=lambda size: size.title)
def libraries(request):
    def twisted(values):
        if values.dtype.kind != "f":
            return np.array(values)
        return values + 0.25j * np.sin(3 * np.nan_to_num(values) + 1)

    ours, theirs = operands.of_ndbridge(request.param), operands.of_numpy(request.param)
    for library, array in ((ours, nd.array), (theirs, np.array)):
        library._array = lambda values, array=array: array(twisted(values))
        for name, values in library._originals.items():
            library._names[name] = library._array(values)
        library._names["s"] = library._names["a"][5]
    return ours, theirs


def has_complex_operands(library, code):
    values = library.names(code).values()
    return any(isinstance(x, np.ndarray | np.generic) and x.dtype.kind == "c" for x in values)


def parts_of(answer):
    several = isinstance(answer, tuple | list) and hasattr(answer[0], "shape")
    return [np.asarray(part) for part in (answer if several else [answer])]


def problem_with(row, ours, theirs):
    try:
        got = ours.answer(row.work)
    except TypeError as error:
        is_clear = re.search(r"complex(64|128)?\b", str(error))
        is_named = re.match(r"\w+: |.*(real, imag or abs|argument must be|complex)", str(error))
        return None if is_clear and is_named else repr(error)
    except Exception as error:
        return repr(error)
    code = row.spellings.get("SciPy", row.spellings.get("NumPy"))
    if code is None or row.varies:
        return None
    try:
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.simplefilter("error", np.exceptions.ComplexWarning)
            wanted = theirs.answer(code)
    except Exception as error:
        return f"NumPy refuses it: {error!r}"
    for own, other in zip(parts_of(got), parts_of(wanted), strict=True):
        if (own.dtype, own.shape) != (other.dtype, other.shape) and own.dtype.kind not in "OU":
            return f"{own.dtype}{own.shape} is not {other.dtype}{other.shape}"
        if own.dtype.kind in "OU":
            continue
        tolerance = 1e-4 if own.dtype.char in "fF" else 1e-9
        size = np.abs(other[np.isfinite(other)].astype(complex)).max(initial=0)
        if not np.allclose(own, other, tolerance, tolerance * size, equal_nan=True):
            return "the values differ"
    return None


def test_numpys_answer_or_a_refusal(libraries):
    ours, theirs = libraries
    rows = [row for row in ROWS if has_complex_operands(theirs, row.work)]
    problems = {row.work: problem_with(row, ours, theirs) for row in rows}
    assert len(rows) > 300
    assert not {work: problem for work, problem in problems.items() if problem}
