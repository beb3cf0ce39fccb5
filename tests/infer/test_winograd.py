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


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("outlier", [1e9, -1e30, 3e38, np.inf, np.nan])
@pytest.mark.parametrize(("sides", "padding"), [((7, 7), 1), ((14, 15), 1), ((17, 16), 0)], ids=str)
def test_an_outlier_reaches_only_its_own_outputs(sides, padding, outlier, dtype, rng, set_threads):
    x = rng.standard_normal((6, CHANNELS, *sides)).astype(dtype)
    weight = rng.standard_normal((CHANNELS, CHANNELS, 3, 3)).astype(dtype) / 8
    model, reference = layer(weight, np.zeros(CHANNELS, dtype), padding, residual=True)
    clean, inputs = reference(x), [DataDesc("x", (None, *x.shape[1:]), dtype)]
    for sample in x[1:]:
        sample[tuple(rng.integers(sample.shape))] = outlier
    with np.errstate(all="ignore"):
        untouched = reference(x) == clean
    classifier = Classifier(model, inputs=inputs)

    given, direct = (
        np.asarray(scores(classifier, x)),
        np.asarray(Predictor(model, inputs=inputs)(x)[0]),
    )
    assert_close(nd.asarray(given[untouched]), clean[untouched], ulps=100, scale=clean.max())
    assert_close(nd.asarray(given), direct, ulps=100, scale=direct[np.isfinite(direct)].max())
    assert (given[1:] != direct[1:])[untouched[1:]].any()  # the rest is still Winograd's
    for threads in (1, 5):
        set_threads(threads)
        for at in range(len(x)):
            assert_same(scores(classifier, x[at : at + 1]), given[at : at + 1])


def test_a_channel_in_large_units_hides_no_outlier(rng):
    x = rng.standard_normal((1, CHANNELS, 16, 16)).astype("f4")
    weight = rng.standard_normal((CHANNELS, CHANNELS, 3, 3)).astype("f4")
    x[:, 0] *= 1e9
    weight[:, 0] /= 1e9
    model, reference = layer(weight, np.zeros(CHANNELS, "f4"), 1, residual=False)
    clean = reference(x)
    x[0, 1, 5, 5] = 1e9
    untouched = reference(x) == clean
    given = np.asarray(scores(Classifier(model, inputs=[DataDesc("x", x.shape)]), x))
    assert_close(nd.asarray(given[untouched]), clean[untouched], ulps=100, scale=clean.max())


@pytest.mark.parametrize("outlier", [1e9, np.nan])
def test_the_class_is_that_of_direct_convolution(outlier, rng):
    weight = rng.standard_normal((64, 64, 3, 3)).astype("f4") / 24
    x = rng.standard_normal((64, 28, 28)).astype("f4")
    x[:, 3, 3] = outlier
    logits = np.einsum("cij,ocij->o", x[:, :3, :3].astype("f8"), weight)
    inputs = [DataDesc("x", (None, *x.shape))]
    ranked = Classifier(
        lambda x: nd.conv(x, weight, padding=1)[:, :, 1, 1], inputs=inputs
    ).classify(x)
    assert [each.index for each in ranked] == np.argsort(-logits).tolist()


def test_silu_follows_the_transform(rng):
    x = nd.asarray(rng.standard_normal((2, CHANNELS, 13, 18), np.float32))
    weight = nd.asarray(rng.standard_normal((70, CHANNELS, 3, 3), np.float32))

    def scores_of(activation):
        def model(x):
            return activation(nd.conv(x, weight, padding=1)).reshape(x.shape[0], -1)

        inputs = [DataDesc("x", (None, *x.shape[1:]), nd.float32)]
        return scores(Classifier(model, inputs=inputs, scores="logits"), x)

    def silu(y):
        return y * nd.sigmoid(y)

    assert_same(scores_of(silu), silu(scores_of(lambda y: y)))
