"""The values that the catalogue's rows name, and how a row is run on them."""

import copy
import operator
import pickle
import re
import timeit
from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from scipy import fft, linalg, special

import ndbridge as nd


class Size(NamedTuple):
    title: str
    n: int  # the length of a vector
    side: int  # of a matrix
    image: tuple[int, int, int, int]


SIZES = {
    8: Size("8 elements", 8, 3, (1, 2, 2, 2)),
    1000: Size("1,024 elements", 1024, 32, (1, 4, 16, 16)),
    10**6: Size("10^6 elements", 10**6, 1000, (1, 16, 250, 250)),
    10**7: Size("10^7 elements", 10**7, 3162, (1, 16, 790, 790)),
}
# Rows write only to these, and each run starts from a fresh copy of the original.
SCRATCH = {"c": "a", "ci": "i", "cm": "m", "cv": "v"}
# torchvision's suppression takes quadratic time.
_MOST_BOXES = 2500
# These keep a peer's call under about a second: the side of a matrix that is factored, and the
# length for functions that take a hundred nanoseconds an element.
_MOST_ORDER, _MOST_COSTLY = 300, 10**6


def _arrays(size: Size) -> dict[str, Any]:
    """float64 and int64, as NumPy makes them."""
    n, side, random = size.n, size.side, np.random.default_rng(0)
    a, b = random.standard_normal((2, n))
    i, j = random.integers(1000, size=(2, n))
    m, w = random.standard_normal((2, side, side))
    points, other_points = random.standard_normal((2, n // 3, 3))
    return {
        "a": a,
        "b": b,
        "p": random.uniform(1, 3, n),
        "fractions": random.uniform(-1, 1, n),
        "growth": np.exp(a / 1000),
        "signs": np.sign(b),
        "ordered": np.sort(b),
        "gaps": np.where(b > np.quantile(b, 0.85), np.nan, a),
        "chosen": b[b > 0],
        "i": i,
        "j": j,
        "divisors": j + 1,
        "shifts": j % 8,
        "k": random.integers(n, size=n),
        "order": random.permutation(n),
        "mask": b > 0,
        "other_mask": a > 0,
        "all_true": np.ones(n, bool),
        "all_false": np.full(n, False),
        "m": m,
        "w": w,
        "rotation": np.linalg.qr(w).Q,
        "ranks": w.argsort(),
        "grid_mask": w > 0,
        "v": b[:side],
        "knots": np.linspace(-3, 3, side),
        "rows": random.permutation(side),
        "row_mask": random.permutation(side) % 2 == 0,
        "stack": random.standard_normal((max(n // 9, 1), 3, 3)),
        "points": points,
        "other_points": other_points,
        "labels": j[: n // 8] % 8,
        "k32": random.integers(n, size=n, dtype=np.int32),
        "pixels": random.integers(256, size=(n // 3, 3), dtype=np.uint8),
    }


def _network_arrays(size: Size) -> dict[str, Any]:
    """float32, as networks use."""
    channels, random = size.image[1], np.random.default_rng(1)
    corners, lengths = random.uniform(0.1, 1, (2, min(size.n // 4, _MOST_BOXES), 2))
    arrays = {
        "f": random.standard_normal(size.n),
        "logits": random.standard_normal((size.side, size.side)),
        "image": random.standard_normal(size.image),
        "filters": random.standard_normal((channels, channels, 3, 3)),
        "means": random.standard_normal(channels),
        "spreads": random.uniform(0.5, 2, channels),
        "boxes": np.hstack([corners, corners + lengths / 5]),
        "scores": random.permutation(len(corners)),
    }
    return {name: values.astype(np.float32) for name, values in arrays.items()}


def _scientific_arrays(size: Size, usual: dict[str, Any]) -> dict[str, Any]:
    """The complex vectors have as many bytes as the real ones."""
    order, random = min(size.side, _MOST_ORDER), np.random.default_rng(2)
    count = min(size.n, _MOST_COSTLY)
    square = random.standard_normal((order, order))
    definite = (square + square.T) / 2 + 3 * order**0.5 * np.eye(order)
    return {
        "za": usual["a"].view(complex),
        "zb": usual["b"].view(complex),
        "zm": usual["m"] + 1j * usual["w"],
        "zsquare": square + 1j * square.T[::-1],
        "square": square,
        "definite": definite,
        "factor": np.linalg.cholesky(definite),
        # Well conditioned, and its determinant is 1 or -1.
        "regular": np.linalg.qr(square).Q * np.exp(np.linspace(-0.5, 0.5, order)),
        "rhs": random.standard_normal(order),
        "chances": random.uniform(0, 1, count),
        "shapes": random.uniform(0.5, 20, count),
        "other_shapes": random.uniform(0.5, 20, count),
    }


@lru_cache(maxsize=1)
def _values(size: Size) -> tuple[dict[str, Any], dict[str, Any]]:
    """Arrays and lists, which the libraries share, since the largest take gigabytes."""
    arrays = _arrays(size) | _network_arrays(size)
    arrays |= _scientific_arrays(size, arrays)
    sources = {"listed": "a", "listed_v": "v", "nested": "m"}
    return arrays, {name: arrays[source].tolist() for name, source in sources.items()}


class Operands:
    """One library's own copy of the values. `array` copies a NumPy array into that library."""

    def __init__(self, size: Size, xp: Any, array: Callable[[Any], Any], **others: Any) -> None:
        self._array = array
        given, lists = _values(size)
        self._originals = given
        arrays = {name: array(values) for name, values in given.items()}
        samples, channels, height, width = size.image
        self._names = {
            "xp": xp,
            "np": np,
            "copy": copy,
            "operator": operator,
            "pickle": pickle,
            "n": size.n,
            "side": size.side,
            "s": arrays["a"][5],
            "z": arrays["i"][5],
            "windows": (samples, channels, height // 2, 2, width // 2, 2),
            "foreign": given["b"].copy(),
            **lists,
            **arrays,
            **others,
        }

    def names(self, code: str) -> dict[str, Any]:
        """Those that `code` mentions."""
        words = set(re.findall(r"\w+", code))
        fresh = {name: self._array(self._originals[SCRATCH[name]]) for name in words & {*SCRATCH}}
        return {name: self._names[name] for name in words & self._names.keys()} | fresh

    def answer(self, code: str) -> Any:
        names = self.names(code)
        statements, _, expression = code.rpartition("; ")
        exec(statements, names)
        return eval(expression, names)

    def timer(self, code: str) -> timeit.Timer:
        names = self.names(code)
        # As local variables, which `c += b` needs.
        setup = "; ".join(f"{name} = _names[{name!r}]" for name in names)
        return timeit.Timer(code, setup, globals={"_names": names})


def of_ndbridge(size: Size) -> Operands:
    return Operands(size, nd, nd.array, rng=nd.random.Generator(0))


def of_numpy(size: Size) -> Operands:
    """SciPy's too."""
    scipy = {"special": special, "linalg": linalg, "blas": linalg.blas, "fft": fft}
    return Operands(size, np, np.array, rng=np.random.default_rng(0), **scipy)
