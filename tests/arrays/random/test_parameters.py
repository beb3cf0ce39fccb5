import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

import ndbridge as nd
from arrays.maths.catalogue import scattered
from ndbridge._core.dispatch import apply
from support import assert_same

# Each parameter takes one of two values.
PARAMETERS = {
    "uniform": [(-1.0, 0.5), (1.0, 9.0)],
    "normal": [(-1.0, 0.5), (1.0, 9.0)],
    "bernoulli": [(0.2, 0.9)],
    "poisson": [(2.0, 50.0)],
    "integers": [(-100, 3), (5, 2**62)],
}


def draw(name, *parameters, **options):
    return getattr(nd.random.Generator(1), name)(*parameters, **options)


@pytest.mark.parametrize("name", PARAMETERS)
@given(data=st.data(), seed=st.integers(0, 2**32))
def test_an_array_parameter_acts_as_each_of_its_numbers_would(name, data, seed):
    rng, choices = np.random.default_rng(seed), PARAMETERS[name]
    base = data.draw(st.sampled_from([(), (0, 2), (700,), (300, 3), (3, 2, 130)]))
    shapes, size = data.draw(
        hnp.mutually_broadcastable_shapes(
            num_shapes=len(choices), base_shape=base, max_dims=len(base), max_side=700, min_side=0
        )
    )
    picks = [rng.integers(2, size=shape) for shape in shapes]
    arrays = [
        scattered(rng, np.asarray(np.take(*pair))) for pair in zip(choices, picks, strict=True)
    ]
    by_number = [
        np.asarray(draw(name, *map(tuple.__getitem__, choices, pick), size=size))
        for pick in np.ndindex((2,) * len(choices))
    ]
    which = picks[0] if len(picks) == 1 else 2 * picks[0] + picks[1]
    assert_same(draw(name, *arrays, size=size), np.choose(which, by_number))
    assert draw(name, *arrays).shape == np.broadcast_shapes(*shapes)


@pytest.mark.parametrize("name", ["uniform", "normal"])
def test_the_float_dtype_follows_the_parameters(name):
    single = np.float32([1, 2])
    assert draw(name).dtype == draw(name, 0, np.int8([1])).dtype == nd.float64
    assert draw(name, 0.1, single).dtype == draw(name, nd.Float32(0.1)).dtype == nd.float32
    assert draw(name, nd.Float64(0.1), single).dtype == nd.float64
    assert_same(draw(name, 0.1, [1.0, 2.0], dtype=nd.Float32), draw(name, 0.1, single))


def test_integers_take_bounds_of_any_dtype_and_give_the_same_values_in_any():
    wanted = np.asarray(draw("integers", 256, size=300))
    assert_same(draw("integers", np.int8([0]), np.uint64([256]), 300, "uint8"), np.uint8(wanted))
    assert_same(draw("integers", 0, np.uint8(255), 300, endpoint=True), wanted)
    assert_same(draw("integers", 2, size=300, dtype=bool), wanted >= 128)


def test_permutation_of_an_array_copies_it_in_the_order_of_its_length():
    table = np.arange(30, dtype=np.float32).reshape(5, 6)
    assert_same(draw("permutation", table), table[np.asarray(draw("permutation", 5))])
    assert_same(draw("permutation", table, axis=-1), table[:, np.asarray(draw("permutation", 6))])
    assert draw("permutation", 0).shape == draw("permutation", []).shape == (0,)


@pytest.mark.every_isa
@pytest.mark.parametrize(
    ("name", "good", "bad", "message"),
    [
        *[("uniform", (0, 1), pair, "high") for pair in [(2, 1), (0, np.inf), (np.nan, 1)]],
        ("uniform", (0, 1), (-1e308, 1e308), "finite"),
        *[("normal", (0, 1), (0, scale), "scale") for scale in (-1e-300, np.nan)],
        *[("bernoulli", (1,), (p,), "p must") for p in (-0.1, 1.1, np.nan)],
        *[("poisson", (1,), (lam,), "lam must") for lam in (-1, 1e19, np.inf, np.nan)],
        *[("integers", (0, 1), pair, "below high") for pair in [(1, 1), (0, -(2**63))]],
    ],
)
def test_one_bad_parameter_is_refused_wherever_it_is(name, good, bad, message):
    with pytest.raises(ValueError, match=message):
        draw(name, *bad)
    for place in (0, 600, 20_002):
        arrays = np.where(np.arange(20_003) == place, np.c_[list(bad)], np.c_[list(good)])
        with pytest.raises(ValueError, match=message):
            draw(name, *arrays)


@pytest.mark.parametrize(
    ("low", "high", "dtype"),
    [(-1, 5, "uint64"), (0, 257, "uint8"), (-129, 0, "int8"), (0, 3, "bool"), (0, 2**64, "int64")],
)
def test_integers_refuse_a_range_that_the_dtype_lacks(low, high, dtype):
    with pytest.raises(ValueError, match=f"within that of {dtype}"):
        draw("integers", low, high, dtype=dtype)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: draw("normal", dtype="int32"), TypeError, "must be a float"),
        (lambda: draw("normal", dtype="complex64"), TypeError, "complex64"),
        (lambda: draw("integers", 5, dtype="float32"), TypeError, "must be an integer"),
        (lambda: draw("integers", 0.0, 5), TypeError, "bounds must be integers"),
        (lambda: draw("integers", 2**65), OverflowError, "does not fit"),
        (lambda: draw("uniform", size=(2, -1)), ValueError, "negative"),
        (lambda: draw("uniform", size=(2**40, 2**40)), ValueError, "too large"),
        (lambda: draw("uniform", size=2.5), TypeError, "integer"),
        (lambda: draw("uniform", [0, 0], size=3), ValueError, "broadcast"),
        (lambda: draw("uniform", [[0], [0]], size=2), ValueError, "broadcast"),
        (lambda: draw("permutation", -1), ValueError, "negative"),
        (lambda: draw("permutation", 2.5), TypeError, "integer"),
        (lambda: draw("permutation", [1], axis=1), np.exceptions.AxisError, "axis 1"),
        (lambda: apply("random_bernoulli", np.uint64([1]), 0.5), ValueError, "two uint64"),
        (lambda: apply("random_permutation", [1, 2], count=1), ValueError, "two uint64"),
    ],
)
def test_bad_arguments(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_an_op_reads_a_strided_state():
    state = np.uint64([0, 9, 1])[::-2]
    assert_same(apply("random_permutation", state, count=50), draw("permutation", 50))
