"""Saving is atomic, and refuses what would not come back."""

import errno
import os
import signal
import stat

import numpy as np
import pytest

import ndbridge as nd
from support import run_python

FORMATS = ["npy", "npz", "safetensors", "params"]


@pytest.mark.parametrize("suffix", FORMATS)
def test_a_write_that_fails_leaves_the_old_file(tmp_path, suffix):
    path = tmp_path / f"a.{suffix}"
    nd.save(path, nd.arange(3))
    result = run_python(f"""
        import resource
        import ndbridge as nd
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
        try:
            nd.save({str(path)!r}, nd.zeros(100_000))
        except OSError as error:
            print(error.errno, error.filename)
    """)
    assert result.stdout.split() == [str(errno.EFBIG), str(path)]
    assert result.stderr == ""
    assert nd.load(path).tolist() == [0, 1, 2]
    assert list(tmp_path.iterdir()) == [path]


def test_a_process_killed_while_saving_leaves_the_old_file(tmp_path):
    path = tmp_path / "a.npz"
    nd.save(path, nd.arange(3))
    code = f"""
        import os, signal
        import ndbridge as nd
        os.fsync = lambda _: os.kill(os.getpid(), signal.SIGKILL)
        nd.save({str(path)!r}, nd.zeros(100_000))
    """
    assert run_python(code, check=False).returncode == -signal.SIGKILL
    assert nd.load(path).tolist() == [0, 1, 2]


def test_permissions_and_links_survive(tmp_path):
    path, link = tmp_path / "a.npy", tmp_path / "link.npy"
    nd.save(path, nd.zeros(1))
    path.chmod(0o600)
    link.symlink_to(path)
    nd.save(link, nd.ones(1))
    assert link.is_symlink()
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert nd.load(path).tolist() == [1]


def test_a_write_protected_file_is_not_replaced(tmp_path, monkeypatch):
    path = tmp_path / "a.npy"
    nd.save(path, nd.zeros(1))
    path.chmod(0o444)
    if os.geteuid() == 0:  # root may write anything
        monkeypatch.setattr(os, "access", lambda *_: False)
    with pytest.raises(PermissionError, match=r"a\.npy"):
        nd.save(path, nd.ones(1))
    assert nd.load(path).tolist() == [0]


def test_a_missing_folder_is_reported_by_the_name_given(tmp_path):
    with pytest.raises(FileNotFoundError) as caught:
        nd.save(tmp_path / "missing" / "a.npy", nd.zeros(1))
    assert caught.value.filename == str(tmp_path / "missing" / "a.npy")


@pytest.mark.parametrize("suffix", FORMATS)
def test_equal_arrays_give_equal_files(tmp_path, suffix):
    values = np.arange(6.0).reshape(2, 3)
    nd.save(tmp_path / f"a.{suffix}", values)
    nd.save(tmp_path / f"b.{suffix}", np.asfortranarray(values))
    assert (tmp_path / f"a.{suffix}").read_bytes() == (tmp_path / f"b.{suffix}").read_bytes()


ONE = np.ones(1)


@pytest.mark.parametrize(
    ("name", "value", "error", "message"),
    [
        ("a.txt", ONE, ValueError, r"a\.txt.*must end in \.npy"),
        ("a", ONE, ValueError, "must end in"),
        ("a.npy", [ONE], ValueError, r"a\.npy.*holds one array; save a list as \.npz"),
        ("a.npy", {"a": ONE}, ValueError, "holds one array"),
        ("a.npz", [1.0, 2.0], TypeError, "must be arrays, got a float"),
        ("a.npz", {1: ONE}, TypeError, "must be strings"),
        ("a.npz", {"a": {"b": ONE}}, TypeError, "dict"),
        ("a.npz", {"a": "text"}, TypeError, "str"),
        ("a.params", {"a": ONE * 1j}, ValueError, "cannot hold complex"),
        ("a.npz", {"a\0b": ONE}, ValueError, "cannot hold the name"),
        ("a.npz", {"a" * 70_000: ONE}, ValueError, "cannot hold the name"),
        ("a.safetensors", {"__metadata__": ONE}, ValueError, "reserves the name"),
        *[(f"a.{suffix}", {"\ud800": ONE}, ValueError, "surrogates") for suffix in FORMATS[1:]],
    ],
)
def test_refusals_write_nothing(tmp_path, name, value, error, message):
    with pytest.raises(error, match=message):
        nd.save(tmp_path / name, value)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("suffix", FORMATS)
def test_a_traced_array_cannot_be_saved(tmp_path, suffix):
    with pytest.raises(nd.TraceError, match="saved"):
        nd.compile(lambda x: nd.save(tmp_path / f"a.{suffix}", x))(nd.ones(2))
    assert not list(tmp_path.iterdir())
