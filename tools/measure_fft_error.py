"""Prints the table of errors in docs/fft.md. NumPy's transform in long doubles is the reference."""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.fft

import ndbridge as nd

LENGTHS = [64, 127, 1000, 1024, 1009, 44_100, 100_003, 2**20]
LEAST_POINTS = 20_000  # short lines are averaged over a batch


def errors(length: int, dtype: str, peer: Callable[[Any], Any]) -> list[float]:
    """Ours and the peer's: the root mean square, relative to the result's, in epsilons."""
    shape = (2, -(-LEAST_POINTS // length), length)
    real, imaginary = np.random.default_rng(0).standard_normal(shape).astype(dtype)
    x = real + 1j * imaginary
    exact = np.fft.fft(x.astype(np.clongdouble))
    unit = np.linalg.norm(exact) * np.finfo(dtype).eps
    results = np.asarray(nd.fft.fft(x)), peer(x)
    return [float(np.linalg.norm(result - exact) / unit) for result in results]


def main() -> None:
    print("| Length | complex128 | NumPy | complex64 | SciPy |\n|--:|--:|--:|--:|--:|")
    for length in LENGTHS:
        # NumPy's complex64 errors are those of a transform in float64, rounded once.
        row = errors(length, "float64", np.fft.fft) + errors(length, "float32", scipy.fft.fft)
        print(f"| {length:,} | {' | '.join(f'{error:.2f}' for error in row)} |")


if __name__ == "__main__":
    main()
