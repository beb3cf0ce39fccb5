"""Resizing and preprocessing, byte for byte against Pillow."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import ndbridge as nd
from ndbridge._core.abi import lib
from ndbridge._core.array import wrap
from ndbridge.infer import Classifier, DataDesc, Preprocess
from support import FLOATS, assert_same
from support.tiny_resnets import MEAN, STD, Timm, Transformers

FILTERS = ["nearest", "box", "bilinear", "hamming", "bicubic", "lanczos"]


def noise(*shape):
    return np.random.default_rng(shape).integers(0, 256, shape, dtype=np.uint8)


def resize(pixels, height, width, name):
    array = nd.asarray(pixels)
    return wrap(lib.ndb_image_resize(array._handle, height, width, name.encode()))


def pillow_resize(pixels, height, width, name):
    return np.asarray(
        Image.fromarray(pixels).resize((width, height), Image.Resampling[name.upper()])
    )


def prepared(pixels, dtype="float64", **settings):
    preprocess = Preprocess(**settings)
    inputs = [DataDesc("x", (1, *preprocess.sample_shape()), dtype)]
    classifier = Classifier(lambda x: x.reshape(1, -1), inputs=inputs, preprocess=preprocess)
    return classifier.prepare_image(pixels)


def normalized(pixels):
    return ((pixels * (1 / 255) - MEAN) / STD).transpose(2, 0, 1)


@pytest.mark.parametrize("name", FILTERS)
@pytest.mark.parametrize(
    "sizes",
    [
        (300, 451, 224, 337),
        (40, 30, 333, 257),
        (1, 1, 9, 7),
        (31, 17, 1, 1),
        (20, 30, 20, 11),
        (20, 30, 7, 30),
        (100, 100, 80, 90),  # the last for which Pillow resizes across first
        (100, 100, 80, 91),
        (50_000, 3, 40, 2),
        (3, 50_000, 2, 40),
        (3000, 1, 9000, 5),
        (1, 3000, 5, 9000),
    ],
    ids=str,
)
def test_resize(name, sizes):
    pixels = noise(*sizes[:2], 3)
    assert_same(resize(pixels, *sizes[2:], name), pillow_resize(pixels, *sizes[2:], name))


@pytest.mark.parametrize("name", FILTERS)
@given(sizes=st.tuples(*[st.integers(1, 90)] * 4))
def test_resize_any_grey_view(name, sizes):
    pixels = noise(*sizes[:2], 2)[::-1, :, 1]
    actual = resize(pixels[:, :, None], *sizes[2:], name)
    assert_same(actual[:, :, 0], pillow_resize(pixels, *sizes[2:], name))


@given(
    sides=st.tuples(st.integers(1, 150), st.integers(1, 150)),
    crop=st.tuples(st.integers(1, 24), st.integers(1, 24)),
    name=st.sampled_from(FILTERS),
    rounding=st.sampled_from(["down", "even"]),
)
def test_a_crop_is_part_of_the_whole_resize(sides, crop, name, rounding):
    pixels = noise(*sides, 3)
    whole = pillow_resize(pixels, *(int(24 * side / min(sides)) for side in sides), name)
    settle = round if rounding == "even" else int
    top, left = (settle((whole.shape[axis] - crop[axis]) / 2) for axis in (0, 1))
    actual = prepared(
        pixels, size=24, crop=crop, crop_rounding=rounding, filter=name, scale=1, layout="HWC"
    )
    assert_same(actual, whole[top : top + crop[0], left : left + crop[1]].astype("f8"))


@pytest.mark.parametrize("shape", [(200_000, 1, 3), (1, 200_000, 3)])
def test_a_thread_of_an_image_is_not_resized_whole(shape):
    actual = prepared(np.full(shape, 9, np.uint8), size=256, crop=224, scale=1)
    assert_same(actual, np.full((3, 224, 224), 9.0))


@pytest.mark.parametrize("dtype", FLOATS)
def test_values_are_rounded_once(dtype):
    pixels = noise(16, 16, 3)
    actual = prepared(
        pixels, dtype, size=np.int64(16), mean=np.array(MEAN), std=STD, channels="BGR"
    )
    assert_same(actual, normalized(pixels[:, :, ::-1]).astype(dtype))


def test_each_librarys_own_steps(tiny, tmp_path):
    def sample(folder):
        return Classifier(folder, dtype="float64").prepare_image(pixels)

    pixels = noise(70, 100, 3)
    assert_same(sample(tiny), normalized(pillow_resize(pixels, 36, 51, "bicubic")[2:34, 9:41]))
    expected = pillow_resize(pixels, 35, 50, "bicubic")[2:34, 9:41]
    assert_same(sample(Timm().write(tmp_path / "timm")), normalized(expected))

    settings = Timm().configs()["config.json"]["pretrained_cfg"]
    settings |= {"crop_mode": "squash", "interpolation": "bilinear"}
    expected = pillow_resize(pixels, 35, 35, "bilinear")[2:34, 2:34]
    assert_same(
        sample(Timm().write(tmp_path / "timm", pretrained_cfg=settings)), normalized(expected)
    )

    path = Transformers().write(tmp_path / "large") / "preprocessor_config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"size": 384, "resample": 1}))
    assert_same(sample(path.parent), normalized(pillow_resize(pixels, 384, 384, "lanczos")))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"size": 0}, "^size must be from 1"),
        ({"size": 8, "crop": 9}, "^crop .* does not fit"),
        ({"size": (8, 8, 8)}, "^preprocessing needs a size of one or two"),
        ({"size": 8, "filter": "cubic"}, "^unknown filter 'cubic'"),
        ({"size": 8, "std": 0}, "std not zero"),
        ({"size": 8, "std": np.inf}, "must be finite"),
        ({"size": 8, "mean": (1, 2)}, "^mean needs one number for each"),
        ({"size": 8, "channels": "rgb"}, "^channels must be RGB or BGR"),
    ],
)
def test_bad_settings(settings, message):
    with pytest.raises(ValueError, match=message):
        prepared(noise(9, 9, 3), **settings)
