"""What `choice` and `shuffle` take and give. test_distributions.py has their frequencies."""

import numpy as np
import pytest

import ndbridge as nd
from ndbridge.random import Generator
from support import assert_same

ITEMS = np.arange(24.0).reshape(2, 6, 2)


@pytest.mark.parametrize("size", [None, 0, 3, (2, 2)])
@pytest.mark.parametrize("replace", [True, False])
@pytest.mark.parametrize("p", [None, np.full(6, 1 / 6)])
def test_shapes_are_numpy_s_and_one_draw_is_taken(rng, size, replace, p):
    generator = Generator(1)
    positions = generator.choice(6, size, replace, p)
    assert (positions.dtype, generator.state) == (nd.int64, (1, 1))
    nd.random.seed(1)
    sample = nd.random.choice(ITEMS, size, replace, p, axis=1)
    assert sample.shape == rng.choice(ITEMS, size, replace, p, axis=1).shape
    assert_same(sample, ITEMS.take(np.asarray(positions), 1))
    compiled = nd.compile(lambda source, x, p: source.choice(x, size, replace, p, axis=-2))
    assert_same(compiled(Generator(1), ITEMS, p), sample)


def test_an_item_of_no_weight_is_never_chosen():
    assert set(Generator(0).choice(5, 1000, p=[0, 1, 0, 1, 0]).tolist()) == {1, 3}
    assert Generator(0).choice(4, 2, False, [0, 5e-324, 0, 1]).tolist() == [3, 1]
    assert Generator(0).choice([], 0).shape == (0,)


@pytest.mark.parametrize("replace", [True, False])
@pytest.mark.parametrize("p", [[2, -1.0], [1, np.nan], [1, np.inf], [0.0, 0.0], [1e308, 1e308]])
def test_bad_weights_are_refused_in_a_compiled_function_too(replace, p):
    def draw(source, p):
        return source.choice(2, 1, replace, p)

    with pytest.raises(ValueError, match="p must have a finite sum, no negative value"):
        draw(Generator(0), p)
    with pytest.raises(ValueError, match="p must have a finite sum"):
        nd.compile(draw)(Generator(0), nd.asarray(p))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda g: g.choice(3, 4, False), ValueError, "from 3 items without replacement"),
        (lambda g: g.choice([]), ValueError, "from 0 items"),
        (lambda g: g.choice(3, (-1, -1)), ValueError, r"shape \(-1, -1\)"),
        (lambda g: g.choice(3, 2, False, [1, 0, 0]), ValueError, "at least 2 above 0"),
        (lambda g: g.choice(3, p=[1, 1]), ValueError, r"shape \(3,\), got \(2,\)"),
        (lambda g: g.choice(ITEMS, axis=3), ValueError, "axis 3"),
        (lambda g: g.choice(2.5), TypeError, "integer"),
        (lambda g: g.shuffle((1, 2)), TypeError, "shuffle needs"),
        (lambda g: g.shuffle(nd.asarray(3)), TypeError, "shuffle needs"),
        (lambda g: g.shuffle(nd.broadcast_to(1.0, 3)), ValueError, "read-only"),
    ],
)
def test_errors_name_the_cause(call, error, message):
    with pytest.raises(error, match=message):
        call(Generator(0))


def test_shuffle_is_permutation_in_place():
    order = Generator(4).permutation(6).tolist()
    assert order != sorted(order)
    for array in (ITEMS.copy(), nd.asarray(ITEMS, copy=True)):
        assert Generator(4).shuffle(array, axis=1) is None
        assert_same(nd.asarray(array), ITEMS[:, order])
    names = list("abcdef")
    nd.random.seed(4)
    nd.random.shuffle(names)
    assert names == ["abcdef"[at] for at in order]
