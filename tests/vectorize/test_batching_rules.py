"""Every op, with every choice of mapped operands, against the bits of a loop over the rows."""

import itertools
import random
from functools import partial

import numpy as np
import pytest

import ndbridge as nd
from arrays.test_function_table import ENTRIES, NOT_COMPILED, REFUSALS, Arguments, function_named
from grad.test_rules import CASES
from ndbridge._core.abi import lib
from ndbridge._core.dispatch import apply, apply_all
from ndbridge._core.op_table import OPS
from support import FLOATS, LAYOUTS, assert_same, laid_out, random_values
from support.central_differences import weighted_sum
from support.row_loops import assert_all_same, assert_equals_loop, listed, looped

ROWS = 3


def choices_of_axes(count):
    return [axes for axes in itertools.product([0, None], repeat=count) if 0 in axes]


def chosen(batches, in_axes):
    return [x if axis == 0 else x[0, ...] for x, axis in zip(batches, in_axes, strict=True)]


def floats(*shape):
    return lambda rng: rng.standard_normal((ROWS, *shape))


def between(low, high, *shape):
    return lambda rng: rng.uniform(low, high, (ROWS, *shape))


def integers(low, high, *shape, dtype="int64"):
    return lambda rng: rng.integers(low, high, (ROWS, *shape), dtype)


def complexes(*shape):
    return lambda rng: floats(*shape)(rng) + 1j * floats(*shape)(rng)


def definite(*shape):
    return lambda rng: floats(*shape)(rng) + 9 * np.eye(shape[-1])


STATE = integers(0, 99, 2, dtype="uint64")
CUT = {"start": (2, 1), "step": (-2, 1), "count": (2, 2)}
WINDOW = {"stride": 2, "dilation": 1, "before": 1, "after": 0}
UNPOOL = {**WINDOW, "size": 3, "lengths": 7}
SQUARE_OPS = "cholesky inv expm det slogdet eigh eigvalsh eig eigvals"
SEVERAL = ("top_k", "slogdet", "lu", "qr", "eigh", "svd", "eig")  # results
# An op, its attributes, and a maker for each operand.
OP_CASES = [
    ("cast", {"dtype": np.dtype("float32")}, floats(2)),
    ("copy", {}, floats(2, 3)),
    ("reshape", {"shape": (-1, 2)}, floats(2, 3)),
    ("permute", {"axes": (-1, 0, 1)}, floats(2, 3, 4)),
    ("slice", CUT, floats(3, 4)),
    ("broadcast", {"shape": (2, 3, 2)}, floats(3, 1)),
    ("concat", {"axis": -2}, floats(1, 2), integers(0, 9, 3, 2), floats(0, 2)),
    ("update", CUT, floats(3, 4), floats(2)),
    *[
        (op, {"axes": axes, "keepdims": len(axes) == 1}, floats(5, 2, 9))
        for op in ("sum", "prod", "max", "min", "mean", "norm")
        for axes in [(), (-1,), (0, 2)]
    ],
    ("variance", {"axes": 0}, floats(5, 2), between(0, 2)),
    *[
        (op, {"axis": axis}, floats(4, 19))
        for op in (
            "softmax",
            "log_softmax",
            "cumulative_sum",
            "cumulative_prod",
            "cumulative_max",
            "cumulative_min",
            "argmax",
            "argmin",
        )
        for axis in (0, -1)
    ],
    *[(op, {"axis": 0, "count": 2}, floats(4, 3)) for op in ("sort", "argsort", "top_k")],
    ("layer_norm", {}, floats(2, 5), floats(5), floats(), between(0, 1)),
    ("searchsorted", {}, lambda rng: np.sort(floats(6)(rng)), floats(2, 2)),
    ("gather", {"axis": 0}, floats(4, 2), integers(-4, 4)),
    ("check", {"axis": 0, "status": 1, "text": ()}, floats(4, 2), integers(-4, 4)),
    ("gather", {"axis": 1}, floats(2, 3, 4, 2), integers(-3, 3, 2, 1), integers(0, 4, 5)),
    ("take_along", {"axis": -1}, floats(1, 4), integers(-4, 4, 2, 3)),
    ("scatter", {"axis": 0}, floats(4), floats(), integers(0, 4)),
    *[
        ("scatter", {"axis": 1, "merge": merge}, floats(2, 3, 2, 2), floats(*values), *indices)
        for merge, values in [(0, (2, 2, 5, 2)), (1, (5, 1)), (3, ())]
        for indices in [(integers(-3, 3, 2, 1), integers(0, 2, 5))]
    ],
    ("find", {"count": 3}, integers(0, 2, 2, 3)),
    ("suppress", {"limit": 4}, floats(6, 4), floats(2, 6), between(0, 0.3), integers(0, 2, 6)),
    ("matmul", {}, floats(2, 3), floats(3, 4)),
    ("gemm", {}, floats(2, 3), floats(3, 4), floats(4), floats(), floats()),
    ("gemm", {}, floats(2, 20), floats(20), floats(2), floats(), floats()),
    ("conv", {**WINDOW, "groups": 2}, floats(2, 4, 7), floats(6, 2, 3), floats(6)),
    *[(op, {**WINDOW, "size": 3}, floats(2, 3, 7)) for op in ("max_pool", "avg_pool")],
    ("conv_weight_gradient", {**WINDOW, "size": 3, "groups": 2}, floats(2, 4, 7), floats(2, 6, 3)),
    ("avg_pool_gradient", UNPOOL, floats(2, 3, 3)),
    (
        "max_pool_gradient",
        UNPOOL,
        floats(2, 3, 3),
        integers(0, 2, 2, 3, 7),
        integers(0, 2, 2, 3, 3),
    ),
    ("random_uniform", {"shape": (2, 3)}, STATE, between(-1, 0, 3), between(1, 2)),
    ("random_normal", {}, STATE, floats(3), between(1, 2, 2, 1)),
    ("random_bernoulli", {"shape": 9}, STATE, between(0, 1)),
    ("random_poisson", {}, STATE, between(0, 20, 4)),
    ("random_integers", {"dtype": np.dtype("int32")}, STATE, integers(0, 5, 3), integers(50, 99)),
    ("random_permutation", {"count": 7}, STATE),
    *[
        (op, {"shape": (2, 3)}, STATE, between(0.5, 3, 3))
        for op in ("random_exponential", "random_student")
    ],
    *[
        (op, {}, STATE, between(0.5, 3, 3), between(0.5, 3))
        for op in ("random_gamma", "random_beta")
    ],
    ("random_binomial", {}, STATE, lambda rng: between(0, 99, 3)(rng).round(), between(0, 1)),
    *[(op, {}, complexes(2, 3)) for op in ("real_part", "imag_part", "to_pairs")],
    ("from_pairs", {}, floats(3, 2)),
    ("from_parts", {}, floats(2, 1), floats(3)),
    ("fft", {"axis": 0, "scaling": 0, "inverse": 1}, complexes(6, 2)),
    ("rfft", {"axis": -1, "scaling": 1}, floats(2, 7)),
    ("irfft", {"axis": 1, "scaling": 2, "length": 7}, complexes(2, 4)),
    ("correlate", {"start": -1, "count": 6}, floats(2, 7), floats(2, 3)),
    ("sliding_windows", {"axis": 0, "size": 2}, floats(4, 3)),
    ("argpartition", {"axis": 0, "kth": 2}, floats(5, 2)),
    # Matrices of up to 8 by 8 take a lane each.
    *[
        case
        for n in (3, 9)
        for case in [
            *[(op, {}, definite(2, n, n)) for op in SQUARE_OPS.split()],
            *[(op, {}, floats(n, n - 1)) for op in ("lu", "qr", "qr_r", "svd", "svdvals")],
            *[(op, {}, definite(n, n), floats(n, 2)) for op in ("solve", "solve_triangular")],
        ]
    ],
]


@pytest.mark.parametrize("case", OP_CASES, ids=[case[0] for case in OP_CASES])
def test_an_op(case, rng):
    op, attributes, *makers = case
    function = partial(apply_all if op in SEVERAL else apply, op, **attributes)
    batches = [nd.asarray(make(rng)) for make in makers]
    for in_axes in choices_of_axes(len(batches)):
        args = chosen(batches, in_axes)
        assert_equals_loop(function, *args, in_axes=in_axes)
        mapped = nd.vmap(function, in_axes)
        no_rows = chosen(batches, in_axes)
        no_rows = [x[:0] if axis == 0 else x for x, axis in zip(no_rows, in_axes, strict=True)]
        assert_all_same(mapped(*no_rows), [result[:0] for result in listed(mapped(*args))])


def test_every_op_has_a_case():
    formulas = {name for name, op in OPS.items() if op.arity}  # one rule serves them all
    others = {"iota", "scan", "while", "cond"}  # no operand, or in test_batched_loops.py
    assert {case[0] for case in OP_CASES} | formulas | others == set(OPS)


@pytest.mark.parametrize("dtype", [*FLOATS, "int8", "bool"])
@pytest.mark.parametrize("terms", [0, 1, 2, 3, 7, 13, 16, 40, 300])
def test_products_of_every_form(terms, dtype, rng):
    lefts = [(terms,), (1, terms), (5, terms), (2, 1, 3, terms)]
    rights = [(terms,), (terms, 1), (terms, 4), (3, terms, 2)]
    for shapes in itertools.product(lefts, rights):
        batches = [random_values(rng, (5, *shape), dtype) for shape in shapes]
        for in_axes in choices_of_axes(2):
            assert_equals_loop(nd.matmul, *chosen(batches, in_axes), in_axes=in_axes)


@pytest.mark.every_isa
@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(
    ("rows", "results", "terms"),
    [(1, 9, 33), (3, 2100, 5), (200, 3, 3), (50, 150, 70), (7, 17, 4200), (4, 1, 20_000)],
)
def test_a_matrix_by_each_vector(rows, results, terms, dtype, rng):
    """It has kernels of its own, which take packed weights and an epilogue."""
    matrix = random_values(rng, (results, terms), dtype)
    vectors = random_values(rng, (rows, terms), dtype)
    bias = nd.asarray(random_values(rng, results, dtype))

    def layer(weights, x):
        return nd.relu(weights @ x + bias)

    mapped = nd.vmap(layer, (None, 0))
    (expected,) = looped(layer, (None, 0))(nd.asarray(matrix), nd.asarray(vectors))
    for layout in LAYOUTS:
        assert_same(mapped(laid_out(matrix, layout), laid_out(vectors, layout)), expected)
    assert_same(nd.compile(partial(mapped, nd.asarray(matrix)))(vectors), expected)
    assert_same(nd.vmap(mapped, (None, 0))(matrix, vectors[None])[0], expected)
    assert_equals_loop(nd.matmul, vectors, vectors[::-1])


@pytest.mark.every_isa
@pytest.mark.parametrize("rows", [1, 2, 7])
@pytest.mark.parametrize(("results", "terms"), [(3, 3), (17, 2), (2, 18), (70, 21)])
def test_several_matrices_by_several_vectors(rows, results, terms, rng):
    matrices = random_values(rng, (2, 3, results, terms), "float32")
    vectors = random_values(rng, (2, 3, rows, terms), "float32")
    by_matrix = nd.vmap(nd.vmap(nd.matmul, (None, 0)))
    for in_axes in choices_of_axes(2):
        left, right = chosen([matrices, vectors], in_axes)
        found = nd.vmap(by_matrix, in_axes)(left, right)
        left, right = np.broadcast_to(left, matrices.shape), np.broadcast_to(right, vectors.shape)
        for at in np.ndindex(found.shape[:3]):
            assert_same(found[at], nd.matmul(left[at[:2]], right[at]))


def test_a_product_that_underflows_keeps_the_sign_of_its_zero():
    matrix = np.full((4, 16), -1e-200)
    assert_equals_loop(nd.matmul, matrix, np.full((5, 16), 1e-200), in_axes=(None, 0))


def test_each_row_may_have_its_own_exponent(rng):
    exponents = [-2, -1, -0.5, 0, 0.5, 1, 2, 3, 4, 5, 2.5]
    assert_equals_loop(nd.pow, rng.uniform(0, 9, 500), exponents, in_axes=(None, 0))


def arrays_in(args):
    items = (item for arg in args for item in (arg if isinstance(arg, list) else [arg]))
    return [item for item in items if isinstance(item, nd.NDArray)]


def with_arrays(function, args, kwargs, *arrays):
    """Calls it with these in place of the arrays among its arguments."""
    given = iter(arrays)

    def replaced(arg):
        if isinstance(arg, list):
            return list(map(replaced, arg))
        return next(given) if isinstance(arg, nd.NDArray) else arg

    return function(*map(replaced, args), **{name: replaced(x) for name, x in kwargs.items()})


def shuffled_rows(x, rng):
    rows = [rng.permutation(np.ravel(x)).reshape(x.shape) for _ in range(ROWS)]
    return nd.asarray(np.stack(rows))


def takes_an_array(info):
    kinds = lib.NDB_TAKES_ARRAY, lib.NDB_TAKES_OPERAND, lib.NDB_TAKES_ARRAYS, lib.NDB_TAKES_FILL
    return any(each.takes in kinds for each in info.parameters[0 : info.parameter_count])


MAPPABLE = [
    name
    for name, info in ENTRIES.items()
    if takes_an_array(info) and name not in NOT_COMPILED and not name.startswith("blas")
    if name != "linalg.cholesky"  # no shuffled matrix suits it; OP_CASES and CASES have it
]


@pytest.mark.parametrize("name", MAPPABLE)
def test_a_public_function_on_random_arguments(name, rng):
    choose, compared = random.Random(name), 0
    for _ in range(4000):
        args, kwargs = Arguments(choose).for_call(ENTRIES[name])
        kwargs.pop("out", None)
        if name in ("delete", "insert"):  # the positions decide the shape, so the rows share them
            args[1] = np.asarray(args[1])
        if not (arrays := arrays_in([*args, *kwargs.values()])):
            continue
        function = partial(with_arrays, function_named(name), args, kwargs)
        in_axes = choose.choice(choices_of_axes(len(arrays)))
        try:
            function(*arrays)
            given = chosen([shuffled_rows(x, rng) for x in arrays], in_axes)
            expected = looped(function, in_axes)(*given)
        except REFUSALS:
            continue
        assert_all_same(nd.vmap(function, in_axes)(*given), expected)
        if (compared := compared + 1) == 8:
            break
    assert compared > 0


def batches_for(name, rng):
    function, arrays = CASES[name]
    return function, [x * rng.uniform(0.9, 1, (ROWS, *x.shape)) for x in arrays]


# It reads a mask's count.
DIFFERENTIABLE = [name for name in CASES if name != "assign under a mask"]


@pytest.mark.parametrize("name", DIFFERENTIABLE)
def test_gradients_through_a_map_are_those_of_the_loop(name, rng):
    function, batches = batches_for(name, rng)
    positions = range(len(batches))
    in_axes = random.Random(name).choice(choices_of_axes(len(batches)))
    args = chosen(batches, in_axes)
    mapped, loop = nd.vmap(function, in_axes), looped(function, in_axes)
    actual = nd.grad(lambda *given: weighted_sum(mapped(*given)), positions)(*args)
    expected = nd.grad(lambda *given: weighted_sum(loop(*given)[0]), positions)(*args)
    for one, other in zip(actual, expected, strict=True):
        np.testing.assert_allclose(one, other, 1e-12, 1e-12)


@pytest.mark.parametrize("name", DIFFERENTIABLE)
def test_a_gradient_for_each_row(name, rng):
    function, batches = batches_for(name, rng)
    gradient = nd.grad(lambda *given: weighted_sum(nd.sin(function(*given))), range(len(batches)))
    assert_equals_loop(gradient, *batches)


@pytest.mark.parametrize(
    "function",
    [
        nd.relu,
        nd.median,
        lambda x: x * nd.stop_gradient(x),
        lambda x: nd.interp(x, [-1.0, 0.0, 2.0], [1.0, 0.0, 8.0]),
        lambda x: nd.where(x > 0, nd.sqrt(x), 0),
    ],
)
def test_the_rules_for_kinks_and_constants_are_kept(function):
    x = nd.asarray([[0.0, 0, 1], [-1, 2, 2]])
    rows = [nd.grad(lambda row: function(row).sum())(row) for row in x]
    for mapped in (nd.vmap(function), nd.vmap(lambda row: nd.vmap(function)(row[None]))):
        gradient = nd.grad(lambda given: mapped(given).sum())  # noqa: B023
        assert_same(gradient(x), nd.stack(rows))
        assert_same(nd.compile(gradient)(x), nd.stack(rows))
