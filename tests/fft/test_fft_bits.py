"""A line's bits follow from its values alone."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import ndbridge as nd


def transforms(x, n, axis=-1):
    reals = nd.real(x)
    forward = [nd.fft.fft(x, axis=axis), nd.fft.fft(reals, axis=axis), nd.fft.rfft(reals, n, axis)]
    return [*forward, nd.fft.ifft(x, axis=axis), nd.fft.irfft(x, n, axis)]


def lines(rng, shape, dtype):
    return (rng.standard_normal(shape) + 1j * rng.standard_normal(shape)).astype(dtype)


def assert_same_bits(actual, expected):
    for ours, wanted in zip(actual, expected, strict=True):
        assert np.asarray(ours).tobytes() == np.asarray(wanted).tobytes()


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
@pytest.mark.parametrize("n", [1, 2, 3, 8, 30, 77, 131, 365, 512, 1000, 1215, 2048, 2062, 8232])
def test_batch_axis_and_layout(rng, n, dtype):
    x = lines(rng, (37 if n < 4000 else 21, n), dtype)
    rows = transforms(nd.asarray(x), n)
    for at in [0, 11, -1]:
        assert_same_bits(transforms(nd.asarray(x[at]), n), [each[at] for each in rows])
    assert_same_bits([each.T for each in transforms(nd.asarray(x.T.copy()), n, 0)], rows)
    assert_same_bits([each.T for each in transforms(nd.asarray(x).T, n, 0)], rows)
    assert_same_bits(transforms(nd.asarray(x.T.copy()).T, n), rows)
    assert_same_bits(transforms(nd.asarray(x[::-1, ::-1].copy())[::-1, ::-1], n), rows)
    assert_same_bits(transforms(nd.asarray(x.repeat(3, 1))[:, 1::3], n), rows)
    repeated = nd.broadcast_to(nd.asarray(x)[:3, :, None], (3, n, 2))
    assert_same_bits([each[..., 1] for each in transforms(repeated, n, 1)], [y[:3] for y in rows])


@pytest.mark.parametrize("shape", [(2**17,), (40_009,), (3, 44_100), (300, 600), (70_000, 2)])
def test_threads(rng, set_threads, shape):
    x, results = nd.asarray(lines(rng, shape, "complex64")), []
    for count in [1, 2]:
        set_threads(count)
        results.append(transforms(x, shape[0], 0) + transforms(x, shape[-1]))
    assert_same_bits(*results)


def test_callers_share_more_plans_than_are_kept(rng):
    x = nd.asarray(lines(rng, 700, "complex128"))
    lengths = list(range(450, 600)) * 2
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda n: nd.fft.fft(x, n), lengths))
    assert_same_bits(results, [nd.fft.fft(x, n) for n in lengths])


PROGRAM = """
import sys, numpy as np, ndbridge as nd
rng, results = np.random.default_rng(0), []
for n in [1, 6, 35, 128, 131, 143, 1000, 1215, 2048, 16464]:
    for dtype in ["float32", "float64"]:
        x = rng.standard_normal((n, 19 if n < 2000 else 1)).astype(dtype)
        for lines, axis in [(x, 0), (x.T.copy(), 1)]:
            half = nd.fft.rfft(lines, axis=axis)
            results += [half, nd.fft.irfft(half, n, axis), nd.fft.ifft(lines, axis=axis)]
np.savez(sys.argv[1], *map(np.asarray, results))
"""


def test_instruction_sets(tmp_path):
    results = {}
    for isa in nd.available_isas():
        path = tmp_path / f"{isa}.npz"
        environment = os.environ | {"NDBRIDGE_ISA": isa}
        subprocess.run([sys.executable, "-c", PROGRAM, path], env=environment, check=True)
        with np.load(path) as saved:
            results[isa] = list(saved.values())
    without_fma = results.pop("baseline")
    for each in results.values():
        assert_same_bits(each, results["avx2"])
        for actual, expected in zip(without_fma, each, strict=True):
            bound = 4 * np.finfo(expected.dtype).eps * np.linalg.norm(expected)
            assert np.linalg.norm(actual - expected) <= bound
