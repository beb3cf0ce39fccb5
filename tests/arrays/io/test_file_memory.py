"""Saving and loading need little memory besides the arrays."""

import numpy as np
import pytest

import ndbridge as nd
from support import run_python

SHAPE = (2048, 4096)
BYTES = 4 * SHAPE[0] * SHAPE[1]


def peak_growth(setup, statement):
    """By how many array sizes the statement raises a new process's peak memory."""
    result = run_python(f"""
        import pathlib
        import ndbridge as nd
        def peak():
            status = pathlib.Path("/proc/self/status").read_text()
            return int(status.partition("VmHWM:")[2].split()[0])
        {setup}
        before = peak()
        {statement}
        print(1024 * (peak() - before))
    """)
    return int(result.stdout) / BYTES


@pytest.mark.parametrize("suffix", ["npy", "npz", "safetensors", "params"])
def test_our_files(tmp_path, suffix):
    path = str(tmp_path / f"a.{suffix}")
    assert peak_growth(f"a = nd.ones({SHAPE}, dtype='float32')", f"nd.save({path!r}, a.T)") < 0.4
    assert 0.9 < peak_growth("", f"nd.load({path!r})") < 1.4


@pytest.mark.parametrize("encoding", [">f4", "<f2"])
def test_files_that_need_converting(tmp_path, encoding):
    path = str(tmp_path / "a.npz")
    np.savez_compressed(path, a=np.zeros(SHAPE, encoding, order="F"))
    assert 0.9 < peak_growth("", f"nd.load({path!r})") < 1.4


def test_loaded_arrays_are_all_that_stays(tmp_path):
    np.savez(tmp_path / "a.npz", a=np.ones(1000, ">f8"), b=np.ones((10, 10), "f2", order="F"))
    before = nd.live_bytes()
    loaded = nd.load(tmp_path / "a.npz")
    assert nd.live_bytes() - before == 8400
    del loaded
    assert nd.live_bytes() == before
