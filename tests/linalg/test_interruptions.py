"""Long factorisations stop at Ctrl-C, and their threads never wait for one that has stopped."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import ndbridge as nd
from ndbridge import linalg
from support import run_python

INTERRUPTED = """
    import signal
    import ndbridge as nd

    a = nd.random.Generator(0).normal(size=(5000, 5000)) + 5000 * nd.eye(5000)
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    for name in ("cholesky", "inv", "det", "qr", "eigh", "svd", "eig", "expm"):
        signal.setitimer(signal.ITIMER_REAL, 0.02)
        try:
            getattr(nd.linalg, name)(a)
            signal.pause()
        except KeyboardInterrupt:
            assert nd.linalg.det(nd.eye(500)) == 1
"""


def test_ctrl_c():
    """Together they would take minutes."""
    run_python(INTERRUPTED, NDBRIDGE_NUM_THREADS="2")


def test_callers_share_the_pool_and_one_is_refused(rng, set_threads):
    set_threads(3)
    a = nd.asarray(rng.normal(size=(500, 500)) + 500 * np.eye(500))
    bad, expected = a.copy(), linalg.cholesky(a)
    bad[250, 250] = -1

    def call(number):
        if number % 2:
            return (linalg.cholesky(a) == expected).all()
        with pytest.raises(linalg.LinAlgError):
            linalg.cholesky(bad)
        return True

    with ThreadPoolExecutor(3) as pool:
        assert all(pool.map(call, range(24)))
