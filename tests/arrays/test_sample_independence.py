"""The proof that a graph keeps its samples apart, against what the graph does."""

import numpy as np
import pytest

import ndbridge as nd
from ndbridge._compile.samples import why_samples_mix
from ndbridge._compile.traced import Input, trace_function
from ndbridge._core.dispatch import apply

# Every axis has the length of the batch, so no shape gives the samples away.
N = 2
SHAPE = (N, N, N)


def refusal(function):
    graph = trace_function(function, [Input(np.dtype("float64"), SHAPE)]).graph
    return why_samples_mix(graph, [True], N)


def mixes(function, rng):
    """Whether a change to one sample is seen to change another's result."""
    for _ in range(30):
        x, changed = rng.standard_normal(SHAPE), rng.integers(N)
        before = np.delete(function(nd.array(x)), changed, 0)
        x[changed] = rng.standard_normal(SHAPE[1:]) * 3
        if not np.array_equal(np.delete(function(nd.array(x)), changed, 0), before, equal_nan=True):
            return True
    return False


def written(x, key, value):
    x = x.copy()
    x[key] = value
    return x


def ranks(x):
    return (x > 0).astype("int64")


def definite(x):
    return x @ x.mT + nd.eye(N)


def table():
    return nd.arange(1.0, 9).reshape(SHAPE)


# Each keeps SHAPE, and keeps apart the samples on axis 0.
SAFE = {
    "elementwise": lambda x: nd.where(x > 0, nd.exp(x), x * 2),
    "rounded into an array": lambda x: nd.round(x, 1, out=x * 2),
    "sum": lambda x: x - x.sum(1, keepdims=True),
    "dropped axis": lambda x: x - x.max(2)[:, None],
    "statistics": lambda x: x * x.std((1, 2), keepdims=True) + x.mean(1)[..., None],
    "norm": lambda x: x / nd.linalg.vector_norm(x, axis=-1, keepdims=True),
    "argmax": lambda x: x + x.argmax(-1)[..., None],
    "sort": lambda x: nd.sort(x, 1) + nd.argsort(x, 2),
    "top_k": lambda x: x + nd.top_k(x, 1).values,
    "median": lambda x: x - nd.median(x, (1, 2), keepdims=True),
    "scan": lambda x: nd.cumsum(x, 1) + nd.cumprod(x, -1),
    "softmax": lambda x: nd.softmax(x, 1) + nd.log_softmax(x),
    "layer_norm": lambda x: nd.layer_norm(x, axis=1),
    "slices": lambda x: nd.roll(x[:, ::-1], 1, 2),
    "pad": lambda x: nd.pad(x, [(0, 0), (1, 0), (0, 0)])[:, :N],
    "update": lambda x: written(x, np.s_[:, 0], x[:, 1] * 2),
    "matmul": lambda x: x @ x.mT + table()[0] @ x,
    "merged rows": lambda x: (x.reshape(-1, N) @ table()[0]).reshape(SHAPE),
    "gemm": lambda x: nd.blas.gemm(2, x.reshape(-1, N), table()[0]).reshape(SHAPE),
    "einsum": lambda x: nd.einsum("bij,kj,bl->bik", x, table()[0], x[:, 0]),
    "gather": lambda x: x[:, [1, 0]] + x[:, [0, 1], [1, 1]][:, None],
    "gather before": lambda x: x.mT.T[[1, 0]].T,
    "lookup": lambda x: table()[0][ranks(x[..., 0])] + nd.one_hot(ranks(x[:, 0]), N),
    "take_along": lambda x: nd.take_along_axis(x, ranks(x), 1),
    "take_along a table": lambda x: nd.take_along_axis(table(), ranks(x), 0),
    "scatter": lambda x: written(x, np.s_[:, [1]], x[:, :1]),
    "searchsorted": lambda x: nd.searchsorted([-1.0, 0.0, 1.0], x) * 1.0,
    "pooling": lambda x: x - nd.max_pool(x, N) + nd.conv(x, table()),
    "running extremes": lambda x: nd.cumulative_max(x, 1) + nd.cumulative_min(x, -1),
    "argpartition": lambda x: x + nd.argpartition(x, 1),
    "sliding windows": lambda x: nd.sliding_window_view(x, N, 1)[:, 0],
    "correlate": lambda x: apply("correlate", x, x * x, start=-1, count=N),
    "complex": lambda x: nd.exp(x + 1j * x.mT).imag + nd.angle(x - 1j),
    "Fourier": lambda x: nd.fft.irfft(nd.fft.rfft(x) ** 2) + nd.fft.fft(x, axis=1).real,
    "solvers": lambda x: nd.linalg.solve(definite(x), x) + nd.linalg.inv(definite(x)),
    "triangles": lambda x: nd.linalg.cho_solve(nd.linalg.cholesky(definite(x)), True, x),
    "lu": lambda x: nd.linalg.lu_factor(x).lu + nd.linalg.det(x)[:, None, None],
    "decompositions": lambda x: nd.linalg.qr(x).R + nd.linalg.svd(x).Vh + nd.linalg.eigh(x)[1],
    "spectra": lambda x: x + (nd.linalg.svdvals(x) + nd.linalg.eigvals(x).real)[..., None],
}

MIXING = {
    "transpose": lambda x: x.T,
    "rotate axes": lambda x: nd.moveaxis(x, 0, -1),
    "swap axes": lambda x: x.swapaxes(0, 1),
    "add the transpose": lambda x: x + x.T,
    "broadcast": lambda x: x + x[:, 0],
    "reshape": lambda x: x.swapaxes(0, 1).reshape(-1, N).T.reshape(SHAPE),
    "flip": lambda x: x[::-1],
    "roll": lambda x: nd.roll(x, 1),
    "first": lambda x: x - x[0],
    "mean": lambda x: x - x.mean(0),
    "sort": lambda x: nd.sort(x.reshape(-1, N), 0).reshape(SHAPE),
    "scan": lambda x: nd.cumsum(x, -3),
    "layer_norm": lambda x: nd.layer_norm(x, axis=0),
    "layer_norm weight": lambda x: nd.layer_norm(x, x[:, 0, 0]),
    "matmul": lambda x: (x[:, 0] @ x[:, 0].T)[..., None] + x,
    "matmul terms": lambda x: (table()[0] @ x.reshape(N, -1)).reshape(SHAPE),
    "gemm addend": lambda x: x + nd.blas.gemm(1, x[:, 0], table()[0], 1, x[:, 0].T.copy())[:, None],
    "gather": lambda x: x[[1, 0]],
    "gather by values": lambda x: x[ranks(x[:, 0, 0])],
    "gather across": lambda x: x[:, ranks(x[:, 0, 0])],
    "take_along": lambda x: nd.take_along_axis(x, ranks(x), 0),
    "scatter": lambda x: written(x, [1, 0], x),
    "scatter by values": lambda x: written(table(), ranks(x[:, 0, 0]), 0),
    "scatter across": lambda x: written(x, np.s_[:, [1, 0]], x[:, 0]),
    "update": lambda x: written(x, 0, x[1]),
    "update across": lambda x: written(x, np.s_[:, 0], x[:, 0, 0]),
    "searchsorted": lambda x: nd.searchsorted(x[:, 0, 0], x) * 1.0,
    "convolution weight": lambda x: x + nd.conv(x, x),
    "running extreme": lambda x: nd.cumulative_max(x, 0),
    "argpartition": lambda x: x + nd.argpartition(x, 1, 0),
    "sliding windows": lambda x: nd.sliding_window_view(x, N, 0)[0],
    "correlate": lambda x: apply("correlate", x.T, table(), start=-1, count=N).T,
    "Fourier": lambda x: nd.fft.fft(x, axis=0).real,
    "rows of a matrix": lambda x: nd.linalg.qr(x.swapaxes(0, 1)).Q.swapaxes(0, 1),
    "rows of a right side": lambda x: x + nd.linalg.solve(table()[0], x[:, 0])[:, None],
}


@pytest.mark.parametrize("name", SAFE)
def test_accepted(rng, name):
    assert not mixes(SAFE[name], rng)
    assert refusal(SAFE[name]) is None


@pytest.mark.parametrize("name", MIXING)
def test_refused(rng, name):
    assert mixes(MIXING[name], rng)
    assert refusal(MIXING[name])


def test_no_accepted_chain_mixes(rng):
    """Each step runs with the samples on any axis, so every rule meets every position."""
    steps, accepted = [*SAFE.values(), *MIXING.values()], 0
    for _ in range(700):
        chain = [
            (steps[rng.integers(len(steps))], rng.permutation(3)) for _ in range(rng.integers(1, 3))
        ]
        last = rng.permutation(3)

        def function(x, chain=chain, last=last):
            for step, order in chain:
                x = step(nd.permute_dims(x, order))
            return nd.permute_dims(x, last)

        if refusal(function) is None:
            accepted += 1
            assert not mixes(function, rng)
    assert accepted > 40
