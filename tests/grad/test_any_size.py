"""Gradients whose lengths are free, or depend on the data."""

import pytest

import ndbridge as nd
from ndbridge.infer import DataDesc, Predictor
from support import assert_same
from support.scripts import through_scripts

pytestmark = pytest.mark.filterwarnings("error::ndbridge.TraceWarning")


def test_a_mask_compiles_and_may_shape_aux(rng):
    def function(x, scale):
        kept = x[x > 0] * scale
        return (kept * kept).sum(), {"kept": kept, "mean": kept.sum() / (len(kept) + 1)}

    gradient = nd.grad(function, (0, 1), has_aux=True)
    compiled = nd.compile(gradient)
    for shift in (-9, 0, 9):
        x = nd.asarray(rng.standard_normal(6) + shift)
        (ours, our_aux), (eager, aux) = compiled(x, 1.5), gradient(x, 1.5)
        for pair in zip([*ours, *our_aux.values()], [*eager, *aux.values()], strict=True):
            assert_same(*pair)


@pytest.mark.parametrize(
    "function",
    [
        lambda x, count: (x[:count] ** 2).sum(),
        lambda x, count: (nd.arange(count) * x[0]).sum(),
        lambda x, count: nd.scan(lambda c, _: (c * x, None), x, length=count)[0].sum(),
    ],
)
def test_a_length_may_be_an_integer_input(function):
    x, gradient = nd.asarray([1.0, 2.0, 3.0]), nd.grad(function)
    compiled = nd.compile(gradient)
    for count in map(nd.asarray, (2, 3, 0)):
        assert_same(compiled(x, count), gradient(x, count))


def test_a_length_in_aux_stays_free():
    def mean_gradient(x):
        gradient, count = nd.grad(lambda x: ((x * x).sum(), len(x[x > 0])), has_aux=True)(x)
        return gradient / count

    compiled = nd.compile(mean_gradient)
    assert compiled(nd.asarray([3.0, 6.0, 9.0])).tolist() == [2, 4, 6]
    assert compiled(nd.asarray([3.0, -6.0, -9.0])).tolist() == [6, -12, -18]


def test_a_second_attempt_repeats_the_draws_of_the_first():
    def function(x, source):
        noisy = x * source.normal(size=x.shape)
        return noisy[noisy > 0].sum()

    x, gradient = nd.ones(9), nd.grad(function)
    source, twin = nd.random.Generator(3), nd.random.Generator(3)
    assert_same(nd.compile(gradient)(x, source), gradient(x, twin))
    assert source.state == twin.state

    def seeded(x, seed):
        source = nd.random.Generator(seed)
        return gradient(x, source) + source.normal(size=x.shape)

    for seed in (3, nd.asarray(3)):
        assert_same(nd.compile(seeded)(x, seed), seeded(x, seed))


def test_what_the_function_stores_outlives_it():
    def outer(x):
        log = []
        gradient = nd.grad(lambda y: log.extend([y, y * 3]) or (y * y).sum())(x)
        return gradient + log[0] + log[1]

    assert through_scripts(outer)(nd.ones(2)).tolist() == [6, 6]
    assert through_scripts(nd.grad(lambda x: outer(x).sum()))(nd.ones(2)).tolist() == [6, 6]


@pytest.mark.parametrize(
    ("function", "error", "message"),
    [
        (lambda k, x: x.sum() * float(k), nd.TraceError, "stop_gradient"),
        (lambda k, x: x.sum() if x[0] > 0 else k, nd.TraceError, "no contents"),
        (lambda k, x: x.set(0).sum(), nd.TraceError, "differentiated function cannot write"),
        (lambda k, x: nd.nextafter(x, k).sum(), NotImplementedError, "`nextafter` has no"),
        (lambda k, x: x, TypeError, "one float"),
    ],
)
def test_errors_name_the_cause(function, error, message, tmp_path):
    inputs = [DataDesc("x", (None,), "float64")]
    with pytest.raises(error, match=message):
        Predictor(lambda x: nd.grad(function, (0, 1))(2.0, x), inputs=inputs).save(
            tmp_path / "f.ndb"
        )
