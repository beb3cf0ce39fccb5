"""A save that is stopped leaves the old file, no other, and a working process.

A limit on the size of files stands in for the disk. tests/arrays/io has the formats of `nd.save`.
"""

import errno
import os
import shutil
import signal

import numpy as np
import pytest

import ndbridge as nd
from ndbridge.infer import Classifier
from support import run_python
from support.jdks import QUICK_START


@pytest.fixture
def old(model, tmp_path):
    """A model file, which must be unchanged and alone after the test."""
    path = tmp_path / "old.ndb"
    content = shutil.copy(model, path).read_bytes()
    yield path
    assert path.read_bytes() == content
    assert list(tmp_path.iterdir()) == [path]


def test_saving_a_model(old):
    code = f"""
        import resource
        import numpy as np
        from ndbridge.infer import Classifier

        path, image = {str(old)!r}, np.zeros((9, 9, 3), "uint8")
        classifier = Classifier(path)
        before = classifier.classify_image(image)
        for room in (0, 10, 5000, {old.stat().st_size - 1}):
            resource.setrlimit(resource.RLIMIT_FSIZE, (room, resource.RLIM_INFINITY))
            try:
                classifier.save(path)
            except OSError as error:
                print(error.errno, error.filename == path)
        print(classifier.classify_image(image) == before)
    """
    result = run_python(code)
    assert (result.stdout, result.stderr) == (f"{errno.EFBIG} True\n" * 4 + "True\n", "")


def test_the_export_command(old, model):
    code = f"""
        import resource, sys
        from ndbridge.infer._cli import main
        resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))
        sys.argv[1:] = ["export", {model!r}, {str(old)!r}]
        main()
    """
    result = run_python(code, check=False)
    (line,) = result.stderr.splitlines()
    assert (result.returncode, os.strerror(errno.EFBIG) in line, old.name in line) == (1, 1, 1)


def test_a_disk_that_is_found_full_only_when_flushed(old, monkeypatch):
    """As on a network file system."""

    def refuse(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", refuse)
    with pytest.raises(OSError, match=r"No space left.*old\.ndb"):
        Classifier(old).save(old, dtype="float64")


@pytest.mark.parametrize("way", ["full", "interrupt", "signal"])
def test_saving_in_java(java, tmp_path, way):
    """The JVM ends on SIGTERM as on Ctrl-C, which a shell's background job would ignore."""
    path = tmp_path / "old.npz"
    nd.save(path, {"a": np.arange(2)})
    status = 128 + signal.SIGTERM if way == "signal" else 0
    output = java(QUICK_START, "StoppedSaves", way, path, status=status)
    assert output == ("" if status else "{a=NDArray([0, 1], dtype=int64)}\n")
    assert nd.load(path)["a"].tolist() == [0, 1]
    assert list(tmp_path.iterdir()) == [path]
