"""Array operations, beside NumPy, PyTorch, numexpr and Numba."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numba
import numexpr
import numpy as np
import torch

import ndbridge as nd
from report import OURS, Result, compare

FLOATS = ("float32", "float64")
# Small work is timed in runs, since one call takes little longer than reading the clock.
CALLS = range(1000)
RATE = 0.03  # of interest


def _softmax(library: Any, a: Any) -> Any:
    if library is not np:
        return library.softmax(a, -1)
    powers = np.exp(a - a.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


def _max(library: Any, a: Any, axis: int) -> Any:
    return a.amax(axis) if library is torch else a.max(axis)


def _cast(library: Any, a: Any) -> Any:
    other = library.float64 if a.dtype == library.float32 else library.float32
    return a.to(other) if library is torch else a.astype(other)


# Each takes the library and two square matrices, and has the number of those that it moves.
CASES: dict[str, tuple[Callable[[Any, Any, Any], Any], float]] = {
    "add": (lambda _, a, b: a + b, 3),
    "scalar multiply": (lambda _, a, b: a * 2.5, 2),
    "broadcast add": (lambda _, a, row: a + row, 2),
    "exp": (lambda library, a, b: library.exp(a), 2),
    "log": (lambda library, a, b: library.log(a), 2),
    "tanh": (lambda library, a, b: library.tanh(a), 2),
    "pow": (lambda _, a, b: a**b, 3),
    "sum, axis 0": (lambda _, a, b: a.sum(0), 1),
    "sum, axis 1": (lambda _, a, b: a.sum(1), 1),
    "max, axis 0": (lambda library, a, b: _max(library, a, 0), 1),
    "max, axis 1": (lambda library, a, b: _max(library, a, 1), 1),
    "cast": (lambda library, a, b: _cast(library, a), 0),
    "transposed copy": (
        lambda library, a, b: a.T.contiguous() if library is torch else a.T.copy(),
        2,
    ),
    "softmax": (lambda library, a, b: _softmax(library, a), 2),
}


def _contenders(case: Callable[..., Any], *arrays: Any) -> dict[str, Callable[[], Any]]:
    """Each library gets its own copies, as its users would have."""
    return {
        OURS: partial(case, nd, *(nd.asarray(array).copy() for array in arrays)),
        "NumPy": partial(case, np, *arrays),
        "PyTorch": partial(case, torch, *(torch.tensor(array) for array in arrays)),
    }


def _matrix(dtype: str, *shape: int, seed: int = 0) -> Any:
    return np.random.default_rng(seed).uniform(0.5, 2, shape).astype(dtype)


def elementwise() -> Iterator[Result]:
    for power in (16, 24):
        side = 2 ** (power // 2)
        for dtype in FLOATS:
            a, b = _matrix(dtype, side, side), _matrix(dtype, side, side, seed=1)
            for name, (case, moved) in CASES.items():
                yield compare(
                    f"{name}, 2^{power}",
                    _contenders(case, a, b[0] if name == "broadcast add" else b),
                    rounds=5 if power == 16 else 3,
                    turn_seconds=0.04 if power == 16 else 0.1,
                    dtype=dtype,
                    traffic=(moved * a.nbytes or 12 * a.size) if power == 24 else 0,
                )


def fused() -> Iterator[Result]:
    def chain(library: Any, a: Any, b: Any) -> Any:
        return library.exp(-a * a) * b + 2 * a - b / 3

    for dtype in FLOATS:
        a, b = _matrix(dtype, 2**24), _matrix(dtype, 2**24, seed=1)
        contenders = _contenders(chain, a, b)
        contenders[OURS] = partial(
            nd.compile(partial(chain, nd)), nd.asarray(a).copy(), nd.asarray(b).copy()
        )
        contenders["numexpr"] = partial(
            numexpr.evaluate, "exp(-a*a)*b + 2*a - b/3", {"a": a, "b": b}
        )
        yield compare(
            "exp(-a*a)*b + 2*a - b/3, compiled, 2^24",
            contenders,
            rounds=3,
            dtype=dtype,
            traffic=3 * a.nbytes,
        )


def _black_scholes(spot: Any, strike: Any, years: Any, volatility: Any) -> Any:
    spread = volatility * nd.sqrt(years)
    d = (nd.log(spot / strike) + RATE * years) / spread + spread / 2
    return spot * nd.ndtr(d) - strike * nd.exp(-RATE * years) * nd.ndtr(d - spread)


def _black_scholes_loop(spot: Any, strike: Any, years: Any, volatility: Any) -> Any:
    prices = np.empty_like(spot)
    for at in range(len(spot)):
        spread = volatility[at] * math.sqrt(years[at])
        d = (math.log(spot[at] / strike[at]) + RATE * years[at]) / spread + spread / 2
        asset = spot[at] * math.erfc(-d / math.sqrt(2))
        cash = strike[at] * math.exp(-RATE * years[at]) * math.erfc((spread - d) / math.sqrt(2))
        prices[at] = (asset - cash) / 2
    return prices


def _per_call(work: str, contenders: dict[str, Callable[[], Any]]) -> Result:
    result = compare(work, contenders, rounds=3, turn_seconds=0.1)
    return replace(result, ours=result.ours / len(CALLS), theirs=result.theirs / len(CALLS))


def small() -> Iterator[Result]:
    def add(_library: Any, a: Any, b: Any) -> Any:
        for _ in CALLS:
            result = a + b
        return result

    def add_in_place(_library: Any, a: Any, b: Any) -> Any:
        for _ in CALLS:
            a += b
        return a

    def scale(_library: Any, a: Any, _b: Any) -> Any:
        for _ in CALLS:
            result = a * 2.5
        return result

    def price(function: Any, spot: Any, strike: Any, years: Any, volatility: Any) -> Any:
        for _ in CALLS:
            result = function(spot, strike, years, volatility)
        return result

    for name, case in (("a + b", add), ("a += b", add_in_place), ("a * 2.5", scale)):
        for peer in ("PyTorch", "NumPy"):
            contenders = _contenders(case, _matrix("float64", 8), _matrix("float64", 8, seed=1))
            yield _per_call(
                f"{name}, 8 elements", {each: contenders[each] for each in (OURS, peer)}
            )

    option = [np.array([value]) for value in (100.0, 95.0, 0.5, 0.2)]
    yield _per_call(
        "Black-Scholes, compiled, 1 option",
        {
            OURS: partial(price, nd.compile(_black_scholes), *map(nd.array, option)),
            "Numba": partial(price, numba.njit(_black_scholes_loop), *option),
        },
    )


def matmul() -> Iterator[Result]:
    layouts: dict[str, Callable[..., Any]] = {
        "a @ b": lambda _, a, b: a @ b,
        "a.T @ b": lambda _, a, b: a.T @ b,
        "a @ b.T": lambda _, a, b: a @ b.T,
    }
    plain, left_transposed, right_transposed = layouts.values()
    products: dict[str, tuple[Callable[..., Any], tuple[int, ...], tuple[int, ...]]] = {
        **{f"matmul {n}": (plain, (n, n), (n, n)) for n in (128, 200, 256, 512, 2048)},
        **{
            f"matmul {n}, {layout}": (case, (n, n), (n, n))
            for n in (64, 100, 500, 1024)
            for layout, case in layouts.items()
        },
        "matmul 4096x256 by 256x16": (plain, (4096, 256), (256, 16)),
        "matmul 16x1024 by 1024x1024": (plain, (16, 1024), (1024, 1024)),
        "matmul 20000x50, a.T @ b": (left_transposed, (20000, 50), (20000, 50)),
    }
    for n in (500, 2048):
        products |= {
            f"matrix {n} by vector": (plain, (n, n), (n,)),
            f"matrix {n}, a.T by vector": (left_transposed, (n, n), (n,)),
            f"vector by matrix {n}": (plain, (n,), (n, n)),
            f"vector by matrix {n}, b.T": (right_transposed, (n,), (n, n)),
        }
    for dtype in FLOATS:
        for name, (case, left, right) in products.items():
            a, b = _matrix(dtype, *left), _matrix(dtype, *right, seed=1)
            flops = 2 * a.size * b.size / len(b) if a.ndim == b.ndim else 0
            yield compare(
                name, _contenders(case, a, b), rounds=3, turn_seconds=0.1, dtype=dtype, flops=flops
            )
