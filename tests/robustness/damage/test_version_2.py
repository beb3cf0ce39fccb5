"""The first file that held scripts, with the answers that NumPy gave for it."""

import hashlib
import json
import subprocess
from pathlib import Path

import numpy as np
import pytest

from ndbridge._core.abi import check, ffi, lib, text
from ndbridge.infer import Predictor

MODEL = Path(__file__).parent / "fixtures" / "version_2.ndb"
ANSWERS = json.loads(MODEL.with_suffix(".json").read_text())
CASES = [("float64", 1, 1e-14), ("float32", 4, 1e-5), ("float64", 21, 1e-14)]


def check_outputs(outputs, rows, within):
    for output, expected in zip(outputs, ANSWERS[str(rows)], strict=True):
        np.testing.assert_allclose(np.ravel(output), expected, rtol=within, atol=within)


def test_the_file_is_never_written_again():
    assert hashlib.sha256(MODEL.read_bytes()).hexdigest().startswith("0ab24e7ee73bc58dc2e2af50")


@pytest.mark.parametrize(("dtype", "rows", "within"), CASES)
def test_in_python(dtype, rows, within):
    x = np.sin(np.arange(3.0 * rows) + rows).reshape(rows, 3).astype(dtype)
    check_outputs(map(np.asarray, Predictor(MODEL, dtype=dtype)(x)), rows, within)


@pytest.mark.parametrize(("dtype", "rows", "within"), CASES)
def test_in_java(java, dtype, rows, within):
    printed = subprocess.check_output([*java, "RunRows", MODEL, dtype, str(rows)], text=True)
    check_outputs(map(json.loads, printed.splitlines()), rows, within)


def signatures():
    info = ffi.new("ndb_function_info*")
    for number in range(lib.ndb_function_count()):
        check(lib.ndb_function_describe(number, info))
        name = ".".join(filter(None, map(text, (info.group, info.name))))
        yield name, [text(each.name) for each in info.parameters[0 : info.parameter_count]]


def test_every_name_that_a_saved_script_may_use_is_kept():
    """A new function or parameter joins the list. None may leave it."""
    lines = MODEL.with_name("script_names.txt").read_text().splitlines()
    assert dict(signatures()) == {name: parameters for name, *parameters in map(str.split, lines)}
