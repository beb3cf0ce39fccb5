"""Runs one call in NumPy, in ndbridge and under `nd.compile`, and compares the three."""

import warnings

import numpy as np
import pytest
from hypothesis import strategies as st

import ndbridge as nd
from support import (
    DEVICE,
    DTYPES,
    FLOATS,
    LAYOUTS,
    assert_close,
    assert_same,
    placed,
    random_values,
    special_values,
)

NUMERIC = DTYPES[1:]
LENGTHS = st.sampled_from([2, 3, 1, 4, 0, 5, 2, 3])


def shapes(fewest=0, most=3):
    return st.lists(LENGTHS, min_size=fewest, max_size=most).map(tuple)


def _values(rng, shape, dtype, kind):
    if kind == "any":
        special = rng.choice(special_values(dtype), shape)
        return np.where(rng.random(shape) < 0.6, special, random_values(rng, shape, dtype))
    if dtype not in FLOATS:
        return rng.integers(0 if dtype[0] in "bu" else -4, 5, shape).astype(dtype)
    values = rng.integers(-16, 17, shape) / 4
    if kind == "small" and rng.random() < 0.4:
        special = rng.choice([np.nan, np.nan, np.inf, -np.inf, -0.0], shape)
        values = np.where(rng.random(shape) < 0.2, special, values)
    return values


@st.composite
def arrays(draw, shape=None, dtypes=DTYPES, kind="any", fewest=0, most=3):
    """A NumPy array in some layout.

    Its values are "any" at all, "finite" ones whose sums are exact, or "small": those, and at
    times NaN and the infinities.
    """
    shape = draw(shapes(fewest, most)) if shape is None else tuple(shape)
    dtype = draw(st.sampled_from([*dtypes, *[each for each in dtypes if each in FLOATS] * 2]))
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    memory = LAYOUTS[rng.choice(list(LAYOUTS))](shape, dtype)
    memory[...] = _values(rng, shape, dtype, kind)
    return memory


def an_axis(x):
    return st.integers(-x.ndim, x.ndim - 1)


def an_axis_or_none(x):
    return an_axis(x) | st.none() if x.ndim else st.none()


def some_axes(x):
    if not x.ndim:
        return st.sampled_from([None, ()])
    several = st.lists(an_axis(x), unique_by=lambda axis: axis % x.ndim).map(tuple)
    return an_axis(x) | st.none() | several


def _leaves(result):
    return list(result) if isinstance(result, tuple | list) else [result]


def check(call, *operands, oracle=None, ulps=None, scale=None, view=False, compiles=True):
    """`call(xp, *operands)` agrees with NumPy, or with `oracle(*operands)`, errors included.

    The result shares an operand's memory just if `view` is true; None allows either.
    """
    before = [operand.copy() for operand in operands]
    ours = list(map(placed, operands))
    try:
        with warnings.catch_warnings(action="ignore"):
            expected = _leaves(oracle(*operands) if oracle else call(np, *operands))
    except (ValueError, IndexError, ZeroDivisionError) as error:
        kinds = [
            kind for kind in (ValueError, IndexError, ZeroDivisionError) if isinstance(error, kind)
        ]
        with pytest.raises(tuple(kinds)):
            call(nd, *ours)
        return

    results = _leaves(call(nd, *ours))
    for result, wanted in zip(results, expected, strict=True):
        if ulps is None or np.asarray(wanted).dtype.kind != "f":
            assert_same(result, wanted)
        else:
            assert_close(result, wanted, ulps=ulps, scale=scale)
        assert result.device == DEVICE or not operands
        if view is not None and result.size and DEVICE == "cpu":
            assert any(np.shares_memory(np.asarray(result), each) for each in operands) == view
    if compiles:
        compiled = nd.compile(lambda *traced: _leaves(call(nd, *traced)))(*ours)
        for result, wanted in zip(compiled, results, strict=True):
            # A GPU's order of summation follows the layout, and a program's inputs are row-major.
            if DEVICE == "cpu" or ulps is None or wanted.dtype.kind != "f":
                assert_same(result, wanted)
            else:
                assert_close(result, wanted, ulps=2 * ulps, scale=scale)
    for operand, original in zip(ours, before, strict=True):
        assert_same(operand, original)


def check_named(name, *operands, args=(), options=None, **settings):
    """`check` for the function of one name in both libraries."""

    def call(xp, *values):
        owner = xp.linalg if name.startswith("linalg.") else xp
        return getattr(owner, name.removeprefix("linalg."))(*values, *args, **(options or {}))

    check(call, *operands, **settings)
