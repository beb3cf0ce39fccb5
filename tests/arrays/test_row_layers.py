"""log_softmax and layer_norm, against long double."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ndbridge as nd
from arrays.harness import an_axis, arrays, check
from support import FLOATS, assert_close, assert_same

pytestmark = [pytest.mark.every_isa, pytest.mark.every_device]


def log_softmax(x, axis):
    shifted = x.astype(np.longdouble) - x.max(axis, keepdims=True, initial=-np.inf)
    total = np.logaddexp.reduce(shifted, axis, keepdims=True, initial=-np.inf)
    return (shifted - total).astype(x.dtype)


def layer_norm(x, weight, bias, axis, eps):
    wide, axes = x.astype(np.longdouble), tuple(range(axis % x.ndim, x.ndim))
    scaled = (wide - wide.mean(axes, keepdims=True)) / np.sqrt(wide.var(axes, keepdims=True) + eps)
    return (scaled * weight + bias).astype(np.result_type(x, weight, bias))


@given(arrays(dtypes=FLOATS, kind="small", fewest=1), st.data())
def test_log_softmax(x, data):
    axis = data.draw(an_axis(x))
    check(lambda xp, a: xp.log_softmax(a, axis), x, oracle=lambda a: log_softmax(a, axis), ulps=4)


@given(arrays(dtypes=FLOATS, kind="small", fewest=1), st.sampled_from([1e-5, 0.5]), st.data())
def test_layer_norm(x, eps, data):
    axis = data.draw(an_axis(x))
    weight, bias = (data.draw(arrays(x.shape[axis:], FLOATS, "finite")) for _ in range(2))
    check(
        lambda xp, *a: xp.layer_norm(*a, axis=axis, eps=eps),
        x,
        weight,
        bias,
        oracle=lambda *a: layer_norm(*a, axis, eps),
        ulps=16,
        scale=16,
    )


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("length", [7, 16, 33, 1000])
def test_rows_of_any_length(rng, dtype, length):
    x = (rng.integers(-40, 40, (5, length)) / 4).astype(dtype)
    assert_close(nd.log_softmax(x), log_softmax(x, -1), ulps=4)
    assert_close(nd.layer_norm(x), layer_norm(x, 1, 0, -1, 1e-5), ulps=4, scale=2)


def test_the_likeliest_class_keeps_its_accuracy():
    assert_close(nd.log_softmax([0.0, -50.0]), [-np.exp(-50), -50], ulps=2)
    assert_same(nd.log_softmax([1e308, -np.inf]), [0.0, -np.inf])


def test_the_weight_must_fit_the_row():
    with pytest.raises(ValueError, match=r"\(2,\)"):
        nd.layer_norm(nd.ones((2, 3)), nd.ones(2))
