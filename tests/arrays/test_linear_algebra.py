"""Products, diagonals, norms and einsum."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ndbridge as nd
from arrays.harness import LENGTHS, NUMERIC, an_axis, arrays, check, check_named, shapes, some_axes
from support import DTYPES, FLOATS, assert_close, assert_same

pytestmark = pytest.mark.every_device

# A norm of nothing is 0 here, whereas older NumPy refuses some.
SOME = arrays(kind="small", fewest=1).filter(np.size)


def small(shape, dtypes=DTYPES):
    return arrays(shape, dtypes, "finite")


@given(shapes(0, 2), shapes(0, 2), shapes(0, 2), st.data())
def test_tensordot(rows, terms, columns, data):
    x, y = data.draw(small(rows + terms)), data.draw(small(terms + columns))
    check_named("tensordot", x, y, args=(len(terms),), ulps=0)
    axes = range(len(terms))[::-1], range(-1, -len(terms) - 1, -1)
    check_named("linalg.tensordot", x.T, y.T, options={"axes": (axes[0], axes[1])}, ulps=0)


@given(shapes(0, 2), LENGTHS, shapes(0, 2), st.data())
def test_dot_and_outer(rows, terms, others, data):
    x, y = data.draw(small((*rows, terms))), data.draw(small((*others[:-1], terms, *others[-1:])))
    check(lambda xp, a, b: (xp.dot(a, b), a.dot(b)), x, y, ulps=0)
    check_named("dot", x, data.draw(small(())), ulps=0)
    for name in ("outer", "linalg.outer"):
        check_named(name, x, y)


@given(arrays(kind="small", fewest=1), st.data())
def test_vecdot(x, data):
    axis = data.draw(st.integers(-x.ndim, -1))
    y = data.draw(arrays(x.shape[axis:], kind="small"))
    check(
        lambda xp, a, b: (xp.vecdot(a, b, axis=axis), xp.linalg.vecdot(b, a, axis=axis)),
        x,
        y,
        ulps=0,
    )


@given(shapes(0, 2), st.data())
def test_cross(others, data):
    x, y = data.draw(small((3, *others), NUMERIC)), data.draw(small((3, *others), NUMERIC))
    check_named("linalg.cross", x, y, options={"axis": -x.ndim})
    check_named("linalg.cross", x.T, np.arange(3.0))


@given(arrays(kind="small", fewest=2), st.integers(-4, 4), st.data())
def test_diagonals(x, offset, data):
    axes = data.draw(an_axis(x)), data.draw(an_axis(x))
    for name in ("diagonal", "trace"):
        check_named(name, x, args=(offset, *axes), ulps=0)
    for name in ("linalg.diagonal", "linalg.trace"):
        check_named(name, x, options={"offset": offset}, ulps=0)
    check_named("linalg.trace", x, options={"dtype": "float32"}, ulps=0)
    check(lambda xp, a: xp.linalg.matmul(a, xp.linalg.matrix_transpose(a)), x, ulps=0)


@given(SOME, st.booleans(), st.data())
def test_norms(x, keepdims, data):
    axis = data.draw(some_axes(x).filter(lambda axes: axes != ()))
    for order in (2, 1, 0, 3, 0.5, -1, np.inf, -np.inf):
        options = {"axis": axis, "keepdims": keepdims, "ord": order}
        check_named("linalg.vector_norm", x, options=options, ulps=16)
    for order in ("fro", 1, -1, np.inf, -np.inf):
        check_named("linalg.matrix_norm", x, options={"keepdims": keepdims, "ord": order}, ulps=2)
        if not isinstance(axis, tuple) or len(axis) < 3:
            check_named("linalg.norm", x, args=(order, axis, keepdims), ulps=16)
    check_named("linalg.norm", x, options={"keepdims": keepdims}, ulps=2)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("order", [2, 3, -2])
def test_norms_overflow_only_if_their_result_does(dtype, order):
    limits = np.finfo(dtype)
    scales = np.ldexp(np.ones(1, dtype), np.arange(limits.minexp, limits.maxexp - 3))
    x = scales[:, None] * np.array([3, -4], dtype)
    expected = (3**order + 4**order) ** (1 / order) * scales
    assert_close(nd.linalg.vector_norm(x, axis=1, ord=order), expected, ulps=3)


def test_norms_of_nothing_are_zero():
    for order in (0, 1, 2, 3, np.inf):
        assert_same(nd.linalg.vector_norm(nd.zeros((2, 0)), axis=1, ord=order), [0.0, 0.0])


@pytest.mark.parametrize(("order", "expected"), [(2, 4), (-2, 3), ("nuc", 7)])
def test_norms_of_the_singular_values(order, expected):
    assert nd.linalg.norm(nd.diag([3.0, -4.0]), order) == expected


@settings(max_examples=150)
@given(st.lists(st.text("ijkL.", max_size=3), min_size=1, max_size=3), st.data())
def test_einsum(terms, data):
    terms = [term.replace(".", "*", 1).replace(".", "") for term in terms]
    lengths = {label: (data.draw(LENGTHS),) for label in "ijkL"} | {"*": data.draw(shapes(0, 2))}
    dtype = data.draw(st.sampled_from(DTYPES))
    operands = []
    for term in terms:
        own = lengths | {data.draw(st.sampled_from("ij*z")): (1,)}
        operands.append(data.draw(small(sum((own[label] for label in term), ()), [dtype])))
    labels = data.draw(st.permutations(sorted(set("".join(terms)))))
    output = "->" + "".join(labels[data.draw(st.integers(0, len(labels))) :])
    subscripts = (",".join(terms) + data.draw(st.sampled_from([output, ""]))).replace("*", "...")
    check(lambda xp, *a: xp.einsum(subscripts, *a, optimize=False), *operands, ulps=0)


def test_einsum_avoids_large_intermediates():
    row = nd.ones((1, 10**6))
    assert nd.einsum("ai,bj,ai,bj->", row, row, row, row).item() == 10**12


@pytest.mark.parametrize(
    ("subscripts", "message"),
    [
        ("ij,jk", "'j' has the lengths 3 and 2"),
        ("ii,jk", "different lengths"),
        ("i,jk", "does not label"),
        ("i1,jk", "does not label"),
        ("ij,ij->ii", "repeats a label"),
        ("ij,ij->k", "no operand has"),
        ("ij", "describes 1 operands"),
    ],
)
def test_bad_subscripts(subscripts, message):
    with pytest.raises(ValueError, match=message):
        nd.einsum(subscripts, nd.ones((2, 3)), nd.ones((2, 3)))


def test_a_product_in_place_keeps_the_shape():
    vector = target = nd.asarray([1.0, 2.0])
    vector @= nd.asarray([[0.0, 1.0], [3.0, 0.0]])
    assert vector is target
    assert vector.tolist() == [6, 1]
    matrix = nd.ones((2, 2))
    with pytest.raises(ValueError, match="shape"):
        matrix @= nd.ones((2, 1))
