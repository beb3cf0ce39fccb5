"""What Python makes of a free length is followed, or refused with its line."""

import math

import numpy as np
import pytest

import ndbridge as nd
from support import assert_same

LENGTHS = (0, 1, 2, 3, 50, 96, 97, 4096, 4097, 5000)
FOLLOWED = {
    "a long branch": lambda x: x / len(x) if len(x) > 4096 else x,
    "two branches": lambda x: x + (1 if len(x) < 3 else 2 if len(x) == 50 else 3),
    "parity": lambda x: x[1:] if len(x) % 2 else x,
    "min": lambda x: x[: min(len(x), 64)] * 2,
    "emptiness": lambda x: x - x[0] if x.size else x,
    "rounding": lambda x: x[math.floor(0.95 * len(x)) :],
    "a ratio": lambda x: x * (len(x) / (len(x) + 7)),
    "the shape as an array": lambda x: x * nd.asarray(x.shape).sum(),
    "a square root": lambda x: x * nd.sqrt(len(x)),
    "a count": lambda x: x / max(len(x[x > 0]), 1),
    "all counted": lambda x: x * (2 if len(x[x > -9]) == len(x) else 3),
    "identity": lambda x: -x if (len(x) > 50) is True else x,
    "a masked write": lambda x: _doubled_where_positive(x.copy()),
}


def _doubled_where_positive(x):
    x[x > 0] = x[x > 0] * 2
    return x


def loop(x):
    total = 0
    for at in range(len(x)):
        total = total + x[at]
    return total


def rows(x):
    return sum(row for row in x)


def through_numpy(x):
    return x * np.arange(len(x))


def halving(x):
    while len(x) > 1:
        x = x[::2]
    return x


@pytest.mark.parametrize("name", FOLLOWED)
def test_a_branch_is_followed(name, saved, rng):
    model = saved(FOLLOWED[name], x=(None,))
    for length in LENGTHS:
        x = nd.asarray(rng.standard_normal(length))
        assert_same(model(x)[0], FOLLOWED[name](x))


@pytest.mark.parametrize(
    ("function", "offset"), [(loop, 2), (rows, 1), (through_numpy, 1), (halving, 1)]
)
def test_a_loop_is_refused_with_its_line(function, offset, saved, tmp_path):
    line = function.__code__.co_firstlineno + offset
    with pytest.raises(nd.TraceError, match=rf"line {line} of test_guards.py .*(scan|while_loop)"):
        saved(function, x=(None,))
    assert not list(tmp_path.iterdir())


def test_a_test_of_its_type_is_refused(saved):
    def mean(x):
        count = len(x[x > 0])
        return x / count if type(count) is int else x

    with pytest.raises(nd.TraceError, match="isinstance"):
        saved(mean, x=(None,))


@pytest.mark.parametrize("least", [0, 50])
def test_saving_compares_the_file_with_the_plain_function(least, saved):
    def mean(x):
        if len(x) < least:
            raise ValueError("too few")
        return x / 2 if type(len(x[x > 0])) is int else x

    with pytest.raises(nd.TraceError, match="other results than the function"):
        saved(mean, x=(None,))


def test_a_branch_that_saving_missed_is_an_error_and_no_result(saved):
    model = saved(lambda x: -x if len(x) ** 2 % 1009 == 300 else x, x=(None,))
    length = next(n for n in range(200, 1009) if n * n % 1009 == 300)
    with pytest.raises(ValueError, match=r"line \d+ of test_guards.py branches on a free length"):
        model(nd.ones(length))


def test_lengths_that_the_function_refuses_are_refused(saved):
    def spread(x):
        if len(x) < 2:
            raise RuntimeError("too few")
        return x.std(correction=1)

    model = saved(spread, x=(None,))
    assert model(nd.arange(3.0))[0].item() == 1
    with pytest.raises(ValueError, match=f"line {spread.__code__.co_firstlineno + 1} of"):
        model(nd.ones(1))


def test_a_branch_is_kept_although_it_refuses_the_first_size_tried(saved, rng):
    def pooled(x):
        return x.reshape(-1, 5).sum(axis=1) if len(x) > 1000 else x

    def conditioned(a):
        rows, columns = a.shape
        return nd.linalg.cond(a.reshape(-1, 5)) if columns < rows else a.sum()

    model, x = saved(pooled, x=(None,)), nd.asarray(rng.standard_normal(1500))
    assert_same(model(x)[0], pooled(x))
    model, a = saved(conditioned, a=(None, None)), nd.asarray(rng.standard_normal((15, 3)))
    assert_same(model(a)[0], conditioned(a))


def test_a_rank_that_a_length_of_one_changes_is_refused_only_there(saved, rng):
    model, x = saved(nd.cov, x=(None, None)), nd.asarray(rng.standard_normal((3, 9)))
    assert_same(model(x)[0], nd.cov(x))
    with pytest.raises(ValueError, match="cov"):
        model(x[:1])


def test_lengths_that_must_agree_are_both_named(saved):
    model = saved(lambda prices, weights: prices @ weights, prices=(None, None), weights=(None,))
    assert model(nd.ones((2, 7)), nd.ones(7))[0].tolist() == [7, 7]
    with pytest.raises(ValueError, match=r"\(2, 7\).*\(5,\)"):
        model(nd.ones((2, 7)), nd.ones(5))


def test_a_table_has_a_length_of_its_own(saved):
    model = saved(nd.isin, x=(None,), table=(None,))
    assert model(nd.arange(3.0), nd.ones(5))[0].tolist() == [False, True, False]


def test_inputs_and_outputs_say_which_lengths_are_free(saved):
    model = saved(lambda x: (x.sum(axis=1), x.max(axis=(0, 1))), x=(None, None, 3))
    assert [each.shape for each in model.inputs] == [(None, None, 3)]
    assert [each.shape for each in model.outputs] == [(None, 3), (3,)]


def test_len_is_pythons_own_again(saved):
    before = len
    with pytest.raises(nd.TraceError):
        saved(loop, x=(None,))
    assert len is before
