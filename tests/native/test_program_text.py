"""Programs written by hand, as a file would hold them."""

import random

import numpy as np
import pytest

import ndbridge as nd
from ndbridge._core.abi import checked, ffi, lib
from ndbridge._core.array import run_native
from support import assert_same

TEXT = """\
input x float32[2,3]
constant w float32[3,2]
scalar zero float32 0.0

product float32[2,2] = matmul x w
positive float32[2,2] = maximum product zero
flipped float32[2,2] = slice positive start=1,0 step=-1,1 count=2,2
total float32[2] = sum flipped axes=1
wide float64[2] = cast total dtype=float64
output wide
output positive
"""
X = nd.asarray([[1, 2, 3], [4, 5, -60]], dtype="float32")
WEIGHT = nd.ones((3, 2), dtype="float32")


def build(text, constants=(WEIGHT,)):
    handles = [array._handle for array in constants]
    built = checked(lib.ndb_program_build(text.encode(), handles, len(handles)))
    return ffi.gc(built, lib.ndb_program_release)


def run(program, inputs=(X,), outputs=2):
    return run_native(lib.ndb_program_run, program, inputs, outputs)


def test_a_program_runs_on_the_constants_that_it_was_built_with():
    weight = WEIGHT.copy()
    program = build(TEXT, [weight])
    weight.set(0)
    wide, positive = run(program)
    assert_same(wide, np.array([0.0, 12.0]))
    assert_same(positive, np.array([[6, 6], [0, 0]], np.float32))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("input x", "inlet x", "line 1: cannot read a line that starts with 'inlet'"),
        ("float32[2,3]", "float31[2,3]", "line 1: 'float31' is not a dtype"),
        ("float32[2,3]", "float32[2,3", r"line 1: 'float32\[2,3' is not a type"),
        ("float32[2,3]", "float32[2,-3]", "line 1: .* negative length"),
        ("float32[2,3]", f"float32[{2**40},{2**40}]", "line 1: .* too large"),
        ("constant w", "constant x", "line 2: 'x' is defined twice"),
        ("0.0", "0,7", "line 3: '0,7' is not a valid number"),
        ("zero float32 0.0", "zero float64 0.0", "line 6: maximum needs its float32 operand cast"),
        ("matmul x w", "mangle x w", "line 5: there is no op named 'mangle'"),
        ("matmul x w", "matmul x product", "line 5: 'product' is not defined"),
        ("matmul x w", "matmul x x", "line 5: matmul: the inner lengths"),
        ("total float32[2]", "total float32[3]", r"line 8: sum gives float32 \(2,\), not"),
        ("output wide", "output \x1b[2J", r"line 10: '\?\[2J' is not defined"),
    ],
)
def test_malformed_text_is_refused_with_its_line(old, new, message):
    with pytest.raises(ValueError, match=message):
        build(TEXT.replace(old, new, 1))


def test_a_slice_cannot_leave_its_source():
    with pytest.raises(IndexError, match="line 7: slice: the slice leaves axis 0"):
        build(TEXT.replace("start=1,0", "start=0,0"))


def test_wrong_constants_inputs_and_outputs():
    with pytest.raises(ValueError, match="has 1 constants, got 0"):
        build(TEXT, [])
    with pytest.raises(ValueError, match=r"constant 'w' must be float32 \(3, 2\)"):
        build(TEXT, [X])
    program = build(TEXT)
    with pytest.raises(ValueError, match="takes 1 inputs, got 2"):
        run(program, [X, X])
    with pytest.raises(ValueError, match=r"input 0 must be float32 \(2, 3\), got float64"):
        run(program, [X.astype("float64")])
    with pytest.raises(ValueError, match="2 outputs, but room for 1"):
        run(program, outputs=1)


def test_a_program_too_large_for_memory_says_so():
    text = f"scalar one int8 1\nmany int8[{2**50}] = broadcast one shape={2**50}\noutput many"
    with pytest.raises(MemoryError, match="cannot allocate"):
        run(build(text, []), [], 1)


def test_damaged_text_runs_or_is_refused():
    choose, words = random.Random(0), TEXT.replace("\n", " \n ").split(" ")
    outcomes = set()
    for _ in range(4000):
        damaged = list(words)
        at = choose.randrange(len(words))
        cut = choose.randrange(len(words[at]) + 1)
        mangled = words[at][:cut] + choose.choice("0129-=,[] \n") + words[at][cut + 1 :]
        damaged[at] = choose.choice([mangled, choose.choice(words), ""])
        try:
            outcomes.add(len(run(build(" ".join(damaged)))))
        except (ValueError, TypeError, IndexError):
            outcomes.add("refused")
    assert outcomes == {2, "refused"}
