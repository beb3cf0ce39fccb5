import numpy as np
import pytest

import ndbridge as nd
from support import (
    FLOATS,
    LAYOUTS,
    assert_close,
    assert_same,
    assert_same_bits,
    laid_out,
    random_values,
    whole_numbers,
)
from support import network_references as reference

pytestmark = pytest.mark.every_isa

# Groups, and the input and output channels of each.
CHANNELS = {
    "plain": (1, 3, 21),
    "one input": (1, 1, 8),
    "one output": (1, 5, 1),
    "several blocks of terms": (1, 100, 70),
    "grouped": (3, 2, 5),
    "groups of two": (11, 2, 2),
    "groups of four": (19, 4, 4),
    "groups of eight": (3, 8, 8),
    "groups of sixteen": (5, 16, 16),
    "depthwise": (19, 1, 1),
    "depthwise in whole vectors": (80, 1, 1),
    "depthwise with a multiplier": (4, 1, 2),
}


def settings(stride=1, padding=0, dilation=1):
    return {"stride": [stride] * 2, "padding": [(padding, padding)] * 2, "dilation": [dilation] * 2}


@pytest.mark.every_device
@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("rank", [1, 2, 3])
@pytest.mark.parametrize(("groups", "inputs", "outputs"), CHANNELS.values(), ids=CHANNELS)
def test_random_windows_are_exact_on_whole_numbers(rng, groups, inputs, outputs, rank, dtype):
    for layout in [*LAYOUTS, "channels_last", "channels_last"]:
        space, size, window = reference.random_window(rng, rank)
        x = whole_numbers(rng, (rng.integers(1, 3), groups * inputs, *space), dtype)
        weight = whole_numbers(rng, (groups * outputs, inputs, *size), dtype)
        bias = whole_numbers(rng, groups * outputs, dtype) if rng.random() < 0.5 else None
        given = [laid_out(array, layout) for array in (x, weight, bias) if array is not None]
        assert_same(
            nd.conv(*given, groups=groups, **window),
            reference.conv(x, weight, bias, groups=groups, **window),
        )


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(
    ("image", "weights", "groups", "window"),
    [
        ((2, 3, 40, 41), (64, 3, 7, 7), 1, settings(stride=2, padding=3)),
        ((3, 128, 14, 14), (136, 128, 3, 3), 1, settings(padding=1)),
        ((2, 600, 15, 15), (200, 600, 1, 1), 1, settings(stride=2)),
        ((2, 24, 18, 18), (24, 1, 17, 17), 24, settings(padding=2)),
        ((2, 2100, 4, 5), (2100, 1, 3, 3), 2100, settings(padding=3, dilation=3)),
        ((2, 48, 9, 9), (48, 16, 5, 5), 3, settings(padding=2)),
        ((2, 100, 13, 14), (20, 100, 3, 3), 1, settings(padding=5, dilation=5)),
    ],
    ids=[
        "stem",
        "large weights",
        "pointwise",
        "depthwise over two blocks",
        "wide depthwise",
        "groups over two blocks",
        "mostly padding",
    ],
)
def test_layers_are_accurate_and_repeat_their_bits(rng, image, weights, groups, window, dtype):
    x, weight = random_values(rng, image, dtype), random_values(rng, weights, dtype)
    # The reference needs more precision than the result, or its own rounding would count.
    wider = np.float64 if dtype == "float32" else np.longdouble

    def layer(x):
        return nd.conv(x, weight, groups=groups, **window)

    result = layer(x)
    scale = reference.conv(abs(x), abs(weight), groups=groups, **window).max()
    expected = reference.conv(x.astype(wider), weight, groups=groups, **window).astype(dtype)
    assert_close(result, expected, ulps=2, scale=scale)
    assert_same_bits(layer(laid_out(x, "channels_last")), result)
    assert_same_bits(layer(x[1:2]), result[1:2])
    assert_same_bits(nd.compile(layer)(x), result)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("stride", [1, 2])
@pytest.mark.parametrize("size", [(3,), (3, 3), (2, 5), (7, 7), (3, 2, 3)])
def test_long_lines_of_depthwise_windows(rng, size, stride, dtype):
    rank = len(size)
    for channels, length in [(3, 14), (16, 17), (83, 30)]:
        x = whole_numbers(rng, (2, channels, *[7] * (rank - 1), length), dtype)
        weight = whole_numbers(rng, (channels, 1, *size), dtype)
        bias = whole_numbers(rng, channels, dtype)
        padding = [tuple(rng.integers(0, 5, 2).tolist()) for _ in size]
        window = {"stride": [stride] * rank, "padding": padding, "dilation": [1] * rank}
        assert_same(
            nd.conv(x, weight, bias, groups=channels, **window),
            reference.conv(x, weight, bias, groups=channels, **window),
        )


@pytest.mark.parametrize(
    ("groups", "window"),
    [
        (1, settings(padding=6, dilation=6)),
        (1, settings(padding=30, dilation=30)),
        (2, settings(stride=2, padding=9, dilation=9)),
    ],
)
def test_skipping_padding_changes_no_bit(rng, groups, window):
    x = random_values(rng, (2, groups * 90, 24, 25), "float32")
    weight = random_values(rng, (18, 90, 3, 3), "float32")
    bias = random_values(rng, 18, "float32")
    padded = np.pad(x, [(0, 0), (0, 0), *window["padding"]])

    def unskipped():
        return nd.conv(padded, weight, bias, groups=groups, **window | {"padding": 0})

    def block(x, shortcut):
        return nd.maximum(nd.conv(x, weight, bias, groups=groups, **window) + shortcut, 0)

    shortcut = random_values(rng, unskipped().shape, "float32")
    assert_same_bits(nd.compile(block)(x, shortcut), nd.maximum(unskipped() + shortcut, 0))
    weight[3, 5, 0, 0] = np.inf
    assert_same(nd.conv(x, weight, bias, groups=groups, **window), np.asarray(unskipped()))


def test_a_nan_reaches_only_the_windows_and_group_that_hold_it():
    x, weight = np.ones((1, 5, 6, 6), np.float32), np.ones((5, 1, 3, 3), np.float32)
    x[0, 0, 0, 1] = np.nan
    window = settings(padding=1)
    assert_same(
        nd.conv(x, weight, groups=5, **window), reference.conv(x, weight, groups=5, **window)
    )


def test_a_broadcast_input(rng):
    weight = whole_numbers(rng, (4, 3, 2, 2), "float64")
    for part in ((1, 3, 1, 1), (2, 1, 5, 5)):
        x = np.broadcast_to(whole_numbers(rng, part, "float64"), (2, 3, 5, 5))
        assert_same(nd.conv(x, weight), reference.conv(x, weight, **settings()))


@pytest.mark.parametrize(
    ("image", "weights"),
    [
        ((0, 2, 4, 4), (3, 2, 2, 2)),
        ((1, 0, 4, 4), (3, 0, 2, 2)),
        ((1, 2, 4, 4), (0, 2, 2, 2)),
        ((1, 2, 0, 4), (3, 2, 2, 2)),
    ],
)
def test_empty_operands(image, weights):
    operands = np.ones(image), np.ones(weights), np.arange(float(weights[0]))
    assert_same(nd.conv(*operands, padding=1), reference.conv(*operands, **settings(padding=1)))


def test_dtypes_promote_to_a_float():
    pixels = np.full((1, 1, 2), 200, np.uint8)
    assert_same(nd.conv(pixels, pixels), np.full((1, 1, 1), 80_000, np.float32))
    assert nd.conv(np.ones((1, 1, 1), np.float32), [[[0.1]]]).item() == 0.1


@pytest.mark.parametrize(
    ("weights", "options", "message"),
    [
        ((2, 4, 3), {}, "needs weights with 4 axes"),
        ((2, 3, 3, 3), {}, "the input has 4 channels"),
        ((3, 2, 3, 3), {"groups": 2}, "3 output channels do not divide into 2 groups"),
        ((2, 4, 3, 3), {"groups": 0}, "groups must be from 1"),
        ((2, 4, 3, 3), {"bias": [1.0]}, r"bias must have shape \(2,\)"),
        ((2, 4, 3, 3), {"dilation": 3}, "spanning 7 does not fit an axis of length 5"),
        ((2, 4, 0, 3), {}, "lengths must be from 1"),
        ((2, 4, 3, 3), {"stride": 0}, "stride must be from 1"),
        ((2, 4, 3, 3), {"stride": (1, 1, 1)}, "stride needs one number or 2"),
        ((2, 4, 3, 3), {"padding": -1}, "must be from 0"),
    ],
)
def test_refusals_name_their_cause(weights, options, message):
    with pytest.raises(ValueError, match=message):
        nd.conv(nd.ones((1, 4, 5, 5)), nd.ones(weights), **options)
