"""Whole numeric functions, compiled, beside `jax.jit` and loops written for Numba."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from types import SimpleNamespace
from typing import Any

import jax
import jax.scipy.special
import numba
import numpy as np

import function_loops as loops
import ndbridge as nd
from report import OURS, Result, compare

jax.config.update("jax_enable_x64", True)
jax.config.update("jax_cpu_enable_async_dispatch", False)
JAX = SimpleNamespace(**vars(jax.numpy), grad=jax.grad, erf=jax.scipy.special.erf)

DTYPES = "float32", "float64"
COEFFICIENTS = [1 / math.factorial(power) for power in range(20, -1, -1)]


def _call_price(xp: Any, spot: Any, strike: Any, years: Any, volatility: Any) -> Any:
    def cdf(x: Any) -> Any:
        return 0.5 + 0.5 * xp.erf(x * 0.5**0.5)

    spread = volatility * xp.sqrt(years)
    d = (xp.log(spot / strike) + 0.03 * years) / spread + 0.5 * spread
    return spot * cdf(d) - strike * xp.exp(-0.03 * years) * cdf(d - spread)


def _greeks(xp: Any, *terms: Any) -> Any:
    return xp.grad(lambda *each: _call_price(xp, *each).sum(), argnums=(0, 2, 3))(*terms)


def _bond_prices(xp: Any, flows: Any, times: Any, yields: Any) -> Any:
    return xp.sum(flows * xp.exp(-yields[:, None] * times), axis=1)


def _rosenbrock_slope(xp: Any, x: Any) -> Any:
    return xp.grad(lambda v: xp.sum(100 * (v[1:] - v[:-1] ** 2) ** 2 + (1 - v[:-1]) ** 2))(x)


def _curve_slopes(xp: Any, p: Any, t: Any, y: Any) -> Any:
    def loss(a: Any, b: Any, c: Any) -> Any:
        return xp.mean((a * xp.exp(-b * t) + c - y) ** 2)

    return xp.stack(xp.grad(loss, argnums=(0, 1, 2))(p[0], p[1], p[2]))


def _adam(xp: Any, weights: Any, slopes: Any, mean: Any, square: Any) -> Any:
    mean = 0.9 * mean + 0.1 * slopes
    square = 0.999 * square + 0.001 * slopes * slopes
    return weights - 0.001 * mean / (xp.sqrt(square) + 1e-8), mean, square


def _accelerations(xp: Any, places: Any, masses: Any) -> Any:
    offsets = places[None, :, :] - places[:, None, :]
    squares = xp.sum(offsets**2, axis=-1) + 0.01
    return xp.sum(offsets * (masses / (squares * xp.sqrt(squares)))[:, :, None], axis=1)


def _nearest(xp: Any, points: Any, centres: Any) -> Any:
    return xp.argmin(xp.sum((points[:, None] - centres) ** 2, axis=-1), axis=1)


def _density(xp: Any, places: Any, samples: Any) -> Any:
    return xp.mean(xp.exp(-0.5 * ((places[:, None] - samples) / 0.3) ** 2), axis=1)


def _haversine(xp: Any, latitudes: Any, longitudes: Any) -> Any:
    north, east = xp.sin((latitudes - 0.7) / 2), xp.sin((longitudes - 0.2) / 2)
    return 12742 * xp.arcsin(xp.sqrt(north**2 + math.cos(0.7) * xp.cos(latitudes) * east**2))


def _heat(xp: Any, u: Any) -> Any:
    middle = u[1:-1, 1:-1]
    return middle + 0.1 * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:] - 4 * middle)


def _edges(xp: Any, u: Any) -> Any:
    across = u[:-2, 2:] - u[:-2, :-2] + 2 * (u[1:-1, 2:] - u[1:-1, :-2]) + u[2:, 2:] - u[2:, :-2]
    down = u[2:, :-2] - u[:-2, :-2] + 2 * (u[2:, 1:-1] - u[:-2, 1:-1]) + u[2:, 2:] - u[:-2, 2:]
    return xp.sqrt(across**2 + down**2)


def _rmse(xp: Any, found: Any, wanted: Any) -> Any:
    return xp.sqrt(xp.mean((found - wanted) ** 2))


def _huber(xp: Any, found: Any, wanted: Any) -> Any:
    error = abs(found - wanted)
    return xp.mean(xp.where(error < 1, 0.5 * error**2, error - 0.5))


def _logistic_loss(xp: Any, logits: Any, labels: Any) -> Any:
    return xp.mean(xp.maximum(logits, 0) - logits * labels + xp.log1p(xp.exp(-abs(logits))))


def _log_sum_exp(xp: Any, x: Any) -> Any:
    largest = xp.max(x, axis=1)
    return largest + xp.log(xp.sum(xp.exp(x - largest[:, None]), axis=1))


def _polynomial(xp: Any, x: Any) -> Any:
    total = COEFFICIENTS[0]
    for coefficient in COEFFICIENTS[1:]:
        total = total * x + coefficient
    return total


def _standardised(xp: Any, x: Any) -> Any:
    centred = x - xp.mean(x, axis=1, keepdims=True)
    return centred / xp.sqrt(xp.mean(centred**2, axis=1, keepdims=True) + 1e-5)


def _directions(xp: Any, x: Any) -> Any:
    return x / xp.sqrt(xp.sum(x**2, axis=1, keepdims=True))


def _cosines(xp: Any, a: Any, b: Any) -> Any:
    return xp.sum(a * b, axis=1) / xp.sqrt(xp.sum(a * a, axis=1) * xp.sum(b * b, axis=1))


@dataclass
class Case:
    work: str
    function: Callable[..., Any]  # which first takes the array library
    shapes: list[Any]

    def contenders(self, dtype: str) -> dict[str, Callable[[], Any]]:
        random = np.random.default_rng(0)
        given = [random.uniform(0.1, 1.5, shape).astype(dtype) for shape in self.shapes]
        jitted, theirs = jax.jit(partial(self.function, JAX)), list(map(jax.numpy.asarray, given))
        loop = getattr(loops, self.function.__name__.lstrip("_"))
        compiled = partial(numba.njit, loop, fastmath=True, error_model="numpy")
        return {
            OURS: partial(nd.compile(partial(self.function, nd)), *map(nd.asarray, given)),
            "JAX": lambda: jax.block_until_ready(jitted(*theirs)),
            "Numba": partial(compiled(), *given),
            "Numba, parallel": partial(compiled(parallel=True), *given),
        }


CASES = [
    Case("Black-Scholes, 1,000,000 options", _call_price, [1_000_000] * 4),
    Case("Three Greeks of 300,000 options", _greeks, [300_000] * 4),
    Case("20,000 bonds of 60 payments", _bond_prices, [(20_000, 60), 60, 20_000]),
    Case("Gradient of Rosenbrock's function, 500,000", _rosenbrock_slope, [500_000]),
    Case("Gradient of a curve's fit, 1,000,000", _curve_slopes, [3, 1_000_000, 1_000_000]),
    Case("A step of Adam, 1,000,000", _adam, [1_000_000] * 4),
    Case("n-body, 1,500", _accelerations, [(1500, 3), 1500]),
    Case("k-means assignment, 50,000 by 30 by 20", _nearest, [(50_000, 20), (30, 20)]),
    Case("Kernel density, 1,000 by 3,000", _density, [1000, 3000]),
    Case("Haversine, 1,000,000", _haversine, [1_000_000] * 2),
    Case("Five-point stencil, 1,500 by 1,500", _heat, [(1500, 1500)]),
    Case("Sobel filter, 1,080 by 1,920", _edges, [(1080, 1920)]),
    Case("RMSE, 4,000,000", _rmse, [4_000_000] * 2),
    Case("Huber loss, 1,000,000", _huber, [1_000_000] * 2),
    Case("Logistic loss, 1,000,000", _logistic_loss, [1_000_000] * 2),
    Case("Log-sum-exp, 3,000 by 1,000", _log_sum_exp, [(3000, 1000)]),
    Case("20 Horner steps, 100,000", _polynomial, [100_000]),
    Case("Standardising rows, 5,000 by 300", _standardised, [(5000, 300)]),
    Case("Unit vectors, 500,000 by 3", _directions, [(500_000, 3)]),
    Case("Cosine similarity, 10,000 by 100", _cosines, [(10_000, 100)] * 2),
]


def functions() -> Iterator[Result]:
    for case in CASES:
        for dtype in DTYPES:
            yield compare(case.work, case.contenders(dtype), dtype=dtype)
