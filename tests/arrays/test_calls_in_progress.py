"""What other Python code can do while the engine is inside a call."""

import sys
import threading

import pytest

import ndbridge as nd


@pytest.mark.parametrize(
    "work",
    [
        lambda: nd.diff(nd.ones(2000), n=2000),
        lambda: nd.unique_all(nd.ones((2, 1000)), axis=0),
        lambda: nd.unstack(nd.ones(5000)),
        lambda: nd.split(nd.ones(5000), 5000),
        lambda: nd.einsum(",".join("i" * 60), *[nd.ones(2)] * 60),
    ],
)
def test_many_small_steps_release_the_gil(work):
    """Python is kept from switching threads, so the other can advance only during a call."""
    go, advanced = threading.Event(), []
    thread = threading.Thread(target=lambda: advanced.append(go.wait()))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        thread.start()
        go.set()
        seen = any(work() is None or advanced for _ in range(300))
    finally:
        sys.setswitchinterval(interval)
    thread.join()
    assert seen


def test_an_argument_outlives_its_replacement():
    before = nd.live_bytes()
    arrays = [nd.ones(1000)]

    class Axis:
        def __index__(self):
            for _ in range(2):
                arrays[0].__setstate__(("<f8", (1000,), bytes(8000)))
            return 0

    assert nd.sum(arrays[0], axis=Axis()).item() == 1000
    assert nd.sum(arrays.pop()).item() == 0
    assert nd.live_bytes() <= before


def test_a_trace_writes_to_an_argument_meanwhile():
    def function(x):
        ones = nd.ones(1000)

        class Axis:
            def __index__(self):
                ones.set(x)
                return 0

        return nd.sum(ones, axis=Axis()) + x

    assert nd.compile(function)(nd.asarray(2.0)).item() == 1002
