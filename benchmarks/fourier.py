"""Fourier transforms, beside NumPy, SciPy and PyTorch."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import scipy.fft
import torch

import ndbridge as nd
from report import OURS, Result, compare

# The function, the shape of the signal, and the axis if it is not the usual one.
Case = tuple[str, tuple[int, ...], int | None]

SERIES: dict[str, list[Case]] = {
    "powers of two": [
        *(("fft", (2**power,), None) for power in (6, 8, 10, 12, 14, 16, 18, 20)),
        *(("rfft", (2**power,), None) for power in (10, 15, 20)),
        ("irfft", (2**16,), None),
    ],
    "other lengths": [
        *(("fft", (n,), None) for n in (1000, 44_100, 10**6, 1009, 100_003)),
        *(("rfft", (n,), None) for n in (365, 44_100, 3**10, 100_003)),
    ],
    "batches": [
        ("fft", (20_000, 16), None),
        ("fft", (10_000, 64), None),
        ("fft", (1000, 1024), None),
        ("ifft", (1000, 97), None),
        ("rfft", (3000, 400), None),
        ("rfft", (500, 1001), None),
        ("irfft", (500, 2048), None),
        ("fft", (256, 1000), 0),
        ("fft", (1024, 1000), 0),
        ("rfft", (4096, 200), 0),
        ("rfft", (44_100, 2), 0),
    ],
    "several axes": [
        ("fft2", (64, 64), None),
        ("fft2", (512, 512), None),
        ("fft2", (1024, 1024), None),
        ("rfft2", (1080, 1920), None),
        ("fftn", (64, 64, 64), None),
    ],
}


def _signal(name: str, shape: tuple[int, ...], dtype: str) -> Any:
    real, imaginary = np.random.default_rng(0).standard_normal((2, *shape)).astype(dtype)
    if name == "irfft":
        return np.fft.rfft(real)
    return real if name.startswith("rfft") else real + 1j * imaginary


def _compare(series: str, case: Case, dtype: str) -> Result:
    name, shape, axis = case
    x = _signal(name, shape, dtype)
    # The length, and then the axis, which PyTorch names differently.
    rest = () if axis is None else (None, axis)
    contenders = {
        OURS: partial(getattr(nd.fft, name), nd.asarray(x).copy(), *rest),
        "NumPy": partial(getattr(np.fft, name), x, *rest),
        "SciPy": partial(getattr(scipy.fft, name), x, *rest, workers=nd.get_num_threads()),
        "PyTorch": partial(getattr(torch.fft, name), torch.tensor(x), *rest),
    }
    work = f"{name}, {' by '.join(f'{n:,}' for n in shape)}{'' if axis is None else ', columns'}"
    return compare(work, contenders, rounds=3, turn_seconds=0.03, dtype=dtype, series=series)


def transforms() -> Iterator[Result]:
    for series, cases in SERIES.items():
        for case in cases:
            for dtype in ("float32", "float64"):
                yield _compare(series, case, dtype)
