"""The special functions compiled, saved, differentiated, vectorised, and called from Java."""

import hashlib

import numpy as np
import pytest

import ndbridge as nd
from ndbridge import special
from ndbridge.infer import DataDesc, Predictor
from special.cases import RANGES, smooth, wild
from support import FLOATS, assert_same, assert_same_bits, run_python
from support.central_differences import assert_matches_differences, weighted_sum

each_function = pytest.mark.parametrize("name", RANGES)


def with_slopes(function, count):
    def both(*arrays):
        slopes = nd.grad(lambda *x: (function(*x) ** 2).sum(), range(count))(*arrays)
        return function(*arrays), *slopes

    return both


def assert_all_same(actual, expected):
    for one, other in zip(actual, expected, strict=True):
        assert_same_bits(one, other)


@pytest.mark.parametrize("dtype", FLOATS)
@each_function
def test_compiled(rng, name, dtype):
    arrays = smooth(rng, name, (3, 67), dtype)
    function = with_slopes(getattr(special, name), len(arrays))
    assert {each.dtype.name for each in function(*arrays)} == {dtype}
    assert_all_same(nd.compile(function)(*arrays), function(*arrays))


@each_function
def test_saved_for_any_size(rng, tmp_path, name):
    function = with_slopes(getattr(special, name), len(RANGES[name]))
    inputs = [DataDesc(f"x{at}", (None,), "float64") for at in range(len(RANGES[name]))]
    Predictor(function, inputs=inputs).save(tmp_path / "f.ndb")
    saved = Predictor(tmp_path / "f.ndb")
    for length in [1, 70]:
        arrays = smooth(rng, name, length)
        assert_all_same(saved(*arrays), function(*arrays))


@each_function
def test_vectorised(rng, name):
    arrays = smooth(rng, name, (3, 5))
    function = with_slopes(getattr(special, name), len(arrays))
    assert_all_same(nd.vmap(function)(*arrays), function(*arrays))


def assert_two_derivatives(function, arrays):
    def loss(*x):
        return weighted_sum(nd.asinh(function(*x)))

    def of_slopes(*x):
        return weighted_sum(nd.concat(nd.grad(loss, range(len(x)))(*x), axis=None))

    assert_matches_differences(loss, arrays)
    assert_matches_differences(of_slopes, arrays)


@each_function
def test_first_and_second_derivatives(rng, name):
    assert_two_derivatives(getattr(special, name), smooth(rng, name, 6))


@pytest.mark.parametrize(
    ("name", "arrays"),
    [
        *((name, [[-0.4, -1.3, -4.6]]) for name in ["gamma", "gammaln", "digamma"]),
        *((name, [[-0.4, -2.3, 1500], [3.1, -1.4, 2]]) for name in ["beta", "betaln"]),
        *((name, [[0, 1e-3, -30]]) for name in ["i0", "i1", "log_expit"]),
        ("log_ndtr", [[0, -50, 50]]),
        ("xlogy", [[0, 2], [3, 1]]),
        ("stdtr", [[3, 1], [0, 1]]),
        ("gammainc", [[1, 12, 400], [1.5, 12, 390]]),
        ("betainc", [[1, 64, 0.5], [1, 64, 30], [0.5, 0.5, 0.05]]),
    ],
)
def test_derivatives_where_formulas_change(name, arrays):
    assert_two_derivatives(getattr(special, name), list(np.array(arrays, float)))


def test_slopes_at_the_ends_of_a_range():
    def slopes(function, position, *arrays):
        return nd.grad(lambda *x: function(*x).sum(), position)(*map(np.float64, arrays)).tolist()

    assert slopes(special.xlogy, 1, [0, 0], [0, 2]) == [0, 0]
    assert slopes(special.rel_entr, 1, [0], [0]) == [0]
    assert slopes(special.gammainc, 1, [0.5, 1, 2, 2], [0, 0, 0, np.inf]) == [np.inf, 1, 0, 0]
    assert slopes(special.gammainc, 0, [2, 2], [0, np.inf]) == [0, 0]
    assert slopes(special.betainc, 2, [1, 2, 2], [3, 1, 2], [0, 1, 1]) == [3, 2, 0]
    assert slopes(special.betainc, 0, [2, 2], [3, 3], [0, 1]) == [0, 0]
    assert slopes(special.stdtr, 0, [np.inf, 2], [1, -np.inf]) == [0, 0]
    assert slopes(special.log_ndtr, 0, [np.inf]) == [0]
    assert slopes(lambda p: nd.where(p > 0, special.ndtri(p), 0), 0, [0, -1]) == [0, 0]


REDUCTIONS = {
    "softmax": lambda x, b: special.softmax(x * b),
    "log_softmax": lambda x, b: special.log_softmax(x * b, (1, 0)),
    "logsumexp": lambda x, b: special.logsumexp(x * b, 1),
    "weighted": lambda x, b: special.logsumexp(x, 1, b * b),
    "signed": lambda x, b: nd.multiply(*special.logsumexp(x, -1, b, return_sign=True)),
}


@pytest.mark.parametrize("function", REDUCTIONS.values(), ids=REDUCTIONS)
def test_functions_of_many_elements(rng, tmp_path, function):
    assert_two_derivatives(function, [rng.normal(size=(2, 3)), np.array([0.0, 0.1, -3])])
    both = with_slopes(function, 2)
    inputs = [DataDesc(name, (None, None), "float64") for name in "xb"]
    Predictor(both, inputs=inputs).save(tmp_path / "f.ndb")
    arrays = rng.normal(size=(2, 5, 7))
    assert_all_same(Predictor(tmp_path / "f.ndb")(*arrays), both(*arrays))
    assert_same(nd.vmap(function)(*arrays[:, None])[0], function(*arrays))


@pytest.mark.every_isa
@pytest.mark.parametrize("dtype", FLOATS)
@each_function
def test_an_element_does_not_depend_on_its_neighbours(rng, name, dtype):
    function, arrays = getattr(special, name), wild(rng, name, 3001, dtype)
    together = np.asarray(function(*arrays))
    order = np.argsort(arrays[0])
    assert_same(function(*(x[order] for x in arrays)), together[order])
    alone = [function(*(x[at] for x in arrays)) for at in range(400)]
    assert_same(nd.stack(alone), together[:400])


@pytest.mark.parametrize("name", ["gammainc", "gammaincc", "betainc", "betaincc", "stdtr"])
def test_any_valid_arguments_give_a_probability(rng, name):
    arrays = [abs(x) for x in wild(rng, name, 50_000, "float64")]
    valid = np.all(
        [(x > 0) & (x < limit) for x, limit in zip(arrays, [np.inf, np.inf, 1], strict=False)], 0
    )
    chances = np.asarray(getattr(special, name)(*arrays))[valid]
    assert np.all((chances >= 0) & (chances <= 1))


def digests():
    for name in RANGES:
        for dtype in FLOATS:
            arrays = wild(np.random.default_rng(0), name, 20_001, dtype)
            result = np.asarray(getattr(special, name)(*arrays))
            bits = np.where(np.isnan(result), np.nan, result).tobytes()
            yield f"{name},{dtype},{hashlib.sha256(bits).hexdigest()}"


@pytest.mark.skipif(nd.isa() != "avx512", reason="needs AVX-512")
def test_avx2_gives_equal_bits():
    code = "from special.test_special_programs import digests; print(*digests())"
    assert run_python(code, NDBRIDGE_ISA="avx2").stdout.split() == list(digests())


def test_threads_give_equal_bits(rng, set_threads):
    arrays, results = wild(rng, "betainc", 200_001, "float64"), []
    for count in [1, 2]:
        set_threads(count)
        results.append(special.betainc(*arrays))
    assert_same(*results)
