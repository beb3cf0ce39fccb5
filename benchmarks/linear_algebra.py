"""Factorisations and solvers, beside NumPy, SciPy and PyTorch."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import scipy.linalg
import torch

import ndbridge as nd
from report import OURS, Result, compare

FLOATS = ("float32", "float64")
STACKED = 20_000


class Case(NamedTuple):
    name: str  # in each library's `linalg`
    operands: str  # as named in `_operands`
    # From the results and then the operands, two arrays that should be equal.
    sides: Callable[..., tuple[Any, Any]]
    scipy: Callable[..., Any] | None = None  # with its fastest settings
    options: Mapping[str, Any] = {}


def _lapack_solve(a: Any, b: Any) -> Any:
    """`scipy.linalg.solve` would also estimate the condition."""
    return scipy.linalg.get_lapack_funcs("gesv", (a,))(a, b)[2]


def _unchecked(name: str, **options: Any) -> Callable[..., Any]:
    return partial(getattr(scipy.linalg, name), check_finite=False, **options)


def _solution(x: Any, a: Any, b: Any) -> tuple[Any, Any]:
    return a @ x, b


CASES = {
    "Cholesky": Case(
        "cholesky", "definite", lambda low, a: (low @ low.mT, a), _unchecked("cholesky", lower=True)
    ),
    "solve, one side": Case("solve", "general column", _solution, _lapack_solve),
    "solve, n sides": Case("solve", "general definite", _solution, _lapack_solve),
    "inv": Case("inv", "general", lambda x, a: (a @ x @ a, a), _unchecked("inv")),
    "det": Case("det", "general", lambda d, a: (d, np.linalg.det(a))),
    "QR": Case("qr", "general", lambda q, r, a: (q @ r, a), _unchecked("qr", mode="economic")),
    "eigh": Case(
        "eigh",
        "symmetric",
        lambda w, v, a: (v * w[..., None, :] @ v.mT, a),
        _unchecked("eigh", driver="evd"),
    ),
    "SVD": Case(
        "svd",
        "noise",
        lambda u, s, vh, a: (u * s[..., None, :] @ vh, a),
        _unchecked("svd", full_matrices=False),
        {"full_matrices": False},
    ),
}


def _operands(order: int, dtype: str, *stack: int) -> dict[str, Any]:
    """The general matrices need pivoting, and their singular values are spread from 1 to 2."""
    random = np.random.default_rng(0)
    noise = random.standard_normal((*stack, order, order))
    rotation = np.linalg.qr(noise).Q
    general = rotation * random.uniform(1, 2, (*stack, 1, order))
    arrays = {
        "noise": noise,
        "general": general,
        "definite": general @ general.mT,
        "symmetric": noise + noise.mT,
        "column": random.standard_normal((*stack, order, 1)),
    }
    return {name: array.astype(dtype) for name, array in arrays.items()}


def _check(case: Case, arrays: list[Any], work: str, results: Mapping[str, Any]) -> None:
    """By residual, since signs and rounding differ."""
    for name, result in results.items():
        parts = map(np.asarray, result if isinstance(result, tuple) else (result,))
        found, expected = case.sides(*parts, *arrays)
        error = (1e-3 if expected.dtype == np.float32 else 1e-11) * np.abs(expected).max()
        np.testing.assert_allclose(found, expected, 0, error, False, f"{work}: {name}")


def _compare(title: str, size: str, operands: Mapping[str, Any], **settings: Any) -> Result:
    case = CASES[title]
    arrays = [operands[name] for name in case.operands.split()]
    libraries: dict[str, tuple[Any, Callable[[Any], Any]]] = {
        OURS: (nd.linalg, nd.array),
        "NumPy": (np.linalg, np.array),
        "PyTorch": (torch.linalg, torch.tensor),
    }
    contenders: dict[str, Callable[[], Any]] = {
        name: partial(getattr(linalg, case.name), *map(array, arrays), **case.options)
        for name, (linalg, array) in libraries.items()
    }
    if case.scipy is not None and arrays[0].ndim == 2:
        contenders["SciPy"] = partial(case.scipy, *arrays)
    return compare(
        f"{title}, {size}",
        contenders,
        turn_seconds=0.02,
        check=partial(_check, case, arrays),
        dtype=arrays[0].dtype.name,
        **settings,
    )


def _single(titles: tuple[str, ...], orders: tuple[int, ...]) -> Iterator[Result]:
    for dtype in FLOATS:
        for order in orders:
            operands = _operands(order, dtype)
            for title in titles:
                yield _compare(title, str(order), operands, rounds=3 if order < 1000 else 1)


def solvers() -> Iterator[Result]:
    titles = "Cholesky", "solve, one side", "solve, n sides", "inv", "QR"
    return _single(titles, (64, 150, 400, 1000, 2000))


def spectral() -> Iterator[Result]:
    return _single(("eigh", "SVD"), (64, 150, 400, 1000, 2000))


def stacks() -> Iterator[Result]:
    for dtype in FLOATS:
        for order in (2, 3, 4, 8):
            operands = _operands(order, dtype, STACKED)
            for title in CASES:
                if title != "solve, n sides":
                    yield _compare(title, f"{STACKED:,} of {order} by {order}", operands, rounds=2)
