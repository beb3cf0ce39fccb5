"""The C ABI, called as another binding would, rightly and wrongly."""

import contextlib
import gc
import random
import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import ndbridge as nd
from ndbridge._compile.program import Program
from ndbridge._compile.traced import Input, trace_function
from ndbridge._core import dispatch
from ndbridge._core.abi import check, ffi, lib, text
from ndbridge._core.array import wrap
from ndbridge._core.op_table import OPS
from ndbridge.infer import DataDesc, Predictor
from support import ROOT

NULL = ffi.NULL
HEADER = (ROOT / "native/include/ndbridge.h").read_text(encoding="utf-8")
FUNCTIONS = sorted(set(re.findall(r"\b(ndb_\w+)\(", HEADER)))


@pytest.mark.skipif(shutil.which("nm") is None, reason="needs nm")
def test_the_library_exports_the_header_and_nothing_else():
    [library] = Path(nd.get_library_dir()).glob("libndbridge-*.so")
    listing = subprocess.check_output(["nm", "-D", "--defined-only", library], text=True)
    assert sorted(line.split()[-1] for line in listing.splitlines()) == FUNCTIONS


def _program(function):
    return Program(trace_function(function, [Input(np.dtype("float64"), (1000,))]).graph)


def _model(function):
    return Predictor(function, inputs=[DataDesc("x", (1000,), "float64")])._model.loaded()


@pytest.mark.parametrize(("kind", "make"), [("program", _program), ("model", _model)])
def test_a_retained_handle_outlives_its_first_owner(kind, make):
    gc.collect()
    before = nd.live_bytes()
    owner = make(lambda x: x + nd.arange(1000.0))
    handle = ffi.cast(f"ndb_{kind}*", owner._handle)
    getattr(lib, f"ndb_{kind}_retain")(handle)
    del owner
    gc.collect()
    assert nd.live_bytes() >= before + 8000
    getattr(lib, f"ndb_{kind}_release")(handle)
    assert nd.live_bytes() == before


def nulls_for(name):
    kinds = ffi.typeof(getattr(lib, name)).args
    return [1 if kind.kind == "primitive" else NULL for kind in kinds]


@pytest.mark.parametrize("name", [name for name in FUNCTIONS if NULL in nulls_for(name)])
def test_null_pointers_are_refused_or_ignored(name):
    function = getattr(lib, name)
    kind = ffi.typeof(function).result
    gives = "bool" if kind is ffi.typeof("bool") else kind.kind
    assert lib.ndb_array_empty(99, NULL, 0, 0) == NULL  # leaves another status behind
    result = function(*nulls_for(name))
    refusals = {"void": None, "pointer": NULL, "bool": False, "primitive": lib.NDB_INVALID_VALUE}
    assert result == refusals[gives]
    assert (lib.ndb_last_status() == lib.NDB_INVALID_VALUE) == (gives not in ("void", "bool"))


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ((13, [1], 1, 0), TypeError, "no dtype has the number 13"),
        ((-1, [1], 1, 0), TypeError, "no dtype has the number -1"),
        ((0, [1], -1, 0), ValueError, "count is negative"),
        ((0, NULL, 1, 0), ValueError, "null"),
        ((0, [1] * 33, 33, 0), ValueError, "at most 32 axes"),
        ((0, [2**62, 4], 2, 0), ValueError, "too large"),
        ((0, [1], 1, 99), ValueError, "no device numbered 99"),
    ],
)
def test_nonsense_arrays(arguments, error, message):
    with pytest.raises(error, match=message):
        wrap(lib.ndb_array_empty(*arguments))


@pytest.mark.parametrize(
    ("offset", "stride", "message"), [(0, 1, None), (1, 1, "not aligned"), (0, -(2**63), "too far")]
)
def test_a_lender_is_released_exactly_once(offset, stride, message):
    released = []
    release = ffi.callback("void(void*)", released.append)
    memory, shape, strides = (ffi.new("int64_t[]", [n, n]) for n in (7, 2, stride))
    data = ffi.cast("char*", memory) + offset
    view = ffi.new("ndb_view*", (data, lib.NDB_INT64, 1, shape, strides, True))
    with pytest.raises(ValueError, match=message) if message else contextlib.nullcontext():
        tail = wrap(lib.ndb_array_borrow(view, release, memory))[1:]
        assert (tail.tolist(), released) == ([7], [])
        del tail
    assert released == [ffi.cast("void*", memory)]


def settings_of(*pairs):
    return [(ffi.new("char[]", name), ffi.new("int64_t[]", x), len(x)) for name, x in pairs]


@pytest.mark.parametrize(
    ("op", "attributes", "count", "message"),
    [
        (-1, [], 1, "no op has the number -1"),
        (lib.ndb_op_count(), [], 1, "no op has the number"),
        ("add", [], 1, "add: needs at least 2 operands, got 1"),
        ("exp", [], 2, "exp: needs at most 1 operands, got 2"),
        ("exp", [], -1, "count is negative"),
        ("exp", [(b"axis", [0])], 1, "unknown attribute 'axis'"),
        ("sum", [], 1, "'axes' is missing"),
        ("sum", [(b"axes", [0]), (b"axes", [0])], 1, "given twice"),
        ("sum", [(b"axes", [0] * 33)], 1, "at most 32 axes"),
        ("sum", [(b"\xff\x1b", [0])], 1, r"unknown attribute '.*\?'"),
        ("sum", [(b"keepdims" * 9, [0])], 1, "unknown attribute 'keepdimskeepdims"),
        ("slice", [(b"start", [0]), (b"step", [0]), (b"count", [1])], 1, "step cannot be zero"),
    ],
)
def test_nonsense_ops(op, attributes, count, message):
    x, settings = nd.ones(3), settings_of(*attributes)
    number = OPS[op].number if op in OPS else op
    operands = [{"array": x._handle}] * 2
    with pytest.raises(ValueError, match=message):
        wrap(lib.ndb_op_run(number, settings, len(settings), operands, count, NULL, NULL))


@pytest.mark.parametrize("kind", [-1, lib.NDB_VALUE_ARRAY, lib.NDB_VALUE_TRACED, 99])
def test_an_operand_without_a_value(kind):
    with pytest.raises((TypeError, ValueError), match=r"expected an array or a number|null"):
        wrap(lib.ndb_op_run(OPS["exp"].number, NULL, 0, [{"kind": kind}], 1, NULL, NULL))


def test_a_destination_type_with_too_many_axes():
    out = ffi.new("ndb_type*", (lib.NDB_FLOAT64, 1000, [1] * 32))
    result, dtypes = ffi.new("ndb_type*"), ffi.new("ndb_dtype*")
    operands = [{"kind": lib.NDB_VALUE_REAL, "dtype": lib.NDB_NO_DTYPE}]
    with pytest.raises(ValueError, match="at most 32 axes"):
        check(lib.ndb_op_infer(OPS["exp"].number, NULL, 0, operands, 1, out, result, dtypes))


@pytest.mark.parametrize(
    ("axis", "step", "samples"), [(2, 1, 2), (0, 0, 2), (0, 1, 0), (0, 3, 2), (0, 2**62, 4)]
)
def test_samples_that_do_not_fit_their_operand(axis, step, samples):
    op, types, at = OPS["reshape"].number, [(lib.NDB_FLOAT64, 2, (4, 3))], ffi.new("ndb_samples*")
    settings = settings_of((b"shape", [12]))
    with pytest.raises(ValueError, match="cannot hold"):
        check(lib.ndb_op_follow_samples(op, settings, 1, types, [(axis, step)], 1, samples, at))


SETTINGS = {
    "cast": ["dtype"],
    "reshape": ["shape"],
    "broadcast": ["shape"],
    "permute": ["axes"],
    "slice": ["start", "step", "count"],
    "update": ["start", "step", "count"],
    "concat": ["axis"],
    "softmax": ["axis"],
    "sum": ["axes", "keepdims"],
    "max": ["axes"],
    "matmul": [],
    "pow": [],
    "conv": ["stride", "dilation", "before", "after", "groups"],
    "avg_pool": ["size", "stride", "dilation", "before", "after", "overhang"],
    "conv_weight_gradient": ["size", "stride", "dilation", "before", "after", "groups"],
    "avg_pool_gradient": ["lengths", "size", "stride", "dilation", "before", "after"],
}


@pytest.mark.parametrize("op", SETTINGS)
def test_random_arguments_give_a_result_or_a_refusal(op):
    choose = random.Random(op)
    numbers = [*[1] * 16, 0, 0, 0, 2, 2, 3, -1, -1, 2**63 - 1, -(2**63), 2**60]
    shapes = [(), (0,), (1,), (3,), (3,), (3, 3), (1, 1, 1), (1, 1, 3), (1, 1, 3), (2, 1, 0)]
    outcomes = set()
    for _ in range(1500):
        dtype = choose.choice(["bool", "int8", "uint64", "float32"])
        operands = [np.ones(choose.choice(shapes), dtype) for _ in range(choose.choice([1, 2]))]
        lengths = [1] * 8 + [0, 2]
        settings = {
            name: choose.choices(numbers, k=choose.choice(lengths)) for name in SETTINGS[op]
        }
        try:
            outcomes.add(type(dispatch.apply(op, *operands, **settings).copy()))
        except (ValueError, TypeError, IndexError) as refusal:
            outcomes.add(str(refusal).partition(":")[0])
    assert outcomes == {nd.NDArray, op}


def test_each_thread_has_its_own_last_failure():
    assert lib.ndb_set_threads(-5) == lib.NDB_INVALID_VALUE
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(lib.ndb_array_empty, 99, NULL, 0, 0).result() == NULL
    assert lib.ndb_last_status() == lib.NDB_INVALID_VALUE
    assert text(lib.ndb_last_message()).endswith("got -5")
