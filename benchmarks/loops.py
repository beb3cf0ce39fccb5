"""Loops, maps and derivatives that run inside the engine, beside `jax.jit` and ONNX Runtime."""

import itertools
import tempfile
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import jax
import numpy as np
import onnx
from onnx import helper, numpy_helper

import ndbridge as nd
import peers
from ndbridge.infer import Predictor
from report import OURS, Result, check_equal, compare

jax.config.update("jax_enable_x64", True)
jax.config.update("jax_cpu_enable_async_dispatch", False)

DTYPES = "float32", "float64"
DAYS, SPOT, DRIFT, VOLATILITY = 252, 100.0, 1e-4, 0.0126  # the last two for a day
LSTM_STEPS = 10_000

Contenders = dict[str, Callable[[], Any]]


def _jitted(function: Callable[..., Any], *arguments: Any) -> Contenders:
    """With scans unrolled and not. `function` first takes JAX under our names."""
    given = list(map(jax.numpy.asarray, arguments))
    contenders: Contenders = {}
    for unroll in 1, 8:
        xp = SimpleNamespace(
            **vars(jax.numpy),
            **{name: getattr(jax, name) for name in ("grad", "hessian", "jacobian", "vmap")},
            scan=partial(jax.lax.scan, unroll=unroll),
            while_loop=jax.lax.while_loop,
        )
        jitted = jax.jit(partial(function, xp))
        name = "JAX" + ", unrolled" * (unroll > 1)
        contenders[name] = partial(lambda run: run(*given).block_until_ready(), jitted)
    return contenders


def _ours(function: Callable[..., Any], *arguments: Any) -> Contenders:
    return {OURS: partial(nd.compile(partial(function, nd)), *map(nd.asarray, arguments))}


def _beside_jax(work: str, function: Callable[..., Any], *arguments: Any) -> Iterator[Result]:
    for dtype in DTYPES:
        given = [each.astype(dtype) for each in arguments]
        yield compare(work, _ours(function, *given) | _jitted(function, *given), dtype=dtype)


def _mean_price(xp: Any, first: Any, shocks_of: Callable[[Any], Any], rows: Any) -> Any:
    def step(prices: Any, row: Any) -> Any:
        return prices * xp.exp(DRIFT + VOLATILITY * shocks_of(row)), None

    return xp.scan(step, first, rows, length=DAYS)[0].mean()


def _simulation(paths: int, dtype: str) -> Result:
    def ours(xp: Any, seed: Any) -> Any:
        draw = partial(nd.random.Generator(seed).normal, size=paths, dtype=dtype)
        return _mean_price(xp, xp.full(paths, SPOT, dtype=dtype), lambda _: draw(), None)

    def theirs(generator: str, xp: Any, seed: Any) -> Any:
        keys = jax.random.split(jax.random.key(seed, impl=generator), DAYS)
        draw = partial(jax.random.normal, shape=(paths,), dtype=dtype)
        return _mean_price(xp, xp.full(paths, SPOT, dtype=dtype), draw, keys)

    def check(work: str, results: Mapping[str, Any]) -> None:
        """The streams differ. So JAX also gets our draws, and all must be near the true mean."""
        generator, first = nd.random.Generator(1), np.full(paths, SPOT, dtype)
        draws = np.stack([generator.normal(size=paths, dtype=dtype) for _ in range(DAYS)])
        replay = _jitted(lambda xp, rows: _mean_price(xp, first, lambda row: row, rows), draws)
        check_equal(work, {OURS: results[OURS], "JAX": replay["JAX"]()})
        mean = SPOT * np.exp(DAYS * (DRIFT + VOLATILITY**2 / 2))
        error = mean * np.sqrt(np.expm1(DAYS * VOLATILITY**2) / paths)
        for name, found in results.items():
            np.testing.assert_allclose(found, mean, atol=5 * error, err_msg=f"{work}: {name}")

    contenders = _ours(ours, 1)
    for generator in "threefry2x32", "rbg":
        for name, call in _jitted(partial(theirs, generator), 1).items():
            contenders[f"{name}, {generator}"] = call
    work = f"Monte Carlo, {DAYS} steps of {paths:,} paths"
    return compare(work, contenders, rounds=3, check=check, dtype=dtype)


def _levels(xp: Any, values: Any, drift: Any = 0.01) -> Any:
    def step(state: Any, value: Any) -> Any:
        level, variance = state[0], state[1] + drift
        gain = variance / (variance + 0.5)
        level = level + gain * (value - level)
        return (level, (1 - gain) * variance), level

    return xp.scan(step, (xp.zeros_like(values[0]), xp.ones_like(values[0])), values)[1]


def _tracked(xp: Any, positions: Any) -> Any:
    """A point in the plane, with its velocity."""
    eye = partial(xp.eye, dtype=positions.dtype)
    motion, seen, drift, noise = eye(4) + 0.1 * eye(4, k=2), eye(2, 4), 0.01 * eye(4), 0.5 * eye(2)

    def step(state: Any, position: Any) -> Any:
        x, p = motion @ state[0], motion @ state[1] @ motion.T + drift
        (a, b), (c, d) = seen @ p @ seen.T + noise
        inverse = xp.stack([xp.stack([d, -b]), xp.stack([-c, a])]) / (a * d - b * c)
        gain = p @ seen.T @ inverse
        x = x + gain @ (position - seen @ x)
        return (x, p - gain @ seen @ p), x

    return xp.scan(step, (xp.zeros(4, dtype=positions.dtype), eye(4)), positions)[1]


def _anomaly(xp: Any, mean: Any) -> Any:
    """Kepler's equation, by Newton's method."""
    tolerance = 1e-5 if mean.dtype == np.float32 else 1e-13

    def error(x: Any) -> Any:
        return x - 0.7 * xp.sin(x) - mean

    def step(state: Any) -> Any:
        x = state[0] - state[1] / (1 - 0.7 * xp.cos(state[0]))
        return x, error(x)

    return xp.while_loop(lambda s: abs(s[1]).max() > tolerance, step, (mean, error(mean)))[0]


def _anomaly_of_each(xp: Any, means: Any) -> Any:
    return xp.vmap(partial(_anomaly, xp))(means)


def _filter_slope(xp: Any, values: Any, drift: Any) -> Any:
    return xp.grad(lambda q: xp.mean((_levels(xp, values, q)[:-1] - values[1:]) ** 2))(drift)


def _recurrent_slope(xp: Any, weights: Any, series: Any) -> Any:
    def loss(w: Any) -> Any:
        def step(state: Any, x: Any) -> Any:
            return xp.tanh(state @ w + x), xp.sum(state**2)

        return xp.scan(step, xp.zeros_like(series[0]), series)[1].mean()

    return xp.grad(loss)(weights)


def _network(xp: Any, first: Any, second: Any, x: Any) -> Any:
    return second @ xp.tanh(first @ x)


def _slope_of_each(xp: Any, first: Any, second: Any, xs: Any) -> Any:
    slope = xp.grad(lambda x: xp.sum(_network(xp, first, second, x) ** 2))
    return xp.vmap(slope)(xs)


def _jacobian(xp: Any, first: Any, second: Any, x: Any) -> Any:
    return xp.jacobian(partial(_network, xp, first, second))(x)


def _hessian(xp: Any, features: Any, weights: Any) -> Any:
    return xp.hessian(lambda w: xp.log1p(xp.exp(features @ w)).sum())(weights)


def _lstm(hidden: int, path: Path) -> Contenders:
    """Each call opens the file, so it pays for loading and compiling."""
    random = np.random.default_rng(hidden)
    shapes = {"w": (1, 4 * hidden, hidden), "r": (1, 4 * hidden, hidden), "b": (1, 8 * hidden)}
    weights = {name: random.uniform(-0.1, 0.1, each).astype("f4") for name, each in shapes.items()}
    series = random.normal(size=(LSTM_STEPS, 1, hidden)).astype("f4")
    graph = helper.make_graph(
        [helper.make_node("LSTM", ["x", *weights], ["y"], hidden_size=hidden)],
        "lstm",
        [helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, ["steps", 1, hidden])],
        [helper.make_tensor_value_info("y", onnx.TensorProto.FLOAT, ["steps", 1, 1, hidden])],
        [numpy_helper.from_array(values, name) for name, values in weights.items()],
    )
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    onnx.save(model, path)
    return {
        OURS: lambda: Predictor(path).predict(series)[0],
        **{
            f"ONNX Runtime{name}": partial(
                lambda count: peers.onnx_runtime(path, count).run(None, {"x": series})[0], threads
            )
            for name, threads in {"": None, ", 1 thread": 1}.items()
        },
    }


def loops() -> Iterator[Result]:
    for paths, dtype in itertools.product((100, 1000, 10_000, 100_000), DTYPES):
        yield _simulation(paths, dtype)
    normal = partial(np.random.default_rng(0).normal, 0)
    for steps in 1000, 100_000:
        yield from _beside_jax(f"Kalman, 1 state, {steps:,} steps", _levels, normal(1, steps))
        yield from _beside_jax(
            f"Kalman, 4 states, {steps:,} steps", _tracked, normal(1, (steps, 2))
        )
    with tempfile.TemporaryDirectory() as folder:
        for hidden in 64, 128, 256:
            work = f"Load and run an LSTM of {hidden} units, {LSTM_STEPS:,} steps"
            yield compare(work, _lstm(hidden, Path(folder) / "lstm.onnx"), dtype="float32")


def transforms() -> Iterator[Result]:
    normal = partial(np.random.default_rng(0).normal, 0)
    angles, layers = np.linspace(0.5, 6, 10_000), (normal(0.1, (256, 64)), normal(0.1, (32, 256)))
    recurrent, series = normal(0.1, (64, 64)), normal(1, (200, 16, 64))
    features = normal(1, (1000, 50))
    rows: list[tuple[Any, ...]] = [
        ("Newton's method, 1 root", _anomaly, np.array(1.0)),
        ("Newton's method, 10,000 roots", _anomaly, angles),
        ("vmap of Newton's method, 10,000 roots", _anomaly_of_each, angles),
        ("Gradient of a Kalman filter, 10,000 steps", _filter_slope, angles, np.array(0.01)),
        ("Gradient of an RNN, 200 steps of 16 by 64", _recurrent_slope, recurrent, series),
        ("vmap of a network's gradient, 1,000", _slope_of_each, *layers, normal(1, (1000, 64))),
        ("Jacobian of a network, 32 by 64", _jacobian, *layers, normal(1, 64)),
        ("Hessian of a logistic loss, 1,000 by 50", _hessian, features, normal(0.1, 50)),
    ]
    for row in rows:
        yield from _beside_jax(*row)
