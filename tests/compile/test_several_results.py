"""An op with several results, by every route that an op takes."""

import numpy as np
import pytest

import ndbridge as nd
from ndbridge._compile.program import Program
from ndbridge._compile.traced import Input, trace_function
from ndbridge._core import apply, apply_all
from ndbridge._core._array import tape_gradients
from ndbridge._core.abi import checked, lib
from ndbridge._trace.text import ConstantPool, program_text
from ndbridge.infer import DataDesc, Predictor
from ndbridge.infer._cli.digits import Comparison
from support import assert_same, assert_same_bits


def best(x, k, axis=-1):
    """By NumPy, for values without NaN."""
    order = np.argsort(-x, axis, kind="stable").take(np.arange(k), axis)
    return np.take_along_axis(x, order, axis), order


def graph_of(function, x):
    return trace_function(function, [Input(x.dtype, x.shape)]).graph


@pytest.mark.parametrize("dtype", ["int8", "float32", "float64"])
@pytest.mark.parametrize(
    ("shape", "k", "axis"),
    [((9,), 3, 0), ((4, 9, 3), 5, 1), ((3, 5), 0, -1), ((0, 5), 2, 1), ((70_000,), 70_000, 0)],
)
def test_eager_and_compiled(rng, dtype, shape, k, axis):
    x = rng.normal(0, 9, shape).astype(dtype)

    def function(x):
        return nd.top_k(x, k, axis=axis)

    for run in (function, nd.compile(function)):
        for ours, expected in zip(run(nd.asarray(x)), best(x, k, axis), strict=True):
            assert_same_bits(ours, expected)


@pytest.mark.parametrize(
    "use",
    [
        lambda values, _: values * 2 + 1,
        lambda _, at: at[::-1] + 1,
        lambda _, at: at,
        lambda values, at: (values * 2).sum(0) + (values + at).sum(0),
    ],
)
def test_any_of_the_results_may_be_used(rng, use):
    x = rng.integers(0, 99, (4, 7)).astype(float)
    assert_same_bits(nd.compile(lambda x: use(*nd.top_k(x + 1, 3)))(x), use(*best(x + 1, 3)))


def test_one_line_and_one_kernel_give_both():
    graph = graph_of(lambda x: (nd.top_k(x, 2).indices, nd.top_k(x, 2).values), nd.ones(5))
    assert program_text(graph, ConstantPool()).splitlines()[1:] == [
        "v1 float64[2] v1_1 int64[2] = top_k x0 axis=-1 descending=1 count=2",
        "output v1_1",
        "output v1",
    ]
    info = Program(graph).describe()
    assert (info.kernels, info.scratch_bytes) == (1, 0)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("a float32[3] = top_k x axis=0", "top_k gives 2 results, not 1"),
        ("a float32[3] b int64[3] c int64[3] = top_k x axis=0", "gives 2 results, not 3"),
        ("a float32[3] b int64[3] = exp x", "exp gives 1 result, not 2"),
        ("a float32[3] b int32[3] = top_k x axis=0", "gives int64 .*, not int32"),
        ("a float32[3] a int64[3] = top_k x axis=0", "'a' is defined twice"),
        ("a float32[3] b = top_k x axis=0", "cannot read a line"),
        ("a float32[3] b int64[3] =", "cannot read a line"),
    ],
)
def test_a_wrong_line_is_refused(line, message):
    with pytest.raises(ValueError, match=message):
        checked(lib.ndb_program_build(f"input x float32[3]\n{line}\n".encode(), [], 0))


def test_a_call_with_room_for_one_result_is_refused():
    x = nd.ones(3)
    for call in (
        lambda x: apply("top_k", x, axis=0),
        lambda x: apply("top_k", x, out=nd.ones(3), axis=0),
        nd.compile(lambda x: apply("top_k", x, axis=0)),
    ):
        with pytest.raises(ValueError, match="top_k: has several results"):
            call(x)
    assert [each.tolist() for each in apply_all("negative", x)] == [[-1, -1, -1]]


@pytest.mark.parametrize("wrap", [lambda function: function, nd.compile])
def test_a_gradient_survives_a_write_to_the_positions(rng, wrap):
    def loss(x):
        values, at = nd.top_k(x, 2)
        at *= 0
        return (values * values).sum() + at.sum()

    x, expected = rng.random((3, 5)), np.zeros((3, 5))
    values, at = best(x, 2)
    np.put_along_axis(expected, at, 2 * values, -1)
    assert_same_bits(wrap(nd.grad(loss))(x), expected)


@pytest.mark.parametrize(("used", "slope"), [([1], 2), ([2], 3), ([1, 2], 5)])
def test_a_call_sees_the_gradients_of_all_results(used, slope):
    """Of an imagined call that gives an integer, 2x and 3x."""

    def pull_back(gradients, uses, wanted):
        assert [at for at, use in enumerate(uses) if use != lib.NDB_USE_NONE] == used
        assert wanted == (0,)
        return [2 * gradients[1] + 3 * gradients[2]]

    x = nd.asarray(1.5)
    values = [x, nd.asarray(0), x * 2, x * 3, x * 5]
    steps = [(pull_back, {}, [0], 1, 3), ("add", {}, [2, 3], 4, 1)]
    assert tape_gradients(values, 1, steps, 1 + sum(used))[0].item() == slope


def test_saved_and_run_from_the_file(rng, tmp_path):
    inputs = [DataDesc("x", (None, 6), "float64")]
    Predictor(lambda x: nd.top_k(x * 2, 3), inputs=inputs).save(tmp_path / "best.ndb")
    loaded, x = Predictor(tmp_path / "best.ndb"), rng.random((11, 6))
    for run in (loaded.predict, nd.compile(loaded.predict)):
        for ours, expected in zip(run(x), best(x * 2, 3), strict=True):
            assert_same_bits(ours, expected)


def test_the_positions_can_mix_samples(tmp_path):
    mixer = Predictor(
        lambda x: x + nd.top_k(x, 1, axis=0).indices, inputs=[DataDesc("x", (None, 6))]
    )
    mixer.save(tmp_path / "mixer.ndb")
    x = np.arange(6 * 9000, dtype="f4").reshape(-1, 6)
    assert_same(Predictor(tmp_path / "mixer.ndb")(x)[0], x + np.float64(8999))


def test_both_results_have_their_digits_measured():
    x = nd.asarray([1, 1 + 1e-12])
    layers = Comparison(graph_of(lambda x: nd.top_k(x, 1), x), x.dtype, [x]).layers
    assert [(layer.op, layer.digits > 7) for layer in layers] == [("top_k", True), ("top_k", False)]
