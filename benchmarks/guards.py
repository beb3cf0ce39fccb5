"""Times the check that a compiled function makes before each call."""

import timeit
from collections.abc import Callable
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np

import ndbridge as nd
from ndbridge._compile.traced import Input, trace_function
from ndbridge._trace.guards.recorder import Recorder

SIZES = {"8 KB": 10**3, "80 MB": 10**7}


def report(title: str, function: Callable[[nd.NDArray], Any]) -> None:
    recorder = Recorder({"function": function})
    recorder.run(partial(trace_function, function, [Input(np.dtype("float64"), ())]))
    timer = timeit.Timer(recorder.guards().hold)
    calls, _ = timer.autorange()
    print(f"{title:48} {min(timer.repeat(5, calls)) / calls * 1e6:10.2f} us")


def layer(weights: Any) -> Callable[[nd.NDArray], Any]:
    config, bias = SimpleNamespace(gain=2.0), 0.5
    return lambda x: nd.relu(x * weights * config.gain + bias)


def main() -> None:
    for name, size in SIZES.items():
        report(f"Six names, one an NDArray of {name}", layer(nd.ones(size)))
        report(f"Six names, one a NumPy array of {name}", layer(np.ones(size)))


if __name__ == "__main__":
    main()
