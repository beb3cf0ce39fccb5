"""Every public function against one-sided differences, at ties, flat stretches, knots and ends."""

import inspect

import numpy as np
import pytest

import ndbridge as nd
from grad.special_points import CASES, ELEMENTWISE, WITHOUT_A_DERIVATIVE, public
from ndbridge import train
from support import DTYPES, assert_same
from support.one_sided_differences import assert_between, one_sided_slopes

TOLERANCES = {"float64": 1e-6, "float32": 1e-4}
# float32 has draws of its own.
OWN_SINGLES = ("random.normal", "random.uniform", "random.lognormal", "random.multivariate_normal")


def numbered(table):
    return [
        pytest.param(name, *each, id=f"{name}-{number}")
        for name, cases in table.items()
        for number, each in enumerate(cases)
    ]


def flattened(function):
    def results(*arrays):
        given = function(*map(nd.asarray, arrays))
        return nd.concat(given if isinstance(given, list | tuple) else [given], axis=None)

    return results


@pytest.mark.parametrize(("name", "function", "arrays"), numbered(ELEMENTWISE))
def test_elementwise_functions(name, function, arrays):
    results, positions = flattened(function), range(len(arrays))
    gradient = nd.grad(lambda *given: results(*given).sum(), positions)
    slopes = [one_sided_slopes(results, arrays, position, ...) for position in positions]
    assert all(np.isfinite(left).any() for left, _ in slopes)
    for dtype, tolerance in TOLERANCES.items():
        given = [array.astype(dtype) for array in arrays]
        found = zip(gradient(*given), nd.compile(gradient)(*given), strict=True)
        for position, (eager, compiled) in enumerate(found):
            assert_same(compiled, eager)
            assert_between(eager, *slopes[position], tolerance, f"argument {position}")


@pytest.mark.parametrize(("name", "function", "arrays"), numbered(CASES))
def test_each_result_by_each_element(name, function, arrays):
    results, positions = flattened(function), range(len(arrays))
    elements = [(at, index) for at in positions for index in np.ndindex(arrays[at].shape)]
    slopes = [one_sided_slopes(results, arrays, *element) for element in elements]
    assert any(np.isfinite(left).any() for left, _ in slopes)

    def one_result(*given):
        return nd.take(results(*given[:-1]), given[-1])

    both = nd.value_and_grad(one_result, positions)
    compiled = nd.compile(both)
    for dtype in ["float64"] if name in OWN_SINGLES else TOLERANCES:
        given = [array.astype(dtype) for array in arrays]
        values, rows = results(*given), []
        for number in nd.arange(values.size):
            value, gradients = both(*given, number)
            assert_same(value, values[number])
            for again, gradient in zip(compiled(*given, number)[1], gradients, strict=True):
                assert_same(again, gradient)
            rows.append(np.concatenate(list(map(np.asarray, gradients)), axis=None))
        for column, sides, element in zip(np.transpose(rows), slopes, elements, strict=True):
            assert_between(column, *sides, TOLERANCES[dtype], f"{dtype}, element {element}")
        # With no result left out, the sweep takes fewer precautions.
        together = nd.grad(lambda *given: results(*given).sum(), positions)(*given)
        sloped = [np.isfinite(np.fmin(*sides)).all() for sides in slopes]
        found, expected = np.asarray(nd.concat(together, axis=None)), np.array(rows)[:, sloped]
        np.testing.assert_allclose(found[sloped], expected.sum(0), 1e-4, 1e-4)


def public_functions():
    names = [name for name in dir(nd) if not name.startswith("_") and callable(getattr(nd, name))]
    names = [name for name in names if name not in [*DTYPES, "complex64", "complex128"]]
    for owner in (nd.linalg, nd.blas, nd.fft, nd.special, nd.random, train):
        names += [f"{owner.__name__.removeprefix('ndbridge.')}.{name}" for name in owner.__all__]
    members = [
        name
        for name, member in vars(nd.NDArray).items()
        if inspect.isroutine(member) or inspect.isdatadescriptor(member)
        if name not in ("__new__", "__delitem__")  # they only refuse
        if not name.startswith("_") or name.endswith("__")
    ]
    return names + [f"NDArray.{name}" for name in members]


def test_every_public_function_has_a_case_or_a_reason():
    tested = [public(name) for name in (*CASES, *ELEMENTWISE)]
    excused = [public(name) for name in " ".join(WITHOUT_A_DERIVATIVE.values()).split()]
    # By identity, so that another spelling of a function needs no entry.
    assert [name for name in public_functions() if public(name) not in tested + excused] == []
    assert [function for function in tested if function in excused] == []
    draws = {name for name in vars(nd.random.Generator) if not name.startswith("_")}
    assert draws - {"state"} <= set(nd.random.__all__)
