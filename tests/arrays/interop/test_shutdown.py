"""Shared memory may be let go while the interpreter exits, or after it has."""

import pytest

from support import run_python

IMPORTS = ["nd.asarray", "nd.from_dlpack"]


def assert_exits_cleanly(code):
    result = run_python(code)
    assert (result.stdout, result.stderr) == ("done\n", "")


@pytest.mark.parametrize("share", ["nd.ones_like", *IMPORTS])
def test_a_deleter_runs_after_the_interpreter_has_gone(share):
    assert_exits_cleanly(f"""
        import ctypes as c
        import numpy as np, ndbridge as nd
        capsule = {share}(np.ones(100_000)).__dlpack__(max_version=(1, 0))
        c.pythonapi.PyCapsule_GetPointer.restype = c.c_void_p
        address = c.pythonapi.PyCapsule_GetPointer(c.py_object(capsule), b"dltensor_versioned")
        c.pythonapi.PyCapsule_SetName(c.py_object(capsule), None)
        deleter = c.c_void_p.from_address(address + 16)
        assert c.CDLL(None)["__cxa_atexit"](deleter, c.c_void_p(address), None) == 0
        print("done")
    """)


def test_holders_that_are_left_at_exit():
    assert_exits_cleanly("""
        import numpy as np, ndbridge as nd
        chain = np.from_dlpack(nd.from_dlpack(np.asarray(nd.asarray(np.ones(3)))))
        cycle = [nd.ones(3).__dlpack__(), nd.from_dlpack(chain).__dlpack__(max_version=(1, 0))]
        cycle.append(cycle)
        print("done")
    """)


@pytest.mark.parametrize("share", IMPORTS)
def test_a_daemon_thread_is_letting_go_at_exit(share):
    assert_exits_cleanly(f"""
        import threading, time
        import numpy as np, ndbridge as nd

        class Slow(np.ndarray):
            def __del__(self):
                releasing.set()
                time.sleep(0.2)

        class Lingering:
            def __del__(self, sleep=time.sleep):
                sleep(0.4)

        releasing = threading.Event()
        np.lingering = Lingering()  # keeps the process alive well into its shutdown
        threading.Thread(target=lambda: {share}(Slow(3)), daemon=True).start()
        releasing.wait()
        print("done")
    """)


def test_a_daemon_thread_is_checking_a_captured_numpy_array_at_exit():
    assert_exits_cleanly("""
        import threading, time
        import numpy as np, ndbridge as nd

        class Lingering:
            def __del__(self, sleep=time.sleep):
                sleep(0.05)

        def work():
            while True:
                scaled(x)

        weights, x = np.ones(3), nd.ones(3)
        shared = nd.asarray(weights)
        scaled = nd.compile(lambda x: x * shared)
        scaled(x)
        np.lingering = Lingering()
        for _ in range(4):
            threading.Thread(target=work, daemon=True).start()
        time.sleep(0.05)
        print("done")
    """)
