import numpy as np
import pytest

import ndbridge as nd
from support import whole_numbers

ROOM = 8


def scattered(x, weight, stride, dilation, padding, groups):
    """Each input adds itself, times each tap, to the place where that tap lands."""
    sizes = zip(x.shape[2:], weight.shape[2:], stride, dilation, strict=True)
    lengths = [(length - 1) * step + (size - 1) * gap + 1 for length, size, step, gap in sizes]
    y = np.zeros((len(x), groups, weight.shape[1], *lengths))
    for channel, tap in np.ndindex(len(weight), weight[0, 0].size):
        at = np.unravel_index(tap, weight.shape[2:])
        places = zip(at, x.shape[2:], stride, dilation, strict=True)
        landing = [slice(k * gap, k * gap + n * step, step) for k, n, step, gap in places]
        factors = weight[channel, :, *at].reshape(-1, *[1] * len(at))
        y[:, channel * groups // len(weight), :, *landing] += x[:, channel, None] * factors
    y = np.pad(y.reshape(len(x), -1, *lengths), [(0, 0)] * 2 + [(ROOM, ROOM)] * len(lengths))
    return y[..., *(slice(ROOM + before, -ROOM - after) for before, after in padding)]


@pytest.mark.parametrize("spike", [5, np.inf])
def test_each_input_reaches_only_where_its_taps_land(rng, spike):
    tried = 0
    while tried < 150:
        rank, groups = rng.integers(1, 4), int(rng.integers(1, 3))
        x = whole_numbers(rng, (2, 2 * groups, *rng.integers(1, 5, rank)), "float64")
        x.flat[rng.integers(x.size)] = spike
        weight = rng.integers(1, 9, (2 * groups, 3, *rng.integers(1, 6, rank))).astype("float64")
        settings = {
            "stride": rng.integers(1, 5, rank).tolist(),
            "dilation": rng.choice([1, 1, 2, 3, 4], rank).tolist(),
            "padding": rng.integers(-2, 4, (rank, 2)).tolist(),
            "groups": groups,
        }
        expected = scattered(x, weight, **settings)
        if expected.size:
            tried += 1
            found = nd.conv_transpose(x, weight, **settings)
            np.testing.assert_array_equal(np.asarray(found), expected, str(settings), strict=True)


def test_a_stride_of_zero_is_refused():
    ones = nd.ones((1, 1, 2))
    with pytest.raises(ValueError, match="must be positive"):
        nd.conv_transpose(ones, ones, None, stride=[0], dilation=[1], padding=[(0, 0)], groups=1)


@pytest.mark.parametrize(("channels", "groups"), [(3, 1), (2, 0), (2, 4)])
def test_weights_that_do_not_suit_the_channels_are_refused(channels, groups):
    with pytest.raises(ValueError, match="does not suit"):
        nd.conv_transpose(nd.ones((1, 2, 4)), nd.ones((channels, 1, 2)), groups=groups)
