"""Fourier transforms that are compiled, saved, differentiated and vectorised."""

import numpy as np
import pytest

import ndbridge as nd
from ndbridge import fft
from ndbridge.infer import DataDesc, Predictor
from support.central_differences import assert_matches_differences, weighted_sum


def mixed(x):
    return x + 1j * nd.flip(x) ** 2


# Each takes a real matrix.
CASES = {
    "fft": lambda x: fft.fft(mixed(x)),
    "fft of reals": lambda x: fft.fft(x, 7, 0, "ortho"),
    "ifft": lambda x: fft.ifft(mixed(x), axis=0),
    "ifft of reals": lambda x: fft.ifft(x, 3, norm="forward"),
    "rfft": fft.rfft,
    "rfft of an odd length": lambda x: fft.rfft(x, 5, 0, "forward"),
    "irfft": lambda x: fft.irfft(mixed(x), 2 * x.shape[1]),
    "irfft of an odd length": lambda x: fft.irfft(mixed(x), 5, 0, "ortho"),
    "hfft": lambda x: fft.hfft(mixed(x), 6),
    "ihfft": fft.ihfft,
    "fft2": lambda x: fft.fftshift(fft.fft2(mixed(x))),
    "ifftn": lambda x: fft.ifftn(fft.ifftshift(x), (2, 5)),
    "convolution": lambda x: fft.irfft2(fft.rfft2(x) ** 2, x.shape),
    "derivative": lambda x: fft.ifft(fft.fft(x) * 1j * fft.fftfreq(x.shape[1], x[0, 0] + 9)),
    "rfftfreq": lambda x: fft.rfft(x) * fft.rfftfreq(x.shape[1], 1 / len(x)),
    "dct": lambda x: fft.dct(x, norm="ortho"),
    "idct": lambda x: fft.idct(x, axis=0),
}
each_case = pytest.mark.parametrize("case", CASES.values(), ids=CASES)


def loss_of(case):
    def loss(x):
        y = case(x)
        return weighted_sum(nd.sin(nd.real(y) / 8) + nd.imag(y + 0j) * nd.real(y) / 64)

    return loss


def assert_same(actual, expected):
    actual, expected = np.asarray(actual), np.asarray(expected)
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    assert actual.tobytes() == expected.tobytes()


@each_case
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_compiled(rng, case, dtype):
    x = nd.asarray(rng.standard_normal((20, 600)).astype(dtype))
    assert_same(nd.compile(case)(x), case(x))
    gradient = nd.grad(loss_of(case))
    assert_same(nd.compile(gradient)(x), gradient(x))


@each_case
def test_saved_for_any_size(rng, tmp_path, case):
    def with_gradient(x):
        return case(x), nd.grad(lambda x: nd.sum(nd.real(case(x)) ** 2))(x)

    inputs = [DataDesc("x", (None, None), "float64")]
    Predictor(with_gradient, inputs=inputs).save(tmp_path / "f.ndb")
    saved = Predictor(tmp_path / "f.ndb")
    for shape in [(1, 1), (4, 9), (3, 262)]:
        x = nd.asarray(rng.standard_normal(shape))
        for actual, expected in zip(saved(x), with_gradient(x), strict=True):
            assert_same(actual, expected)


@each_case
def test_first_and_second_derivatives(rng, case):
    x, loss = rng.standard_normal((3, 4)), loss_of(case)
    assert_matches_differences(loss, [x])
    assert_matches_differences(lambda x: weighted_sum(nd.grad(loss)(x)), [x])


def test_the_gradient_of_a_complex_argument(rng):
    z = rng.standard_normal(6) + 1j * rng.standard_normal(6)
    gradient = nd.grad(lambda z: nd.sum(nd.abs(fft.fft(z)) ** 2))(z)
    np.testing.assert_allclose(gradient, 12 * z)  # by Parseval's theorem


@pytest.mark.parametrize("transform", [fft.fft, fft.rfft, fft.irfft])
def test_an_unused_line_spoils_no_gradient(transform):
    def loss(x):
        return nd.real(transform(nd.sqrt(x)))[0, 1]

    x = np.array([[1.0, 2, 3, 4], [0, -1, 0, 1]])
    gradient = np.asarray(nd.grad(loss)(x))
    np.testing.assert_array_equal(gradient, [np.asarray(nd.grad(loss)(x[:1]))[0], np.zeros(4)])


@each_case
def test_vectorised(rng, case):
    x = nd.asarray(rng.standard_normal((4, 5, 6)))
    assert_same(nd.vmap(case, in_axes=1)(x), nd.stack([case(x[:, at]) for at in range(5)]))
