"""What `grad` and `value_and_grad` take and give, alone, nested and compiled."""

import gc
import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pytest

import ndbridge as nd
from ndbridge.infer import DataDesc, Predictor
from support import assert_same
from support.scripts import through_scripts


@pytest.fixture(params=["eager", "compiled", "of a compiled function", "as a script"])
def grad(request):
    return {
        "eager": nd.grad,
        "compiled": lambda *args, **options: nd.compile(nd.grad(*args, **options)),
        "of a compiled function": lambda f, *args, **options: nd.grad(
            nd.compile(f), *args, **options
        ),
        "as a script": lambda *args, **options: through_scripts(nd.grad(*args, **options)),
    }[request.param]


class Pair(NamedTuple):
    first: object
    second: object


@dataclass
class Layer:
    weight: object
    bias: object


def test_the_gradient_has_the_structure_of_the_argument(grad):
    def function(tree):
        return (tree["layers"][0].weight * tree["pair"].first).sum() + tree["pair"].second ** 2

    tree = {
        "layers": [Layer(nd.asarray([1.0, 2.0]), None)],
        "pair": Pair(np.array([3.0, 4.0]), 5.0),
        "unused": nd.ones((2, 1), dtype="float32"),
    }
    found = grad(function)(tree)
    assert list(found) == list(tree)
    assert found["layers"][0].weight.tolist() == [3, 4]
    assert found["layers"][0].bias is None
    assert found["pair"].first.tolist() == [1, 2]
    assert found["pair"].second.item() == 10
    assert_same(found["unused"], np.zeros((2, 1), np.float32))


def test_argnums_and_keywords(grad):
    def function(a, count, b, *, scale=1.0):
        return a**count * b * scale

    assert grad(function, -1)(2.0, 3, 5.0).item() == 8
    assert [each.item() for each in grad(function, (2, 0))(2.0, 3, 5.0, scale=2.0)] == [16, 120]
    assert isinstance(grad(function, [0])(2.0, 3, 5.0), tuple)


def test_one_array_given_twice_is_two_variables(grad):
    x = nd.asarray(3.0)
    assert [each.item() for each in grad(lambda a, b: a * b * b, (0, 1))(x, x)] == [9, 18]
    assert grad(lambda a: a * x)(x).item() == 3


def test_value_and_aux():
    def function(x):
        return (x * x).sum(), {"doubled": x * 2, "best": x.argmax(), "name": "loss"}

    both = nd.value_and_grad(function, has_aux=True)
    for each in (both, nd.compile(both), through_scripts(both)):
        (value, aux), gradient = each(nd.asarray([1.0, 2.0]))
        assert (value.item(), gradient.tolist()) == (5, [2, 4])
        assert (aux["doubled"].tolist(), int(aux["best"]), aux["name"]) == ([2, 4], 1, "loss")
    gradient, aux = nd.grad(function, has_aux=True)(nd.ones(1))
    assert (gradient.tolist(), aux["doubled"].tolist()) == ([2], [2])


def test_results_are_new_writable_arrays():
    given = nd.ones(2), nd.ones(2)
    gradients, aux = nd.grad(lambda a, b: ((a + b).sum(), (a, a.copy())), (0, 1), has_aux=True)(
        *given
    )
    for result in (*gradients, *aux):
        assert result.tolist() == [1, 1]
        result.set(7)
    assert given[0].tolist() == [1, 1]


def test_a_result_that_does_not_depend_on_the_argument(grad):
    for function in (lambda x: 2.0, lambda x: nd.ones(()), lambda x: (x > 0).mean()):
        assert grad(function)(nd.ones(2)).tolist() == [0, 0]
    assert grad(lambda x: x)(2.0).item() == 1
    assert grad(lambda x: x.sum())(nd.ones((0, 2))).shape == (0, 2)


def test_mixed_dtypes(grad):
    def function(single, double):
        return (single * double).sum() + double.astype("float32").sum() * 2

    of_single, of_double = grad(function, (0, 1))(nd.ones(2, dtype="float32"), nd.full(2, 0.1))
    assert_same(of_single, np.full(2, 0.1, np.float32))
    assert_same(of_double, np.full(2, 3.0))


def test_float64_never_passes_through_float32(grad):
    data = nd.ones(3, dtype="float32")
    found = grad(lambda x: (x * data * 0.1).mean())(nd.ones(3))
    assert found.tolist() == [1 / 3 * 0.1] * 3


@pytest.mark.parametrize(
    ("number", "product", "gradient"),
    [
        (2.0, "float32", "float64"),
        (nd.Float64(2), *["float64"] * 2),
        (nd.Float32(2), *["float32"] * 2),
    ],
)
def test_a_number_promotes_as_it_does_without_grad(grad, number, product, gradient):
    def function(rate):
        data = nd.ones(3, dtype="float32")
        assert (data * nd.stop_gradient(rate)).dtype == product
        return (data * (rate * 2)).sum(), data * (rate * 2)

    found, aux = grad(function, has_aux=True)(number)
    assert (found.item(), found.dtype, aux.dtype) == (6, gradient, product)


def test_python_control_flow_follows_the_values():
    def newton_root(x):
        root = x
        while abs(root * root - x) > 1e-14:
            root = (root + x / root) / 2
        return root

    assert nd.grad(newton_root)(2.0).item() == pytest.approx(0.5 / math.sqrt(2), rel=1e-12)
    branching = nd.grad(lambda x: x ** int(x) if x else 5 * x)
    assert [branching(x).item() for x in (0.0, 3.0)] == [5, 27]


def test_shapes_may_depend_on_the_values():
    x = nd.asarray([3.0, -1.0, 2.0])
    assert nd.grad(lambda x: (x[x > 0] ** 2).sum() + x[x.argmin()])(x).tolist() == [6, 1, 4]
    assert nd.grad(lambda x: nd.unique_values(x)[1])(x).tolist() == [0, 0, 1]


def test_values_can_be_printed():
    _, texts = nd.grad(lambda x: (x, [repr(x), f"{x * 2:.1f}"]), has_aux=True)(nd.asarray(1.5))
    assert texts == ["NDArray(1.5, dtype=float64)", "3.0"]
    assert nd.grad(lambda x: (x, [repr(x), f"{x * 2:.1f}"]), has_aux=True)(1.5)[1] == ["1.5", "3.0"]


@pytest.mark.parametrize("read", [float, math.sin, np.asarray, lambda x: x.item()])
@pytest.mark.parametrize("kind", [np.float64, nd.asarray])
def test_a_read_that_would_lose_the_gradient_is_refused(read, kind):
    with pytest.raises(nd.TraceError, match="stop_gradient"):
        nd.grad(lambda x: x * read(x))(kind(2.0))


def test_stop_gradient(grad):
    def function(x):
        stopped = nd.stop_gradient({"x": x, "count": 2})
        return (x * x * stopped["x"]).sum() * stopped["count"]

    x = nd.asarray([3.0])
    assert grad(function)(x).tolist() == [36]
    assert grad(lambda x: nd.grad(function)(x).sum())(x).tolist() == [12]
    assert nd.grad(lambda x: x * float(nd.stop_gradient(x)))(4.0).item() == 4
    assert nd.stop_gradient(x) is x


def test_higher_derivatives(grad):
    assert grad(nd.grad(nd.grad(lambda x: x**5)))(2.0).item() == 240
    assert nd.grad(grad(nd.sin))(0.5).item() == pytest.approx(-math.sin(0.5), rel=1e-15)


def test_nested_gradients_are_not_confused(grad):
    assert grad(lambda x: x * nd.grad(lambda y: x + y)(1.0))(1.0).item() == 1
    assert grad(lambda x: x * nd.grad(lambda y: x * y)(x))(3.0).item() == 6
    assert grad(lambda x: nd.grad(lambda y: x)(x))(3.0).item() == 0


def test_an_outer_gradient_passes_through_value_and_aux(grad):
    def outer(x):
        (value, aux), _ = nd.value_and_grad(lambda y: (y * y, y**3), has_aux=True)(x)
        return value + aux

    assert grad(outer)(2.0).item() == 16


def test_a_compiled_function_may_capture_what_is_differentiated():
    assert nd.grad(lambda x: nd.compile(lambda y: x * y)(nd.asarray(3.0)))(2.0).item() == 3


def test_writes_to_intermediates(grad):
    def function(x, data):
        total, scaled, counts = nd.zeros(2), data * 2, nd.zeros(2, dtype="int64")
        total += data
        for _ in range(2):
            total += x * x
        scaled *= x
        counts[...] = x
        total[0] = total[0] * scaled[1]
        return (total * counts).sum()  # (1 + 2 a^2) * 2 b * 2 + (1 + 2 b^2) * 3

    assert grad(function)(nd.asarray([2.0, 3.0]), nd.ones(2)).tolist() == [96, 72]


def test_later_writes_do_not_reach_what_an_op_has_read(grad):
    def function(x, data):
        factor, grown = data * 2, nd.exp(x)
        result = (grown * factor).sum()
        factor.set(0)
        grown += 1
        nd.stop_gradient(x * 1).set(0)
        return result

    assert grad(function)(nd.zeros(2), nd.ones(2)).tolist() == [2, 2]


def test_a_write_to_the_argument_through_a_closure_changes_nothing():
    given = nd.asarray(3.0)
    assert nd.grad(lambda x: [x * x, given.set(0)][0])(given).item() == 6


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda x, captured: x.set(0), "its input"),
        (lambda x, captured: captured.set(x), "an array that it captured"),
        (lambda x, captured: [y := x + 1, y.reshape(-1, 1).set(0)], "an array while a view"),
    ],
)
def test_writes_that_a_gradient_could_not_follow(write, message):
    captured = nd.ones(2)
    with pytest.raises(nd.TraceError, match=f"differentiated function cannot write to {message}"):
        nd.grad(lambda x: write(x, captured))(nd.ones(2))
    assert captured.tolist() == [1, 1]


def test_a_stored_value_becomes_an_ordinary_array_even_after_an_error():
    log = []

    def function(x):
        log.append(x * 2)
        raise KeyError

    with pytest.raises(KeyError):
        nd.grad(function)(nd.ones(2))
    assert (log[0] + 1).tolist() == [3, 3]


def test_draws_are_those_of_the_plain_function(grad):
    gradient = grad(lambda x, source: (x * source.bernoulli(0.5, x.shape)).sum())
    source, twin = nd.random.Generator(3), nd.random.Generator(3)
    for _ in range(2):
        assert gradient(nd.ones(40), source).tolist() == twin.bernoulli(0.5, 40).tolist()


def test_nothing_outlives_a_call_but_its_results():
    step = nd.value_and_grad(lambda x: nd.grad(lambda y: nd.tanh(x * y).sum())(x).sum())
    x = nd.ones(1000)
    step(x)
    gc.collect()
    gc.disable()
    try:
        before = nd.live_bytes()
        losses = [step(x)[0] for _ in range(5)]
        assert nd.live_bytes() - before <= len(losses) * 64
    finally:
        gc.enable()


def test_a_long_chain_needs_no_deep_stack():
    def function(x):
        for _ in range(3000):
            x = x + 1
        return x

    assert nd.grad(function)(0.0).item() == 1


def test_threads_have_their_own_tapes():
    gradient = nd.grad(lambda x: sum(x * x for _ in range(20)))
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda x: gradient(float(x)).item(), range(16)))
    assert found == [40 * x for x in range(16)]


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: nd.grad(3), TypeError, "needs a function"),
        (lambda: nd.grad(nd.sin)(3), TypeError, "holds int64"),
        (lambda: nd.grad(nd.sum)([1.0, nd.ones(2, dtype="bool")]), TypeError, "holds bool"),
        (lambda: nd.grad(nd.sum)({"name": "a"}), TypeError, "holds str"),
        (lambda: nd.grad(nd.sin, 1)(1.0), TypeError, "given 1 positional"),
        (lambda: nd.grad(nd.sin, (0, -1))(1.0), ValueError, "twice"),
        (lambda: nd.grad(nd.sin)(nd.ones(1)), TypeError, r"float64 of shape \(1,\)"),
        (lambda: nd.grad(nd.argmax)(nd.ones(2)), TypeError, "got int64"),
        (lambda: nd.grad(lambda x: (x, x))(1.0), TypeError, "has_aux=True"),
        (lambda: nd.grad(nd.sin, has_aux=True)(1.0), TypeError, "must return a pair"),
        (lambda: nd.grad(nd.nextafter)(1.0, 2.0), NotImplementedError, "`nextafter` has no"),
    ],
)
def test_errors_name_the_cause(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_each_sample_s_sensitivities_save_with_a_free_batch(rng, tmp_path):
    weights = nd.asarray(rng.standard_normal((3, 4)))

    def loss(x, labels):
        return -nd.take_along_axis(nd.log_softmax(x @ weights), labels[:, None]).sum()

    inputs = [DataDesc("x", (None, 3), "float64"), DataDesc("labels", (None,), "int64")]
    Predictor(nd.grad(loss), inputs=inputs).save(tmp_path / "loss.ndb")
    x, labels = nd.asarray(rng.standard_normal((19, 3))), nd.asarray(rng.integers(4, size=19))
    assert_same(Predictor(tmp_path / "loss.ndb").predict(x, labels)[0], nd.grad(loss)(x, labels))


def test_an_op_without_a_rule_is_fine_off_the_gradient_s_path():
    found, _ = nd.grad(lambda x: (x * 2, nd.nextafter(x, 9)), has_aux=True)(1.0)
    assert found.item() == 2
