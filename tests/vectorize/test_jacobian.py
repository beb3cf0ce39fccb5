"""`jacobian` and `hessian`, against the gradient of each element and against differences."""

import numpy as np
import pytest

import ndbridge as nd
from grad.test_rules import CASES
from support import assert_same, run_python
from support.central_differences import TOLERANCE, central_differences, weighted_sum
from support.row_loops import assert_equals_loop


def by_element(derivatives, function, arrays):
    """`derivatives` gives those of one float with respect to each array."""
    shape = function(*arrays).shape
    rows = [
        derivatives(lambda *given, at=at: function(*given)[at], arrays) for at in np.ndindex(shape)
    ]
    return [
        np.reshape([np.asarray(row[position]) for row in rows], shape + x.shape)
        for position, x in enumerate(arrays)
    ]


def gradients(function, arrays):
    return nd.grad(function, range(len(arrays)))(*arrays)


def assert_rows_are_gradients(function, *arrays):
    found = nd.jacobian(function, range(len(arrays)))(*arrays)
    for actual, expected in zip(found, by_element(gradients, function, arrays), strict=True):
        np.testing.assert_array_equal(actual, expected, strict=True)


@pytest.mark.parametrize("name", [name for name in CASES if name != "assign under a mask"])
def test_each_row_is_the_gradient_of_one_element(name):
    function, arrays = CASES[name]
    assert_rows_are_gradients(function, *arrays)


@pytest.mark.parametrize(
    "function",
    [
        nd.sqrt,
        nd.log,
        lambda x: nd.sqrt(x) ** 2,
        lambda x: 1 / x * x[::-1],
        lambda x: nd.cumsum(nd.sqrt(x)),
        lambda x: nd.outer(x, x) @ nd.asarray([[1.0, nd.nan]] * 4),
        lambda x: nd.softmax(nd.sqrt(x).reshape(2, 2)),
    ],
)
def test_an_infinite_slope_or_a_nan_stays_in_its_own_rows(function):
    assert_rows_are_gradients(function, nd.asarray([4.0, 1.0, 0.0, -1.0]))


def decayed(x, rate):
    def step(level, each):
        level = nd.cond(each > 0, lambda: level * rate + each, lambda: nd.sin(level * each))
        return level, level

    return nd.scan(step, nd.zeros(()), x)[1]


def roots(x, rate):
    return nd.while_loop(
        lambda y: abs(y * y - x * x - rate).max() > 1e-14,
        lambda y: (y + (x * x + rate) / y) / 2,
        x * x + 1,
    )


@pytest.mark.parametrize(
    "function",
    [
        decayed,
        roots,
        lambda x, rate: nd.vmap(lambda each: roots(each, rate))(x),
        lambda x, rate: nd.logsumexp(nd.outer(x, x) @ x * rate),
        lambda x, rate: nd.tanh(x[:, None] * x[:2] + rate),
    ],
)
def test_against_central_differences(function):
    arrays = nd.asarray([0.7, -1.2, 0.4]), nd.asarray(0.9)
    first, second = nd.jacobian(function, (0, 1)), nd.hessian(function, (0, 1))(*arrays)
    pairs = list(
        zip(first(*arrays), by_element(central_differences, function, arrays), strict=True)
    )
    for at in range(2):
        expected = by_element(central_differences, lambda *x, at=at: first(*x)[at], arrays)
        pairs += zip(second[at], expected, strict=True)
    for actual, expected in pairs:
        np.testing.assert_allclose(actual, expected, TOLERANCE, TOLERANCE, strict=True)


def test_the_argument_nests_inside_the_result():
    def function(scale, tree, *, shift):
        return {"scaled": tree["x"] * scale + shift, "rest": (None, tree["y"] ** 2)}

    args = 2.0, {"x": nd.ones(3, dtype=nd.float32), "y": 5.0, "nothing": None}
    found = nd.jacobian(function, -1)(*args, shift=1)
    assert_same(found["scaled"]["x"], 2 * np.eye(3, dtype="float32"))
    assert_same(found["scaled"]["y"], np.zeros(3))
    assert found["scaled"]["nothing"] is found["rest"][0] is None
    by_tree, by_scale = nd.jacobian(function, (1, 0))(*args, shift=1)["rest"][1]
    assert (by_tree["y"].tolist(), by_tree["x"].tolist(), by_scale.tolist()) == (10, [0] * 3, 0)
    blocks = nd.hessian(lambda p: p["a"] * (p["b"] ** 2).sum())({"a": 3.0, "b": nd.ones(2)})
    assert blocks["a"]["b"].tolist() == blocks["b"]["a"].tolist() == [2, 2]
    assert blocks["b"]["b"].tolist() == [[6, 0], [0, 6]]


@pytest.mark.parametrize("shape", [(), (1,), (1, 1), (0,), (2, 0), (2, 3)])
def test_shapes(shape):
    x = nd.ones(shape)
    assert_same(nd.jacobian(lambda y: y * 3)(x), 3 * np.eye(x.size).reshape(shape * 2))
    assert_same(nd.jacobian(lambda y: nd.ones(2))(x), np.zeros((2, *shape)))
    assert nd.hessian(nd.square)(x).shape == shape * 3


def bent(x):
    return nd.sin(x * x[::-1]) * nd.cumsum(x)


def test_it_composes(rng):
    x = nd.asarray(rng.standard_normal((3, 4)))
    for derivative in (nd.jacobian(bent), nd.hessian(bent)):
        assert_equals_loop(derivative, x)
        assert_same(nd.compile(derivative)(x[0]), derivative(x[0]))

        def total(y, derivative=derivative):
            return weighted_sum(derivative(y))

        (expected,) = central_differences(total, [x[0]])
        np.testing.assert_allclose(nd.grad(total)(x[0]), expected, TOLERANCE, TOLERANCE)


def test_a_hessian_is_the_jacobian_of_the_gradient(rng):
    def total(y):
        return bent(y).sum()

    x = rng.standard_normal(5)
    assert_same(nd.hessian(total)(x), nd.jacobian(nd.grad(total))(x))


def test_a_long_result_is_taken_in_chunks():
    """All at once, each intermediate would take 800 MB."""
    run_python("""
        import resource
        import numpy as np, ndbridge as nd

        t, p = np.linspace(0, 1, 10_007), np.array([2.0, -1.5])
        before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        found = nd.jacobian(lambda q: q[0] * nd.exp(q[1] * t))(p)
        assert resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before < 100 << 10
        curve = np.exp(p[1] * t)
        np.testing.assert_allclose(found, np.stack([curve, p[0] * t * curve], 1), 1e-14)
    """)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: nd.jacobian(3), "needs a function, got int"),
        (lambda: nd.jacobian(nd.exp)(nd.arange(3)), "with respect to floats.*int64"),
        (lambda: nd.hessian(nd.exp, 1)(1.0), "argnums is"),
        (lambda: nd.jacobian(nd.argsort)(nd.ones(2)), "floats as the results, got int64"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(TypeError, match=message):
        call()
