"""Where an input does not show what its axes are, the model asks."""

import numpy as np
import pytest

import ndbridge as nd
from ndbridge.infer import DataDesc, ObjectDetector, Predictor

IMAGE = np.arange(27, dtype="u1").reshape(3, 3, 3)
BYTES = {"scale": 1, "size": (3, 3)}


def seen(model, **options):
    return np.asarray(Predictor(model, **options).predict_image(IMAGE)[0][0])


@pytest.mark.parametrize(
    "desc",
    [
        DataDesc("x", (1, 3, 3, 3)),
        DataDesc("x", (None, None, None, None)),
        DataDesc("x", (1, 3, 3, 3), layout="NWHC"),
    ],
)
def test_an_unclear_layout_is_asked_for(desc):
    for steps in "imagenet", BYTES:
        with pytest.raises(ValueError, match="give preprocess a layout"):
            seen(nd.abs, inputs=[desc], preprocess=steps)
    for layout, expected in ("HWC", IMAGE), ("CHW", IMAGE.transpose(2, 0, 1)):
        given = seen(nd.abs, inputs=[desc], preprocess=BYTES | {"layout": layout})
        np.testing.assert_array_equal(given, expected)


def test_a_chosen_layout_tells_the_size_and_the_channels():
    inputs = [DataDesc("x", (1, 3, 5, 1))]
    steps = Predictor(nd.abs, inputs=inputs, preprocess="mxnet layout=HWC").preprocess
    assert (steps.size, steps.channels) == ((3, 5), "grey")


@pytest.mark.parametrize("layout", ["NHWC", "BHWC"])
def test_a_described_layout_is_followed_and_saved(layout, tmp_path):
    inputs = [DataDesc("x", (1, 3, 3, 3), layout=layout)]
    np.testing.assert_array_equal(seen(nd.abs, inputs=inputs, preprocess=BYTES), IMAGE)
    Predictor(nd.abs, inputs=inputs).save(tmp_path / "m.ndb")
    np.testing.assert_array_equal(seen(tmp_path / "m.ndb", preprocess=BYTES), IMAGE)


@pytest.mark.parametrize("shape", [(3, 8, 2), (16, 8, 6)])
def test_a_detector_asks_where_a_sample_s_channels_are(shape):
    def box_in(layout):
        detector = ObjectDetector(
            lambda x: nd.asarray([[[0, 1, 0, 0, 1, 1.0]]]) + 0 * x.sum(),
            inputs=[DataDesc("x", (1, *shape), layout=layout)],
            boxes="multibox",
        )
        return detector.detect(np.zeros(shape))[0].box

    with pytest.raises(ValueError, match="where the channels are"):
        box_in(None)
    assert box_in("NCHW") == (0, 0, shape[2], shape[1])
    assert box_in("NHWC") == (0, 0, shape[1], shape[0])


def test_a_second_input_is_filled_in_only_if_it_is_a_mask():
    inputs = [DataDesc("x", (1, 3, 3, 3), layout="NCHW"), DataDesc("prompts", (1, 2, 4))]
    with pytest.raises(ValueError, match="does not give the model's second input, 'prompts'"):
        seen(lambda x, prompts: x * prompts.sum(), inputs=inputs, preprocess=BYTES)
