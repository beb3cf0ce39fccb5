"""`vmap`'s arguments, its refusals, and how it composes with the other transformations."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pytest

import ndbridge as nd
from support import DEVICE, assert_same, on_host
from support.row_loops import assert_all_same, assert_equals_loop


@dataclass
class Pair:
    left: object
    right: object


@pytest.mark.parametrize("out_axis", range(-3, 3))
@pytest.mark.parametrize("in_axis", range(-3, 3))
def test_any_axis_in_and_out(in_axis, out_axis, rng):
    x = rng.integers(9, size=(2, 3, 4))
    expected = np.stack([row.cumsum(0) for row in np.moveaxis(x, in_axis, 0)], out_axis)
    assert_same(nd.vmap(lambda row: nd.cumsum(row, 0), in_axis, out_axis)(x), expected)


def test_axes_follow_nested_arguments_and_results():
    def function(tree, pair, scale, *, shift):
        assert (scale, tree["name"], tree["nothing"]) == (2, "shared", None)
        return {"sum": tree["a"].sum() * scale + shift, "rest": [pair.left + pair.right, None, 1.5]}

    x = np.arange(6.0).reshape(2, 3)
    in_axes = [{"nothing": 0, "name": None, "a": 1}, Pair(None, -1), None]
    mapped = nd.vmap(function, in_axes, {"rest": [1, 0, None], "sum": 0})
    found = mapped({"a": x, "name": "shared", "nothing": None}, Pair(10, x), 2, shift=x[0])
    assert_same(found["sum"], x.sum(0) * 2 + x[0])
    assert_same(found["rest"][0], x + 10)
    assert found["rest"][1] is None
    assert_same(found["rest"][2], np.array(1.5))


def test_results_are_new_arrays():
    def written(x):
        same, constant = nd.vmap(lambda row: (row, 7.0))(x)
        same[0] = constant[1] = -1
        return same, constant

    x = nd.zeros(2)
    for function in (written, nd.compile(written)):
        assert [result.tolist() for result in function(x)] == [[-1, 0], [7, -1]]
    assert x.tolist() == [0, 0]


def test_a_function_without_results():
    assert nd.vmap(lambda x: None)(nd.ones(2)) is None


def test_maps_nest_and_capture(rng):
    a, b = (nd.asarray(rng.standard_normal((rows, 20))) for rows in (3, 4))
    expected = nd.asarray([[x @ y for y in b] for x in a])
    assert_same(nd.vmap(nd.vmap(nd.matmul, (None, 0)), (0, None))(a, b), expected)
    assert_same(nd.vmap(lambda x: nd.vmap(lambda y: x @ y)(b))(a), expected)
    assert_same(nd.vmap(lambda x: nd.vmap(nd.compile(lambda y: x @ y))(b))(a), expected)


def test_a_compiled_map_follows_what_it_captures():
    scale = nd.ones(2)
    compiled = nd.compile(nd.vmap(lambda x: x * scale))
    for _ in range(3):
        scale += 1
        assert_same(compiled(nd.ones(1)), scale[None])


@pytest.mark.every_device
def test_on_a_device(rng):
    def function(matrix, x, at):
        y = nd.layer_norm(matrix @ x, x[:3])
        return nd.cond(at < 3, lambda: y[at], lambda: x @ x)

    args = rng.standard_normal((3, 5)), rng.standard_normal((4, 5)), np.array([0, 7, 2, 1])
    mapped = nd.vmap(function, (None, 0, 0))
    found = mapped(*(nd.asarray(x, device=DEVICE) for x in args))
    assert found.device == nd.empty((), device=DEVICE).device
    np.testing.assert_allclose(on_host(found), mapped(*args), 1e-12)


def walk(seed, scale):
    generator = nd.random.Generator(seed)
    return nd.cumsum(generator.normal(0, scale, 5)), generator.permutation(4)


@pytest.mark.parametrize("in_axes", [(0, 0), (0, None), (None, 0)], ids=str)
def test_a_generator_that_the_function_makes_gives_the_draws_of_the_loop(in_axes):
    seeds, scales = np.array([3, 8, 1]), np.array([1.0, 2, 3])
    args = [x if axis == 0 else x[0] for x, axis in zip((seeds, scales), in_axes, strict=True)]
    assert_equals_loop(walk, *args, in_axes=in_axes)


def loop(function, in_axes=0):
    return lambda x, *rest: nd.stack([function(row, *rest) for row in x])


def noisy(over_rows, x, generator):
    def step(row, own):
        return row * own.normal(size=2) + generator.uniform()

    twice = over_rows(lambda row: over_rows(step, (0, None))(row, generator))
    return twice(x) * generator.normal()


def test_a_generator_from_outside_gives_the_draws_of_the_loop():
    x = nd.arange(12.0).reshape(3, 2, 2)

    def drawn(function):
        generator = nd.random.Generator(5)
        return [function(x, generator), function(x, generator), generator.normal()]

    def gradient(over_rows):
        return nd.grad(lambda *args: noisy(over_rows, *args).sum())

    expected = drawn(partial(noisy, loop))
    assert_all_same(drawn(partial(noisy, nd.vmap)), expected)
    assert_all_same(drawn(nd.compile(partial(noisy, nd.vmap))), expected)
    assert_all_same(drawn(gradient(nd.vmap)), drawn(gradient(loop)))


def test_draws_that_cannot_be_counted_are_refused():
    generator = nd.random.Generator(0)
    mapped = nd.vmap(lambda x: nd.while_loop(lambda y: y < 3, lambda y: y + generator.uniform(), x))
    with pytest.raises(nd.TraceError, match="Pass it a seed"):
        mapped(nd.zeros(2))


@pytest.mark.parametrize(
    "function", [lambda x: x[x > 0].sum(), nd.unique, nd.nonzero, lambda x: nd.arange(x[0])]
)
def test_a_shape_that_depends_on_a_row_is_refused(function):
    for mapped in (nd.vmap(function), nd.compile(nd.vmap(function))):
        with pytest.raises(ValueError, match="no shape may depend on a row"):
            mapped(nd.asarray([[1, 2], [3, 0]]))


def test_a_mask_that_the_rows_share_is_fine():
    args = nd.arange(6).reshape(2, 3), nd.asarray([True, False, True])
    mapped = nd.vmap(lambda row, mask: row[mask], (0, None))
    assert mapped(*args).tolist() == nd.compile(mapped)(*args).tolist() == [[0, 2], [3, 5]]


X = np.ones((2, 3))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: nd.vmap(X), TypeError, "needs a function, got ndarray"),
        (lambda: nd.vmap(nd.add, (0, 1.0)), TypeError, "in_axes must hold only integers and None"),
        (lambda: nd.vmap(nd.add, 0, True), TypeError, "out_axes must hold only integers"),
        (lambda: nd.vmap(nd.add)(X, X.T), ValueError, r"args\[0\] is 2 and that of args\[1\] is 3"),
        (lambda: nd.vmap(nd.sum)(X, axis=X[0]), ValueError, r"kwargs\['axis'\] is 3"),
        (lambda: nd.vmap(nd.add, (0,))(X, X), ValueError, "2 items, but in_axes has 1 item for"),
        (lambda: nd.vmap(len, [{"a": 0}])({"b": X}), ValueError, r"keys \['b'\].* keys \['a'\]"),
        (lambda: nd.vmap(len, [(0, 1)])(X), ValueError, r"args\[0\] is one value"),
        (lambda: nd.vmap(len, -3)(X), ValueError, r"has -3 for args\[0\], which has 2 axes"),
        (lambda: nd.vmap(len, None)(X), ValueError, "maps no array"),
        (lambda: nd.vmap(nd.add)(X, 1.0), TypeError, r"args\[1\] is mapped.*not float.*None"),
        (lambda: nd.vmap(nd.exp)([1.0, 2.0]), TypeError, "convert a list with asarray"),
        (lambda: nd.vmap(nd.add)(X, nd.random.Generator()), TypeError, "array of seeds"),
        (lambda: nd.vmap(nd.sum, 0, 1)(X), ValueError, "out_axes has 1 for the result"),
        (lambda: nd.vmap(nd.sum, 0, None)(X), ValueError, "depends on a mapped argument"),
        (lambda: nd.vmap(lambda x: x if x[0] else -x)(X), nd.TraceError, "traced value"),
        (lambda: nd.vmap(lambda x: x.fill(0))(X), nd.TraceError, "cannot write to its input"),
        (lambda: nd.vmap(nd.take)(X, np.array([0, 3])), IndexError, "index 3 is out of range"),
    ],
)
def test_refusals(call, error, message):
    with pytest.raises(error, match=message):
        call()
