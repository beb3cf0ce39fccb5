"""Fourier transforms give Python's bits in plain Java."""

import numpy as np

import ndbridge as nd
from ndbridge.infer import DataDesc, Predictor


def smoothed(x):
    return nd.fft.irfft(nd.fft.rfft(x) * (nd.fft.rfftfreq(len(x)) < 0.1), len(x))


def test_calls_and_a_saved_filter(evaluate, tmp_path, rng):
    Predictor(smoothed, inputs=[DataDesc("x", (None,), "float64")]).save(tmp_path / "filter.ndb")
    x, m = rng.standard_normal(1009), rng.standard_normal((6, 7), np.float32)
    cases = {
        "Fft.fft(x)": nd.fft.fft(x),
        'Fft.rfft(m, 8, 0, "ortho")': nd.fft.rfft(m, 8, 0, "ortho"),
        "Fft.irfft2(Fft.rfft2(m), new long[] {6, 7})": nd.fft.irfft2(nd.fft.rfft2(m), (6, 7)),
        "Fft.fftshift(Fft.fftfreq(5, 0.1))": nd.fft.fftshift(nd.fft.fftfreq(5, 0.1)),
        "Fft.dct(m)": nd.fft.dct(m),
        'Predictor.load("filter.ndb").predict(x).get(0)': smoothed(nd.asarray(x)),
    }
    [java] = evaluate([*cases, "Fft.fft(x, 0)"], [{"x": x, "m": m}])
    for expression, expected in cases.items():
        np.testing.assert_array_equal(java[expression], np.asarray(expected), strict=True)
    assert "IllegalArgumentException: fft: a transform needs" in java["Fft.fft(x, 0)"]
