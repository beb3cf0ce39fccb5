"""A classifier may use Winograd's method, and a predictor may not."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import ndbridge as nd
from ndbridge.infer import Classifier, DataDesc, Predictor
from support import FLOATS, assert_close, assert_same, assert_same_bits, whole_numbers

pytestmark = pytest.mark.every_isa

CHANNELS = 35


def scores(classifier, x):
    """As the model gave them: probabilities would hide their last digits."""
    return classifier._model.loaded().run([nd.asarray(x)])[0]


def layer(weight, bias, padding, *, residual):
    """One convolution with a ReLU, as (samples, classes), and NumPy's account of it."""
    inner = np.s_[:] if padding else np.s_[1:-1]

    def model(x):
        y = nd.conv(x, nd.asarray(weight), nd.asarray(bias), padding=padding)
        return nd.relu(y + x[..., inner, inner] if residual else y).reshape(x.shape[0], -1)

    def reference(x):
        padded = np.pad(x, [(0, 0), (0, 0), (padding, padding), (padding, padding)])
        windows = sliding_window_view(padded.astype("f8"), (3, 3), axis=(2, 3))
        y = np.einsum("nchwij,ocij->nohw", windows, weight, optimize=True) + bias[:, None, None]
        y = y + x[..., inner, inner] if residual else y
        return np.maximum(y, 0).reshape(len(x), -1).astype(x.dtype)

    return model, reference


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("residual", [False, True])
@pytest.mark.parametrize("padding", [0, 1])
@pytest.mark.parametrize("sides", [(7, 7), (14, 14), (13, 18)], ids=str)
def test_only_the_predictor_is_exact(sides, padding, residual, dtype, rng, set_threads):
    x = whole_numbers(rng, (3, CHANNELS, *sides), dtype)
    weight = whole_numbers(rng, (CHANNELS, CHANNELS, 3, 3), dtype)
    model, reference = layer(
        weight, whole_numbers(rng, CHANNELS, dtype), padding, residual=residual
    )
    inputs, exact = [DataDesc("x", (None, *x.shape[1:]), dtype)], reference(x)
    predictor, classifier = Predictor(model, inputs=inputs), Classifier(model, inputs=inputs)

    first = np.asarray(scores(classifier, x))
    assert_close(nd.asarray(first), exact, ulps=100, scale=exact.max())
    # Smaller maps take the form whose only fractions are halves, or the direct method.
    if exact.shape[1] // CHANNELS >= 150:
        assert (first != exact).any()
    for threads in (1, 2, 5):
        set_threads(threads)
        assert_same(predictor.predict(x)[0], exact)
        assert_same_bits(scores(classifier, x), first)
        assert_same_bits(scores(classifier, x[1:2]), first[1:2])

    [best] = classifier.classify(x[0], top_k=1)
    assert exact[0, best.index] == exact[0].max()
