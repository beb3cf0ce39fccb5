"""Times handing an array to Java and back. Nothing is copied, so its size should not matter."""

from collections.abc import Callable
from functools import partial
from typing import Any

import ndbridge as nd
from ndbridge import jvm
from timing import median_seconds

SIZES = {"1 KB": 10**3, "1 GB": 10**9}


def report(title: str, hand_over: Callable[[Any], object], arrays: dict[str, Any]) -> None:
    seconds = median_seconds({name: partial(hand_over, array) for name, array in arrays.items()})
    times = "   ".join(f"{name}: {each * 1e6:6.2f} us" for name, each in seconds.items())
    print(f"{title:26} {times}   ratio: {seconds['1 GB'] / seconds['1 KB']:.2f}")


def main() -> None:
    jvm.start()
    arrays = {name: nd.ones(size // 8, dtype=nd.float64) for name, size in SIZES.items()}
    report("Python to Java, and close", lambda array: jvm.to_java(array).close(), arrays)
    report("Java to Python", jvm.from_java, {name: jvm.to_java(x) for name, x in arrays.items()})


if __name__ == "__main__":
    main()
