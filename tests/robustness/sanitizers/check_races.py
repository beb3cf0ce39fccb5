"""The run under TSan can fail, although Python's lock orders much of what its threads do."""

from support import run_python


def test_two_threads_that_write_one_array_are_reported():
    code = """
        import threading
        import ndbridge as nd

        def write():
            for _ in range(1000):
                nd.add(shared, 1, out=shared)

        shared = nd.zeros(20_000)
        for _ in range(2):
            threading.Thread(target=write).start()
    """
    assert "ThreadSanitizer: data race" in run_python(code, check=False).stderr
