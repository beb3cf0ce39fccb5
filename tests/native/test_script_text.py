"""Scripts written by hand, as a file would hold them."""

import re
from urllib.parse import quote

import numpy as np
import pytest

import ndbridge as nd
from ndbridge._core.abi import checked, ffi, lib
from ndbridge._core.array import run_native
from support import ROOT, assert_same

(MANUAL,) = re.findall(r"(?s)```text\n(script\n.*?)```", (ROOT / "docs/ndb-format.md").read_text())
X = np.arange(15.0).reshape(5, 3)


def run(text, x=X):
    program = ffi.gc(checked(lib.ndb_program_build(text.encode(), [], 0)), lib.ndb_program_release)
    return run_native(lib.ndb_program_run, program, [nd.asarray(x)], 1)[0]


def test_the_manuals_script():
    assert_same(run(MANUAL), X[2:, ::-1].mean(axis=0))
    with pytest.raises(ValueError, match=r"line 9 of risk\.py branches"):
        run(MANUAL, X[:1])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("call mean", "call average_of", "average_of"),
        ("axis=0", "along=0", "no parameter 'along'"),
        ("x=v4", "x=v9", "'v9' is not defined"),
        ("n3 =", "n1 =", "defined twice"),
        ("greater n1", "greater x0", "not a number"),
        ("length x0 0", "length n0 0", "not defined"),
        ("length x0 0", "length x0 2", "axis 2"),
        ("floor_divide n1 2", "floor_divide n1 0", "zero"),
        ("floor_divide n1 2", "pow n1 40", "64 bits"),
        ("floor_divide n1 2", "matmul n1 2", "does not give a number"),
        ("key=[n3::,::-1]", "key=[[[[[1]]]]]", "nested too deeply"),
        ("output v5 float64[3]", "output v5 float64[4]", r"not float64 of shape \(4,\)"),
        ("v5 float64[?]", "v5 float32[?]", "not float32"),
        ("output v5", "function f\noutput v5", "cut short"),
        ("n1 = length x0 0", "parameter n1", "only a function"),
    ],
)
def test_a_fault_is_named(old, new, message):
    with pytest.raises((ValueError, IndexError, ArithmeticError), match=message):
        run(MANUAL.replace(old, new))


@pytest.mark.parametrize("as_text", [False, True])
def test_nesting_is_bounded(as_text):
    def around(inner):
        function = "" if as_text else f"function f\n{inner}end\n"
        script = f"'{quote(inner, safe='')}" if as_text else "f"
        call = f"y float64[?,3] = call internal.apply script={script} arrays=[x] lengths=[]"
        return f"script\ninput x float64[?,3]\n{function}{call}\noutput y float64[?,3]\n"

    text = "script\ninput x float64[?,3]\noutput x float64[?,3]\n"
    for depth in range(1, 19):
        text = around(text)
        if depth == 15:
            assert_same(run(text), X)
    with pytest.raises(ValueError, match=r"nested more than|at most 15 others"):
        run(text)
