"""Wherever memory runs out, the call raises, nothing leaks, and the next call is right."""

import pytest

from support import run_python
from support.jdks import QUICK_START

SWEEP = """
import ctypes, gc, os
import numpy as np, ndbridge as nd
from ndbridge.infer import Classifier

allow = ctypes.CDLL(os.environ["LD_PRELOAD"]).allow
allow.argtypes, allow.restype = [ctypes.c_long], ctypes.c_bool
nd.set_cache_limit(0)
rng = np.random.default_rng(0)

def normal(*shape):
    return nd.asarray(rng.standard_normal(shape))

def sweep(work):
    "Memory runs out at each of the first allocations in turn, and then at one in fifty."
    expected, failures, count = work(), 0, 0
    gc.collect()
    before = nd.live_bytes()
    while True:
        allow(count)
        try:
            assert work() == expected
        except MemoryError:
            failures += 1
        if not allow(-1):
            break
        count += 1 + count // 50
    assert work() == expected
    gc.collect()
    assert nd.live_bytes() == before, nd.live_bytes() - before
    assert failures > 5
"""

WORK = {
    "eager": """
a, image, filters = normal(200, 300), normal(2, 5, 40, 40), normal(7, 5, 3, 3)
for op in (
    lambda: nd.exp(a) + a[::-1].astype("float32"),
    lambda: nd.softmax(a @ a.T),
    lambda: nd.max_pool(nd.conv(image, filters, padding=1), 2),
    lambda: nd.take_along_axis(a, nd.argsort(a), 1).var(0),
    lambda: nd.concat([a[a > 0], nd.random.Generator(1).normal(size=9000)]),
    lambda: nd.from_dlpack(np.from_dlpack(a * 2)),
):
    sweep(lambda: op().sum().item())
""",
    "compiled": """
x, weights = normal(100, 96), normal(96, 96)
layers = lambda x: nd.softmax(nd.relu(x @ weights + 1) @ weights)[:, 0].sum()
shared = nd.compile(layers)
sweep(lambda: (shared(x) + shared(x[::-1])).item())
sweep(lambda: nd.compile(layers)(x).item())
sweep(lambda: nd.grad(layers)(x).max().item())
""",
    "saved model": """
images = list(rng.integers(0, 256, (3, 40, 50, 3), dtype=np.uint8))
shared = Classifier(os.environ["MODEL"])
sweep(lambda: shared.classify_image_batch(images))
sweep(lambda: Classifier(os.environ["MODEL"]).classify_image(images[0]))
""",
}


@pytest.mark.parametrize("work", WORK)
def test_at_any_point(work, failing_allocator, model):
    settings = {"LD_PRELOAD": failing_allocator, "MODEL": model, "NDBRIDGE_NUM_THREADS": "3"}
    assert run_python(SWEEP + WORK[work], **settings).stderr == ""


def test_at_any_point_in_java(java, failing_allocator, model):
    settings = {"LD_PRELOAD": failing_allocator, "NDBRIDGE_NUM_THREADS": "3"}
    assert java(QUICK_START, "FailedAllocations", model, **settings) == "0 bytes are left\n"


def test_under_a_limit_on_memory_the_cache_gives_way():
    code = """
        import resource
        import ndbridge as nd

        MIB = 2**20
        nd.ones(MIB).sum()  # the workers' stacks and heaps
        used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + 300 * MIB,) * 2)
        for size in (200, 240, 400, 220):
            try:
                print(nd.empty(size * MIB, dtype="uint8").size // MIB)
            except MemoryError as error:
                print(error)
    """
    lines = run_python(code, MALLOC_ARENA_MAX="1").stdout.splitlines()
    assert lines == ["200", "240", f"cannot allocate {400 * 2**20} bytes", "220"]
