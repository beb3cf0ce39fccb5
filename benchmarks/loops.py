"""Loops that run inside the engine, beside `jax.jit` and ONNX Runtime's LSTM."""

import tempfile
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import jax
import numpy as np
import onnx
from onnx import helper, numpy_helper

import ndbridge as nd
import peers
from report import OURS, Result, compare

jax.config.update("jax_enable_x64", True)

DAYS, SPOT, DRIFT, VOLATILITY = 252, 100.0, 1e-4, 0.0126  # the last two for a day
LSTM_STEPS = 10_000


def _grown(xp: Any, prices: Any, shocks: Any) -> tuple[Any, None]:
    return prices * xp.exp(DRIFT + VOLATILITY * shocks), None


def _our_mean_price(paths: int, seed: nd.NDArray) -> Any:
    generator = nd.random.Generator(seed)

    def step(prices: nd.NDArray, _: None) -> Any:
        return _grown(nd, prices, generator.normal(size=paths))

    return nd.scan(step, nd.full(paths, SPOT), length=DAYS)[0].mean()


def _their_mean_price(paths: int, seed: Any) -> Any:
    def step(prices: Any, key: Any) -> Any:
        return _grown(jax.numpy, prices, jax.random.normal(key, (paths,)))

    keys = jax.random.split(jax.random.key(seed), DAYS)
    return jax.lax.scan(step, jax.numpy.full(paths, SPOT), keys)[0].mean()


def _check_mean_prices(paths: int, work: str, results: Mapping[str, Any]) -> None:
    """The streams differ, so each is held to five standard errors of the true mean."""
    mean = SPOT * np.exp(DAYS * (DRIFT + VOLATILITY**2 / 2))
    error = mean * np.sqrt(np.expm1(DAYS * VOLATILITY**2) / paths)
    for name, found in results.items():
        np.testing.assert_allclose(float(found), mean, atol=5 * error, err_msg=f"{work}: {name}")


def _tracked(xp: Any, scan: Any, positions: Any) -> Any:
    """A point in the plane, with its velocity."""
    motion, seen = xp.eye(4) + 0.1 * xp.eye(4, k=2), xp.eye(2, 4)
    drift, noise = 0.01 * xp.eye(4), 0.5 * xp.eye(2)

    def step(state: Any, position: Any) -> Any:
        x, p = motion @ state[0], motion @ state[1] @ motion.T + drift
        (a, b), (c, d) = seen @ p @ seen.T + noise
        inverse = xp.stack([xp.stack([d, -b]), xp.stack([-c, a])]) / (a * d - b * c)
        gain = p @ seen.T @ inverse
        x = x + gain @ (position - seen @ x)
        return (x, p - gain @ seen @ p), x

    return scan(step, (xp.zeros(4), xp.eye(4)), positions)[1]


def _levels(_xp: Any, scan: Any, values: Any) -> Any:
    def step(state: Any, value: Any) -> Any:
        level, variance = state[0], state[1] + 0.01
        gain = variance / (variance + 0.5)
        level = level + gain * (value - level)
        return (level, (1 - gain) * variance), level

    return scan(step, (0.0, 1.0), values)[1]


def _beside_jax(ours: Any, theirs: Any, argument: Any) -> dict[str, Callable[[], Any]]:
    jitted, theirs_given = jax.jit(theirs), jax.numpy.asarray(argument)
    return {
        OURS: partial(nd.compile(ours), nd.asarray(argument)),
        f"JAX {jax.__version__}": lambda: jitted(theirs_given).block_until_ready(),
    }


def _lstm(hidden: int, folder: Path) -> dict[str, Callable[[], Any]]:
    random = np.random.default_rng(hidden)
    shapes = {"w": (1, 4 * hidden, hidden), "r": (1, 4 * hidden, hidden), "b": (1, 8 * hidden)}
    weights = {name: random.uniform(-0.1, 0.1, each).astype("f4") for name, each in shapes.items()}
    series = random.normal(size=(LSTM_STEPS, 1, hidden)).astype("f4")
    graph = helper.make_graph(
        [helper.make_node("LSTM", ["x", *weights], ["y"], hidden_size=hidden)],
        "lstm",
        [helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, series.shape)],
        [helper.make_tensor_value_info("y", onnx.TensorProto.FLOAT, None)],
        [numpy_helper.from_array(values, name) for name, values in weights.items()],
    )
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    onnx.save(model, folder / "lstm.onnx")
    session = peers.onnx_runtime(folder / "lstm.onnx")
    w, r, biases = (nd.asarray(values[0]) for values in weights.values())
    bias = biases.reshape(2, -1).sum(0)

    def step(state: Any, x: nd.NDArray) -> Any:
        i, o, f, g = nd.split(x @ w.T + bias + state[0] @ r.T, 4, axis=1)
        cell = nd.sigmoid(f) * state[1] + nd.sigmoid(i) * nd.tanh(g)
        output = nd.sigmoid(o) * nd.tanh(cell)
        return (output, cell), output

    ours = nd.compile(lambda xs: nd.scan(step, (nd.zeros_like(xs[0]),) * 2, xs)[1])
    return {
        OURS: partial(ours, nd.asarray(series)),
        "ONNX Runtime": lambda: session.run(None, {"x": series})[0][:, 0],
    }


def loops() -> Iterator[Result]:
    for paths in 10_000, 100_000:
        contenders = _beside_jax(
            partial(_our_mean_price, paths), partial(_their_mean_price, paths), 1
        )
        work, check = (
            f"Monte Carlo, {DAYS} steps of {paths:,} paths",
            partial(_check_mean_prices, paths),
        )
        yield compare(work, contenders, check=check, dtype="float64")
    for name, function, row in ("4 states", _tracked, (2,)), ("1 state", _levels, ()):
        for steps in 1000, 100_000:
            contenders = _beside_jax(
                partial(function, nd, nd.scan),
                partial(function, jax.numpy, jax.lax.scan),
                np.random.default_rng(steps).normal(size=(steps, *row)),
            )
            yield compare(f"Kalman filter, {name}, {steps:,} steps", contenders, dtype="float64")
    with tempfile.TemporaryDirectory() as folder:
        for hidden in 64, 128, 256:
            work = f"LSTM of {hidden} units, {LSTM_STEPS:,} steps"
            yield compare(work, _lstm(hidden, Path(folder)), dtype="float32")
