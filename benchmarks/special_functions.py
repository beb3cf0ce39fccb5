"""Special functions on typical arguments, beside SciPy and PyTorch."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np
import scipy.special
import torch

import ndbridge as nd
from report import OURS, Result, compare

REAL, CHANCE, SHAPE, SIZE = (-5, 5), (0.001, 0.999), (0.5, 20), (0.1, 30)


def _alike(names: str, *ranges: tuple[float, float]) -> dict[str, tuple[tuple[float, float], ...]]:
    return dict.fromkeys(names.split(), ranges)


# Each operand is uniform in its range.
RANGES = {
    **_alike("erf erfc erfcx ndtr log_ndtr expit log_expit", REAL),
    **_alike("erfinv erfcinv ndtri logit entr", CHANCE),
    **_alike("gamma gammaln digamma i0 i1 i0e i1e", SIZE),
    **_alike("beta betaln", SHAPE, SHAPE),
    **_alike("gammainc gammaincc chdtr chdtrc", SHAPE, SIZE),
    **_alike("betainc", SHAPE, SHAPE, CHANCE),
    **_alike("stdtr", SHAPE, REAL),
    **_alike("xlogy xlog1py rel_entr", CHANCE, CHANCE),
    **_alike("softmax log_softmax logsumexp", REAL),
}
IN_TORCH: dict[str, Callable[..., Any]] = {
    "log_expit": torch.nn.functional.logsigmoid,
    "softmax": partial(torch.softmax, dim=0),
    "log_softmax": partial(torch.log_softmax, dim=0),
    "logsumexp": partial(torch.logsumexp, dim=0),
}


def _check(work: str, results: Mapping[str, Any]) -> None:
    """Each element by itself, since they differ greatly in size. Peers' tails are less accurate."""
    ours = np.asarray(results[OURS])
    tolerance = 1e-3 if ours.dtype == np.float32 else 1e-7
    for name, result in results.items():
        np.testing.assert_allclose(
            np.asarray(result), ours, tolerance, tolerance / 100, err_msg=f"{work}: {name}"
        )


def _case(name: str, count: int, dtype: str) -> Result:
    random = np.random.default_rng(0)
    arrays = [random.uniform(*each, count).astype(dtype) for each in RANGES[name]]
    contenders: dict[str, Callable[[], Any]] = {
        OURS: partial(getattr(nd.special, name), *(nd.asarray(x).copy() for x in arrays)),
        "SciPy": partial(getattr(scipy.special, name), *arrays),
    }
    if in_torch := IN_TORCH.get(name) or getattr(torch.special, name, None):
        contenders["PyTorch"] = partial(in_torch, *map(torch.tensor, arrays))
    return compare(
        f"{name}, {count:,}", contenders, rounds=3, turn_seconds=0.02, check=_check, dtype=dtype
    )


def special() -> Iterator[Result]:
    for count in (1000, 10**6):
        for dtype in ("float32", "float64"):
            for name in RANGES:
                yield _case(name, count, dtype)
